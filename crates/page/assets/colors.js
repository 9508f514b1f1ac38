// The colours of what is drawn on canvases. The rest are in theme.css.

/** @import { Change } from "./change.js" */
import { BY_CRATE, IN_KERNEL } from "./shape.js";
import { largest } from "./sums.js";

/** @typedef {[hue: number, saturation: number]} Tint */

/** @type {Tint[]} */
const TINTS = [
  [212, 78],
  [165, 52],
  [262, 66],
  [46, 82],
  [335, 66],
  [98, 46],
  [190, 62],
];
/** @type {Tint} */
const KERNEL_TINT = [22, 90];
/** @type {Tint} */
const OTHER_TINT = [220, 14];
/** Changes of this many points, and larger ones, have the strongest colour. */
const STRONGEST_CHANGE = 15;

export const LIGHT_INKS = {
  text: "#141a24",
  dim: "#eef0f4",
  dimText: "#5b6577",
  track: "#7fa6e0",
  mark: "#b9308f",
  match: "#f3a5dc",
};
export const DARK_INKS = {
  text: "#f4f6fb",
  dim: "#232935",
  dimText: "#98a2b5",
  track: "#4a70ab",
  mark: "#f08bd2",
  match: "#92367a",
};

/**
 * @param {Tint} tint
 * @param {number} strength from 0, the nearest to the background, to 1
 * @param {boolean} isDark
 */
export function shade([hue, saturation], strength, isDark) {
  return `hsl(${hue} ${saturation * (isDark ? 0.62 : 1)}% ${isDark ? 27 + 8 * strength : 84 - 9 * strength}%)`;
}

/**
 * The kernel, and each of the crates or libraries that are in the most stacks, get a tint of their own.
 * @param {Page} page
 * @param {SampledEvent} event
 */
export function tintsOf(page, event) {
  const groups = event.names[BY_CRATE];
  const { node, amount } = event.cells;
  const { parent, frame } = event.tree;
  const areas = new Float64Array(page.names.length);
  // A few thousand stacks are enough to tell.
  for (let cell = 0; cell < node.length; cell += Math.ceil(node.length / 4000)) {
    for (let at = node[cell], depth = 0; at > 0 && depth < 64; at = parent[at], depth++) {
      if (!(event.flags[frame[at]] & IN_KERNEL) && frame[at] > 0) areas[groups[frame[at]]] += amount[cell];
    }
  }
  const isNamed = (/** @type {number} */ group) => page.names[group] !== "[unknown]";
  const chosen = largest(areas.length, TINTS.length, (group) =>
    areas[group] > 0 && isNamed(group) ? areas[group] : NaN,
  );
  const { indices } = chosen;
  /** @type {[string, Tint][]} */
  const legend = indices.map((group, rank) => [page.names[group], TINTS[rank]]);
  if (event.flags.some((flags) => flags & IN_KERNEL)) legend.push(["kernel", KERNEL_TINT]);
  if (chosen.all > indices.length) legend.push(["other", OTHER_TINT]);
  return {
    legend,
    /** @type {(own: number, isDark: boolean) => string} */
    color(own, isDark) {
      const tint = event.flags[own] & IN_KERNEL ? KERNEL_TINT : (TINTS[indices.indexOf(groups[own])] ?? OTHER_TINT);
      return shade(tint, (own * 0.618) % 1, isDark);
    },
  };
}

/**
 * @param {Pick<Change, "points" | "isNoise">} change
 * @param {boolean} isDark
 */
export function changeColor({ points, isNoise }, isDark) {
  if (isNoise) return isDark ? "#313847" : "#e0e3ea";
  const strength = Math.min(1, Math.sqrt(Math.abs(points) / STRONGEST_CHANGE));
  const lightness = isDark ? 27 + 15 * strength : 88 - 20 * strength;
  return `hsl(${points > 0 ? 6 : 212} ${isDark ? 38 + 28 * strength : 86}% ${lightness}%)`;
}
