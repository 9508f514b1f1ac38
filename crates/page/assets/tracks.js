// The rows of the timeline, and the heights of their bars.

/** @import { Shaped } from "./shape.js" */
import { counted } from "./format.js";

export const ROW_KINDS = ["Threads", "Processes", "Thread names"];
const MOST_ROWS = 60;

/**
 * @typedef {object} TrackRow
 * @property {string} name
 * @property {string} detail
 * @property {number[]} tracks
 * @property {number} amount
 */

/**
 * The busiest first. Those that are too many share the last.
 * @param {SampledEvent} event
 * @param {number} kind
 * @returns {TrackRow[]}
 */
export function trackRows({ threads, cells }, kind) {
  const amounts = new Float64Array(threads.length);
  for (let cell = 0; cell < cells.track.length; cell++) amounts[cells.track[cell]] += cells.amount[cell];
  /** @type {Map<string, TrackRow>} */
  const known = new Map();
  threads.forEach(([process, thread], track) => {
    const [id, name] = kind === 1 ? process : thread;
    const key = kind === 2 ? name : `${id} ${name}`;
    const row = known.get(key) ?? { name, detail: String(id), tracks: [], amount: 0 };
    row.amount += amounts[track];
    row.tracks.push(track);
    if (kind === 2) row.detail = `×${row.tracks.length}`;
    known.set(key, row);
  });
  const rows = [...known.values()].sort((a, b) => b.amount - a.amount);
  if (rows.length <= MOST_ROWS) return rows;
  const rest = rows.splice(MOST_ROWS - 1);
  const amount = rest.reduce((sum, row) => sum + row.amount, 0);
  return [
    ...rows,
    { name: counted(rest.length, "other"), detail: "", tracks: rest.flatMap((row) => row.tracks), amount },
  ];
}

/**
 * Which bar each cell is in, and the amount in each bar. A row's bars are side by side.
 * @param {SampledEvent} event
 * @param {Shaped} shaped
 * @param {TrackRow[]} rows
 * @param {number} slices
 * @param {number} slicesPerBar
 */
export function trackBars({ threads, cells }, { places }, rows, slices, slicesPerBar) {
  const count = Math.ceil(slices / slicesPerBar);
  const starts = new Uint32Array(threads.length);
  rows.forEach((row, index) => {
    for (const track of row.tracks) starts[track] = index * count;
  });
  const ofSlice = Uint32Array.from({ length: slices }, (_, slice) => slice / slicesPerBar);
  const { track, slice, amount } = cells;
  const [ofCell, all] = [new Uint32Array(places.length), new Float64Array(rows.length * count)];
  for (let cell = 0; cell < places.length; cell++) {
    ofCell[cell] = starts[track[cell]] + ofSlice[slice[cell]];
    if (places[cell] > 0) all[ofCell[cell]] += amount[cell];
  }
  return { rows, count, ofCell, all, places, amount };
}

/**
 * For each row, the amount in each bar, and the part of it in marked stacks.
 * @param {ReturnType<typeof trackBars>} bars
 * @param {Uint8Array | undefined} marks
 * @returns {Channels[]}
 */
export function markBars({ rows, count, ofCell, all, places, amount }, marks) {
  const marked = new Float64Array(all.length);
  for (let cell = 0; marks && cell < places.length; cell++) {
    if (marks[places[cell]] > 0) marked[ofCell[cell]] += amount[cell];
  }
  return rows.map((_, row) => [all, marked].map((sums) => sums.subarray(row * count, (row + 1) * count)));
}
