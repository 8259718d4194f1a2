// Placing blocks, and getting to a crafting table, a furnace or a chest.
import type { Bot } from "mineflayer";
import type { Block } from "prismarine-block";
import { Vec3 } from "vec3";
import { YIELDING } from "../common/lore.ts";
import { canHarvest, harvest, mine } from "./digging.ts";
import { withinReach } from "./goals.ts";
import { carried, countOf, hold } from "./items.ts";
import { feet, findBlocks, isAir, isSolid, SIDES, SIGHT, spell } from "./senses.ts";
import { Setback, type Task } from "./task.ts";
import { built, walk } from "./walking.ts";

const WORTH_A_WALK = 10;
const isFree = (block: Block | null) => Boolean(block && (isAir(block.name) || YIELDING.includes(block.name)));

/** From 1.21.3 to 1.21.5, Mineflayer tells of sneaking in a packet from which servers do not yet read it. */
export function mendSneaking(bot: Bot): void {
  const has = bot.supportFeature as (feature: string) => boolean;
  if (!has("newPlayerInputPacket") || !has("sneakUsesEntityAction")) return;
  const { setControlState } = bot;
  bot.setControlState = (control, isOn) => {
    if (control === "sneak" && isOn !== bot.getControlState(control)) {
      const actionId = isOn ? "start_sneaking" : "stop_sneaking";
      bot._client.write("entity_action", { entityId: bot.entity.id, actionId, jumpBoost: 0 });
    }
    setControlState(control, isOn);
  };
}

async function place(task: Task, type: string, at: Vec3): Promise<void> {
  const { bot } = task;
  const support = () => {
    const there = bot.blockAt(at);
    if (!there) throw new Setback("UNREACHABLE", `${spell(at)} is beyond the world that you can see.`);
    if (!isFree(there)) throw new Setback("OCCUPIED", `There is ${there.name} at ${spell(at)}. Break it first.`);
    const block = SIDES.map((side) => bot.blockAt(at.plus(side))).find((each) => each?.boundingBox === "block");
    if (!block) throw new Setback("NO_SUPPORT", `No block touches ${spell(at)}. Build out to it from one.`);
    return block;
  };
  carried(bot, type);
  support();
  await walk(task, withinReach(at), spell(at));
  await hold(task, carried(bot, type));
  // Sneaking, a click on a chest or a table places the block, and does not open it.
  bot.setControlState("sneak", true);
  for (let tries = 0; tries < 3 && isFree(bot.blockAt(at)); tries++) {
    if (tries) await task.until(() => false, 700);
    const against = support();
    await task.on(() => bot.lookAt(at.plus(against.position).scaled(0.5).offset(0.5, 0.5, 0.5), true));
    await task.on(() => bot.placeBlock(against, at.minus(against.position)).catch(() => {}));
  }
  bot.setControlState("sneak", false);
  if (isFree(bot.blockAt(at))) {
    throw new Setback(
      "REFUSED",
      `The server did not let you place ${type} at ${spell(at)}. Is something standing there?`,
    );
  }
}

export async function placeBlock(task: Task, { type, x, y, z }: Vec3 & { type: string }): Promise<string> {
  const at = new Vec3(x, y, z).floored();
  if (task.bot.blockAt(at)?.name === type) return `There is already ${type} at ${spell(at)}.`;
  await place(task, type, at);
  built.add(String(at));
  task.effects.add(`placed ${type}`);
  return `Placed ${type} at ${spell(at)}.`;
}

/** In a shaft there is none, so it digs one. */
async function roomNearby(task: Task): Promise<Vec3> {
  const { bot } = task;
  const here = feet(bot);
  const around = [1, 2].flatMap((far) =>
    [0, 1, -1].flatMap((up) => SIDES.slice(1, 5).map((side) => here.plus(side.scaled(far)).offset(0, up, 0))),
  );
  const grounded = around.filter((at) => isSolid(bot, at.offset(0, -1, 0)));
  const free = grounded.find((at) => isFree(bot.blockAt(at)));
  const niche = free ?? grounded.find((at) => bot.blockAt(at)?.diggable && !built.has(String(at)));
  if (!niche) throw new Setback("NO_SUPPORT", "There is no room to put anything down here. Move first.");
  if (!free) await mine(task, niche);
  return niche;
}

/** Uses the nearest block of that name, or the one `known`. One that it had to put down, it takes up again. */
export async function atStation<T>(
  task: Task,
  name: string,
  use: (block: Block) => Promise<T>,
  known?: Vec3,
): Promise<T> {
  const { bot } = task;
  const isCarried = name !== "chest" && countOf(bot, name) > 0;
  const found = known ?? findBlocks(bot, [name], isCarried ? WORTH_A_WALK : SIGHT, 1)[0];
  if (!found && !isCarried) {
    const remedy = name === "chest" ? "Place one." : "Craft one, or go to one.";
    throw new Setback("MISSING_STATION", `That needs a ${name}, and there is none within ${SIGHT} blocks. ${remedy}`);
  }
  const at = found ?? (await roomNearby(task));
  if (found) await walk(task, withinReach(at), `the ${name} at ${spell(at)}`);
  else await place(task, name, at);
  const block = bot.blockAt(at);
  if (block?.name !== name) throw new Setback("TARGET_GONE", `The ${name} at ${spell(at)} is gone.`);
  await task.on(() => bot.lookAt(at.offset(0.5, 0.5, 0.5), true));
  const result = await use(block);
  if (!found && canHarvest(bot, block) && bot.inventory.emptySlotCount()) await harvest(task, at);
  return result;
}
