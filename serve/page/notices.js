// Telling the user what failed, and what was done and can be undone.

import { byId, make, makeButton } from "./dom.js";

const CONFIRMATION_MILLISECONDS = 5000;
let toastTimer = null;
let focusedBefore = null;

export const isCancelled = (error) => error.name === "AbortError";

// Return an event's handler that shows its failure. It takes no second event while it works on one.
export function reporting(action) {
  let isRunning = false;
  return async (event) => {
    event?.preventDefault();
    if (isRunning) return;
    isRunning = true;
    await report(() => action(event));
    isRunning = false;
  };
}

// Run an action, and show its failure. With `canRetry`, the message has a button that runs it again.
export async function report(action, canRetry = false) {
  byId("failure").replaceChildren();
  try {
    await action();
  } catch (error) {
    if (isCancelled(error) || !error.message) return;
    const retry = canRetry && makeButton("Try again", "Try again", "link", () => report(action, true));
    const dismiss = makeButton("×", "Dismiss", "icon", () => byId("failure").replaceChildren());
    byId("failure").replaceChildren(make("p", { id: "error" }, error.message), ...[retry, dismiss].filter(Boolean));
  }
}

// Confirm what was done. An offer to undo it stays until it is dismissed or replaced, so that nobody has to hurry.
export function confirmDone(text, undo = null) {
  clearTimeout(toastTimer);
  const parts = [make("p", {}, text)];
  if (undo) {
    const undoOnce = reporting(async () => {
      await undo();
      returnFocus();
      confirmDone("Undone.");
    });
    const undoing = makeButton("Undo", "Undo", "link", undoOnce);
    Object.assign(undoing, { id: "undo", ariaKeyShortcuts: "Control+Z Meta+Z", title: "Undo (Ctrl+Z)" });
    const dismiss = () => {
      returnFocus();
      clearToast();
    };
    parts.push(undoing, makeButton("×", "Dismiss", "icon", dismiss));
  } else {
    toastTimer = setTimeout(clearToast, CONFIRMATION_MILLISECONDS);
  }
  byId("toast").replaceChildren(...parts);
}

export const clearToast = () => byId("toast").replaceChildren();

// A notice's buttons go with it, and the keyboard would otherwise start again from the top.
function returnFocus() {
  if (!byId("notices").contains(document.activeElement)) return;
  const target = focusedBefore?.isConnected ? focusedBefore : byId("memory-title");
  target.focus({ preventScroll: true });
}

document.addEventListener("focusin", (event) => {
  if (!byId("notices").contains(event.target)) focusedBefore = event.target;
});
document.addEventListener("keydown", (event) => {
  const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey);
  if (isUndo && !event.target.matches("input, textarea")) byId("undo")?.click();
});
