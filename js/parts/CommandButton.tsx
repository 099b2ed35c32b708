import type { ComponentChildren } from "preact";
import type { Command } from "../protocol";
import { useSession } from "../state/connection";

interface Props {
  command: Command;
  /** The accessible name. */
  name: string;
  hint: string;
  disabled?: boolean;
  look?: "plain" | "outlined";
  children: ComponentChildren;
}

/** Sends a command, and shows it as pending until the kernel says that it is over. */
export function CommandButton({ command, name, hint, disabled, look = "plain", children }: Props) {
  const { send, isPending, status } = useSession();
  const pending = isPending(command);
  const inert = disabled || pending || status.closed;
  // `aria-disabled` rather than `disabled`, which would throw the keyboard's focus out.
  return (
    <button
      type="button"
      class={`sy-button sy-${look}`}
      aria-label={name}
      aria-busy={pending}
      aria-disabled={inert}
      title={hint}
      onClick={() => inert || send(command)}
    >
      {children}
    </button>
  );
}

type DropProps = { feature: string } & Pick<Props, "disabled" | "look" | "children">;

export function DropButton({ feature, ...rest }: DropProps) {
  return (
    <CommandButton
      command={{ name: "drop", feature }}
      name={`Drop ${feature}`}
      hint={`Keep ${feature} out of every rule, and search again for those that use it`}
      {...rest}
    />
  );
}
