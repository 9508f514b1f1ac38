// What accesses to memory cost, as in `tachy mem report`.

/** @import { Child } from "./dom.js" */
/** @import { Column } from "./table.js" */
import { card, h, note, refill } from "./dom.js";
import { amountOf, bytes, counted, grouped, percent } from "./format.js";
import { clipped, meter, table } from "./table.js";

const COSTLIEST = 8;
export const WHOLE_RECORDING =
  "The timeline does not filter this view; `--time` and `--tid` do, when the page is made.";
/** @type {Record<string, string>} */
const MECHANISMS = { pebs: "Intel PEBS", ibs: "AMD IBS", spe: "Arm SPE" };

/** @param {Code} code */
export function codeName({ symbol, symbol_dso, symbol_offset }) {
  return symbol ?? `${symbol_dso ?? "[unknown]"}+${symbol_offset ?? "?"}`;
}

/** @param {Field} field */
function fieldName({ type, field }) {
  return field ? `${type}.${field}` : type;
}

/** @param {{percent: number}} cost */
function costText(cost) {
  return `${cost.percent.toFixed(1)}%`;
}

/** @param {{percent: number}} cost */
export function costMeter(cost) {
  return meter(costText(cost), cost.percent / 100);
}

class MemorySheet {
  /**
   * @param {MemoryView} view
   * @param {MemoryEvent} event
   */
  constructor(view, event) {
    this.view = view;
    this.event = event;
  }

  /**
   * Rows after their shares and samples: the first few, and a button for the rest.
   * @template {Cost} Row
   * @param {string} label
   * @param {Row[]} rows
   * @param {Column<Row>[]} others
   */
  costs(label, rows, others, most = COSTLIEST) {
    const title = this.event.estimate ? "Est. time" : this.event.cost_unit === "cycles" ? "Latency" : "Share";
    /** @type {Column<Row>[]} */
    const columns = [
      { title, kind: "share", cell: (row) => row.samples > 0 && costMeter(row) },
      { title: "Samples", kind: "figure minor", cell: (row) => row.samples > 0 && grouped(row.samples) },
      ...others,
    ];
    const onclick = () => refill(element, table(label, columns, rows));
    const more = h("button", { className: "link muted", onclick }, `${rows.length - most} more`);
    const element = h("div", "overflow", table(label, columns, rows.slice(0, most)), rows.length > most && more);
    return rows.length > 0 && element;
  }

  /**
   * @param {string} label
   * @param {CodeCost[]} rows
   */
  code(label, rows) {
    const touched = (/** @type {CodeCost} */ { field, data }) => (field?.field ? fieldName(field) : data.description);
    return this.costs(label, rows, [
      { title: "Line", kind: "file", cell: (row) => clipped(row.srcline) },
      { title: "Function", kind: "half", cell: (row) => clipped(codeName(row)) },
      { title: "Mostly on", kind: "half", cell: (row) => clipped(touched(row)) },
      { title: "Level", kind: "file minor", cell: (row) => row.level !== "unknown" && clipped(this.level(row.level)) },
    ]);
  }

  /** @param {string} id */
  level(id) {
    return this.view.level_names[id] ?? id;
  }

  introduction() {
    const { name, mechanism, estimate, samples, cost, cost_unit, other_samples, biases } = this.event;
    const by = mechanism in MECHANISMS ? `, measured by ${MECHANISMS[mechanism]}` : "";
    const start = `${counted(samples, "sample")} of accesses to memory${by}`;
    /** @type {Record<string, string>} */
    const texts = {
      ns: `${costText(this.event)} of the time in user mode (${counted(samples, "sample")}) was at an access to memory. Each share is of all that time.`,
      cycles: `${start}, with ${amountOf(cost, "cycles")} of latency.`,
      samples: `${start}. None has a latency, so shares are of the samples.`,
      events: `${start}. Latencies were not recorded, so shares are of the event's count.`,
    };
    const others =
      other_samples > 0 && !estimate
        ? ` ${grouped(other_samples)} more touched no memory, or not in the way asked for, and are in no total.`
        : "";
    return [
      h("h2", "heading", name),
      h("p", "lead", texts[cost_unit], others),
      ...biases.map((bias) => note("warn", bias)),
    ];
  }

  /** @param {Layout} layout */
  layout({ type, size, members, ...cost }) {
    const lineSize = this.view.line_size;
    const padding = members.reduce((sum, member) => sum + (member.name === null ? member.size : 0), 0);
    const hottest = Math.max(...members.map((member) => member.percent), 1e-9);
    const map = h("div", { className: "struct", ariaHidden: "true" });
    for (const member of members.filter((it) => it.depth === 0)) {
      const title = `${member.name ?? "padding"}: ${costText(member)}`;
      const part = h("span", { className: member.name === null ? "padding" : "", title }, member.name);
      Object.assign(part.style, { left: `${(100 * member.offset) / size}%`, width: `${(100 * member.size) / size}%` });
      part.style.setProperty("--heat", `${(100 * member.percent) / hottest}%`);
      map.append(part);
    }
    const lines = (/** @type {Member} */ { offset, size }) => {
      const [first, last] = [offset, offset + Math.max(size, 1) - 1].map((at) => Math.floor(at / lineSize));
      return first === last ? `${first}` : `${first}–${last}`;
    };
    const name = (/** @type {Member} */ { depth, name, bits }) =>
      `${"\u2003".repeat(depth)}${name ?? "(padding)"}${bits ? `:${bits[1] - bits[0]}` : ""}`;
    const sizes = `${counted(size, "byte")} in ${counted(Math.ceil(size / lineSize), "cache line")}`;
    /** @type {Column<Member>[]} */
    const columns = [
      { title: "Offset", kind: "figure", cell: (row) => `${row.offset}` },
      { title: "Size", kind: "figure", cell: (row) => `${row.size}` },
      { title: "Cache line", kind: "figure minor", cell: lines },
      { title: "Member", kind: "half", cell: (row) => clipped(name(row)) },
      { title: "Type", kind: "half minor", cell: (row) => clipped(row.type) },
    ];
    const summary = h("p", "muted", `${costText(cost)}; ${sizes}, with ${counted(padding, "byte")} of padding.`);
    return card(`Layout of ${type}`, summary, map, this.costs(type, members, columns, 40));
  }

  /**
   * @param {string} title
   * @param {MemoryEvent["locked"]} subset
   */
  subset(title, subset) {
    const text = subset
      ? subset.samples
        ? `${costText(subset)} of all.`
        : "None was sampled."
      : "This kind of sample does not say.";
    return card(title, h("p", "muted", text), subset && this.code(title, subset.code));
  }

  /** @returns {Child[]} */
  all() {
    const { levels, code, data, without_address, fields, unattributed, layouts, pages, page_count, nodes } = this.event;
    const untyped = unattributed.files_without_types;
    const fix = untyped.length
      ? `; there is no debug information for ${untyped.slice(0, 3).join(", ")}${untyped.length > 3 ? " and others" : ""}`
      : "";
    const unmeasured = (/** @type {Level} */ row) =>
      this.event.cost_unit === "cycles" && row.median === null ? "; no miss measured" : "";
    const levelTable = this.costs(
      "Levels",
      levels,
      [
        { title: "Median cycles", kind: "figure", cell: (row) => row.median !== null && grouped(row.median) },
        { title: "99th", kind: "figure minor", cell: (row) => row.p99 !== null && grouped(row.p99) },
        {
          title: "Served by",
          kind: "wide",
          cell: (row) => clipped(`${row.operation}: ${this.level(row.level)}${unmeasured(row)}`),
        },
      ],
      Infinity,
    );
    const dataTable = this.costs("Data", data, [
      { title: "Data", kind: "wide", cell: (row) => clipped(row.description) },
    ]);
    const fieldTable = this.costs("Fields", fields, [
      { title: "Offset", kind: "figure", cell: (row) => `+${row.offset}` },
      { title: "Field", kind: "wide", cell: (row) => clipped(fieldName(row)) },
    ]);
    const pageTable = this.costs("Pages", pages, [
      { title: "Page", kind: "figure source", cell: (row) => row.address },
      { title: "Size", kind: "figure minor", cell: (row) => row.size !== null && bytes(row.size) },
      { title: "Mostly", kind: "wide", cell: (row) => clipped(row.data.description) },
    ]);
    const nodeTable = this.costs("Nodes", nodes, [
      { title: "From other nodes' CPUs", kind: "figure", cell: (row) => percent(row.from_other_nodes.cost, row.cost) },
      { title: "Node", kind: "wide", cell: (row) => `${row.node}` },
    ]);
    const subsets = [
      this.subset("TLB misses", this.event.tlb_misses),
      this.subset("Locked accesses", this.event.locked),
    ];
    const pair = (/** @type {Child[]} */ ...cards) => h("div", "pair", ...cards);
    return [
      ...this.introduction(),
      levels.some((row) => row.level !== "unknown") && card("Where the data came from", levelTable),
      card("Costliest code", this.code("Code", code)),
      pair(
        card(
          "Costliest data",
          dataTable,
          without_address.percent >= 0.1 && h("p", "muted", `${costText(without_address)} has no address.`),
        ),
        card(
          "Costliest fields",
          fieldTable,
          h("p", "muted", `${costText(unattributed)} could not be attributed to a type${fix}.`),
        ),
      ),
      ...layouts.map((layout) => this.layout(layout)),
      pair(
        pageTable && card(`Costliest of ${counted(page_count, "page")}`, pageTable),
        nodeTable && card("NUMA nodes of the data", nodeTable),
      ),
      ...(this.event.tlb_misses?.samples || this.event.locked?.samples ? subsets : [pair(...subsets)]),
    ];
  }
}

/**
 * @param {MemoryView} view
 * @returns {Child[]}
 */
export function memorySheet(view) {
  const sheets = view.events.flatMap((event) => new MemorySheet(view, event).all());
  return [view.estimate && note("warn", view.disclaimer), ...sheets, note("plain", WHOLE_RECORDING)];
}
