"use strict";
// Elements and numbers. Text only ever enters the page as text nodes.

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
const replace = (node, ...children) => { node.replaceChildren(); return fill(node, {}, children); };

const swatch = (colour) => html("span", { class: "swatch", style: `background: ${colour}` });
const button = (text, onclick, attributes = {}) => html("button", { type: "button", onclick, ...attributes }, text);
const section = (title, note, controls, ...body) =>
  html("section", { "aria-label": title }, html("header", {}, html("h2", {}, title), controls), html("p", {}, note), body);
/** Each entry is [text, colour, dashes]; one without a colour is a remark. */
const legendOf = (entries) => entries.map(([text, colour, dashes]) => html("span", {},
  dashes ? svg("svg", { class: "sample", width: 26, height: 10 }, sample(0, 5, colour, dashes)) : colour && swatch(colour), text));
const sample = (x, y, colour, dashes) => svg("line", { x1: x, x2: x + 22, y1: y, y2: y, stroke: colour, "stroke-width": 2, "stroke-dasharray": dashes });
const grid = (cells) => html("div", { class: "grid" }, cells);

const sum = (values) => values.reduce((a, b) => a + b, 0);
const distinct = (values) => [...new Set(values)];
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Formats a number briefly, for a tick or a cell. */
function number(value, digits = 4) {
  if (value == null) return "-";
  const size = Math.abs(value);
  if (size >= 1e6) return `${Number((value / 1e6).toPrecision(digits))}M`;
  if (size >= 1e4) return `${Number((value / 1e3).toPrecision(digits))}k`;
  const short = Number(value.toPrecision(digits));
  return size > 0 && size < 1e-3 ? short.toExponential() : String(short);
}
/** Formats a number with all the digits that the page has. */
const exact = (value) => (Math.abs(value) >= 1000 ? value.toLocaleString("en") : number(value));

function spell(value, digits = data.setting_digits) {
  if (value == null || typeof value === "number") return number(value, digits);
  if (typeof value === "string") return value;
  if (!value.then || value.from == null) return JSON.stringify(value);
  return `${number(value.from, digits)} … ${number(value.then.at(-1)[1], digits)}`;
}

const collator = new Intl.Collator("en", { numeric: true });
const inOrder = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(spell(a), spell(b)));
