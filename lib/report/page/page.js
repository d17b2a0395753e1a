// The report: one section a function, redrawn from `view` whenever that changes.

const data = JSON.parse(document.getElementById("data").textContent);
const groups = data.groups;
const keys = Object.keys(groups[0].settings);
const isSweep = groups.some((group) => group.sweep);
const scoreName = data.held_out ? `held-out ${data.metric}` : `${data.metric} on ${data.split}`;
const view = { axis: "steps", shown: new Map(groups.slice(0, 5).map((group, i) => [group, i])), sort: null, descending: false };

const spell = (value) => (value == null ? "-" : typeof value === "number" ? number(value) : typeof value === "string" ? value : JSON.stringify(value));
const nameOf = (group) => (group.sweep ? `${group.sweep.trial}: ${group.label}` : group.label);
const colourOf = (group) => (view.shown.has(group) ? `var(--c${view.shown.get(group) % 8})` : null);
const shown = () => groups.filter((group) => view.shown.has(group));
const sum = (values) => values.reduce((a, b) => a + b, 0);
const counts = (runs) => Object.entries(runs).map(([status, count]) => `${count} ${status}`).join(", ");
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const interval = ({ low, high }) => (low == null ? "-" : `${number(low)} to ${number(high)}`);
const section = (title, note, controls, ...body) => html("section", {}, html("header", {}, html("h2", {}, title), controls), html("p", {}, note), body);

// A chart needs its width, so it is drawn once its place is in the page.
let pending = [];
function chart(draw) {
  const place = html("div");
  pending.push([place, draw]);
  return place;
}

function change(action) {
  action();
  hideTip();
  render();
}

function toggle(group) {
  if (view.shown.delete(group)) return;
  const taken = new Set(view.shown.values());
  let colour = 0;
  while (taken.has(colour)) colour += 1;
  view.shown.set(group, colour);
}

function heading() {
  const runs = {};
  for (const group of groups) for (const [status, count] of Object.entries(group.runs)) runs[status] = (runs[status] ?? 0) + count;
  const { cpu, cores, version } = data.provenance;
  return [html("h1", {}, data.title),
    html("p", {}, `Runs: ${counts(runs)}, in ${plural(groups.length, isSweep ? "trial" : "group")}. rltrain ${version} on ${cpu}, ${plural(cores, "core")}.`)];
}

function learning() {
  const lines = shown().filter((group) => group.curves[view.axis]).map((group) => ({
    name: nameOf(group), colour: colourOf(group), curve: group.curves[view.axis],
    mark: { x: group.chosen[view.axis], y: group.chosen.value, text: [`Chosen checkpoint: ${number(group.chosen.value)} at step ${group.chosen.steps}`, group.chosen.path] },
  }));
  const buttons = ["steps", "seconds"].map((axis) => html("button", { "aria-pressed": axis === view.axis, onclick: () => change(() => (view.axis = axis)) }, axis));
  if (!lines.length) return section("Learning", "No evaluation to show.", null);
  return section("Learning", `Evaluated ${data.metric} on ${data.split}: the interquartile mean and the quartiles over seeds. A ring marks the chosen checkpoint.`,
    html("div", {}, buttons), chart((width) => lineChart(width, Math.min(330, width * 0.75), lines, view.axis, "Learning curves")),
    html("div", { class: "legend" }, lines.map((line) => html("span", {}, swatch(line.colour), line.name))));
}

function policies() {
  const kept = shown().filter((group) => group.policies);
  const names = [...new Set(kept.flatMap((group) => Object.keys(group.policies)))];
  if (!names.length) return null;
  return section("Policies", `The evaluated return of each policy's agents on ${data.split}.`, null, html("div", { class: "grid" }, names.map((name) => {
    const curveOf = (group) => group.policies[name]?.[view.axis];
    const lines = kept.filter(curveOf).map((group) => ({ name: nameOf(group), colour: colourOf(group), curve: curveOf(group) }));
    return lines.length ? html("div", {}, html("h3", {}, name), chart((width) => lineChart(width, 200, lines, view.axis, `Return of ${name}`))) : "";
  })));
}

// Each column is [title, value to sort by, text].
function columns() {
  const plain = (title, value) => [title, value, (group) => spell(value(group))];
  const ofSweep = (title, key) => groups.some((group) => group.sweep?.[key] != null) && plain(title, (group) => group.sweep?.[key]);
  const hasTarget = "reached" in groups[0];
  return [
    ["#", (group) => group.rank, (group) => [swatch(colourOf(group) ?? "var(--rule)"), String(group.rank + 1)]],
    ofSweep("trial", "trial"), ofSweep("variant", "variant"),
    ...keys.map((key) => plain(key, (group) => group.settings[key])),
    ofSweep("search score", "score"), ofSweep("confirmed", "confirmed"),
    plain(scoreName, (group) => group.score.value),
    ...taskViews.flatMap((task) => task.columns(plain)),
    groups.some((group) => group.mode !== "greedy") && plain("mode", (group) => `${group.mode} ${group.beam_width ?? ""}`),
    ["95% interval", (group) => group.score.low, (group) => interval(group.score)],
    ["runs", (group) => sum(Object.values(group.runs)), (group) => counts(group.runs).replace(/^(\d+) completed$/, "$1")],
    groups.some((group) => group.time_budget) && plain("time budget, s", (group) => group.time_budget),
    plain("steps", (group) => group.steps),
    hasTarget && plain("steps to target", (group) => group.steps_to_target.value),
    plain("steps/s", (group) => group.steps_per_second),
  ].filter(Boolean);
}

function table() {
  const all = columns();
  const value = all[view.sort ?? 0][1];
  const order = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : spell(a).localeCompare(spell(b), "en", { numeric: true }));
  const rows = [...groups].sort((a, b) => (value(a) == null) - (value(b) == null) || (view.descending ? -1 : 1) * order(value(a), value(b)));
  const sortBy = (i) => change(() => { view.descending = view.sort === i && !view.descending; view.sort = i; });
  const note = [isSweep ? "In the sweep's order, winners in bold." : "Runs that differ only by seed are one row.",
    "Click a heading to sort, a row to draw it.",
    groups.some((group) => group.too_few_seeds) ? `With fewer than ${data.enough_seeds} seeds, an interval is too narrow to trust.` : ""];
  return section(isSweep ? "Trials" : "Results", note.join(" "), null, html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, html("tr", {}, all.map(([title], i) => html("th", { onclick: () => sortBy(i),
      "aria-sort": i === view.sort ? (view.descending ? "descending" : "ascending") : null }, title)))),
    html("tbody", {}, rows.map((group) => html("tr", { class: group.sweep?.winner ? "winner" : null, onclick: () => change(() => toggle(group)) },
      all.map(([, , text]) => html("td", {}, text(group)))))))));
}

function parameters() {
  const score = (group) => (isSweep ? group.sweep?.score : group.score.value);
  const scored = groups.filter((group) => score(group) != null);
  if (scored.length < 2) return null;
  return section("Score against each parameter", isSweep ? "One dot a trial, at its search score." : `One dot a group, at its ${scoreName}.`, null,
    html("div", { class: "grid" }, keys.map((key) => {
      const dots = scored.filter((group) => group.settings[key] != null).map((group) => ({
        x: typeof group.settings[key] === "number" ? group.settings[key] : spell(group.settings[key]),
        y: score(group), colour: colourOf(group), text: [number(score(group)), nameOf(group)] }));
      return html("div", {}, html("h3", {}, key), chart((width) => scatterChart(width, 180, dots, `Score against ${key}`)));
    })));
}

function training() {
  const kept = shown().filter((group) => group.training);
  const names = [...new Set(kept.flatMap((group) => Object.keys(group.training)))];
  const missing = kept.length < view.shown.size ? ` Only the first ${groups.filter((group) => group.training).length} rows have these, to keep the page small.` : "";
  return section("Losses and diagnostics", `From training, against steps.${missing}`, null, html("div", { class: "grid" }, names.map((name) => {
    const lines = kept.filter((group) => group.training[name]).map((group) => ({ name: nameOf(group), colour: colourOf(group), curve: group.training[name] }));
    return html("div", {}, html("h3", {}, name), chart((width) => lineChart(width, 160, lines, "steps", name)));
  })));
}

const secondsOf = (group) => sum(Object.values(group.time));
const share = (seconds, group) => `${(100 * seconds / (secondsOf(group) || 1)).toFixed(1)}%`;

function time() {
  const phases = Object.keys(groups[0].time);
  return section("Time", "Where a worker's time goes, as the mean over workers and seeds.", null,
    html("div", { class: "legend" }, phases.map((phase, i) => html("span", {}, swatch(`var(--c${i})`), phase))),
    shown().map((group) => [html("div", { class: "name" }, `${nameOf(group)} (${number(secondsOf(group))} s)`),
      html("div", { class: "bar" }, phases.map((phase, i) => html("div", { style: `width: ${share(group.time[phase], group)}; background: var(--c${i})`,
        ...tipped(`${phase}: ${number(group.time[phase])} s, ${share(group.time[phase], group)}`) })))]));
}

function waiting() {
  const teams = shown().filter((group) => group.waiting.length > 1);
  if (!teams.length) return null;
  return section("Waiting", "One bar a worker; full height is the whole run. A straggler is the one that waits least.", null,
    html("div", { class: "grid" }, teams.map((group) => html("div", {},
      html("div", { class: "name" }, `${nameOf(group)}: up to ${share(Math.max(...group.waiting), group)}`),
      html("div", { class: "waits" }, group.waiting.map((seconds, worker) => html("div", { style: `height: ${share(seconds, group)}; background: ${colourOf(group)}`,
        ...tipped(`worker ${worker}: ${number(seconds)} s, ${share(seconds, group)}`) })))))));
}

const config = section("Config", keys.length ? `The rows differ in ${keys.join(", ")}, as the table shows.` : "The same for every run, but for the seed.", null,
  html("details", {}, html("summary", {}, "The first run's config"), html("pre", {}, data.config)));

function render() {
  const main = document.querySelector("main");
  const { scrollTop = 0, scrollLeft = 0 } = main.querySelector(".scroll") ?? {};
  const pageTop = scrollY;
  pending = [];
  main.replaceChildren(...[heading(), learning(), policies(), table(), parameters(), ...taskViews.map((task) => task.section()), training(), time(), waiting(), config].flat().filter(Boolean));
  const widths = pending.map(([place]) => place.clientWidth);
  pending.forEach(([place, draw], i) => place.append(draw(widths[i])));
  main.querySelector(".scroll").scrollTo(scrollLeft, scrollTop);
  scrollTo(0, pageTop);
}

groups.forEach((group, rank) => (group.rank = rank));
document.title = `${data.title} - rltrain`;
let drawnWidth = 0;
function renderIfResized() {
  // Drawing can bring a scroll bar, and so change the width once more.
  for (let pass = 0; pass < 2 && drawnWidth !== document.body.clientWidth; pass += 1) {
    drawnWidth = document.body.clientWidth;
    render();
  }
}
addEventListener("resize", renderIfResized);
renderIfResized();
