// A conversation with a method that chats. The server keeps it, and this tab keeps the thread's name.

import { callUnlessGone, stream } from "./api.js";
import { listFacetNames } from "./columns.js";
import { EMPTY_VIEW, PAGE_SIZE } from "./results.js";
import { getMethodAndModel, getOwner, loadPlace, makeRandomHex, savePlace } from "./session.js";

const MAX_LIST_LENGTH = 1000;

// Return the listed items, each with the number by which the server knows it. One that is off sale leaves a gap.
function numberItems(listed, items) {
  const itemsById = new Map(items.map((item) => [item.id, item]));
  return listed.flatMap((id, index) => (itemsById.has(id) ? { ...itemsById.get(id), number: index + 1 } : []));
}

export class Chat {
  static title = "Chat";
  static howTo = "Say what you want, and what you don't. Then change your mind, or ask: “why the second one?”";
  view = EMPTY_VIEW;

  static reset() {
    savePlace("thread", null);
  }

  // Return the messages so far. A turn that is under way is waited for.
  async load(signal) {
    const name = loadPlace("thread");
    const thread = name && (await callUnlessGone("GET", `threads/${encodeURIComponent(name)}`, getOwner(), signal));
    if (!thread) return [];
    this.view = { ...thread, items: numberItems(thread.listed, thread.items), takesQuestions: true };
    return thread.messages;
  }

  // Take one turn, update the view, and return the reply.
  async act({ message = "", controls = {}, more, strike, restore }, signal, onEvent) {
    // The name is chosen here, so that a reload finds the thread even during its first turn.
    if (!loadPlace("thread")) savePlace("thread", makeRandomHex(16));
    const body = {
      ...getOwner(),
      ...getMethodAndModel(),
      ...controls,
      thread: loadPlace("thread"),
      message: this.#chooseMessage(message, restore),
      offset: more ? this.view.listed.length : null,
      k: PAGE_SIZE,
      facets: listFacetNames(),
      repeats: true,
      explain: true,
    };
    const done = await stream("chat", body, signal, more ? () => {} : onEvent);
    const items = numberItems(done.listed, [...this.view.items, ...done.items]);
    const hasSameList = !done.items.length && items.length > 0;
    const hasSameWishes = JSON.stringify(done.understood) === JSON.stringify(this.view.understood);
    const stillStruck = hasSameWishes ? this.view.struck : [];
    this.view = {
      ...done,
      items,
      notes: done.notes.filter((note) => !done.reply.includes(note.message)),
      struck: strike ? [strike] : stillStruck,
      hasEnded: (hasSameList && (more || this.view.hasEnded)) || items.length + PAGE_SIZE > MAX_LIST_LENGTH,
      takesQuestions: true,
    };
    return more ? "" : done.reply;
  }

  // "undo" takes back the last change, so it restores a chip only while no other change has followed.
  #chooseMessage(message, restore) {
    return restore && this.view.struck?.includes(restore) ? "undo" : message;
  }
}
