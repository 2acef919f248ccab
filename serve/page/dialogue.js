// Runs what the user does, one thing after another, on a `Chat` or a `Search`.
//
// The event "act" brings an action, with any of: a typed `message`; `controls` for the server; `more` for the next
// page; a chip to `strike` or `restore`; a `caption` that stands for it in the transcript. "acted" follows its answer.

import { Chat } from "./chat.js";
import { loadColumns } from "./columns.js";
import { byId, emit, listen } from "./dom.js";
import { confirmDone, isCancelled } from "./notices.js";
import { EMPTY_VIEW, resetSort, revealResults, showResults } from "./results.js";
import { Search } from "./search.js";
import { addUserMessage, clearMessages, PendingReply, showEarlierMessages } from "./transcript.js";

// The open dialogue: its `source`, the `scope` that ends with it, and its `queue` of `pending` actions.
let current = null;

// Take the dialogue out of view, and drop the answers that it still waits for.
export function closeDialogue() {
  current?.scope.abort();
  current = null;
  clearMessages();
  showResults(EMPTY_VIEW);
  byId("answer").ariaBusy = "false";
}

// Show what this tab had open. `Source` is `Chat` or `Search`.
export async function openDialogue(Source) {
  closeDialogue();
  const dialogue = { source: new Source(), scope: new AbortController(), queue: Promise.resolve(), pending: 0 };
  current = dialogue;
  byId("conversation-title").textContent = Source.title;
  byId("how-to").textContent = Source.howTo;
  const progress = new PendingReply();
  await enqueue(dialogue, async (signal) => {
    try {
      await loadColumns();
      const messages = await dialogue.source.load(signal);
      signal.throwIfAborted();
      showEarlierMessages(messages);
      showResults(dialogue.source.view);
    } finally {
      progress.finish("");
    }
  });
}

export const isOpenWith = (Source) => current?.source instanceof Source;

export function resetDialogues() {
  Chat.reset();
  Search.reset();
}

// Make the list again, after a change to what it depends on.
export function refreshList() {
  if (current && (current.pending || current.source.view.total !== undefined)) act({});
}

function enqueue(dialogue, work) {
  const { signal } = dialogue.scope;
  const countPending = (change) => {
    dialogue.pending += change;
    if (dialogue === current) byId("answer").ariaBusy = String(dialogue.pending > 0);
  };
  countPending(1);
  const result = dialogue.queue.then(() => work(signal)).finally(() => countPending(-1));
  dialogue.queue = result.catch(() => {});
  return result;
}

function act(action, isRetry = false) {
  const dialogue = current;
  if (!dialogue || (action.more && dialogue.pending)) return;
  const said = action.message ?? action.caption;
  if (said && !isRetry) addUserMessage(said);
  const reply = new PendingReply();
  enqueue(dialogue, async (signal) => {
    try {
      await loadColumns();
      signal.throwIfAborted();
      reply.finish(await dialogue.source.act(action, signal, (event) => reply.follow(event)));
    } catch (error) {
      if (isCancelled(error)) return reply.finish("");
      resetSort();
      return reply.fail(error, () => act(action, true));
    }
    showResults(dialogue.source.view);
    if (said) revealResults();
    emit("acted");
  });
}

// A number means another item once the answer that is on its way has come.
function askAbout(number) {
  if (current.pending) return confirmDone("One moment: the list is about to change.");
  act({ message: `Tell me more about number ${number}` });
  byId("request").focus({ preventScroll: true });
  byId("conversation").scrollIntoView({ block: "nearest" });
}

byId("ask").onsubmit = (event) => {
  event.preventDefault();
  const message = byId("request").value.trim();
  if (!message || !current) return;
  byId("request").value = "";
  act({ message });
};
listen("act", act);
listen("ask-about", askAbout);
listen("rules-changed", refreshList);
