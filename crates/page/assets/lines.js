// The table of source lines.

/** @import { Model } from "./model.js" */
/** @import { Column } from "./table.js" */
import { note, remembered } from "./dom.js";
import { functionButton, shareMeter } from "./figures.js";
import { grouped, percent } from "./format.js";
import { searchPattern } from "./model.js";
import { figuresAt, sumLines } from "./sums.js";
import { clipped, Ranking } from "./table.js";

const MOST_LINE_WARNINGS = 3;

/**
 * @param {Model} model
 * @returns {View}
 */
export function linesView(model) {
  const ranking = new Ranking();
  const summed = remembered(sumLines);
  const update = () => {
    const { event, weights, wholes, choices } = model;
    const { sums, functions } = summed(event, weights, -1);
    const pattern = searchPattern(choices.search);
    const line = (/** @type {number} */ row) => event.lines[row - 1];
    /** @type {Column<number>[]} */
    const columns = [
      {
        title: "Own",
        kind: "share",
        cell: (row) => shareMeter(model, figuresAt(sums, row)),
        key: (row) => sums[0][row],
      },
      { title: "Samples", kind: "figure minor", cell: (row) => grouped(sums[1][row]), key: (row) => sums[1][row] },
      { title: "Line", kind: "file", cell: (row) => clipped(line(row)[0]) },
      { title: "Source", kind: "wide source", cell: (row) => clipped(line(row)[2]) },
      { title: "Function", kind: "half", cell: (row) => functionButton(model, functions[row], line(row)[1]) },
    ];
    const isListed = (/** @type {number} */ row) =>
      row > 0 && sums[1][row] > 0 && (!choices.search || line(row).some((text) => text && pattern.test(text)));
    const cause = event.hasWaits
      ? "is waiting, or in code without source lines."
      : "is in code without source lines. Build it with `-g`, or install its debug symbols.";
    const lack = `${percent(sums[0][0], wholes[0])} ${cause}`;
    const warnings = (model.page.lineWarnings ?? []).slice(0, MOST_LINE_WARNINGS);
    const notes = (sums[1][0] > 0 ? [lack, ...warnings] : []).map((text) => note("plain", text));
    if (event.lines.length > 0 && event.lines.every(([, , text]) => text === null)) {
      notes.push(note("plain", "Their text is not shown: the sources were not found, or are newer than the program."));
    }
    ranking.show("Source lines", columns, event.lines.length + 1, isListed, ...notes);
  };
  return { element: ranking.element, update };
}
