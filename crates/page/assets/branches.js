// The trees that flame graphs draw. A branch is a range of stacks, and is split only when it is wide enough to see.

/** @import { Shaped } from "./shape.js" */
/** @import { Weights } from "./sums.js" */
import { channels } from "./sums.js";

/**
 * @typedef {object} Branch
 * @property {number} frame -1 for the root
 * @property {Branch | null} parent
 * @property {number} depth
 * @property {number} start
 * @property {number} end
 * @property {Branch[]} [children]
 */

/** @typedef {Downward | Upward} Branches */

/** From the outermost callers to what they called. */
export class Downward {
  /** @type {Channels} */
  before = [];

  /** @param {Shaped} shaped */
  constructor({ tree }) {
    this.tree = tree;
    /** @type {Branch} */
    this.root = { frame: -1, parent: null, depth: 0, start: 0, end: tree.end[0] };
  }

  /** @param {Weights} weights */
  weigh(weights) {
    this.before = weights.before;
  }

  /** @param {Branch} parent */
  children(parent) {
    if (parent.children) return parent.children;
    const { frame, end } = this.tree;
    parent.children = [];
    for (let start = parent.start + 1; start < parent.end; start = end[start]) {
      parent.children.push({ frame: frame[start], parent, depth: parent.depth + 1, start, end: end[start] });
    }
    return parent.children;
  }
}

/** From the innermost frames to their callers. Splitting a branch sorts its stacks by their next frame. */
export class Upward {
  /** @type {Weights | null} */
  weights = null;

  /** @param {Shaped} shaped */
  constructor({ tree, places, functions }) {
    const isInnermost = new Uint8Array(tree.frame.length);
    for (let cell = 0; cell < places.length; cell++) isInnermost[places[cell]] = 1;
    const stacks = new Uint32Array(isInnermost.length);
    let count = 0;
    for (let node = 1; node < stacks.length; node++) if (isInnermost[node]) stacks[count++] = node;
    this.tree = tree;
    /** Each stack's innermost node. */
    this.stacks = stacks.slice(0, count);
    /** The innermost node of each that has no branch yet. */
    this.cursors = this.stacks.slice();
    this.spare = [this.stacks.slice(), this.stacks.slice()];
    this.counts = new Uint32Array(functions.names.length + 1);
    /** @type {Channels} */
    this.before = [];
    /** @type {Branch} */
    this.root = { frame: -1, parent: null, depth: 0, start: 0, end: count };
  }

  /** @param {Weights} weights */
  weigh(weights) {
    if (weights === this.weights) return;
    if (!this.weights) this.before = channels(weights.before.length, this.stacks.length + 1);
    this.weights = weights;
    this.sum(this.root);
  }

  /** @param {Branch} branch */
  sum({ start, end }) {
    const { stacks } = this;
    this.weights?.before.forEach((nodes, channel) => {
      const sums = this.before[channel];
      for (let at = start; at < end; at++) sums[at + 1] = sums[at] + (nodes[stacks[at] + 1] - nodes[stacks[at]]);
    });
  }

  /** @param {Branch} parent */
  children(parent) {
    if (parent.children) return parent.children;
    const { stacks, cursors, counts, tree } = this;
    const [keys, moved] = this.spare;
    const { start: first, end: last } = parent;
    /** @type {number[]} */
    const found = [];
    for (let at = first; at < last; at++) {
      // Zero is for stacks that have no more frames.
      keys[at] = cursors[at] === 0 ? 0 : tree.frame[cursors[at]] + 1;
      cursors[at] = tree.parent[cursors[at]];
      if (counts[keys[at]]++ === 0) found.push(keys[at]);
    }
    parent.children = [];
    let start = first;
    for (const key of found) {
      const end = start + counts[key];
      if (key > 0) parent.children.push({ frame: key - 1, parent, depth: parent.depth + 1, start, end });
      counts[key] = start;
      start = end;
    }
    if (found.length > 1) {
      for (let at = first; at < last; at++) keys[at] = counts[keys[at]]++;
      for (const column of [stacks, cursors]) {
        for (let at = first; at < last; at++) moved[keys[at]] = column[at];
        for (let at = first; at < last; at++) column[at] = moved[at];
      }
      this.sum(parent);
    }
    for (const key of found) counts[key] = 0;
    return parent.children;
  }
}

/**
 * @param {Branches} branches
 * @param {Branch} branch
 * @returns {Figures}
 */
export function figuresOf({ before }, { start, end }) {
  return before.map((sums) => sums[end] - sums[start]);
}
