// Lays out the page. The table and everything above it stay in place; everything below is redrawn.

const focusName = () => document.activeElement?.dataset?.focus;
const focusOn = (name) => [...document.querySelectorAll("[data-focus]")].find((node) => node.dataset.focus === name)?.focus({ preventScroll: true });

// Under --watch, the view and the scroll position pass from each load to the next in window.name,
// which works for a local file in every browser.
const handOver = "rltrain:";
const before = window.name.startsWith(handOver) ? JSON.parse(window.name.slice(handOver.length)) : {};
if (before.view) window.name = "";
Object.assign(view, before.view);

const learning = makeLearning(), table = makeTable(), below = html("div");
replace(document.querySelector("main"), heading(), winners(), learning.node, table.node, below, config());
const scroller = table.node.querySelector(".scroll");

function update() {
  const focused = focusName();
  table.tick();
  learning.redraw();
  // The page never gets so short that the browser would have to scroll it up.
  below.style.minHeight = `${Math.max(0, innerHeight - below.getBoundingClientRect().top)}px`;
  const top = scrollY;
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
      const place = { page: scrollY, table: [scroller.scrollLeft, scroller.scrollTop], focus: focusName() };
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
  if (before.place.focus) focusOn(before.place.focus);
}
if (data.reloads) reloadWhenIdle();
