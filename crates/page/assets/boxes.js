// Where a flame graph's boxes go, and painting them.

/** @import { Branch, Branches } from "./branches.js" */
import { abbreviated } from "./format.js";

export const ROW_HEIGHT = 20;
const NARROWEST_BOX = 2;
const NARROWEST_LABEL = 30;
const LABEL_FONT = '12px system-ui, "Segoe UI", Roboto, "Helvetica Neue", sans-serif';

/**
 * @typedef {object} Box
 * @property {Branch | null} branch null for the branches that are too narrow to draw, side by side
 * @property {number} [count] how many those are
 * @property {number} left
 * @property {number} width
 */

/**
 * Rows of boxes: the zoomed branch and those above it at full width, then what is below, the widest first.
 * @param {Branches} branches
 * @param {(branch: Branch) => number} size
 * @param {Branch} zoom
 * @param {number} width
 * @param {number} mostRows
 * @returns {Box[][]}
 */
export function layOut(branches, size, zoom, width, mostRows) {
  /** @type {Box[][]} */
  const rows = [];
  for (let branch = /** @type {Branch | null} */ (zoom); branch; branch = branch.parent) {
    rows.push([{ branch, left: 0, width }]);
  }
  rows.reverse();
  const scale = width / size(zoom);
  while (rows.length < mostRows) {
    /** @type {Box[]} */
    const row = [];
    for (let { branch: parent, left } of rows[rows.length - 1]) {
      if (!parent) continue;
      /** @type {Box[]} */
      const wide = [];
      let [rest, count] = [0, 0];
      for (const branch of branches.children(parent)) {
        const own = size(branch) * scale;
        if (own >= NARROWEST_BOX) {
          wide.push({ branch, left, width: own });
        } else if (own > 0) {
          rest += own;
          count++;
        }
      }
      wide.sort((a, b) => b.width - a.width);
      if (rest >= 1) wide.push({ branch: null, count, left, width: rest });
      for (const box of wide) {
        box.left = left;
        left += box.width;
        row.push(box);
      }
    }
    if (row.length === 0) break;
    rows.push(row);
  }
  return rows;
}

/**
 * A name that fits. A path loses its start before its end, since the end says most.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 */
function fitted(context, name, room) {
  const measure = (/** @type {string} */ text) => (text.length * 3 > room ? Infinity : context.measureText(text).width);
  if (measure(name) <= room) return name;
  const parts = abbreviated(name).split("::");
  const fewest = /^\{/.test(parts[parts.length - 1]) ? 2 : 1;
  for (let first = 0; first <= parts.length - fewest; first++) {
    const text = `${first ? "…" : ""}${parts.slice(first).join("::")}`;
    if (measure(text) <= room) return text;
  }
  let text = parts
    .slice(-fewest)
    .join("::")
    .slice(0, room / 5);
  while (text && measure(`${text}…`) > room) text = text.slice(0, -1 - (text.length >> 4));
  return text.length > 1 ? `${text}…` : "";
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Box} box
 * @param {number} top
 * @param {{fill: string, ink: string, name: string, figure: (() => string) | null, isOutlined: boolean}} look
 */
export function paintBox(context, box, top, { fill, ink, name, figure, isOutlined }) {
  const left = Math.round(box.left);
  const width = Math.max(1, Math.round(box.left + box.width) - left - 1);
  context.fillStyle = fill;
  if (width < 8) {
    context.fillRect(left, top, width, ROW_HEIGHT - 1);
  } else {
    context.beginPath();
    context.roundRect(left, top, width, ROW_HEIGHT - 1, 2.5);
    context.fill();
  }
  if (isOutlined) {
    context.strokeStyle = ink;
    context.strokeRect(left + 0.5, top + 0.5, width - 1, ROW_HEIGHT - 2);
  }
  if (width < NARROWEST_LABEL || !name) return;
  context.font = LABEL_FONT;
  context.fillStyle = ink;
  const label = fitted(context, name, width - 9);
  context.textAlign = "left";
  context.fillText(label, left + 5, top + 14);
  if (!figure || width - context.measureText(label).width < 76) return;
  context.textAlign = "right";
  context.globalAlpha = 0.8;
  context.fillText(figure(), left + width - 5, top + 14);
  context.globalAlpha = 1;
}
