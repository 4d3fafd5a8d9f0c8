// A plot over block heights, with the exact values under the pointer or the arrow keys.

import { h, patch, svg } from "../dom.js";
import { whole } from "../format.js";
import { heightAxis, limitLine, seriesMarks, valueAxis } from "./marks.js";
import { frameOf } from "./scales.js";

const TOOLTIP_GAP = 12;

export class Plot {
  #options;
  #data = null;
  #frame = null;
  #slot = null;
  #legend = h("div", { class: "legend" });
  #canvas = svg("svg", { "aria-hidden": "true" });
  #cursor = svg("svg", { "aria-hidden": "true" });
  #note = h("p", { class: "note" });
  #tooltip = h("div", { class: "tooltip", "aria-live": "polite" });
  #area;

  /** `describe(row)` gives the lines of the tooltip. */
  constructor({ title, unit, axis, describe }) {
    this.#options = { unit, axis, describe };
    const label = `${title}, in ${unit}. The arrow keys read each block's values.`;
    const layers = [this.#canvas, this.#cursor, this.#note, this.#tooltip];
    this.#area = h("div", { class: "plot", tabindex: 0, role: "application", "aria-label": label }, layers);
    const caption = h("figcaption", { class: "heading" }, h("h2", {}, title), this.#legend);
    this.node = h("figure", { class: "card" }, caption, this.#area);
    this.#listen();
  }

  /**
   * `rows` are consecutive heights, and fill the first of `slots` places.
   * A series is {label, colour, shape, value(row)}. `limit` is a marked level, and `note` explains a bare plot.
   */
  show({ rows, slots, series, limit, note }) {
    this.#data = { rows, slots, series, limit };
    const key = ({ label, colour }) => h("span", {}, h("span", { class: `key ${colour}` }), label);
    patch(this.#legend, series.map(key));
    patch(this.#note, note);
    this.#draw();
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.#area;
    if (!this.#data || !width) return;
    const { rows, slots, series, limit } = this.#data;
    const known = series.flatMap(({ value }) => rows.map(value)).filter((value) => value !== undefined);
    const most = Math.max(1, Number(limit?.value ?? 0), ...known.map(Number));
    // Bars and areas stand on zero. Lines need not, and a basefee moves too slowly to be seen from there.
    const least = series.every(({ shape }) => shape === "line") ? Math.min(most, ...known.map(Number)) : 0;
    const frame = (this.#frame = frameOf(width, height, slots, least, most));
    patch(
      this.#canvas,
      valueAxis(frame, this.#options.unit),
      heightAxis(frame, rows, this.#options.axis),
      series.map((one) => seriesMarks(frame, rows, one)),
      limit && limitLine(frame, limit),
    );
    this.#point(this.#slot);
  }

  #listen() {
    const area = this.#area;
    const follow = ({ clientX }) =>
      this.#point(this.#frame?.slotAt(clientX - area.getBoundingClientRect().left));
    new ResizeObserver(() => this.#draw()).observe(area);
    area.addEventListener("pointermove", follow);
    area.addEventListener("pointerdown", follow);
    // A finger leaves as soon as it lifts, which is before the values have been read.
    area.addEventListener("pointerleave", ({ pointerType }) => pointerType === "touch" || this.#point(null));
    area.addEventListener("blur", () => this.#point(null));
    area.addEventListener("keydown", (event) => this.#press(event));
  }

  #press(event) {
    const [slot, stride] = [this.#slot, event.shiftKey ? 10 : 1];
    const targets = {
      ArrowLeft: slot === null ? Infinity : slot - stride,
      ArrowRight: slot === null ? 0 : slot + stride,
      Home: 0,
      End: Infinity,
      Escape: null,
    };
    if (!(event.key in targets) || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.#point(targets[event.key]);
  }

  #point(slot) {
    const rows = this.#frame ? this.#data.rows : [];
    this.#slot = slot == null || !rows.length ? null : Math.max(0, Math.min(slot, rows.length - 1));
    if (this.#slot === null) {
      patch(this.#cursor);
      patch(this.#tooltip);
      return;
    }
    const [row, x] = [rows[this.#slot], this.#frame.x(this.#slot)];
    const lines = this.#options.describe(row).map((line) => h("div", {}, line));
    patch(
      this.#cursor,
      svg("line", { class: "cursor", x1: x, x2: x, y1: this.#frame.top, y2: this.#frame.bottom }),
    );
    patch(this.#tooltip, h("strong", {}, `Block ${whole(row.height)}`), lines);
    const width = this.#tooltip.offsetWidth;
    const fitsRight = x + TOOLTIP_GAP + width <= this.#area.clientWidth;
    this.#tooltip.style.left = `${fitsRight ? x + TOOLTIP_GAP : Math.max(0, x - TOOLTIP_GAP - width)}px`;
  }
}
