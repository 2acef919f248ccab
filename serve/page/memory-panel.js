// The panel that shows the memory and the shop's history. What the user is typing survives each new reading of them.

import { call } from "./api.js";
import { byId, emit, listen, make, makeButton, refill } from "./dom.js";
import { getMemory, listEntries, loadMemory, removeEntry, saveProfile, saveRule } from "./memory.js";
import { confirmDone, reporting } from "./notices.js";
import { getOwner } from "./session.js";

const EVENT_NAMES = { purchase: "bought", view: "viewed", click: "clicked", cart: "in basket", return: "returned" };

// The rows of the rules that are being edited, by id; and the stored profile that the text box was last given.
const ruleEditors = new Map();
let shownProfile = "";

function showMemory() {
  const memory = getMemory();
  if (!memory) dropDrafts();
  showEntries();
  showProfile();
  showHistory(memory?.history ?? { items: [], total: 0 });
  byId("editing").disabled = !memory;
  byId("memory-empty").textContent = describeEmptiness(memory);
}

function dropDrafts() {
  ruleEditors.clear();
  byId("rule").value = byId("profile").value = shownProfile = "";
}

function describeEmptiness(memory) {
  if (!memory) return "Not loaded yet.";
  if (memory.entries.length) return "";
  if (memory.history.total) return "Your history below shapes the suggestions. Likes and rules will be kept here.";
  return "Nothing yet. Likes, dislikes and standing rules are kept here.";
}

function showEntries() {
  const rules = listEntries("rule").map((entry) => ruleEditors.get(entry.id) ?? makeRule(entry));
  const opinions = listEntries("feedback").reverse().map(makeOpinion);
  const facts = listEntries("fact").map((entry) => makeRow("rule", "fact", entry.text, [], [makeRemoving(entry)]));
  refill(byId("entries"), [...rules, ...facts, ...opinions], () => byId("memory-title"));
}

function makeRow(mark, markText, name, remarks = [], buttons = []) {
  const lines = remarks.filter(Boolean).map((remark) => make("small", {}, remark));
  const text = make("div", {}, make("bdi", {}, name), ...lines);
  return make("li", {}, make("span", { className: `mark ${mark}` }, markText), text, ...buttons);
}

function makeRemoving(entry) {
  return makeButton("×", `Remove ${entry.title ?? entry.text}`, "icon", reporting(() => removeEntry(entry)));
}

function makeOpinion(entry) {
  const mark = entry.liked ? "liked" : "disliked";
  return makeRow(mark, mark, entry.title, [entry.text], [makeRemoving(entry)]);
}

function makeRule(entry) {
  const isBinding = entry.constraints.length + entry.excludes.length > 0;
  const remarks = [isBinding ? "Always holds" : "Only tilts the order", ...entry.notes.map((note) => note.message)];
  const editing = makeButton("Edit", `Edit ${entry.text}`, "link", () => editRule(entry));
  return makeRow("rule", "rule", entry.text, remarks, [editing, makeRemoving(entry)]);
}

function editRule(entry) {
  const input = make("input", { value: entry.text, ariaLabel: "The rule", required: true, maxLength: 2000 });
  const close = () => {
    ruleEditors.delete(entry.id);
    showEntries();
  };
  const onsubmit = reporting(async () => {
    await saveRule(input.value, entry);
    close();
  });
  input.onkeydown = (event) => {
    if (event.key === "Escape") close();
  };
  const cancelling = makeButton("×", "Stop editing", "icon", close);
  const form = make("form", { className: "row", onsubmit }, input, make("button", {}, "Save"), cancelling);
  ruleEditors.set(entry.id, make("li", {}, form));
  showEntries();
  input.focus();
}

const hasProfileDraft = () => byId("profile").value.trim() !== shownProfile;

function showProfile() {
  const stored = listEntries("profile")[0]?.text.trim() ?? "";
  if (!hasProfileDraft() && stored !== shownProfile) byId("profile").value = stored;
  shownProfile = stored;
  showProfileState();
}

function showProfileState() {
  const [profile] = listEntries("profile");
  let state = "";
  if (hasProfileDraft()) state = "Not saved yet";
  else if (profile) state = profile.corrected ? "Saved, in your words" : "Learned from what you liked";
  byId("profile-state").textContent = state;
}

function showHistory({ items, total }) {
  const count = items.length < total ? `latest ${items.length} of ${total.toLocaleString("en")}` : total;
  const rows = items.map(({ opinion, event, title }) => makeRow(opinion, EVENT_NAMES[event] ?? opinion, title));
  byId("history").hidden = !total;
  byId("history-title").textContent = `Your history (${count})`;
  byId("history-items").replaceChildren(...rows);
}

byId("add-rule").onsubmit = reporting(async () => {
  const text = byId("rule").value;
  await saveRule(text);
  if (byId("rule").value === text) byId("rule").value = "";
});

byId("profile").oninput = showProfileState;
byId("save-profile").onsubmit = reporting(() => saveProfile(byId("profile").value.trim()));

byId("export").onclick = reporting(async () => {
  const text = JSON.stringify(await call("GET", "memory/export", getOwner()), null, 2);
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  make("a", { href, download: "memory.json" }).click();
  URL.revokeObjectURL(href);
});

byId("forget").onclick = reporting(async () => {
  const { user, data } = getOwner();
  const whose = user ? `${user}'s` : "your";
  const staying = getMemory().history.total ? " The history in the shop's records stays." : "";
  if (!confirm(`Erase ${whose} likes, rules, profile and chats for ${data}? This can't be undone.${staying}`)) return;
  await call("DELETE", "memory", getOwner());
  dropDrafts();
  emit("open-thread", null);
  confirmDone(`Forgotten.${staying}`);
  await loadMemory();
});

listen("memory", showMemory);
