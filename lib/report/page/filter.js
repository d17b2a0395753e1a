// The table's filter: words that a row must hold, and comparisons such as 0.001<lr<0.01.

/** Reads what `number` and `exact` write, such as 10k and 10,000. */
function parseNumber(text) {
  return Number(text.replace(/^-?[1-9]\d{0,2}(,\d{3})+/, (grouped) => grouped.replaceAll(",", "")).replaceAll("_", "").replace(/k$/, "e3").replace(/m$/, "e6"));
}

const flatSettings = (table, prefix = "") => Object.entries(table).flatMap(([key, value]) =>
  (value?.constructor === Object ? flatSettings(value, `${prefix}${key}.`) : [[prefix + key, value]]));
/** The settings that all rows share, as columns that are not shown. */
const sharedSettings = flatSettings(data.first_settings)
  .filter(([key]) => !keys.some((varied) => `${key}.`.startsWith(`${varied}.`)))
  .map(([key, value]) => [key, () => value, () => spell(value)]);

/** Keeps a title of several words in one piece when the filter is split into terms. */
const joined = (title) => title.toLowerCase().replaceAll(" ", "\u00a0");

/** The columns with that title, or else with that last part, or else that hold it. A ramp counts by its start. */
function columnsCalled(name, shownColumns) {
  const all = [...shownColumns, ...sharedSettings];
  const isLastPart = (title) => `.${title}`.endsWith(`.${name}`) || `.${title}`.endsWith(`.${name}.from`);
  const tiers = [[shownColumns, (title) => title === name || title === `${name}.from`], [all, isLastPart], [shownColumns, (title) => title.includes(name)]];
  return tiers.map(([columns, fits]) => columns.filter(([title]) => fits(joined(title)))).find((found) => found.length) ?? [];
}

/** Throws an Error that says why, if it cannot be made. */
function comparison(name, sign, wanted, shownColumns) {
  const columns = columnsCalled(name, shownColumns), limit = parseNumber(wanted);
  if (!columns.length) throw new Error(`No column or setting is called “${name}”.`);
  if (sign !== "=" && sign !== "!=" && Number.isNaN(limit)) throw new Error(`“${wanted}” is no number.`);
  const holds = (group) => ([, valueOf, content]) => {
    const held = valueOf(group), value = Number(held ?? NaN); // A trial's number is text.
    const isText = typeof held !== "number" && Number.isNaN(value - limit);
    const equals = isText ? held != null && spell(held).toLowerCase().includes(wanted) : value === limit || content(group) === wanted;
    return { "<": value < limit, "<=": value <= limit, ">": value > limit, ">=": value >= limit }[sign] ?? equals;
  };
  return (group) => columns.some(holds(group)) !== (sign === "!=");
}

/** One test of a row for each word and each comparison of the filter. */
function filterTests(text, shownColumns) {
  const spaced = shownColumns.map(([title]) => title.toLowerCase()).filter((title) => title.includes(" ")).sort((a, b) => b.length - a.length);
  const terms = spaced.reduce((rest, title) => rest.replaceAll(title, joined(title)), text.toLowerCase().replaceAll("==", "="))
    .replace(/ *(<=|>=|!=|<|>|=) */g, "$1").split(/ +/).filter(Boolean);
  const mirrored = (sign) => sign.replace(/[<>]/, (side) => (side === "<" ? ">" : "<"));
  return terms.flatMap((term) => {
    const parts = term.split(/(<=|>=|!=|<|>|=)/);
    if (parts.length === 1) return [(group) => group.text.includes(term.replaceAll("\u00a0", " "))];
    if (parts.includes("") || parts.length > 5) throw new Error(`Write a comparison as name<1, or as 0<name<1: “${term}” is neither.`);
    const [first, sign, second, nextSign, third] = parts;
    if (!third && Number.isNaN(parseNumber(first))) return [comparison(first, sign, second, shownColumns)];
    return [comparison(second, mirrored(sign), first, shownColumns), ...(third ? [comparison(second, nextSign, third, shownColumns)] : [])];
  });
}
