// Navigation's part of the report page: maps of the paths walked, and the pre-exploration column.

/** A building from above, around two paths through its `points`. */
function mapChart(width, height, { id, points, edges, wanted, walked }, colour) {
  const spans = [0, 1].map((axis) => extent([...wanted, ...walked].map((i) => points[i][axis])));
  const metre = Math.min(...[width, height].map((pixels, axis) => pixels / (spans[axis][1] - spans[axis][0] + 8)));
  const offset = (i, axis) => metre * (points[i][axis] - (spans[axis][0] + spans[axis][1]) / 2);
  const at = (i) => [width / 2 + offset(i, 0), height / 2 - offset(i, 1)].map((pixel) => pixel.toFixed(1));
  const line = (path, attributes) => svg("polyline", { points: path.map(at).join(" "), fill: "none", "stroke-linejoin": "round", "stroke-linecap": "round", ...attributes });
  const dot = (i, attributes) => svg("circle", { cx: at(i)[0], cy: at(i)[1], ...attributes });
  return svg("svg", { width, height, role: "img", "aria-label": `Map of ${id}` },
    edges.map((edge) => line(edge, { class: "rule", "stroke-width": 1.5 })),
    points.map((_, i) => dot(i, { r: 1.5, fill: "var(--faint)" })),
    line(wanted, { stroke: "var(--c2)", "stroke-width": 9, opacity: 0.3 }),
    dot(wanted.at(-1), { r: 9, fill: "none", stroke: "var(--c2)", "stroke-width": 2 }),
    line(walked, { class: "walked", stroke: colour, "stroke-width": 2.5 }),
    dot(walked[0], { r: 5, fill: colour }));
}

function pathsSection() {
  const group = shown().find((each) => each.figures);
  if (!group) return null;
  const { run, step, split, paths } = group.figures;
  const outcome = (metrics) => ("bleu" in metrics ? `the speaker's words, sentence BLEU ${number(metrics.bleu)}`
    : `${metrics.sr ? "arrived" : "missed"}, ${number(metrics.ne)} m from the goal`);
  const caption = ({ id, metrics }) => `${id}: ${outcome(metrics)}`;
  return section("Paths", `${run} at step ${step}, on evenly spaced items of ${split}. The broad line is the path described, and the ring its goal; the dot is the start.`, null,
    html("div", { class: "grid" }, paths.map((path) => html("div", {}, html("h3", {}, caption(path)),
      chart((width) => mapChart(width, 240, path, colourOf(group))), html("p", {}, path.instruction)))));
}

taskViews.push({
  columns: (plain) => [groups.some((group) => group.pre_exploration) && plain("pre-exploration", (group) => (group.pre_exploration ? "yes" : "no"))],
  section: pathsSection,
});
