// The table, with the bar above it and the waste and stock below.

const [CARD_WIDTH, CARD_HEIGHT] = data.table.cardSize;
const unbroken = (text) => text.replaceAll(" → ", "\u00a0→\u00a0").replace(/(\d) s\b/g, "$1\u00a0s");
const KEPT_EVERY = 32;
const DECK = 52; // a card under the x-ray has its number plus this
const [LEAST_FELT, FELT_STRIDE] = [420, 60];

/** A function from a step to each card's place. It keeps a few positions and works out the rest. */
function placesOf(changes) {
  const apply = (places, step) => {
    for (let at = 0; at < changes[step].length; at += 2) places[changes[step][at]] = changes[step][at + 1];
  };
  const kept = [];
  const running = [];
  changes.forEach((_, step) => {
    apply(running, step);
    if (step % KEPT_EVERY === 0) kept.push(running.slice());
  });
  return (step) => {
    const places = kept[Math.floor(step / KEPT_EVERY)].slice();
    for (let at = step - (step % KEPT_EVERY) + 1; at <= step; at++) apply(places, at);
    return places;
  };
}

/** A function from a step to its cards, by card number. */
function spritesOf(game) {
  const placesAt = placesOf(game.changes);
  return (step, xray) => {
    const places = placesAt(step);
    return places.slice(0, DECK).map((ordinary, card) => {
      const place = xray && places[DECK + card] >= 0 ? places[DECK + card] : ordinary;
      const [pile, depth, x, y, side] = game.places[place];
      return { card, place, pile, depth, x, y, side };
    });
  };
}

/** The felt that cards at these heights need. It grows in strides, so the table seldom rescales. */
function feltFor(heights) {
  const needed = largest(heights) + CARD_HEIGHT + 8 - data.table.top;
  return Math.max(LEAST_FELT, FELT_STRIDE * Math.ceil(needed / FELT_STRIDE));
}

/** Without the x-ray. */
function tallestTable(game) {
  return feltFor(game.changes.flat().map((place, at, all) => (at % 2 && all[at - 1] < DECK ? game.places[place][3] : 0)));
}

/**
 * Only the piles that change are touched, since moving an element makes the browser build it anew.
 * In a game that is being played, a sprite's `card` is only an id, and `face` says which card it is.
 */
function cardsView(layer) {
  const elements = [];
  const at = ({ x, y }) => `translate(${x}px, ${y}px)`;
  let shown = [];

  function place(sprite, before, milliseconds) {
    const element = (elements[sprite.card] ??= add(layer, "g"));
    if (sprite.side !== before?.side) {
      element.replaceChildren();
      add(element, "use", { href: `#${sprite.side}` });
      if (data.table.readable.includes(sprite.side)) add(element, "use", { href: `#${data.table.cards[sprite.face ?? sprite.card][0]}` });
    }
    element.style.transform = at(sprite);
    element.glide?.cancel();
    if (before && milliseconds) {
      element.glide = element.animate({ transform: [at(before), at(sprite)] }, { duration: milliseconds, easing: "ease-in-out" });
    }
  }

  function show(sprites, glide) {
    const arrives = ({ card, pile, depth }) => shown[card]?.pile !== pile || shown[card].depth !== depth;
    const onTable = sprites.filter(Boolean);
    for (const sprite of onTable) if (sprite.place !== shown[sprite.card]?.place) place(sprite, shown[sprite.card], glide);
    // A card that arrives goes above all others, and so must any that lie on it.
    const arrivals = onTable.filter(arrives);
    const raised = onTable.filter((sprite) => arrivals.some(({ pile, depth }) => pile === sprite.pile && depth <= sprite.depth));
    for (const { card } of raised.sort((a, b) => a.depth - b.depth)) layer.appendChild(elements[card]);
    shown = sprites;
  }

  return Object.assign(show, { clear: () => (shown = []) });
}

function showTalon(root, sprites, xray, better) {
  const pile = (index) => sprites.filter((sprite) => sprite.pile === index).sort((a, b) => a.depth - b.depth);
  const stock = pile(data.table.stock).reverse();
  for (const [selector, cards] of [[".waste", pile(data.table.waste)], [".stock", stock]]) {
    const row = root.querySelector(selector);
    row.replaceChildren();
    row.previousElementSibling.hidden = !cards.length;
    for (const { card, face, side } of cards) {
      const [, text, red] = data.table.cards[face ?? card];
      if (side === "back" && !xray) add(row, "b", { class: "covered" }, "?");
      else add(row, "b", { class: `${side} ${red ? "red" : ""} ${card === better ? "better" : ""}` }, text);
    }
  }
  root.querySelector(".badge").toggleAttribute("hidden", !stock.length);
  root.querySelector(".badge text").textContent = stock.length;
}

/** Ring the cards that move between two positions, with an arrow if they have yet to go. */
function drawMove(layer, before, after, isPlayed) {
  const moving = before.filter((sprite) => sprite.pile !== after[sprite.card].pile).sort((a, b) => a.depth - b.depth);
  if (!moving.length) return;
  const [from, to] = [moving, moving.map((sprite) => after[sprite.card])].map((run) => {
    const [x, y] = [largest(run.map((sprite) => sprite.x)), smallest(run.map((sprite) => sprite.y))];
    return { x, y, width: CARD_WIDTH, height: largest(run.map((sprite) => sprite.y)) - y + CARD_HEIGHT, rx: 7 };
  });
  add(layer, "rect", { class: "ring", ...(isPlayed ? to : from) });
  if (isPlayed) return;
  add(layer, "rect", { class: "target", ...to });
  const [x, y] = [from.x + CARD_WIDTH / 2, from.y + CARD_HEIGHT / 2];
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const turn = (180 / Math.PI) * Math.atan2(to.y - from.y, to.x - from.x);
  add(layer, "path", { d: `M16 0H${length}m-14 -11l14 11l-14 11`, transform: `translate(${x} ${y}) rotate(${turn})` });
}

function addRing(layer, { x, y }, kind, height = CARD_HEIGHT) {
  return add(layer, "rect", { class: kind, x, y, width: CARD_WIDTH, height, rx: 7 });
}

/** Where the move of a card, or "stock" for a draw, begins. A card that has to be drawn begins at the stock. */
function placeToClick(card, sprites) {
  const sprite = sprites[card];
  const isCovered = sprite?.pile === data.table.waste && sprites.some((one) => one?.pile === sprite.pile && one.depth > sprite.depth);
  return !sprite || sprite.pile === data.table.stock || isCovered ? data.table.stockPlace : sprite;
}

function tableView(root, game, replay) {
  const spritesAt = spritesOf(game);
  const showCards = cardsView(root.querySelector(".cards"));
  const [table, marks] = [root.querySelector(".table"), root.querySelector(".marks")];
  root.style.setProperty("--table-shape", replay.tableShape);
  return (step, { xray, glide }) => {
    const sprites = spritesAt(step, xray);
    const { text = "", move, lost = false, better = null } = flagAt(step, game, replay);
    const height = feltFor(sprites.filter(Boolean).map((sprite) => sprite.y));
    const box = `0 ${data.table.top} ${data.table.width} ${height}`;
    if (table.getAttribute("viewBox") !== box) table.setAttribute("viewBox", box);
    showCards(sprites, glide);
    showTalon(root, sprites, xray, better);
    root.querySelector(".flag").textContent = unbroken(text);
    root.querySelector(".felt").classList.toggle("lost", lost);
    marks.replaceChildren();
    if (game.steps[move]) drawMove(marks, spritesAt(move - 1, xray), spritesAt(move, xray), move === step);
    if (better !== null) addRing(marks, placeToClick(better, sprites), "better");
  };
}

function showPoints(element, points) {
  element.textContent = points ? signed(points) : "";
  element.classList.toggle("gain", points > 0);
  element.classList.toggle("loss", points < 0);
}

function barView(root, game) {
  root.querySelector("h2").textContent = game.agent;
  root.querySelector(".time").hidden = game.steps[0].secondsLeft === null;
  return (step) => {
    const { text, score, clock, points, bonus } = game.steps[step];
    root.querySelector(".move").textContent = text;
    root.querySelector(".score").textContent = number(score);
    root.querySelector(".clock").textContent = clock;
    showPoints(root.querySelector(".points"), points);
    root.querySelector(".bonus").textContent = bonus ? `time bonus ${signed(bonus)}` : "";
  };
}
