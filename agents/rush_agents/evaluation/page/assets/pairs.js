// Two agents on the same deals.

const MOST_DOTS = 3000;
const MOST_CLOSE = 6;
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

/** The same pair, the other way round. */
function reversed({ methods, cleared, score, probability, ahead, leads, sameRules }) {
  const mirrored = ([value, low, high], about = 0) => [value, high, low].map((n) => (n === null ? n : about - n));
  const swapped = ([first, second]) => [second, first];
  return {
    methods: swapped(methods), ahead: swapped(ahead), leads: swapped(leads), sameRules,
    cleared: mirrored(cleared), score: mirrored(score), probability: probability && mirrored(probability, 1),
  };
}

function addPair(parent, standing, pair, findDeal) {
  const [card, methods] = [add(parent, "div"), pair.methods.map((index) => standing.methods[index])];
  add(card, "h3", {}, `${methods[0].name} − ${methods[1].name}`);
  addTags(card, [new Set(methods.map((one) => one.track)).size > 1 && "different tracks", !pair.sameRules && "different rules"].filter(Boolean));
  const estimates = add(card, "div", { class: "estimates" });
  addEstimate(estimates, "Cleared", pair.cleared, (share) => (share > 0 ? "+" : "") + percent(share));
  addEstimate(estimates, "Mean score", pair.score, signed);
  if (pair.probability) addEstimate(estimates, "Chance that a run is better", pair.probability, (share) => percent(share, 0));
  methods.forEach((method, side) => {
    const heading = add(card, "h4");
    const gaps = pair.leads[side].length ? (methods.some((one) => one.runs.length > 1) ? " Widest, in the first runs:" : " Widest:") : "";
    add(heading, "span", { class: "key", style: `--colour: ${PART_COLOURS[side]}` });
    heading.append(`${method.name} is ahead on ${counted(pair.ahead[side], "deal")}.${gaps}`);
    addViews(card, standing, pair.leads[side], ({ scores }) => `: ${signed(scores[0] - scores[1])}`);
  });
  addScatter(add(parent, "div"), standing, methods, findDeal);
}

function pairsSection(root, standing, findDeal) {
  const [{ methods, pairs }, menus, pairing] = [standing, [...root.querySelectorAll("select")], root.querySelector(".pairing")];
  root.hidden = !pairs.length;
  if (root.hidden) return;

  function show(first, second) {
    [menus[0].selectedIndex, menus[1].selectedIndex] = [first, second];
    const pair = pairs.find((one) => first !== second && one.methods.includes(first) && one.methods.includes(second));
    pairing.replaceChildren();
    if (pair) addPair(pairing, standing, first < second ? pair : reversed(pair), findDeal);
    else add(pairing, "h4", {}, "Choose two different agents.");
  }

  for (const menu of menus) {
    for (const { name } of methods) add(menu, "option", {}, name);
    menu.onchange = () => show(...menus.map((one) => one.selectedIndex));
  }
  const close = pairs.filter(({ score: [, low, high] }) => low !== null && low <= 0 && high >= 0).sort((a, b) => Math.abs(a.score[0]) - Math.abs(b.score[0]));
  if (pairs.length > 1 && close.length) {
    const some = close.length > MOST_CLOSE ? `, the closest ${MOST_CLOSE} of ${close.length}` : "";
    add(root.querySelector(".close"), "small", {}, `Too close to call by score${some}:`);
    for (const pair of close.slice(0, MOST_CLOSE)) {
      addButton(root.querySelector(".close"), pair.methods.map((one) => methods[one].name).join(" − "), () => show(...pair.methods));
    }
  }
  show(...standing.leaders);
}
