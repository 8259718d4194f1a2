// Items, and the slots that hold them.
import { itemId, stackSize } from "./registry.ts";

/** Never changed in place, so that a copy of a slot stays as it was. */
export type Stack = Readonly<{ name: string; count: number }> | null;

export class Slot {
  stack: Stack = null;
  readonly accepts: (name: string) => boolean;

  constructor(accepts: (name: string) => boolean = () => true) {
    this.accepts = accepts;
  }

  room(name: string): number {
    if (!this.accepts(name) || (this.stack && this.stack.name !== name)) return 0;
    return stackSize(name) - (this.stack?.count ?? 0);
  }

  /** Whatever it `accepts`: a furnace fills its own output. */
  put(name: string, count: number): void {
    const total = (this.stack?.count ?? 0) + count;
    this.stack = total > 0 ? { name, count: total } : null;
  }

  take(most = Number.POSITIVE_INFINITY): Stack {
    if (!this.stack) return null;
    const taken = { name: this.stack.name, count: Math.min(most, this.stack.count) };
    this.put(taken.name, -taken.count);
    return taken;
  }
}

export const slots = (length: number): Slot[] => Array.from({ length }, () => new Slot());

/** Tops up stacks before it starts new ones. Gives the number that did not fit. */
export function stow(into: Slot[], name: string, count: number): number {
  let left = count;
  for (const slot of [...into.filter((each) => each.stack), ...into]) {
    const moved = Math.min(left, slot.room(name));
    if (moved) slot.put(name, moved);
    left -= moved;
  }
  return left;
}

export function onWire(stack: Stack): object {
  const plain = { addedComponentCount: 0, removedComponentCount: 0, components: [], removeComponents: [] };
  return stack ? { itemCount: stack.count, itemId: itemId(stack.name), ...plain } : { itemCount: 0 };
}
