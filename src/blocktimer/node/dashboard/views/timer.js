// A timer's explanation: what it did, why it waited, what it cost and what to change.

import { Refusal } from "../api.js";
import { directory } from "../directory.js";
import { h, patch } from "../dom.js";
import { coins, counted, moment, short, whole } from "../format.js";
import { shown } from "../parts/bytes.js";
import { addressLink, timerLink } from "../parts/links.js";
import { firesTable, statusBadge } from "../parts/outcomes.js";
import { bullets, card, facts, heading, maybe, slot } from "../parts/pieces.js";
import { planFacts } from "../parts/plans.js";
import { table } from "../parts/table.js";
import { asHex } from "../routes.js";

const LATEST = 20;
const NEXT_RUNS = 5;

export function timer({ subject }) {
  const body = slot();
  let id = asHex(subject);

  async function refresh(api) {
    if (!id) throw new Refusal("a timer id, or the start of one, is 1 to 64 hexadecimal digits");
    const story = await api.get(`timer/${id}/explain`);
    // A prefix could come to name a second timer.
    id = story.timer_id;
    await directory.learn(api, [story.actor]);
    patch(body, sections(story, story.ended_at === null && (await liveCards(api, id))));
  }

  return { title: `Timer ${short(id ?? "")}`, nodes: [body], refresh };
}

/** The cards for a live timer: its plan, if it has one or is paused, and its payload. */
async function liveCards(api, id) {
  try {
    const live = await api.get(`timer/${id}`);
    const payload = live.payload_decoded && card("Payload", h("p", {}, shown(live.payload_decoded)));
    if (live.slot === null && live.status !== "paused") return payload;
    const { slots } = await api.get(`timer/${id}/next-runs`, { count: NEXT_RUNS });
    return [card("Plan", planFacts(live, slots)), payload];
  } catch (error) {
    if (error instanceof Refusal) return null; // It has ended since it was explained.
    throw error;
  }
}

function sections(story, live) {
  const output = story.fires.at(-1)?.output_decoded;
  const list = (title, lines) =>
    lines.length > 0 && card(title, bullets(lines.slice(-LATEST)), cut(lines.length));
  const title = [story.kind === "STATE_WATCH" ? "Watch " : "Timer ", statusBadge(story.status)];
  const beside = [
    story.fires.length > 0 && card("Money", money(story), cut(story.fire_count, story.fires.length)),
    Object.keys(story.charges).length > 0 && card("Charged outside its fires", charges(story)),
    story.loop && card("Loop", loop(story)),
  ];
  return [
    heading(title, h("code", {}, story.timer_id)),
    h("p", { class: "card verdict" }, story.summary),
    list("What to change", story.advice),
    live,
    output && card("Latest output", h("p", {}, shown(output))),
    story.error && card("Error", h("pre", {}, story.error)),
    story.waits.length > 0 &&
      card("Why it waited", waitsTable(story.waits.slice(-LATEST)), cut(story.waits.length)),
    story.fires.length > 0 &&
      card(
        "Fires",
        firesTable(story.fires.slice(-LATEST), { without: ["timer", "actor"] }),
        cut(story.fire_count, Math.min(LATEST, story.fires.length)),
      ),
    h("div", { class: "columns" }, card("Terms", terms(story)), h("div", { class: "stack" }, beside)),
    list("Changes", story.changes),
    list("Warnings", story.warnings),
    list("Notes", story.notes),
  ];
}

function cut(count, listed = LATEST) {
  return count > listed && h("span", { class: "muted" }, `The latest ${whole(listed)} of ${whole(count)}`);
}

function terms(story) {
  const block = (height) => `block ${whole(height)}`;
  return facts({
    Actor: addressLink(story.actor),
    Handler: maybe(story.handler, (name) => h("bdi", {}, name)),
    Owner: addressLink(story.owner),
    Payer: maybe(story.fee_payer, addressLink),
    "Gas limit": maybe(story.gas_limit, (cycles) => counted(cycles, "cycle")),
    "Tip held": maybe(story.tip_held || null, coins),
    Scheduled: maybe(story.scheduled_at, block),
    "Sent by": maybe(story.scheduled_by, addressLink),
    "In the fire of": maybe(story.parent, timerLink),
    Due: maybe(story.due_height || null, block),
    Expires: maybe(story.expires_at, (at) => moment(story.kind, at)),
    Ended: maybe(story.ended_at, block),
  });
}

function money({ precharge, refund, burned, tip, premiums }) {
  return facts({
    "Pre-charged": coins(precharge),
    Refunded: coins(refund),
    Burned: coins(burned),
    Tipped: coins(tip),
    Premiums: maybe(premiums || null, coins),
  });
}

function charges({ charges: { forfeit, skip, hits } }) {
  return facts({
    "Forfeited tips": maybe(forfeit ?? null, coins),
    "Skipped runs": maybe(skip ?? null, coins),
    "Watch hits": maybe(hits ?? null, coins),
  });
}

function loop({ loop, timer_id }) {
  return [
    h("p", {}, loop.summary),
    facts({
      First: timerLink(loop.first_timer_id),
      Latest: [timerLink(loop.last_timer_id), " ", statusBadge(loop.status)],
    }),
    loop.last_timer_id !== timer_id && loop.error && h("pre", {}, loop.error),
  ];
}

function waitsTable(waits) {
  const span = ({ first_height: first, last_height: last }) =>
    first === last ? whole(first) : `${whole(first)} to ${whole(last)}`;
  const columns = [
    ["Blocks", span],
    ["Cause", ({ cause }) => h("span", { class: "warn" }, cause.replaceAll("_", " "))],
    ["Detail", ({ detail }) => detail, "prose"],
    ["Backlog", ({ backlog }) => whole(backlog), "number"],
  ];
  return table(columns, waits, ({ first_height }) => first_height);
}
