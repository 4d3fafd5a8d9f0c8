// What a plot draws: its axes, and each series as bars, an area or a line.

import { svg } from "../dom.js";
import { compact, whole } from "../format.js";
import { roundStep } from "./scales.js";

const DIGIT_WIDTH = 7;
const LABEL_GAP = 40;

export function valueAxis({ left, right, y, valueTicks }, unit) {
  return svg(
    "g",
    { class: "value-axis" },
    svg("text", { x: 0, y: 10 }, unit),
    valueTicks.map((value) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, compact(value)),
    ]),
  );
}

export function heightAxis({ left, right, bottom, x, slots, slotWidth }, rows, label) {
  const heights = Array.from({ length: slots }, (_, slot) => BigInt(rows[0]?.height ?? 1) + BigInt(slot));
  const labelWidth = DIGIT_WIDTH * whole(heights.at(-1)).length;
  const step = BigInt(roundStep((labelWidth + LABEL_GAP) / slotWidth));
  const tick = (height, slot) =>
    height % step === 0n &&
    x(slot) + labelWidth / 2 < right + 2 * DIGIT_WIDTH && [
      svg("line", { class: "grid", x1: x(slot), x2: x(slot), y1: bottom, y2: bottom + 4 }),
      svg("text", { x: x(slot), y: bottom + 16, "text-anchor": "middle" }, whole(height)),
    ];
  const caption = svg("text", { x: (left + right) / 2, y: bottom + 32, "text-anchor": "middle" }, label);
  return svg("g", { class: "height-axis" }, heights.map(tick), caption);
}

export function limitLine({ left, right, y }, { value, label }) {
  return svg(
    "g",
    {},
    svg("line", { class: "limit", x1: left, x2: right, y1: y(value), y2: y(value) }),
    svg("text", { x: left + 4, y: y(value) - 4 }, label),
  );
}

/** Rows for which the series has no value are passed over. */
export function seriesMarks(frame, rows, series) {
  const points = rows
    .map((row, slot) => ({ value: series.value(row), x: frame.x(slot) }))
    .filter(({ value }) => value !== undefined)
    .map(({ value, x }) => ({ value, x: x.toFixed(1), y: frame.y(value).toFixed(1) }));
  const marks = points.length > 0 && SHAPES[series.shape](frame, points, series);
  return svg("g", { class: series.colour, "data-key": series.label }, marks);
}

function bars({ bottom, slotWidth }, points) {
  const width = Math.max(1, slotWidth > 3 ? slotWidth * 0.8 : slotWidth);
  // One timer beside a thousand still gets a visible bar.
  const bar = ({ x, y }) => `M${x - width / 2},${bottom}V${Math.min(y, bottom - 1.5)}h${width}V${bottom}z`;
  const drawn = points.filter(({ value }) => value > 0);
  return drawn.length > 0 && svg("path", { class: "bars", d: drawn.map(bar).join("") });
}

function line(_, points, { dashed }) {
  return [
    svg("path", { class: dashed ? "line dashed" : "line", d: `M${joined(points)}` }),
    svg("circle", { class: "dot", cx: points.at(-1).x, cy: points.at(-1).y, r: 2.5 }),
  ];
}

function area(frame, points, series) {
  const outline = `M${points[0].x},${frame.bottom}L${joined(points)}V${frame.bottom}z`;
  return [svg("path", { class: "area", d: outline }), line(frame, points, series)];
}

function joined(points) {
  return points.map(({ x, y }) => `${x},${y}`).join("L");
}

const SHAPES = { bars, line, area };
