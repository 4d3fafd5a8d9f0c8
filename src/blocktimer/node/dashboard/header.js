// What frames every view: the chain's head, the search box and the state of the connection.

import { h, patch } from "./dom.js";
import { date, whole } from "./format.js";
import { badge } from "./parts/pieces.js";
import { hashOf } from "./routes.js";

const main = document.querySelector("main");

export function showChain({ height, params, executor, dev, time_ms }) {
  patch(
    document.getElementById("chain"),
    h("span", {}, "Block ", h("strong", { id: "height" }, whole(height))),
    badge(`${params.policy} policy`, "blue"),
    badge(`${executor} executor`, "muted"),
    dev && badge("dev chain", "muted"),
    h("span", { id: "time", class: "muted" }, date(time_ms)),
  );
}

/** `outage` says why the node cannot be read, or is null. */
export function showConnection({ outage, paused }) {
  const [label, tone] = outage ? ["Unreachable", "bad"] : paused ? ["Paused", "warn"] : ["Live", "good"];
  patch(document.getElementById("connection"), label);
  document.getElementById("connection").className = tone;
  const banner = document.getElementById("outage");
  patch(banner, outage && `${outage} Check that it is running; this page reconnects by itself.`);
  banner.hidden = !outage;
  main.classList.toggle("stale", Boolean(outage));
}

/** One actor or timer counts as part of its list. */
export function markCurrentView(view) {
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = [view, `${view}s`].map((one) => hashOf(one)).includes(link.hash) ? "page" : null;
  }
}

export function setUpShortcuts() {
  const form = document.getElementById("search");
  const box = form.elements.q;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (box.value.trim()) location.hash = hashOf("search", { q: box.value.trim() });
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === box || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    box.focus();
    box.select();
  });
  document.getElementById("skip").addEventListener("click", () => main.focus());
}
