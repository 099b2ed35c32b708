const PATHS = {
  find: "M8 3v10M3 8h10",
  stop: "M4 4h8v8H4z",
  undo: "M5.5 3.5l-3 3 3 3M2.5 6.5H10a3.25 3.25 0 010 6.5H7",
  redo: "M10.5 3.5l3 3-3 3M13.5 6.5H6a3.25 3.25 0 000 6.5h3",
  rerun: "M13 8a5 5 0 11-1.7-3.75L13 5.8M13 2.5v3.3H9.7",
  remove: "M4 4l8 8M12 4l-8 8",
  lock: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 015 0v2.5",
  fold: "M6 4l4 4-4 4",
  held: "M3 8.5l3.2 3.2L13 4.5",
  failed: "M4 4l8 8M12 4l-8 8",
  unknown: "M4 8h8",
  exploratory: "M8 2.5L13.5 8 8 13.5 2.5 8z",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="sy-icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
