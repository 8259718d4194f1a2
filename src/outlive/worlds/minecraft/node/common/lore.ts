// What minecraft-data lacks or has wrong. In lore.json, a key such as `_log` stands for every name that ends so.
import type { Registry } from "prismarine-registry";
import lore from "./lore.json" with { type: "json" };

export type Triple = [number, number, number];
export type Counts = Record<string, number>;
export type Breed = (typeof lore.mobs)["zombie"];

export const TICKS_A_SECOND = 20;
export const SMELT_TICKS = 200;
export const EYE_HEIGHT = 1.62;
export const FULL = 20;
/** Besides air, what gives way to a block that is placed. */
export const YIELDING = ["water", "lava", "short_grass", "grass", "tall_grass", "fern", "snow", "dead_bush"];

function lookUp<T>(table: Record<string, T>): (name: string | undefined) => T | undefined {
  const entries = new Map(Object.entries(table));
  return (name = "") => entries.get(name) ?? entries.get(name.slice(name.lastIndexOf("_")));
}

export const smelted = lookUp(lore.smelts);
export const fuelTicks = lookUp(lore.fuelTicks);
export const weaponDamage = lookUp(lore.damage);
export const armourSlot = lookUp(lore.armourSlot);
export const armourPoints = lookUp(lore.armourPoints);
export const breed = lookUp<Breed>(lore.mobs);

/** minecraft-data files ores under the tool that is wrong for them, so that no pickaxe would speed their digging. */
export function mendOres(registry: Registry): void {
  for (const block of registry.blocksArray) {
    if (block.material?.startsWith("incorrect_for_")) block.material = "mineable/pickaxe";
  }
}

export function tally(entries: Iterable<readonly [string, number]>): Counts {
  const counts: Counts = {};
  for (const [name, count] of entries) counts[name] = (counts[name] ?? 0) + count;
  return counts;
}

/** What the referee is told. `deeds` are such as `obtain stick`, and `blocks` are those at the places asked about. */
export interface Ledger {
  time_s: number;
  death: string | null;
  health: number;
  food: number;
  inventory: Counts;
  deeds: Counts;
  blocks: string[];
  guests: number;
}
