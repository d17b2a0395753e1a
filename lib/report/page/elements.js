"use strict";
// Elements, numbers and the tooltip. Text only ever enters the page as text nodes.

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

const tip = document.getElementById("tip");
function showTip(x, y, lines) {
  replace(tip, lines.map((line) => html("div", {}, line)));
  tip.hidden = false;
  tip.style.left = "0";
  const within = (place, limit, scrolled = 0) => `${scrolled + Math.max(4, Math.min(place, limit))}px`;
  tip.style.left = within(x + 14, document.documentElement.clientWidth - tip.offsetWidth - 4);
  // Above the point if there is room, where a finger does not cover it.
  tip.style.top = within(y > tip.offsetHeight + 20 ? y - tip.offsetHeight - 16 : y + 16, innerHeight - tip.offsetHeight - 4, scrollY);
}
function hideTip() {
  tip.hidden = true;
  for (const cursor of document.querySelectorAll(".cursor")) cursor.setAttribute("visibility", "hidden");
}

/**
 * Lets a mouse, a finger or the arrow keys read `points`. Each is {x, y, describe}, in the node's own
 * pixels; without y, only x decides which is nearest.
 */
function readable(node, points, onread = () => {}) {
  points.sort((a, b) => a.x - b.x);
  let current = -1, readBy = null; // The type of pointer, or the keyboard.
  function read(index, clientY) {
    const point = points[(current = Math.max(0, Math.min(index, points.length - 1)))];
    if (!point) return;
    const { left, top, height } = node.getBoundingClientRect();
    showTip(left + point.x, point.y == null ? clientY ?? top + height / 2 : top + point.y, point.describe());
    tip.source = node;
    onread(point);
  }
  function readNearest(event) {
    readBy = event.pointerType;
    const { left, top } = node.getBoundingClientRect();
    const distances = points.map(({ x, y }) => Math.hypot(left + x - event.clientX, y == null ? 0 : top + y - event.clientY));
    read(distances.reduce((best, distance, i) => (distance < distances[best] ? i : best), 0), event.clientY);
  }
  const hideOwnTip = () => tip.source === node && hideTip();
  node.classList.add("readable");
  node.setAttribute("tabindex", 0);
  node.addEventListener("pointerdown", readNearest);
  node.addEventListener("pointermove", readNearest);
  // A finger leaves as it lifts, and its value must stay to be read.
  node.addEventListener("pointerleave", (event) => event.pointerType !== "touch" && event.pointerType === readBy && hideOwnTip());
  node.addEventListener("blur", hideOwnTip);
  node.addEventListener("keydown", (event) => {
    const wanted = { ArrowRight: current + 1, ArrowLeft: current - 1, Home: 0, End: points.length }[event.key];
    if (event.key === "Escape") hideTip();
    if (wanted == null) return;
    event.preventDefault();
    readBy = "keyboard";
    read(wanted);
  });
  return node;
}
