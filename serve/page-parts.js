// What the page's scripts share: making elements, and calling the server.

export const byId = (id) => document.getElementById(id);

// A child that is a string becomes a text node, so nothing is ever read as markup.
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function button(text, label, className, action) {
  const properties = { type: "button", className, ariaLabel: label, title: label };
  return make("button", { ...properties, onclick: reporting(action) }, text);
}

// A handler for an event, whose failure is shown on the page.
export function reporting(action) {
  return async (event) => {
    event?.preventDefault();
    byId("error").textContent = "";
    try {
      await action(event);
    } catch (error) {
      if (error.name !== "AbortError") byId("error").textContent = error.message;
    }
  };
}

export const owner = () => ({ user: byId("user").value.trim(), data: byId("data").value });

export function lock(isLocked) {
  byId("unlock").hidden = !isLocked;
  byId("app").hidden = byId("settings").hidden = isLocked;
  byId(isLocked ? "token" : "request").focus();
}

// `values` are the body of a POST or a PUT, and else the query.
export async function call(method, path, values = {}, signal = null) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const body = ["POST", "PUT"].includes(method) ? JSON.stringify(values) : null;
  const address = body ? path : `${path}?${new URLSearchParams(values)}`;
  const response = await fetch(address, { method, headers, body, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("The server can't be reached. Check that it is running.");
  });
  if (response.ok) return response.json();
  if (response.status === 401) {
    sessionStorage.removeItem("token");
    lock(true);
    throw new Error(token ? "That is not this server's token." : "");
  }
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.detail ?? `The server answered with status ${response.status}.`);
}
