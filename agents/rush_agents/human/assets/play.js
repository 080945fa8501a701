// A person's game. Python has the rules and the clock: this shows its view, and sends it requests.

const leastTable = () => (innerHeight < 460 ? 0 : 540); // so that the cards keep their size as a column grows
const LOW_TIME = 30;
const [root, control] = [document.querySelector(".play"), (id) => document.getElementById(id)];
const board = document.getElementById("player").content.querySelector(".board").cloneNode(true);
const [table, marks] = [board.querySelector(".table"), board.querySelector(".marks")];
const showCards = cardsView(board.querySelector(".cards"));
const glide = () => (matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : 1000 * data.table.glide);
const say = (text) => (root.querySelector(".message").textContent = text);

let view = null; // the latest answer
let deadline = Infinity; // when the clock runs out, by `performance.now`
let chosen = null; // the action that Enter plays
let results = null;
let queue = Promise.resolve();

async function askServer(request) {
  const answer = await fetch(location.pathname, { method: "POST", body: JSON.stringify(request) });
  if (!answer.ok) throw new Error(await answer.text());
  return answer.json();
}

function askNotebook(request) {
  const id = Math.random();
  return new Promise((resolve, reject) => {
    window.addEventListener("message", function receive({ source, data: answer }) {
      if (source !== window.parent || answer?.id !== id) return;
      window.removeEventListener("message", receive);
      if (answer.view) resolve(answer.view);
      else reject(new Error(answer.error.message));
    });
    window.parent.postMessage({ id, request }, "*");
  });
}

/** Requests go one at a time, and each is made when its turn comes, so that quick taps all count. */
function send(makeRequest) {
  queue = queue.then(async () => {
    const request = makeRequest();
    if (!request) return;
    show(await (data.isServed ? askServer : askNotebook)({ turn: view?.turn, ...request }));
  }).catch((error) => {
    if (view) placeCards(view.sprites, glide());
    say(error instanceof TypeError ? "rush play does not answer. Your moves are saved; start it again to go on." : error.message);
  });
}

const look = () => send(() => ({ do: "look" }));
const playing = (action) => action !== undefined && action !== null && { do: "play", action };
const playNamed = (name) => send(() => playing(view.actions[name]));

function placeCards(sprites, milliseconds) {
  showCards(sprites.map((one) => ({ ...one, place: `${one.x} ${one.y} ${one.side}` })), milliseconds);
}

function show(answer) {
  const [isNewGame, isNewTurn] = [answer.game !== view?.game, answer.turn !== view?.turn];
  view = answer;
  deadline = view.isRunning && view.secondsLeft !== null ? performance.now() + 1000 * view.secondsLeft : Infinity;
  if (isNewGame) {
    results = null;
    replayDialog.close();
    resultsDialog.close();
  }
  if (isNewTurn) showTurn(isNewGame);
  showClock();
  if (view.hint) choose(view.hint.action, view.hint.text);
  if (view.stale && !view.outcome) say("The game had gone on in another tab.");
  if (view.fault) say(view.fault);
  results = view.results ?? results;
  if (view.outcome && (isNewTurn || view.results)) showResults(view, results);
  if (view.outcome && isNewTurn) send(() => view.outcome && { do: "results" });
}

function showTurn(isNewGame) {
  const write = (selector, text) => (board.querySelector(selector).textContent = text);
  const height = Math.max(leastTable(), feltFor(view.sprites.map((one) => one.y)));
  table.setAttribute("viewBox", `0 ${data.table.top} ${data.table.width} ${height}`);
  if (isNewGame) showCards.clear();
  placeCards(view.sprites, glide());
  showTalon(board, view.sprites, false, null);
  write("h2", [view.place, view.title].filter(Boolean).join(" · "));
  write(".move", view.last);
  write(".score", number(view.score));
  showPoints(board.querySelector(".points"), view.points);
  for (const name of ["draw", "undo"]) control(name).disabled = !(name in view.actions);
  for (const name of ["draw", "undo", "hint", "end"]) control(name).hidden = Boolean(view.outcome);
  control("again").hidden = !view.outcome;
  askToEnd(false);
  const clockNote = view.secondsLeft === null ? "" : " The clock starts with your first move.";
  choose(null, view.isRunning || view.outcome ? "" : `Tap or drag a card.${clockNote}`);
  root.dataset.turn = view.turn;
}

function showClock() {
  if (!view) return;
  board.querySelector(".time").hidden = view.secondsLeft === null;
  const left = deadline < Infinity ? (deadline - performance.now()) / 1000 : view.secondsLeft;
  const seconds = Math.ceil(Math.max(left, 0));
  board.querySelector(".clock").textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  board.querySelector(".clock").classList.toggle("low", seconds <= LOW_TIME);
  if (deadline < performance.now()) {
    deadline = Infinity;
    look();
  }
}

/** Mark an action as the one that Enter plays. */
function choose(action, text) {
  const move = view.moves.find((one) => one.action === action);
  chosen = action;
  marks.replaceChildren();
  say(text ?? move?.text ?? "");
  if (action === view.actions.draw) addRing(marks, data.table.stockPlace, "ring");
  if (!move) return;
  const card = view.sprites[move.card];
  const [x, y] = data.homes[move.piles[0]];
  addRing(marks, card, "ring", pileOf(view.sprites, card.pile).at(-1).y - card.y + CARD_HEIGHT);
  addRing(marks, pileOf(view.sprites, move.piles[0]).at(-1) ?? { x, y }, "target");
}

/** Go on to the next of the moves, from left to right, or of those that start on one `pile`. */
function chooseNext(by, pile = null) {
  const from = (move) => view.sprites[move.card].pile;
  const moves = view.moves.filter((move) => pile === null || from(move) === pile).sort((a, b) => from(a) - from(b));
  const at = moves.findIndex((move) => move.action === chosen);
  if (moves.length) choose(moves.at(at < 0 ? Math.min(by, 0) : (at + by) % moves.length).action);
  else choose(null, pile === null ? "No card can move." : "No card of that pile can move.");
}

function askToEnd(isAsking) {
  control("end").classList.toggle("asking", isAsking);
  control("end").textContent = isAsking ? "End now?" : "End";
}

function moveCard(card, pick) {
  send(() => {
    const move = pick(view.moves.filter((one) => one.card === card));
    if (move) return playing(move.action);
    placeCards(view.sprites, glide());
    choose(null, "That card cannot go there.");
  });
}

function carry(run, dx, dy) {
  const isHeld = (sprite) => run.some((one) => one.card === sprite.card);
  placeCards(view.sprites.map((one) => (isHeld(one) ? { ...one, pile: -1, x: one.x + dx, y: one.y + dy } : one)), 0);
}

const KEYS = {
  " ": () => playNamed("draw"),
  enter: () => send(() => playing(chosen)),
  arrowright: () => send(() => chooseNext(1)),
  arrowleft: () => send(() => chooseNext(-1)),
  escape: () => send(() => askToEnd(false) ?? choose(null)),
  w: () => send(() => chooseNext(1, data.table.waste)),
  u: () => playNamed("undo"),
  z: () => playNamed("undo"),
  backspace: () => playNamed("undo"),
  h: () => control("hint").click(),
  e: () => control("end").click(),
};
for (let pile = 0; pile < data.table.stock; pile++) KEYS[pile + 1] = () => send(() => chooseNext(1, pile));

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || !view || view.outcome || !Object.hasOwn(KEYS, key)) return;
  if (event.target.matches("button") && [" ", "enter"].includes(key) && chosen === null) return;
  event.preventDefault();
  KEYS[key]();
});

// A button that was clicked does not keep the focus, so that Space goes on drawing.
root.querySelector("nav").onmousedown = (event) => event.preventDefault();
control("draw").onclick = () => playNamed("draw");
control("undo").onclick = () => playNamed("undo");
control("hint").onclick = () => send(() => !view.outcome && { do: "hint" });
control("end").onclick = () => send(() => {
  if (control("end").classList.contains("asking")) return playing(view.actions.end);
  askToEnd(true);
  say("Press End again to stop here, with the score that you have.");
});
control("again").onclick = () => showResults(view, results);
control("next").onclick = () => send(() => view.outcome && { do: "next" });
root.querySelector(".seat").append(board);
followPointer(table, { sprites: () => (view?.outcome === null ? view.sprites : []), carry, draw: () => playNamed("draw"), move: moveCard });
root.onpointerdown = () => window.focus();
window.onfocus = look;
setInterval(showClock, 100);
look();
