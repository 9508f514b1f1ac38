// Numbers as text, the same in every locale.

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} number */
export function grouped(number) {
  return GROUPED.format(number);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(2)}%`;
}

/** @param {number} points */
export function signed(points) {
  const digits = Math.abs(points).toFixed(2);
  return `${Number(digits) === 0 ? "" : points < 0 ? "−" : "+"}${digits}%`;
}

/**
 * To three digits, in the largest unit that it has one of.
 * @param {number} number
 * @param {string[]} units each a thousand of the one before
 */
function scaled(number, units) {
  const power = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(number, 1) * 1.0005) / 3));
  const value = number / 1000 ** power;
  return `${power === 0 || value >= 99.95 ? grouped(value) : value.toPrecision(3)}${units[power]}`;
}

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  return scaled(nanoseconds, [" ns", " µs", " ms", " s"]);
}

/**
 * @param {number} number
 * @param {string} unit
 */
export function amountOf(number, unit) {
  return unit === "ns" ? duration(number) : `${scaled(number, ["", "k", "M", "G", "T", "P"])} ${unit}`;
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return `${grouped(size / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/**
 * A function's name without its arguments, parameters and trait, for where there is little room.
 * @param {string} name
 */
export function abbreviated(name) {
  let bare = name.slice(0, 4000).replaceAll(" -> ", " → ");
  for (let depth = 0, before = ""; depth < 16 && bare !== before; depth++) {
    before = bare;
    bare = bare.replace(/(\w|\})(::)?<(?!impl )[^<>]*>/g, "$1");
  }
  return bare
    .replace(/^[\w:]*<impl (?:[^<>]* for )?([^<>]*)>::/, "$1::")
    .replace(/^<([^<>]*?)( as [^<>]*)?>::/, "$1::")
    .replace(/(operator(?:\(\)|[^\w\s(]+)|\w)\(.*\)( const)?$/, "$1");
}
