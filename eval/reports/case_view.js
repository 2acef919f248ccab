// Draws one case of those that sample.py put in the page. Items and methods are indexes into `sample`.
"use strict";
const byId = (id) => document.getElementById(id);
const sample = JSON.parse(byId("sample").textContent);

// Users' and models' text only ever becomes text nodes. Falsy children are left out.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function itemTitle(item) {
  const [id, title] = sample.items[item];
  return title || id;
}

function describeOutcome(answer) {
  if (answer.error !== null) return "failed";
  if (answer.outcome) return answer.outcome;
  return answer.rank ? `target at ${answer.rank}` : "missed";
}

const formatScore = (score) => (Number.isInteger(score) ? String(score) : score.toFixed(3));

function renderItems(list, isTarget, reasons = []) {
  const lines = list.items.map((item, index) => {
    const line = element("li", "", itemTitle(item), " ");
    line.title = `id ${sample.items[item][0]}`;
    if (isTarget(item, index)) {
      line.className = "target";
      line.append(element("span", "tag", "target"));
    }
    if (reasons[index]) line.append(element("small", "", reasons[index]));
    return line;
  });
  return element("ol", "", ...lines);
}

// `keptEnd` is "first" or "last": the end of a long list that the page holds.
function renderFoldedItems(list, description, keptEnd, isTarget) {
  if (!list.count) return null;
  let summary = `${list.count} ${description}`;
  if (list.items.length < list.count) summary += `; the ${keptEnd} ${list.items.length} are here`;
  const items = renderItems(list, isTarget);
  if (keptEnd === "last") items.start = list.count - list.items.length + 1;
  const details = element("details", "", element("summary", "", summary), items);
  details.open = list.count <= (keptEnd === "last" ? 5 : 10);
  return details;
}

function renderTranscript(turns) {
  const renderLine = ([heading, text]) =>
    element("p", heading === "User" ? "" : "muted", element("b", "", `${heading}: `), text);
  return element("ol", "", ...turns.map((turn) => element("li", "", ...turn.map(renderLine))));
}

function renderAnswer(answer, method) {
  let outcome = describeOutcome(answer);
  if (answer.score !== null) outcome += ` · ${sample.metric} = ${formatScore(answer.score)}`;
  const card = element(
    "div",
    "answer",
    element("h4", "", element("span", `method m${sample.colors[method] % 10}`, sample.methods[method])),
    element("p", answer.score > 0 ? "good" : "muted", outcome),
  );
  if (answer.error) card.append(element("p", "bad", answer.error));
  if (answer.notes.length) {
    const tags = answer.notes.flatMap((code) => [element("span", "tag", code), " "]);
    card.append(element("p", "", ...tags));
  }
  if (answer.turns.length) {
    card.append(renderTranscript(answer.turns));
    return card;
  }
  card.append(renderItems(answer, (_, index) => answer.hits.includes(index), answer.reasons));
  const omittedCount = answer.count - answer.items.length;
  if (omittedCount) card.append(element("p", "muted", `and ${omittedCount} more`));
  return card;
}

function renderFacts({ request, filters, user, group, targets, history, liked, candidates }) {
  const isTarget = (item) => targets.items.includes(item);
  const targetLines = targets.items.map((item) => `${itemTitle(item)} [${sample.items[item][0]}]`);
  const omittedCount = targets.count - targets.items.length;
  if (omittedCount) targetLines.push(`and ${omittedCount} more`);
  const facts = {
    Request: request,
    Filters: filters,
    User: user,
    Group: group,
    Target: targetLines.join("\n"),
    History: renderFoldedItems(history, "in all, oldest first", "last", isTarget),
    Liked: renderFoldedItems(liked, "in all, oldest first", "last", isTarget),
    Candidates: renderFoldedItems(candidates, "in all, in the order shown", "first", isTarget),
  };
  const list = element("dl", "facts");
  for (const [heading, value] of Object.entries(facts)) {
    if (value) list.append(element("dt", "", heading), element("dd", "", value));
  }
  return list;
}

// The chosen method's answer comes first, and then that of the method that it is compared with.
function renderCase(evalCase, method, address) {
  const methods = new Set([method, sample.references[method], ...sample.methods.keys()]);
  const cards = [...methods].map((index) => renderAnswer(evalCase.answers[index], index));
  const link = element("a", "", "Link to this case");
  link.href = address;
  return [
    element("div", "case-heading", element("h3", "", `Case ${evalCase.id}`), link),
    renderFacts(evalCase),
    element("div", "answers", ...cards),
  ];
}

function renderCaseButton({ id, request, targets, answers }, method) {
  const reference = sample.references[method];
  const topic = request || targets.items.slice(0, 1).map(itemTitle).join();
  let outcome = describeOutcome(answers[method]);
  if (method !== reference) outcome += ` (${sample.methods[reference]}: ${describeOutcome(answers[reference])})`;
  const failed = sample.methods.filter(
    (_, index) => answers[index].error !== null && index !== method && index !== reference,
  );
  const button = element(
    "button",
    "",
    element("span", "", [id, topic].filter(Boolean).join(" · ")),
    element("small", "", outcome),
    failed.length && element("small", "bad", `failed: ${failed.join(", ")}`),
  );
  button.value = id;
  button.tabIndex = -1;
  return button;
}
