// Reading the bytes that src/pack.rs writes.

/** @param {string} text */
function fromBase64(text) {
  const { fromBase64: native } = /** @type {{fromBase64?: (text: string) => Uint8Array<ArrayBuffer>}} */ (Uint8Array);
  if (native) return native.call(Uint8Array, text);
  const characters = atob(text);
  const decoded = new Uint8Array(characters.length);
  for (let index = 0; index < decoded.length; index++) decoded[index] = characters.charCodeAt(index);
  return decoded;
}

class Reader {
  at = 0;

  /** @param {Uint8Array} data */
  constructor(data) {
    this.data = data;
  }

  /**
   * @template {Uint32Array | Float64Array} Numbers
   * @param {Numbers} numbers
   * @returns {Numbers}
   */
  fill(numbers) {
    const { data } = this;
    let { at } = this;
    for (let index = 0; index < numbers.length; index++) {
      let byte = data[at++];
      let number = byte & 127;
      for (let scale = 128; byte > 127; scale *= 128) {
        byte = data[at++];
        number += (byte & 127) * scale;
      }
      numbers[index] = number;
    }
    this.at = at;
    return numbers;
  }

  /** @param {number} count */
  column(count) {
    return this.fill(new Uint32Array(count));
  }

  /** @param {number} count */
  differences(count) {
    const numbers = this.column(count);
    for (let index = 0; index < count; index++) numbers[index] = (numbers[index - 1] ?? 0) + unzigzag(numbers[index]);
    return numbers;
  }

  text() {
    const [length] = this.column(1);
    this.at += length;
    return new TextDecoder().decode(this.data.subarray(this.at - length, this.at));
  }
}

/** @param {number} number */
function unzigzag(number) {
  return (number >>> 1) ^ -(number & 1);
}

/**
 * @param {Reader} reader
 * @param {SampledEvent["counts"]} counts
 * @returns {Tree}
 */
function readTree(reader, { nodes, functions }) {
  const [parent, frame, end] = [nodes, nodes, nodes].map((count) => new Uint32Array(count));
  reader.fill(parent.subarray(1));
  reader.fill(frame.subarray(1));
  end.fill(nodes);
  const lastCallees = new Uint32Array(functions);
  for (let node = 1; node < nodes; node++) {
    let caller = node - 1;
    for (let climbs = parent[node]; climbs > 0; climbs--) {
      end[caller] = node;
      caller = parent[caller];
    }
    parent[node] = caller;
    if (frame[node] > 0) lastCallees[frame[caller]] = frame[node] - 1;
    frame[node] = lastCallees[frame[caller]];
  }
  return { parent, frame, end };
}

/**
 * @param {Reader} reader
 * @param {SampledEvent} event
 * @returns {Cells}
 */
function readCells(reader, { counts, leastPeriod, tree: { frame } }) {
  const [node, track, slice, line, samples] = Array.from({ length: 5 }, () => reader.column(counts.cells));
  const amount = reader.fill(new Float64Array(counts.cells));
  const lastLines = new Uint32Array(counts.functions);
  for (let cell = 0; cell < counts.cells; cell++) {
    if (cell > 0) {
      if (node[cell] === 0 && track[cell] === 0) slice[cell] += slice[cell - 1];
      if (node[cell] === 0) track[cell] += track[cell - 1];
      node[cell] += node[cell - 1];
    }
    lastLines[frame[node[cell]]] += unzigzag(line[cell]);
    line[cell] = lastLines[frame[node[cell]]];
    amount[cell] += leastPeriod * samples[cell];
  }
  return { node, track, slice, line, samples, amount };
}

/**
 * @param {string} base64
 * @returns {Promise<Page>}
 */
export async function unpack(base64) {
  const stream = new Blob([fromBase64(base64)]).stream().pipeThrough(new DecompressionStream("gzip"));
  const reader = new Reader(new Uint8Array(await new Response(stream).arrayBuffer()));
  /** @type {Page} */
  const page = JSON.parse(reader.text());
  for (const event of page.events) {
    const { functions } = event.counts;
    event.names = Array.from({ length: 5 }, () => reader.differences(functions));
    event.files = reader.differences(functions);
    event.flags = reader.column(functions);
    event.tree = readTree(reader, event.counts);
    event.cells = readCells(reader, event);
    const total = () => reader.fill(new Float64Array(functions));
    event.exactTotals = event.isPruned ? event.sides.flatMap(() => [total(), total()]) : null;
  }
  return page;
}
