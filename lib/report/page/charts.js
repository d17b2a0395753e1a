"use strict";
// Elements and charts. Text only ever enters the page as text nodes.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const swatch = (colour) => html("span", { class: "swatch", style: `background: ${colour}` });

function number(value) {
  if (value == null) return "-";
  const size = Math.abs(value);
  if (size >= 1e6) return `${Number((value / 1e6).toPrecision(4))}M`;
  if (size >= 1e4) return `${Number((value / 1e3).toPrecision(4))}k`;
  const short = Number(value.toPrecision(4));
  return size > 0 && size < 1e-3 ? short.toExponential() : String(short);
}

function showTip(event, ...lines) {
  const tip = document.getElementById("tip");
  tip.replaceChildren(...lines.map((line) => html("div", {}, line)));
  tip.hidden = false;
  tip.style.left = "0";
  tip.style.left = `${Math.max(4, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.max(4, Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4))}px`;
}
const hideTip = () => (document.getElementById("tip").hidden = true);
const tipped = (...lines) => ({ onpointermove: (event) => showTip(event, ...lines), onpointerleave: hideTip });

// A scale maps values to [0, 1] and lists its ticks as [value, text].

function extent(values) {
  const known = values.filter(Number.isFinite);
  return known.length ? [known.reduce((a, b) => Math.min(a, b)), known.reduce((a, b) => Math.max(a, b))] : [0, 1];
}

function linearScale(values, tickCount, margin = 0.04) {
  let [low, high] = extent(values);
  const pad = high > low ? (high - low) * margin : Math.abs(low) / 10 || 1;
  [low, high] = [low - pad, high + pad];
  const power = 10 ** Math.floor(Math.log10((high - low) / tickCount));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (factor * power) <= tickCount + 1);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
  return { at: (value) => (value - low) / (high - low), ticks: ticks.map((tick) => [tick, number(tick)]) };
}

function logScale(values) {
  const [low, high] = extent(values).map(Math.log10);
  const at = (value) => 0.05 + (0.9 * (Math.log10(value) - low)) / (high - low);
  const ticks = [];
  for (let power = Math.floor(low); power <= high; power += Math.ceil((high - low) / 5)) {
    for (const factor of high - low < 2.5 ? [1, 3] : [1]) ticks.push(factor * 10 ** power);
  }
  return { at, ticks: ticks.filter((tick) => at(tick) >= 0 && at(tick) <= 1).map((tick) => [tick, number(tick)]) };
}

function categoryScale(values) {
  const names = [...new Set(values)].sort((a, b) => String(a).localeCompare(String(b), "en", { numeric: true }));
  const every = Math.ceil(names.length / 6);
  return {
    at: (value) => (names.indexOf(value) + 0.5) / names.length,
    ticks: names.filter((_, i) => i % every === 0).map((name) => [name, String(name).slice(0, 14)]),
  };
}

/** An SVG with axes, and functions from values to its pixels. */
function frame(width, height, xScale, yScale, label) {
  const box = { left: 48, right: width - 16, top: 8, bottom: height - 22 };
  const x = (value) => box.left + xScale.at(value) * (box.right - box.left);
  const y = (value) => box.bottom - yScale.at(value) * (box.bottom - box.top);
  const node = svg("svg", { width, height, role: "img", "aria-label": label },
    yScale.ticks.map(([value, text]) => [
      svg("line", { class: "rule", x1: box.left, x2: box.right, y1: y(value), y2: y(value) }),
      svg("text", { x: box.left - 6, y: y(value) + 4, "text-anchor": "end" }, text),
    ]),
    xScale.ticks.map(([value, text]) => svg("text", { x: x(value), y: height - 6, "text-anchor": "middle" }, text)));
  return { node, box, x, y };
}

/** Each line is {name, colour, curve: {x, mid, low, high}, mark: {x, y, text}}. */
function lineChart(width, height, lines, unit, label) {
  const xs = lines.flatMap(({ curve }) => curve.x);
  const ys = lines.flatMap(({ curve, mark }) => [curve.mid, curve.low ?? [], curve.high ?? [], mark?.y].flat());
  const { node, box, x, y } = frame(width, height, linearScale([0, ...xs], width / 110, 0.01), linearScale(ys, height / 55), label);
  const points = (curve, values) => curve.x.map((at, i) => `${x(at).toFixed(1)},${y(values[i]).toFixed(1)}`);
  for (const { curve, colour } of lines.filter((line) => line.curve.low)) {
    const outline = [...points(curve, curve.high), ...points(curve, curve.low).reverse()];
    node.append(svg("polygon", { class: "band", points: outline.join(" "), fill: colour, opacity: 0.13 }));
  }
  for (const { curve, colour } of [...lines].reverse()) {
    node.append(svg("polyline", { points: points(curve, curve.mid).join(" "), fill: "none", stroke: colour, "stroke-width": 2, "stroke-linejoin": "round" }));
    if (curve.x.length === 1) node.append(svg("circle", { cx: x(curve.x[0]), cy: y(curve.mid[0]), r: 3, fill: colour }));
  }
  for (const { mark, colour } of lines.filter((line) => line.mark).reverse()) {
    node.append(svg("circle", { class: "chosen", cx: x(mark.x), cy: y(mark.y), r: 5, fill: "var(--card)", stroke: colour, "stroke-width": 2.5,
      onpointermove: (event) => { event.stopPropagation(); showTip(event, ...mark.text); } }));
  }

  const cursor = node.appendChild(svg("line", { class: "cursor", y1: box.top, y2: box.bottom, visibility: "hidden" }));
  const nearest = (values, pixel) => values.reduce((best, value, i) => (Math.abs(x(value) - pixel) < Math.abs(x(values[best]) - pixel) ? i : best), 0);
  node.onpointermove = (event) => {
    if (!xs.length) return;
    const at = xs[nearest(xs, event.clientX - node.getBoundingClientRect().left)];
    fill(cursor, { x1: x(at), x2: x(at), visibility: "visible" }, []);
    showTip(event, `${number(at)} ${unit}`, ...lines.filter(({ curve }) => at <= curve.x.at(-1) * 1.02).map(({ name, colour, curve }) => {
      const i = nearest(curve.x, x(at));
      const band = curve.low ? ` (${number(curve.low[i])} to ${number(curve.high[i])})` : "";
      return [swatch(colour), html("b", {}, number(curve.mid[i])), `${band} ${name}`];
    }));
  };
  node.onpointerleave = () => { hideTip(); cursor.setAttribute("visibility", "hidden"); };
  return node;
}

/** Each dot is {x, y, colour, text}; x is a number or a name. */
function scatterChart(width, height, dots, label) {
  const xs = dots.map((dot) => dot.x);
  const [low, high] = extent(xs);
  const isContinuous = xs.every(Number.isFinite) && new Set(xs).size > 6;
  const xScale = !isContinuous ? categoryScale(xs) : low > 0 && high / low > 20 ? logScale(xs) : linearScale(xs, 4);
  const { node, x, y } = frame(width, height, xScale, linearScale(dots.map((dot) => dot.y), 4), label);
  node.append(...[...dots].reverse().map((dot) => svg("circle", { cx: x(dot.x), cy: y(dot.y), r: dot.colour ? 5 : 3.5,
    fill: dot.colour ?? "var(--faint)", opacity: dot.colour ? 1 : 0.45, ...tipped(...dot.text) })));
  return node;
}

/** A task's own report.js adds { columns, section } here: two functions that page.js calls. */
const taskViews = [];
