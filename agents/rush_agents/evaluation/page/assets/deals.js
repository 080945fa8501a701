// The list of deals: sorted, filtered and shown a page at a time.

const PAGE = 15;
const OUTCOMES = { c: "cleared", e: "ended", t: "time is up", s: "out of steps", f: "failed", u: "unfinished" };

/** The kinds of game to filter by, each with its test of a run's game in a row. Causes are marked. */
function kindsOfGame({ runs }) {
  const cleared = (run, row) => run.outcomes[row] === "c";
  const found = new Set(runs.flatMap((run) => Object.values(run.causes).flat()));
  const causes = Object.keys({ ...FAULTS, ...data.moveKinds, ...data.otherCauses }).filter((cause) => found.has(cause));
  return [
    ["Any game", () => true],
    ["Cleared", cleared],
    ["Not cleared", (run, row) => !cleared(run, row)],
    ...(runs.length > 1 ? [["Not cleared, but by another", (run, row) => !cleared(run, row) && runs.some((other) => cleared(other, row))]] : []),
    ["Replay in this page", (run, row) => row in run.games],
    ...causes.map((cause) => [causeText(cause), (run, row) => run.causes[row]?.includes(cause), true]),
  ];
}

/** The columns, each with the figure that it sorts by. */
function columnsOf({ runs }) {
  const gap = (row) => largest(runs.map((run) => run.scores[row])) - smallest(runs.map((run) => run.scores[row]));
  return [
    { name: "Deal", value: (row) => row },
    ...runs.map((run) => ({ name: run.name, run, value: (row) => run.scores[row] })),
    ...(runs.length > 1 ? [{ name: "Gap", value: gap }] : []),
  ];
}

/** Each agent's game of a deal: a button if the page holds it, and else the command that plays it. */
function addDetails(parent, { runs, mode }, deal, row) {
  for (const run of runs) {
    const line = add(parent, "p");
    add(line, "b", {}, run.name);
    if (row in run.causes) add(line, "small", {}, ` ${run.causes[row].filter((cause) => !["gave up", "clock", "other"].includes(cause)).map(causeText).join(". ")}`);
    if (row in run.games) addButton(line, "Watch", () => goTo({ games: [run.games[row]] }), { class: "watch" });
    else addCommand(line, run, deal, mode);
  }
}

function addDealRow(body, standing, columns, row) {
  const line = add(body, "tr", { class: "deal" });
  const button = add(add(line, "td"), "button", { "aria-expanded": false }, standing.deals[row]);
  for (const { name, run, value } of columns.slice(1)) {
    const cell = add(line, "td", { class: run ? `${run.outcomes[row] === "c" ? "cleared" : ""} ${row in run.games ? "held" : ""}` : "" });
    cell.dataset.name = name;
    add(cell, run ? "b" : "span", {}, number(value(row)));
    if (run) add(cell, "small", {}, OUTCOMES[run.outcomes[row]]);
  }
  const details = add(body, "tr", { class: "details", hidden: "" });
  addDetails(add(add(details, "td", { colspan: columns.length }), "div"), standing, standing.deals[row], row);
  line.onclick = () => button.setAttribute("aria-expanded", !details.toggleAttribute("hidden"));
}

/** Returns a function that shows one deal. */
function dealsSection(root, standing) {
  const [find, whose, kind, body] = ["#find", "#whose", "#kind", "tbody"].map((selector) => root.querySelector(selector));
  const [kinds, columns, { deals, runs }] = [kindsOfGame(standing), columnsOf(standing), standing];
  const isWhole = deals.length === standing.dealCount;
  const order = { column: columns[0], sign: 1 };
  let page = 0;

  const scroller = root.querySelector(".scroller");
  const chosenRuns = () => (whose.selectedIndex ? [runs[whose.selectedIndex - 1]] : runs);

  /** Columns that do not fit side by side are stacked, each under its name. */
  function fit() {
    scroller.classList.remove("stacked");
    scroller.classList.toggle("stacked", scroller.scrollWidth > scroller.clientWidth);
  }

  function matching(wanted) {
    const test = kinds[kind.selectedIndex][1];
    const rows = [...deals.keys()].filter((row) => !wanted || deals[row] === wanted || deals[row] === `#${wanted}`);
    return rows.filter((row) => chosenRuns().some((run) => test(run, row)))
      .sort((a, b) => order.sign * (order.column.value(a) - order.column.value(b)));
  }

  function show(wantedPage = 0) {
    const wanted = find.value.replace(/[\s,]/g, "").replace(/^(#?)0+(?=\d)/, "$1");
    const rows = matching(wanted);
    const first = PAGE * (page = wantedPage);
    const shown = rows.slice(first, first + PAGE);
    body.replaceChildren();
    for (const row of shown) addDealRow(body, standing, columns, row);
    if (rows.length === 1) body.firstChild.click();
    if (!rows.length && /^\d+$/.test(wanted) && !deals.includes(wanted)) {
      const cell = add(add(body, "tr", { class: "details" }), "td", { colspan: columns.length });
      addDetails(add(cell, "div", {}, "This deal is not in the list. To play it:"), standing, wanted, -1);
    }
    const [examined, lost] = [sum(chosenRuns().map((run) => Object.keys(run.causes).length)), sum(chosenRuns().map((run) => run.lost))];
    root.querySelector(".searched").textContent = kinds[kind.selectedIndex][2] && examined < lost
      ? `Only the ${number(examined)} examined of ${number(lost)} lost games are searched.` : "";
    fit();
    root.querySelector("output").textContent = rows.length ? `${number(first + 1)}–${number(first + shown.length)} of ${number(rows.length)}` : "No deal";
    root.querySelector(".earlier").disabled = !page;
    root.querySelector(".later").disabled = first + PAGE >= rows.length;
  }

  for (const column of columns) {
    const heading = add(root.querySelector("thead tr"), "th", { scope: "col" });
    addButton(heading, column.name, () => {
      order.sign = order.column === column ? -order.sign : column.name === "Gap" && !column.run ? -1 : 1;
      order.column = column;
      root.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
      show();
    });
  }
  for (const name of ["Any agent", ...runs.map((run) => run.name)]) add(whose, "option", {}, name);
  for (const [name] of kinds) add(kind, "option", {}, name);
  whose.hidden = runs.length === 1;
  find.oninput = whose.onchange = kind.onchange = () => show();
  root.querySelector(".earlier").onclick = () => show(page - 1);
  root.querySelector(".later").onclick = () => show(page + 1);
  root.querySelector(".about").textContent = (isWhole ? "" : `${number(deals.length)} of ${number(standing.dealCount)} are listed: those examined or named above, and the first. `)
    + "Click a heading to sort, and a deal for its games. ▸ marks a replay in this page; any other game has the command that plays it again.";
  whenSized(root.querySelector(".about"), fit);
  show();
  return (deal) => {
    [find.value, whose.selectedIndex, kind.selectedIndex] = [deal, 0, 0];
    show();
    goToHeading(root.querySelector("h2"));
  };
}
