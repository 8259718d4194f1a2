// What has befallen the bot: wounds, chat, and where it has been.
import type { Bot } from "mineflayer";
import { Vec3 } from "vec3";
import { type Counts, FULL, type Ledger, type Triple } from "../common/lore.ts";
import { feet, inventory, labelOf } from "./senses.ts";

const MOST_KEPT = 200;
const HARMS: Record<string, string> = { fall: "a fall", starve: "hunger", drown: "drowning" };

interface News {
  wounds: { cause: string; damage: number }[];
  chat: { speaker: string; text: string; whispered: boolean }[];
  trail: [number, number][];
}

export class Diary {
  news: News = { wounds: [], chat: [], trail: [] };
  onWound: (cause: string, before: number) => void = () => {};
  readonly #bot: Bot;
  readonly #deeds: Counts = {};
  readonly #damageTypes: string[] = [];
  #given?: Counts;
  #health?: number;
  #cause = "something";
  #death: string | null = null;

  constructor(bot: Bot) {
    this.#bot = bot;
    bot._client.on("registry_data", ({ id, entries }: { id?: string; entries: { key: string }[] }) => {
      if (id === "minecraft:damage_type") this.#damageTypes.push(...entries.map(({ key }) => key.replace(/.*:/, "")));
    });
    bot._client.on("damage_event", ({ entityId, sourceTypeId, sourceCauseId }: Counts) => {
      const [by, type] = [bot.entities[(sourceCauseId ?? 0) - 1], this.#damageTypes[sourceTypeId ?? -1] ?? "something"];
      if (entityId === bot.entity.id)
        this.#cause = by ? `${by.username ? "" : "a "}${labelOf(by)}` : (HARMS[type] ?? type);
    });
    bot.on("health", () => this.#weighHealth());
    bot.on("chat", (speaker, text) => this.#hear(speaker, text, false));
    bot.on("whisper", (speaker, text) => this.#hear(speaker, text, true));
    bot.on("move", () => {
      const { x, z } = feet(bot);
      if (String(this.news.trail.at(-1)) !== String([x, z])) note(this.news.trail, [x, z]);
    });
  }

  takeNews(): News {
    const { news } = this;
    this.news = { wounds: [], chat: [], trail: [] };
    return news;
  }

  did(deed: string): void {
    this.#deeds[deed] = (this.#deeds[deed] ?? 0) + 1;
  }

  /** For a server that is not ours, from what that server has sent. Python keeps the time. */
  ledger(places: Triple[]): Ledger {
    const bot = this.#bot;
    const items = inventory(bot);
    this.#given ??= items;
    for (const [name, count] of Object.entries(items)) {
      const beyond = count - (this.#given[name] ?? 0);
      if (beyond > (this.#deeds[`obtain ${name}`] ?? 0)) this.#deeds[`obtain ${name}`] = beyond;
    }
    const blocks = places.map((place) => bot.blockAt(new Vec3(...place))?.name ?? "unknown");
    const [{ health, food }, guests] = [bot, Object.keys(bot.players).length - 1];
    return { time_s: 0, death: this.#death, health, food, inventory: items, deeds: this.#deeds, blocks, guests };
  }

  #weighHealth(): void {
    const [before, { health }] = [this.#health ?? this.#bot.health, this.#bot];
    this.#health = health;
    if (health <= 0) this.#death ??= `killed by ${this.#cause}`;
    if (health >= before) return;
    note(this.news.wounds, { cause: this.#cause, damage: Math.min(FULL, before - health) });
    this.onWound(this.#cause, before);
    this.#cause = "something";
  }

  #hear(speaker: string, text: string, whispered: boolean): void {
    if (speaker !== this.#bot.username && Object.hasOwn(this.#bot.players, speaker)) {
      note(this.news.chat, { speaker, text, whispered });
    }
  }
}

function note<T>(list: T[], entry: T): void {
  if (list.push(entry) > MOST_KEPT) list.shift();
}
