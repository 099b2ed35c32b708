import type { Packed } from "../protocol";

export function unpack(packed: Packed): number[] {
  return Array.from(atob(packed), (byte) => byte.charCodeAt(0));
}
