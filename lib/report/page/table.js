// The table of rows. It is built once: sorting reorders it, and the filter hides rows.

// Each column is [title, value to sort and filter by, content].
function columns() {
  const plain = (title, value) => [title, value, (group) => spell(value(group), 4)];
  const ofSweep = (title, key) => groups.some((group) => group.sweep?.[key] != null) && plain(title, (group) => group.sweep?.[key]);
  const directoryOf = (sweep) => (data.sweeps.length > 1 ? `${data.sweeps[sweep.sweep].directory} ` : "");
  const trialOf = (group) => (group.sweep ? directoryOf(group.sweep) + group.sweep.trial : nameOf(group));
  const setting = (group, key) => (group.settings[key]?.then ? group.settings[key].then.at(-1)[1] : group.settings[key]);
  const intervalOf = (group) => group.interval ?? [group.score.low, group.score.high];
  return [
    ["#", (group) => group.rank + 1, (group) => String(group.rank + 1)],
    isSweep && ["trial", trialOf, (group) => [trialOf(group), group.sweep?.winner && [" ", html("span", { class: "badge" }, "winner")]]],
    ofSweep("variant", "variant"), ofSweep("search score", "score"), ofSweep("confirmed", "confirmed"),
    plain(scoreName, (group) => group.score.value),
    ["95% interval", (group) => intervalOf(group)[0], (group) => (intervalOf(group)[0] == null ? "-" : intervalOf(group).map((end) => number(end)).join(" to "))],
    groups.some((group) => group.baseline != null) && plain("random play", (group) => group.baseline),
    ...keys.map((key) => [key, (group) => setting(group, key), (group) => spell(group.settings[key])]),
    ofSweep("parent", "parent"),
    ...taskViews.flatMap((task) => task.columns(plain)),
    groups.some((group) => group.mode !== "greedy") && plain("mode", (group) => `${group.mode} ${group.beam_width ?? ""}`),
    ["runs", (group) => sum(Object.values(group.runs)), (group) => counts(group.runs).replace(/^(\d+) completed$/, "$1")],
    groups.some((group) => group.time_budget) && plain("time budget, s", (group) => group.time_budget),
    plain("steps", (group) => group.steps ?? group.steps_so_far),
    "reached" in groups[0] && plain("steps to target", (group) => group.steps_to_target.value),
    plain("steps/s", (group) => group.steps_per_second),
    groups.some((group) => group.findings) && plain("findings", (group) => group.findings && Object.keys(group.findings).join(", ")),
  ].filter(Boolean);
}

function tableRow(group, all) {
  const name = nameOf(group);
  const box = html("input", { type: "checkbox", "aria-label": `Draw ${name}`, "data-focus": `draw ${group.id}` });
  const only = button("only", () => change(() => (view.colours = { [group.id]: 0 })),
    { class: "small", "aria-label": `Draw only ${name}`, "data-focus": `only ${group.id}` });
  const onclick = (event) => event.target === only || change(() => toggle(group));
  const row = html("tr", { class: group.sweep?.winner ? "winner" : null, onclick },
    html("td", {}, box, only), all.map(([, , content]) => html("td", {}, content(group))));
  group.text = [...row.cells].slice(2).map((cell) => cell.textContent).join(" ").toLowerCase();
  return Object.assign(row, { box });
}

/** Returns the section, and a function that ticks the chosen rows. */
function makeTable() {
  const all = columns(), rows = new Map(groups.map((group) => [group, tableRow(group, all)]));
  const body = html("tbody"), status = html("span", { class: "count", role: "status" }), problem = html("p", { class: "problem", role: "status" });

  const headings = all.map(([title]) => html("th", { scope: "col" }, button(title, () => {
    view.descending = view.sort === title && !view.descending;
    view.sort = title;
    sort();
  }, { "data-focus": `sort ${title}` })));
  function sort() {
    const sorted = all.findIndex(([title]) => title === view.sort), value = all[Math.max(sorted, 0)][1];
    headings.forEach((heading, i) => heading.setAttribute("aria-sort", i !== sorted ? "none" : view.descending ? "descending" : "ascending"));
    replace(body, [...groups].sort((a, b) => (value(a) == null) - (value(b) == null) || (view.descending ? -1 : 1) * inOrder(value(a), value(b)))
      .map((group) => rows.get(group)));
  }

  function filter() {
    let tests = [], mistake = "";
    try {
      tests = filterTests(view.filter, all);
    } catch (error) {
      mistake = `${error.message} The filter is off.`;
    }
    for (const [group, row] of rows) row.hidden = group.isFilteredOut = !tests.every((test) => test(group));
    const left = groups.filter((group) => !group.isFilteredOut).length;
    status.textContent = `${left} of ${groups.length}`;
    problem.textContent = mistake || (left ? "" : "No row matches all of the filter.");
  }
  const field = html("input", { type: "search", value: view.filter, placeholder: "Filter: adam lr<0.01", "aria-label": "Filter the rows", "data-focus": "filter",
    oninput: () => change(() => { view.filter = field.value; filter(); }) });
  const clear = button("Untick all", () => change(() => (view.colours = {})), { "data-focus": "clear" });

  sort();
  filter();
  const note = [isSweep ? "The trials are in the sweep's own order." : "Runs that differ only by seed are one row.",
    "Tick a row to draw it, and press a heading to sort.",
    groups.some((group) => group.too_few_seeds) ? `With fewer than ${data.enough_seeds} seeds, an interval over seeds is too narrow to trust.` : "",
    groups.some((group) => group.interval) ? "A single run's interval is over its episodes." : ""];
  const node = section(isSweep ? "Trials" : "Results", note.join(" "), html("div", { class: "controls" }, field, status, clear), problem,
    html("div", { class: "scroll" }, html("table", { class: isSweep ? "trials" : "rows" }, html("thead", {}, html("tr", {}, html("th", { scope: "col" }, "draw"), headings)), body)));

  function tick() {
    for (const [group, { box }] of rows) {
      const colour = colourOf(group);
      box.checked = colour != null;
      if (colour) box.style.accentColor = colour;
    }
  }
  return { node, tick };
}
