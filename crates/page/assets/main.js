// Putting the page together.

/** @import { Tab } from "./tabs.js" */
import { configurationSheet, differenceBanner, eventView, trustSheet, warningCount } from "./about.js";
import { Details } from "./details.js";
import { h, note, still } from "./dom.js";
import { Flame } from "./flame.js";
import { counted } from "./format.js";
import { functionsView } from "./functions.js";
import { Header } from "./header.js";
import { linesView } from "./lines.js";
import { memorySheet } from "./memory.js";
import { Model } from "./model.js";
import { sharingSheet } from "./sharing.js";
import { Tabs } from "./tabs.js";
import { Timeline } from "./timeline.js";
import { Toolbar } from "./toolbar.js";
import { hideTooltip, TOOLTIP } from "./tooltip.js";
import { unpack } from "./unpack.js";

/**
 * @param {Model} model
 * @returns {Tab[]}
 */
function tabsOf(model) {
  const { page } = model;
  const { memory, sharing } = page;
  const hasEvents = page.events.length > 0;
  const warnings = warningCount(page);
  /** @type {(Tab | false | null | undefined)[]} */
  const tabs = [
    hasEvents && { id: "flame", title: "Flame graph", view: new Flame(model), isOfStacks: true },
    hasEvents && { id: "functions", title: "Functions", view: functionsView(model), isOfStacks: true },
    hasEvents &&
      !model.isDifference && { id: "lines", title: "Source lines", view: linesView(model), isOfStacks: true },
    memory && {
      id: "memory",
      title: "Memory",
      view: still(() => memorySheet(memory)),
      badge: memory.estimate && "estimate",
    },
    sharing && {
      id: "sharing",
      title: "Cache lines",
      view: still(() => sharingSheet(sharing)),
      badge: sharing.estimate && "estimate",
    },
    hasEvents && { id: "event", title: "Event", view: eventView(model) },
    { id: "trust", title: "Trust", view: still(() => trustSheet(page)), badge: warnings > 0 && `${warnings}` },
    { id: "configuration", title: "Configuration", view: still(() => configurationSheet(page)) },
  ];
  return tabs.filter((tab) => !!tab);
}

/**
 * The trust summary's first line, which is on every tab.
 * @param {Page} page
 * @param {() => void} onclick
 */
function trustLine(page, onclick) {
  const warnings = warningCount(page);
  const isCut = page.sources.some((source) => !source.isComplete);
  const notes = [
    page.events.some((event) => event.isEstimate) && "Estimate",
    isCut && "Incomplete recording",
    page.cuts.length > 0 && "Rare calls pruned",
    warnings > 0 && counted(warnings, "warning"),
  ];
  const text =
    [...notes, page.sources.length === 1 && page.sources[0].trust].filter(Boolean).join(" · ") || "No warnings";
  return h(
    "button",
    { className: `trust ${warnings ? "warn" : "good"}`, name: "trust", title: text, onclick },
    h("span", "clipped", text),
  );
}

/** @param {Page} page */
function start(page) {
  const model = new Model(page);
  const [header, toolbar, details] = [new Header(model), new Toolbar(model), new Details(model)];
  const timeline = model.isDifference ? null : new Timeline(model);
  const all = tabsOf(model);
  const wanted = page.opensOnMemory ? "memory" : page.sources.every((it) => it.hasStacks) ? "flame" : "functions";
  const tabs = new Tabs(all, all.find((tab) => tab.id === wanted) ?? all[0], update);
  const stage = h("div", "stage card", toolbar.element, h("div"));
  const workspace = h("div", "workspace", timeline?.element, stage, details.element);
  const panel = h("div", { id: "panel", role: "tabpanel" });

  function update() {
    const { id, view, isOfStacks } = tabs.current;
    if (isOfStacks && stage.lastChild !== view.element) stage.lastChild?.replaceWith(view.element);
    const content = isOfStacks ? workspace : view.element;
    if (panel.firstChild !== content) panel.replaceChildren(content);
    panel.setAttribute("aria-labelledby", `tab-${id}`);
    panel.tabIndex = isOfStacks ? -1 : 0;
    toolbar.invert.hidden = id !== "flame";
    hideTooltip();
    for (const part of isOfStacks ? [header, tabs, toolbar, details, timeline, view] : [header, tabs, view])
      part?.update();
  }

  /** @type {Record<string, () => void>} */
  const ofStacks = {
    "/": () => {
      toolbar.search.focus();
      toolbar.search.select();
    },
    i: () => tabs.current.id === "flame" && toolbar.invert.click(),
    r: () => toolbar.fold.click(),
    f: () => model.choose({ focus: model.choices.focus === model.choices.subject ? null : model.choices.subject }),
    Escape: () => model.choose({ search: "", subject: null }),
  };
  document.onkeydown = (event) => {
    const isTyping = /** @type {Element} */ (event.target).matches("input:not([type=checkbox]), select, dialog *");
    if (isTyping || event.defaultPrevented || event.ctrlKey || event.altKey || event.metaKey) return;
    if (event.key === "?") header.help.showModal();
    else if (/^[1-9]$/.test(event.key)) tabs.open(Number(event.key) - 1);
    else if (tabs.current.isOfStacks && event.key in ofStacks) ofStacks[event.key]();
    else return;
    event.preventDefault();
  };

  const openTrust = () => tabs.open(all.findIndex((tab) => tab.id === "trust"));
  const bar = h("nav", "bar", tabs.element, trustLine(page, openTrust));
  const banner =
    model.isDifference &&
    h("div", "banner", differenceBanner(page), ...(page.notes ?? []).map((text) => note("warn", text)));
  document.body.replaceChildren(header.element, h("main", {}, banner, bar, panel), TOOLTIP);
  model.onChange = update;
  matchMedia("(prefers-color-scheme: dark)").onchange = ({ matches }) => model.choose({ isDark: matches });
  update();
  let size = [panel.clientWidth, panel.clientHeight].join();
  new ResizeObserver(() => {
    const now = [panel.clientWidth, panel.clientHeight].join();
    if (now !== size) requestAnimationFrame(update);
    size = now;
  }).observe(panel);
  performance.mark("drawn");
}

try {
  start(await unpack(document.getElementById("data")?.textContent ?? ""));
} catch (error) {
  const advice = "The file may have been cut short or changed on its way, or this browser may be older than 2024.";
  document.body.replaceChildren(note("warn", `This profile cannot be shown. ${advice}`));
  throw error;
}
