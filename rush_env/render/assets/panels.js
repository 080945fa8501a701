// A player's panels: the result, the moves, and a network's choice or a language model's replies.

function summaryView(root, game, replay) {
  const write = (selector, text) => root.querySelectorAll(selector).forEach((element) => (element.textContent = text));
  write(".name, .whose", game.agent);
  write(".note", game.note);
  const counts = Object.entries(game.counts).filter(([, count]) => count).map(([noun, count]) => counted(count, noun));
  write(".facts", `${[`${counted(game.home, "card")} home`, counted(game.steps.length - 1, "step"), ...counts].join(", ")}.`);
  write(".verdict", unbroken(game.verdict));
  addMistakes(root.querySelector(".mistakes"), game, replay);
  write(".result", `${game.outcome} · ${number(game.steps.at(-1).score)}`);
  addTags(root.querySelector(".tags"), game.rules.filter((rule) => !replay.rules.includes(rule)));
  root.querySelector(".to-lost").hidden = !game.lostAfter;
  root.querySelector(".to-lost").onclick = () => replay.showChoice(game.losing.step);
  return () => {};
}

/** The decision that the step after `step` belongs to. */
const decisionAt = (game, step) => game.decisions.findLast((one) => one.step <= step && step < one.until);

function addStepRow(list, game, step, isForced, seek) {
  const { text, points, bonus, undoneBy } = game.steps[step];
  const button = addButton(add(list, "li"), "", () => seek(step), { class: "step", tabindex: -1 });
  add(button, "small", {}, step || "");
  const label = add(button, "span", {}, text);
  if (isForced) add(label, "i", {}, "forced");
  if (undoneBy) button.title = `Undone at step ${undoneBy}`;
  const choice = game.choices.find((one) => one.end === step);
  const mistake = isMistake(choice) && choice;
  if (verdictOf(game, choice)) add(label, "i", mistake ? { class: "loses" } : {}, verdictOf(game, choice));
  if (step === game.lostAfter) add(label, "i", { class: "loses" }, "lost");
  if (bonus) add(label, "i", {}, `time bonus ${signed(bonus)}`);
  button.classList.toggle("undone", undoneBy > 0);
  button.classList.toggle("lost", step === game.lostAfter);
  showPoints(add(button, "b"), points);
  if (mistake) addButton(button.parentElement, unbroken(`Better: ${mistake.way}`), () => seek(mistake.step), { class: "way", tabindex: -1 });
  for (const [, reply] of game.replies.filter(([before]) => before === step)) {
    add(addButton(add(list, "li"), "", () => seek(step), { class: "reply", tabindex: -1 }), "q", {}, reply);
  }
  return button;
}

/** A choice of several steps is one entry, whose heading goes to where the choice was made. */
function addGroup(list, decision, seek) {
  const group = add(list, "li", { class: "group" });
  const heading = addButton(group, "", () => seek(decision.step), { class: "heading", tabindex: -1 });
  add(heading, "span", {}, decision.alternatives[decision.chosen][0]);
  add(heading, "small", {}, counted(decision.until - decision.step, "step"));
  return add(group, "ol");
}

function movesView(root, game, { seek }) {
  const list = root.querySelector(".moves ol");
  const first = game.decisions[0]?.step ?? game.steps.length - 1;
  const rows = [];
  while (rows.length <= first) {
    rows.push(addStepRow(list, game, rows.length, rows.length > 0 && game.decisions.length > 0, seek));
  }
  for (const decision of game.decisions) {
    const parent = decision.until - decision.step > 1 ? addGroup(list, decision, seek) : list;
    while (rows.length <= decision.until) rows.push(addStepRow(parent, game, rows.length, rows.length > decision.end, seek));
  }
  let current = rows[0];

  /** Keep the step in sight below its group's heading, and if there is room two rows after it. */
  function reveal() {
    const heading = current.closest(".group")?.firstChild.offsetHeight ?? 0;
    const top = current.offsetTop - heading;
    const room = Math.min(heading + 3 * current.offsetHeight, list.clientHeight);
    if (top < list.scrollTop || top + room > list.scrollTop + list.clientHeight) {
      list.scrollTop = top - (list.clientHeight - room) / 3;
    }
  }

  whenSized(list, reveal);
  return (step) => {
    current.removeAttribute("aria-current");
    current.tabIndex = -1;
    current = rows[step];
    current.setAttribute("aria-current", "step");
    current.tabIndex = 0;
    if (list.contains(document.activeElement)) current.focus({ preventScroll: true });
    reveal();
  };
}

function statusOf(game, decision, step) {
  if (!decision) return step === game.steps.length - 1 ? "No moves follow." : "The next move is forced.";
  const steps = decision.until - decision.step;
  if (step > decision.step) return `${step - decision.step} of ${steps} done`;
  return steps > 1 ? `Next: steps ${step + 1}–${decision.until}` : `Next: step ${step + 1}`;
}

/** What is left of the chosen move at `step`. The other moves' draws hold only where it was chosen. */
function stillToCome(game, decision, index, step) {
  const draws = step === decision.step ? decision.alternatives[index][1] : "";
  if (index !== decision.chosen) return [draws];
  const ahead = game.steps.slice(step + 1, decision.end).map(({ text }) => text);
  const drawsLeft = ahead.filter((text) => text === "Draw").length;
  const taps = [drawsLeft && counted(drawsLeft, "more draw"), ahead.includes("Reset") && "a reset"].filter(Boolean);
  const forced = decision.until - Math.max(decision.end, step);
  return [draws || (taps.length && `after ${taps.join(" and ")}`), forced && `then ${counted(forced, "forced step")}`];
}

function addAlternative(list, game, decision, index, step) {
  const [text, , probability] = decision.alternatives[index];
  const isChosen = index === decision.chosen;
  const row = add(list, "li", { class: isChosen ? "chosen" : "", style: `--share: ${100 * probability}%` });
  const label = add(row, "span", {}, text);
  const details = stillToCome(game, decision, index, step).filter(Boolean);
  if (isChosen && decision.step < game.lostAfter && game.lostAfter <= decision.until) add(label, "i", { class: "loses" }, "loses");
  add(row, "span", {}, percent(probability));
  if (details.length) add(row, "small", {}, details.join(", "));
}

function valueText({ decisions, valueUnit }) {
  if (valueUnit === "chance") return (n) => percent(n, 0);
  return decisions.some(({ value }) => Math.abs(value) >= 10) ? number : (n) => n.toFixed(2).replace("-", "−");
}

function networkView(root, game) {
  const panel = root.querySelector(".network");
  const list = panel.querySelector("ul");
  panel.hidden = !game.decisions.length && !game.replies.length;
  panel.querySelector(".choice").hidden = !game.decisions.length;
  panel.querySelector(".scale").textContent = game.valueNote;
  return (step) => {
    const decision = decisionAt(game, step);
    panel.querySelector(".status").textContent = statusOf(game, decision, step);
    panel.querySelector(".value").textContent = decision ? `value ${valueText(game)(decision.value)}` : "";
    list.replaceChildren();
    if (!decision) return;
    const chance = (index) => decision.alternatives[index][2];
    const ranked = [...decision.alternatives.keys()].sort((a, b) => chance(b) - chance(a));
    for (const index of ranked) addAlternative(list, game, decision, index, step);
    const [scroller, chosen] = [list.parentElement, list.querySelector(".chosen")];
    scroller.scrollTop = chosen.offsetTop + chosen.offsetHeight - scroller.clientHeight;
  };
}

/** The replies that were given at the latest position that had any. Only the last can have played. */
function repliesView(root, { replies, decisions, steps }) {
  const list = root.querySelector(".replies");
  list.hidden = !replies.length;
  if (!decisions.length) root.querySelector(".network h3 span").textContent = "Replies";
  let shown = null;
  return (step) => {
    const since = replies.findLast(([before]) => before <= step)?.[0];
    if (since === shown) return;
    shown = since;
    list.replaceChildren();
    replies.forEach(([before, text], index) => {
      if (before !== since) return;
      const until = replies[index + 1]?.[0] ?? steps.length - 1;
      const played = until === before ? "no move" : until === before + 1 ? `step ${until}` : `steps ${before + 1}–${until}`;
      add(list, "small", {}, `Reply ${index + 1}: ${played}`);
      add(list, "q", {}, text);
    });
    list.scrollTop = 0;
  };
}
