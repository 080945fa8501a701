"use strict";
// Shows positions that were worked out beforehand. Users' words go in by textContent only.

const data = JSON.parse(document.getElementById("data").textContent);
const lastStep = Math.max(...data.games.map((game) => game.frames.length - 1));
const speeds = [...new Set([0.5, 1, 2.5, 5, 10, 25, data.speed])].sort((a, b) => a - b);
const PART_COLOURS = ["#f4bb36", "#7fb2ff", "#62d6a4", "#ff9c8f", "#cfa3ff"];
const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const number = (n) => n.toLocaleString("en").replace("-", "−");
const signed = (n) => (n > 0 ? "+" : "") + number(n);

function add(parent, tag, attributes = {}, text = "") {
  const child = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  child.textContent = text;
  return parent.appendChild(child);
}

function showPoints(element, points) {
  element.textContent = points ? signed(points) : "";
  element.classList.toggle("gain", points > 0);
  element.classList.toggle("loss", points < 0);
}

/** Each position's cards by card number, from the changes between positions. */
function unfold(changes) {
  let cards = [];
  return changes.map((rows) => {
    cards = cards.slice();
    for (const [card, pile, depth, x, y, layers] of rows) cards[card] = { card, pile, depth, x, y, layers };
    return cards;
  });
}

function tableView(root, game) {
  const layouts = { plain: unfold(game.plain), xray: unfold(game.xray) };
  const layer = root.querySelector(".cards");
  const elements = [];
  let shown = [];

  function place(sprite, before, milliseconds) {
    const element = layer.appendChild((elements[sprite.card] ??= add(layer, "g")));
    if (sprite === before) return;
    const at = ({ x, y }) => `translate(${x}px, ${y}px)`;
    element.replaceChildren();
    for (const name of sprite.layers) add(element, "use", { href: `#${name}` });
    element.style.transform = at(sprite);
    for (const animation of element.getAnimations()) animation.cancel();
    if (before && milliseconds) {
      element.animate({ transform: [at(before), at(sprite)] }, { duration: milliseconds, easing: "ease-in-out" });
    }
  }

  function list(element, sprites, xray) {
    element.replaceChildren();
    for (const { card, layers: [side] } of sprites) {
      const [text, red] = data.cards[card];
      if (side === "back" && !xray) add(element, "b", { class: "covered" }, "?");
      else add(element, "b", { class: `${side} ${red ? "red" : ""}` }, text);
    }
  }

  return (step, { xray, glide }) => {
    const cards = layouts[xray ? "xray" : "plain"][step];
    const flies = (sprite) => (glide && shown[sprite.card].pile !== sprite.pile ? 1 : 0);
    const sprites = cards.filter(Boolean).sort((a, b) => flies(a) - flies(b) || a.pile - b.pile || a.depth - b.depth);
    for (const sprite of sprites) place(sprite, shown[sprite.card], glide);
    shown = cards;
    const stock = sprites.filter((sprite) => sprite.pile === data.stock).reverse();
    list(root.querySelector(".stock"), stock, xray);
    list(root.querySelector(".waste"), sprites.filter((sprite) => sprite.pile === data.waste), xray);
    root.querySelector(".badge").toggleAttribute("hidden", !stock.length);
    root.querySelector(".badge text").textContent = stock.length;
  };
}

function barView(root, game) {
  const write = (selector, text) => (root.querySelector(selector).textContent = text);
  const name = game.agent || "Unnamed player";
  write("h2", name);
  write(".name", name);
  write(".note", game.note);
  write(".verdict", game.verdict);
  write(".ending", game.outcome);
  write(".result", `${game.outcome} · ${number(sum(game.frames.at(-1).parts))}`);
  root.querySelector(".sees-all").hidden = !game.seesAll;
  root.querySelector(".to-lost").hidden = !game.lostAfter;
  root.querySelector(".to-lost").onclick = () => seek(game.lostAfter);
  return (step) => {
    const frame = game.frames[step];
    write(".move", frame.move || "The deal");
    write(".score", number(sum(frame.parts)));
    write(".clock", frame.clock);
    showPoints(root.querySelector(".points"), frame.points);
    root.querySelector(".ending").hidden = step < game.frames.length - 1;
  };
}

function movesView(root, game) {
  const list = root.querySelector("ol");
  const buttons = game.frames.map((frame, step) => {
    const button = add(add(list, "li"), "button", { tabindex: -1 });
    add(button, "small", {}, step || "");
    add(button, "span", {}, frame.move || "The deal");
    showPoints(add(button, "b"), frame.points);
    button.classList.toggle("lost", step === game.lostAfter);
    button.onclick = () => seek(step);
    return button;
  });
  return (step) => {
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const button = buttons[step];
    button.setAttribute("aria-current", "step");
    const top = button.offsetTop - list.scrollTop;
    if (top < 0 || top + button.offsetHeight > list.clientHeight) {
      list.scrollTop = button.offsetTop - list.clientHeight / 3;
    }
  };
}

function networkView(root, game) {
  const panel = root.querySelector(".network");
  const list = panel.querySelector("ul");
  panel.hidden = !game.opinions.length;
  return (step) => {
    const over = step === game.frames.length - 1;
    const opinion = over ? null : game.opinions.findLast((opinion) => opinion.step <= step);
    panel.querySelector(".value").textContent = opinion ? `value ${signed(opinion.value)}` : "";
    panel.querySelector(".status").textContent = !opinion ? "The game is over."
      : opinion.step === step ? "Its choice of the next move:"
      : `Drawing for its choice at step ${opinion.step}:`;
    list.replaceChildren();
    for (const [text, chance, chosen] of opinion?.moves ?? []) {
      const row = add(list, "li", { class: chosen ? "chosen" : "", style: `--share: ${100 * chance}%` });
      add(row, "span", {}, text);
      add(row, "span", {}, `${(100 * chance).toFixed(1)}%`);
    }
  };
}

/** Round numbers from `low` to `high`, about `count` of them. */
function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = Math.max(1, [1, 2, 5, 10].find((n) => n * power >= rough) * power);
  const values = [];
  for (let value = Math.ceil(low / gap) * gap + 0; value <= high; value += gap) values.push(value);
  return values;
}

/** The axes, which the games share so that their charts compare. */
const scales = (() => {
  let low = 0, high = 100, end = 1;
  for (const { parts, at } of data.games.flatMap((game) => game.frames)) {
    low = Math.min(low, sum(parts), ...parts);
    high = Math.max(high, sum(parts), ...parts);
    end = Math.max(end, at);
  }
  return { low, high, end, x: (at) => 40 + (384 * at) / end, y: (points) => 148 - (140 * (points - low)) / (high - low) };
})();

function drawAxes(svg) {
  const { low, high, end, x, y } = scales;
  for (const points of ticks(low, high, 5)) {
    add(svg, "path", { d: `M${x(0)} ${y(points)}H${x(end)}`, stroke: "var(--line)" });
    add(svg, "text", { x: x(0) - 6, y: y(points) + 3, "text-anchor": "end" }, number(points));
  }
  for (const at of ticks(0, end, 6)) {
    add(svg, "text", { x: x(at), y: 163, "text-anchor": "middle" }, data.timed ? `${at} s` : at || "step 0");
  }
}

function chartView(root, game) {
  const svg = root.querySelector(".chart svg");
  const { low, high, x, y } = scales;
  const upright = (frame) => `M${x(frame.at)} ${y(high)}V${y(low)}`;
  const series = data.partNames.map((name, part) => [name, PART_COLOURS[part], 1.2, (frame) => frame.parts[part]]);
  series.push(["Score", "#ffffff", 2.2, (frame) => sum(frame.parts)]);
  drawAxes(svg);
  const legend = series.map(([name, colour, width, points]) => {
    const line = game.frames.map((frame) => `H${x(frame.at).toFixed(1)}V${y(points(frame)).toFixed(1)}`);
    add(svg, "path", { class: "series", d: `M${x(0)} ${y(0)}${line.join("")}`, stroke: colour, "stroke-width": width });
    const row = add(root.querySelector("dl"), "div", { style: `--colour: ${colour}` });
    add(row, "dt", {}, name);
    return [add(row, "dd"), points];
  });
  if (game.lostAfter !== null) {
    add(svg, "path", { class: "lost", d: upright(game.frames[game.lostAfter]), stroke: "var(--loss)", "stroke-dasharray": "3 4" });
  }
  const cursor = add(svg, "path", { stroke: "var(--muted)" });
  svg.onpointerdown = svg.onpointermove = (event) => {
    if (event.buttons !== 1) return;
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse()).x;
    seek(game.frames.findLastIndex((frame) => x(frame.at) <= at));
  };
  return (step) => {
    cursor.setAttribute("d", upright(game.frames[step]));
    for (const [cell, points] of legend) cell.textContent = number(points(game.frames[step]));
  };
}

function gameView(game) {
  const root = document.querySelector("main").appendChild(byId("game").content.firstElementChild.cloneNode(true));
  const views = [tableView, barView, movesView, networkView, chartView].map((view) => view(root, game));
  return (step, how) => views.forEach((view) => view(Math.min(step, game.frames.length - 1), how));
}

const views = data.games.map(gameView);
let current = 0;
let timer = null;

/** The milliseconds that the step after `step` takes. */
function pace(step) {
  return (1000 * Math.max(0, ...data.games.map((game) => game.pace[step] ?? 0))) / byId("speed").value;
}

function show(step) {
  step = Math.max(0, Math.min(step, lastStep));
  const glides = Math.abs(step - current) === 1 && !matchMedia("(prefers-reduced-motion: reduce)").matches;
  const glide = glides ? Math.min(1000 * data.glide, timer ? 0.9 * pace(step) || Infinity : Infinity) : 0;
  current = step;
  for (const view of views) view(step, { xray: byId("xray").checked, glide });
  byId("scrub").value = step;
  byId("count").textContent = `${step} / ${lastStep}`;
}

function setPlaying(playing) {
  clearTimeout(timer);
  const advance = () => { show(current + 1); setPlaying(true); };
  timer = playing && current < lastStep ? setTimeout(advance, pace(current)) : null;
  byId("play").classList.toggle("playing", timer !== null);
  byId("play").setAttribute("aria-label", timer ? "Pause" : "Play");
}

function seek(step) {
  setPlaying(false);
  show(step);
}

function changeSpeed(by) {
  byId("speed").selectedIndex = Math.max(0, Math.min(byId("speed").selectedIndex + by, speeds.length - 1));
  setPlaying(timer !== null);
}

for (const speed of speeds) add(byId("speed"), "option", { value: speed }, `${speed}×`);
byId("speed").value = data.speed;
byId("speed").onchange = () => changeSpeed(0);
byId("scrub").max = lastStep;
byId("scrub").oninput = (event) => seek(Number(event.target.value));
byId("xray").onchange = () => show(current);
byId("to-start").onclick = () => seek(0);
byId("step-back").onclick = () => seek(current - 1);
byId("step-on").onclick = () => seek(current + 1);
byId("to-end").onclick = () => seek(lastStep);
byId("play").onclick = () => {
  if (current === lastStep) show(0);
  setPlaying(timer === null);
};
byId("parting").hidden = data.parting === null;
byId("parting").onclick = () => seek(data.parting + 1);
document.querySelector("main").classList.toggle("pair", views.length > 1);

const KEY_BUTTONS = { " ": "play", ArrowLeft: "step-back", ArrowRight: "step-on", Home: "to-start", End: "to-end", x: "xray", X: "xray" };
const KEY_SPEEDS = { "+": 1, "=": 1, "-": -1 };
document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key in KEY_BUTTONS) byId(KEY_BUTTONS[event.key]).click();
  else if (event.key in KEY_SPEEDS) changeSpeed(KEY_SPEEDS[event.key]);
  else return;
  event.preventDefault();
};
// Firefox presses the focused button when Space comes up, whatever happened as it went down.
document.onkeyup = (event) => { if (event.key === " ") event.preventDefault(); };
show(0);
