import type { ButtonHTMLAttributes } from "preact";

export type Look = "plain" | "outlined" | "small";

type Props = Omit<ButtonHTMLAttributes<HTMLButtonElement>, "onClick" | "disabled"> & {
  look?: Look;
  disabled?: boolean;
  onClick(event: MouseEvent): void;
};

/** With `aria-disabled` rather than `disabled`, which would throw the keyboard's focus out. */
export function Button({ look = "plain", disabled = false, onClick, ...rest }: Props) {
  return (
    <button
      type="button"
      class={`sy-button sy-${look}`}
      aria-disabled={disabled}
      onClick={(event) => disabled || onClick(event)}
      {...rest}
    />
  );
}
