"use strict";
const byId = (id) => document.getElementById(id);
const sample = JSON.parse(byId("sample").textContent);
const baseline = sample.methods.indexOf(sample.baseline);

// Users' and models' text only ever becomes text nodes.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

const title = (number) => sample.items[number][1] || sample.items[number][0];
const outcome = (answer) => answer.outcome ?? (answer.rank ? `target at ${answer.rank}` : "missed");
const place = (answer) => (answer.error !== null ? "failed" : outcome(answer));
const topic = (found) => found.request || found.targets.items.slice(0, 1).map(title).join();
const lead = (found, method) => found.answers[method].score - found.answers[baseline].score;

const outcomes = {
  all: () => true,
  wins: (found, method) => lead(found, method) > 0,
  losses: (found, method) => lead(found, method) < 0,
  ties: (found, method) => lead(found, method) === 0,
  hits: (found, method) => found.answers[method].rank !== null,
  misses: (found, method) => found.answers[method].rank === null,
  notes: (found, method) => found.answers[method].notes.length > 0,
  failures: (found, method) => found.answers[method].error !== null,
};

function searchText(found) {
  const lists = [found.targets, found.history, found.liked, found.candidates, ...found.answers];
  const items = lists.flatMap((list) => list.items.flatMap((number) => sample.items[number]));
  const said = found.answers.flatMap((answer) => [answer.error, ...answer.notes, ...answer.reasons, ...answer.turns.flat(2)]);
  return [found.id, found.user, found.group, found.request, ...items, ...said].join("\n").toLowerCase();
}

function itemList(list, isTarget, reasons = []) {
  const lines = list.items.map((number, at) => {
    const [id, name] = sample.items[number];
    const target = isTarget(number, at);
    const line = element(
      "li", target && "target",
      name || id, " ", target && element("span", "tag", "target"),
      reasons[at] && element("small", "", reasons[at]),
    );
    line.title = `id ${id}`;
    return line;
  });
  return element("ol", "", ...lines);
}

function folded(list, order, end, isTarget) {
  if (!list.count) return null;
  const part = list.items.length < list.count ? `; the ${end} ${list.items.length} are here` : "";
  const items = itemList(list, isTarget);
  if (end === "last") items.start = list.count - list.items.length + 1;
  const details = element("details", "", element("summary", "", `${list.count} ${order}${part}`), items);
  details.open = list.count <= (end === "last" ? 5 : 10);
  return details;
}

function transcript(turns) {
  const line = ([who, text]) => element("p", who === "User" ? "" : "muted", element("b", "", `${who}: `), text);
  return element("ol", "", ...turns.map((turn) => element("li", "", ...turn.map(line))));
}

function answerCard(answer, method) {
  const more = answer.count - answer.items.length;
  return element(
    "div", "answer",
    element("h4", "", element("span", `method m${method % 10}`, sample.methods[method])),
    element("p", answer.score > 0 ? "good" : "muted", place(answer),
      answer.score !== null && ` · ${sample.metric} ${answer.score.toFixed(3)}`),
    answer.error && element("p", "bad", answer.error),
    answer.notes.length && element("p", "", ...answer.notes.flatMap((code) => [element("span", "tag", code), " "])),
    answer.turns.length ? transcript(answer.turns) : itemList(answer, (_, at) => answer.hits.includes(at), answer.reasons),
    !answer.turns.length && more && element("p", "muted", `and ${more} more`),
  );
}

function show(found, button) {
  byId("list").querySelector("[aria-current]")?.removeAttribute("aria-current");
  button.setAttribute("aria-current", "true");
  const isTarget = (number) => found.targets.items.includes(number);
  const hidden = found.targets.count - found.targets.items.length;
  const targets = found.targets.items.map((number) => `${title(number)} [${sample.items[number][0]}]`);
  const facts = {
    Request: found.request,
    Filters: found.filters,
    User: found.user,
    Group: found.group,
    Target: targets.join("\n") + (hidden ? `\nand ${hidden} more` : ""),
    History: folded(found.history, "in all, oldest first", "last", isTarget),
    Liked: folded(found.liked, "in all, oldest first", "last", isTarget),
    Candidates: folded(found.candidates, "in all, in the order shown", "first", isTarget),
  };
  const order = new Set([byId("method").selectedIndex, baseline, ...sample.methods.keys()]);
  const stated = Object.entries(facts).filter(([, value]) => value);
  byId("case").replaceChildren(
    element("h3", "", `Case ${found.id}`),
    element("dl", "facts", ...stated.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)])),
    element("div", "answers", ...[...order].map((method) => answerCard(found.answers[method], method))),
  );
}

function filter() {
  const method = byId("method").selectedIndex;
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = sample.cases.filter(
    (found) =>
      outcomes[byId("outcome").value](found, method) &&
      words.every((word) => (found.text ??= searchText(found)).includes(word)),
  );
  const buttons = matches.map((found) => {
    const against = method !== baseline && ` (${sample.baseline}: ${place(found.answers[baseline])})`;
    const button = element(
      "button", "",
      element("span", "", [found.id, topic(found)].filter(Boolean).join(" · ")),
      element("small", "", place(found.answers[method]), against),
    );
    button.addEventListener("click", () => show(found, button));
    return button;
  });
  byId("found").textContent = `${matches.length} of ${sample.cases.length}`;
  byId("list").replaceChildren(...buttons);
  if (matches.length) show(matches[0], buttons[0]);
  else byId("case").replaceChildren(element("p", "muted", "No case matches."));
}

function showPlots() {
  document.querySelectorAll(".plots").forEach((plots, at) => (plots.hidden = at !== byId("plotted").selectedIndex));
}

byId("method").selectedIndex = Math.max(0, sample.methods.findLastIndex((_, method) => method !== baseline));
for (const id of ["search", "method", "outcome"]) byId(id).addEventListener("input", filter);
byId("plotted").addEventListener("input", showPlots);
filter();
