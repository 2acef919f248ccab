// Who is using the page, and what they have chosen. A browser keeps its secret and a typed name; a tab keeps the rest.

import { byId } from "./dom.js";

let ownerScope = new AbortController();

// A browser may refuse storage. The page then works until it is reloaded.
function openStorage(name) {
  try {
    if (window[name]) return window[name];
  } catch {
    // Even reading the property throws.
  }
  const values = new Map();
  return {
    getItem: (key) => values.get(key) ?? null,
    setItem: (key, value) => values.set(key, value),
    removeItem: (key) => values.delete(key),
  };
}

export const browserStorage = openStorage("localStorage");
export const tabStorage = openStorage("sessionStorage");

export function makeRandomHex(byteCount) {
  const bytes = crypto.getRandomValues(new Uint8Array(byteCount));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// The server derives this browser's user from the secret, so knowing the user's name is not enough to be them.
export function getBrowserSecret() {
  if (!browserStorage.getItem("secret")) browserStorage.setItem("secret", makeRandomHex(32));
  return browserStorage.getItem("secret");
}

// A link may bring a key after "#key=", which no server or log is sent.
export function adoptKeyFromAddress() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key) return false;
  tabStorage.setItem("token", key);
  history.replaceState(null, "", location.pathname);
  return true;
}

let owner = {};

// The `data` and `user` of every call. With no `user`, the server takes the key's or the browser's.
export const getOwner = () => owner;

// It aborts when the user or the data set changes, so that no late answer shows up under another's name.
export const getOwnerSignal = () => ownerScope.signal;

export function setOwner(data, user) {
  ownerScope.abort();
  ownerScope = new AbortController();
  owner = user ? { data, user } : { data };
}

export const getMethodAndModel = () => ({ method: byId("method").value, model: byId("model").value });

// What this tab has open is kept apart for each user and data set.
const placeKey = (name) => JSON.stringify([name, owner.data, owner.user]);

export const loadPlace = (name) => JSON.parse(tabStorage.getItem(placeKey(name)));

export const savePlace = (name, value) => tabStorage.setItem(placeKey(name), JSON.stringify(value));
