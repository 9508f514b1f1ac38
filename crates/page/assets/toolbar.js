// Search, and the controls that make stacks readable.

/** @import { Model } from "./model.js" */
import { choice, h, refill } from "./dom.js";
import { shareMeter } from "./figures.js";
import { counted } from "./format.js";
import { NAMINGS } from "./shape.js";
import { sumSubtrees } from "./sums.js";

export class Toolbar {
  found = h("span", { className: "found", role: "status" });
  chips = h("span", "chips");

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.search = h("input", {
      type: "search",
      name: "search",
      placeholder: "Search: text or /regex/",
      ariaLabel: "Search functions",
      spellcheck: false,
      oninput: () => model.choose({ search: this.search.value, subject: null }),
    });
    /** @type {(name: "isInverted" | "foldsRecursion", text: string, title: string) => HTMLButtonElement} */
    const toggle = (name, text, title) => {
      const onclick = () => model.choose({ [name]: !model.choices[name] });
      return h("button", { className: "button", name, title, onclick }, text);
    };
    this.invert = toggle("isInverted", "Inverted", "Start from the functions that the samples were in");
    this.fold = toggle("foldsRecursion", "Fold recursion", "Count calls that repeat themselves once");
    const collapse = h("input", {
      name: "collapse",
      className: "pattern",
      placeholder: "Collapse, as std::*",
      ariaLabel: "Collapse a library or the functions of a pattern",
      spellcheck: false,
      onchange: () => {
        const pattern = collapse.value.trim();
        collapse.value = "";
        if (pattern) model.choose({ collapse: [...new Set([...model.choices.collapse, pattern])] });
      },
    });
    this.element = h(
      "div",
      "toolbar",
      this.search,
      this.found,
      this.chips,
      this.invert,
      this.fold,
      choice("Names", NAMINGS, (naming) => model.choose({ naming })),
      collapse,
      model.isDifference &&
        choice("Compare", ["Shares", "Amounts"], (it) => model.choose({ comparesAmounts: it === 1 })),
    );
  }

  update() {
    const { model } = this;
    const { functions, choices } = model;
    const { search, focus, collapse } = choices;
    this.invert.ariaPressed = String(choices.isInverted);
    this.fold.ariaPressed = String(choices.foldsRecursion);
    if (this.search.value !== search) this.search.value = search;
    refill(this.found, ...(search ? this.matched() : []));
    /** @type {(text: string, onclick: () => void) => HTMLElement} */
    const chip = (text, onclick) =>
      h(
        "button",
        { className: "chip", name: text, title: text, ariaLabel: `Undo ${text}`, onclick },
        h("span", "clipped", text),
        "×",
      );
    refill(
      this.chips,
      focus !== null &&
        chip(`Focus: ${functions.names[functions.standIn[focus]]}`, () => model.choose({ focus: null })),
      ...collapse.map((own) =>
        chip(`Collapse: ${own}`, () => model.choose({ collapse: collapse.filter((it) => it !== own) })),
      ),
    );
  }

  /** The share of the stacks that have a match, and how many functions are one. */
  matched() {
    const { weights, marked, matches, totals } = this.model;
    const [, first, , second] = totals;
    const count =
      matches?.reduce((sum, is, at) => sum + Number(is === 1 && (first[at] > 0 || second?.[at] > 0)), 0) ?? 0;
    return marked && count
      ? [shareMeter(this.model, sumSubtrees(weights, marked.bounds)), ` in ${counted(count, "function")}`]
      : ["No match"];
  }
}
