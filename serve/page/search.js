// Searches with a method that ranks but doesn't chat. Each message is a new search, and this tab keeps the last one.

import { call } from "./api.js";
import { listFacetNames } from "./columns.js";
import { EMPTY_VIEW, PAGE_SIZE } from "./results.js";
import { getMethodAndModel, getOwner, loadPlace, savePlace } from "./session.js";

// `like` is the item, as `{id, title}`, whose similar items are listed in the place of the request's.
const NEW_QUERY = { request: "", struck: [], filters: [], sort: [], like: null };

export class Search {
  static title = "Search";
  static howTo = "This method doesn't chat, so each message is a new search.";
  view = EMPTY_VIEW;
  #query = NEW_QUERY;

  static reset() {
    savePlace("search", null);
  }

  // Return the messages so far.
  async load() {
    const saved = loadPlace("search");
    if (!saved) return [];
    this.view = saved.view;
    this.#query = saved.query;
    return saved.query.request ? [{ role: "user", content: saved.query.request }] : [];
  }

  // Search, update the view, and return a reply.
  async act(action, signal) {
    const query = reviseQuery(this.#query, action);
    const earlier = action.more ? this.view.items : [];
    const answer = await (query.like ? findSimilar : recommend)(query, earlier.length, signal);
    // A like since the last page may have moved items across its end.
    const added = answer.items.filter((item) => !earlier.some(({ id }) => id === item.id));
    this.#query = query;
    this.view = {
      ...answer,
      items: [...earlier, ...added],
      sort: query.sort,
      struck: query.struck,
      hasEnded: answer.items.length < PAGE_SIZE || !added.length,
      canSort: !query.like,
    };
    savePlace("search", { query, view: this.view });
    if (!action.message && !action.caption) return "";
    return added.length ? "Here's what I found." : "Nothing fits. Try asking for less.";
  }
}

function reviseQuery(query, { message, controls = {}, strike, restore, title }) {
  if (message) return { ...NEW_QUERY, request: message };
  if (controls.like) return { ...query, like: { id: controls.like, title } };
  if (restore) return { ...query, struck: query.struck.filter((part) => part.text !== restore.text) };
  if (strike && query.like) return { ...query, like: null };
  if (strike?.kind === "filter") {
    return { ...query, filters: query.filters.filter((filter) => filter.source !== strike.source) };
  }
  if (strike) return { ...query, struck: [...query.struck.filter((part) => part.text !== strike.text), strike] };
  return { ...query, sort: controls.sort ?? query.sort, filters: [...query.filters, ...(controls.filters ?? [])] };
}

async function recommend({ request, struck, filters, sort }, offset, signal) {
  const ignore = struck.flatMap((part) => part.ignore);
  const inputs = { request, ignore, filters, sort, offset, k: PAGE_SIZE, facets: listFacetNames(), explain: true };
  const answer = await call("POST", "recommend", { ...getOwner(), ...getMethodAndModel(), ...inputs }, signal);
  const isOurs = (part) => filters.some((filter) => filter.source === part.source);
  const understood = answer.understood.map((part) => (isOurs(part) ? { ...part, ignore: [part.source] } : part));
  return { ...answer, understood };
}

async function findSimilar({ like }, offset, signal) {
  const path = `items/${encodeURIComponent(like.id)}/similar`;
  const answer = await call("GET", path, { ...getOwner(), offset, k: PAGE_SIZE }, signal);
  return { ...answer, understood: [{ kind: "preferred", text: `like ${like.title}`, source: "", ignore: [like.id] }] };
}
