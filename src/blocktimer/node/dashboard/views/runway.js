// An actor's forecast. It costs the node real work, so it runs beside the polling, and seldom.

import { Outage, Refusal } from "../api.js";
import { h, patch } from "../dom.js";
import { minus } from "../exact.js";
import { coins, counted, whole } from "../format.js";
import { addressLink } from "../parts/links.js";
import { bullets, card, facts, maybe, sentence, slot } from "../parts/pieces.js";

const QUICK_CYCLES = 20_000_000;
const TIMEOUT_MS = 120_000;
const MIN_REST_MS = 5_000;
/** The rest after a forecast, as a multiple of the time that it took. */
const REST_FACTOR = 10;
/** Nearer than this, running dry is an alarm. */
const SOON_BLOCKS = 1_000;

export class Runway {
  #address;
  #api;
  #chain;
  #forecast = null;
  #failure = null;
  #maxCycles = QUICK_CYCLES;
  #outdated = false;
  #running = false;
  #rest = null;
  #body = slot();
  #button = h("button", { type: "button" });

  constructor(address) {
    this.#address = address;
    this.node = card("Runway", this.#body, this.#button);
    this.#button.addEventListener("click", () => {
      if (this.#canLookFurther()) this.#maxCycles = null; // The node's own limit applies.
      this.#run();
    });
  }

  /** Called for each new block. */
  follow(api, chain, hasTimers) {
    if (!hasTimers || chain.height < this.#chain?.height) this.#forecast = null;
    [this.#api, this.#chain, this.#outdated] = [api, chain, hasTimers];
    this.node.hidden = !hasTimers;
    if (hasTimers && this.#rest === null) this.#run();
    this.#draw();
  }

  async #run() {
    if (this.#running) return;
    const started = performance.now();
    clearTimeout(this.#rest);
    [this.#running, this.#outdated] = [true, false];
    this.#draw();
    try {
      const query = { max_cycles: this.#maxCycles };
      this.#forecast = await this.#api.get(`actor/${this.#address}/forecast`, query, TIMEOUT_MS);
      this.#failure = null;
    } catch (error) {
      if (this.#api.signal.aborted) return;
      if (!(error instanceof Refusal || error instanceof Outage)) throw error;
      this.#failure = error.message;
      this.#outdated = !this.node.hidden; // A busy node may have room after the rest.
    }
    this.#running = false;
    this.#restFor(Math.max(MIN_REST_MS, REST_FACTOR * (performance.now() - started)));
    this.#draw();
  }

  #restFor(milliseconds) {
    this.#rest = setTimeout(() => {
      this.#rest = null;
      if (this.#outdated) this.#run();
    }, milliseconds);
  }

  #canLookFurther() {
    return (
      this.#maxCycles !== null &&
      this.#forecast?.stopped_by === "work_limit" &&
      this.#forecast.timers_left > 0
    );
  }

  #draw() {
    const forecast = this.#forecast;
    const action = this.#canLookFurther() ? "Look further" : "Forecast again";
    this.#button.textContent = this.#running ? "Forecasting…" : action;
    this.#button.ariaDisabled = String(this.#running);
    patch(
      this.#body,
      this.#failure && h("p", { class: "bad" }, `The forecast failed. ${sentence(this.#failure)}`),
      forecast && describe(forecast, this.#chain),
      !forecast && !this.#failure && h("p", { class: "muted" }, "Running the chain ahead…"),
    );
  }
}

function describe(forecast, chain) {
  const [text, tone] = verdict(forecast, chain);
  const failures = forecast.failed_count ? `, of which ${whole(forecast.failed_count)} will fail` : "";
  return [
    h("p", { class: `verdict ${tone}` }, text),
    facts({
      Shortfall: maybe(forecast.shortfall, shortfall),
      Fires: `${whole(forecast.fire_count)} by block ${whole(forecast.reached_height)}${failures}`,
      "Mean fee": maybe(forecast.cost_per_fire, coins),
      "All fees": coins(forecast.total_fees),
      Premiums: maybe(forecast.total_premiums || null, coins),
      "Charges outside fires": maybe(forecast.total_charges || null, coins),
      "Jobs, all unanswered here": maybe(forecast.job_count || null, whole),
      "Fees for their timeouts": maybe(forecast.total_timeout_fees || null, coins),
      "Left out": maybe(forecast.paused_count || null, (count) => counted(count, "paused timer")),
      "Balance then": coins(forecast.final_balance),
      "Held for tips then": maybe(forecast.final_held || null, coins),
    }),
    forecast.warnings.length > 0 && h("div", { class: "warn" }, bullets(forecast.warnings)),
    h(
      "p",
      { class: "muted" },
      `Forecast at block ${whole(forecast.height)}, assuming that ${forecast.assumption}.`,
    ),
  ];
}

function verdict({ dry_height, estimated_dry_height, reached_height, timers_left }, chain) {
  const dry = dry_height ?? estimated_dry_height;
  if (dry === null) {
    return [
      timers_left ? `Funded at least until block ${whole(reached_height)}.` : "Funded until its timers end.",
      "good",
    ];
  }
  const left = minus(dry, chain.height);
  const distance = left > 0 ? `, in ${counted(left, "block")}` : "";
  const text =
    dry_height === null
      ? `At this rate it runs dry near block ${whole(dry)}${distance} (an estimate).`
      : `Runs dry at block ${whole(dry)}${distance}.`;
  return [text, left < SOON_BLOCKS ? "bad" : ""];
}

function shortfall({ fee_payer, required, available, cause, remedy }) {
  return [
    `A fire will need ${coins(required)} on hand, and `,
    addressLink(fee_payer),
    ` will ${cause === "balance" ? "have" : "allow"} ${coins(available)}. ${remedy}`,
  ];
}
