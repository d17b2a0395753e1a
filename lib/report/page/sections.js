// The page's sections. Each is a function of the data and the view.

function heading() {
  const runs = {};
  for (const group of groups) for (const [status, count] of Object.entries(group.runs)) runs[status] = (runs[status] ?? 0) + count;
  const { cpu, cores, version } = data.provenance;
  return [html("h1", {}, `${data.algorithms.join(", ")} on ${data.environments.join(", ")}`),
    html("p", {}, `${data.title}. Runs: ${counts(runs)}, in ${plural(groups.length, "row")}. rltrain ${version} on ${cpu}, ${plural(cores, "core")}.`,
      data.reloads && " This page reloads while they go on.")];
}

function winners() {
  if (!isSweep) return null;
  const won = groups.filter((group) => group.sweep?.winner);
  const scoreOfRun = { best: "best evaluation", final: "last evaluation", mean: "mean evaluation", time: "CPU seconds until eval.target (lower is better; blank: never)" }[data.sweeps[0].score];
  const meanings = [
    ["Search score", (group) => group.sweep.score, `each run's ${scoreOfRun}, on the search's seeds. It picked the leaders, so it is partly luck.`],
    ["Confirmed", (group) => group.sweep.confirmed, "the same on fresh seeds, for the leaders alone. It picked the winner."],
    [scoreName[0].toUpperCase() + scoreName.slice(1), (group) => group.score.value,
      data.held_out ? "each run's best checkpoint on new episodes, over both sets of seeds." : "each run's best checkpoint, over both sets of seeds."],
  ];
  const note = `Each score is an interquartile mean over seeds.${data.is_lower_better ? " Lower is better." : ""}`;
  return section(won.length > 1 ? "Winners" : "Winner", won.length ? note : "There is none yet.", null,
    won.map((group) => html("div", { class: "name" }, html("b", {}, nameOf(group)), html("br"),
      meanings.map(([name, value]) => `${name} ${number(value(group))}`).join(" · "))),
    html("ul", {}, meanings.map(([name, , meaning]) => html("li", {}, `${name}: ${meaning}`))));
}

function videos() {
  const filmed = shown().filter((group) => group.video);
  if (!filmed.length) return null;
  return section("Videos", "The best checkpoint's first evaluation episode.", null, grid(filmed.map(({ video }) => {
    const caption = `${video.run} at step ${video.step}`;
    return html("div", {}, html("h3", {}, caption), html("img", { src: `data:image/gif;base64,${video.gif}`, alt: caption, style: "max-width: 100%" }));
  })));
}

const linesOf = (curveOf) => shown().filter(curveOf).map((group) => ({ name: nameOf(group), colour: colourOf(group), curve: curveOf(group), group }));

/** Returns the section, and a function that redraws it. Its height never changes, since the table is below. */
function makeLearning() {
  const title = `${data.metric} on ${data.split}`, place = html("div", { class: "learning" }), legend = html("div", { class: "legend steady" });
  const lines = () => linesOf((group) => group.curves[view.axis]).map((line) => {
    const { chosen } = line.group;
    return { ...line, mark: { x: chosen[view.axis], y: chosen.value, text: `Chosen checkpoint, ${exact(chosen.value)}: ${chosen.path}` } };
  });
  const axes = ["steps", "seconds"].map((axis) => button(axis, () => change(() => (view.axis = axis)), { "data-focus": axis }));
  const zooms = zoomMoves.map(([key, name, factor, shift]) => button({ 0: "all", "-": "−" }[key] ?? key,
    () => zoomBy(view.axis, lastX(lines()), factor, shift), { "aria-label": name, title: `${name} (${key})`, "data-focus": name }));
  const amount = html("output");
  const slider = html("input", { type: "range", min: 0, max: 0.99, step: 0.01, value: view.smoothing, "data-focus": "smoothing",
    oninput: () => change(() => (view.smoothing = Number(slider.value))) });
  const save = saveButton(title, place);
  const node = section("Learning", `Evaluated ${title}: the interquartile mean and the quartiles over seeds. A ring marks the chosen checkpoint. `
    + "Point, tap or use the arrow keys to read a value; zoom with the buttons, or drag with a mouse.",
    html("div", { class: "controls" }, html("span", {}, axes), html("span", {}, zooms), html("label", {}, "Smoothing", slider, amount), save), place, legend);

  function redraw() {
    for (const axis of axes) axis.setAttribute("aria-pressed", axis.textContent === view.axis);
    amount.textContent = view.smoothing ? view.smoothing.toFixed(2) : "off";
    const drawn = lines();
    save.disabled = !drawn.length;
    replace(legend, drawn.map((line) => html("span", {}, swatch(line.colour), line.name)));
    replace(place, drawn.length ? lineChart(place.clientWidth, place.clientHeight, drawn, view.axis, title)
      : html("p", {}, shown().length ? "No evaluation to show yet." : "No row is chosen: tick one below."));
  }
  return { node, redraw };
}

/** A chart for each name in the chosen rows' table `field`. */
function metricCharts(title, note, field, unit, curveOf) {
  const names = distinct(shown().flatMap((group) => Object.keys(group[field] ?? {})));
  const lacking = shown().some((group) => !group[field]);
  if (!names.length && !lacking) return null;
  const limit = lacking && ` Only the first ${groups.filter((group) => group[field]).length} rows have these, to keep the page small; report another's own directory.`;
  return section(title, [note, limit], null, grid(names.map((name) => titledChart(name, (width) =>
    lineChart(width, 175, linesOf((group) => group[field]?.[name] && curveOf(group[field][name])), unit, name)))));
}
const evaluations = () => metricCharts("Other evaluations", "Every other split and metric.", "evaluated", view.axis, (curves) => curves[view.axis]);
const training = () => metricCharts("Losses and diagnostics", "From training.", "training", "steps", (curve) => curve);

function parameters() {
  const score = (group) => (isSweep ? group.sweep?.score : group.score.value);
  const scored = groups.filter((group) => score(group) != null && !group.isFilteredOut);
  const varied = keys.filter((key) => distinct(scored.map((group) => JSON.stringify(group.settings[key]))).length > 1);
  if (!varied.length) return null;
  const note = isSweep ? "One dot for each trial that the filter leaves, at its search score." : `One dot for each row that the filter leaves, at its ${scoreName}.`;
  return section("Score against each parameter", note, null, grid(varied.map((key) => {
    const dots = scored.filter((group) => group.settings[key] != null).map((group) => {
      const value = group.sweep?.parameters[key] ?? group.settings[key];
      return { x: typeof value === "number" ? value : spell(value), y: score(group), colour: colourOf(group), text: [number(score(group)), nameOf(group)] };
    });
    return titledChart(key, (width) => scatterChart(width, 195, dots, `Score against ${key}`, key));
  })));
}

const secondsOf = (group) => sum(Object.values(group.time));
const share = (seconds, group) => `${(100 * seconds / (secondsOf(group) || 1)).toFixed(1)}%`;

function time() {
  if (!shown().length) return null;
  const phases = Object.keys(groups[0].time);
  return section("Time", "Where a worker's time goes, as the mean over workers and seeds.", null,
    shown().map((group) => [html("div", { class: "name" }, `${nameOf(group)} (${number(secondsOf(group))} s)`),
      html("div", { class: "bar" }, phases.map((phase, i) => html("div", { style: `width: ${share(group.time[phase], group)}; background: var(--c${i})` }))),
      html("div", { class: "legend" }, phases.map((phase, i) => html("span", {}, swatch(`var(--c${i})`), `${phase} ${share(group.time[phase], group)}`)))]));
}

function waiting() {
  const teams = shown().filter((group) => group.waiting.length > 1);
  if (!teams.length) return null;
  const bars = (group) => (width) => {
    const pitch = Math.min(38, width / group.waiting.length);
    const node = html("div", { class: "waits", role: "img", "aria-label": `Waiting in ${nameOf(group)}` }, group.waiting.map((seconds) =>
      html("div", { style: `width: ${pitch}px; height: ${share(seconds, group)}; background: ${colourOf(group)}` })));
    return readable(node, group.waiting.map((seconds, worker) =>
      ({ x: (worker + 0.5) * pitch, describe: () => [`worker ${worker}: ${number(seconds)} s, ${share(seconds, group)}`] })));
  };
  return section("Waiting", "One bar a worker; full height is the whole run. A straggler is the one that waits least.", null,
    grid(teams.map((group) => html("div", {},
      html("div", { class: "name" }, `${nameOf(group)}: up to ${share(Math.max(...group.waiting), group)}`), chart(bars(group))))));
}

const config = () => section("Config", keys.length ? `The rows differ in ${keys.join(", ")}, as the table shows.` : "The same for every run, but for the seed.", null,
  html("details", {}, html("summary", {}, "The first row's config"), html("pre", {}, data.config)));
