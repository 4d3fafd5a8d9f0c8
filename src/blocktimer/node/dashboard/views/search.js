// From what was typed to an actor, an account or a timer. A single match opens at once.

import { Refusal } from "../api.js";
import { directory } from "../directory.js";
import { h, patch } from "../dom.js";
import { timerLink } from "../parts/links.js";
import { actorsTable } from "../parts/lists.js";
import { card, empty, heading, sentence, slot } from "../parts/pieces.js";
import { asAddress, asHex, hashOf } from "../routes.js";

const ADVICE =
  "Give an address, a timer id, the start of an actor's address or of an id, or part of a file name.";

export function search({ query }) {
  const text = (query.q ?? "").trim();
  const body = slot();
  let answered = false;

  async function refresh(api) {
    // Results stay as they are: a match that came later would take the reader away.
    if (answered) return;
    const address = asAddress(text);
    if (address) return location.replace(hashOf(`actor/${address}`));
    const hex = asHex(text);
    const matches = ({ address, filename }) =>
      (hex && address.startsWith(hex)) || filename.toLowerCase().includes(text.toLowerCase());
    const actors = text ? (await directory.load(api)).filter(matches) : [];
    const { story, refusal } = hex ? await findTimer(api, hex) : {};
    answered = true;

    if (story && !actors.length) return location.replace(hashOf(`timer/${story.timer_id}`));
    const noTimer = !story && refusal?.code !== "ERR_INVALID_PARAM";
    if (noTimer && actors.length === 1) return location.replace(hashOf(`actor/${actors[0].address}`));
    patch(
      body,
      actors.length > 0 && card("Actors", actorsTable(actors)),
      story && card("Timers", h("p", {}, timerLink(story.timer_id), " ", story.summary)),
      refusal && card("Timers", h("p", {}, sentence(refusal.message))),
      noTimer && !actors.length && card("No match", empty("Nothing matches.", ADVICE)),
      !directory.complete && h("p", { class: "muted" }, "Only the first 1,000 actors were searched."),
    );
  }

  return { title: "Search", nodes: [heading(["Search for ", h("bdi", {}, text)]), body], refresh };
}

async function findTimer(api, prefix) {
  try {
    return { story: await api.get(`timer/${prefix}/explain`) };
  } catch (refusal) {
    if (refusal instanceof Refusal) return { refusal };
    throw refusal;
  }
}
