// Making elements, and the events by which the page's parts talk to each other.

export const byId = (id) => document.getElementById(id);

// A child that is a string becomes a text node, so nothing is ever read as markup.
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function makeButton(text, label, className, onclick) {
  return make("button", { type: "button", className, ariaLabel: label, title: label, onclick }, text);
}

// Replace an element's children. If one of them had the focus, it goes to its namesake, or else to a fallback.
export function refill(element, children, findFallback) {
  const hadFocus = element.contains(document.activeElement);
  const label = document.activeElement?.ariaLabel;
  element.replaceChildren(...children);
  if (!hadFocus) return;
  const namesake = [...element.querySelectorAll("button, input")].find((control) => control.ariaLabel === label);
  (namesake ?? findFallback()).focus({ preventScroll: true });
}

export const emit = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail }));

export const listen = (name, handle) => document.addEventListener(name, (event) => handle(event.detail));

export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// A double click's second click would undo the first, or hit the button that has moved under the pointer.
export function ignoreDoubleClicks() {
  const ignoreRepeat = (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("click", ignoreRepeat, { capture: true });
}
