// Samples over time, for each thread. What is selected here filters the views below.

/** @import { Model } from "./model.js" */
/** @import { TrackRow } from "./tracks.js" */
import { DARK_INKS, LIGHT_INKS } from "./colors.js";
import { blank, choice, h, refill, remembered } from "./dom.js";
import { amountOf, counted, duration, percent } from "./format.js";
import { EVERYTHING } from "./model.js";
import { channels } from "./sums.js";
import { markBars, ROW_KINDS, trackBars, trackRows } from "./tracks.js";

const OVERVIEW_HEIGHT = 34;
const TRACK_HEIGHT = 18;
const LEAST_BAR_WIDTH = 4;
/** Bars of fewer samples than this show chance, not activity. */
const LEAST_SAMPLES_IN_A_BAR = 8;
/** With more cells than this, the views follow a drag only when it ends. */
const MOST_CELLS_WHILE_DRAGGING = 50_000;

export class Timeline {
  rowKind = 0;
  overview = h("canvas", { className: "overview", ariaHidden: "true" });
  axis = h("div", { className: "axis", ariaHidden: "true" });
  list = h("div");
  shades = [h("div", "shade"), h("div", "shade")];
  marks = h("span", "key marked");
  status = h("span", { className: "status", role: "status" });
  /** @type {{box: HTMLInputElement, canvas: HTMLCanvasElement}[]} */
  tracks = [];
  #rows = remembered(trackRows);
  #bars = remembered(trackBars);
  #marked = remembered(markBars);
  #list = remembered((/** @type {TrackRow[]} */ rows) => this.list.replaceChildren(...this.makeTracks(rows)));
  #draw = remembered(this.draw.bind(this));

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.slices = model.page.slices ?? { length: 0, count: 1 };
    this.ends = ["from", "to"].map((name) =>
      h("input", { type: "number", name, min: "0", step: "any", onchange: () => this.takeTypedRange() }),
    );
    const onclick = () => model.choose({ selection: EVERYTHING });
    this.clear = h("button", { className: "button", name: "clear", onclick }, "Clear");
    const rowKinds = choice("Rows", ROW_KINDS, (kind) => {
      this.rowKind = kind;
      model.choose({ selection: { ...model.choices.selection, tracks: null } });
    });
    const [from, to] = this.ends.map((end, index) => h("label", "choice", h("span", {}, index ? "to" : "From"), end));
    const times =
      model.page.slices &&
      h("span", { className: "times", title: `In steps of ${duration(this.slices.length)}` }, from, to, "s");
    const top = h("div", "track top", rowKinds, h("div", "plot", this.axis, this.overview));
    const body = h("div", "tracks-body", top, this.list, h("div", "shades", ...this.shades));
    if (model.page.slices) body.onpointerdown = (down) => this.drag(body, down);
    const head = h("div", "timeline-head", this.status, this.marks, times, this.clear);
    this.element = h("section", { className: "timeline card", ariaLabel: "Timeline" }, head, h("div", "tracks", body));
  }

  /** @param {TrackRow[]} rows */
  makeTracks(rows) {
    const onchange = () => {
      const tracks = new Uint8Array(this.model.event.threads.length);
      const chosen = rows.filter((_, index) => this.tracks[index].box.checked);
      for (const track of chosen.flatMap((row) => row.tracks)) tracks[track] = 1;
      this.model.choose({ selection: { ...this.model.choices.selection, tracks: chosen.length ? tracks : null } });
    };
    this.tracks = rows.map(() => ({
      box: h("input", { type: "checkbox", name: "track", onchange }),
      canvas: h("canvas", { ariaHidden: "true" }),
    }));
    return rows.map(({ name, detail, amount }, index) => {
      const { box, canvas } = this.tracks[index];
      const share = h("span", "portion", percent(amount, this.model.event.sides[0].amount));
      const label = h("label", { title: name }, box, h("span", "clipped", name), h("span", "muted", detail), share);
      return h("div", "track", label, h("div", "plot", canvas));
    });
  }

  /**
   * @param {number} first
   * @param {number} last
   */
  select(first, last) {
    const isPart = first < last && last - first < this.slices.count;
    this.model.choose({ selection: { ...this.model.choices.selection, range: isPart ? [first, last] : null } });
  }

  /** @param {number} slice */
  within(slice) {
    return Math.max(0, Math.min(this.slices.count, Math.round(slice)));
  }

  takeTypedRange() {
    const [from, to] = this.ends.map((end) => (end.valueAsNumber * 1e9) / this.slices.length);
    const [first, last] = [from || 0, Number.isNaN(to) ? Infinity : to]
      .map((it) => this.within(it))
      .sort((a, b) => a - b);
    const start = Math.min(first, this.slices.count - 1);
    this.select(start, Math.max(last, start + 1));
  }

  /**
   * A click without a drag selects all times.
   * @param {HTMLElement} body
   * @param {PointerEvent} down
   */
  drag(body, down) {
    if (down.button !== 0 || !(/** @type {Element} */ (down.target).closest(".plot"))) return;
    const { left, width } = this.overview.getBoundingClientRect();
    /** @type {(now: PointerEvent) => [number, number]} */
    const range = (now) => {
      const ends = [down, Math.abs(now.clientX - down.clientX) < 3 ? down : now];
      const [one, other] = ends.map(({ clientX }) => this.within(((clientX - left) / width) * this.slices.count));
      return [Math.min(one, other), Math.max(one, other)];
    };
    const isQuick = this.model.event.counts.cells <= MOST_CELLS_WHILE_DRAGGING;
    body.setPointerCapture(down.pointerId);
    body.onpointermove = (now) => (isQuick ? this.select(...range(now)) : this.shade(range(now)));
    body.onpointerup = (now) => this.select(...range(now));
    body.onlostpointercapture = () => {
      Object.assign(body, { onpointermove: null, onpointerup: null });
      this.shade(this.model.choices.selection.range);
    };
  }

  /** @param {[number, number] | null} range */
  shade(range) {
    const { count, length } = this.slices;
    const [first, last] = range ?? [0, count];
    [first, count - last].forEach((outside, index) => {
      this.shades[index].hidden = !range;
      this.shades[index].style.width = `${(100 * outside) / count}%`;
      this.ends[index].value = String(((index ? last : first) * length) / 1e9);
    });
  }

  update() {
    const { event, choices, shaped, marked, weights, hasSelection } = this.model;
    const width = this.overview.clientWidth;
    const rows = this.#rows(event, this.rowKind);
    const mostBars = Math.min(width / LEAST_BAR_WIDTH, event.sides[0].samples / LEAST_SAMPLES_IN_A_BAR);
    const slicesPerBar = Math.ceil(this.slices.count / Math.max(mostBars, 20));
    this.#list(rows);
    const bars = this.#marked(this.#bars(event, shaped, rows, this.slices.count, slicesPerBar), marked?.marks);
    rows.forEach((row, index) => {
      const { box, canvas } = this.tracks[index];
      box.checked = Boolean(choices.selection.tracks?.[row.tracks[0]]);
      canvas.classList.toggle("unselected", Boolean(choices.selection.tracks) && !box.checked);
    });
    this.#draw(bars, choices.selection.tracks, width, slicesPerBar, choices.isDark);
    this.shade(choices.selection.range);
    this.marks.hidden = !marked;
    this.marks.textContent = choices.search ? "stacks with a match" : "stacks with this function";
    this.clear.disabled = !hasSelection;
    const [amount, samples] = weights.selected;
    const figures = `${counted(samples, "sample")}, ${amountOf(amount, event.unit)}`;
    const hint = this.model.page.slices ? "Drag across a time or tick threads" : "There are no times. Tick threads";
    const part = `selected, ${percent(amount, event.sides[0].amount)} of all. Percentages below are of these.`;
    refill(
      this.status,
      h("strong", {}, figures),
      hasSelection ? ` ${part}` : ` · ${hint} to filter the rest.`,
      event.hasWaits && " A wait counts at one moment, however long it was.",
    );
  }

  /**
   * @param {Channels[]} bars
   * @param {Uint8Array | null} selected
   * @param {number} width
   * @param {number} slicesPerBar
   * @param {boolean} isDark
   */
  draw(bars, selected, width, slicesPerBar, isDark) {
    const inks = isDark ? DARK_INKS : LIGHT_INKS;
    const step = (width * slicesPerBar) / this.slices.count;
    /** @type {(canvas: HTMLCanvasElement, height: number, layers: Channels, highest: number) => void} */
    const paint = (canvas, height, layers, highest) => {
      const context = blank(canvas, width, height);
      layers.forEach((amounts, layer) => {
        context.fillStyle = layer ? inks.mark : inks.track;
        context.beginPath();
        amounts.forEach((amount, bar) => {
          if (amount === 0) return;
          const tall = Math.max(1, Math.round((height - 2) * Math.min(1, amount / highest)));
          const left = Math.round(bar * step);
          context.rect(left, height - tall, Math.max(1, Math.round((bar + 1) * step) - left - 1), tall);
        });
        context.fill();
      });
    };
    const sums = channels(2, bars[0]?.[0].length ?? 0);
    // A long wait is one sample, and would flatten every other bar.
    const { hasWaits, threads } = this.model.event;
    const full = hasWaits && this.slices.length > 0 ? slicesPerBar * this.slices.length : Infinity;
    const rows = this.#rows(this.model.event, this.rowKind);
    const highest = Math.max(...bars.map(([all], row) => Math.min(Math.max(...all), full * rows[row].tracks.length)));
    bars.forEach((layers, index) => {
      const { box, canvas } = this.tracks[index];
      // Ticking a box changes only the sum.
      if (this.painted?.bars !== bars || this.painted.width !== width || this.painted.isDark !== isDark) {
        paint(canvas, TRACK_HEIGHT, layers, highest);
      }
      if (selected && !box.checked) return;
      for (const layer of [0, 1]) for (let bar = 0; bar < sums[0].length; bar++) sums[layer][bar] += layers[layer][bar];
    });
    this.painted = { bars, width, isDark };
    paint(this.overview, OVERVIEW_HEIGHT, sums, Math.min(Math.max(...sums[0]), full * threads.length));
    this.axis.replaceChildren(...ticks(this.slices.count * this.slices.length, width));
  }
}

/**
 * Labels at round times.
 * @param {number} span
 * @param {number} width
 */
function ticks(span, width) {
  if (span === 0) return [];
  const least = (span * 80) / Math.max(width, 80);
  const step = [1, 2, 5, 10].map((it) => it * 10 ** Math.floor(Math.log10(least))).find((it) => it >= least) ?? span;
  return Array.from({ length: Math.ceil((span - least * 0.6) / step) }, (_, index) => {
    const label = h("span", {}, index ? duration(index * step).replace(/\.0+ |(\.\d*[1-9])0+ /, "$1 ") : "0");
    label.style.left = `${(100 * index * step) / span}%`;
    return label;
  });
}
