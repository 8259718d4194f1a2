import type { Chest } from "mineflayer";
import type { Item } from "prismarine-item";
import { type Counts, tally } from "../common/lore.ts";
import { atStation } from "./building.ts";
import { carried } from "./items.ts";
import { spell } from "./senses.ts";
import { Setback, type Task } from "./task.ts";

interface Load {
  item: string;
  count: number;
}

const counted = (items: Item[]): Counts => tally(items.map(({ name, count }) => [name, count] as const));

function contents(chest: Chest): string {
  const words = Object.entries(counted(chest.containerItems())).map(([name, count]) => `${count} ${name}`);
  return `It holds ${words.join(", ") || "nothing"}.`;
}

function atChest(task: Task, use: (chest: Chest, which: string) => Promise<string>): Promise<string> {
  return atStation(task, "chest", async (block) => {
    const chest = await task.on(() => task.bot.openChest(block));
    const done = await use(chest, `the chest at ${spell(block.position)}`);
    await task.sync();
    return `${done} ${contents(chest)}`;
  });
}

/** As many as there are, and as there is room for. */
function movable(from: Item[], into: Item[], slots: number, { item, count }: Load): number {
  const size = from.find(({ name }) => name === item)?.stackSize ?? 0;
  const room = into.reduce(
    (sum, each) => sum + (each.name === item ? size - each.count : 0),
    size * (slots - into.length),
  );
  return Math.min(counted(from)[item] ?? 0, room, count < 0 ? room : count);
}

export function viewChest(task: Task): Promise<string> {
  return atChest(task, async (_, which) => `You look into ${which}.`);
}

export async function putInChest(task: Task, load: Load): Promise<string> {
  const { type } = carried(task.bot, load.item);
  return atChest(task, async (chest, which) => {
    const count = movable(chest.items(), chest.containerItems(), chest.inventoryStart, load);
    if (!count) throw new Setback("REFUSED", `There is no room in ${which}.`);
    await task.on(() => chest.deposit(type, null, count));
    return `Put ${count} ${load.item} in ${which}.`;
  });
}

export function takeFromChest(task: Task, load: Load): Promise<string> {
  return atChest(task, async (chest, which) => {
    const found = chest.containerItems().find(({ name }) => name === load.item);
    if (!found) throw new Setback("MISSING_ITEM", `There is no ${load.item} in ${which}. ${contents(chest)}`);
    if (!chest.emptySlotCount()) throw new Setback("INVENTORY_FULL", "Your inventory is full.");
    const count = movable(chest.containerItems(), chest.items(), chest.inventoryEnd - chest.inventoryStart, load);
    await task.on(() => chest.withdraw(found.type, null, count));
    return `Took ${count} ${load.item} from ${which}.`;
  });
}
