// The event's definition, the trust summary and the configuration.

/** @import { Child } from "./dom.js" */
/** @import { Model } from "./model.js" */
import { card, h, note, prose, refill } from "./dom.js";
import { counted } from "./format.js";
import { table } from "./table.js";

const RELEVANCES = {
  measurement: "These differ, and can change a measurement",
  label: "These say what was run, and where",
  unrecorded: "Only one file stores these, so they may differ",
  incidental: "These may differ between any two runs",
};

/** @param {Page} page */
export function warningCount({ sources, cuts }) {
  return sources.reduce((sum, it) => sum + it.findings.length + it.warnings.length + it.caveats.length, cuts.length);
}

/**
 * @param {Model} model
 * @returns {View}
 */
export function eventView(model) {
  const element = h("div", "sheet");
  const update = () => {
    const { name, definition } = model.event;
    const rows = definition.flatMap(([label, text]) => [label && h("dt", {}, label), h("dd", {}, ...prose(text))]);
    refill(
      element,
      card(name, rows.length ? h("dl", "fields", ...rows) : h("p", "muted", "Nothing more is known of it.")),
    );
  };
  return { element, update };
}

/**
 * @param {Page} page
 * @returns {Child[]}
 */
export function trustSheet({ sources, cuts, lineWarnings = [] }) {
  const sentence = (/** @type {string} */ text) => (text.endsWith(".") ? text : `${text}.`);
  const ofSource = (/** @type {Source} */ { name, trust, findings, warnings, caveats, isComplete }) =>
    card(
      name,
      h("ul", "tiles", ...trust.split("; ").map((part) => h("li", {}, part))),
      !isComplete && note("warn", "Part of the recording could not be read, so every figure may be too low."),
      ...findings.map(([problem, fix]) =>
        h("p", "note warn", h("strong", {}, ...prose(problem)), "; ", ...prose(sentence(fix))),
      ),
      ...warnings.map((text) => note("warn", sentence(text))),
      ...caveats.map((text) => note("warn", `When this was recorded: ${sentence(text)}`)),
      findings.length + warnings.length + caveats.length === 0 &&
        note("good", "Nothing is known to be missing or skewed."),
    );
  const noise =
    "A change is marked ≈ if sampling could explain it, allowing for how many functions are compared. " +
    "That is all that two recordings can tell: runs also vary for other reasons, which `tachy compare` measures.";
  return [
    ...sources.map(ofSource),
    cuts.length > 0 && card("Left out of this page", ...cuts.map((text) => note("warn", sentence(text)))),
    lineWarnings.length > 0 && card("Source lines", ...lineWarnings.map((text) => note("plain", sentence(text)))),
    sources.length > 1 && card("Noise", h("p", {}, ...prose(noise))),
  ];
}

/**
 * @param {Page} page
 * @param {Difference[]} differences
 */
function differenceTable({ sources: [old, now] }, differences) {
  /** @type {(value: string | null, row: Difference) => string} */
  const shown = (value, row) => value ?? (row.relevance === "unrecorded" ? "(not stored)" : "(none)");
  return table(
    "Differences",
    [
      { title: "Key", kind: "source", cell: (row) => row.key },
      { title: old.name, kind: "value", cell: (row) => shown(row.first, row) },
      { title: now.name, kind: "value", cell: (row) => shown(row.second, row) },
    ],
    differences,
  );
}

/**
 * What a difference leads with.
 * @param {Page} page
 */
export function differenceBanner(page) {
  const differences = page.differences ?? [];
  const relevant = differences.filter((it) => it.relevance === "measurement");
  if (relevant.length === 0) {
    const start = differences.some((it) => it.relevance === "unrecorded")
      ? "Of what both files store, nothing"
      : "Nothing";
    return note("good", `${start} differs in the configuration that is known to change a measurement.`);
  }
  const summary = h(
    "summary",
    {},
    `The configurations differ in ${counted(relevant.length, "setting")} that can change a measurement`,
  );
  return h(
    "details",
    { className: "note warn", open: true },
    summary,
    h("div", { className: "short", tabIndex: 0 }, differenceTable(page, relevant)),
  );
}

/**
 * @param {Page} page
 * @returns {Child[]}
 */
export function configurationSheet(page) {
  const differing = Object.entries(RELEVANCES).map(([relevance, title]) => {
    const rows = (page.differences ?? []).filter((it) => it.relevance === relevance);
    return rows.length > 0 && card(title, h("div", "overflow", differenceTable(page, rows)));
  });
  const { name, configuration } = page.sources[page.sources.length - 1];
  /** @type {Map<string, HTMLElement[]>} */
  const sections = new Map();
  for (const [key, value] of configuration) {
    const [section] = key.split(".");
    if (!sections.has(section)) sections.set(section, []);
    sections.get(section)?.push(h("dt", {}, key.slice(section.length + 1)), h("dd", {}, value));
  }
  const cards = [...sections].map(([section, rows]) => card(section, h("dl", "fields keys", ...rows)));
  return [...differing, page.differences && h("h2", "heading", `All of ${name}`), h("div", "columns", ...cards)];
}
