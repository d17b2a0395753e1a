// Lays out the page. The table and everything above it stay in place; everything below is redrawn.

const focusName = () => document.activeElement?.dataset?.focus;
const focusOn = (name) => [...document.querySelectorAll("[data-focus]")].find((node) => node.dataset.focus === name)?.focus({ preventScroll: true });

// Under --watch, the view and the reader's place pass from each load to the next in window.name,
// which works for a local file in every browser.
const handOver = "rltrain:";
const before = window.name.startsWith(handOver) ? JSON.parse(window.name.slice(handOver.length)) : {};
if (before.view) window.name = "";
Object.assign(view, before.view);

const learning = makeLearning(), table = makeTable(), below = html("div");
replace(document.querySelector("main"), heading(), winners(), findings(), learning.node, table.node, below, config());
const scroller = table.node.querySelector(".scroll"), filterField = table.node.querySelector("[type=search]"), details = document.querySelector("details");
details.open = before.place?.showsConfig ?? false;

function update() {
  const focused = focusName();
  table.tick();
  // The page never gets so short that the browser would have to scroll it up.
  below.style.minHeight = `${Math.max(0, innerHeight - below.getBoundingClientRect().top)}px`;
  // If the legend grows while the reader uses the table, the page scrolls to keep the table still.
  const tableTop = () => table.node.getBoundingClientRect().top;
  const [scrolled, wasAt] = [scrollY, tableTop()];
  learning.redraw();
  const top = scrolled + (table.node.matches(":hover, :focus-within") ? tableTop() - wasAt : 0);
  replace(below, lineage(), evaluations(), videos(), parameters(), taskViews.map((task) => task.section()), training(), time(), waiting());
  drawPendingCharts();
  scrollTo(0, top);
  if (focused && focused !== focusName()) focusOn(focused);
}

let drawnWidth = 0;
function updateIfResized() {
  // Drawing can bring a scroll bar, and so change the width once more.
  for (let pass = 0; pass < 2 && drawnWidth !== document.body.clientWidth; pass += 1) {
    drawnWidth = document.body.clientWidth;
    scroller.style.setProperty("--draw-width", `${scroller.querySelector("th").getBoundingClientRect().width}px`);
    scroller.style.height = "";
    scroller.style.height = `${scroller.offsetHeight}px`;
    update();
  }
}

/** Reloads the page once the reader has been idle for 3 seconds. */
function reloadWhenIdle() {
  let timer;
  function postpone() {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const place = { page: scrollY, table: [scroller.scrollLeft, scroller.scrollTop], focus: focusName(), reading: tip.reading,
        caret: [filterField.selectionStart, filterField.selectionEnd, filterField.selectionDirection], showsConfig: details.open };
      window.name = handOver + JSON.stringify({ view, place });
      location.reload();
    }, 3000);
  }
  for (const type of ["pointerdown", "pointermove", "keydown", "wheel"]) addEventListener(type, postpone);
  postpone();
}

document.title = `${data.title} - rltrain`;
addEventListener("resize", updateIfResized);
addEventListener("pointerdown", (event) => event.target.closest?.(".readable") || hideTip());
updateIfResized();
if (before.place) {
  scrollTo(0, before.place.page);
  scroller.scrollTo(...before.place.table);
  const { focus, caret, reading } = before.place;
  if (focus) focusOn(focus);
  if (focus === "filter") filterField.setSelectionRange(...caret);
  if (reading) [...document.querySelectorAll(".readable")].find((node) => node.getAttribute("aria-label") === reading.chart)?.readAgain(reading);
}
if (data.reloads) reloadWhenIdle();
