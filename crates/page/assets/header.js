// What was recorded and where, the choice of event and theme, and the list of keys.

/** @import { Model } from "./model.js" */
import { choice, h, refill } from "./dom.js";
import { amountOf, duration, grouped, signed } from "./format.js";

const KEYS = [
  ["/", "Search"],
  ["i", "Invert the flame graph"],
  ["r", "Fold recursion"],
  ["f", "Focus on the chosen function, or undo that"],
  ["1 – 9", "Choose a tab"],
  ["↑ ↓ ← →", "In the flame graph: move between frames"],
  ["Enter", "In the flame graph: zoom in"],
  ["Backspace", "In the flame graph: zoom out a step"],
  ["Esc", "Clear the search; in the flame graph, zoom all the way out"],
  ["?", "This list"],
];

export class Header {
  stats = h("dl", "stats");
  help = h(
    "dialog",
    { ariaLabel: "Keys" },
    h("h2", {}, "Keys"),
    h("dl", "fields", ...KEYS.flatMap(([key, text]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, text)])),
    h("button", { className: "button", onclick: () => this.help.close() }, "Close"),
  );

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    const { title, sources, events } = model.page;
    const { name, configuration, flags } = sources[sources.length - 1];
    const keys = new Map(configuration);
    const started = keys.get("run.started")?.replace(/T(\d\d:\d\d).*Z$/, " $1 UTC");
    const places = ["machine.hostname", "machine.cpu"].map((key) => keys.get(key));
    const origin = [model.isDifference ? keys.get("asked.command") : name !== title && name, ...places, started];
    const flagList = flags.length > 0 && h("p", "origin", "Made with ", h("code", {}, flags.join(" ")));
    const names = events.map((event) => event.name);
    const onclick = () => model.choose({ isDark: !model.choices.isDark });
    this.theme = h("button", {
      className: "icon theme",
      name: "theme",
      ariaLabel: "Dark theme",
      title: "Light or dark",
      onclick,
    });
    this.element = h(
      "header",
      {},
      h(
        "div",
        "titles",
        h("h1", { title }, title),
        h("p", "origin", model.isDifference && `${name}: `, origin.filter(Boolean).join(" · ")),
        flagList,
      ),
      events.length > 1 && choice("Event", names, (event) => model.choose({ event })),
      this.stats,
      h(
        "div",
        "actions",
        this.theme,
        h("button", { className: "icon", ariaLabel: "Keys", title: "Keys", onclick: () => this.help.showModal() }, "?"),
      ),
      this.help,
    );
  }

  update() {
    const { isDark } = this.model.choices;
    document.documentElement.style.colorScheme = isDark ? "dark" : "light";
    this.theme.ariaPressed = String(isDark);
    const stat = (/** @type {string[]} */ [label, text]) => h("div", {}, h("dt", {}, label), h("dd", {}, text));
    if (this.model.event) refill(this.stats, ...this.figures().map(stat));
  }

  figures() {
    const { event, page } = this.model;
    const amounts = event.sides.map((side) => amountOf(side.amount, event.unit)).join(" → ");
    const [old, now] = event.sides;
    return [
      [event.name, now && old.amount > 0 ? `${amounts} (${signed(100 * (now.amount / old.amount - 1))})` : amounts],
      ["samples", event.sides.map((side) => grouped(side.samples)).join(" → ")],
      ...(page.slices ? [["elapsed", duration(page.slices.count * page.slices.length)]] : []),
      ...(now ? [] : [[event.threads.length === 1 ? "thread" : "threads", grouped(event.threads.length)]]),
    ];
  }
}
