// Calling the server, and putting its refusals in words for the person at the page.

import { emit } from "./dom.js";
import { getBrowserSecret, getOwnerSignal, tabStorage } from "./session.js";

const UNREACHABLE = "The server can't be reached. Check your connection, and try again.";
const MESSAGES = {
  404: "That is no longer there.",
  413: "That is too long. Try something shorter.",
  422: "The server didn't understand this page. Reload it.",
  429: "The server is busy. Try again in a moment.",
  502: "The model didn't answer. Try again in a moment.",
  503: "The server isn't available right now. Try again in a moment.",
};

// Its message is for the user. `detail` is the server's, which may be for whoever runs it.
export class Refusal extends Error {
  constructor(status, detail) {
    super(MESSAGES[status] ?? (status < 500 && detail ? detail : "Something went wrong on the server. Try again."));
    this.status = status;
    this.detail = detail;
  }
}

// Return the JSON answer. `values` are the body of a POST or a PUT, and else the query.
export async function call(method, path, values = {}, signal = getOwnerSignal()) {
  const response = await send(method, path, values, signal);
  return whileConnected(response.json(), signal);
}

// The same, but null where the server no longer has the thing.
export async function callUnlessGone(...parts) {
  try {
    return await call(...parts);
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

// Post a body, hand each server-sent event to `onEvent`, and return the event "done".
export async function stream(path, body, signal, onEvent) {
  const response = await send("POST", path, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinishedLine = "";
  for (;;) {
    const { value, done } = await whileConnected(reader.read(), signal);
    if (done) throw new Error(UNREACHABLE);
    const lines = (unfinishedLine + value).split("\n");
    unfinishedLine = lines.pop();
    for (const line of lines.filter((text) => text.startsWith("data: "))) {
      const event = JSON.parse(line.slice("data: ".length));
      if (event.event === "error") throw new Refusal(event.status, event.detail);
      if (event.event === "done") return event;
      onEvent(event);
    }
  }
}

async function send(method, path, values, signal) {
  const token = tabStorage.getItem("token");
  const headers = { "Content-Type": "application/json", "X-Browser-Secret": getBrowserSecret() };
  if (token) headers.Authorization = `Bearer ${token}`;
  const body = ["POST", "PUT"].includes(method) ? JSON.stringify(values) : null;
  const address = body ? path : `${path}?${new URLSearchParams(values)}`;
  const response = await whileConnected(fetch(address, { method, headers, body, signal }), signal);
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  if (response.status !== 401) throw new Refusal(response.status, detail);
  emit("locked");
  if (!token) throw new Error("");
  throw new Error(/^rg(user|data)_/.test(token) ? detail : "That is not this server's token.");
}

async function whileConnected(promise, signal) {
  const result = await promise.catch(() => {
    signal.throwIfAborted();
    throw new Error(UNREACHABLE);
  });
  signal.throwIfAborted();
  return result;
}
