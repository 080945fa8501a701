// Why each agent loses.

const ALWAYS_SHOWN = ["ended", "time", "undecided", "foundation", "waste", "columns", "space"];
const [EARLY_BIN, EARLY_END] = [4, 60];

const causeText = (cause) => data.otherCauses[cause] ?? `Lost by a move: ${data.moveKinds[cause]}`;

function addCause(card, name, label, { count, share, views = [] }) {
  const row = add(card, "div", { class: `cause ${name} ${name in data.moveKinds ? "kind" : ""} ${count ? "" : "none"}` });
  add(row, "span", {}, label);
  const figure = add(row, "span", { title: `95% interval: ${percent(share[1], 0)} to ${percent(share[2], 0)}` });
  add(figure, "b", {}, count);
  add(figure, "small", {}, ` (${percent(share[0])})`);
  addMeter(row, share);
  addViews(row, views, (view) => `Deal ${view.deal}`);
}

/** The commonest cause, in a sentence. */
function finding({ examined, byMove, causes, early }) {
  const commonest = (names) => Object.keys(names).reduce((a, b) => (causes[b].count > causes[a].count ? b : a));
  const [other, kind] = [commonest(data.otherCauses), commonest(data.moveKinds)];
  if (causes[other].count > byMove.count) {
    return `Most often: ${data.otherCauses[other].toLowerCase()} (${causes[other].count} of ${examined}).`;
  }
  const median = early[Math.floor(early.length / 2)];
  return `Most often: lost by a move (${byMove.count} of ${examined}), above all ${data.moveKinds[kind]} (${causes[kind].count}). `
    + `The losing move typically comes after ${counted(median, "card move")}.`;
}

function addEarly(card, early) {
  const edges = Array.from({ length: EARLY_END / EARLY_BIN + 2 }, (_, bin) => bin * EARLY_BIN);
  const counts = edges.slice(1).map(() => 0);
  for (const moves of early) counts[Math.floor(Math.min(moves, EARLY_END) / EARLY_BIN)]++;
  add(card, "h4", {}, "How early: card moves before the losing one");
  addDrawing(card, 84, "How early the losing moves came", (svg, width, height) => {
    const label = (n) => (n === EARLY_END ? `${n}+` : n);
    const scales = drawAxes(svg, width, height, [0, edges.at(-1)], [0, largest(counts)], label);
    drawBars(svg, scales, edges, [[LOST, counts]], 1);
  });
}

function addLosses(card, { lost, examined, byMove, causes, early }, games) {
  const losses = `Lost ${number(lost)} of ${counted(games, "game")}.`;
  const sample = examined === lost ? "All were examined." : `A random sample of ${number(examined)} was examined.`;
  const none = "None was examined: the report holds no actions, or no sample was asked for.";
  add(add(card, "p"), "small", { class: "sample" }, lost ? `${losses} ${examined ? sample : none}` : "It cleared every deal.");
  if (!examined) return;
  add(card, "p", { class: "finding" }, finding({ examined, byMove, causes, early }));
  addCause(card, "move", "Lost by a move", byMove);
  for (const [name, label] of Object.entries({ ...data.moveKinds, ...data.otherCauses })) {
    const isIdle = name in data.moveKinds && !byMove.count;
    if (causes[name].count || (ALWAYS_SHOWN.includes(name) && !isIdle)) addCause(card, name, label, causes[name]);
  }
  if (early.length) addEarly(card, early);
}

function lossesSection(root, standing) {
  root.querySelector(".about").textContent = "The solver looks for the first move, of those never undone, after which no line clears "
    + "the table. It sees cards that the agent could not, so that move need not have been a mistake on what the agent knew. "
    + `It ignores the clock, and gives up on a position after ${number(data.nodes)} nodes. The buttons open typical games.`;
  for (const method of standing.methods) {
    const card = add(root.querySelector(".cards"), "div", { class: "panel" });
    add(card, "h3", {}, method.name);
    addLosses(card, method.losses, standing.dealCount * method.runs.length);
  }
}
