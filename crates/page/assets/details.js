// The panel beside the views: a function's callers, callees and lines or, until one is chosen, the hottest functions.

/** @import { Child } from "./dom.js" */
/** @import { Model } from "./model.js" */
import { breakable, h, note, refill, remembered } from "./dom.js";
import { facts, importance, shareMeter, shortFunctionButton, spelledOut } from "./figures.js";
import { grouped } from "./format.js";
import { figuresAt, largest, sumCalls, sumLines } from "./sums.js";

const HOTTEST = 20;
const NEIGHBOURS = 8;

export class Details {
  element = h("aside", { className: "details card", ariaLabel: "Details", tabIndex: -1 });
  /** The lists that the reader has made longer, and their lengths. @type {Map<string, number>} */
  lengths = new Map();
  shown = -1;
  #calls = remembered(sumCalls);
  #lines = remembered(sumLines);

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
  }

  update() {
    const { subject, choices, isDifference } = this.model;
    if (subject !== this.shown) {
      this.lengths.clear();
      this.element.scrollTop = 0;
    }
    this.shown = subject;
    if (subject >= 0) return refill(this.element, ...this.aboutFunction(subject));
    const title = choices.search
      ? "Matches, by total"
      : isDifference
        ? "Largest changes, by own share"
        : "Hottest functions, by own share";
    const list = this.list(
      title,
      choices.search ? this.model.totals : this.model.weights.own,
      HOTTEST,
      (it) => shortFunctionButton(this.model, it),
      this.model.matches,
    );
    refill(this.element, list || h("p", "empty", "No functions to show."));
  }

  /**
   * @param {string} title
   * @param {Channels} sums
   * @param {number} length
   * @param {(index: number) => Child} label
   * @param {Uint8Array | null} isWanted
   */
  list(title, sums, length, label, isWanted = null) {
    const most = this.lengths.get(title) ?? length;
    const key = importance(this.model, sums);
    const [, first, , second] = sums;
    const isListed = (/** @type {number} */ at) => (first[at] > 0 || second?.[at] > 0) && (!isWanted || isWanted[at]);
    const { indices, all } = largest(first.length, most, (at) => (isListed(at) ? key(at) : NaN));
    const items = indices.map((at) => h("li", {}, shareMeter(this.model, figuresAt(sums, at)), label(at)));
    const onclick = () => {
      this.lengths.set(title, most * 4);
      this.update();
    };
    const more =
      all > most && h("button", { className: "link muted", name: title, onclick }, `${grouped(all - most)} more`);
    return all > 0 && h("section", { ariaLabel: title }, h("h3", {}, title), h("ul", {}, ...items), more);
  }

  /**
   * @param {number} subject
   * @returns {Child[]}
   */
  aboutFunction(subject) {
    const { model } = this;
    const { functions, weights, event, choices } = model;
    const { callers, callees } = this.#calls(weights, subject);
    const file = functions.files[subject];
    /** @type {(name: string, text: string, title: string, onclick: () => void) => HTMLElement} */
    const action = (name, text, title, onclick) =>
      h("button", { className: "button clipped", name, title, onclick }, text);
    const focus = () => model.choose({ focus: choices.subject });
    const collapse = () => model.choose({ collapse: [...new Set([...choices.collapse, file])] });
    const close = h(
      "button",
      { className: "icon", name: "close", ariaLabel: "Close the details", onclick: () => model.show(-1) },
      "×",
    );
    const button = (/** @type {number} */ index) => shortFunctionButton(model, index);
    const line = (/** @type {number} */ index) => {
      const [place, , text] = event.lines[index - 1] ?? ["no source line"];
      return h(
        "span",
        { className: "clipped", title: `${place} ${text ?? ""}` },
        `${place} `,
        text && h("code", "muted", text),
      );
    };
    const lines = event.lines.length > 0 ? this.#lines(event, weights, subject).sums : null;
    return [
      h("div", "details-head", h("h2", "name", ...breakable(functions.names[subject])), close),
      h("p", "muted name", file),
      facts([
        ...spelledOut(model, "Own", figuresAt(weights.own, subject)),
        ...spelledOut(model, model.areTotalsLow ? "Total ≥" : "Total", model.subjectTotal),
      ]),
      h(
        "div",
        "actions",
        action("focus", "Focus", "Only stacks through this function, from there on", focus),
        file && action("collapse", `Collapse ${file}`, "Show only the way into this file", collapse),
      ),
      this.list("Called by", callers, NEIGHBOURS, button),
      this.list("Calls", callees, NEIGHBOURS, button),
      lines?.[1].some((samples, index) => index > 0 && samples > 0) && this.list("Hot lines", lines, NEIGHBOURS, line),
      event.isPruned && note("plain", "Callers and callees lack the calls that [rare calls] stands for."),
    ];
  }
}
