// The tooltip, and reading a chart with it.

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
  tip.reading = null;
  for (const cursor of document.querySelectorAll(".cursor")) cursor.setAttribute("visibility", "hidden");
}

/**
 * Lets a mouse, a finger or the arrow keys read `points`. Each is {x, y, describe}, in the node's own
 * pixels; without y, only x decides which is nearest. A longer shape also has distance(x, y).
 */
function readable(node, points, onread = () => {}) {
  points.sort((a, b) => a.x - b.x);
  let current = -1, readBy = null; // The type of pointer, or the keyboard.
  function read(index, pointer) {
    const point = points[(current = Math.max(0, Math.min(index, points.length - 1)))];
    if (!point) return;
    const { left, top, height } = node.getBoundingClientRect();
    showTip(point.distance && pointer ? pointer.clientX : left + point.x,
      point.y == null ? pointer?.clientY ?? top + height / 2 : top + point.y, point.describe());
    tip.source = node;
    tip.reading = { chart: node.getAttribute("aria-label"), index: current, pointer };
    onread(point);
  }
  function readNearest({ pointerType, clientX, clientY }) {
    readBy = pointerType;
    const { left, top } = node.getBoundingClientRect();
    const distances = points.map(({ x, y, distance }) =>
      distance?.(clientX - left, clientY - top) ?? Math.hypot(left + x - clientX, y == null ? 0 : top + y - clientY));
    read(distances.reduce((best, distance, i) => (distance < distances[best] ? i : best), 0), { pointerType, clientX, clientY });
  }
  node.readAgain = ({ index, pointer }) => (pointer ? readNearest(pointer) : read(index));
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
