// Charts of a game over time, each with one scale. A click, a tap or a sideways drag seeks.

const SLIP = 6; // pixels that a finger may stray before it counts as a drag

/** For each step, the latest of some `[step, figure]`; before them all, the first. */
function heldFigures(game, marks) {
  const figures = game.steps.map(() => marks[0][1]);
  marks.forEach(([step, figure], index) => figures.fill(figure, step, marks[index + 1]?.[0]));
  return figures;
}

function scoreChart(game) {
  const line = (name, colour, width, points) => ({ name, colour, width, points: game.steps.map(points) });
  const parts = data.table.partNames.map((name, part) => line(name, PART_COLOURS[part], 1.2, (step) => step.parts[part]));
  if (game.steps[0].secondsLeft === null) parts.pop(); // no clock, so no time bonus
  return { name: "Score", series: [...parts, line("Score", "#ffffff", 2.2, (step) => step.score)], format: number };
}

function winnableChart(game) {
  const shares = heldFigures(game, [[0, game.choices[0].winnable], ...game.choices.map((one) => [one.end, one.afterPlayed])]);
  const line = (name, colour, width, at) => ({ name, colour, width, points: shares.map((estimate) => 100 * estimate[at]) });
  return {
    name: "Winnable",
    series: [line("Low", "#5d8574", 1, 1), line("High", "#5d8574", 1, 2), line("Winnable", "#ffffff", 2.2, 0)],
    format: (n) => `${number(n)}%`,
    range: [0, 100],
    note: "After each choice, with its 95% interval. Dots are mistakes.",
    dots: game.choices.filter(isMistake).map((one) => [one.end, 100 * one.afterPlayed[0]]),
  };
}

/** Two networks' values need not be on one scale, so each has its own axis. */
function valueChart(game) {
  const points = heldFigures(game, game.decisions.map(({ step, value }) => [step, value]));
  const range = [Math.min(0, smallest(points)), Math.max(1, largest(points))];
  return { name: "Value", series: [{ name: "Value", colour: "var(--gold)", width: 2.2, points }], format: valueText(game), range, note: game.valueNote };
}

/** The axes of time and of points, which games share so that their charts compare. */
function chartAxes(games) {
  const timed = games.every((game) => game.steps[0].secondsLeft !== null);
  const at = (game, step) => (timed ? game.steps[0].secondsLeft - game.steps[step].secondsLeft : step);
  const points = games.flatMap((game) => scoreChart(game).series).flatMap((series) => series.points);
  return {
    at,
    along: [0, Math.max(1, ...games.map((game) => at(game, game.steps.length - 1)))],
    up: [Math.min(0, smallest(points)), Math.max(100, largest(points))],
    label: (n) => (timed ? `${number(n)} s` : n ? number(n) : "step 0"),
  };
}

/** A finger that goes up or down is scrolling, and the browser then cancels its pointer. */
function onSeeking(svg, seekTo) {
  let start = null;
  const seek = (event) => seekTo(event.clientX - svg.getBoundingClientRect().left);
  svg.onclick = seek;
  svg.onpointerdown = (event) => (start = { x: event.clientX, y: event.clientY });
  svg.onpointerup = svg.onpointercancel = svg.onpointerleave = () => (start = null);
  svg.onpointermove = (event) => {
    if (!start) return;
    start.isDrag ||= Math.abs(event.clientX - start.x) > Math.max(SLIP, 2 * Math.abs(event.clientY - start.y));
    if (start.isDrag) seek(event);
  };
}

/** Draw a chart in `figures`, and return a function that moves it to a step. */
function showChart(figures, game, { series, format, range, note = "", dots = [] }, { axes, seek }) {
  figures.replaceChildren();
  const svg = add(add(figures, "div", { class: "plot" }), "svg", { role: "img", "aria-label": `${series.at(-1).name}, step by step` });
  const legend = add(figures, "dl", { class: "legend" });
  const cells = series.map(({ name, colour, points }) => {
    const digits = largest([largest(points), smallest(points)].map((n) => format(n).length));
    const row = add(legend, "div", { style: `--colour: ${colour}; --digits: ${digits}` });
    add(row, "dt", {}, name);
    return add(row, "dd");
  });
  if (note) add(legend, "small", {}, note);
  let current = 0;
  let moveCursor = () => {};

  whenSized(svg.parentElement, (width, height) => {
    const up = range ?? axes.up;
    const { x, y } = drawAxes(svg, width, height, axes.along, up, axes.label, format);
    const places = game.steps.map((_, step) => x(axes.at(game, step)));
    const upright = (step) => `M${places[step]} ${y(up[1])}V${y(up[0])}`;
    for (const { colour, width, points } of series) {
      const line = points.map((n, step) => `H${places[step].toFixed(1)}V${y(n).toFixed(1)}`).join("");
      add(svg, "path", { class: "series", d: `M${x(0)} ${y(points[0])}${line}`, stroke: colour, "stroke-width": width });
    }
    if (game.lostAfter !== null) add(svg, "path", { d: upright(game.lostAfter), stroke: "var(--loss)", "stroke-dasharray": "3 4" });
    for (const [step, figure] of dots) add(svg, "circle", { cx: places[step], cy: y(figure), r: 4.5, fill: "#ff7563" });
    const cursor = add(svg, "path", { stroke: "var(--text)" });
    moveCursor = () => cursor.setAttribute("d", upright(current));
    moveCursor();
    onSeeking(svg, (at) => seek(places.findLastIndex((place) => place <= at)));
  });
  return (step) => {
    current = step;
    moveCursor();
    series.forEach(({ points }, index) => (cells[index].textContent = format(points[step])));
  };
}

function chartView(root, game, replay) {
  const charts = [game.isWhole && game.choices.length && winnableChart(game), scoreChart(game), game.decisions.length && valueChart(game)];
  const switches = root.querySelector(".charts");
  let [current, moveTo] = [0, null];
  for (const chart of charts.filter(Boolean)) {
    const button = addButton(switches, chart.name, () => {
      press(switches.children, button);
      moveTo = showChart(root.querySelector(".figures"), game, chart, replay);
      moveTo(current);
    });
  }
  switches.firstChild.click();
  return (step) => moveTo((current = step));
}
