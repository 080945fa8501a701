// Taps and drags on the table, by a mouse or a finger.

const STRAY = 6; // a press that strays no further than this is a tap
const DOUBLE_TAP = 250; // milliseconds in which a second tap would play the card below by accident

const covers = ({ x, y }, point) => point.x >= x && point.x < x + CARD_WIDTH && point.y >= y && point.y < y + CARD_HEIGHT;
const pileOf = (sprites, pile) => sprites.filter((one) => one.pile === pile).sort((a, b) => a.depth - b.depth);

/** The face-up card under a point, with those that lie on it. */
function runAt(sprites, point) {
  const [top] = sprites.filter((one) => covers(one, point)).sort((a, b) => b.depth - a.depth);
  if (top?.side !== "face") return [];
  const pile = pileOf(sprites, top.pile);
  return top.pile < data.table.stock ? pile.slice(top.depth) : pile.slice(-1);
}

/** Of a card's moves, the one whose pile is nearest to where the card was dropped, if it is near. */
function moveToward(moves, { x, y }) {
  const inColumns = y > data.homes[0][1] - 0.6 * CARD_HEIGHT;
  const gaps = moves.flatMap((move) => move.piles
    .filter((pile) => pile < data.table.stock === inColumns)
    .map((pile) => ({ move, gap: Math.abs(data.homes[pile][0] - x) })));
  return gaps.sort((a, b) => a.gap - b.gap).find(({ gap }) => gap < 0.8 * CARD_WIDTH)?.move;
}

/** `game` has `sprites()`, `carry(run, dx, dy)`, `draw()` and `move(card, choose)`. */
function followPointer(table, game) {
  const pointOf = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(table.getScreenCTM().inverse());
  const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  let held = null;
  let lastTap = { time: -Infinity };

  table.onpointerdown = (event) => {
    if (event.button || held) return;
    const grip = pointOf(event);
    if (covers(data.table.stockPlace, grip)) return game.draw();
    if (event.timeStamp - lastTap.time < DOUBLE_TAP && distance(grip, lastTap.grip) < STRAY) return;
    const run = runAt(game.sprites(), grip);
    if (!run.length) return;
    held = { run, grip, pointer: event.pointerId, isDragged: false };
    table.setPointerCapture(event.pointerId);
  };

  table.onpointermove = (event) => {
    if (held?.pointer !== event.pointerId) return;
    const point = pointOf(event);
    held.isDragged ||= distance(point, held.grip) > STRAY;
    table.classList.toggle("dragging", held.isDragged);
    if (held.isDragged) game.carry(held.run, point.x - held.grip.x, point.y - held.grip.y);
  };

  table.onpointerup = table.onpointercancel = (event) => {
    if (held?.pointer !== event.pointerId) return;
    const { run: [card], grip, isDragged } = held;
    const point = pointOf(event);
    held = null;
    table.classList.remove("dragging");
    if (event.type === "pointercancel") return game.move(card.card, () => null);
    if (isDragged) return game.move(card.card, (moves) => moveToward(moves, { x: card.x + point.x - grip.x, y: card.y + point.y - grip.y }));
    lastTap = { time: event.timeStamp, grip };
    game.move(card.card, (moves) => moves[0]);
  };
}
