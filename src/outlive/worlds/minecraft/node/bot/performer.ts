// Runs one action at a time: within its deadline, until danger, and leaving the bot at rest whatever happens.
import type { Bot } from "mineflayer";
import { FULL } from "../common/lore.ts";
import { placeBlock } from "./building.ts";
import { putInChest, takeFromChest, viewChest } from "./chests.ts";
import { craftRecipe } from "./crafting.ts";
import type { Diary } from "./diary.ts";
import { breakBlockAt, collectBlock, dig, digDown, pickupNearbyItems } from "./digging.ts";
import { attackNearest, avoidEnemies, defendSelf } from "./fighting.ts";
import { consume, discard, equip } from "./items.ts";
import { smeltItem } from "./smelting.ts";
import { isInTime, Setback, sync, Task } from "./task.ts";
import { goToNearestBlock, goToPlayer, goToPosition, moveAway } from "./walking.ts";

const TIDYING_MS = 5000;
const LOW_HEALTH = 6;
const OLD_CHAT_LENGTH = 100;
// Each wound would stop these before they could do anything about its cause.
const FIGHTS = ["attackNearest", "defendSelf"];
const REMEDIES = [...FIGHTS, "avoidEnemies", "moveAway", "consume"];
const INSTANT = ["equip", "chat"];

/** The agent has `just_decided` if this is the first action of its reply. */
export interface Order {
  verb: string;
  params: never;
  deadline_s: number;
  just_decided: boolean;
}

export class Performer {
  readonly #bot: Bot;
  readonly #diary: Diary;
  readonly #skills: Record<string, (task: Task, params: never) => Promise<string>>;
  #running?: { task: Task; verb: string };
  #unheeded?: Setback;

  constructor(bot: Bot, diary: Diary) {
    [this.#bot, this.#diary] = [bot, diary];
    diary.onWound = (cause, before) => this.#feel(cause, before);
    this.#skills = {
      ...{ goToPosition, goToNearestBlock, goToPlayer, moveAway, attackNearest, defendSelf, avoidEnemies },
      ...{ collectBlock, breakBlockAt, dig, digDown, pickupNearbyItems, placeBlock, craftRecipe, smeltItem },
      ...{ equip, discard, consume, putInChest, takeFromChest, viewChest },
      chat: async (_, { message }: { message: string }) => {
        // Mineflayer would send the rest by itself, where it could be a command.
        if (bot.supportFeature("lessCharsInChat") && message.length > OLD_CHAT_LENGTH)
          throw new Setback("REFUSED", `Chat on this server is ${OLD_CHAT_LENGTH} characters at most.`);
        bot.chat(message);
        return "Said.";
      },
      wait: (task, { ms }: { ms: number }) => this.#wait(task, ms),
    };
  }

  stop(setback: Setback): void {
    this.#running?.task.stop(setback);
  }

  /** Unless it is `at_rest`, something in Mineflayer is still going, and only a new process will stop it. */
  async perform({ verb, params, deadline_s, just_decided }: Order) {
    const [task, skill] = [new Task(this.#bot), this.#skills[verb]];
    if (!skill) throw new TypeError(`There is no skill ${verb}.`);
    this.#running = { task, verb };
    // A wound taken while it thought is no reason to drop what it thought of: a slow model would never act.
    if (just_decided || REMEDIES.includes(verb)) this.#unheeded = undefined;
    if (this.#unheeded && !INSTANT.includes(verb)) task.stop(this.#unheeded);
    const late = new Setback("DEADLINE", `${verb} was stopped at its deadline of ${deadline_s} s.`);
    const timer = setTimeout(() => task.stop(late), 1000 * deadline_s);
    let outcome: { status: string; code: string; message: string };
    try {
      const message = await skill(task, params);
      outcome = { status: "SUCCESS", code: task.code, message };
    } catch (error) {
      const { status, code, message } = explain(error);
      if (error === this.#unheeded) this.#unheeded = undefined;
      outcome = { status, code, message: `${message} ${task.progress}`.trim() };
    }
    clearTimeout(timer);
    this.#running = undefined;
    if (verb === "consume" && outcome.status === "SUCCESS") this.#diary.did("eat");
    for (const effect of task.effects)
      if (effect.startsWith("killed ")) this.#diary.did(effect.replace("killed", "kill"));
    return { ...outcome, effects: [...task.effects], at_rest: await this.#tidy(task) };
  }

  #feel(cause: string, before: number): void {
    const [{ health }, verb] = [this.#bot, this.#running?.verb ?? ""];
    const hurt = new Setback(
      "HURT",
      `You were hurt by ${cause}. Health is ${Math.ceil(health)} of ${FULL}.`,
      "INTERRUPTED",
    );
    const isLosing = FIGHTS.includes(verb) && health <= LOW_HEALTH && before > LOW_HEALTH;
    if (REMEDIES.includes(verb) && !isLosing && health > 0) return;
    this.#unheeded = hurt;
    if (!INSTANT.includes(verb)) this.stop(hurt);
  }

  async #wait(task: Task, ms: number): Promise<string> {
    if (!(await task.until(() => this.#diary.news.chat.length, ms))) return `Waited ${ms / 1000} s.`;
    task.code = "SPOKEN_TO";
    return `You stopped waiting, as ${this.#diary.news.chat[0]?.speaker} spoke.`;
  }

  async #tidy(task: Task): Promise<boolean> {
    const bot = this.#bot;
    bot.pathfinder.setGoal(null);
    bot.stopDigging();
    bot.clearControlStates();
    if (bot.usingHeldItem) bot.deactivateItem();
    if (!(await task.settles(TIDYING_MS))) return false;
    // Closing even the inventory gives back what is on the cursor or the grid.
    const isUntidy = bot.inventory.selectedItem || bot.inventory.slots.slice(1, 5).some(Boolean);
    if (bot.currentWindow || isUntidy) bot.closeWindow(bot.currentWindow ?? bot.inventory);
    return isInTime(sync(bot), TIDYING_MS);
  }
}

/** Mineflayer reports the game's refusals as plain errors. Any other kind is our bug. */
function explain(error: unknown): Setback {
  if (error instanceof Setback) return error;
  if (error instanceof Error && error.constructor === Error) return new Setback("REFUSED", `${error.message}.`);
  throw error;
}
