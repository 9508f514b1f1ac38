// The table of functions.

/** @import { Model } from "./model.js" */
/** @import { Column } from "./table.js" */
import { functionButton, importance, shareMeter } from "./figures.js";
import { amountOf, grouped, percent } from "./format.js";
import { figuresAt } from "./sums.js";
import { clipped, Ranking } from "./table.js";

/**
 * @param {Model} model
 * @returns {View}
 */
export function functionsView(model) {
  const ranking = new Ranking();
  const update = () => {
    const { functions, wholes, event, isDifference } = model;
    const { totals: total, areTotalsLow } = model;
    const { own } = model.weights;
    const matches = model.choices.search ? model.matches : null;
    /** @type {(title: string, sums: Channels) => Column<number>} */
    const share = (title, sums) => ({
      title,
      kind: "share",
      cell: (row) => shareMeter(model, figuresAt(sums, row)),
      key: importance(model, sums),
    });
    /** @type {(title: string, sums: Float64Array, text: (sum: number) => string) => Column<number>} */
    const figure = (title, sums, text) => ({
      title,
      kind: "figure minor",
      cell: (row) => text(sums[row]),
      key: (row) => sums[row],
    });
    const totalTitle = areTotalsLow ? "Total, at least" : "Total";
    /** @type {Column<number>[]} */
    const columns = [
      share(isDifference ? "Own change" : "Own", own),
      share(isDifference ? "Total change" : totalTitle, total),
      ...(isDifference
        ? ["Old own", "New own"].map((title, side) => figure(title, own[2 * side], (it) => percent(it, wholes[side])))
        : [
            figure(event.unit === "ns" ? "Own time" : "Own count", own[0], (it) =>
              amountOf(it, event.unit).replace(/ (events|samples)$/, ""),
            ),
            figure("Samples", own[1], grouped),
          ]),
      { title: "Function", kind: "wide", cell: (row) => functionButton(model, row) },
      { title: "File", kind: "file minor", cell: (row) => clipped(functions.files[row]) },
    ];
    const isListed = (/** @type {number} */ row) =>
      (total[1][row] > 0 || total[3]?.[row] > 0) && (!matches || matches[row] === 1);
    ranking.show("Functions", columns, functions.names.length, isListed);
  };
  return { element: ranking.element, update };
}
