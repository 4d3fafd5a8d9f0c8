// One actor or account: its balance, runway, timers, jobs, tokens, allowances, latest events, and storage.

import { Refusal } from "../api.js";
import { directory } from "../directory.js";
import { h, patch } from "../dom.js";
import { coins, inCoins, short, whole } from "../format.js";
import { emittedTable, storageTable } from "../parts/bytes.js";
import { endsJob, jobEndingsTable, jobsTable } from "../parts/jobs.js";
import { allowancesTable, timersTable } from "../parts/lists.js";
import { endingOf, endingsTable, firesTable } from "../parts/outcomes.js";
import { card, empty, heading, muted, slot, tiles } from "../parts/pieces.js";
import { isNews, newsTable } from "../parts/plans.js";
import { PAGE_ROWS, pager } from "../parts/table.js";
import { holdingsTable, isMove, movesTable, withTokens } from "../parts/tokens.js";
import { asAddress } from "../routes.js";
import { Runway } from "./runway.js";

const TIMER_ROWS = 15;
const EVENTS_READ = 100;
const EVENT_ROWS = 10;
const STORAGE_ROWS = 25;

export function actor(route) {
  const address = asAddress(route.subject);
  const runway = new Runway(address);
  const [top, lists, code] = [slot(), slot(), slot()];
  let deployed = null;

  async function refresh(api, chain) {
    if (!address)
      throw new Refusal("an address has 40 hexadecimal digits; search for it if you have only its start");
    if (deployed === null || deployed.filename !== directory.nameOf(address)) {
      deployed = await findActor(api, address);
      patch(code, deployed && sourceOf(deployed));
    }
    const { balance } = await api.get(`account/${address}`);
    const timers = await api.list(`actor/${address}/timers`, {
      limit: TIMER_ROWS,
      cursor: route.query.cursor,
    });
    const allowances = await api.list("allowances", { account: address, limit: PAGE_ROWS });
    const latest = async (role) =>
      (await api.list("events", { [role]: address, order: "newest", limit: EVENTS_READ })).items;
    const [asActor, asOwner] = [await latest("actor"), await latest("owner")];
    const events = deployed ? asActor : asOwner;
    // An allowance's events have its sponsor as their actor, so half of them lie under the other role.
    const others = (deployed ? asOwner : asActor).filter(({ sponsor }) => sponsor);
    const fires = events.filter(({ name }) => name === "TimerFired").slice(0, EVENT_ROWS);
    const emitted = events.filter(({ name }) => name === "ActorEvent").slice(0, EVENT_ROWS);
    const stored = deployed && (await api.list(`actors/${address}/storage`, { limit: STORAGE_ROWS }));
    const endings = events.filter(endingOf).slice(0, EVENT_ROWS);
    const news = [...events.filter(isNews), ...others]
      .sort((one, other) => Number(other.height) - Number(one.height))
      .slice(0, EVENT_ROWS);
    const jobs = deployed && (await api.list("jobs", { actor: address, limit: EVENT_ROWS }));
    const endedJobs = asActor.filter(endsJob).slice(0, EVENT_ROWS);
    const held = await api.list(`account/${address}/tokens`, { limit: PAGE_ROWS });
    const moves = await withTokens(api, asActor.filter(isMove).slice(0, EVENT_ROWS), held.items);
    await directory.learn(api, [
      ...[...timers.items, ...fires, ...endings, ...endedJobs, ...moves].map((one) => one.actor),
      ...held.items.map(({ token }) => token.creator),
      ...allowances.items.flatMap(({ sponsor, owner }) => [sponsor, owner]),
    ]);

    const title = deployed ? [muted("Actor "), h("bdi", {}, deployed.filename)] : "Account";
    patch(top, heading(title, h("code", {}, address)), figures(balance, timers, fires, route));
    patch(
      lists,
      card("Live timers", [
        timers.items.length ? timersTable(timers.items, chain) : noTimers(endings),
        pager(route, timers.next),
      ]),
      jobs?.items.length > 0 &&
        card("Open jobs", jobsTable(jobs.items, chain), jobs.next && muted(`The oldest ${jobs.items.length}`)),
      endedJobs.length > 0 && card("Ended jobs", jobEndingsTable(endedJobs, address)),
      held.items.length > 0 &&
        card("Tokens", holdingsTable(held.items), held.next && muted(`The first ${PAGE_ROWS}`)),
      moves.length > 0 && card("Token moves", movesTable(moves)),
      allowances.items.length > 0 &&
        card(
          "Allowances",
          allowancesTable(allowances.items, chain),
          allowances.next && muted(`The first ${PAGE_ROWS}`),
        ),
      news.length > 0 && card("Recent changes", newsTable(news)),
      endings.length > 0 && card("Ended without a fire", endingsTable(endings)),
      fires.length > 0 && card("Recent fires", firesTable(fires, { without: deployed && ["actor"] })),
      emitted.length > 0 && card("Emitted", emittedTable(emitted)),
      stored?.items.length > 0 &&
        card("Storage", storageTable(stored.items), stored.next && muted(`The first ${STORAGE_ROWS} keys`)),
    );
    runway.follow(api, chain, timers.items.length > 0 || Boolean(route.query.cursor));
  }

  return { title: address ? short(address) : "Actor", nodes: [top, runway.node, lists, code], refresh };
}

/** The actor with its source, or null for an account. */
async function findActor(api, address) {
  await directory.learn(api, [address]);
  if (directory.complete && directory.nameOf(address) === undefined) return null;
  try {
    const found = await api.get(`actor/${address}`);
    directory.remember([found]);
    return found;
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}

function figures(balance, { items, next }, [latest], { query }) {
  const count = query.cursor ? "Many" : `${whole(items.length)}${next ? "+" : ""}`;
  return tiles(
    { label: "Balance", value: inCoins(balance), note: "in coins" },
    { label: "Live timers", value: count, note: "that it owns, pays for or runs" },
    {
      label: "Latest fire",
      value: latest ? `Block ${whole(latest.height)}` : "None",
      note: latest && `${latest.ok ? "ran" : "failed"}, for ${coins(latest.fee)}`,
      tone: latest?.ok === false ? "bad" : "",
    },
  );
}

function noTimers([ending]) {
  const advice =
    ending && endingOf(ending) === "unfunded"
      ? "One was dropped for lack of funds. Fund its payer, then call a handler that schedules a new one."
      : "If a loop has stopped, open its latest timer to see why. A handler starts one with pvm_host.set_timer.";
  return empty("No timer is live.", advice);
}

function sourceOf({ source }) {
  const text = source.replace(/\r\n?/g, "\n");
  return h("details", { class: "card" }, h("summary", {}, h("strong", {}, "Source")), h("pre", {}, text));
}
