// The one loop that asks the node for news. A round starts only when the one before has ended.

const INTERVAL_MS = 1_000;
const MAX_RETRY_MS = 5_000;

/**
 * Run `round` for ever. It returns whether the node `answered`, and any `waitMs` that the node asked for.
 * `wake` starts the next round at once.
 */
export function startPolling(round) {
  let woken = false;
  let endRest = () => {};

  function rest(milliseconds) {
    return new Promise((resolve) => {
      const timer = setTimeout(() => document.hidden || resolve(), milliseconds);
      endRest = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  function wake() {
    woken = true;
    endRest();
  }

  async function loop() {
    for (let failures = 0; ;) {
      woken = false;
      const started = performance.now();
      const { answered, waitMs = 0 } = await round();
      failures = answered ? 0 : failures + 1;
      // A slow node is asked less often, so that at least half of its time is its own.
      const spent = performance.now() - started;
      const usual = Math.max(INTERVAL_MS - spent, spent);
      const retry = Math.max(waitMs, Math.min(failures * INTERVAL_MS, MAX_RETRY_MS));
      if (!woken) await rest(failures ? retry : usual);
    }
  }

  // A hidden tab rests until it is shown again.
  document.addEventListener("visibilitychange", () => document.hidden || wake());
  loop();
  return { wake };
}
