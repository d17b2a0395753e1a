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
  const won = [...groups, ...absent].filter((group) => group.sweep?.winner);
  const scoreOfRun = { best: "best evaluation", final: "last evaluation", mean: "mean evaluation", time: "CPU seconds until eval.target (lower is better; blank: never)" }[data.sweeps[0].score];
  const meanings = [
    ["Search score", (group) => group.sweep.score, `each run's ${scoreOfRun}, on the search's seeds. It picked the leaders, so it is partly luck.`],
    ["Confirmed", (group) => group.sweep.confirmed, "the same on fresh seeds, for the leaders alone. It picked the winner."],
    [scoreName[0].toUpperCase() + scoreName.slice(1), (group) => group.score?.value,
      data.held_out ? "each run's best checkpoint on new episodes, over both sets of seeds." : "each run's best checkpoint, over both sets of seeds."],
  ];
  const note = `Each score is an interquartile mean over seeds.${data.is_lower_better ? " Lower is better." : ""}`;
  return section(won.length > 1 ? "Winners" : "Winner", won.length ? note : "There is none yet.", null,
    won.map((group) => html("div", { class: "name" }, html("b", {}, nameOf(group)), !group.score && " (its runs are not in this report)", html("br"),
      meanings.map(([name, value]) => `${name} ${number(value(group))}`).join(" · "), group.baseline != null && ` · Random play ${number(group.baseline)}`)),
    html("ul", {}, meanings.map(([name, , meaning]) => html("li", {}, `${name}: ${meaning}`))));
}

function findings() {
  const most = 10, flagged = groups.filter((group) => group.findings && (!group.sweep || group.sweep.winner || groups.length === 1));
  if (!flagged.length) return null;
  return section("Findings", groups.filter((group) => group.findings).length > Math.min(flagged.length, most) ? "The table has those of the other rows." : "", null,
    flagged.slice(0, most).map((group) => [groups.length > 1 && html("div", { class: "name" }, html("b", {}, nameOf(group))),
      html("ul", {}, Object.entries(group.findings).map(([topic, { detail, runs }]) => html("li", {}, html("b", {}, topic),
        sum(Object.values(group.runs)) > 1 ? `, in ${runs} of ${sum(Object.values(group.runs))} runs. In the first, ` : ": ", detail)))]));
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

/** Returns the section, and a function that redraws it. It never shrinks, since the table is below. */
function makeLearning() {
  const title = `${data.metric} on ${data.split}${against}`, place = html("div", { class: "learning" }), legend = html("div", { class: "legend steady" });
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
    legend.style.minHeight = `${Math.max(72, legend.offsetHeight)}px`;
    replace(legend, legendOf(drawn.map((line) => [line.name, line.colour])));
    const baselines = drawn.map((line) => line.group.baseline).filter((baseline) => baseline != null);
    const hasBaseline = baselines.length > 0 && distinct(drawn.map((line) => line.group.task)).length === 1;
    replace(place, drawn.length ? lineChart(place.clientWidth, place.clientHeight, drawn, view.axis, title, { baseline: hasBaseline ? sum(baselines) / baselines.length : null })
      : html("p", {}, shown().length ? "No evaluation to show yet." : "No row is chosen: tick one below."));
  }
  return { node, redraw };
}

/** A section for the chosen rows' table `field`. `chartsOf` makes the charts from the names in those tables. */
function metricCharts(title, note, field, chartsOf) {
  const names = distinct(shown().flatMap((group) => Object.keys(group[field] ?? {})));
  const lacking = shown().some((group) => !group[field]);
  if (!names.length && !lacking) return null;
  const limit = lacking && ` Only the first ${groups.filter((group) => group[field]).length} rows have these, to keep the page small; report another's own directory.`;
  return section(title, [note, limit], null, grid(chartsOf(names)));
}

const training = () => metricCharts("Losses and diagnostics", "From training.", "training", (names) => names.map((name) =>
  titledChart(name, (width) => lineChart(width, 175, linesOf((group) => group.training?.[name]), "steps", name))));

/** One chart for each metric, in which the splits differ in their dashes. Each name is SPLIT/METRIC. */
function splitCharts(names) {
  const splitOf = (name) => name.slice(0, name.indexOf("/")), metricOf = (name) => name.slice(name.indexOf("/") + 1);
  const splits = distinct([data.split, ...names.map(splitOf)]);
  const dashesOf = (split) => ["none", "6 3", "2 3", "9 3 2 3"][splits.indexOf(split)] ?? `${3 * splits.indexOf(split)} 3`;
  return distinct(names.map(metricOf)).map((metric) => {
    const own = splits.filter((split) => names.includes(`${split}/${metric}`));
    const title = own.length > 1 ? `${metric} on each split` : `${metric} on ${own[0]}`;
    const lines = own.flatMap((split) => linesOf((group) => group.evaluated?.[`${split}/${metric}`]?.[view.axis]).map((line) =>
      (own.length > 1 ? { ...line, name: `${line.name}, on ${split}`, dashes: dashesOf(split) } : line)));
    return titledChart(title, (width) => [lineChart(width, 175, lines, view.axis, title),
      own.length > 1 && html("div", { class: "legend" }, legendOf(own.map((split) => [split, "var(--faint)", dashesOf(split)])))]);
  });
}
const evaluations = () => metricCharts("Other evaluations", "Every other split and metric.", "evaluated", splitCharts);

function parameters() {
  const score = (group) => (isSweep ? group.sweep?.score : group.score.value);
  const scored = groups.filter((group) => score(group) != null && !group.isFilteredOut);
  const varied = keys.filter((key) => distinct(scored.map((group) => JSON.stringify(group.settings[key]))).length > 1);
  if (!varied.length) return null;
  const scoreTitle = !isSweep ? scoreName : data.sweeps[0].score === "time" ? "CPU seconds" : `${data.metric}, in the search`;
  const note = isSweep ? "One dot for each trial that the filter leaves, at its search score." : `One dot for each row that the filter leaves, at its ${scoreName}.`;
  return section("Score against each parameter", note, null, grid(varied.map((key) => {
    const dots = scored.filter((group) => group.settings[key] != null).map((group) => {
      const value = group.sweep?.parameters[key] ?? group.settings[key];
      return { x: typeof value === "number" ? value : spell(value), y: score(group), colour: colourOf(group), name: nameOf(group) };
    });
    return titledChart(key, (width) => scatterChart(width, 195, dots, key, scoreTitle));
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
