/** Sets the colour that everything inside an element draws its rule in. */
export function painted(colour: string) {
  return { "--sy-rule": colour };
}

export function Badge({ label }: { label: string }) {
  return <span class="sy-badge">{label}</span>;
}
