import { createHash } from "node:crypto";

/** Seeded numbers. Each `purpose` has its own, so that what the bot does cannot move the trees or the ores. */
export class Luck {
  readonly #name: string;
  #drawn = 0;

  constructor(seed: string, purpose: string) {
    this.#name = `${seed}/${purpose}`;
  }

  next(): number {
    return (
      createHash("sha256")
        .update(`${this.#name}/${this.#drawn++}`)
        .digest()
        .readUInt32LE() /
      2 ** 32
    );
  }

  /** A whole number, either end included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }
}
