// The replay view: one player or two, and the controls that move them together.

const KEY_BUTTONS = { " ": "play", ArrowLeft: "step-back", ArrowRight: "step-on", Home: "to-start", End: "to-end", x: "xray", X: "xray" };
const KEY_SPEEDS = { "+": 1, "=": 1, "-": -1 };
const SHORTEST_GLIDE = 40; // milliseconds; a shorter one is over before it is seen

/** A game of `page.py`, with names for the fields of its steps. */
function unpacked(game) {
  const steps = game.steps.map(([text, undoes, clock, secondsLeft, ...parts]) => (
    { text: text || (game.fromDeal ? "The deal" : "The start"), undoes, clock, secondsLeft, parts, score: sum(parts), undoneBy: 0 }));
  steps.forEach((step, at) => {
    step.bonus = at && step.parts.at(-1) - steps[at - 1].parts.at(-1);
    step.points = at && step.score - steps[at - 1].score - step.bonus;
    if (step.undoes) steps[step.undoes].undoneBy = at;
  });
  const { verdict = "", scope = "", choices = [], losing = null, isWhole = false } = game.review ?? {};
  const decisions = game.decisions.map((one, at) => ({ ...one, until: game.decisions[at + 1]?.step ?? steps.length - 1 }));
  return { ...game, steps, decisions, verdict, scope, choices, isWhole, losing: choices[losing], lostAfter: choices[losing]?.end ?? null };
}

function playerView(root, game, replay) {
  const player = addTemplate(root.querySelector(".players"), "player");
  const switches = root.querySelector(".switch-player");
  const button = addButton(switches, "", () => {
    press(switches.children, button);
    for (const other of root.querySelectorAll(".player")) other.classList.toggle("shown", other === player);
  });
  add(button, "span", {}, game.agent);
  const score = add(button, "b");
  for (const tab of player.querySelectorAll(".tabs button")) tab.onclick = () => replay.showTab(tab.value);
  const views = [tableView, barView, summaryView, movesView, networkView, repliesView, chartView].map((view) => view(player, game, replay));
  return (wanted, how) => {
    const step = Math.min(wanted, game.steps.length - 1);
    score.textContent = number(game.steps[step].score);
    for (const view of views) view(step, how);
  };
}

/** Whether a key is the focused control's own, as Space is a button's. */
function belongsTo(control, key) {
  if (control.matches("select")) return true;
  return key === " " && control.matches("button:not(.moves button), [type=checkbox]");
}

/** Wires the controls to `show(step, how)`. Returns `seek`, and `stop` for when the view goes. */
function playback(root, games, speed, show) {
  const control = (id) => root.querySelector(`#${id}`);
  const last = largest(games.map((game) => game.steps.length - 1));
  const speeds = [...new Set([0.5, 1, 2.5, 5, 10, 25, speed])].sort((a, b) => a - b);
  const pace = (step) => (1000 * largest(games.map((game) => game.pace[step] ?? 0))) / control("speed").value;
  let current = 0;
  let timer = null;
  let pointed = false; // whether the focus is where a mouse or a finger left it

  function go(wanted) {
    const step = clamp(wanted, 0, last);
    const glides = Math.abs(step - current) === 1 && !matchMedia("(prefers-reduced-motion: reduce)").matches;
    const room = timer ? 0.9 * pace(step) || Infinity : Infinity;
    const glide = glides && room > SHORTEST_GLIDE ? Math.min(1000 * data.table.glide, room) : 0;
    current = control("scrub").value = step;
    control("count").textContent = `${step} / ${last}`;
    show(step, { xray: control("xray").checked, glide });
  }

  /** Play the step that is due at the time `due`, and go past any that a slow screen has missed. */
  function advance(due) {
    let step = current + 1;
    while (step < last && due + pace(step) <= performance.now()) due += pace(step++);
    go(step);
    setPlaying(true, due);
  }

  function setPlaying(playing, since = performance.now()) {
    clearTimeout(timer);
    const due = since + pace(current);
    timer = playing && current < last ? setTimeout(advance, due - performance.now(), due) : null;
    control("play").classList.toggle("playing", timer !== null);
    control("play").setAttribute("aria-label", timer ? "Pause" : "Play");
  }

  function seek(step) {
    setPlaying(false);
    go(step);
  }

  function changeSpeed(by) {
    control("speed").selectedIndex = clamp(control("speed").selectedIndex + by, 0, speeds.length - 1);
    setPlaying(timer !== null);
  }

  function onKey(event) {
    const { key, target } = event;
    if (key === "Tab") pointed = false;
    if (event.ctrlKey || event.metaKey || event.altKey || !(key in KEY_BUTTONS || key in KEY_SPEEDS)) return;
    if (belongsTo(target, key)) {
      if (!pointed) return;
      target.blur();
    }
    if (key in KEY_BUTTONS) control(KEY_BUTTONS[key]).click();
    else changeSpeed(KEY_SPEEDS[key]);
    event.preventDefault();
  }

  for (const one of speeds) add(control("speed"), "option", { value: one }, `${one}×`);
  control("speed").value = speed;
  control("speed").onchange = () => changeSpeed(0);
  control("scrub").max = last;
  control("scrub").oninput = (event) => seek(Number(event.target.value));
  control("count").style.minWidth = `${2 * String(last).length + 2}ch`;
  control("xray").onchange = () => go(current);
  control("to-start").onclick = () => seek(0);
  control("step-back").onclick = () => seek(current - 1);
  control("step-on").onclick = () => seek(current + 1);
  control("to-end").onclick = () => seek(last);
  control("play").onclick = () => {
    if (current === last) go(0);
    setPlaying(timer === null);
  };
  root.onpointerdown = () => (pointed = true);
  document.onkeydown = onKey;
  // Firefox presses the focused button when Space comes up, whatever happened as it went down.
  document.onkeyup = (event) => { if (event.key === " " && !belongsTo(event.target, " ")) event.preventDefault(); };
  const stop = () => {
    setPlaying(false);
    document.onkeydown = document.onkeyup = null;
  };
  return { seek, stop };
}

/** Show games in `parent`, at their start or a `choice`. Returns a function that takes the view away again. */
function mountReplay(parent, { games: packed, parting = null, speed = data.table.speed, choice = null }) {
  const root = addTemplate(parent, "replay");
  const games = packed.map(unpacked);
  const { seek, stop } = playback(root, games, speed, (...how) => views.forEach((view) => view(...how)));
  const replay = {
    games,
    parting,
    seek,
    rules: games[0].rules.filter((rule) => games.every((game) => game.rules.includes(rule))),
    axes: chartAxes(games),
    tableShape: largest(games.map(tallestTable)) / data.table.width,
    showChoice(at) {
      replay.showTab("moves");
      seek(at);
    },
    showTab(name) {
      for (const parts of root.querySelectorAll(".parts")) {
        parts.dataset.tab = name;
        press(parts.querySelectorAll(".tabs button"), parts.querySelector(`.tabs [value="${name}"]`));
      }
    },
  };
  const views = games.map((game) => playerView(root, game, replay));
  root.classList.toggle("pair", games.length > 1);
  root.querySelector(".title").textContent = games[0].title;
  addTags(root.querySelector("h1 .tags"), replay.rules);
  root.querySelector("#parting").hidden = parting === null;
  root.querySelector("#parting").onclick = () => replay.showChoice(parting);
  root.querySelector(".switch-player button").click();
  replay.showTab("summary");
  if (choice === null) seek(0);
  else replay.showChoice(choice);
  return () => {
    stop();
    root.remove();
  };
}
