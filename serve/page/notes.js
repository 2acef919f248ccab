// An answer's notes. Those that concern the user stand above the list, and the rest go with the steps.

import { byId, make } from "./dom.js";

const FOR_THE_USER = new Set([
  "assumed",
  "capped",
  "changed_catalogue",
  "diet",
  "language",
  "left_out",
  "model_reading",
  "no_history",
  "no_match",
  "not_checked",
  "not_verified",
  "synthetic_data",
  "unknown_item",
  "unsupported_constraint",
  "unsure",
  "weak_match",
]);
const REWORDED = { model_unavailable: "The model didn't answer, so this list was made without it." };
// These speak of the API's inputs, and the page says the same in its own way.
const REDUNDANT = new Set(["new_user", "past_end", "past_total", "too_few"]);

export function showNotes(notes) {
  const forUser = notes.map(({ code, message }) => (FOR_THE_USER.has(code) ? message : REWORDED[code]));
  const technical = notes.filter(({ code }) => !FOR_THE_USER.has(code) && !REDUNDANT.has(code));
  fillList("notes", forUser.filter(Boolean));
  fillList("technical-notes", technical.map((note) => note.message));
}

function fillList(id, messages) {
  byId(id).replaceChildren(...[...new Set(messages)].map((message) => make("li", {}, message)));
}
