// `require`, and what `import` is turned into.
"use strict";
(_, { setup, bot, world }) => {
  function require(name) {
    if (setup.modules.includes(name)) return { bot, world }[name];
    throw new ReferenceError(`There is no module '${name}'. ${setup.modules_advice}`);
  }

  return { require, load: async (name) => ({ ...require(name), default: require(name) }) };
}
