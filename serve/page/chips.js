// What was understood, as chips that can be removed.

import { byId, emit, make, makeButton, refill } from "./dom.js";

const KINDS = { required: "Required", preferred: "Preferred", filter: "Filter", rule: "Standing rule" };

// `struck` are the parts that were removed and can be restored.
export function showChips(parts, struck) {
  const chips = [...parts.map(makeChip), ...struck.map(makeStruckChip)];
  refill(byId("chips"), chips, () => byId("chips").querySelector("button") ?? byId("status"));
}

function makeChip(part) {
  const isRule = part.kind === "rule";
  const label = isRule ? `Set the rule “${part.source}” aside for this chat` : `Remove ${part.text}`;
  const strike = () => emit("act", { controls: { ignore: part.ignore }, strike: part });
  const title = KINDS[part.kind] + (part.source && `, from “${part.source}”`);
  const kind = make("span", { className: isRule ? "kind" : "unseen" }, `${part.kind} `);
  const removing = part.ignore.length > 0 && makeButton("×", label, "icon", strike);
  return make("li", { className: `chip ${part.kind}`, title }, kind, make("bdi", {}, part.text), removing);
}

function makeStruckChip(part) {
  const restoring = makeButton("+", `Restore ${part.text}`, "icon", () => emit("act", { restore: part }));
  return make("li", { className: "chip struck" }, make("s", {}, part.text), restoring);
}
