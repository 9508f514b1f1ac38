// How a function and its figures are shown, of one recording or of two.

/** @import { Model } from "./model.js" */
import { h } from "./dom.js";
import { abbreviated, amountOf, counted, percent, signed } from "./format.js";
import { meter } from "./table.js";

const ROOM_IN_A_LIST = 34;

/**
 * A function's name, which shows its details when it is pressed.
 * @param {Model} model
 * @param {number} index
 */
export function functionButton(model, index, name = model.functions.names[index], text = name) {
  const ariaCurrent = index === model.subject ? "true" : null;
  const onclick = () => model.show(index);
  return h("button", { className: "link clipped", name: `${index} ${name}`, title: name, ariaCurrent, onclick }, text);
}

/**
 * The same for a narrow list, in which a long path keeps its end.
 * @param {Model} model
 * @param {number} index
 */
export function shortFunctionButton(model, index) {
  const name = model.functions.names[index];
  if (name.length <= ROOM_IN_A_LIST) return functionButton(model, index);
  const parts = abbreviated(name).split("::");
  const fewest = Math.max(
    0,
    parts.findLastIndex((part) => !part.startsWith("{")),
  );
  let first = 0;
  while (first < fewest && parts.slice(first).join("::").length > ROOM_IN_A_LIST) first++;
  return functionButton(model, index, name, `${first ? "…" : ""}${parts.slice(first).join("::")}`);
}

/**
 * A share or, of two recordings, its change.
 * @param {Model} model
 * @param {Figures} figures
 */
export function shareMeter(model, figures) {
  if (!model.isDifference) return meter(percent(figures[0], model.wholes[0]), figures[0] / model.wholes[0]);
  const { points, margin, isNoise } = model.change(figures);
  const tone = isNoise ? "noise" : points > 0 ? "more-cost" : "less-cost";
  const element = meter(`${isNoise ? "≈ " : ""}${signed(points)}`, isNoise ? 0 : Math.abs(points) / 100, tone);
  element.title = `${isNoise ? "Within" : "Beyond"} the sampling noise of ±${margin.toFixed(2)}%`;
  return element;
}

/**
 * What lists are sorted by. Changes that are beyond noise come first.
 * @param {Model} model
 * @param {Channels} sums
 * @returns {(index: number) => number}
 */
export function importance(model, sums) {
  if (!model.isDifference) return (index) => sums[0][index];
  return (index) => {
    const { points, isNoise } = model.change([sums[0][index], 0, sums[2][index], 0]);
    return Math.abs(points) - (isNoise ? 1e9 : 0);
  };
}

/**
 * Labels, each with its figures in full.
 * @param {Model} model
 * @param {string} label
 * @param {Figures} figures
 * @returns {[string, string][]}
 */
export function spelledOut(model, label, figures) {
  const [first, second] = model.wholes.map((whole, side) => {
    const [amount, samples] = figures.slice(2 * side);
    return `${percent(amount, whole)} · ${amountOf(amount, model.event.unit)} · ${counted(samples, "sample")}`;
  });
  if (!model.isDifference) return [[label, first]];
  const { points, margin, isNoise } = model.change(figures);
  const verdict = `${signed(points)}, ${isNoise ? "within" : "beyond"} noise (±${margin.toFixed(2)}%)`;
  return [
    [label, verdict],
    ["old", first],
    ["new", second],
  ];
}

/** @param {[string, string][]} pairs */
export function facts(pairs) {
  return h("dl", "facts", ...pairs.flatMap(([label, text]) => [h("dt", {}, label), h("dd", {}, text)]));
}
