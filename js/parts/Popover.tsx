import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "./Button";

interface Props {
  /** The accessible name, of both the button and its panel. */
  name: string;
  hint: string;
  face: ComponentChildren;
  disabled?: boolean;
  /** Whether it stays open through a click elsewhere, so that one can look around while typing. */
  lasting?: boolean;
  children(close: () => void): ComponentChildren;
}

/** A button that opens a panel. The panel is placed within the nearest positioned ancestor. */
export function Popover({ name, hint, face, disabled, lasting, children }: Props) {
  const [open, setOpen] = useState(false);
  const ref = useRef<HTMLDivElement>(null);
  const close = () => {
    setOpen(false);
    ref.current?.querySelector("button")?.focus({ preventScroll: true });
  };
  // This runs before the panel is painted, so that the very next key reaches it.
  useLayoutEffect(() => {
    const element = ref.current;
    if (!open || !element) return;
    const onPress = (event: Event) => {
      const path = event.composedPath();
      const opensAnother = path.some((each) => (each as Element).matches?.(".sy-popover"));
      if (path.includes(element) || (lasting && !opensAnother)) return;
      element.querySelector<HTMLElement>(":focus")?.blur(); // Which commits a half-typed field.
      setOpen(false);
    };
    const onKey = ({ key }: KeyboardEvent) => key === "Escape" && close();
    // Tab leaves the panel behind, and Escape would no longer reach it. A pointer is heard above.
    const onTab = (event: KeyboardEvent) => {
      if (event.key !== "Tab" || lasting) return;
      setTimeout(() => element.matches(":focus-within") || setOpen(false));
    };
    element.querySelector<HTMLElement>("[data-first]")?.focus({ preventScroll: true });
    document.addEventListener("pointerdown", onPress, true);
    element.addEventListener("keydown", onKey);
    element.addEventListener("keydown", onTab);
    return () => {
      document.removeEventListener("pointerdown", onPress, true);
      element.removeEventListener("keydown", onKey);
      element.removeEventListener("keydown", onTab);
    };
  }, [open]);
  return (
    <div class="sy-popover" ref={ref}>
      <Button
        aria-label={name}
        aria-expanded={open}
        title={hint}
        disabled={disabled}
        onClick={() => setOpen(!open)}
      >
        {face}
      </Button>
      {open && (
        <div class="sy-popup" role="dialog" aria-label={name}>
          {children(close)}
        </div>
      )}
    </div>
  );
}
