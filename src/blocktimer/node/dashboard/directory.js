// The file names of actors, so that a table can say "heartbeat.py" beside an address.

const MAX_ACTORS = 1_000;

class Directory {
  #names = new Map();
  #asked = new Set();
  #height = 0;
  /** False if the chain has more actors than are held here. */
  complete = true;

  /** Read the list again if one of these addresses has not been looked for yet. */
  async learn(api, addresses) {
    const unknown = addresses.filter((address) => !this.#names.has(address) && !this.#asked.has(address));
    if (unknown.length && this.complete) await this.load(api);
    for (const address of unknown) this.#asked.add(address);
  }

  async load(api) {
    const { items, next } = await api.list("actors", { limit: MAX_ACTORS });
    this.remember(items);
    this.complete = next === null;
    return items;
  }

  remember(actors) {
    for (const { address, filename } of actors) this.#names.set(address, filename);
  }

  nameOf(address) {
    return this.#names.get(address);
  }

  /** After a revert, an address may go to another actor. */
  follow({ height }) {
    if (height < this.#height) this.forget();
    this.#height = height;
  }

  forget() {
    this.#names.clear();
    this.#asked.clear();
    this.complete = true;
  }
}

export const directory = new Directory();
