import type { ComponentChildren } from "preact";
import { Icon } from "./Icon";

interface Props {
  open: boolean;
  onToggle(open: boolean): void;
  children: ComponentChildren;
}

export function Fold({ open, onToggle, children }: Props) {
  return (
    <button
      type="button"
      class="sy-button sy-plain sy-fold"
      aria-expanded={open}
      onClick={() => onToggle(!open)}
    >
      <Icon name="fold" />
      {children}
    </button>
  );
}
