// Going places. The pathfinder's own `goto` can hang, and takes an empty path for an arrival.
import type { Bot } from "mineflayer";
import pathfinder, { type Move } from "mineflayer-pathfinder";
import { Vec3 } from "vec3";
import { awayFrom, type Goal, goals } from "./goals.ts";
import { bestTool } from "./items.ts";
import { distanceTo, feet, findBlocks, spell } from "./senses.ts";
import { Setback, type Task } from "./task.ts";

const MOST_TROUBLES = 3;
const COST_OF_BREAKING_IN = 25;

/** Where `placeBlock` put something. A path goes through those only if it must. */
export const built = new Set<string>();

export function learnToWalk(bot: Bot): void {
  bot.loadPlugin(pathfinder.pathfinder);
  const movements = new pathfinder.Movements(bot);
  movements.allowParkour = false;
  movements.placeCost = 4;
  for (const name of ["crafting_table", "furnace"])
    movements.blocksCantBreak.add(bot.registry.blocksByName[name]?.id ?? -1);
  movements.exclusionAreasStep.push(({ position, boundingBox }) =>
    built.size && boundingBox === "block" && built.has(String(position)) ? COST_OF_BREAKING_IN : 0,
  );
  bot.pathfinder.setMovements(movements);
  // Its own choice tries every item in the pack, for every block that a search looks at.
  bot.pathfinder.bestHarvestTool = (block) => bestTool(bot, block);
  Object.assign(bot.pathfinder, { thinkTimeout: 4000, tickTimeout: 30, LOSWhenPlacingBlocks: false });
}

/** It digs and builds its way if that is quicker. `check` may throw to give up. */
export async function walk(task: Task, goal: Goal, what: string, check?: () => void): Promise<void> {
  const { bot } = task;
  const way = bot.pathfinder;
  const remaining = () => goal.heuristic(feet(bot) as unknown as Move);
  let [search, troubles, least] = ["partial", 0, remaining()];
  const onUpdate = ({ status }: { status: string }) => {
    search = status;
  };
  const onReset = (reason: string) => {
    search = "partial";
    if (["stuck", "dig_error", "place_error"].includes(reason)) troubles++;
  };
  bot.on("path_update", onUpdate).on("path_reset", onReset);
  try {
    for (way.setGoal(goal); way.goal === goal; await task.tick()) {
      check?.();
      const isIdle = search !== "partial" && !way.isMoving() && !way.isMining() && !way.isBuilding();
      const isHopeless = search === "noPath" || (isIdle && search === "timeout" && remaining() > least - 2);
      if (isHopeless || troubles > MOST_TROUBLES) {
        const cause = isHopeless ? "no path leads there" : "you keep getting stuck";
        throw new Setback("UNREACHABLE", `Cannot reach ${what}: ${cause}. You are at ${spell(feet(bot))}.`);
      }
      if (!isIdle) continue;
      troubles += search === "success" ? 1 : 0;
      [search, least] = ["partial", Math.min(least, remaining())];
      way.setGoal(goal);
    }
  } finally {
    bot.off("path_update", onUpdate).off("path_reset", onReset);
    way.setGoal(null);
  }
  await task.until(() => bot.entity.onGround, 1000);
}

export const isUnreachable = (error: unknown): error is Setback =>
  error instanceof Setback && error.code === "UNREACHABLE";

async function goNear(task: Task, at: Vec3, distance: number, what: string, check?: () => void): Promise<string> {
  await walk(task, new goals.GoalNear(at.x, at.y, at.z, distance), what, check);
  return `You are at ${spell(feet(task.bot))}.`;
}

export function goToPosition(task: Task, { x, y, z, distance }: Vec3 & { distance: number }): Promise<string> {
  const at = new Vec3(x, y, z).floored();
  return goNear(task, at, distance, spell(at));
}

export async function goToNearestBlock(
  task: Task,
  { type, distance, range }: { type: string; distance: number; range: number },
) {
  const [at] = findBlocks(task.bot, [type], range, 1);
  if (!at) throw new Setback("NO_TARGET", `There is no ${type} within ${range} blocks.`);
  const what = `the ${type} at ${spell(at)}`;
  return `Reached ${what}. ${await goNear(task, at, Math.max(distance, 1), what)}`;
}

export async function goToPlayer(task: Task, { name, distance }: { name: string; distance: number }): Promise<string> {
  const { bot } = task;
  const player = bot.players[name]?.entity;
  if (!player) throw new Setback("NO_TARGET", `No player named ${name} is in sight.`);
  const check = () => {
    if (!player.isValid) throw new Setback("TARGET_GONE", `${name} has left, or gone out of sight.`);
  };
  while (distanceTo(bot, player) > distance + 1.5) await goNear(task, player.position.floored(), distance, name, check);
  return `Reached ${name}. You are at ${spell(feet(bot))}.`;
}

export async function moveAway(task: Task, { distance }: { distance: number }): Promise<string> {
  await walk(task, awayFrom([task.bot.entity.position.clone()], distance), `a place ${distance} blocks away`);
  return `You are at ${spell(feet(task.bot))}.`;
}
