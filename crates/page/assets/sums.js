// Adding up the samples that are selected: by node, by function, by caller and by line.

/** @import { Shaped } from "./shape.js" */

/**
 * @typedef {object} Selection
 * @property {[number, number] | null} range the first slice, and one past the last
 * @property {Uint8Array | null} tracks whether each is selected
 */

/**
 * @typedef {object} Weights
 * @property {Shaped} shaped
 * @property {Uint32Array} nodes for each cell, its node; the root, if it is not counted
 * @property {Channels} before the sum of the nodes before each, so that any subtree's is one subtraction
 * @property {Channels} own for each function
 * @property {Figures} selected the samples in the selection, whether or not they are in focus
 */

/**
 * @param {number} count
 * @param {number} length
 * @returns {Channels}
 */
export function channels(count, length) {
  return Array.from({ length: count }, () => new Float64Array(length));
}

/**
 * @param {Channels} all
 * @param {number} index
 * @returns {Figures}
 */
export function figuresAt(all, index) {
  return all.map((channel) => channel[index]);
}

/**
 * @param {SampledEvent} event
 * @param {Shaped} shaped
 * @param {Selection} selection
 * @param {Weights} [spare] weights that are no longer needed, whose memory may be used again
 * @returns {Weights}
 */
export function weigh({ cells, sides }, shaped, { range, tracks }, spare) {
  const isReused = spare?.shaped === shaped;
  const nodes = isReused ? spare.nodes.fill(0) : new Uint32Array(cells.node.length);
  const before = isReused ? spare.before.map((it) => it.fill(0)) : channels(2 * sides.length, shaped.owner.length + 1);
  const own = channels(before.length, shaped.functions.names.length);
  const weights = { shaped, nodes, before, own };
  const selected = sides.flatMap((_, side) => {
    addCells(weights, 2 * side, cells, range, sides.length > 1 ? Uint8Array.of(1 - side, side) : tracks);
    return before.slice(2 * side, 2 * side + 2).map(accumulate);
  });
  return { ...weights, selected };
}

/**
 * @param {Omit<Weights, "selected">} weights
 * @param {number} channel the first of the two that are added to
 * @param {Cells} cells
 * @param {Selection["range"]} range
 * @param {Selection["tracks"]} tracks
 */
function addCells({ shaped: { places, owner }, nodes, before, own }, channel, cells, range, tracks) {
  const { track, slice, samples, amount } = cells;
  const [first, last] = range ?? [0, 1e9];
  const [amounts, counts] = before.slice(channel);
  const [ownAmounts, ownCounts] = own.slice(channel);
  for (let cell = 0; cell < places.length; cell++) {
    if (slice[cell] < first || slice[cell] >= last || (tracks !== null && tracks[track[cell]] === 0)) continue;
    const place = places[cell];
    nodes[cell] = place;
    amounts[place + 1] += amount[cell];
    counts[place + 1] += samples[cell];
    if (place === 0) continue;
    ownAmounts[owner[place]] += amount[cell];
    ownCounts[owner[place]] += samples[cell];
  }
}

/**
 * Turns the nodes' own figures into running sums, without the root's, and returns the sum with it.
 * @param {Float64Array} sums
 */
function accumulate(sums) {
  const leftOut = sums[1];
  sums[1] = 0;
  let sum = 0;
  for (let place = 2; place < sums.length; place++) {
    sum += sums[place];
    sums[place] = sum;
  }
  return leftOut + sum;
}

/**
 * Each function's total. Recursion counts once.
 * @param {Weights} weights
 */
export function sumTotals({ shaped: { tree, functions }, before }) {
  const { frame, end } = tree;
  const total = channels(before.length, functions.names.length);
  for (let side = 0; side < before.length; side += 2) {
    const [amounts, counts] = before.slice(side);
    const [totalAmounts, totalCounts] = total.slice(side);
    const countedUntil = new Uint32Array(functions.names.length);
    for (let node = 1; node < frame.length; node++) {
      const after = end[node];
      const count = counts[after] - counts[node];
      if (count === 0) {
        node = after - 1;
      } else if (countedUntil[frame[node]] <= node) {
        countedUntil[frame[node]] = after;
        totalAmounts[frame[node]] += amounts[after] - amounts[node];
        totalCounts[frame[node]] += count;
      }
    }
  }
  return total;
}

/**
 * The samples in which each other function called this one directly, or was called by it.
 * @param {Weights} weights
 * @param {number} subject
 */
export function sumCalls({ shaped: { tree, functions }, before }, subject) {
  const { parent, frame, end } = tree;
  const [callers, callees] = [0, 1].map(() => ({
    sums: channels(before.length, functions.names.length),
    countedUntil: new Uint32Array(functions.names.length),
  }));
  /** @type {(calls: typeof callers, other: number, node: number) => void} */
  const add = ({ sums, countedUntil }, other, node) => {
    if (countedUntil[other] > node) return;
    countedUntil[other] = end[node];
    for (let at = 0; at < sums.length; at++) sums[at][other] += before[at][end[node]] - before[at][node];
  };
  /** @type {number[]} */
  const called = [];
  for (let node = frame.indexOf(subject, 1); node > 0; node = frame.indexOf(subject, node + 1)) {
    if (parent[node] > 0) add(callers, frame[parent[node]], node);
    for (let callee = node + 1; callee < end[node]; callee = end[callee]) called.push(callee);
  }
  for (const node of Uint32Array.from(called).sort()) add(callees, frame[node], node);
  return { callers: callers.sums, callees: callees.sums };
}

/**
 * The samples of each line, after those that have none, and a function that each is in.
 * @param {SampledEvent} event
 * @param {Weights} weights
 * @param {number} subject the only function whose own samples count, or -1
 */
export function sumLines({ cells: { line, amount, samples }, lines }, { shaped: { owner }, nodes }, subject) {
  const [amounts, counts] = channels(2, lines.length + 1);
  const functions = new Uint32Array(lines.length + 1);
  for (let cell = 0; cell < nodes.length; cell++) {
    if (nodes[cell] === 0 || (subject >= 0 && owner[nodes[cell]] !== subject)) continue;
    amounts[line[cell]] += amount[cell];
    counts[line[cell]] += samples[cell];
    functions[line[cell]] = owner[nodes[cell]];
  }
  return { sums: [amounts, counts], functions };
}

/**
 * Whether the stack of each node has one of these functions, and the subtrees of those that do.
 * @param {Shaped} shaped
 * @param {Uint8Array} isWanted
 */
export function markStacks({ tree: { frame, end } }, isWanted) {
  const marks = new Uint8Array(frame.length);
  /** @type {number[]} */
  const bounds = [];
  for (let node = 1; node < frame.length; node++) {
    if (isWanted[frame[node]] === 0) continue;
    bounds.push(node, end[node]);
    for (const after = end[node]; node < after; node++) marks[node] = 1;
    node--;
  }
  return { marks, bounds };
}

/**
 * The figures of some subtrees.
 * @param {Weights} weights
 * @param {number[]} bounds the start and the end of each
 * @returns {Figures}
 */
export function sumSubtrees({ before }, bounds) {
  return before.map((sums) => {
    let sum = 0;
    for (let at = 0; at < bounds.length; at += 2) sum += sums[bounds[at + 1]] - sums[bounds[at]];
    return sum;
  });
}

/**
 * The indices with the largest keys, in order, and how many have a key at all.
 * @param {number} count
 * @param {number} most
 * @param {(index: number) => number} key NaN for one that is left out
 */
export function largest(count, most, key) {
  /** @type {[index: number, key: number][]} */
  const kept = [];
  const trim = () => kept.sort((a, b) => b[1] - a[1]).splice(most);
  let [all, least] = [0, -Infinity];
  for (let index = 0; index < count; index++) {
    const value = key(index);
    if (!Number.isNaN(value)) all++;
    if (!(value > least) || kept.push([index, value]) < 4 * most) continue;
    trim();
    least = kept[most - 1][1];
  }
  trim();
  return { indices: kept.map(([index]) => index), all };
}
