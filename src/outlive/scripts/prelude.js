// The scope that a script runs in. The worker joins these lines into one, so that a frame on line 1 is ours:
// end each statement with a semicolon, and keep comments on lines of their own.
(function (host) {
  "use strict";
  const global = globalThis, evaluate = eval;
  const { parse, stringify } = JSON;
  const { defineProperty, entries, freeze, getPrototypeOf, keys } = Object;
  const { Array, Date, Error, Map, Number, Promise, Proxy, ReferenceError, Reflect, Set, String, TypeError } = global;
  const then = Promise.prototype.then, plainPrototype = Object.prototype;
  const AsyncFunction = getPrototypeOf(async () => {});
  const failedCalls = new WeakMap(), unheard = new Set();
  let setup, view, state, danger, returned, declared = [], logged = 0, over = false;
  delete global.host;

  // `host` sends a message. "ask" gives the answer, "end" ends the script, and "exit" never returns.
  const send = (how, message) => host(how, stringify(message));
  const end = (how, message) => {
    if (over && how === "end") return;
    over = true;
    send(how, message);
  };
  const hide = (name, value) => defineProperty(global, name, { value, writable: true, configurable: true, enumerable: false });

  // This runs as each error is made, which is before any `catch` could swallow it.
  Error.stackTraceLimit = 20;
  Error.prepareStackTrace = (error, frames) => {
    const stack = frames.map((frame) => `${frame.getFunctionName() || ""}:${frame.getLineNumber()}`).join("\n");
    if (error instanceof InternalError && /memory|too long/.test(error.message)) end("exit", { limit: "memory", stack });
    return stack;
  };
  defineProperty(Error, "prepareStackTrace", { value: undefined, writable: true });

  function replacer(_, value) {
    if (typeof value === "bigint" || value instanceof Error) return String(value);
    return value instanceof Map || value instanceof Set ? [...value] : value;
  }

  function encode(value, replace = replacer) {
    try {
      return stringify(value, replace);
    } catch {
      return stringify(`[${typeof value} that JSON cannot hold]`);
    }
  }

  const show = (value) => (typeof value === "object" && !(value instanceof Error) ? encode(value) : String(value));

  function describe(error) {
    // QuickJS throws null when it has no memory left to make an error with.
    if (!(error instanceof Error)) return { error: "Error", message: `The script threw ${show(error)}`.slice(0, 500) };
    const [name, message] = [error.name, error.message].map((text) => String(text).slice(0, 500));
    return { error: name, message, stack: String(error.stack).slice(0, 2000), call: failedCalls.get(error) };
  }

  function fail(error, how = "end") {
    try {
      end(how, describe(error));
    } catch {
      end(how, { error: "Error", message: "The script threw something that cannot be shown." });
    }
  }

  class ActionError extends Error {}
  ActionError.prototype.name = "ActionError";

  function act(request) {
    if (danger) fail(danger, "exit");
    const answer = parse(send("ask", { ...request, stack: new Error().stack }));
    [view, state] = [answer.view, undefined];
    if (!answer.failure) return answer.outcome;
    const error = new ActionError(answer.failure), { outcome } = answer;
    Object.assign(error, { outcome, status: outcome.status, code: outcome.code });
    defineProperty(error, "acknowledge", { value: () => void (danger = undefined) });
    failedCalls.set(error, answer.call);
    if (outcome.status === "INTERRUPTED") danger = error;
    throw error;
  }

  // As null, NaN would pass for a parameter that was left out.
  const exact = (key, value) => (typeof value === "number" && !Number.isFinite(value) ? String(value) : replacer(key, value));
  const call = (verb, ...given) => act({ verb, given: encode(given, exact).slice(0, 20000) });

  // The action is over before the promise is made, so actions keep their order whether or not they are awaited.
  function promised(perform) {
    try {
      return Promise.resolve(perform());
    } catch (error) {
      const promise = Promise.reject(error);
      unheard.add(error);
      // With no constructor of its own, even `await` goes through `then`.
      defineProperty(promise, "constructor", { value: undefined });
      return defineProperty(promise, "then", {
        value: (...handlers) => (unheard.delete(error), then.apply(promise, handlers)),
      });
    }
  }

  function watch(value) {
    if (value instanceof Promise) value.then(undefined, (error) => fail(error));
  }

  function log(...values) {
    if (logged > setup.max_output_chars) return;
    const text = values.map(show).join(" ").slice(0, setup.max_output_chars + 1);
    logged += text.length + 1;
    send("tell", { log: text });
  }

  function require(name) {
    if (setup.modules.includes(name)) return modules[name];
    throw new ReferenceError(`There is no module '${name}'. ${setup.modules_advice}`);
  }

  const bot = {}, world = {}, modules = { bot, world };

  function furnish() {
    for (const verb of setup.verbs) bot[verb] = (...given) => promised(() => call(verb, ...given));
    for (const verb of setup.queries) world[verb] = (...given) => call(verb, ...given);
    const known = () => (state ??= { ...parse(view.state), time: view.time });
    for (const name of setup.fields) defineProperty(world, name, { enumerable: true, configurable: true, get: () => known()[name] });
    const console = { log, info: log, warn: log, error: log, debug: log };
    const sleep = (ms) => promised(() => void act({ sleep: Number(ms) }));
    const api = { bot: freeze(bot), world: freeze(world), log, console, sleep, require, ActionError };
    for (const [name, value] of entries({ ...api, ...setup.predefined })) hide(name, value);

    const now = () => setup.epoch_ms + Math.round(view.time * setup.unit_ms);
    Date.now = now;
    Date.prototype.constructor = global.Date = new Proxy(Date, {
      apply: () => String(new Date(now())),
      construct: (_, given, target) => Reflect.construct(Date, given.length ? given : [now()], target),
    });
    hide("performance", { now: () => now() - setup.epoch_ms });

    // Chris Doty-Humphrey's sfc32.
    let [a, b, c, d] = setup.seed;
    Math.random = () => {
      const next = (((a + b) | 0) + d) | 0;
      [a, b, c, d] = [b ^ (b >>> 9), (c + (c << 3)) | 0, (((c << 21) | (c >>> 11)) + next) | 0, (d + 1) | 0];
      return (next >>> 0) / 4294967296;
    };
  }

  // A kept name costs nothing until it is used, and only then is looked at again when the script ends.
  function offer(name, make) {
    const set = (value) => (defineProperty(global, name, { value, writable: true, enumerable: true }), value);
    defineProperty(global, name, { configurable: true, get: () => set(make()), set });
  }

  const ours = freeze({
    global, require, watch, zero: 0,
    load: async (name) => ({ ...require(name), default: require(name) }),
    overrun: () => end("exit", { limit: "loop", stack: new Error().stack }),
    watchEach: (each) => (typeof each === "function" && getPrototypeOf(each) === AsyncFunction
      ? function (...given) { watch(each.apply(this, given)); } : each),
    declare(names, functions) {
      declared = names;
      for (const [name, make] of functions) offer(name, make);
    },
  });

  function keepable(value) {
    if (typeof value === "function") return { source: Function.prototype.toString.call(value) };
    let room = setup.max_kept_chars;
    const isJson = (item, depth) => {
      room -= typeof item === "string" ? item.length : 1;
      if (room < 0 || depth > 32) return false;
      if (typeof item !== "object") return ["string", "boolean", "undefined"].includes(typeof item) || Number.isFinite(item);
      if (item === null) return true;
      if (Array.isArray(item)) return item.length <= room && item.every((each) => isJson(each, depth + 1));
      return [plainPrototype, null].includes(getPrototypeOf(item)) && keys(item).every((key) => isJson(key, 0) && isJson(item[key], depth + 1));
    };
    return isJson(value, 0) ? { json: stringify(value) } : { unfit: true };
  }

  function finish() {
    for (const error of unheard) return fail(error);
    if (!returned) return end("end", { limit: "unsettled" });
    const variables = [], assigned = keys(global).map((name) => [name, () => global[name]]);
    for (const [name, read] of [...assigned, ...declared].slice(0, 2000)) {
      // A script that returns early has not reached all its declarations.
      try { variables.push([name, keepable(read())]); } catch {}
    }
    end("end", { value: (encode(returned.value) ?? "null").slice(0, setup.max_output_chars + 1), variables });
  }

  function begin(request) {
    ({ setup, view } = request);
    if (!setup) {
      // What is thrown first is an error of syntax, or else this 0.
      try { evaluate(`throw 0;${request.source}`); } catch (error) { return error === 0 ? end("end", { valid: true }) : fail(error); }
    }
    furnish();
    for (const [name, json] of request.kept) offer(name, () => parse(json));
    const main = evaluate(request.source);
    send("tell", { compiled: true });
    then.call(main(ours), (value) => (returned = { value }), (error) => fail(error));
  }

  return (request) => {
    try {
      request ? begin(parse(request)) : finish();
    } catch (error) {
      fail(error);
    }
  };
})(host)
