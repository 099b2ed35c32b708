/** Scrolls the item's list alone: `scrollIntoView` would also drag the notebook away from its reader. */
export function reveal(item: HTMLElement): void {
  const list = item.offsetParent;
  if (!list) return;
  const lowest = item.offsetTop + item.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(item.offsetTop, Math.max(list.scrollTop, lowest));
}
