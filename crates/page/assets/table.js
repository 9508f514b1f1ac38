// Tables, and the cells that several have.

/** @import { Child } from "./dom.js" */
import { h, refill } from "./dom.js";
import { grouped } from "./format.js";
import { largest } from "./sums.js";

const ROWS_AT_FIRST = 60;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} kind its cells' classes
 * @property {(row: Row) => Child} cell
 * @property {(row: Row) => number} [key] what it sorts by, the largest first
 */

/**
 * Columns that are empty in every row are left out.
 * @template Row
 * @param {string} label
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(column: Column<Row>) => HTMLElement} heading
 */
export function table(label, columns, rows, heading = ({ title, kind }) => h("th", kind, title)) {
  const filled = columns.map((column) => ({ column, cells: rows.map(column.cell) }));
  const shown = filled.filter(({ cells }) => cells.some((cell) => cell));
  const body = rows.map((_, row) => h("tr", {}, ...shown.map(({ column, cells }) => h("td", column.kind, cells[row]))));
  const head = h("tr", {}, ...shown.map(({ column }) => Object.assign(heading(column), { scope: "col" })));
  return h("table", { ariaLabel: label }, h("thead", {}, head), h("tbody", {}, ...body));
}

/**
 * A figure, over a bar that is this part of its cell.
 * @param {string} text
 * @param {number} share
 */
export function meter(text, share, tone = "") {
  const element = h("span", `meter ${tone}`, text);
  element.style.setProperty("--share", `${Math.min(100, 100 * share || 0).toFixed(1)}%`);
  return element;
}

/**
 * Text that may be cut short, and is whole in a tooltip.
 * @param {string | null | undefined} text
 */
export function clipped(text) {
  return text && h("span", { className: "clipped", title: text }, text);
}

/** The first rows of a long list of indices, in the order of the column that the reader chose. */
export class Ranking {
  element = h("div", { className: "scroller", tabIndex: -1 });
  most = ROWS_AT_FIRST;
  /** @type {string | null} */
  sortedBy = null;

  /**
   * @param {string} label
   * @param {Column<number>[]} columns the first that has a key is the order at first
   * @param {number} count
   * @param {(row: number) => boolean} isListed
   * @param {...Child} above
   */
  show(label, columns, count, isListed, ...above) {
    const order = columns.find((it) => it.title === this.sortedBy) ?? columns.find((it) => it.key);
    const { indices, all } = largest(count, this.most, (row) => (isListed(row) ? (order?.key?.(row) ?? 0) : NaN));
    /** @type {(changes: Partial<Ranking>) => () => void} */
    const again = (changes) => () => Object.assign(this, changes).show(label, columns, count, isListed, ...above);
    const heading = (/** @type {Column<number>} */ column) => {
      const { title, kind, key } = column;
      const sorter = key && h("button", { name: title, onclick: again({ sortedBy: title }) }, title);
      return h("th", { className: kind, ariaSort: column === order ? "descending" : null }, sorter ?? title);
    };
    const more = { className: "button", name: "more", onclick: again({ most: this.most * 4 }) };
    refill(
      this.element,
      ...above,
      all > 0 ? table(label, columns, indices, heading) : h("p", "empty", `No ${label.toLowerCase()} to show.`),
      all > this.most && h("p", "more", `${grouped(this.most)} of ${grouped(all)}`, h("button", more, "Show more")),
    );
  }
}
