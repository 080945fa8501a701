// The report: one standing at a time, and the replay view that opens over it.

/** Open games by their numbers, just before they part or are lost. */
function openViewer({ games: numbers, parting = null }) {
  const dialog = document.querySelector(".viewer");
  const games = numbers.map((one) => data.games[one]);
  const choice = games.length > 1 ? parting : games[0].lostAfter ? games[0].lostAfter - 1 : null;
  dialog.showModal();
  dialog.onclose = mountReplay(dialog, { title: games[0].title, games, parting, choice });
  dialog.querySelector(".leave").hidden = false;
  dialog.querySelector(".leave").onclick = () => dialog.close();
  dialog.querySelector("#play").focus();
}

function addViews(parent, views, label) {
  const row = add(parent, "div", { class: "views" });
  for (const view of views) addButton(row, label(view), () => openViewer(view), { class: "watch" });
}

function showStanding(standing) {
  const main = document.querySelector(".report main");
  const section = (id) => main.querySelector(`#${id}`);
  main.replaceChildren();
  addTemplate(main, "sections");
  standingsSection(section("standings"), standing);
  lossesSection(section("losses"), standing);
  spreadSection(section("spread"), standing);
  partsSection(section("parts"), standing);
  pairsSection(section("pairs"), standing, dealsSection(section("deals"), standing));
}

const chooser = document.getElementById("standing");
for (const { title } of data.standings) add(chooser, "option", {}, title);
chooser.hidden = data.standings.length === 1;
chooser.onchange = () => showStanding(data.standings[chooser.selectedIndex]);
document.querySelector("footer").textContent = `Played with ${data.versions.join("; ")}.`;
showStanding(data.standings[0]);
