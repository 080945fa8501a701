// Why each agent loses: by a mistake or by bad luck, and by what kind of move.

const ALWAYS_SHOWN = ["ended", "undo", "timeout", "undecided", "foundation", "waste", "columns", "space"];
const [EARLY_BIN, EARLY_END] = [4, 60];
const FAULTS = { "gave up": "Gave up", clock: "The clock", mistake: "A mistake", "bad luck": "Bad luck", other: "The rest" };

const causeText = (cause) => (cause in data.moveKinds ? `Lost by a move: ${data.moveKinds[cause]}` : FAULTS[cause] ?? data.otherCauses[cause]);

function sampleText({ runs, losses: { examined } }, standing) {
  const [lost, games] = [sum(runs.map((run) => standing.runs[run].lost)), standing.dealCount * runs.length];
  const sample = examined === lost ? "All were examined." : `A random sample of ${number(examined)} was examined.`;
  const none = "None was examined: the report holds no actions, or no sample was asked for.";
  return lost ? `Lost ${number(lost)} of ${counted(games, "game")}. ${examined ? sample : none}` : "It cleared every deal.";
}

function faultsSection(root, standing) {
  const kinds = [["gave up", "Gave up", PART_COLOURS[0]], ["clock", "The clock", PART_COLOURS[4]], ["mistake", "Mistakes", LOST],
    ["bad luck", "Bad luck", PART_COLOURS[1]], ["other", "The rest", "var(--muted)"]];
  for (const method of standing.methods) {
    const { examined, faults, costliest } = method.losses;
    const row = add(root.querySelector(".rows"), "div", { class: "method" });
    const [name, estimates] = [add(row, "div"), add(row, "div", { class: "estimates" })];
    addName(name, method);
    addTags(name, method.marks);
    add(add(name, "p"), "small", { class: "sample" }, sampleText(method, standing));
    if (!examined) continue;
    for (const [fault, label, colour] of kinds) {
      const cell = addEstimate(estimates, `${label}: ${faults[fault].count}`, faults[fault].share, (n) => percent(n, 0));
      cell.style.setProperty("--colour", colour);
      addMeter(cell, faults[fault].share);
    }
    if (!costliest.length) continue;
    const worst = add(estimates, "div", { class: "costliest" });
    add(worst, "small", {}, "Costliest mistakes (winnable after the best move → after the move played)");
    addViews(worst, standing, costliest, ({ shares }) => `: ${shares.map((n) => percent(n, 0)).join(" → ")}`);
  }
}

function addCause(card, standing, name, label, { count, share, mistakes, views = [] }) {
  const row = add(card, "div", { class: `cause ${name} ${name in data.moveKinds ? "kind" : ""} ${count ? "" : "none"}` });
  add(add(row, "span", {}, label), "small", {}, mistakes ? ` · ${counted(mistakes, "mistake")}` : "");
  const figure = add(row, "span");
  add(figure, "b", {}, count);
  add(figure, "small", {}, ` · ${percent(share[0], 0)} (${percent(share[1], 0)} to ${percent(share[2], 0)})`);
  addMeter(row, share);
  addViews(row, standing, views);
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

function addLosses(card, standing, { examined, byMove, causes, early }) {
  add(card, "p", { class: "finding" }, finding({ examined, byMove, causes, early }));
  addCause(card, standing, "move", "Lost by a move", byMove);
  for (const [name, label] of Object.entries({ ...data.moveKinds, ...data.otherCauses })) {
    const isIdle = name in data.moveKinds && !byMove.count;
    if (causes[name].count || (ALWAYS_SHOWN.includes(name) && !isIdle)) addCause(card, standing, name, label, causes[name]);
  }
  if (early.length) addEarly(card, early);
}

function lossesSection(root, standing) {
  const methods = standing.methods.filter((method) => method.losses.examined);
  root.hidden = !methods.length;
  root.querySelector(".about").textContent = "The same lost games in more detail. A game that was lost for good is listed by the move that takes the blame, "
    + "and only some of those moves are mistakes. "
    + "Intervals are 95%. The buttons are typical games.";
  for (const method of methods) {
    const card = add(root.querySelector(".cards"), "div", { class: "panel" });
    add(card, "h3", {}, method.name);
    addLosses(card, standing, method.losses);
  }
}
