// `require`, and what `import` is turned into.
"use strict";
(_, { setup, modules }) => {
  function require(name) {
    if (setup.modules.includes(name)) return modules[name];
    throw new ReferenceError(`There is no module '${name}'. ${setup.modules_advice}`);
  }

  return { require, load: async (name) => ({ ...require(name), default: require(name) }) };
}
