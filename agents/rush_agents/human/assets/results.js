// After a game: the score's parts beside the rival's, the review, and both replays.

const [resultsDialog, replayDialog] = [document.querySelector(".results"), document.querySelector(".viewer")];

function showParts(players) {
  const [head, body] = [resultsDialog.querySelector("thead"), resultsDialog.querySelector("tbody")];
  head.replaceChildren();
  body.replaceChildren();
  const names = add(head, "tr");
  add(names, "td");
  for (const { name } of players) add(names, "th", { scope: "col" }, name);
  [...data.table.partNames, "Score"].forEach((label, part) => {
    const row = add(body, "tr");
    add(row, "th", { scope: "row" }, label);
    for (const { parts } of players) add(row, "td", {}, number(parts[part] ?? sum(parts)));
  });
}

function showReplays(results) {
  replayDialog.showModal();
  replayDialog.onclose = mountReplay(replayDialog, results);
  const leave = replayDialog.querySelector(".leave");
  [leave.hidden, leave.textContent, leave.onclick] = [false, "← Results", () => replayDialog.close()];
  replayDialog.querySelector("#play").focus();
}

/** `results` is null until the rival has played and the review is made. */
function showResults(view, results) {
  const write = (selector, text) => (resultsDialog.querySelector(selector).textContent = text);
  const [mine, rival] = results?.games.map(unpacked) ?? [];
  const rivalName = rival && [rival.agent, ...rival.rules.filter((rule) => !mine.rules.includes(rule))].join(", ");
  write("h1", [view.outcome, mine?.title].filter(Boolean).join(" · "));
  showParts([{ name: "You", parts: view.parts }, ...(rival ? [{ name: rivalName, parts: rival.steps.at(-1).parts }] : [])]);
  write(".verdict", results ? unbroken(mine.verdict) : "The rival plays this deal, and your game is reviewed…");
  const isLast = !view.hasNext && "That was the last game. You can close this page.";
  write(".scope", [mine?.scope, results?.fault, view.fault, isLast].filter(Boolean).join(" "));
  resultsDialog.querySelector("#watch").disabled = !results;
  resultsDialog.querySelector("#watch").onclick = () => showReplays(results);
  resultsDialog.querySelector("#next").hidden = !view.hasNext;
  if (!resultsDialog.open) resultsDialog.showModal();
}
