// The values by which the list can be narrowed, each with how many items have it.

import { capitalize, getLabel } from "./columns.js";
import { byId, emit, formatCount, make, makeButton, refill } from "./dom.js";

const FIRST_VALUES = 5;

// A value that all the items have would narrow nothing, and is left out.
export function showFacets(facets, total) {
  const groups = [];
  for (const [field, counts] of Object.entries(facets)) {
    const values = Object.entries(counts).filter(([, count]) => count !== total);
    values.sort((first, second) => second[1] - first[1]);
    if (values.length) groups.push(makeGroup(field, values));
  }
  refill(byId("facets"), groups, () => byId("status"));
  byId("narrowing").hidden = !groups.length;
}

function makeGroup(field, values) {
  const label = capitalize(getLabel(field));
  const buttons = values.map(([value, count]) => makeValue(field, value, count));
  const rest = buttons.splice(FIRST_VALUES);
  if (rest.length) {
    const showRest = (event) => {
      event.target.replaceWith(...rest);
      rest[0].focus();
    };
    buttons.push(makeButton(`${rest.length} more`, `${rest.length} more values of ${label}`, "link", showRest));
  }
  const name = make("span", { className: "name" }, label);
  return make("div", { role: "group", ariaLabel: label }, name, make("div", {}, ...buttons));
}

function makeValue(field, value, count) {
  const source = `${capitalize(getLabel(field))}: ${value}`;
  const narrow = () => emit("act", { controls: { filters: [{ field, op: "all", value: [value], source }] } });
  const button = makeButton(make("bdi", {}, value), `${source}, ${formatCount(count, "item")}`, "facet", narrow);
  button.append(" ", make("span", { className: "quiet" }, count.toLocaleString("en")));
  return button;
}
