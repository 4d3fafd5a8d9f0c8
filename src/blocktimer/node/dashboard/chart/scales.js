// From heights and values to pixels, and round numbers for the axes.

const MARGIN = { top: 24, right: 6, bottom: 34, left: 46 };
const VALUE_STEPS = 5;

/** `slots` heights side by side, and values from 0 to a round number above `most`. */
export function frameOf(width, height, slots, most) {
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const step = roundStep(most / VALUE_STEPS);
  const steps = Math.floor(most / step) + 1;
  const slotWidth = (right - left) / slots;
  return {
    left,
    right,
    top,
    bottom,
    slots,
    slotWidth,
    valueTicks: Array.from({ length: steps + 1 }, (_, index) => index * step),
    x: (slot) => left + (slot + 0.5) * slotWidth,
    y: (value) => bottom - (Number(value) / (steps * step)) * (bottom - top),
    slotAt: (x) => Math.floor((x - left) / slotWidth),
  };
}

/** The least of 1, 2, 5, 10, 20… that is at or above `least`. Everything plotted is a whole number. */
export function roundStep(least) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}
