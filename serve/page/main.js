// Starts the page, and follows each change of the credentials, the user, the data set, the method or the thread.

import { call } from "./api.js";
import { Chat } from "./chat.js";
import { closeDialogue, isOpenWith, openDialogue, refreshList, resetDialogues } from "./dialogue.js";
import { byId, ignoreDoubleClicks, listen, make } from "./dom.js";
import { clearMemory, loadMemory } from "./memory.js";
import "./memory-panel.js";
import { clearToast, report, reporting } from "./notices.js";
import { showPanel } from "./panels.js";
import { Search } from "./search.js";
import { adoptKeyFromAddress, browserStorage, getOwner, savePlace, setOwner, tabStorage } from "./session.js";
import { clearThreads, loadThreads } from "./threads.js";

let chatMethods = [];

const chooseSource = () => (chatMethods.includes(byId("method").value) ? Chat : Search);

async function start() {
  const [choices, identity] = await Promise.all([call("GET", "choices"), call("GET", "identity")]);
  chatMethods = choices.chat_methods;
  fillMenu("data", choices.data);
  fillMenu("method", [...new Set([...choices.methods, ...chatMethods])]);
  fillMenu("model", choices.models);
  byId("user").readOnly = identity.fixed;
  byId("user").value = identity.fixed ? identity.user : (browserStorage.getItem("user") ?? "");
  byId("sign-out").hidden = !tabStorage.getItem("token");
  setLocked(false);
  await switchOwner();
}

function fillMenu(id, names) {
  const menu = byId(id);
  const chosen = tabStorage.getItem(id);
  menu.replaceChildren(...names.map((name) => make("option", { value: name, selected: name === chosen }, name)));
  menu.parentElement.hidden = names.length < 2;
}

function setLocked(isLocked) {
  byId("unlock").hidden = !isLocked;
  byId("app").hidden = isLocked;
  byId("settings").hidden = isLocked;
  byId(isLocked ? "token" : "request").focus();
}

// It runs before the server is asked, so that nothing of the last user's stays in view if no answer comes.
function clearOwnersData() {
  closeDialogue();
  clearMemory();
  clearThreads();
  clearToast();
}

async function switchOwner() {
  setOwner(byId("data").value, byId("user").value.trim());
  clearOwnersData();
  await Promise.all([openDialogue(chooseSource()), loadMemory(), loadThreads()]);
}

function switchMethod() {
  if (isOpenWith(chooseSource())) refreshList();
  else report(() => openDialogue(chooseSource()), true);
}

// With null, a new one starts. An earlier chat needs a method that chats.
function openThread(name) {
  resetDialogues();
  savePlace("thread", name);
  if (name && chooseSource() !== Chat) {
    byId("method").value = chatMethods[0];
    tabStorage.setItem("method", chatMethods[0]);
  }
  showPanel("chat");
  byId("request").focus();
  report(() => Promise.all([openDialogue(chooseSource()), loadThreads()]), true);
}

function lock() {
  tabStorage.removeItem("token");
  clearOwnersData();
  setLocked(true);
}

for (const id of ["data", "method", "model"]) {
  byId(id).onchange = () => {
    tabStorage.setItem(id, byId(id).value);
    if (id === "data") report(switchOwner, true);
    else switchMethod();
  };
}
byId("user").onchange = () => {
  const user = byId("user").value.trim();
  if (user === (getOwner().user ?? "")) return;
  browserStorage.setItem("user", user);
  report(switchOwner, true);
};
byId("unlock").onsubmit = reporting(async () => {
  tabStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  await start();
});
byId("sign-out").onclick = () => {
  browserStorage.removeItem("user");
  setOwner(getOwner().data, "");
  lock();
};
byId("new-chat").onclick = () => openThread(null);
addEventListener("hashchange", () => adoptKeyFromAddress() && report(start, true));
listen("locked", lock);
listen("open-thread", openThread);
listen("acted", () => report(() => Promise.all([loadMemory(), loadThreads()]), true));

ignoreDoubleClicks();
adoptKeyFromAddress();
report(start, true);
