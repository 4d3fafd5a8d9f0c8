// From what was typed to an actor, an account, a timer, a token or a job. A single match opens at once.

import { Refusal } from "../api.js";
import { directory } from "../directory.js";
import { h, patch } from "../dom.js";
import { timerLink } from "../parts/links.js";
import { actorsTable } from "../parts/lists.js";
import { card, empty, heading, sentence, slot } from "../parts/pieces.js";
import { tokenFacts } from "../parts/tokens.js";
import { asAddress, asHex, hashOf } from "../routes.js";

const ADVICE =
  "Give an address, the id of a timer, a token or an open job, " +
  "the start of an actor's address or of a timer's id, or part of a file name.";
const WHOLE_ID = "0x".length + 64;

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
    const { found: story, refusal } = hex ? await find(api, `timer/${hex}/explain`) : {};
    const isOtherId = !story && hex?.length === WHOLE_ID;
    const { found: token } = isOtherId ? await find(api, `token/${hex}`) : {};
    const { found: job } = isOtherId && !token ? await find(api, `job/${hex}`) : {};
    if (token) await directory.learn(api, [token.creator]);
    answered = true;

    // These come before a file of that name, which anyone can deploy.
    if (token) return patch(body, card("Token", tokenFacts(token)));
    if (job) return location.replace(hashOf(`actor/${job.actor}`));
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

async function find(api, path) {
  try {
    return { found: await api.get(path) };
  } catch (refusal) {
    if (refusal instanceof Refusal) return { refusal };
    throw refusal;
  }
}
