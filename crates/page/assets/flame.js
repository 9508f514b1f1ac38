// The flame graph. Its canvas is only as tall as its window, and rows are laid out only as far as they are scrolled to.

/** @import { Box } from "./boxes.js" */
/** @import { Branch, Branches } from "./branches.js" */
/** @import { Model } from "./model.js" */
/** @import { Shaped } from "./shape.js" */
import { layOut, paintBox, ROW_HEIGHT } from "./boxes.js";
import { Downward, figuresOf, Upward } from "./branches.js";
import { changeColor, DARK_INKS, LIGHT_INKS, shade, tintsOf } from "./colors.js";
import { blank, breakable, h, refill, remembered } from "./dom.js";
import { facts, spelledOut } from "./figures.js";
import { grouped, percent, signed } from "./format.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const ROWS_AHEAD = 6;

export class Flame {
  canvas = h("canvas", { ariaHidden: "true" });
  spacer = h("div", {}, this.canvas);
  window = h(
    "div",
    {
      className: "flame",
      tabIndex: 0,
      role: "application",
      ariaLabel: "Flame graph. Arrows move, Enter zooms in, Backspace zooms out.",
    },
    this.spacer,
  );
  legend = h("div", "legend");
  spoken = h("p", { className: "unseen", role: "status" });
  unzoom = h(
    "button",
    { className: "button", name: "unzoom", onclick: () => this.zoomTo(this.branches.root) },
    "Zoom out",
  );
  element = h("div", "flame-view", this.window, h("div", "flame-foot", this.legend, this.unzoom), this.spoken);
  /** @type {Box[][]} */
  rows = [];
  /** @type {Branch | undefined} */
  root;
  /** @type {Branch | undefined} */
  zoom;
  /** Where the keyboard is. @type {Branch | undefined} */
  cursor;
  #tints = remembered(tintsOf);
  #downward = remembered((/** @type {Shaped} */ shaped) => new Downward(shaped));
  #upward = remembered((/** @type {Shaped} */ shaped) => new Upward(shaped));

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.window.onscroll = () => this.draw();
    this.window.onkeydown = (key) => this.press(key);
    this.window.onfocus = this.window.onblur = () => this.draw();
    this.canvas.onpointermove = (pointer) => this.hover(pointer);
    this.canvas.onpointerleave = hideTooltip;
    this.canvas.onclick = (pointer) => {
      const branch = this.boxAt(pointer)?.branch;
      if (branch) this.zoomTo(branch);
    };
  }

  /** @returns {Branches} */
  get branches() {
    const { shaped, weights, choices } = this.model;
    const branches = choices.isInverted ? this.#upward(shaped) : this.#downward(shaped);
    branches.weigh(weights);
    return branches;
  }

  /** @param {Branch} branch */
  name(branch) {
    const all = this.model.hasSelection ? "selected samples" : "all samples";
    return this.model.functions.names[branch.frame] ?? (this.model.choices.focus === null ? all : "samples in focus");
  }

  /** @param {Branch} branch */
  describe(branch) {
    return spelledOut(this.model, this.model.isDifference ? "Change" : "Here", figuresOf(this.branches, branch));
  }

  /** @param {Branch} branch */
  zoomTo(branch) {
    if (branch.depth === 0) this.window.scrollTop = 0;
    if (branch.depth === 0 && document.activeElement === this.unzoom) this.window.focus();
    this.zoom = branch;
    hideTooltip();
    this.moveTo(branch);
  }

  /** @param {Branch} branch */
  moveTo(branch) {
    this.cursor = branch;
    this.spoken.textContent = `${this.name(branch)}. ${this.describe(branch).flat().join(" ")}`;
    const { scrollTop, clientHeight } = this.window;
    const top = branch.depth * ROW_HEIGHT;
    this.window.scrollTop = Math.min(top, Math.max(scrollTop, top + 3 * ROW_HEIGHT - clientHeight));
    this.model.show(branch.frame);
  }

  /** @param {MouseEvent} pointer */
  boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.window.scrollTop) / ROW_HEIGHT)];
    return row?.find(({ left, width }) => left <= offsetX && offsetX < left + width);
  }

  /** @param {MouseEvent} pointer */
  hover(pointer) {
    const box = this.boxAt(pointer);
    this.canvas.style.cursor = box?.branch ? "pointer" : "";
    if (!box) return hideTooltip();
    if (!box.branch)
      return showTooltip(pointer, "Calls too narrow to draw. Zoom in, or look in the list beside the graph.");
    const file = h("div", "muted", this.model.functions.files[box.branch.frame]);
    showTooltip(
      pointer,
      h("strong", "name", ...breakable(this.name(box.branch))),
      file,
      facts(this.describe(box.branch)),
    );
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { cursor, zoom } = this;
    if (!cursor || !zoom || event.altKey || event.ctrlKey || event.metaKey) return;
    const row = (/** @type {number} */ depth) => (this.rows[depth] ?? []).flatMap((box) => box.branch ?? []);
    const beside = (/** @type {number} */ step) => row(cursor.depth)[row(cursor.depth).indexOf(cursor) + step];
    /** @type {Record<string, Branch | null | undefined>} */
    const moves = {
      ArrowUp: cursor.parent,
      ArrowDown: row(cursor.depth + 1).find((branch) => branch.parent === cursor),
      ArrowLeft: beside(-1),
      ArrowRight: beside(1),
    };
    /** @type {Record<string, Branch | null | undefined>} */
    const zooms = { Enter: cursor, " ": cursor, Backspace: zoom.parent, Escape: this.root, Home: this.root };
    if (!(event.key in moves || event.key in zooms)) return;
    event.preventDefault();
    const [move, next] = [moves[event.key], zooms[event.key]];
    if (move) this.moveTo(move);
    if (next) this.zoomTo(next);
  }

  update() {
    const { page, event, choices, isDifference } = this.model;
    const { isDark } = choices;
    const measure = choices.comparesAmounts ? "amount" : "share";
    const changes = /** @type {const} */ ([
      [`${measure} grew`, 10, false],
      [`${measure} shrank`, -10, false],
      ["within sampling noise", 0, true],
    ]);
    const keys = isDifference
      ? changes.map(([name, points, isNoise]) => [name, changeColor({ points, isNoise }, isDark)])
      : this.#tints(page, event).legend.map(([name, tint]) => [name, shade(tint, 1, isDark)]);
    const swatches = keys.map(([name, color]) => {
      const swatch = h("span", "key", h("span", "clipped", name));
      swatch.style.setProperty("--key", color);
      return swatch;
    });
    const hasStacks = page.sources.every((source) => source.hasStacks);
    refill(
      this.legend,
      ...swatches,
      isDifference && h("span", {}, "Widths are the mean of both recordings."),
      !hasStacks && h("span", {}, "There are no call stacks; record with -g."),
    );
    this.draw();
  }

  draw() {
    const { branches, model } = this;
    const { clientWidth, clientHeight, scrollTop } = this.window;
    if (clientWidth === 0) return;
    const [first, , second] = branches.before;
    const ratio = model.choices.comparesAmounts ? 1 : model.wholes[0] / Math.max(model.wholes[1], 1);
    const size = (/** @type {Branch} */ { start, end }) =>
      first[end] - first[start] + (second ? ratio * (second[end] - second[start]) : 0);
    if (this.root !== branches.root) this.root = this.zoom = this.cursor = branches.root;
    let zoom = this.zoom ?? branches.root;
    while (zoom.parent && size(zoom) === 0) zoom = zoom.parent;
    const lastRow = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT);
    this.rows = layOut(branches, size, zoom, clientWidth, lastRow + ROWS_AHEAD);
    const { cursor } = this;
    if (!cursor || !this.rows[cursor.depth]?.some((box) => box.branch === cursor)) this.cursor = zoom;
    this.unzoom.disabled = zoom.depth === 0;
    this.spacer.style.height = `${Math.max(this.rows.length * ROW_HEIGHT, clientHeight)}px`;
    this.canvas.style.height = `${clientHeight}px`;
    this.paint(blank(this.canvas, clientWidth, clientHeight), zoom, lastRow);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Branch} zoom
   * @param {number} lastRow
   */
  paint(context, zoom, lastRow) {
    const { model, branches } = this;
    const { functions, subject, wholes, isDifference } = model;
    const { isDark, search } = model.choices;
    const [inks, tints] = [isDark ? DARK_INKS : LIGHT_INKS, this.#tints(model.page, model.event)];
    const matches = search ? model.matches : null;
    const { scrollTop } = this.window;
    const showsCursor = this.window.matches(":focus-visible");
    for (let depth = Math.floor(scrollTop / ROW_HEIGHT); depth < Math.min(lastRow, this.rows.length); depth++) {
      for (const box of this.rows[depth]) {
        const { branch } = box;
        const top = depth * ROW_HEIGHT - Math.round(scrollTop);
        const frame = branch?.frame ?? -1;
        const figures = branch ? figuresOf(branches, branch) : [];
        const change = branch && isDifference && model.change(figures);
        const isDim = frame < 0 || (matches ? !matches[frame] : depth < zoom.depth && !isDifference);
        const color = () => (change ? changeColor(change, isDark) : tints.color(functions.first[frame], isDark));
        paintBox(context, box, top, {
          fill: isDim ? inks.dim : matches && !change ? inks.match : color(),
          ink: isDim ? inks.dimText : inks.text,
          name: branch ? this.name(branch) : box.width > 120 ? `${grouped(box.count ?? 0)} narrower` : "",
          figure: !branch
            ? null
            : () => (change ? `${change.isNoise ? "≈ " : ""}${signed(change.points)}` : percent(figures[0], wholes[0])),
          isOutlined: frame >= 0 && (frame === subject || Boolean(change && matches?.[frame])),
        });
        if (!showsCursor || branch !== this.cursor) continue;
        context.save();
        Object.assign(context, { strokeStyle: inks.mark, lineWidth: 3 });
        context.strokeRect(Math.round(box.left) + 1.5, top + 1.5, Math.max(0, box.width - 4), ROW_HEIGHT - 4);
        context.restore();
      }
    }
  }
}
