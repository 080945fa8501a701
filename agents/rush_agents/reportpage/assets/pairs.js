// Two agents on the same deals.

const MOST_DOTS = 3000;
const REACH = 14; // pixels from a dot within which a click counts

/** A method's score on each listed deal; of several runs, their mean. */
function meanScores(standing, method) {
  return standing.deals.map((_, row) => sum(method.runs.map((run) => standing.runs[run].scores[row])) / method.runs.length);
}

function addScatter(card, standing, [first, second], findDeal) {
  const [up, along] = [first, second].map((method) => meanScores(standing, method).slice(0, MOST_DOTS));
  const range = [standing.edges[0], standing.edges.at(-1)];
  const some = up.length < standing.dealCount ? ` ${number(up.length)} of the deals are drawn.` : "";
  add(card, "h4", {}, `Up: the score of ${first.name}. Along: that of ${second.name}.${some}`);
  addDrawing(card, 280, `The scores of ${first.name} against those of ${second.name}`, (svg, width, height) => {
    const { x, y } = drawAxes(svg, width, height, range, range);
    const dots = up.map((score, row) => [x(along[row]), y(score)]);
    add(svg, "path", { d: `M${x(range[0])} ${y(range[0])}L${x(range[1])} ${y(range[1])}`, stroke: "var(--muted)", "stroke-dasharray": "2 5" });
    dots.forEach(([cx, cy], row) => {
      add(svg, "circle", { cx, cy, r: 2.5, fill: PART_COLOURS[up[row] >= along[row] ? 0 : 1], "fill-opacity": 0.55 });
    });
    svg.onclick = (event) => {
      const corner = svg.getBoundingClientRect();
      const distances = dots.map(([cx, cy]) => Math.hypot(corner.left + cx - event.clientX, corner.top + cy - event.clientY));
      const nearest = smallest(distances);
      if (nearest < REACH) findDeal(standing.deals[distances.indexOf(nearest)]);
    };
  });
}

function addPair(card, standing, pair, findDeal) {
  const methods = pair.methods.map((index) => standing.methods[index]);
  add(card, "h3", {}, `${methods[0].name} − ${methods[1].name}`);
  addTags(card, [new Set(methods.map((one) => one.track)).size > 1 && "different tracks", !pair.sameRules && "different rules"].filter(Boolean));
  const estimates = add(card, "div", { class: "estimates" });
  addEstimate(estimates, "Cleared", pair.cleared, (share) => (share > 0 ? "+" : "") + percent(share));
  addEstimate(estimates, "Mean score", pair.score, signed);
  if (pair.probability) addEstimate(estimates, "Chance that a run is better", pair.probability, (share) => percent(share, 0));
  addScatter(card, standing, methods, findDeal);
  methods.forEach((method, side) => {
    const heading = add(card, "h4");
    const gaps = pair.leads[side].length ? (pair.methods.some((one) => standing.methods[one].runs.length > 1) ? " Widest, in the first runs:" : " Widest:") : "";
    add(heading, "span", { class: "key", style: `--colour: ${PART_COLOURS[side]}` });
    heading.append(`${method.name} is ahead on ${counted(pair.ahead[side], "deal")}.${gaps}`);
    addViews(card, pair.leads[side], ({ deal, scores }) => `Deal ${deal}: ${signed(scores[0] - scores[1])}`);
  });
}

function pairsSection(root, standing, findDeal) {
  root.hidden = !standing.pairs.length;
  for (const pair of standing.pairs) addPair(add(root.querySelector(".cards"), "div", { class: "panel" }), standing, pair, findDeal);
}
