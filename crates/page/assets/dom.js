// Making elements. Text only ever enters the page as text nodes and properties, never as markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties or only its classes
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  element.append(...present(children));
  return Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
}

/** @param {Child[]} children */
function present(children) {
  return /** @type {(Node | string)[]} */ (children.filter((child) => child));
}

/**
 * Replaces an element's children. If one had the focus, it goes to the new button of that name, or else the element.
 * @param {HTMLElement} element
 * @param {...Child} children
 */
export function refill(element, ...children) {
  const focused = document.activeElement;
  const hadFocus = focused !== element && element.contains(focused);
  element.replaceChildren(...present(children));
  if (!hadFocus || focused === document.activeElement) return;
  const successor = [...element.querySelectorAll("button")].find((it) => it.name === focused?.getAttribute("name"));
  if (!successor) element.tabIndex = -1;
  (successor ?? element).focus({ preventScroll: true });
}

/**
 * A sentence, in which backticks mark code.
 * @param {string} text
 */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/**
 * A long name, which wraps between the parts of its path.
 * @param {string} name
 */
export function breakable(name) {
  const parts = name.split(/(?<=::|<)/);
  return parts.length > 500 ? [name] : parts.flatMap((part) => [part, h("wbr")]);
}

/**
 * @param {string} label
 * @param {string[]} options
 * @param {(index: number) => void} choose
 */
export function choice(label, options, choose) {
  const select = h("select", { name: label.toLowerCase() }, ...options.map((option) => h("option", {}, option)));
  select.onchange = () => choose(select.selectedIndex);
  return h("label", "choice", h("span", {}, label), select);
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function card(title, ...children) {
  return h("section", "card", h("h2", {}, title), ...children);
}

/**
 * @param {"warn" | "good" | "plain"} tone
 * @param {string} text
 */
export function note(tone, text) {
  return h("p", `note ${tone}`, ...prose(text));
}

/**
 * A view that is made when it is first shown, and never changes.
 * @param {() => Child[]} make
 * @returns {View}
 */
export function still(make) {
  const element = h("div", "sheet");
  return { element, update: () => element.firstChild || refill(element, ...make()) };
}

/**
 * Clears a canvas, and gives it a pixel for each of the screen's.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function blank(canvas, width, height) {
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

/**
 * A function that works again only when one of its arguments is another than last time.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...all: Arguments) => Result} work
 * @returns {(...all: Arguments) => Result}
 */
export function remembered(work) {
  /** @type {[Arguments, Result] | undefined} */
  let last;
  return (...all) => {
    if (!last || last[0].some((argument, index) => argument !== all[index])) last = [all, work(...all)];
    return last[1];
  };
}
