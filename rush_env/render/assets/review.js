// Where a review shows on the page. Its judgements and its sentences come from `verdicts.py`.

const isMistake = (choice) => ["mistake", "early end"].includes(choice?.verdict);
const share = ([value]) => percent(value, 0);
const choiceAt = (game, step) => game.choices.find((one) => one.step <= step && step < one.end);

/** The word for a choice that is a mistake or takes the blame; else an empty one. */
function verdictOf(game, choice) {
  if (choice?.verdict === "early end") return "gave up";
  if (isMistake(choice)) return "mistake";
  if (!choice || choice !== game.losing) return "";
  return choice.verdict === "bad luck" ? "bad luck" : "unclear";
}

/** What is said under the table at a step, the step whose move is marked, and a better move's card. */
function flagAt(step, game, { games, parting }) {
  const next = (one) => one.steps[step + 1]?.text ?? "nothing";
  const choice = choiceAt(game, step);
  const verdict = verdictOf(game, choice);
  if (verdict) {
    const { played, best, afterPlayed, afterBest, card } = choice;
    const against = played === best ? "" : `; ${best} ${share(afterBest)}`;
    const text = `${verdict[0].toUpperCase()}${verdict.slice(1)}: ${played} ${share(afterPlayed)}${against}`;
    return { text, move: step + 1, lost: true, better: isMistake(choice) ? card : null };
  }
  if (step === parting) {
    const others = games.filter((one) => one !== game).map((one) => `${one.agent}: ${next(one)}`);
    return { text: `They part. Next: ${next(game)} (${others})`, move: step + 1 };
  }
  if (step === game.steps.length - 1) return { text: game.outcome };
  if (step === game.lostAfter) return { text: `${game.steps[step].text} lost the game`, move: step, lost: true };
  return {};
}

function addMistakes(parent, game, replay) {
  if (!game.isWhole && !game.verdict) return;
  add(parent, "p", {}, game.scope);
  for (const one of game.choices.filter(isMistake)) addButton(parent, `Step ${one.end}`, () => replay.showChoice(one.step));
}
