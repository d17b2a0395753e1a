// Charts as SVG, with zooming.

// A chart needs its width, so it is drawn once its place is in the page.
let pendingCharts = [];
function chart(draw) {
  const place = html("div");
  pendingCharts.push([place, draw]);
  return place;
}
function drawPendingCharts() {
  const widths = pendingCharts.map(([place]) => place.clientWidth);
  pendingCharts.forEach(([place, draw], i) => fill(place, {}, [draw(widths[i])]));
  pendingCharts = [];
}

const leftMargin = 52, rightMargin = 16;

/** An SVG with axes, a layer for what must stay within them, and functions from values to pixels. */
function frame(width, height, xScale, yScale, label, xTitle, yTitle) {
  const box = { left: leftMargin + (yTitle ? 14 : 0), right: width - rightMargin, top: 8, bottom: height - 36 };
  const x = (value) => box.left + xScale.at(value) * (box.right - box.left);
  const y = (value) => box.bottom - yScale.at(value) * (box.bottom - box.top);
  const area = [box.left, 0, box.right - box.left + 8, box.bottom + 8];
  const plot = svg("svg", { x: area[0], y: area[1], width: area[2], height: area[3], viewBox: area.join(" ") });
  const node = svg("svg", { width, height, role: "img", "aria-label": label, "data-focus": label },
    yScale.ticks.map(([value, text]) => [
      svg("line", { class: "rule", x1: box.left, x2: box.right, y1: y(value), y2: y(value) }),
      svg("text", { x: box.left - 6, y: y(value) + 4, "text-anchor": "end" }, text),
    ]),
    xScale.ticks.map(([value, text]) => svg("text", { class: "tick", x: x(value), y: box.bottom + 16, "text-anchor": "middle" }, text)),
    svg("text", { x: (box.left + box.right) / 2, y: height - 5, "text-anchor": "middle" }, xTitle),
    yTitle && svg("text", { transform: `translate(11 ${box.bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, yTitle), plot);
  return { node, plot, box, x, y };
}

/** A bias-corrected exponential moving average. */
function smoothed(values, weight) {
  let total = 0;
  return values.map((value, i) => (total = weight * total + (1 - weight) * value) / (1 - weight ** (i + 1)));
}

/** The indices of the points that lie within [low, high], and of their neighbours outside. */
const reachingInto = ({ x }, [low, high]) => [...x.keys()].filter((i) => (x[i + 1] ?? x[i]) >= low && (x[i - 1] ?? x[i]) <= high);

function zoomTo(unit, low, high, whole) {
  const span = Math.max(high - low, whole / 1e5);
  const start = Math.max(0, Math.min(low, whole - span));
  change(() => (view.zoom[unit] = span < whole ? [start, start + span] : null));
}

/** Scales the range by `factor`, and moves it by `shift` of its width. */
function zoomBy(unit, whole, factor, shift = 0) {
  if (factor === Infinity) return change(() => (view.zoom = {}));
  const [low, high] = view.zoom[unit] ?? [0, whole];
  const middle = (low + high) / 2 + shift * (high - low), radius = (factor * (high - low)) / 2;
  zoomTo(unit, middle - radius, middle + radius, whole);
}
// Each is [key, name, factor, shift].
const zoomMoves = [["+", "Zoom in", 0.5, 0], ["-", "Zoom out", 2, 0], ["<", "Earlier", 1, -0.5], [">", "Later", 1, 0.5], ["0", "Show all", Infinity, 0]];

/** Lets the reader zoom a chart by dragging with a mouse, or with keys. */
function zoomable({ node, plot, box }, unit, range, whole) {
  const pixelOf = (event) => Math.max(box.left, Math.min(event.clientX - node.getBoundingClientRect().left, box.right));
  const valueAt = (pixel) => range[0] + ((pixel - box.left) / (box.right - box.left)) * (range[1] - range[0]);
  const selection = plot.appendChild(svg("rect", { class: "selection", y: box.top, height: box.bottom - box.top }));
  let start = null;
  node.addEventListener("pointerdown", (event) => {
    if (event.pointerType !== "mouse" || event.button !== 0) return;
    start = pixelOf(event);
    node.setPointerCapture(event.pointerId);
  });
  node.addEventListener("pointermove", (event) =>
    start != null && fill(selection, { x: Math.min(start, pixelOf(event)), width: Math.abs(pixelOf(event) - start) }, []));
  node.addEventListener("pointerup", (event) => {
    const ends = [start ?? pixelOf(event), pixelOf(event)].sort((a, b) => a - b);
    start = null;
    selection.setAttribute("width", 0);
    if (ends[1] - ends[0] > 8) zoomTo(unit, ...ends.map(valueAt), whole);
  });
  node.addEventListener("keydown", (event) => {
    const move = !event.ctrlKey && !event.metaKey && zoomMoves.find(([key]) => key === event.key);
    if (move) zoomBy(unit, whole, move[2], move[3]);
  });
}

const lastX = (lines) => Math.max(0, ...lines.map(({ curve }) => curve.x.at(-1))) || 1;

/** Each line's logged value nearest to `at`, with its x if that differs from `at`. */
function describeLines(lines, at, unit) {
  const otherUnit = unit === "steps" ? "s" : "steps";
  return [`${exact(at)} ${unit}`, ...lines.filter(({ curve }) => at <= curve.x.at(-1) * 1.02).map(({ name, colour, curve, mark }) => {
    const i = curve.x.reduce((best, x, j) => (Math.abs(x - at) < Math.abs(curve.x[best] - at) ? j : best), 0);
    const band = curve.low ? ` (${exact(curve.low[i])} to ${exact(curve.high[i])})` : "";
    return [swatch(colour), html("b", {}, exact(curve.mid[i])), band, curve.x[i] !== at && ` at ${exact(curve.x[i])}`, ` ${name}`,
      curve.other && html("span", { class: "other" }, ` after ${exact(curve.other[i])} ${otherUnit}`),
      mark?.x === at && html("div", {}, mark.text)];
  })];
}

/**
 * Each line is {name, colour, dashes, curve: {x, mid, low, high, mean, other}, mark: {x, y, text}, isExact}.
 * `baseline` is random play's score.
 */
function lineChart(width, height, lines, unit, label, { isLog, baseline } = {}) {
  const range = view.zoom[unit] ?? [0, lastX(lines)];
  const isShown = (at) => at >= range[0] && at <= range[1];
  const ys = lines.flatMap(({ curve, mark }) => [mark && isShown(mark.x) ? mark.y : null,
    ...reachingInto(curve, range).flatMap((i) => [curve.mid[i], curve.low?.[i], curve.high?.[i]])]);
  if (!view.zoom[unit]) ys.push(baseline);
  const parts = frame(width, height, linearScale(range, width / 110, 0), (isLog ? logScale : linearScale)(ys, height / 55), label, unit);
  const { node, plot, box, x, y } = parts;
  const points = (curve, values) => reachingInto(curve, range).map((i) => `${x(curve.x[i]).toFixed(1)},${y(values[i]).toFixed(1)}`);
  const polyline = ({ curve, colour, dashes }, values, attributes) =>
    svg("polyline", { points: points(curve, values).join(" "), fill: "none", stroke: colour, "stroke-width": 2, "stroke-dasharray": dashes,
      "stroke-linejoin": "round", ...attributes });

  if (baseline != null) fill(plot, {}, [
    svg("line", { class: "baseline", x1: box.left, x2: box.right, y1: y(baseline), y2: y(baseline) }),
    svg("text", { x: box.right, y: y(baseline) + (y(baseline) < 30 ? 13 : -4), "text-anchor": "end" }, "random play")]);
  for (const { curve, colour } of lines.filter((line) => line.curve.low)) {
    const outline = [...points(curve, curve.high), ...points(curve, curve.low).reverse()];
    plot.append(svg("polygon", { class: "band", points: outline.join(" "), fill: colour, opacity: 0.13 }));
  }
  for (const line of [...lines].reverse()) {
    const { curve, colour, mark } = line, isSmoothed = view.smoothing > 0 && !line.isExact;
    fill(plot, {}, [
      polyline(line, curve.mid, { class: "logged", opacity: isSmoothed ? 0.25 : null }),
      isSmoothed && polyline(line, smoothed(curve.mean ?? curve.mid, view.smoothing), { class: "smoothed" }),
      curve.x.length === 1 && svg("circle", { cx: x(curve.x[0]), cy: y(curve.mid[0]), r: 3, fill: colour }),
      mark && svg("circle", { class: "chosen", cx: x(mark.x), cy: y(mark.y), r: 5, fill: "var(--card)", stroke: colour, "stroke-width": 2.5 }),
    ]);
  }

  const cursor = node.appendChild(svg("line", { class: "cursor", y1: box.top, y2: box.bottom, visibility: "hidden" }));
  const xs = distinct(lines.flatMap(({ curve, mark }) => [...curve.x, ...(mark ? [mark.x] : [])])).filter(isShown);
  readable(node, xs.map((at) => ({ x: x(at), describe: () => describeLines(lines, at, unit) })),
    (point) => fill(cursor, { x1: point.x, x2: point.x, visibility: "visible" }, []));
  zoomable(parts, unit, range, lastX(lines));
  node.legend = [...lines.map(({ name, colour, dashes }) => [name, colour, dashes]),
    lines.some(({ curve }) => curve.low) && ["Lines: interquartile mean over runs. Bands: quartiles."],
    plot.querySelector(".smoothed") && [`Smoothing ${view.smoothing}; the logged values are faint.`]].filter(Boolean);
  return node;
}

/** Each dot is {x, y, colour, name}; x is a number or a name. Returns the chart, and any key to its categories. */
function scatterChart(width, height, dots, xTitle, yTitle) {
  const xs = dots.map((dot) => dot.x);
  const xScale = xs.every(Number.isFinite) && new Set(xs).size > 6 ? numberScale(xs, 4) : categoryScale(xs, width - leftMargin - rightMargin - 14);
  const { node, x, y } = frame(width, height, xScale, linearScale(dots.map((dot) => dot.y), 4), `Score against ${xTitle}`, xTitle, yTitle);
  const chosenLast = [...dots].sort((a, b) => Boolean(a.colour) - Boolean(b.colour));
  fill(node, {}, chosenLast.map((dot) => svg("circle", { cx: x(dot.x), cy: y(dot.y), r: dot.colour ? 5 : 3.5,
    fill: dot.colour ?? "var(--faint)", opacity: dot.colour ? 1 : 0.45 })));
  const key = (xScale.key ?? []).map((line) => [line]);
  node.legend = [...key, ...dots.filter((dot) => dot.colour).map((dot) => [dot.name, dot.colour]),
    ...(dots.some((dot) => !dot.colour) ? [["the other rows", "var(--faint)"]] : [])];
  readable(node, dots.map((dot) => ({ x: x(dot.x), y: y(dot.y), describe: () => [number(dot.y), dot.name] })));
  return [node, key.length > 0 && html("div", { class: "legend" }, legendOf(key))];
}
