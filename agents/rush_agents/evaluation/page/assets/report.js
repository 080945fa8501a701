// The report: one standing at a time, and the replay view that opens over it.
// The browser's history holds which standing is shown, and which games are open.

const [chooser, viewer] = [document.getElementById("standing"), document.querySelector(".viewer")];
let [shownStanding, unmount] = [null, null];

/** Open games by their numbers, just before they part or are lost. */
function showGames({ games: numbers, parting = null }) {
  const games = numbers.map((one) => data.games[one]);
  const { choices, losing } = games[0].review;
  const lostAt = choices[losing]?.step ?? null;
  viewer.showModal();
  unmount = mountReplay(viewer, { games, parting, choice: games.length > 1 ? parting : lostAt });
  viewer.querySelector(".leave").hidden = false;
  viewer.querySelector(".leave").onclick = () => viewer.close();
  viewer.querySelector("#play").focus();
}

function goToHeading(heading) {
  heading.tabIndex = -1;
  heading.focus({ preventScroll: true });
  heading.scrollIntoView();
}

function showStanding(standing) {
  const [main, contents] = [document.querySelector(".report main"), document.querySelector(".contents")];
  const section = (id) => main.querySelector(`#${id}`);
  document.querySelector(".report h1 .title").textContent = chooser.hidden ? `Report · ${standing.title}` : "Report";
  main.replaceChildren();
  addTemplate(main, "sections");
  main.querySelector(".lead").textContent = standing.lead;
  faultsSection(section("faults"), standing);
  standingsSection(section("standings"), standing);
  lossesSection(section("losses"), standing);
  spreadSection(section("spread"), standing);
  partsSection(section("parts"), standing);
  pairsSection(section("pairs"), standing, dealsSection(section("deals"), standing));
  contents.replaceChildren();
  // A link to an anchor would load the notebook's own address into a notebook's frame.
  for (const heading of main.querySelectorAll("section:not([hidden]) > h2")) addButton(contents, heading.textContent, () => goToHeading(heading));
}

function showState() {
  const { standing = 0, view = null } = history.state ?? {};
  chooser.selectedIndex = data.standings[standing] ? standing : 0; // the file may have been written anew
  if (shownStanding !== chooser.selectedIndex) showStanding(data.standings[(shownStanding = chooser.selectedIndex)]);
  unmount?.();
  unmount = null;
  if (view?.games.every((one) => one in data.games)) showGames(view);
  else viewer.close();
}

function goTo(view) {
  history.pushState({ standing: chooser.selectedIndex, view }, "");
  showState();
}

/** What plays a run's game of a deal again: a command, or Python for an agent that no command names. */
function addCommand(parent, { name, command }, deal, mode) {
  const position = deal.startsWith("#") && deal.slice(1);
  if (command) {
    add(parent, "code", {}, `${command} --deal ${position ? `FILE --pick ${position}` : deal}`);
    if (position) add(parent, "small", {}, "FILE is the file of deals that was evaluated.");
  } else {
    const index = position ? `list(run.games["position"]).index(${position})` : `run.deals.index(${deal})`;
    add(parent, "code", {}, `run = report[${JSON.stringify(name)}, "${mode}"]; run.replay(${index})`);
    add(parent, "small", {}, "In Python: the report does not say how to load this agent.");
  }
}

/** A button for each view. It opens the games, or if the page does not hold them shows their commands. */
function addViews(parent, standing, views, detail = () => "") {
  const [row, commands] = [add(parent, "div", { class: "views" }), add(parent, "div", { class: "commands" })];
  for (const view of views) {
    const runs = view.runs.map((index) => standing.runs[index]);
    const isOneOfMany = standing.methods.some((method) => method.runs.length > 1 && method.runs.includes(view.runs[0]));
    const label = `Deal ${view.deal}${isOneOfMany && runs.length === 1 ? ` (${runs[0].name})` : ""}${detail(view)}`;
    const button = addButton(row, label, () => {
      if (view.games) return goTo(view);
      press(row.querySelectorAll(".elsewhere"), button);
      commands.replaceChildren();
      add(commands, "small", {}, "This page does not hold the replay. To see it:");
      for (const run of runs) addCommand(commands, run, view.deal, standing.mode);
    }, { class: view.games ? "watch" : "elsewhere" });
  }
}

for (const { title } of data.standings) add(chooser, "option", {}, title);
chooser.hidden = data.standings.length === 1;
chooser.onchange = () => goTo(null);
viewer.onclose = () => !viewer.open && unmount && history.back();
window.onpopstate = showState;
document.querySelector("footer").textContent = `Played with ${data.versions.join("; ")}.`;
showState();
