// The messages of the conversation.

import { byId, formatCount, make, makeButton } from "./dom.js";

const LIST_ENTRY = /^\d+\. /;
const SLOW_SECONDS = 3;
const STEP_NAMES = {
  intake: "Reading your message",
  listen: "Reading your message",
  memory: "Recalling your taste",
  planner: "Planning a search",
  tools: "Searching",
  actor: "Choosing the best",
  answer: "Writing the answer",
};

export function clearMessages() {
  byId("transcript").replaceChildren();
  byId("welcome").hidden = false;
}

// They go before any message that was sent while they were being read.
export function showEarlierMessages(messages) {
  const makeMessage = ({ role, content }) =>
    role === "user" ? makeUserMessage(content) : make("div", { className: "reply" }, ...formatReply(content));
  byId("transcript").prepend(...messages.map(makeMessage));
}

export const addUserMessage = (text) => append(makeUserMessage(text));

function makeUserMessage(text) {
  return make("div", { className: "said" }, make("span", { className: "unseen" }, "You: "), make("bdi", {}, text));
}

// The place of a reply that is on its way. Screen readers wait for it while it is busy.
export class PendingReply {
  #text = "";
  #words = make("div");
  #step = make("span", {}, "Working");
  #clock = make("span", { ariaHidden: "true" });
  #element = make("div", { className: "reply", ariaBusy: "true" });
  #timer;

  constructor() {
    this.#element.append(this.#words, make("p", { className: "progress" }, this.#step, "…", this.#clock));
    append(this.#element);
    const start = Date.now();
    this.#timer = setInterval(() => {
      const seconds = Math.round((Date.now() - start) / 1000);
      if (seconds >= SLOW_SECONDS) this.#clock.textContent = ` ${seconds} s`;
    }, 1000);
  }

  // Take an event of the turn's stream.
  follow(event) {
    if (event.event === "step") this.#step.textContent = STEP_NAMES[event.name] ?? "Thinking";
    if (event.event !== "text") return;
    this.#text += event.text;
    this.#words.replaceChildren(...formatReply(this.#text));
    scrollToEnd();
  }

  // With no text, the place is given up.
  finish(text) {
    this.#settle(formatReply(text));
    if (!text) this.#element.remove();
    byId("welcome").hidden = byId("transcript").hasChildNodes();
  }

  fail(error, retry) {
    const again = () => {
      this.#element.remove();
      byId("request").focus({ preventScroll: true });
      retry();
    };
    const hasCause = error.status === 502 && error.detail;
    this.#element.classList.add("failed");
    this.#settle([
      make("p", { role: "alert" }, error.message),
      hasCause && make("details", {}, make("summary", {}, "What happened"), error.detail),
      makeButton("Try again", "Try again", "link", again),
    ]);
    this.#element.scrollIntoView({ block: "nearest" });
  }

  #settle(children) {
    clearInterval(this.#timer);
    this.#element.replaceChildren(...children.filter(Boolean));
    this.#element.ariaBusy = "false";
    scrollToEnd();
  }
}

// A reply spells out its list, which the cards show better. So the list is folded away, down to its headlines.
function formatReply(text) {
  const parts = [];
  let list = null;
  for (const line of text.split("\n").filter(Boolean)) {
    if (LIST_ENTRY.test(line)) {
      if (!list) {
        list = make("ul");
        parts.push(make("details", {}, make("summary"), list));
      }
      list.append(make("li", { dir: "auto" }, line));
      list.previousSibling.textContent = formatCount(list.children.length, "suggestion");
    } else if (!line.startsWith(" ")) {
      list = null;
      parts.push(make("p", {}, line));
    } else if (!list) {
      parts.push(make("p", { className: "detail", dir: "auto" }, line.trim()));
    }
  }
  return parts;
}

function append(element) {
  byId("welcome").hidden = true;
  byId("transcript").append(element);
  scrollToEnd();
}

export function scrollToEnd() {
  byId("transcript").scrollTop = byId("transcript").scrollHeight;
}
