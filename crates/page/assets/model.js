// What the reader has chosen, and all that follows from it. Each part is worked out when a view first needs it.

/** @import { Selection, Weights } from "./sums.js" */
/** @import { Functions, Shaped } from "./shape.js" */
import { changeOf } from "./change.js";
import { remembered } from "./dom.js";
import { literally, nameFunctions, reshape } from "./shape.js";
import { figuresAt, markStacks, sumSubtrees, sumTotals, weigh } from "./sums.js";

/**
 * @typedef {object} Choices
 * @property {number} event
 * @property {Selection} selection
 * @property {number} naming
 * @property {boolean} foldsRecursion
 * @property {string[]} collapse
 * @property {number | null} focus one of the event's own functions, which outlasts a change of naming
 * @property {number | null} subject likewise, the function whose details are shown
 * @property {string} search
 * @property {boolean} isInverted
 * @property {boolean} comparesAmounts
 * @property {boolean} isDark
 */

/** @type {Selection} */
export const EVERYTHING = { range: null, tracks: null };

/**
 * Text in any case, or a regular expression between slashes.
 * @param {string} search
 */
export function searchPattern(search) {
  const source = /^\/(.+)\/$/.exec(search)?.[1];
  try {
    return source ? new RegExp(source) : new RegExp(literally(search), "i");
  } catch {
    return new RegExp(literally(search));
  }
}

export class Model {
  /** @type {Choices} */
  choices = {
    event: 0,
    selection: EVERYTHING,
    naming: 0,
    foldsRecursion: false,
    collapse: [],
    focus: null,
    subject: null,
    search: "",
    isInverted: false,
    comparesAmounts: false,
    isDark: matchMedia("(prefers-color-scheme: dark)").matches,
  };
  onChange = () => {};

  /** @type {Weights | undefined} */
  #lastWeights;
  #functions = remembered(nameFunctions);
  #shaped = remembered(reshape);
  #totals = remembered(sumTotals);
  #marks = remembered(markStacks);
  #weights = remembered(
    /** @type {(event: SampledEvent, shaped: Shaped, selection: Selection) => Weights} */
    (event, shaped, selection) => {
      this.#lastWeights = weigh(event, shaped, selection, this.#lastWeights);
      return this.#lastWeights;
    },
  );
  #matches = remembered(
    /** @type {(functions: Functions, search: string, subject: number) => Uint8Array} */
    ({ names }, search, subject) => {
      const pattern = searchPattern(search);
      const matches = new Uint8Array(names.length);
      for (let index = 0; index < names.length; index++) {
        matches[index] = Number(search ? pattern.test(names[index]) : index === subject);
      }
      return matches;
    },
  );

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.isDifference = page.sources.length > 1;
  }

  /** @param {Partial<Choices>} changes */
  choose(changes) {
    const forgotten = "event" in changes ? { selection: EVERYTHING, focus: null, subject: null } : {};
    this.choices = { ...this.choices, ...forgotten, ...changes };
    this.onChange();
  }

  /** @param {number} index into `functions`, or -1 for none */
  show(index) {
    this.choose({ subject: this.functions.first[index] ?? null });
  }

  get event() {
    return this.page.events[this.choices.event];
  }

  get functions() {
    return this.#functions(this.page, this.event, this.choices.naming);
  }

  get shaped() {
    const { foldsRecursion, focus, collapse } = this.choices;
    return this.#shaped(this.event, this.functions, foldsRecursion, focus, collapse);
  }

  get weights() {
    return this.#weights(this.event, this.shaped, this.choices.selection);
  }

  get hasSelection() {
    return Boolean(this.choices.selection.range || this.choices.selection.tracks);
  }

  /** What each recording's percentages are of. */
  get wholes() {
    return this.hasSelection ? [this.weights.selected[0]] : this.event.sides.map((side) => side.amount);
  }

  /** Pruning hides calls from totals, unless those that were taken before it apply. */
  get areTotalsLow() {
    const { naming, focus, collapse } = this.choices;
    return this.event.isPruned && (this.hasSelection || naming > 0 || focus !== null || collapse.length > 0);
  }

  /** For each function. */
  get totals() {
    return (!this.areTotalsLow && this.event.exactTotals) || this.#totals(this.weights);
  }

  /** The subject's total, which is quicker than every function's. */
  get subjectTotal() {
    const isQuick = !this.choices.search && (this.areTotalsLow || !this.event.isPruned);
    return (
      (isQuick && this.marked && sumSubtrees(this.weights, this.marked.bounds)) || figuresAt(this.totals, this.subject)
    );
  }

  /** An index into `functions`, or -1. */
  get subject() {
    return this.choices.subject === null ? -1 : this.functions.standIn[this.choices.subject];
  }

  /** Whether each function is one that is searched for or, with no search, the subject. */
  get matches() {
    const { search } = this.choices;
    return search || this.subject >= 0 ? this.#matches(this.functions, search, search ? -1 : this.subject) : null;
  }

  /** The stacks that have one of the `matches`. */
  get marked() {
    return this.matches && this.#marks(this.shaped, this.matches);
  }

  /** @param {Figures} figures */
  change(figures) {
    return changeOf(figures, this.event, this.choices.comparesAmounts);
  }
}
