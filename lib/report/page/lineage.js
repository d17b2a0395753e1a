// Population-based training: who was forked from whom, and the schedules that this made.

const startOf = (group) => group.sweep.forked_at ?? 0;

/** Each stage of the lineage, with the step at which the next takes over. */
const stagesOf = (group) => lineageOf(group).map((stage, i, all) => ({ stage, end: all[i + 1] ? startOf(all[i + 1]) : stage.sweep.budget }));

function scheduleOf(group, key) {
  const stages = stagesOf(group);
  return { x: stages.flatMap(({ stage, end }) => [startOf(stage), end - 1]), mid: stages.flatMap(({ stage }) => Array(2).fill(stage.sweep.parameters[key])) };
}

/** A lane for each trial, below its parent's. The lineages of `marked` are in their colours. */
function lineageChart(width, members, marked) {
  const withForks = (parent) => members.filter((group) => parentOf(group) === parent)
    .sort((a, b) => startOf(b) - startOf(a) || a.sweep.trial - b.sweep.trial).flatMap((group) => [group, ...withForks(group)]);
  const lanes = withForks(undefined), height = 44 + Math.min(14 * lanes.length, 560);
  const yScale = { at: (group) => 1 - (lanes.indexOf(group) + 0.5) / lanes.length,
    ticks: (lanes.length <= 40 ? lanes : marked).map((group) => [group, group.sweep.trial]) };
  const xScale = linearScale([0, ...members.map((group) => group.sweep.budget)], width / 110, 0.01);
  const { node, x, y } = frame(width, height, xScale, yScale, "Lineage", "steps");
  const path = (group, end, attributes) => svg("path", { fill: "none", ...attributes,
    d: `M${x(startOf(group))} ${y(parentOf(group) ?? group)}V${y(group)}H${x(end)}` });
  fill(node, {}, [lanes.map((group) => path(group, group.sweep.budget, { stroke: "var(--faint)" })),
    [...marked].reverse().map((group) => stagesOf(group).map(({ stage, end }) =>
      path(stage, end, { class: "ancestor", stroke: colourOf(group), "stroke-width": group.sweep.winner ? 4 : 2 })))]);
  node.legend = marked.map((group) => [nameOf(group), colourOf(group)]);
  const highlight = node.appendChild(svg("path", { class: "cursor pointed", visibility: "hidden" }));
  const beyond = (value, a, b) => Math.max(0, Math.min(a, b) - value, value - Math.max(a, b));
  // A lane lies on top of the forks' lines that cross it.
  const distanceTo = (group) => (atX, atY) => Math.min(
    Math.hypot(beyond(atX, x(startOf(group)), x(group.sweep.budget)), atY - y(group)),
    2 + Math.hypot(atX - x(startOf(group)), beyond(atY, y(parentOf(group) ?? group), y(group))));
  return readable(node, lanes.map((group) => ({ x: x((startOf(group) + group.sweep.budget) / 2), y: y(group), group, distance: distanceTo(group),
    describe: () => [nameOf(group), `steps ${exact(startOf(group))} to ${exact(group.sweep.budget)}`, group.sweep.parent && `forked from ${group.sweep.parent}`].filter(Boolean) })),
  ({ group }) => fill(highlight, { d: path(group, group.sweep.budget).getAttribute("d"), visibility: "visible" }, []));
}

function lineage() {
  const isMember = (group) => group.sweep && data.sweeps[group.sweep.sweep].method === "pbt";
  const members = distinct(groups.filter(isMember).flatMap(lineageOf)), marked = shown().filter(isMember);
  if (!members.length) return null;
  const scheduled = Object.keys(members[0].sweep.parameters).filter((key) =>
    members.some((group) => parentOf(group) && spell(parentOf(group).sweep.parameters[key]) !== spell(group.sweep.parameters[key])));
  const isLog = (key) => data.sweeps.some((sweep) => sweep.log_parameters.includes(key));
  const lines = (key) => linesOf((group) => isMember(group) && key in group.sweep.parameters && scheduleOf(group, key)).map((line) => ({ ...line, isExact: true }));
  return section("Lineage and schedules", "A trial ends where a fork of a stronger one takes its place. The chosen rows' lineages are in colour, a winner's the thickest.", null,
    titledChart("Lineage", (width) => lineageChart(width, members, marked)),
    marked.length > 0 && grid(scheduled.map((key) => titledChart(`Schedule of ${key}`,
      (width) => lineChart(width, 175, lines(key), "steps", `Schedule of ${key}`, { isLog: isLog(key) })))));
}
