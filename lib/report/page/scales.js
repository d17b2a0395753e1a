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
  return { at: (value) => (value - low) / (high - low), ticks: ticks.map((tick) => [tick, number(tick, 9)]) };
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
  const names = [...new Set(values)].sort(inOrder);
  const every = Math.ceil(names.length / 6);
  return {
    at: (value) => (names.indexOf(value) + 0.5) / names.length,
    ticks: names.filter((_, i) => i % every === 0).map((name) => [name, spell(name).slice(0, 14)]),
  };
}

/** Logarithmic for numbers that span more than a factor of 20. */
function numberScale(values, tickCount) {
  const [low, high] = extent(values);
  return low > 0 && high / low > 20 ? logScale(values) : linearScale(values, tickCount);
}
