/** A slim bar that repeats a figure given in words beside it. */
export function Meter({ share }: { share: number }) {
  return (
    <span class="sy-meter" aria-hidden="true">
      <span style={{ width: `${100 * Math.max(0, Math.min(1, share))}%` }} />
    </span>
  );
}
