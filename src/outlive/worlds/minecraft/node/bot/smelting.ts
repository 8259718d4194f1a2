import type { Furnace } from "mineflayer";
import type { Block } from "prismarine-block";
import type { Vec3 } from "vec3";
import { fuelTicks, SMELT_TICKS, smelted, tally } from "../common/lore.ts";
import { atStation } from "./building.ts";
import { spell } from "./senses.ts";
import { Setback, type Task } from "./task.ts";

const [INPUT, FUEL, OUTPUT] = [0, 1, 2];
const PATIENCE_MS = 25_000;
const FUELS_BEST_FIRST = [/coal$/, /_planks$/, /_log$/, /./];

/** By item, the furnace that was left at work on it. */
const leftBurning = new Map<string, Vec3>();

/** Having set `kept` of the input aside. While a window is open, only it knows what the pack holds. */
function chooseFuel(pack: Pick<Furnace, "items">, smelts: number, input: string, kept: number) {
  const have = tally([...pack.items().map(({ name, count }) => [name, count] as const), [input, -kept]]);
  const gap = -(have[input] ?? 0);
  if (gap > 0) throw new Setback("MISSING_INGREDIENT", `You need ${gap} more ${input}.`);
  for (const name of FUELS_BEST_FIRST.flatMap((kind) => Object.keys(have).filter((each) => kind.test(each)))) {
    const count = Math.ceil((smelts * SMELT_TICKS) / (fuelTicks(name) ?? 0));
    if ((have[name] ?? 0) >= count) return { name, count };
  }
  const [coal, wood] = [Math.ceil(smelts / 8), Math.ceil(smelts / 1.5)];
  throw new Setback("MISSING_INGREDIENT", `To smelt ${smelts} you need fuel: ${coal} coal, or ${wood} planks or logs.`);
}

export async function smeltItem(task: Task, { item, count }: { item: string; count: number }): Promise<string> {
  const { bot } = task;
  const product = smelted(item);
  if (!product) throw new Setback("NO_RECIPE", `${item} cannot be smelted. Name what goes in, such as raw_iron.`);
  const most = bot.registry.itemsByName[item]?.stackSize ?? 1;
  if (count > most) throw new Setback("REFUSED", `A furnace holds ${most} ${item} at most. Smelt the rest after.`);
  if (bot.blockAt(leftBurning.get(item) ?? bot.entity.position)?.name !== "furnace") leftBurning.delete(item);
  if (!leftBurning.has(item)) chooseFuel(bot.inventory, count, item, count);
  const smelt = async (block: Block) => {
    const furnace = await task.on(() => bot.openFurnace(block));
    await load(task, furnace, item, product, count);
    leftBurning.set(item, block.position);
    task.progress = `The furnace at ${spell(block.position)} works on. The same smeltItem fetches what it makes.`;
    const made = () => furnace.outputItem()?.count ?? 0;
    for (let before = made(); before < count; before = made()) {
      const isGoing = await task.until(() => made() > before || !bot.currentWindow, PATIENCE_MS);
      if (!bot.currentWindow) throw new Setback("TARGET_GONE", "The furnace is gone, or out of reach.");
      if (!isGoing) throw new Setback("REFUSED", `The furnace stopped after ${before}.`);
    }
    const total = made();
    for (const slot of [OUTPUT, INPUT, FUEL]) if (furnace.slots[slot]) await task.on(() => bot.putAway(slot));
    await task.sync();
    furnace.close();
    leftBurning.delete(item);
    task.progress = `You had smelted ${total} ${product}.`;
    return `Smelted ${total} ${product}.`;
  };
  return atStation(task, "furnace", smelt, leftBurning.get(item));
}

/** What it holds of this item and its product counts. Anything else is taken out. */
async function load(task: Task, furnace: Furnace, item: string, product: string, count: number): Promise<void> {
  const { bot } = task;
  const idOf = (name: string) => bot.registry.itemsByName[name]?.id ?? -1;
  const takeOut = (slot: number) => task.on(() => bot.putAway(slot));
  if ((furnace.outputItem()?.name ?? product) !== product) await takeOut(OUTPUT);
  if ((furnace.inputItem()?.name ?? item) !== item) await takeOut(INPUT);
  const smelts = count - (furnace.outputItem()?.count ?? 0);
  const more = Math.max(0, smelts - (furnace.inputItem()?.count ?? 0));
  if (smelts <= 0 || (!more && leftBurning.has(item))) return;
  if (furnace.fuelItem()) await takeOut(FUEL);
  const fuel = chooseFuel(furnace, smelts, item, more);
  await task.on(() => furnace.putFuel(idOf(fuel.name), null, fuel.count));
  if (more) await task.on(() => furnace.putInput(idOf(item), null, more));
}
