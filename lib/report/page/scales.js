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
  const [least, most] = extent(values).map(Math.log10);
  const [low, high] = most > least ? [least, most] : [least - 0.3, most + 0.3];
  const at = (value) => 0.05 + (0.9 * (Math.log10(value) - low)) / (high - low);
  const round = [];
  for (let power = Math.floor(low); power <= high; power += Math.ceil((high - low) / 5)) {
    for (const factor of high - low < 1.3 ? [1, 2, 5] : high - low < 2.5 ? [1, 3] : [1]) round.push(factor * 10 ** power);
  }
  const within = round.filter((tick) => at(tick) >= 0 && at(tick) <= 1);
  const ticks = within.length > 1 ? within : [low, (low + high) / 2, high].map((power) => 10 ** power);
  return { at, ticks: ticks.map((tick) => [tick, number(tick, 3)]) };
}

/** Names that do not fit side by side in `width` pixels are numbered, and `key` spells them out. */
function categoryScale(values, width = Infinity) {
  const names = [...new Set(values)].sort(inOrder), pitch = width / names.length, letter = 7;
  const at = (value) => (names.indexOf(value) + 0.5) / names.length;
  if (names.every((name) => letter * spell(name).length < pitch)) return { at, ticks: names.map((name) => [name, spell(name)]) };
  const every = Math.ceil((letter * (String(names.length).length + 2)) / pitch);
  const numbered = names.map((name, i) => [name, `#${i + 1}`]).filter((_, i) => i % every === 0);
  return { at, ticks: numbered, key: numbered.map(([name, text]) => `${text}: ${spell(name)}`) };
}

/** Logarithmic for numbers that span more than a factor of 20. */
function numberScale(values, tickCount) {
  const [low, high] = extent(values);
  return low > 0 && high / low > 20 ? logScale(values) : linearScale(values, tickCount);
}
