// The data, and what the reader has chosen to see of it.

const data = JSON.parse(document.getElementById("data").textContent);
const groups = data.groups;
const keys = Object.keys(groups[0].settings);
const isSweep = data.sweeps.length > 0;
const against = groups[0].opponent ? ` against ${groups[0].opponent}` : "";
const isPartlyHeldOut = groups.some((group) => group.held_out && group.score.value != null);
const scoreName = (data.held_out ? `held-out ${data.metric}` : `${data.metric} ${isPartlyHeldOut ? "held out, or else " : ""}on ${data.split}`) + against;
const counts = (runs) => Object.entries(runs).map(([status, count]) => `${count} ${status}`).join(", ");

/** Trials that sweep.json lists, but whose runs are not in this report. */
const absent = data.sweeps.flatMap((sweep) => sweep.absent.map((trial) => ({ sweep: trial })));
const trials = new Map([...groups, ...absent].filter((group) => group.sweep).map((group) => [`${group.sweep.sweep}/${group.sweep.trial}`, group]));
const parentOf = ({ sweep }) => trials.get(`${sweep.sweep}/${sweep.parent}`);
/** The trial's ancestors, and then the trial itself. */
const lineageOf = (group) => (group ? [...lineageOf(parentOf(group)), group] : []);

/** Beside a sweep, a plain row is named by its path; by its own folder, or its settings, if others share that. */
function plainName(group) {
  const siblings = groups.filter((other) => !other.sweep && other.source === group.source);
  if (siblings.length === 1) return group.source;
  if (siblings.filter((other) => other.folder === group.folder).length === 1) return group.folder.slice(Math.max(0, group.folder.indexOf(group.source)));
  const own = keys.filter((key) => group.settings[key] != null && siblings.some((other) => spell(other.settings[key]) !== spell(group.settings[key])));
  return [group.source, ...own.map((key) => `${key}=${spell(group.settings[key])}`)].join(" ");
}

function nameOf(group) {
  const { sweep } = group;
  if (!sweep) return isSweep ? (group.name ??= plainName(group)) : group.label;
  const lineage = lineageOf(group);
  const parameters = Object.entries(sweep.parameters).map(([key, value]) => {
    const isSchedule = lineage.some((stage) => spell(stage.sweep.parameters[key]) !== spell(value));
    return `${key}=${isSchedule ? `${spell(lineage[0].sweep.parameters[key])} … ` : ""}${spell(value)}`;
  });
  return [data.sweeps.length > 1 && data.sweeps[sweep.sweep].directory, `${sweep.trial}:`, sweep.variant, ...parameters].filter(Boolean).join(" ");
}
groups.forEach((group, rank) => {
  group.rank = rank;
  // The id survives a reload, in which rows may join, move and change their labels.
  if (group.sweep) group.id = `${data.sweeps[group.sweep.sweep].directory}/${group.sweep.trial}`;
});

const view = {
  axis: "steps",
  zoom: {}, // For each axis, the [low, high] that its charts show.
  smoothing: 0,
  filter: "",
  sort: null, // A column's title.
  descending: false,
  colours: null, // For each chosen row's id. Until the reader chooses, the first rows are shown.
};
const colours = () => view.colours ?? Object.fromEntries(groups.slice(0, 5).map((group, i) => [group.id, i]));
const shown = () => { const chosen = colours(); return groups.filter((group) => Object.hasOwn(chosen, group.id)); };

/** Beyond the palette's eight, hues step by the golden angle, so that none repeats. */
function colourOf(group) {
  const colour = colours()[group.id];
  return colour == null ? null : colour < 8 ? `var(--c${colour})` : `hsl(${(305 + 137.508 * (colour - 8)) % 360} 75% ${colour % 2 ? 38 : 58}%)`;
}

function toggle(group) {
  const chosen = (view.colours = colours());
  if (Object.hasOwn(chosen, group.id)) return delete chosen[group.id];
  let colour = 0;
  while (Object.values(chosen).includes(colour)) colour += 1;
  chosen[group.id] = colour;
}

/** Changes the view, and redraws the charts. */
function change(action) {
  action();
  hideTip();
  update();
}

/** A task's own report.js adds { columns, section } here: two functions that the page calls. */
const taskViews = [];
