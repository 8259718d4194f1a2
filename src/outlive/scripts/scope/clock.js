// `Date` and `performance`, on the world's clock.
"use strict";
({ Date, Proxy, Reflect, String }, { setup, time }) => {
  const elapsed = () => Math.round(time() * setup.unit_ms);
  const now = (Date.now = () => setup.epoch_ms + elapsed());
  Date.prototype.constructor = new Proxy(Date, {
    apply: () => String(new Date(now())),
    construct: (_, given, target) => Reflect.construct(Date, given.length ? given : [now()], target),
  });
  return { Date: Date.prototype.constructor, performance: { now: elapsed } };
}
