import type { Bot } from "mineflayer";
import type { Block } from "prismarine-block";
import type { Recipe } from "prismarine-recipe";
import { type Counts, tally } from "../common/lore.ts";
import { atStation } from "./building.ts";
import { countOf } from "./items.ts";
import { Setback, type Task } from "./task.ts";

export interface Way {
  item: string;
  makes: number;
  needs: Counts;
  table: boolean;
  recipe: Recipe;
}

const cookbook = new Map<string, Way[]>();

/** There is one for each kind of wood or stone. Oak and cobblestone come first, as the likeliest to be had. */
export function waysToCraft(bot: Bot, item: string): Way[] {
  const id = bot.registry.itemsByName[item]?.id;
  const isCommon = ({ needs }: Way) => Number(Object.keys(needs).some((name) => /^(oak_|cobblestone|coal)/.test(name)));
  if (!cookbook.has(item) && id !== undefined) {
    const ways = bot.recipesAll(id, null, true).map((recipe) => {
      const used = recipe.delta.filter(({ count }) => count < 0);
      const needs = tally(used.map(({ id, count }) => [bot.registry.items[id]?.name ?? "unknown", -count] as const));
      return { item, makes: recipe.result.count, needs, table: recipe.requiresTable, recipe };
    });
    cookbook.set(
      item,
      ways.sort((a, b) => isCommon(b) - isCommon(a)),
    );
  }
  return cookbook.get(item) ?? [];
}

const pack = (bot: Bot): Counts => tally(bot.inventory.items().map(({ name, count }) => [name, count] as const));

function shortfall({ needs }: Way, have: Counts, times = 1): [string, number][] {
  const gaps = Object.entries(needs).map(([name, count]): [string, number] => [
    name,
    count * times - (have[name] ?? 0),
  ]);
  return gaps.filter(([, gap]) => gap > 0);
}

export function craftable(bot: Bot, hasTable: boolean): string[] {
  const have = pack(bot);
  const isPossible = (way: Way) =>
    (hasTable || !way.table) && Object.keys(way.needs).length && !shortfall(way, have).length;
  return bot.registry.itemsArray.map(({ name }) => name).filter((name) => waysToCraft(bot, name).some(isPossible));
}

/** A way for each craft. It refuses all of them unless it can pay for all. */
function plan(bot: Bot, item: string, times: number): Way[] {
  const [ways, have] = [waysToCraft(bot, item), pack(bot)];
  const missing = (way: Way) => shortfall(way, pack(bot), times).reduce((sum, [, gap]) => sum + gap, 0);
  const [nearest] = ways.toSorted((a, b) => missing(a) - missing(b));
  if (!nearest) throw new Setback("NO_RECIPE", `${item} has no crafting recipe. It must be mined, smelted or hunted.`);
  return Array.from({ length: times }, (_, done) => {
    const way = ways.find((each) => !shortfall(each, have).length);
    if (!way) {
      const gaps = shortfall(nearest, pack(bot), times).map(([name, gap]) => `${gap} more ${name}`);
      const what = times > 1 ? `${item} ${times} times` : item;
      const fewer = done ? ` You can craft it ${done} times.` : "";
      throw new Setback("MISSING_INGREDIENT", `To craft ${what} you need ${gaps.join(" and ")}.${fewer}`);
    }
    for (const [name, count] of Object.entries(way.needs)) have[name] = (have[name] ?? 0) - count;
    return way;
  });
}

export async function craftRecipe(task: Task, { item, count }: { item: string; count: number }): Promise<string> {
  const { bot } = task;
  const craft = async (table?: Block) => {
    const before = countOf(bot, item);
    // Planned anew, as the walk to a table may have used up blocks.
    for (const { recipe } of plan(bot, item, count)) {
      const had = countOf(bot, item);
      await task.on(() => bot.craft(recipe, 1, table));
      await task.sync();
      if (countOf(bot, item) <= had) {
        if (bot.inventory.emptySlotCount()) throw new Setback("REFUSED", `The server did not let you craft ${item}.`);
        throw new Setback("INVENTORY_FULL", `Your inventory is full, so the ${item} fell to the ground.`);
      }
      task.progress = `You had made ${countOf(bot, item) - before} ${item}.`;
    }
    return `Crafted ${countOf(bot, item) - before} ${item}. You have ${countOf(bot, item)}.`;
  };
  return plan(bot, item, count).some(({ table }) => table) ? atStation(task, "crafting_table", craft) : craft();
}
