// Saving a chart as a file.

/** Downloads the chart as a file that stands alone: with its title and legend, and its styles inside. */
function saveChart(node) {
  const title = node.getAttribute("aria-label"), legend = node.legend ?? [], copy = node.cloneNode(true);
  const originals = [node, ...node.querySelectorAll("*")];
  [copy, ...copy.querySelectorAll("*")].forEach((element, i) => {
    const style = getComputedStyle(originals[i]);
    for (const name of ["fill", "stroke", "font-size"]) element.setAttribute(name, style.getPropertyValue(name));
  });
  for (const passing of copy.querySelectorAll(".cursor, .selection")) passing.remove();
  const resolved = (colour) => colour.replace(/var\((.+?)\)/, (_, name) => getComputedStyle(node).getPropertyValue(name));
  const top = 24, bottom = top + node.height.baseVal.value;
  const width = Math.max(node.width.baseVal.value, ...[[title], ...legend].map(([text]) => 50 + 6.5 * text.length));
  const file = svg("svg", { width, height: bottom + 16 * legend.length + 8, "font-family": "sans-serif", "font-size": 11, fill: resolved("var(--ink)") },
    svg("rect", { width: "100%", height: "100%", fill: resolved("var(--card)") }),
    svg("text", { x: 8, y: 16, "font-weight": "bold" }, title), fill(copy, { y: top }, []),
    legend.map(([text, colour, dashes], i) => [
      dashes ? sample(8, bottom + 16 * i + 10, resolved(colour), dashes)
        : colour && svg("rect", { x: 8, y: bottom + 16 * i + 5, width: 10, height: 10, fill: resolved(colour) }),
      svg("text", { x: dashes ? 36 : colour ? 24 : 8, y: bottom + 16 * i + 14 }, text)]));
  const href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(file)], { type: "image/svg+xml" }));
  html("a", { href, download: `${title.replace(/[^\w.-]+/g, "-")}.svg` }).click();
}

const saveButton = (title, place) =>
  button("Save SVG", () => saveChart(place.querySelector("svg")), { class: "small", "aria-label": `Save ${title} as SVG`, "data-focus": `save ${title}` });

/** A chart under its title, with a button that saves it. */
function titledChart(title, draw) {
  const place = chart(draw);
  return html("div", {}, html("header", {}, html("h3", {}, title), saveButton(title, place)), place);
}
