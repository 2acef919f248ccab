// The steps that the method took, and what they cost.

import { byId, formatCount, make } from "./dom.js";

export function showSteps(steps, usage) {
  byId("trace").hidden = !steps.length;
  byId("steps").replaceChildren(...steps.map(makeStep));
  byId("usage").textContent = describeUsage(usage);
}

function makeStep({ name, seconds, details }) {
  const time = seconds < 1 ? `${Math.ceil(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
  const head = make("div", { className: "heading" }, make("strong", {}, name), make("small", {}, time));
  return make("li", {}, head, ...details.map((detail) => make("small", {}, detail)));
}

// A cost of zero may only mean that the model's price is unknown, so it isn't shown.
function describeUsage(usage) {
  if (!usage?.calls) return "No model was called.";
  const tokens = usage.input_tokens + usage.output_tokens;
  const parts = [formatCount(usage.calls, "model call"), formatCount(tokens, "token")];
  if (usage.cost_usd) parts.push(`$${usage.cost_usd.toFixed(4)}`);
  return parts.join(", ");
}
