// The tables of live timers and of actors, and what they say when a chain has none.

import { h } from "../dom.js";
import { minus } from "../exact.js";
import { counted, inCoins, whole } from "../format.js";
import { addressLink, timerLink } from "./links.js";
import { statusBadge } from "./outcomes.js";
import { clipped, empty, muted } from "./pieces.js";
import { table } from "./table.js";

/** A height, and how far it is from the chain's. */
export function due(height, chain) {
  const ahead = minus(height, chain.height);
  const overdue = () => h("span", { class: "warn" }, `(waited ${counted(minus(1, ahead), "block")})`);
  return [whole(height), " ", ahead > 0 ? muted(`(in ${counted(ahead, "block")})`) : overdue()];
}

export function timersTable(timers, chain) {
  const when = ({ status, height }) =>
    status === "watching" ? muted("when a key changes") : due(height, chain);
  const columns = [
    ["Timer", ({ id }) => timerLink(id)],
    ["State", ({ status }) => statusBadge(status)],
    ["Due at block", when],
    ["Actor", ({ actor }) => addressLink(actor)],
    ["Handler", ({ handler }) => clipped(handler)],
    ["Payer", ({ actor, fee_payer }) => (fee_payer === actor ? muted("the actor") : addressLink(fee_payer))],
    ["Gas limit", ({ gas_limit }) => whole(gas_limit), "number"],
    ["Expires at block", ({ expires_at }) => whole(expires_at), "number"],
  ];
  return table(columns, timers, ({ id }) => id);
}

export function actorsTable(actors) {
  const columns = [
    ["Actor", ({ address }) => addressLink(address)],
    ["Balance, coins", ({ balance }) => inCoins(balance), "number"],
  ];
  return table(columns, actors, ({ address }) => address);
}

export function adviseDeploy(missing) {
  const advice = "Deploy an actor that schedules a timer. From the project's folder:";
  return empty(missing, advice, `blocktimer deploy examples/heartbeat.py --node ${nodeUrl()}`);
}

export function nodeUrl() {
  return new URL(".", location.href).href.replace(/\/$/, "");
}
