// The user's earlier chats. The event "open-thread" names the one to go on with, or null for a new one.

import { call } from "./api.js";
import { byId, emit, make, makeButton, refill } from "./dom.js";
import { confirmDone, reporting } from "./notices.js";
import { getOwner, loadPlace } from "./session.js";

const TIME_FORMAT = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });

export function clearThreads() {
  byId("thread-list").replaceChildren();
  byId("threads-empty").textContent = "";
}

export async function loadThreads() {
  const threads = await call("GET", "threads", getOwner());
  refill(byId("thread-list"), threads.map(makeRow), () => byId("threads-title"));
  byId("threads-empty").textContent = threads.length ? "" : "Your chats will be kept here.";
}

function makeRow({ thread, opening, time }) {
  const name = opening || "Untitled chat";
  const reopen = () => emit("open-thread", thread);
  const open = makeButton(make("bdi", {}, name), `Open the chat “${name}”`, "thread", reopen);
  open.append(make("small", {}, TIME_FORMAT.format(new Date(time))));
  open.ariaCurrent = String(thread === loadPlace("thread"));
  const erasing = makeButton("×", `Delete the chat “${name}”`, "icon", reporting(() => erase(thread, name)));
  return make("li", {}, open, erasing);
}

async function erase(thread, name) {
  if (!confirm(`Delete the chat “${name}”? This can't be undone.`)) return;
  await call("DELETE", "chat", { ...getOwner(), thread });
  if (thread === loadPlace("thread")) emit("open-thread", null);
  confirmDone("The chat is deleted.");
  await loadThreads();
}
