// The replay player, which steps through all of a journal's decisions, or one actor's.

const PLAY_INTERVAL_MS = 250;
const player = { journal: null, decisions: [], marked: [], at: 0, timer: null };

const rounded = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });
const isDeath = (life) => ["died", "stalled"].includes(life.ending);
const kindOf = ({ guard, kind }) => `${guard}: ${kind}`;

// The seat under test, as in `play`: the only one of several actors that the episode's agent played.
function ownLife(end) {
  const own = end?.actors?.length > 1 ? end.actors.filter((life) => life.agent === end.agent) : [];
  return own.length === 1 ? own[0] : null;
}

// Shows a journal from its first decision. `label` names its agent.
function load(journal, label) {
  player.journal = journal;
  const { start, end, decisions } = journal;
  const life = ownLife(end) ?? end;
  const result = life
    ? `${life.ending}${life.cause ? ` (${life.cause.slice(0, 200)})` : ""} after ${rounded(life.survived)} ${start.time_unit ?? ""}`
    : "unfinished";
  const actors = [...new Set(decisions.map((decision) => decision.seen.actor))];
  const rewound = Number.isInteger(end?.rewound_at) ? `; rewound at decision ${end.rewound_at}` : "";
  setText("result", `${label} in ${start.world}, seed ${start.seed}: ${result}${rewound}`);
  setText("notice", decisions.length ? "" : `It has no decision: ${result}.`);
  byId("player").hidden = !decisions.length;
  byId("actor").replaceChildren(new Option("Everyone", ""), ...actors.map((actor) => new Option(plain(actor), actor)));
  byId("actor").hidden = actors.length < 2;
  const kinds = new Set(decisions.flatMap((decision) => decision.interventions.map(kindOf)));
  byId("kind").replaceChildren(new Option("All kinds", ""), ...[...kinds].sort().map((kind) => new Option(plain(kind), kind)));
  byId("kind").hidden = kinds.size < 2;
  if (decisions.length) follow("", decisions[0]);
}

// The life of the chosen actor if it died. With no actor chosen, the player's, or else the first that ended in death.
function death() {
  const { end } = player.journal;
  const actor = byId("actor").value;
  if (!end?.actors?.length) return end && isDeath(end) ? { actor: player.decisions[0].seen.actor } : null;
  const dead = end.actors.filter((life) => isDeath(life) && [life.actor, ""].includes(actor));
  return dead.find((life) => life === ownLife(end)) ?? dead.sort((a, b) => a.survived - b.survived)[0];
}

// Shows only `actor`'s decisions, or everyone's for "", starting from the last one at or before `near`.
function follow(actor, near) {
  const { decisions } = player.journal;
  byId("actor").value = actor;
  player.decisions = decisions.filter((decision) => !actor || decision.seen.actor === actor);
  byId("position").max = player.decisions.length - 1;
  setText("death", death() && !hasRealTools(player.journal.start) ? "Jump to the death" : "Jump to the end");
  chart();
  markInterventions();
  pause();
  const before = new Set(decisions.slice(0, decisions.indexOf(near) + 1));
  go(player.decisions.findLastIndex((decision) => before.has(decision)));
}

// Charts the first numeric vital over the decisions. With several actors, it charts the mean of their latest values.
function chart() {
  const { vitals } = player.decisions[0];
  const name = Object.keys(vitals).find((key) => typeof vitals[key] === "number");
  const latest = new Map();
  let sum = 0;
  const values = player.decisions.map(({ seen, vitals: now }) => {
    const value = Number(now[name]) || 0;
    sum += value - (latest.get(seen.actor) ?? 0);
    latest.set(seen.actor, value);
    return sum / latest.size;
  });
  const most = values.reduce((a, b) => Math.max(a, b), 1);
  const points = values.map((value, index) => `${chartX(index)},${42 - (40 * value) / most}`);
  byId("chart").querySelector("polyline").setAttribute("points", name ? points.join(" ") : "");
  setText("charted", name ? `${latest.size > 1 ? "mean " : ""}${name} by decision, from 0 to ${rounded(most)}` : "");
}

// Finds the decisions in which a guard intervened in the chosen way, and marks them on the chart.
function markInterventions() {
  const isChosen = (each) => ["", kindOf(each)].includes(byId("kind").value);
  player.marked = player.decisions.flatMap((decision, index) => (decision.interventions.some(isChosen) ? index : []));
  const ticks = new Set(player.marked.map((index) => `M${Math.round(chartX(index))},32v12`));
  byId("chart").querySelector("path").setAttribute("d", [...ticks].join(""));
}

// Says which intervention this is. The buttons are only dimmed, since a disabled one would drop the focus.
function countInterventions() {
  const { marked, at } = player;
  const place = marked.includes(at) ? `${marked.indexOf(at) + 1} of ` : "";
  setText("interventions", `Guards' interventions: ${place}${marked.length ? rounded(marked.length) : "none"}`);
  byId("previous-guard").ariaDisabled = !(marked[0] < at);
  byId("next-guard").ariaDisabled = !(marked.at(-1) > at);
}

const chartX = (index) => (1000 * index) / Math.max(player.decisions.length - 1, 1);

// Shows the decision at `index`, or the nearest one that exists.
function go(index) {
  player.at = Math.min(Math.max(index, 0), player.decisions.length - 1);
  const { seen } = player.decisions[player.at];
  const whose = byId("actor").hidden ? "" : `, ${seen.actor}`;
  const time = `${player.journal.start.time_unit} ${rounded(seen.time)}`.replace("s ", " ");
  setText("where", `${seen.type === "final" ? "The end" : `Decision ${seen.decision}`}${whose}, ${time}`);
  byId("position").value = player.at;
  for (const end of ["x1", "x2"]) byId("chart").lastElementChild.setAttribute(end, chartX(player.at));
  countInterventions();
  drawDecision(player.decisions, player.at, player.journal.start.world);
}

// Shows the decision with this number, or the last before it. "end" is the world as the episode left it.
function goToDecision(number) {
  const isReached = ({ seen }) => seen.type !== "final" && seen.decision <= Number(number);
  go(number === "end" ? Infinity : player.decisions.findLastIndex(isReached));
}

function jumpToDeath() {
  const life = death();
  const fatal = player.decisions.findLastIndex((decision) => decision.reply && decision.seen.actor === life?.actor);
  go(fatal < 0 ? Infinity : fatal);
}

function pause() {
  clearInterval(player.timer);
  player.timer = null;
  setText("play", "Play");
}

function playOrPause() {
  if (player.timer) return pause();
  setText("play", "Pause");
  player.timer = setInterval(() => (player.at < player.decisions.length - 1 ? make(moves.next) : pause()), PLAY_INTERVAL_MS);
}

// Tells the page that the reader has moved. After a jump, Back returns to where they were.
function moved({ isJump }) {
  byId("player").dispatchEvent(new CustomEvent("move", { detail: { isJump } }));
}

const moves = {
  first: { key: "home", isJump: false, move: () => go(0) },
  back: { key: "arrowleft", isJump: false, move: () => go(player.at - 1) },
  play: { key: " ", isJump: false, move: playOrPause },
  next: { key: "arrowright", isJump: false, move: () => go(player.at + 1) },
  death: { key: "d", isJump: true, move: jumpToDeath },
  last: { key: "end", isJump: false, move: () => go(Infinity) },
  "previous-guard": { key: "p", isJump: false, move: () => go(player.marked.findLast((at) => at < player.at) ?? player.at) },
  "next-guard": { key: "n", isJump: false, move: () => go(player.marked.find((at) => at > player.at) ?? player.at) },
};

function make({ move, isJump }) {
  move();
  moved({ isJump });
}

// After a click, the keys go on driving the player. Someone who moves by Tab keeps their place.
function keepFocus(event) {
  if (event.detail && !event.target.closest("select, input, a")) byId("player").focus({ preventScroll: true });
}

for (const [id, each] of Object.entries(moves)) byId(id)?.addEventListener("click", () => make(each));
byId("player").addEventListener("click", keepFocus);
byId("replay").addEventListener("keydown", (event) => {
  const chosen = Object.values(moves).find(({ key }) => key === event.key.toLowerCase());
  const isForControl = event.key === " " && event.target.matches("button, summary, select");
  if (!chosen || isForControl || byId("player").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  make(chosen);
});
byId("position").addEventListener("input", ({ target }) => make({ isJump: false, move: () => go(Number(target.value)) }));
byId("actor").addEventListener("change", ({ target }) => {
  make({ isJump: true, move: () => follow(target.value, player.decisions[player.at]) });
});
byId("kind").addEventListener("change", () => {
  markInterventions();
  go(player.at);
});
byId("chart").addEventListener("click", (event) => {
  const box = byId("chart").getBoundingClientRect();
  const index = Math.round(((event.clientX - box.left) / box.width) * (player.decisions.length - 1));
  make({ isJump: true, move: () => go(index) });
});
byId("screen").addEventListener("click", ({ target }) => {
  const call = target.closest(".calls li");
  if (call) make({ isJump: false, move: () => go(Number(call.dataset.index)) });
});
