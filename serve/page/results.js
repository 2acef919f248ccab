// The list, with all that goes with it: chips, total, sorting, facets, notes and steps.
//
// A view has `items`, and any of `total`, `facets`, `sort`, `understood`, `struck`, `notes`, `steps`, `usage`,
// `hasEnded`, `canSort` and `takesQuestions`.

import { makeCard, markOpinion } from "./cards.js";
import { showChips } from "./chips.js";
import { describeSort, listSorts } from "./columns.js";
import { byId, emit, formatCount, listen, make, refill } from "./dom.js";
import { showFacets } from "./facets.js";
import { showNotes } from "./notes.js";
import { showSteps } from "./steps.js";

export const PAGE_SIZE = 10;
export const EMPTY_VIEW = { items: [] };

let shown = EMPTY_VIEW;

export function showResults(view) {
  const { items, total } = view;
  const earlierCount = shown.items.length;
  const wasPaging = document.activeElement === byId("more");
  shown = view;
  const hasList = items.length > 0 || total !== undefined;
  byId("no-list").hidden = hasList;
  byId("status").textContent = hasList ? describeCount(view) : "";
  showChips(view.understood ?? [], view.struck ?? []);
  showSort(view.sort ?? [], items.length > 0 && view.canSort !== false);
  showFacets(view.facets ?? {}, total);
  showNotes(view.notes ?? []);
  showSteps(view.steps ?? [], view.usage);
  const cards = items.map((item, index) => makeCard(item, item.number ?? index + 1, view.takesQuestions));
  refill(byId("results"), cards, () => byId("status"));
  byId("more").hidden = !items.length || view.hasEnded || items.length >= (total ?? Infinity);
  if (wasPaging) (cards[earlierCount]?.querySelector("button") ?? byId("status")).focus();
}

// Put the sort menu back, after a choice that failed.
export const resetSort = () => showSort(shown.sort ?? [], !byId("sorting").hidden);

export function revealResults() {
  if (byId("answer").getBoundingClientRect().top < 0) scrollTo({ top: 0 });
}

function describeCount({ items, total, hasEnded }) {
  const count = items.length;
  if (!count) return total ? `${formatCount(total, "item")} could fit. Tell me more to see some.` : "Nothing fits.";
  if (total === 0) return "No close match. These come nearest.";
  if (total < count) return `${formatCount(count, "result")}, ${total} of them close`;
  if (total > count && !hasEnded) return `${count.toLocaleString("en")} of ${formatCount(total, "result")}`;
  return formatCount(count, "result");
}

function showSort(sort, isShown) {
  const current = JSON.stringify(sort);
  const choices = [[], ...listSorts().map((key) => [key])];
  if (!choices.some((keys) => JSON.stringify(keys) === current)) choices.push(sort);
  const options = choices.map((keys) => {
    const text = keys.map(describeSort).join(", then ") || "Best match";
    return make("option", { value: JSON.stringify(keys) }, text);
  });
  byId("sort").replaceChildren(...options);
  byId("sort").value = current;
  byId("sorting").hidden = !isShown;
}

byId("sort").onchange = () => emit("act", { controls: { sort: JSON.parse(byId("sort").value) } });
byId("more").onclick = () => emit("act", { more: true });
byId("browse").onclick = () => emit("act", {});
byId("narrowing").open = matchMedia("(min-width: 50rem)").matches;
listen("memory", () => [...byId("results").children].forEach(markOpinion));
