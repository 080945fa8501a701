// The score and its parts over time. A click, a tap or a sideways drag seeks.

const SLIP = 6; // pixels that a finger may stray before it counts as a drag

/** The lines of a game's chart, each with its points after every step. */
function seriesOf(game) {
  const line = (name, colour, width, points) => ({ name, colour, width, points: game.steps.map(points) });
  const series = data.table.partNames.map((name, part) => line(name, PART_COLOURS[part], 1.2, (step) => step.parts[part]));
  if (game.steps[0].secondsLeft === null) series.pop(); // no clock, so no time bonus
  if (game.decisions.length) {
    const expected = game.steps.map((step) => step.score);
    for (const { step, until, value } of game.decisions) expected.fill(game.steps[step].score + value, step, until);
    expected.fill(expected[game.decisions[0].step], 0, game.decisions[0].step);
    series.push(line("Expected", "#8fa89d", 1.2, (_, step) => expected[step]));
  }
  return [...series, line("Score", "#ffffff", 2.2, (step) => step.score)];
}

/** The ranges of the axes, which games share so that their charts compare. */
function chartRanges(games) {
  const timed = games.every((game) => game.steps[0].secondsLeft !== null);
  const at = (game, step) => (timed ? game.steps[0].secondsLeft - game.steps[step].secondsLeft : step);
  const points = games.flatMap(seriesOf).flatMap((series) => series.points);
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

function chartView(root, game, { ranges, seek }) {
  const svg = root.querySelector(".plot svg");
  const series = seriesOf(game);
  const cells = series.map(({ name, colour, points }) => {
    const digits = largest([largest(points), smallest(points)].map((n) => number(n).length));
    const row = add(root.querySelector("dl"), "div", { style: `--colour: ${colour}; --digits: ${digits}` });
    add(row, "dt", {}, name);
    return add(row, "dd");
  });
  let current = 0;
  let moveCursor = () => {};

  whenSized(svg.parentElement, (width, height) => {
    const { x, y } = drawAxes(svg, width, height, ranges.along, ranges.up, ranges.label);
    const places = game.steps.map((_, step) => x(ranges.at(game, step)));
    const upright = (step) => `M${places[step]} ${y(ranges.up[1])}V${y(ranges.up[0])}`;
    for (const { colour, width, points } of series) {
      const line = points.map((n, step) => `H${places[step].toFixed(1)}V${y(n).toFixed(1)}`).join("");
      add(svg, "path", { class: "series", d: `M${x(0)} ${y(points[0])}${line}`, stroke: colour, "stroke-width": width });
    }
    if (game.lostAfter !== null) add(svg, "path", { d: upright(game.lostAfter), stroke: "var(--loss)", "stroke-dasharray": "3 4" });
    const cursor = add(svg, "path", { stroke: "var(--text)" });
    moveCursor = () => cursor.setAttribute("d", upright(current));
    moveCursor();
    onSeeking(svg, (at) => seek(places.findLastIndex((place) => place <= at)));
  });
  return (step) => {
    current = step;
    moveCursor();
    series.forEach(({ points }, index) => (cells[index].textContent = number(points[step])));
  };
}
