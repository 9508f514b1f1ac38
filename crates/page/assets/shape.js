// Making stacks readable, by the rules of `--fold-recursion`, `--focus`, `--collapse`, `--short-names` and `--group-by`.

export const NAMINGS = ["Full names", "Short names", "By namespace", "By crate", "By library"];
const FIRST_GROUPING = 2;
export const BY_CRATE = 3;
export const IN_KERNEL = 1;
export const INLINED = 2;
const LONGEST_CYCLE = 16;

/**
 * The functions under one naming, which may make one of several.
 * @typedef {object} Functions
 * @property {string[]} names
 * @property {string[]} files
 * @property {number[]} flags
 * @property {number[]} first one of the event's own functions that each stands for
 * @property {Uint32Array} standIn for each of the event's own
 * @property {boolean} areGroups
 */

/**
 * @typedef {object} Shaped
 * @property {Functions} functions
 * @property {Tree} tree
 * @property {Uint32Array} owner for each node, the function whose own samples end there: inlined ones have none
 * @property {Uint32Array} places each cell's node; the root, if it is left out
 */

/**
 * @param {Page} page
 * @param {SampledEvent} event
 * @param {number} naming
 * @returns {Functions}
 */
export function nameFunctions(page, event, naming) {
  const areGroups = naming >= FIRST_GROUPING;
  const standIn = new Uint32Array(event.counts.functions);
  /** @type {Functions} */
  const functions = { names: [], files: [], flags: [], first: [], standIn, areGroups };
  /** @type {Map<number, number>} */
  const known = new Map();
  event.names[naming].forEach((name, own) => {
    // Two builds' files may have other names.
    const key = name * page.names.length + (event.sides.length > 1 ? 0 : event.files[own]);
    standIn[own] = known.get(key) ?? functions.names.length;
    if (standIn[own] < functions.names.length) return;
    if (naming > 0) known.set(key, standIn[own]);
    functions.names.push(page.names[name]);
    functions.files.push(page.names[event.files[own]]);
    functions.flags.push(event.flags[own] & (areGroups && own > 0 ? ~INLINED : ~0));
    functions.first.push(own);
  });
  return functions;
}

/** @param {string} text */
export function literally(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/**
 * For each function, one more than the index of the first pattern that matches it or its file.
 * @param {Functions} functions
 * @param {string[]} patterns
 */
function collapsers({ names, files }, patterns) {
  const sources = patterns.map((pattern) =>
    literally(pattern)
      .replace(/(\\\*)+/g, ".*")
      .replaceAll("\\?", "."),
  );
  const tests = sources.map((source) => new RegExp(`^${source}(\\(.*| \\(inlined\\))?$`));
  return names.map((name, index) => 1 + tests.findIndex((test) => test.test(name) || test.test(files[index])));
}

/** A tree whose nodes are made in any order, each after its parent. */
class Growing {
  count = 1;

  /** @param {number} most */
  constructor(most) {
    this.parent = new Uint32Array(most);
    this.frame = new Uint32Array(most);
    this.firstChild = new Uint32Array(most);
    this.table = new Uint32Array(2 ** Math.ceil(Math.log2(2 * most)));
  }

  /**
   * Most nodes have one child, which needs no hashing.
   * @param {number} caller
   * @param {number} callee
   */
  child(caller, callee) {
    const { parent, frame, firstChild, table } = this;
    if (firstChild[caller] === 0) {
      firstChild[caller] = this.count;
    } else if (frame[firstChild[caller]] === callee) {
      return firstChild[caller];
    } else {
      const mask = table.length - 1;
      let slot = (Math.imul(Math.imul(callee, 0x85ebca6b) ^ caller, 0x9e3779b1) >>> 7) & mask;
      for (; table[slot] > 0; slot = (slot + 1) & mask) {
        if (parent[table[slot]] === caller && frame[table[slot]] === callee) return table[slot];
      }
      table[slot] = this.count;
    }
    parent[this.count] = caller;
    frame[this.count] = callee;
    return this.count++;
  }

  /**
   * If a call would repeat the run of calls before it, the node at which that run was first complete; else zero.
   * @param {number} caller
   * @param {number} callee
   */
  repeated(caller, callee) {
    const { parent, frame } = this;
    for (
      let earlier = caller, length = 1;
      earlier > 0 && length <= LONGEST_CYCLE;
      earlier = parent[earlier], length++
    ) {
      if (frame[earlier] !== callee) continue;
      let inner = caller;
      let outer = parent[earlier];
      while (inner !== earlier && outer > 0 && frame[inner] === frame[outer]) {
        inner = parent[inner];
        outer = parent[outer];
      }
      if (inner === earlier) return earlier;
    }
    return 0;
  }

  /** The nodes in preorder, and where each went. */
  finish() {
    const [parent, frame, end, sizes, moved] = Array.from({ length: 5 }, () => new Uint32Array(this.count));
    sizes.fill(1);
    for (let node = this.count - 1; node > 0; node--) sizes[this.parent[node]] += sizes[node];
    // Until all are placed, a node's end is where its next child goes.
    end[0] = 1;
    for (let node = 1; node < this.count; node++) {
      const caller = moved[this.parent[node]];
      const place = end[caller];
      end[caller] += sizes[node];
      moved[node] = place;
      parent[place] = caller;
      frame[place] = this.frame[node];
      end[place] = place + 1;
    }
    return { tree: { parent, frame, end }, moved };
  }
}

/**
 * @param {Tree} tree
 * @param {Functions} functions
 */
function owners({ parent, frame }, { flags }) {
  const owner = frame.slice();
  for (let node = 1; node < owner.length; node++) {
    if (flags[frame[node]] & INLINED && parent[node] > 0) owner[node] = owner[parent[node]];
  }
  return owner;
}

/**
 * @param {SampledEvent} event
 * @param {Functions} functions
 * @param {boolean} foldsRecursion
 * @param {number | null} focus one of the event's own functions
 * @param {string[]} collapse
 * @returns {Shaped}
 */
export function reshape(event, functions, foldsRecursion, focus, collapse) {
  const { standIn, areGroups, names } = functions;
  if (names.length === standIn.length && !areGroups && !foldsRecursion && focus === null && collapse.length === 0) {
    return { functions, tree: event.tree, owner: owners(event.tree, functions), places: event.cells.node };
  }
  const { parent, frame, end } = event.tree;
  const collapser = collapsers(functions, collapse);
  const places = new Uint32Array(parent.length);
  // Only a function that is among its own callers can repeat.
  const isOpenUntil = new Uint32Array(names.length);
  const growing = new Growing(parent.length);
  for (let node = 1; node < places.length; node++) {
    const caller = places[parent[node]];
    const outer = growing.frame[caller];
    const callee = standIn[frame[node]];
    const recurs = isOpenUntil[callee] > node;
    if (!recurs) isOpenUntil[callee] = end[node];
    if (caller === 0) {
      if (focus === null || callee === standIn[focus]) places[node] = growing.child(0, callee);
    } else if ((collapser[callee] > 0 && collapser[callee] === collapser[outer]) || (areGroups && callee === outer)) {
      places[node] = caller;
    } else {
      places[node] = (foldsRecursion && recurs && growing.repeated(caller, callee)) || growing.child(caller, callee);
    }
  }
  const { tree, moved } = growing.finish();
  const ofCells = event.cells.node.slice();
  for (let cell = 0; cell < ofCells.length; cell++) ofCells[cell] = moved[places[ofCells[cell]]];
  return { functions, tree, owner: owners(tree, functions), places: ofCells };
}
