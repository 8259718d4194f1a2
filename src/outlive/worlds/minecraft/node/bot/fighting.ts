import type { Entity } from "prismarine-entity";
import { weaponDamage } from "../common/lore.ts";
import { gather } from "./digging.ts";
import { awayFrom, goals } from "./goals.ts";
import { bestOf, hold } from "./items.ts";
import { distanceTo, feet, findEntities, isHostile, labelOf, SIGHT, spell } from "./senses.ts";
import { Setback, type Task } from "./task.ts";
import { walk } from "./walking.ts";

const REACH = 3;
const SWING_MS = 600;
const PATIENCE_MS = 8000;
const MOST_DASHES = 6;

/** `choose` is asked before each blow. Gives those that it killed. */
async function fight(task: Task, choose: (hasHit: boolean) => Entity | undefined): Promise<Entity[]> {
  const { bot } = task;
  const [struck, killed] = [new Set<Entity>(), new Set<Entity>()];
  let [hopeAt, swungAt, nearest] = [performance.now(), 0, Number.POSITIVE_INFINITY];
  let chased: Entity | undefined;
  const onHurt = (entity: Entity) => {
    if (entity !== chased || !swungAt) return;
    hopeAt = performance.now();
    struck.add(entity);
    task.effects.add(`hit ${labelOf(entity)}`);
  };
  // A dying mob lingers, and a server kicks a player who attacks one that is gone.
  const onDead = (entity: Entity) => {
    if (struck.has(entity)) killed.add(entity);
  };
  bot.on("entityHurt", onHurt).on("entityDead", onDead);
  try {
    await hold(
      task,
      bestOf(bot.inventory.items(), ({ name }) => weaponDamage(name) ?? 0),
    );
    for (let target = choose(false); target; target = choose(struck.size > 0)) {
      const distance = distanceTo(bot, target);
      if (target !== chased) nearest = distance;
      if (distance < nearest - 1) [nearest, hopeAt] = [distance, performance.now()];
      if (performance.now() > hopeAt + PATIENCE_MS) {
        throw new Setback("UNREACHABLE", `Cannot get at the ${labelOf(target)} at ${spell(target.position)}.`);
      }
      if (target !== chased) bot.pathfinder.setGoal(new goals.GoalFollow(target, 1), true);
      chased = target;
      if (distance <= REACH && performance.now() > swungAt + SWING_MS) {
        void bot.lookAt(target.position.offset(0, target.height * 0.8, 0), true);
        bot.attack(target);
        swungAt = performance.now();
      }
      await task.tick();
    }
  } finally {
    bot.off("entityHurt", onHurt).off("entityDead", onDead);
    bot.pathfinder.setGoal(null);
    for (const entity of killed) task.effects.add(`killed ${labelOf(entity)}`);
  }
  return [...killed];
}

export async function attackNearest(task: Task, { type, kill }: { type: string; kill: boolean }): Promise<string> {
  const [target] = findEntities(task.bot, SIGHT, ({ name }) => name === type);
  if (!target) throw new Setback("NO_TARGET", `There is no ${type} within ${SIGHT} blocks.`);
  const killed = await fight(task, (hasHit) => (target.isValid && (kill || !hasHit) ? target : undefined));
  if (!killed.length && !target.isValid) throw new Setback("TARGET_GONE", `The ${type} is gone, and not by your hand.`);
  if (!killed.length) return `Hit the ${type}.`;
  task.progress = `You had killed the ${type}.`;
  await task.sync();
  await gather(task, target.position, 2);
  return `Killed the ${type}.`;
}

export async function defendSelf(task: Task, { range }: { range: number }): Promise<string> {
  const { bot } = task;
  const { movements } = bot.pathfinder;
  // It must not dig out of a shelter to get at what cannot get in.
  movements.canDig = false;
  try {
    const killed = await fight(task, () => findEntities(bot, range, isHostile)[0]);
    return `${killed.length ? `Killed ${killed.map(labelOf).join(", ")}. ` : ""}No enemy is within ${range} blocks.`;
  } finally {
    movements.canDig = true;
  }
}

export async function avoidEnemies(task: Task, { distance }: { distance: number }): Promise<string> {
  const { bot } = task;
  for (let dashes = 0; findEntities(bot, distance, isHostile).length; dashes++) {
    if (dashes === MOST_DASHES) throw new Setback("UNREACHABLE", `You cannot get ${distance} blocks from every enemy.`);
    const enemies = findEntities(bot, distance + SIGHT, isHostile).map(({ position }) => position.clone());
    await walk(task, awayFrom(enemies, distance + 8), "safety");
  }
  return `No enemy is within ${distance} blocks. You are at ${spell(feet(bot))}.`;
}
