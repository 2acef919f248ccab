// The user's memory. The document gets the event "memory" when it has been read, and "memory-edited" after an edit.

import { button, byId, call, make, reporting, owner } from "./page-parts.js";

let entries = [];
let memoryRequest = null;

export const opinionOf = (id) => entries.find((entry) => entry.item === id);

export async function showMemory() {
  memoryRequest?.abort();
  memoryRequest = new AbortController();
  const { user } = owner();
  entries = user ? await call("GET", "memory", owner(), memoryRequest.signal) : [];
  const ofKind = (kind) => entries.filter((entry) => entry.kind === kind);
  byId("entries").replaceChildren(...ofKind("rule").map(rule), ...ofKind("feedback").reverse().map(opinion));
  byId("profile").value = ofKind("profile")[0]?.text ?? "";
  byId("editing").disabled = !user;
  byId("memory-empty").hidden = entries.length > 0;
  byId("memory-empty").textContent = user
    ? "Nothing yet. Likes, dislikes and standing rules are kept here."
    : "Name a user above, and their likes and rules are kept here.";
  document.dispatchEvent(new Event("memory"));
}

// Pressing the same button again takes the opinion back.
export async function judge(item, liked) {
  if (!owner().user) {
    byId("user").focus();
    throw new Error("Name a user first, so that there is a memory to keep this in.");
  }
  const before = opinionOf(item.id);
  await (before?.liked === liked ? remove(before) : call("POST", "feedback", { ...owner(), item: item.id, liked }));
  await showMemory();
}

export async function removeRule(text) {
  const stored = (await call("GET", "memory", owner())).find((entry) => entry.kind === "rule" && entry.text === text);
  if (stored) await remove(stored);
  await edited();
}

const remove = (entry) => call("DELETE", `memory/${encodeURIComponent(entry.id)}`, owner());

async function edited() {
  await showMemory();
  document.dispatchEvent(new Event("memory-edited"));
}

function row(entry, mark, name, lines, ...buttons) {
  const removing = button("×", `Remove ${name}`, "icon", async () => {
    await remove(entry);
    byId("memory-title").focus();
    await edited();
  });
  const remarks = lines.filter(Boolean).map((line) => make("small", {}, line));
  const text = make("div", {}, make("bdi", {}, name), ...remarks);
  return make("li", {}, make("span", { className: `mark ${mark}` }, mark), text, ...buttons, removing);
}

const opinion = (entry) => row(entry, entry.liked ? "liked" : "disliked", entry.title, [entry.text]);

function rule(entry) {
  const isBinding = entry.constraints.length + entry.excludes.length > 0;
  const lines = [isBinding ? "Always holds" : "Only tilts the order", ...entry.notes.map((note) => note.message)];
  const editing = button("Edit", `Edit ${entry.text}`, "link", () => edit(entry, element));
  const element = row(entry, "rule", entry.text, lines, editing);
  return element;
}

// The new rule is stored before the old one goes, so that a failure loses neither.
function edit(entry, element) {
  const input = make("input", { value: entry.text, ariaLabel: "The rule", required: true, maxLength: 2000 });
  const onsubmit = reporting(async () => {
    const added = await call("POST", "memory", { ...owner(), text: input.value });
    if (added.id !== entry.id) await remove(entry);
    byId("memory-title").focus();
    await edited();
  });
  input.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    const restored = rule(entry);
    element.replaceWith(restored);
    restored.querySelector("button").focus();
  };
  element.replaceChildren(make("form", { className: "row", onsubmit }, input, make("button", {}, "Save")));
  input.focus();
}

byId("add-rule").onsubmit = reporting(async () => {
  await call("POST", "memory", { ...owner(), text: byId("rule").value });
  byId("rule").value = "";
  await edited();
});

byId("save-profile").onsubmit = reporting(async () => {
  const text = byId("profile").value.trim();
  const before = entries.find((entry) => entry.kind === "profile");
  if (text) await call("PUT", "memory/profile", { ...owner(), text });
  else if (before) await remove(before);
  await edited();
});

byId("export").onclick = reporting(async () => {
  const text = JSON.stringify(await call("GET", "memory/export", owner()), null, 2);
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  make("a", { href, download: "memory.json" }).click();
  URL.revokeObjectURL(href);
});

byId("forget").onclick = reporting(async () => {
  const { user, data } = owner();
  if (!confirm(`Erase all that is remembered of ${user} for ${data}? This can't be undone.`)) return;
  await call("DELETE", "memory", owner());
  await edited();
});
