/** Keeps the keyboard inside the explorer, where a notebook would take `x` to cut the cell. */

import type { RefObject } from "preact";
import { useEffect } from "preact/hooks";

/** Every key but that for saving ends here. */
export function keepKeys(event: KeyboardEvent): void {
  const saves = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s";
  if (!saves) event.stopPropagation();
}

/** When the focused control goes, as × does, the nearest container that is left takes over. */
export function useFocusKeeper(root: RefObject<HTMLElement | null>): void {
  useEffect(() => {
    const element = root.current;
    if (!element) return;
    let path: HTMLElement[] = [];
    const onFocus = (event: Event) => {
      path = event.composedPath().filter((each) => each instanceof HTMLElement);
    };
    const observer = new MutationObserver(() => {
      const [focused, ...containers] = path;
      if (!focused || focused.isConnected) return;
      path = [];
      if (document.activeElement !== document.body) return;
      const heir = containers.find((each) => each.isConnected && each.hasAttribute("tabindex"));
      heir?.focus({ preventScroll: true });
    });
    element.addEventListener("focusin", onFocus);
    observer.observe(element, { childList: true, subtree: true });
    return () => {
      element.removeEventListener("focusin", onFocus);
      observer.disconnect();
    };
  }, [root]);
}
