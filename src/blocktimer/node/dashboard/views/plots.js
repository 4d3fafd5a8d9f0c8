// The overview's four plots: what each shows of a block, and what it says on hover.

import { Plot } from "../chart/plot.js";
import { plus } from "../exact.js";
import { counted, percent, whole } from "../format.js";

const HEIGHT_AXIS = "block height";
const EMPTY_BLOCK = "Nothing happened in this block.";

export function createPlots() {
  const plot = (title, unit, describe, axis = HEIGHT_AXIS) => new Plot({ title, unit, axis, describe });
  return {
    calendar: plot("Coming timers", "timers due", describeDue, "due at block"),
    backlog: plot("Backlog", "timers", describeBacklog),
    lane: plot("Lane use", "cycles", describeLane),
    basefees: plot("Basefees", "units per cycle or cell", describePrices),
  };
}

/** Whether fires take their whole gas limits from the lane, or did in one of these blocks. */
export function reserves({ params }, rows = []) {
  return params.lane_accounting !== "use" || rows.some(({ block }) => block && hasPadding(block));
}

function hasPadding(block) {
  return block.lane_cycles_reserved > block.lane_cycles_used;
}

/** `loads` are the occupied heights from the next block on, and may reach past the plot. */
export function showCalendar(plot, loads, chain, span) {
  const lane = chain.params.lane_cycles;
  const byHeight = new Map(loads.map((load) => [load.height, load]));
  const rows = Array.from({ length: span }, (_, index) => plus(chain.height, index + 1)).map((height) => ({
    lane,
    ...(byHeight.get(height) ?? { height, timers: 0, cycles: 0, booked: 0 }),
  }));
  // Bars cover those before them, so this one shows as the part above the lane's.
  const booked = {
    label: "Booked",
    colour: "violet",
    shape: "bars",
    value: (row) => row.booked && row.booked + row.timers,
  };
  const series = [
    ...(rows.some((row) => row.booked) ? [booked] : []),
    {
      label: "Fit the lane",
      colour: "blue",
      shape: "bars",
      value: (row) => (row.cycles > lane ? 0 : row.timers),
    },
    {
      label: reserves(chain) ? "Overfill it" : "May overfill it",
      colour: "amber",
      shape: "bars",
      value: (row) => (row.cycles > lane ? row.timers : 0),
    },
  ];
  const absence = loads.length
    ? `The next timer is due at block ${whole(loads[0].height)}.`
    : "No timer is coming.";
  plot.show({ rows, slots: span, series, note: rows.every((row) => !row.timers && !row.booked) && absence });
}

export function showHistory(plots, rows, chain, slots) {
  const of = (field) => (row) => row.block?.[field] ?? 0;
  const note = !rows.length && "No blocks yet.";
  const fired = { label: "Fired", colour: "pale", shape: "bars", value: ({ block }) => firesIn(block) };
  const waiting = { label: "Still waiting", colour: "amber", shape: "area", value: of("backlog") };
  plots.backlog.show({ rows, slots, note, series: [fired, waiting] });

  const reserved = { label: "Reserved", colour: "pale", shape: "bars", value: of("lane_cycles_reserved") };
  const used = { label: "Used", colour: "blue", shape: "bars", value: of("lane_cycles_used") };
  const limit = { value: chain.params.lane_cycles, label: "capacity" };
  plots.lane.show({ rows, slots, note, limit, series: reserves(chain, rows) ? [reserved, used] : [used] });

  // Two basefees often lie on the same floor, so the upper line is dashed.
  const price = (label, colour, field) => ({
    label,
    colour,
    shape: "line",
    value: (row) => row.prices?.[field],
  });
  const laneDiffers = rows.some(({ prices }) => prices && prices.lane_basefee !== prices.cycle_basefee);
  const series = [
    ...(laneDiffers ? [price("Lane", "violet", "lane_basefee")] : []),
    price("Cycle", "blue", "cycle_basefee"),
    { ...price("Cell", "teal", "cell_basefee"), dashed: true },
  ];
  const unrecorded =
    rows.every((row) => !row.prices) && "These blocks were empty, so they record no basefee.";
  plots.basefees.show({ rows, slots, series, note: note || unrecorded });
}

function firesIn(block) {
  return block ? block.dispatched + block.booked : 0;
}

function describeDue({ timers, cycles, lane, booked, clock_timers, cut }) {
  const beside = booked ? [`${counted(booked, "run")} booked, beside the lane`] : [];
  if (!timers) return booked ? beside : ["No timer is due."];
  return [
    `${cut ? "Over " : ""}${counted(timers, "timer")} due`,
    ...(clock_timers ? [`${whole(clock_timers)} by the clock, if blocks keep their pace`] : []),
    `Gas limits: ${whole(cycles)} cycles`,
    `${percent(cycles, lane)} of the lane`,
    ...beside,
  ];
}

function describeBacklog({ block }) {
  return block
    ? [`Still waiting: ${whole(block.backlog)}`, `Fired: ${whole(firesIn(block))}`]
    : [EMPTY_BLOCK];
}

function describeLane({ block }) {
  if (!block) return [EMPTY_BLOCK];
  const share = (cycles) => `${whole(cycles)} cycles (${percent(cycles, block.lane_cycles)})`;
  const used = `Used: ${share(block.lane_cycles_used)}`;
  return hasPadding(block) ? [`Reserved: ${share(block.lane_cycles_reserved)}`, used] : [used];
}

function describePrices({ prices }) {
  if (!prices) return [EMPTY_BLOCK];
  return [
    `Cycle: ${whole(prices.cycle_basefee)} units`,
    `Lane: ${whole(prices.lane_basefee)} units per cycle`,
    `Cell: ${whole(prices.cell_basefee)} units`,
  ];
}
