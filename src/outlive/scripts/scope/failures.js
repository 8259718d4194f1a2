// Actions that did not succeed, and errors that end the script.
"use strict";
({ Error, Promise, Set, String, WeakMap, defineProperty, then }, { send, part }) => {
  const calls = new WeakMap(), unheard = new Set();
  let danger;

  class ActionError extends Error {}
  ActionError.prototype.name = "ActionError";

  function describe(error) {
    if (!(error instanceof Error)) {
      return { error: "Error", message: `The script threw ${part("output").show(error)}`.slice(0, 500) };
    }
    const cut = (text, most) => String(text).slice(0, most);
    return { error: cut(error.name, 60), message: cut(error.message, 1000), stack: cut(error.stack, 2000), call: calls.get(error) };
  }

  function fail(error, how = "end") {
    let message = { error: "Error", message: "The script threw something that cannot be shown." };
    try {
      message = describe(error);
    } catch {}
    send(how, message);
  }

  return {
    ActionError,
    fail,
    actionError({ failure, outcome, call }) {
      const error = new ActionError(failure);
      error.outcome = outcome;
      error.status = outcome.status;
      error.code = outcome.code;
      defineProperty(error, "acknowledge", { value: () => void (danger = undefined) });
      calls.set(error, call);
      if (outcome.status === "INTERRUPTED") danger = error;
      return error;
    },
    heedDanger() {
      if (danger) fail(danger, "exit");
    },
    rejected(error) {
      const promise = Promise.reject(error);
      unheard.add(error);
      // With no constructor of its own, even `await` goes through `then`.
      defineProperty(promise, "constructor", { value: undefined });
      return defineProperty(promise, "then", { value: (...handlers) => (unheard.delete(error), then.apply(promise, handlers)) });
    },
    failIfUnheard: () => unheard.forEach((error) => fail(error)),
    watched: (each, watch) => function (...given) { watch(each.apply(this, given)); },
  };
}
