// The paged lists: live timers, what became of past ones, and actors.

import { directory } from "../directory.js";
import { h, patch } from "../dom.js";
import { actorsTable, adviseDeploy, timersTable } from "../parts/lists.js";
import { endingsTable, firesTable } from "../parts/outcomes.js";
import { choices, empty, heading } from "../parts/pieces.js";
import { PAGE_ROWS, pager } from "../parts/table.js";
import { REMOVALS } from "../removals.js";
import { hashOf } from "../routes.js";

const ENDING_LABELS = {
  unfunded: "Unfunded",
  expired: "Expired",
  dead_lettered: "Dead-lettered",
  cancelled: "Cancelled",
};

export function timers(route) {
  return listing(route, "Live timers", {
    path: "timers",
    draw: timersTable,
    absence: () => adviseDeploy("No timer is live."),
  });
}

export function fires(route) {
  const ended = Object.keys(REMOVALS).find((status) => status === route.query.ended);
  const options = [
    ["Fired", hashOf("fires"), !ended],
    ...Object.entries(ENDING_LABELS).map(([status, label]) => [
      label,
      hashOf("fires", { ended: status }),
      status === ended,
    ]),
  ];
  return listing(route, ended ? `${ENDING_LABELS[ended]} timers` : "Fires", {
    path: "events",
    query: { name: REMOVALS[ended] ?? "TimerFired", order: "newest" },
    aside: choices("Outcome", options),
    draw: (events) => (ended ? endingsTable(events) : firesTable(events)),
    absence: () =>
      ended
        ? empty("No timer ended this way in the stored blocks.")
        : adviseDeploy("No timer has fired yet."),
  });
}

export function actors(route) {
  return listing(route, "Actors", {
    path: "actors",
    learn: (_, found) => directory.remember(found),
    draw: actorsTable,
    absence: () => adviseDeploy("This chain has no actors yet."),
  });
}

function learnTargets(api, items) {
  return directory.learn(
    api,
    items.map(({ actor }) => actor),
  );
}

function listing(route, title, { path, query, aside, learn = learnTargets, draw, absence }) {
  const body = h("section", { class: "card" });
  const { cursor } = route.query;

  async function refresh(api, chain) {
    const { items, next } = await api.list(path, { ...query, limit: PAGE_ROWS, cursor });
    await learn(api, items);
    const nothing = () => (next ? empty("None in these blocks.", "The next page looks further.") : absence());
    const content = items.length
      ? draw(items, chain)
      : cursor && !next
        ? empty("There are no more.")
        : nothing();
    patch(body, content, pager(route, next));
  }

  return { title, nodes: [heading(title, aside), body], refresh };
}
