// From heights and values to pixels, and round numbers for the axes.

const MARGIN = { top: 24, right: 6, bottom: 34, left: 46 };
const VALUE_STEPS = 5;

/** `slots` heights side by side, and values between two round numbers that take in `least` and `most`. */
export function frameOf(width, height, slots, least, most) {
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  // A label has three digits, so a step under a hundredth would repeat it.
  const step = roundStep(Math.max((most - least) / VALUE_STEPS, most / 100));
  const base = Math.max(0, Math.ceil(least / step) - 1) * step;
  const steps = Math.floor((most - base) / step) + 1;
  const slotWidth = (right - left) / slots;
  return {
    left,
    right,
    top,
    bottom,
    slots,
    slotWidth,
    valueTicks: Array.from({ length: steps + 1 }, (_, index) => base + index * step),
    x: (slot) => left + (slot + 0.5) * slotWidth,
    y: (value) => bottom - ((Number(value) - base) / (steps * step)) * (bottom - top),
    slotAt: (x) => Math.floor((x - left) / slotWidth),
  };
}

/** The least of 1, 2, 5, 10, 20… that is at or above `least`. Everything plotted is a whole number. */
export function roundStep(least) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}
