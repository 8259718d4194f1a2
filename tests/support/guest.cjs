// Another player on the embedded server. Each line in is the body of an async function, and each line out its result.
const { once } = require("node:events");
const { createInterface } = require("node:readline");
const { setTimeout: sleep } = require("node:timers/promises");
const { Vec3 } = require("vec3");

const [port, username] = process.argv.slice(2);
const bot = require("mineflayer").createBot({ host: "127.0.0.1", port: Number(port), username, version: "1.21.4" });
const sync = () => bot._syncWindow(bot.currentWindow ?? bot.inventory);
const AsyncFunction = (async () => {}).constructor;

once(bot, "spawn").then(async () => {
  await bot.waitForChunksToLoad();
  for await (const line of createInterface({ input: process.stdin })) {
    const result = await new AsyncFunction("bot", "Vec3", "sleep", "sync", JSON.parse(line))(bot, Vec3, sleep, sync);
    console.log(JSON.stringify(result ?? null));
  }
  process.exit();
});
