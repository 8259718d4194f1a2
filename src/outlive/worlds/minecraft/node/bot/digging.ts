// Breaking blocks, and picking up what falls.
import type { Bot } from "mineflayer";
import type { Block } from "prismarine-block";
import type { Entity } from "prismarine-entity";
import { Vec3 } from "vec3";
import { beside, goals, withinReach } from "./goals.ts";
import { bestTool, countOf, hold } from "./items.ts";
import { droppedItem, feet, findBlocks, findEntities, isAir, isSolid, SIDES, spell } from "./senses.ts";
import { Setback, type Task } from "./task.ts";
import { built, isUnreachable, walk } from "./walking.ts";

const RANGE = 64;
const MOST_MISSES = 3;
const TIERS = ["wooden", "stone", "iron", "diamond"];

function diggable(bot: Bot, at: Vec3): Block {
  const block = bot.blockAt(at);
  if (!block) throw new Setback("UNREACHABLE", `${spell(at)} is beyond the world that you can see.`);
  if (isAir(block.name)) throw new Setback("NO_TARGET", `There is only air at ${spell(at)}.`);
  if (!block.diggable) throw new Setback("REFUSED", `The ${block.name} at ${spell(at)} cannot be broken.`);
  return block;
}

export const canHarvest = (bot: Bot, block: Block): boolean =>
  Boolean(block.canHarvest(bestTool(bot, block)?.type ?? null));

function needTool(bot: Bot, block: Block): void {
  if (canHarvest(bot, block)) return;
  const tools = Object.keys(block.harvestTools ?? {}).map((id) => bot.registry.items[Number(id)]?.name ?? "");
  const least = TIERS.flatMap((tier) => tools.filter((name) => name.startsWith(tier)))[0] ?? tools[0];
  throw new Setback("MISSING_TOOL", `${block.name} gives nothing without a ${least} or better, and you have none.`);
}

/** With whatever is held. Mineflayer removes the block on its own say, so only the server's answer counts. */
async function strike(task: Task, at: Vec3): Promise<void> {
  const { bot } = task;
  const { name } = diggable(bot, at);
  for (let tries = 0; tries < 2; tries++) {
    await task.until(() => bot.entity.onGround, 1000);
    await task.on(() => bot.lookAt(at.offset(0.5, 0.5, 0.5), true));
    await task.on(() => bot.dig(diggable(bot, at), "ignore"));
    await task.sync();
    if (bot.blockAt(at)?.name === name) continue;
    built.delete(String(at));
    task.effects.add(`broke ${name}`);
    return;
  }
  throw new Setback("REFUSED", `The server did not let you break the ${name} at ${spell(at)}.`);
}

export async function mine(task: Task, at: Vec3): Promise<void> {
  await hold(task, bestTool(task.bot, diggable(task.bot, at)));
  await strike(task, at);
}

async function pickUp(task: Task, drop: Entity): Promise<boolean> {
  const { bot } = task;
  for (const range of [1, 0]) {
    if (await task.until(() => !drop.isValid, 500)) return true;
    const [item, { x, y, z }] = [droppedItem(drop), drop.position];
    const fits = bot.inventory.items().some(({ name, count, stackSize }) => name === item?.name && count < stackSize);
    if (!fits && !bot.inventory.emptySlotCount()) throw new Setback("INVENTORY_FULL", "Your inventory is full.");
    await walk(task, new goals.GoalNear(x, y, z, range), `the ${item?.name ?? "item"} at ${spell(drop.position)}`);
  }
  return task.until(() => !drop.isValid, 2000);
}

/** The number of dropped items near a place that could not be picked up. */
export async function gather(task: Task, near: Vec3, range: number): Promise<number> {
  const isNear = ({ name, position }: Entity) => name === "item" && position.distanceTo(near) <= range;
  let left = 0;
  for (const drop of findEntities(task.bot, RANGE, isNear)) {
    try {
      left += (await pickUp(task, drop)) ? 0 : 1;
    } catch (error) {
      if (!isUnreachable(error)) throw error;
      left++;
    }
  }
  return left;
}

/** Walks up to it, breaks it, and picks up the drop. */
export async function harvest(task: Task, at: Vec3): Promise<void> {
  const { bot } = task;
  const { name } = diggable(bot, at);
  await walk(task, beside(at, isSolid(bot, at.offset(0, -1, 0))), `the ${name} at ${spell(at)}`);
  if (bot.blockAt(at)?.name === name) await mine(task, at);
  await gather(task, at.offset(0.5, 0.5, 0.5), 1.5);
}

function easiest(bot: Bot, names: string[], tried: Set<string>): Vec3 | undefined {
  const effort = (at: Vec3) =>
    at.distanceTo(feet(bot)) +
    (SIDES.every((side) => isSolid(bot, at.plus(side))) ? 4 : 0) +
    (at.y > feet(bot).y + 4 ? 10 : 0) +
    (built.has(String(at)) ? RANGE : 0);
  return findBlocks(bot, names, RANGE, 40 + built.size + tried.size)
    .filter((at) => !tried.has(String(at)))
    .map((at) => ({ at, effort: effort(at) }))
    .sort((a, b) => a.effort - b.effort)[0]?.at;
}

/** `type` is a block, or an item that blocks drop, such as coal. */
export async function collectBlock(task: Task, { type, count }: { type: string; count: number }): Promise<string> {
  const { bot } = task;
  const { blocksArray, items, itemsByName } = bot.registry;
  const isSource = ({ name, drops }: (typeof blocksArray)[number]) =>
    name === type || name === `deepslate_${type}` || drops.includes(itemsByName[type]?.id ?? -1);
  const sources = blocksArray.filter(isSource).map(({ name }) => name);
  const otherwise = type === "apple" ? "oak_leaves now and then do." : "It must be crafted, smelted or hunted.";
  if (!sources.length) throw new Setback("NO_TARGET", `No block is sure to drop ${type}. ${otherwise}`);
  const own = bot.registry.blocksByName[type];
  const drop = own ? items[Number(own.drops[0])]?.name : type;
  const [before, tried] = [countOf(bot, drop ?? ""), new Set<string>()];
  let [got, misses] = [0, 0];
  while (got < count) {
    const at = easiest(bot, sources, tried);
    if (!at) throw new Setback("NO_TARGET", `There is no ${got ? "more " : ""}${type} within ${RANGE} blocks.`);
    tried.add(String(at));
    needTool(bot, diggable(bot, at));
    try {
      await harvest(task, at);
    } catch (error) {
      if (!isUnreachable(error) || ++misses >= MOST_MISSES || !easiest(bot, sources, tried)) throw error;
    }
    got = drop ? countOf(bot, drop) - before : tried.size - misses;
    task.progress = `You had collected ${Math.max(got, 0)} of ${count}.`;
  }
  return `Collected ${got} ${drop ?? type}.`;
}

export async function breakBlockAt(task: Task, { x, y, z }: Vec3): Promise<string> {
  const at = new Vec3(x, y, z).floored();
  const block = diggable(task.bot, at);
  needTool(task.bot, block);
  await walk(task, withinReach(at), `the ${block.name} at ${spell(at)}`);
  if (task.bot.blockAt(at)?.name === block.name) await mine(task, at);
  return `Broke the ${block.name} at ${spell(at)}.`;
}

/** As Mineflayer's: from here, with what is held. */
export async function dig(task: Task, { x, y, z }: Vec3): Promise<string> {
  const { bot } = task;
  const block = diggable(bot, new Vec3(x, y, z).floored());
  const what = `${block.name} at ${spell(block.position)}`;
  if (!bot.canDigBlock(block))
    throw new Setback("OUT_OF_REACH", `The ${what} is out of reach. breakBlockAt walks there.`);
  await strike(task, block.position);
  return `Broke the ${what}.${block.canHarvest(bot.heldItem?.type ?? null) ? "" : " With that tool it drops nothing."}`;
}

export async function digDown(task: Task, { distance }: { distance: number }): Promise<string> {
  const { bot } = task;
  const top = feet(bot);
  await walk(task, new goals.GoalBlock(top.x, top.y, top.z), "the middle of this block");
  while (top.y - feet(bot).y < distance) {
    const at = feet(bot).offset(0, -1, 0);
    task.progress = `You had dug down ${top.y - feet(bot).y} of ${distance}.`;
    const liquid = SIDES.map((side) => bot.blockAt(at.plus(side))?.name).find(
      (name) => name === "lava" || name === "water",
    );
    const isOverHollow = [1, 2, 3].every((depth) => !isSolid(bot, at.offset(0, -depth, 0)));
    diggable(bot, at);
    if (liquid || isOverHollow) throw new Setback("UNSAFE", `There is ${liquid ?? "a long drop"} by ${spell(at)}.`);
    await mine(task, at);
    if (!(await task.until(() => bot.entity.onGround && feet(bot).y <= at.y, 3000))) {
      throw new Setback("UNREACHABLE", "Something holds you up.");
    }
  }
  await gather(task, bot.entity.position, 1.5);
  return `Dug down ${top.y - feet(bot).y}. You are at ${spell(feet(bot))}.`;
}

export async function pickupNearbyItems(task: Task): Promise<string> {
  const left = await gather(task, task.bot.entity.position.clone(), 8);
  if (left) throw new Setback("UNREACHABLE", `${left} of the items could not be reached.`);
  return "Nothing is left on the ground within 8 blocks.";
}
