// Which cases match the outcome filter and the search. It needs case_view.js.
const hasFailed = (answer) => answer.error !== null;
const hasNote = (answer) => answer.notes.length > 0;

// With a cut-off, a hit is a target within it. Episodes have none, and are judged by their score.
function isHit(answer, cutoff) {
  if (cutoff) return answer.rank !== null && answer.rank <= Number(cutoff);
  return sample.hit_is_score ? answer.score > 0 : answer.rank !== null;
}

// It is NaN where either answer has no score, so that such a case neither wins, loses nor ties.
function leadOverReference(answers, method) {
  const merit = (answer) => answer.gain ?? answer.score ?? NaN;
  return merit(answers[method]) - merit(answers[sample.references[method]]);
}

const outcomeFilters = {
  all: () => true,
  wins: (answers, method) => leadOverReference(answers, method) > 0,
  losses: (answers, method) => leadOverReference(answers, method) < 0,
  ties: (answers, method) => leadOverReference(answers, method) === 0,
  hits: (answers, method, cutoff) => isHit(answers[method], cutoff),
  misses: (answers, method, cutoff) => !isHit(answers[method], cutoff),
  "own-notes": (answers, method) => hasNote(answers[method]),
  "own-failures": (answers, method) => hasFailed(answers[method]),
  "all-miss": (answers, _, cutoff) => !answers.some((answer) => isHit(answer, cutoff)),
  notes: (answers) => answers.some(hasNote),
  failures: (answers) => answers.some(hasFailed),
};

const lowerCase = (texts) => texts.filter(Boolean).map((text) => text.toLowerCase());

function buildSearchIndex({ id, user, group, request, targets, history, liked, candidates, answers }) {
  const items = [targets, history, liked, candidates, ...answers].flatMap((list) => list.items);
  const titles = items.map((item) => sample.items[item][1]);
  const faults = answers.flatMap(({ error, notes }) => [error, ...notes]);
  const prose = answers.flatMap(({ reasons, turns }) => [...reasons, ...turns.flat(2)]);
  const itemIds = lowerCase(items.map((item) => sample.items[item][0]));
  const facts = lowerCase([id, user, group, request, ...titles, ...faults]).join("\n");
  return {
    case: new Set(lowerCase([id])),
    user: new Set(lowerCase([user, ...(user?.split(", ") ?? [])])),
    item: new Set(itemIds),
    // Reasons and transcripts are full of ratings and page numbers, so numbers are not sought in them.
    numbers: new Set(facts.match(/\d+/g)),
    text: [facts, ...itemIds, ...lowerCase(prose)].join("\n"),
  };
}

const searchIndex = (evalCase) => (evalCase.searchIndex ??= buildSearchIndex(evalCase));

// Returns a test of a case's search index. A word with a digit that is some case's id or user means only that.
function parseSearchWord(word) {
  const [, field, value] = word.match(/^(case|user|item|text):(.+)$/) ?? [null, null, word];
  const isNumber = /^\d+$/.test(value);
  const isInText = (index) => (isNumber ? index.numbers.has(value) : index.text.includes(value));
  if (field === "text") return isInText;
  if (field) return (index) => index[field].has(value);
  const isCaseOrUser = (index) => index.case.has(value) || index.user.has(value);
  if (/\d/.test(value) && sample.cases.map(searchIndex).some(isCaseOrUser)) return isCaseOrUser;
  return (index) => isInText(index) || index.item.has(value);
}

// `outcome` is a key of `outcomeFilters`, perhaps with a cut-off, as in "misses@5".
function findCases(method, outcome, search) {
  const [name, cutoff] = outcome.split("@");
  const wordTests = search.toLowerCase().split(/\s+/).filter(Boolean).map(parseSearchWord);
  return sample.cases.filter(
    (evalCase) =>
      outcomeFilters[name](evalCase.answers, method, cutoff) && wordTests.every((test) => test(searchIndex(evalCase))),
  );
}
