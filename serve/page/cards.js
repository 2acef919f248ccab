// An item's card.

import { findPicture, formatCell, listColumns } from "./columns.js";
import { emit, make, makeButton } from "./dom.js";
import { findOpinion, judge } from "./memory.js";
import { reporting } from "./notices.js";

const MAX_FACTS = 5;
const MAX_FACT_VALUES = 3;

// `number` is the item's place in the list, by which a chat knows it. Only a method that chats `takesQuestions`.
export function makeCard(item, number, takesQuestions) {
  const attributes = item.attributes ?? {};
  const [price, year, description] = ["price", "year", "description"].map((role) => formatRole(role, attributes));
  const dated = year && !item.title.includes(year) && make("span", { className: "quiet" }, ` ${year}`);
  const heading = make(
    "div",
    { className: "heading" },
    make("h3", {}, make("bdi", {}, item.title), dated),
    price && make("p", { className: "price" }, make("span", { className: "quiet" }, "Price "), price),
  );
  const body = make(
    "div",
    { className: "body" },
    makePicture(attributes),
    heading,
    description && make("p", { className: "prose", dir: "auto" }, description),
    make("p", { className: "facts" }, ...makeFacts(attributes)),
    make("p", { className: "reason" }, item.reason),
    makeActions(item, number, takesQuestions),
  );
  const card = make("li", { className: "card" }, body);
  Object.assign(card.dataset, { item: item.id, number });
  markOpinion(card);
  return card;
}

export function markOpinion(card) {
  const liked = findOpinion(card.dataset.item)?.liked;
  card.querySelector(".like").ariaPressed = String(liked === true);
  card.querySelector(".dislike").ariaPressed = String(liked === false);
}

const hasCell = (column, attributes) => String(attributes[column.name] ?? "") !== "";

function formatRole(role, attributes) {
  const [column] = listColumns(role);
  return column && hasCell(column, attributes) ? formatCell(column, attributes[column.name]) : "";
}

function makeFacts(attributes) {
  const columns = listColumns("rating", "people", "label", "flag", "number", "date");
  return columns
    .filter((column) => hasCell(column, attributes))
    .slice(0, MAX_FACTS)
    .map((column) => {
      const cell = attributes[column.name];
      const isList = Array.isArray(cell);
      const text = formatCell(column, isList ? cell.slice(0, MAX_FACT_VALUES) : cell);
      const rest = isList && cell.length > MAX_FACT_VALUES && ` +${cell.length - MAX_FACT_VALUES}`;
      return make("span", {}, make("span", { className: "name" }, `${column.label} `), text, rest);
    });
}

// The title stands beside it, so it has no text of its own.
function makePicture(attributes) {
  const src = findPicture(attributes);
  return src && make("img", { alt: "", loading: "lazy", onerror: (event) => event.target.remove(), src });
}

function makeActions(item, number, takesQuestions) {
  const { title } = item;
  const findSimilar = () => emit("act", { controls: { like: item.id }, caption: `More like ${title}`, title });
  const ask = () => emit("ask-about", number);
  return make(
    "div",
    { className: "actions" },
    makeButton("Like", `Like ${title}`, "like", reporting(() => judge(item, true))),
    makeButton("Dislike", `Dislike ${title}`, "dislike", reporting(() => judge(item, false))),
    makeButton("More like this", `More like this: ${title}`, "link", findSimilar),
    takesQuestions && makeButton("Ask", `Ask about ${title}`, "link", ask),
  );
}
