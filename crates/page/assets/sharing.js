// The cache lines that threads contend for, as in `tachy c2c report`.

/** @import { Child } from "./dom.js" */
/** @import { Column } from "./table.js" */
import { h, note } from "./dom.js";
import { counted, grouped } from "./format.js";
import { codeName, costMeter, WHOLE_RECORDING } from "./memory.js";
import { clipped, table } from "./table.js";

const VERDICTS = { "false-sharing": "False sharing", "true-sharing": "True sharing", unclear: "Unclear" };
const MAPPED_THREADS = 8;
const NAMED_THREADS = 3;

/**
 * Which bytes of the line each thread reads and writes.
 * @param {Access[]} accesses
 * @param {number} lineSize
 */
function byteMap(accesses, lineSize) {
  const threads = new Map(accesses.flatMap((access) => access.threads.map(({ tid, comm }) => [tid, comm])));
  const rows = [...threads].slice(0, MAPPED_THREADS).sort(([a], [b]) => a - b);
  const row = (/** @type {[number, string]} */ [tid, comm]) => {
    const cells = Array.from({ length: lineSize }, () => h("span"));
    for (const { offset, size, writes } of accesses.filter((it) => it.threads.some((thread) => thread.tid === tid))) {
      for (const cell of cells.slice(offset, offset + (size || 1))) cell.classList.add(writes > 0 ? "written" : "read");
    }
    return [h("span", "clipped", comm, h("span", "muted", ` ${tid}`)), h("div", "bytes", ...cells)];
  };
  const scale = Array.from({ length: 8 }, (_, part) => h("span", {}, `${(part * lineSize) / 8}`));
  const rest = threads.size - rows.length;
  const keys = h(
    "div",
    "legend",
    h("span", "key written", "written"),
    h("span", "key read", "only read"),
    accesses.some((it) => !it.size) && h("span", {}, "Where an access's size is not known, its first byte is shown."),
    rest > 0 && `and ${counted(rest, "more thread")}`,
  );
  return h(
    "div",
    { className: "byte-map", ariaHidden: "true" },
    h("span", "muted", "Byte"),
    h("div", "scale", ...scale),
    ...rows.flatMap(row),
    h("span"),
    keys,
  );
}

/**
 * @param {SharingView} view
 * @param {CacheLine} line
 */
function cacheLineCard(view, line) {
  const shown = line.accesses.filter((access) => !access.stray || line.verdict === "unclear");
  const threads = (/** @type {Access} */ { threads: all }) =>
    all
      .slice(0, NAMED_THREADS)
      .map(({ tid }) => tid)
      .join(", ") + (all.length > NAMED_THREADS ? ` +${all.length - NAMED_THREADS}` : "");
  const caller = (/** @type {Access} */ { stacks }) => stacks[0]?.frames.slice(1, 9).join(" ← ");
  /** @type {Column<Access>[]} */
  const columns = [
    { title: view.estimate ? "Est. time" : "Share", kind: "share", cell: costMeter },
    { title: "Offset", kind: "figure", cell: (row) => `${row.offset}` },
    { title: "Reads", kind: "figure minor", cell: (row) => grouped(row.reads) },
    { title: "Writes", kind: "figure minor", cell: (row) => grouped(row.writes) },
    { title: "What", kind: "file", cell: (row) => clipped(`${row.variable ?? ""}${row.atomic ? " (atomic)" : ""}`) },
    { title: "Threads", kind: "file minor", cell: (row) => clipped(threads(row)) },
    { title: "Line", kind: "file", cell: (row) => clipped(row.srcline) },
    { title: "Function", kind: "half", cell: (row) => clipped(codeName(row)) },
    { title: "Called from", kind: "half minor", cell: (row) => clipped(caller(row)) },
  ];
  const whole = view.estimate ? "the time in user mode (estimated)" : "the loads that waited for another core";
  const rarer = line.accesses_left_out + line.accesses.length - shown.length;
  return h(
    "section",
    "card",
    h("h2", {}, h("span", `badge ${line.verdict}`, VERDICTS[line.verdict]), " ", line.variable),
    h(
      "p",
      "muted",
      h("strong", {}, `${line.percent.toFixed(1)}%`),
      ` of ${whole} · line ${line.address}${line.data.description === line.variable ? "" : ` · ${line.data.description}`}`,
    ),
    byteMap(shown, view.line_size),
    h(
      "div",
      "overflow",
      table(
        "Accesses",
        columns,
        shown.toSorted((a, b) => a.offset - b.offset),
      ),
    ),
    rarer > 0 && h("p", "muted", `And ${counted(rarer, "rarer access")}.`),
    h("p", "note plain", h("strong", {}, "Fix. "), line.fix),
  );
}

/**
 * @param {SharingView} view
 * @returns {Child[]}
 */
export function sharingSheet(view) {
  const { lines, lines_left_out } = view;
  const [wrong, right, unclear] = Object.keys(VERDICTS).map(
    (verdict) => lines.filter((it) => it.verdict === verdict).length,
  );
  const summary = `${wrong} with false sharing, ${right} with true sharing, ${unclear} unclear.`;
  const watched = `Watchpoints caught ${counted(view.watched, "access")}, to learn who touches what.`;
  return [
    view.estimate && note("warn", `${view.disclaimer} ${watched}`),
    h(
      "h2",
      "heading",
      lines.length ? counted(lines.length, "contended cache line") : "No contended cache line was found",
    ),
    lines.length > 0 && h("p", "lead", summary),
    ...view.notes.map((text) => note("warn", text)),
    ...lines.map((line) => cacheLineCard(view, line)),
    lines_left_out > 0 &&
      note("plain", `\`tachy c2c report --show-all\` has ${counted(lines_left_out, "smaller line")} too.`),
    note("plain", WHOLE_RECORDING),
  ];
}
