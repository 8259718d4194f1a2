// The bot. It does what Python asks, and holds no script.
import { once } from "node:events";
import mineflayer, { type Bot } from "mineflayer";
import { giveUp, listen, send } from "../common/channel.ts";
import { mendOres, type Triple } from "../common/lore.ts";
import { mendSneaking } from "./building.ts";
import { Diary } from "./diary.ts";
import { LOOKUPS } from "./lookups.ts";
import { type Order, Performer } from "./performer.ts";
import { Sight } from "./sight.ts";
import { Setback, Task } from "./task.ts";
import { learnToWalk } from "./walking.ts";

const BEAT_MS = 1000;

/** With no `version`, the server is asked for its own. */
interface Address {
  host: string;
  port: number;
  username: string;
  version: string | null;
}

type Request =
  | ({ do: "join" } & Address)
  | ({ do: "act" } & Order)
  | { do: "look"; verb?: string; params: never }
  | { do: "ledger"; places: Triple[] }
  | { do: "cancel" };

let joined: { bot: Bot; diary: Diary; performer: Performer; sight: Sight } | undefined;

async function join({ host, port, username, version }: Address): Promise<object> {
  const options = { host, port, username, version: version ?? undefined, checkTimeoutInterval: 60_000 };
  const bot = mineflayer.createBot({ ...options, auth: "offline", respawn: false, viewDistance: "normal" });
  const diary = new Diary(bot);
  bot.on("error", giveUp);
  bot.on("kicked", (reason) => giveUp(`the server kicked the bot: ${JSON.stringify(reason)}`));
  bot.on("end", () => giveUp("the server closed the connection"));
  await once(bot, "health");
  mendOres(bot.registry);
  mendSneaking(bot);
  learnToWalk(bot);
  await bot.waitForChunksToLoad().catch(() => {}); // a server may send fewer
  const task = new Task(bot);
  await task.sync();
  await task.until(() => bot.entity.onGround, 3000);
  joined = { bot, diary, performer: new Performer(bot, diary), sight: new Sight(bot) };
  const { itemsByName, blocksByName, entitiesArray } = bot.registry;
  const mobs = entitiesArray.filter(({ category }) => category?.endsWith("mobs")).map(({ name }) => name);
  return { version: bot.version, names: { items: Object.keys(itemsByName), blocks: Object.keys(blocksByName), mobs } };
}

async function answer(request: Request): Promise<void> {
  if (request.do === "join") return send(await join(request));
  if (!joined) throw new TypeError("The bot has not joined.");
  const { bot, diary, performer, sight } = joined;
  const seen = () => ({ sight: sight.look(), news: diary.takeNews() });
  if (request.do === "cancel") return performer.stop(new Setback("EPISODE_OVER", "The episode ended.", "INTERRUPTED"));
  if (request.do === "ledger") return send(diary.ledger(request.places));
  if (request.do === "look")
    return send({ found: LOOKUPS[request.verb ?? ""]?.(bot, request.params) ?? [], ...seen() });
  const beat = setInterval(() => send({ beat: true }), BEAT_MS);
  const result = await performer.perform(request);
  clearInterval(beat);
  send({ result, ...seen() });
}

process.on("uncaughtException", giveUp);
// Mineflayer leaves some promises unwatched. The action that waits on one meets its deadline.
process.on("unhandledRejection", console.error);
listen((request: Request) => void answer(request).catch(giveUp));
