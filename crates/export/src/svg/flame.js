// @ts-check
// Zoom, search and keys for a flame graph. Names are only ever read and written as text.

/**
 * @typedef {object} Bar
 * @property {Element} element
 * @property {Element} text
 * @property {string} name
 * @property {string} facts
 * @property {number} row Zero for the root.
 * @property {number} start The weight of all that is to its left.
 * @property {number} weight
 * @property {Bar | undefined} parent
 * @property {Bar[]} children
 */

const HEAD = 72;
const ROW = 18;
const CHARACTER_WIDTH = 6.7;
const HINT = "Click to zoom. Keys: arrows move, Enter zooms, Esc goes back, / searches.";

/** @type {(id: string) => Element} */
const byId = (id) => /** @type {Element} */ (document.getElementById(id));
const page = document.documentElement;
const frameList = byId("frames");
const isInverted = page.dataset.inverted === "true";
const bars = readBars();
const barOf = new Map(bars.map((bar) => [bar.element, bar]));
const matched = /** @type {HTMLOutputElement} */ (control("output"));
const query = /** @type {HTMLInputElement} */ (control("input"));
const reset = /** @type {HTMLButtonElement} */ (control("button"));
let zoomed = bars[0];
let chosen = bars[0];

/** @returns {Bar[]} In preorder. */
function readBars() {
  /** @type {Bar[]} */
  const path = [];
  return Array.from(frameList.children, (element) => {
    const [row, start, weight] = (element.getAttribute("data-at") ?? "").split(" ").map(Number);
    const [name, facts] = (element.children[0].textContent ?? "").split("\n");
    const parent = path[row - 1];
    path[row] = { element, text: element.children[2], name, facts, row, start, weight, parent, children: [] };
    parent?.children.push(path[row]);
    return path[row];
  });
}

/** @param {string} name @returns {HTMLElement} */
function control(name) {
  return document.createElementNS("http://www.w3.org/1999/xhtml", name);
}

/** @param {string} name @param {number} pixels @returns {string} */
function fitted(name, pixels) {
  const room = Math.floor((pixels - 6) / CHARACTER_WIDTH);
  return room < 3 ? "" : name.length <= room ? name : `${name.slice(0, room - 1)}…`;
}

/** @param {Bar} outer @param {Bar} inner @returns {boolean} Whether one's samples include the other's. */
function covers(outer, inner) {
  return outer.row <= inner.row && outer.start <= inner.start && inner.start < outer.start + outer.weight;
}

/** @param {Bar} target @returns {void} */
function zoom(target) {
  zoomed = target;
  reset.disabled = target === bars[0];
  const pixels = 0.98 * page.getBoundingClientRect().width;
  for (const bar of bars) {
    const isOuter = bar.row < target.row && covers(bar, target);
    const isShown = isOuter || bar === target || covers(target, bar);
    bar.element.classList.toggle("hidden", !isShown);
    if (!isShown) continue;
    const isWhole = isOuter || bar === target;
    const share = isWhole ? 1 : bar.weight / target.weight;
    bar.element.classList.toggle("outer", isOuter);
    bar.element.classList.toggle("narrow", share * pixels < 3);
    bar.element.setAttribute("x", `${isWhole ? 0 : (100 * (bar.start - target.start)) / target.weight}%`);
    bar.element.setAttribute("width", `${100 * share}%`);
    bar.text.textContent = fitted(bar.name, share * pixels);
  }
  search();
}

/** Marks the frames that match, and says what share of the zoomed samples has any. @returns {void} */
function search() {
  const text = query.value.toLowerCase();
  /** @type {RegExp | undefined} */
  let pattern;
  try {
    pattern = new RegExp(query.value, "i");
  } catch {
    // A name such as `operator(` is still found as it is.
  }
  let [sum, end] = [0, 0];
  for (const bar of bars) {
    const isFound = text !== "" && bar.row > 0 && (bar.name.toLowerCase().includes(text) || !!pattern?.test(bar.name));
    bar.element.classList.toggle("found", isFound);
    if (isFound && covers(zoomed, bar) && bar.start >= end) [sum, end] = [sum + bar.weight, bar.start + bar.weight];
  }
  frameList.classList.toggle("searching", text !== "");
  const share = `${((100 * sum) / Math.max(zoomed.weight, 1)).toFixed(2)}% of ${zoomed.row > 0 ? "this frame" : "all"}`;
  matched.value = text === "" ? "" : page.dataset.partial === "true" ? `at least ${share}` : share;
}

/** @param {Bar | undefined} bar @returns {void} */
function describe(bar) {
  byId("details").textContent = bar ? `${bar.facts}: ${bar.name}` : HINT;
}

/** @param {Bar | undefined} bar @returns {void} */
function choose(bar) {
  if (!bar) return;
  chosen.element.classList.remove("chosen");
  chosen = bar;
  bar.element.classList.add("chosen");
  if (!covers(zoomed, bar)) zoom(bar);
  describe(bar);
  const y = Number(bar.element.getAttribute("y"));
  scrollTo(0, Math.min(Math.max(scrollY, y + 2 * ROW - innerHeight), y - HEAD));
}

/** @param {KeyboardEvent} event @returns {void} */
function press(event) {
  if (event.target === query) {
    if (event.key === "Escape") query.value = "";
    if (event.key === "Escape" || event.key === "Enter") query.blur();
    return search();
  }
  if (event.altKey || event.metaKey || (event.ctrlKey && event.key !== "f") || event.target === reset) return;
  const beside = bars.filter((bar) => bar.row === chosen.row && covers(zoomed, bar));
  const inwards = () => choose([...chosen.children].sort((a, b) => b.weight - a.weight).find(isShown));
  const outwards = () => choose(chosen.parent);
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    "/": () => query.focus(),
    f: event.ctrlKey ? () => query.focus() : undefined,
    Enter: () => zoom(chosen),
    Escape: () => zoom(bars[0]),
    ArrowLeft: () => choose(beside[beside.indexOf(chosen) - 1]),
    ArrowRight: () => choose(beside[beside.indexOf(chosen) + 1]),
    ArrowUp: isInverted ? outwards : inwards,
    ArrowDown: isInverted ? inwards : outwards,
  };
  const action = actions[event.key];
  if (action) event.preventDefault();
  action?.();
}

/** @param {Bar} bar @returns {boolean} */
function isShown(bar) {
  return !bar.element.classList.contains("hidden");
}

/** @param {Event} event @returns {Bar | undefined} */
function barAt(event) {
  return barOf.get(/** @type {Element} */ (/** @type {Element} */ (event.target).parentElement));
}

/** @returns {void} */
function addControls() {
  const [holder, form] = [document.createElementNS(page.namespaceURI, "foreignObject"), control("form")];
  for (const [key, to] of Object.entries({ x: "44%", y: "10", width: "55%", height: "34" })) holder.setAttribute(key, to);
  Object.assign(query, { type: "search", placeholder: "Search: text or pattern", ariaLabel: "Search", oninput: search });
  Object.assign(reset, { type: "button", textContent: "Reset zoom", onclick: () => zoom(bars[0]) });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.append(matched, query, reset);
  holder.append(form);
  byId("head").append(holder);
}

/** @returns {void} */
function fitWindow() {
  page.style.minHeight = `${innerHeight}px`;
  zoom(zoomed);
}

page.setAttribute("width", "100%");
page.classList.add("live");
addControls();
fitWindow();
describe(undefined);
frameList.addEventListener("mouseover", (event) => describe(barAt(event)));
frameList.addEventListener("mouseleave", () => describe(undefined));
frameList.addEventListener("click", (event) => {
  zoom(barAt(event) ?? zoomed);
  choose(zoomed);
});
addEventListener("keydown", press);
addEventListener("resize", fitWindow);
addEventListener("scroll", () => byId("head").setAttribute("transform", `translate(0 ${scrollY})`));
// Flames rise from the bottom, and the tallest are seldom the widest.
if (!isInverted) addEventListener("load", () => scrollTo(0, page.getBoundingClientRect().height));
