// The standings, the spread of scores and the score's parts, with the pieces that sections share.

const CLEARED = "var(--cleared)";
const LOST = "var(--loss)";

function addMeter(parent, [value, low, high], [least, most] = [0, 1]) {
  const meter = add(parent, "div", { class: "meter" });
  const place = (n) => `${100 * clamp((n - least) / (most - least), 0, 1)}%`;
  const span = (name, from, to) => add(meter, "span", { class: name, style: `--from: ${place(from)}; --to: ${place(to)}` });
  span("value-bar", Math.min(0, value), Math.max(0, value));
  if (low !== null) span("whisker", low, high);
}

function addEstimate(parent, label, [value, low, high], format) {
  const element = add(parent, "div", { class: "estimate" });
  add(element, "small", {}, label);
  const line = add(element, "span");
  add(line, "b", {}, format(value));
  if (low !== null) add(line, "small", {}, `${format(low)} to ${format(high)}`);
  return element;
}

/** A drawing of this height, which `draw(svg, width, height)` fills whenever the width changes. */
function addDrawing(parent, height, label, draw) {
  const frame = add(parent, "div");
  const svg = add(frame, "svg", { class: "drawing", style: `--height: ${height}px`, role: "img", "aria-label": label });
  whenSized(frame, (width) => draw(svg, width, height));
  return svg;
}

/** A histogram. `stacks` holds a colour and a count for each bin, the lowest layer first. */
function drawBars(svg, { x, y }, edges, stacks, tallest) {
  edges.slice(1).forEach((right, bin) => {
    const left = edges[bin];
    let below = 0;
    for (const [colour, counts] of stacks.filter(([, counts]) => counts[bin])) {
      const [bottom, top] = [y(below / tallest), y((below += counts[bin]) / tallest)];
      const height = Math.max(bottom - top, 1);
      const bar = add(svg, "rect", { x: x(left), y: bottom - height, width: Math.max(x(right) - x(left) - 1, 1), height, fill: colour });
      add(bar, "title", {}, `${number(left)} to ${number(right)}: ${counted(counts[bin], "game")}`);
    }
  });
}

function addName(parent, method) {
  add(parent, "h3", {}, method.name);
  addTags(parent, [...(method.runs.length > 1 ? [counted(method.runs.length, "run")] : []), ...method.tags]);
}

/** Methods compare only under one heading: on one track, and under the same rules. */
const headingOf = ({ track, marks }) => [`Track: ${track}`, ...marks].join(" · ");

function standingsSection(root, standing) {
  const hasSeeds = standing.methods.some((method) => method.runs.length > 1);
  const scores = [...standing.methods, ...standing.runs].flatMap((one) => one.score.filter((n) => n !== null));
  const range = [Math.min(0, smallest(scores)), Math.max(1, largest(scores))];
  const over = hasSeeds ? "deals and training seeds. IQM is the interquartile mean of the runs’ mean scores" : "deals";
  root.querySelector(".about").textContent = `${standing.title}. ${standing.rules} `
    + "Results compare only under one heading. "
    + (standing.dealCount === 1 ? "With one deal there is no interval." : `Intervals are 95%, over ${over}.`);

  function addRow(kind, { cleared, score, iqm }) {
    const row = add(root.querySelector(".rows"), "div", { class: kind });
    const [name, estimates] = [add(row, "div"), add(row, "div", { class: "estimates" })];
    const figures = [["Cleared", cleared, percent, CLEARED], ["Mean score", score, number, "var(--gold)", range]];
    if (hasSeeds) figures.push(["IQM", iqm, number, "var(--gold)", range]);
    for (const [label, estimate, format, colour, ends] of figures) {
      const cell = estimate ? addEstimate(estimates, label, estimate, format) : add(estimates, "div");
      cell.style.setProperty("--colour", colour);
      if (estimate) addMeter(cell, estimate, ends);
    }
    return name;
  }

  let heading = null;
  for (const method of standing.methods) {
    if (heading !== headingOf(method)) add(root.querySelector(".rows"), "h4", { class: "track" }, (heading = headingOf(method)));
    const name = addRow("method", method);
    addName(name, method);
    if (method.cpu !== null) add(name, "small", {}, ` ${method.cpu >= 0.1 ? `${method.cpu.toFixed(2)} s` : `${(1000 * method.cpu).toFixed(1)} ms`} of CPU a game`);
    const counts = Object.entries(method.counts).map(([what, mean]) => `${mean.toLocaleString("en", { maximumFractionDigits: 1 })} ${what.replaceAll("_", " ")}`);
    if (counts.length) add(add(name, "p"), "small", { class: "counts" }, `A game: ${counts.join(", ")}`);
    if (method.runs.length === 1) continue;
    for (const run of method.runs.map((index) => standing.runs[index])) addRow("run", run).textContent = run.name;
  }
}

function spreadSection(root, { methods, edges }) {
  const panel = root.querySelector(".panel");
  for (const { name, score, spread: [lost, cleared] } of methods) {
    add(panel, "h3", {}, name);
    addDrawing(panel, 84, `The scores of ${name}`, (svg, width, height) => {
      const scales = drawAxes(svg, width, height, [edges[0], edges.at(-1)], null);
      drawBars(svg, scales, edges, [[LOST, lost], [CLEARED, cleared]], largest(lost.map((n, bin) => n + cleared[bin])));
      add(svg, "path", { d: `M${scales.x(score[0])} ${scales.y(0)}V${scales.y(1)}`, stroke: "#fff", "stroke-dasharray": "2 4" });
    });
  }
}

function partsSection(root, { methods }) {
  const panel = root.querySelector(".panel");
  const gained = (parts, sign) => sum(parts.map((points) => Math.max(sign * points, 0)));
  const [left, right] = [-1, 1].map((sign) => largest(methods.map(({ parts }) => gained(parts, sign))));
  const width = (points) => `${(100 * points) / Math.max(left + right, 1)}cqw`;
  for (const { name, parts } of methods) {
    add(add(panel, "h3", {}, name), "b", {}, number(sum(parts)));
    const [stack, legend] = [add(panel, "div", { class: "stack" }), add(panel, "dl", { class: "legend" })];
    stack.style.cssText = `--zero: ${width(left)}; padding-left: ${width(left - gained(parts, -1))}`;
    parts.forEach((points, part) => {
      const colour = `--colour: ${PART_COLOURS[part]}`;
      add(stack, "span", { style: `${colour}; width: ${width(Math.abs(points))}; order: ${points < 0 ? -1 : 0}` });
      const entry = add(legend, "div", { style: colour });
      add(entry, "dt", {}, data.table.partNames[part]);
      add(entry, "dd", {}, number(points));
    });
  }
}
