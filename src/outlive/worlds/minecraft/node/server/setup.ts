import type { Counts, Triple } from "../common/lore.ts";

/** From the scenario. The clock stops for good at `limit_s`. */
export interface Setup {
  seed: string;
  port: number;
  username: string;
  limit_s: number;
  /** Level ground with no trees: the least x and z of each, and the greatest. */
  clearings: [number, number, number, number][];
  time_of_day: number;
  day_length_s: number;
  health: number;
  food: number;
  hunger_s: number | null;
  zombies: number;
  inventory: Counts;
  blocks: { name: string; at: Triple; to: Triple | null }[];
  mobs: { name: string; count: number; at: Triple | null }[];
}
