// The data, and what the reader has chosen to see of it.

const data = JSON.parse(document.getElementById("data").textContent);
const groups = data.groups;
const keys = Object.keys(groups[0].settings);
const isSweep = data.sweeps.length > 0;
const scoreName = data.held_out ? `held-out ${data.metric}` : `${data.metric} on ${data.split}`;
const counts = (runs) => Object.entries(runs).map(([status, count]) => `${count} ${status}`).join(", ");

function nameOf({ sweep, source, label, settings }) {
  if (!sweep) return isSweep ? source : label;
  const parameters = Object.entries(sweep.parameters).map(([key, value]) => `${key}=${spell(settings[key]?.then ? settings[key] : value)}`);
  return [data.sweeps.length > 1 && data.sweeps[sweep.sweep].directory, `${sweep.trial}:`, sweep.variant, ...parameters].filter(Boolean).join(" ");
}
groups.forEach((group, rank) => {
  group.rank = rank;
  // The id survives a reload, in which the order of the rows may change.
  group.id = group.sweep ? `${data.sweeps[group.sweep.sweep].directory}/${group.sweep.trial}` : group.label;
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
const colourOf = (group) => { const colour = colours()[group.id]; return colour == null ? null : `var(--c${colour % 8})`; };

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
