// The request, and what came of it.

import { judge, opinionOf, removeRule, showMemory } from "./page-memory.js";
import { button, byId, call, lock, make, reporting, owner } from "./page-parts.js";

const MAX_FACTS = 4;
const MAX_FACT_LENGTH = 60;
const KINDS = { required: "Required", preferred: "Preferred", filter: "Filter", rule: "Standing rule" };

// The last request, with the parts of it that the user has struck out; and the last one answered, with its items.
let wanted = null;
let shown = null;
let pending = null;

async function recommend(request, struck, earlier = []) {
  pending?.abort();
  const controller = (pending = new AbortController());
  wanted = { request, struck };
  const body = {
    ...owner(),
    request,
    method: byId("method").value,
    model: byId("model").value,
    ignore: struck.flatMap((part) => part.ignore),
    exclude: earlier.map((item) => item.id),
    explain: true,
  };
  byId("answer").ariaBusy = "true";
  byId("status").textContent = "Working…";
  try {
    const answer = await call("POST", "recommend", body, controller.signal);
    shown = { request, struck, items: [...earlier, ...answer.items] };
    show(answer);
  } catch (error) {
    if (controller === pending) byId("status").textContent = shown ? "This is the answer to the request before." : "";
    throw error;
  } finally {
    if (controller === pending) byId("answer").ariaBusy = "false";
  }
}

const again = async () => wanted && recommend(wanted.request, wanted.struck);

// A second chip may be pressed before the answer to the first has come.
const struckSoFar = () => (wanted.request === shown.request ? wanted : shown).struck;
const besides = (part) => struckSoFar().filter((other) => other.text !== part.text);

function show(answer) {
  const chips = [...answer.understood.map(chip), ...shown.struck.map(struckChip)];
  const hadFocus = byId("chips").contains(document.activeElement);
  byId("chips").replaceChildren(...chips);
  byId("understood").hidden = !chips.length;
  if (hadFocus) (byId("chips").querySelector("button") ?? byId("request")).focus();
  const count = shown.items.length;
  byId("status").textContent = count ? `${count} result${count === 1 ? "" : "s"}` : "Nothing fits.";
  byId("notes").replaceChildren(...(answer.notes ?? []).map((note) => make("li", {}, note.message)));
  byId("results").replaceChildren(...shown.items.map(result));
  byId("more").hidden = !answer.items.length || answer.notes?.some((note) => note.code === "too_few");
  byId("steps").replaceChildren(...answer.steps.map(step));
  byId("usage").textContent = spent(answer.usage);
  byId("trace").hidden = false;
  markOpinions();
}

function chip(part) {
  const strike = () => recommend(shown.request, [...besides(part), part]);
  const removing =
    part.kind === "rule"
      ? button("×", `Remove the standing rule “${part.source}” from memory`, "icon", () => removeRule(part.source))
      : part.ignore.length > 0 && button("×", `Remove ${part.text}`, "icon", strike);
  const title = KINDS[part.kind] + (part.source && `, from “${part.source}”`);
  const kind = make("span", { className: part.kind === "rule" ? "kind" : "unseen" }, `${part.kind} `);
  return make("li", { className: `chip ${part.kind}`, title }, kind, make("bdi", {}, part.text), removing);
}

function struckChip(part) {
  const restore = () => recommend(shown.request, besides(part));
  const restoring = button("+", `Restore ${part.text}`, "icon", restore);
  return make("li", { className: "chip struck" }, make("s", {}, part.text), restoring);
}

function result(item) {
  const { year, ...cells } = item.attributes ?? {};
  const isProse = (cell) => typeof cell === "string" && cell.length > MAX_FACT_LENGTH;
  const facts = Object.entries(cells).filter(([, cell]) => !isProse(cell) && String(cell ?? ""));
  const prose = Object.values(cells).find(isProse);
  const dated = year && !item.title.includes(year) && make("span", { className: "quiet" }, ` ${year}`);
  const description = make(
    "div",
    {},
    make("h3", {}, make("bdi", {}, item.title), dated),
    make("p", { className: "reason" }, item.reason),
    prose && make("p", { className: "prose" }, prose),
    make("p", { className: "facts" }, ...facts.slice(0, MAX_FACTS).map(fact)),
  );
  const votes = make(
    "div",
    { className: "votes" },
    button("Like", `Like ${item.title}`, "like", () => judge(item, true)),
    button("Dislike", `Dislike ${item.title}`, "dislike", () => judge(item, false)),
  );
  return make("li", { className: "card" }, description, votes);
}

function fact([name, cell]) {
  const value = [cell].flat().slice(0, 3).join(", ");
  return make("span", {}, make("span", { className: "name" }, `${name.replaceAll("_", " ")} `), value);
}

function step({ name, seconds, details }) {
  const time = seconds < 1 ? `${Math.ceil(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
  const head = make("div", {}, make("strong", {}, name), make("span", { className: "quiet" }, time));
  return make("li", {}, head, ...details.map((detail) => make("small", {}, detail)));
}

function spent(usage) {
  if (!usage?.calls) return "No model was called.";
  const tokens = (usage.input_tokens + usage.output_tokens).toLocaleString("en");
  return `Model calls: ${usage.calls}; ${tokens} tokens; $${usage.cost_usd.toFixed(4)}`;
}

function markOpinions() {
  [...byId("results").children].forEach((card, place) => {
    const liked = opinionOf(shown.items[place].id)?.liked;
    card.querySelector(".like").ariaPressed = String(liked === true);
    card.querySelector(".dislike").ariaPressed = String(liked === false);
  });
}

async function start() {
  const { data, methods, models } = await call("GET", "choices");
  for (const [id, names] of Object.entries({ data, method: methods, model: models })) {
    byId(id).replaceChildren(...names.map((name) => make("option", { value: name }, name)));
    byId(id).parentElement.hidden = names.length < 2;
  }
  lock(false);
  await showMemory();
}

byId("ask").onsubmit = reporting(async () => {
  const request = byId("request").value;
  await recommend(request, request === wanted?.request ? wanted.struck : []);
});
byId("more").onclick = reporting(async () => {
  const count = shown.items.length;
  await recommend(shown.request, shown.struck, shown.items);
  (byId("results").children[count]?.querySelector("button") ?? byId("status")).focus();
});
byId("method").onchange = byId("model").onchange = reporting(again);
byId("user").onchange = reporting(async () => {
  localStorage.setItem("user", owner().user);
  await Promise.all([showMemory(), again()]);
});
byId("data").onchange = reporting(async () => {
  pending?.abort();
  wanted = shown = pending = null;
  for (const id of ["results", "notes", "status"]) byId(id).replaceChildren();
  for (const id of ["understood", "more", "trace"]) byId(id).hidden = true;
  byId("answer").ariaBusy = "false";
  await showMemory();
});
byId("unlock").onsubmit = reporting(async () => {
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  await start();
});
document.addEventListener("memory", markOpinions);
document.addEventListener("memory-edited", reporting(again));

byId("user").value = localStorage.getItem("user") ?? "me";
reporting(start)();
