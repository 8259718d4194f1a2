// One action under way, which can be stopped at any `await`.
import { setTimeout as delay } from "node:timers/promises";
import type { Bot } from "mineflayer";

const TICK_MS = 50;

/** Why an action did not succeed, in words that a model can act on. */
export class Setback extends Error {
  readonly code: string;
  readonly status: "FAILED" | "INTERRUPTED";

  constructor(code: string, message: string, status: Setback["status"] = "FAILED") {
    super(message);
    [this.code, this.status] = [code, status];
  }
}

export class Task {
  readonly bot: Bot;
  /** What is done so far, for when the action is stopped. */
  progress = "";
  code = "OK";
  readonly effects = new Set<string>();
  readonly #unsettled = new Set<Promise<unknown>>();
  #stopped?: Setback;
  #wake?: (setback: Setback) => void;

  constructor(bot: Bot) {
    this.bot = bot;
  }

  stop(setback: Setback): void {
    this.#stopped ??= setback;
    this.#wake?.(this.#stopped);
  }

  /** Mineflayer's calls cannot be cancelled, so this stops waiting for one, and `settles` sees it out. */
  async on<T>(call: () => Promise<T>): Promise<T> {
    if (this.#stopped) throw this.#stopped;
    const work = call();
    this.#unsettled.add(work);
    return new Promise((resolve, reject) => {
      this.#wake = reject;
      work.then(resolve, reject).finally(() => this.#unsettled.delete(work));
    });
  }

  async tick(): Promise<void> {
    await this.on(() => delay(TICK_MS));
  }

  /** Whether the condition came to hold in time. */
  async until(holds: () => unknown, patience_ms: number): Promise<boolean> {
    const end = performance.now() + patience_ms;
    while (!holds() && performance.now() < end) await this.tick();
    return Boolean(holds());
  }

  /** Returns once the server has answered all that was sent before. */
  async sync(): Promise<void> {
    await this.on(() => sync(this.bot));
  }

  async settles(patience_ms: number): Promise<boolean> {
    return isInTime(Promise.allSettled(this.#unsettled), patience_ms);
  }
}

export function sync(bot: Bot): Promise<void> {
  return (bot as Bot & { _syncWindow(window: object): Promise<void> })._syncWindow(bot.currentWindow ?? bot.inventory);
}

export function isInTime(work: Promise<unknown>, patience_ms: number): Promise<boolean> {
  return Promise.race([work.then(() => true).catch(() => false), delay(patience_ms, false)]);
}
