// The user's memory, and the edits to it. Each edit is confirmed, and can be undone.
//
// The event "memory" follows each reading of it, and "rules-changed" an edit after which the list is out of date.

import { call, callUnlessGone } from "./api.js";
import { emit } from "./dom.js";
import { confirmDone } from "./notices.js";
import { getOwner } from "./session.js";

// It is null until it has been read.
let memory = null;
let latestReading = null;

export const getMemory = () => memory;

export const listEntries = (kind) => memory?.entries.filter((entry) => entry.kind === kind) ?? [];

export const findOpinion = (id) => listEntries("feedback").find((entry) => entry.item === id);

export function clearMemory() {
  memory = null;
  emit("memory");
}

export async function loadMemory() {
  const reading = Promise.all([call("GET", "memory", getOwner()), call("GET", "memory/history", getOwner())]);
  latestReading = reading;
  const [entries, history] = await reading;
  if (reading !== latestReading) return;
  memory = { entries, history };
  emit("memory");
}

// Pressing the same button again takes the opinion back.
export async function judge(item, liked) {
  const before = findOpinion(item.id);
  if (before?.liked === liked) return removeEntry(before);
  await replace(before, { kind: "feedback", item: item.id, liked }, `${liked ? "Liked" : "Disliked"} ${item.title}.`);
}

// A rule that is there already is left alone, or undoing would remove it.
export async function saveRule(text, before = null) {
  const isSame = (rule) => rule.id !== before?.id && rule.text.toLowerCase() === text.trim().toLowerCase();
  if (listEntries("rule").some(isSame)) return confirmDone("You have that rule already.");
  await replace(before, { kind: "rule", text }, "Rule saved.");
}

export async function saveProfile(text) {
  const [before] = listEntries("profile");
  if (text) await replace(before, { kind: "profile", text }, "Profile saved.");
  else if (before) await replace(before, null, "Profile removed.");
}

export async function removeEntry(entry) {
  if (entry.kind === "fact") return removeFact(entry);
  const hasLearnedProfile = listEntries("profile").some((profile) => !profile.corrected);
  const relearning = entry.kind === "feedback" && hasLearnedProfile ? " Your profile will be learned anew." : "";
  await replace(entry, null, `Removed “${entry.title ?? entry.text}”.${relearning}`);
}

// Only a method can store a fact, so this can't be undone.
async function removeFact(fact) {
  await swap(fact, null);
  confirmDone(`Removed “${fact.text}”.`);
  await loadMemory();
}

// Put one entry in the place of another. Either may be missing.
async function replace(before, after, confirmation) {
  const stored = await swap(before, after);
  confirmDone(confirmation, async () => {
    await swap(stored, before);
    await reload(stored ?? before);
  });
  await reload(stored ?? before);
}

// The new entry is stored before the old one goes, so that a failure loses neither. One that is gone already is fine.
async function swap(before, after) {
  const stored = after && (await store(after));
  if (before && before.id !== stored?.id) {
    await callUnlessGone("DELETE", `memory/${encodeURIComponent(before.id)}`, getOwner());
  }
  return stored;
}

async function store({ kind, text, item, liked }) {
  if (kind === "rule") return call("POST", "memory", { ...getOwner(), text });
  if (kind === "profile") return call("PUT", "memory/profile", { ...getOwner(), text });
  try {
    return await call("POST", "feedback", { ...getOwner(), item, liked, note: text });
  } catch (error) {
    throw error.status === 400 ? new Error("That item is no longer in the catalogue.") : error;
  }
}

async function reload(changed) {
  if (changed.kind === "rule") emit("rules-changed");
  await loadMemory();
}
