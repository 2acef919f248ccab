// A narrow window shows one panel at a time: the chat with its results, the memory, or the earlier chats.

import { byId } from "./dom.js";
import { scrollToEnd } from "./transcript.js";

const buttons = [...byId("panels").children];
const scrollPositions = new Map();

export function showPanel(name) {
  const previous = document.body.dataset.panel;
  if (name === previous) return;
  scrollPositions.set(previous, scrollY);
  document.body.dataset.panel = name;
  for (const button of buttons) button.ariaCurrent = String(button.dataset.panel === name);
  scrollTo({ top: scrollPositions.get(name) ?? 0 });
  scrollToEnd();
}

for (const button of buttons) button.onclick = () => showPanel(button.dataset.panel);
