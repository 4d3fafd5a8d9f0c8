// The recent blocks behind the plots. Each refresh reads only those that are new.

import { plus } from "./exact.js";

export class History {
  #blocks = new Map();
  #prices = new Map();
  #newest = null;
  #height = 0;

  /** `span` is how many blocks to hold: at most 1,000, which is one page. */
  constructor(span) {
    this.span = span;
  }

  async refresh(api, chain) {
    const first = Math.max(Number(chain.height) - this.span + 1, Number(chain.history_from) + 1);
    const read = async (from) => (await api.list("blocks", { from_height: from, limit: this.span })).items;
    const held = this.#newest?.height >= first ? this.#newest : null;
    let found = await read(held?.height ?? first);
    // The newest block held is read again: if it is gone or differs, the chain was reverted or replaced.
    if (chain.height < this.#height || (held && found.at(-1)?.digest !== held.digest)) {
      this.#blocks.clear();
      this.#prices.clear();
      found = await read(first);
    }
    for (const block of found) this.#blocks.set(block.height, block);
    // Empty blocks are not stored, so their basefees are known only where this page saw them.
    this.#prices.set(chain.prices.height, chain.prices);
    this.#newest = found[0] ?? null;
    this.#height = chain.height;
    for (const map of [this.#blocks, this.#prices]) {
      for (const height of map.keys()) if (height < first) map.delete(height);
    }
  }

  /** One row per height, oldest first. `block` is undefined if it was empty, and `prices` if they are unknown. */
  rows(chain) {
    const count = Math.min(this.span, Number(chain.height) - Number(chain.history_from));
    return Array.from({ length: count }, (_, index) => {
      const height = plus(chain.height, index + 1 - count);
      const block = this.#blocks.get(height);
      return { height, block, prices: block ?? this.#prices.get(height) };
    });
  }
}
