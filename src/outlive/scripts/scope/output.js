// `log` and `console`. Each line is sent at once, so that it outlasts a script that is killed.
"use strict";
({ Error, String }, { setup, send, encode, modules }) => {
  let logged = 0;
  const show = (value) => (typeof value === "object" && !(value instanceof Error) ? encode(value) : String(value));

  function log(...values) {
    if (logged > setup.max_output_chars + 1) return;
    // Mindcraft's takes the bot first.
    const text = values.slice(values.length > 1 && values[0] === modules.bot ? 1 : 0).map(show).join(" ").slice(0, setup.max_output_chars + 1);
    logged += text.length + 1;
    send("tell", { log: text });
  }

  return { show, log, console: { log, info: log, warn: log, error: log, debug: log } };
}
