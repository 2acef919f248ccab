// Filters and shows the cases that sample.py put in the page. Items and methods are indexes into `sample`.
"use strict";
const byId = (id) => document.getElementById(id);
const sample = JSON.parse(byId("sample").textContent);
const baseline = sample.methods.indexOf(sample.baseline);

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

const leadOverBaseline = (answers, method) => answers[method].score - answers[baseline].score;

const outcomeFilters = {
  all: () => true,
  wins: (answers, method) => leadOverBaseline(answers, method) > 0,
  losses: (answers, method) => leadOverBaseline(answers, method) < 0,
  ties: (answers, method) => leadOverBaseline(answers, method) === 0,
  hits: (answers, method) => answers[method].rank !== null,
  misses: (answers, method) => answers[method].rank === null,
  notes: (answers, method) => answers[method].notes.length > 0,
  failures: (answers, method) => answers[method].error !== null,
};

function buildSearchText({ id, user, group, request, targets, history, liked, candidates, answers }) {
  const lists = [targets, history, liked, candidates, ...answers];
  const idsAndTitles = lists.flatMap((list) => list.items.flatMap((item) => sample.items[item]));
  const answerTexts = answers.flatMap(({ error, notes, reasons, turns }) => [
    error, ...notes, ...reasons, ...turns.flat(2),
  ]);
  return [id, user, group, request, ...idsAndTitles, ...answerTexts].join("\n").toLowerCase();
}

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
  if (answer.score !== null) outcome += ` · ${sample.metric} ${answer.score.toFixed(3)}`;
  const card = element(
    "div",
    "answer",
    element("h4", "", element("span", `method m${method % 10}`, sample.methods[method])),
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

function showCase(evalCase, button) {
  byId("list").querySelector("[aria-current]")?.removeAttribute("aria-current");
  button.setAttribute("aria-current", "true");
  const methods = new Set([byId("method").selectedIndex, baseline, ...sample.methods.keys()]);
  const cards = [...methods].map((method) => renderAnswer(evalCase.answers[method], method));
  byId("case").replaceChildren(
    element("h3", "", `Case ${evalCase.id}`),
    renderFacts(evalCase),
    element("div", "answers", ...cards),
  );
}

function renderCaseButton(evalCase, method) {
  const { id, request, targets, answers } = evalCase;
  const topic = request || targets.items.slice(0, 1).map(itemTitle).join();
  let outcome = describeOutcome(answers[method]);
  if (method !== baseline) outcome += ` (${sample.baseline}: ${describeOutcome(answers[baseline])})`;
  const heading = [id, topic].filter(Boolean).join(" · ");
  const button = element("button", "", element("span", "", heading), element("small", "", outcome));
  button.addEventListener("click", () => showCase(evalCase, button));
  return button;
}

function hasWord(evalCase, word) {
  evalCase.searchText ??= buildSearchText(evalCase);
  return evalCase.searchText.includes(word);
}

function listMatchingCases() {
  const method = byId("method").selectedIndex;
  const hasOutcome = outcomeFilters[byId("outcome").value];
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = sample.cases.filter(
    (evalCase) => hasOutcome(evalCase.answers, method) && words.every((word) => hasWord(evalCase, word)),
  );
  const buttons = matches.map((evalCase) => renderCaseButton(evalCase, method));
  byId("found").textContent = `${matches.length} of ${sample.cases.length}`;
  byId("list").replaceChildren(...buttons);
  if (matches.length) showCase(matches[0], buttons[0]);
  else byId("case").replaceChildren(element("p", "muted", "No case matches."));
}

function showChosenPlots() {
  document.querySelectorAll(".plots").forEach((plots, index) => {
    plots.hidden = index !== byId("plotted").selectedIndex;
  });
}

const lastOtherMethod = sample.methods.findLastIndex((_, method) => method !== baseline);
byId("method").selectedIndex = Math.max(0, lastOtherMethod);
for (const id of ["search", "method", "outcome"]) byId(id).addEventListener("input", listMatchingCases);
byId("plotted").addEventListener("input", showChosenPlots);
listMatchingCases();
