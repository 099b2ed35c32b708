import type { ComponentChildren } from "preact";
import { Button } from "./Button";
import { Icon } from "./Icon";

interface Props {
  role?: "alert";
  failed?: boolean;
  children: ComponentChildren;
}

export function Notice({ role, failed = false, children }: Props) {
  return (
    <div class="sy-notice" role={role} data-failed={failed}>
      {children}
    </div>
  );
}

export function Dismiss({ name = "Dismiss", onClick }: { name?: string; onClick(): void }) {
  return (
    <Button look="small" aria-label={name} title={name} onClick={onClick}>
      <Icon name="remove" />
    </Button>
  );
}
