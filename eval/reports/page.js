// The page's controls. Their state is the address's query, so that a link, a reload and Back all restore it.
// It needs case_view.js and case_filters.js.
const CONTROLS = ["search", "method", "outcome", "plotted"];
const lastComparedMethod = sample.references.findLastIndex((reference, method) => reference !== method);
const defaults = {
  search: "",
  method: sample.methods[Math.max(0, lastComparedMethod)],
  outcome: "all",
  plotted: byId("plotted").options[0]?.value ?? "",
  case: "",
};
let state = { ...defaults };

// A value that its control doesn't offer, as in a link to an earlier report, gives way to the default.
function readAddress() {
  const query = new URLSearchParams(location.search);
  const entries = Object.entries(defaults).map(([name, fallback]) => {
    const value = query.get(name) ?? fallback;
    const options = CONTROLS.includes(name) && byId(name).options;
    const isOffered = !options || [...options].some((option) => option.value === value);
    return [name, isOffered ? value : fallback];
  });
  return Object.fromEntries(entries);
}

function formatAddress(values, hash) {
  const changed = Object.entries(values).filter(([name, value]) => value !== defaults[name]);
  const address = new URL(location.href);
  address.search = new URLSearchParams(changed);
  address.hash = hash;
  return address.href;
}

// Typing and stepping through the list replace the history's entry, so that Back doesn't retrace each key.
function changeState(changes, { replace = false } = {}) {
  const previous = state;
  state = { ...state, ...changes };
  const address = formatAddress(state, "plotted" in changes ? "cost" : "cases");
  try {
    if (address !== location.href) history[replace ? "replaceState" : "pushState"](null, "", address);
  } catch (error) {
    if (error.name !== "SecurityError") throw error; // a sandboxed preview has no address, and works without
  }
  render(previous);
}

function renderControls(method) {
  for (const name of CONTROLS) {
    if (byId(name).value !== state[name]) byId(name).value = state[name];
  }
  const reference = sample.references[method];
  for (const option of byId("outcome").querySelectorAll("[data-verb]")) {
    option.textContent = `${option.dataset.verb} ${sample.methods[reference]} on ${sample.metric}`;
  }
  document.querySelectorAll(".plots").forEach((plots, index) => {
    plots.hidden = index !== byId("plotted").selectedIndex;
  });
}

function renderList(method) {
  const matches = findCases(method, state.outcome, state.search);
  byId("found").textContent = `${matches.length} of ${sample.cases.length}`;
  byId("list").replaceChildren(...matches.map((evalCase) => renderCaseButton(evalCase, method)));
}

// The list is one stop for Tab, and the next is the case itself.
function markCurrentButton(id) {
  const list = byId("list");
  const buttons = [...list.children];
  const current = buttons.find((button) => button.value === id);
  for (const button of buttons) {
    button.tabIndex = button === (current ?? buttons[0]) ? 0 : -1;
    button.ariaCurrent = button === current ? "true" : null;
  }
  if (!current) return;
  const bottomInView = current.offsetTop + current.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(current.offsetTop, Math.max(list.scrollTop, bottomInView));
}

function renderCurrentCase(method) {
  const id = state.case || byId("list").firstChild?.value;
  const evalCase = sample.cases.find((candidate) => candidate.id === id);
  markCurrentButton(id);
  if (evalCase) {
    byId("case").replaceChildren(...renderCase(evalCase, method, formatAddress({ ...state, case: id }, "cases")));
  } else {
    const absence = `This page holds no case ${id}. If the run has it, \`recgraph report DIR --case ID\` prints it.`;
    byId("case").replaceChildren(element("p", "muted", state.case ? absence : "No case matches."));
  }
}

// The list is kept while its filters stay as they were in `previous`, and with it the focus.
function render(previous = {}) {
  const method = sample.methods.indexOf(state.method);
  renderControls(method);
  if (["search", "method", "outcome"].some((name) => state[name] !== previous[name])) renderList(method);
  renderCurrentCase(method);
}

function restoreState() {
  state = readAddress();
  render();
}

function stepThroughList(event) {
  const list = byId("list");
  const button = {
    ArrowDown: event.target.nextElementSibling,
    ArrowUp: event.target.previousElementSibling,
    Home: list.firstChild,
    End: list.lastChild,
  }[event.key];
  if (!button || !event.target.matches("button")) return;
  event.preventDefault();
  button.focus();
  changeState({ case: button.value }, { replace: true });
}

byId("search").addEventListener("input", ({ target }) => {
  changeState({ search: target.value, case: "" }, { replace: Boolean(state.search && target.value) });
});
for (const name of ["method", "outcome"]) {
  byId(name).addEventListener("input", ({ target }) => changeState({ [name]: target.value, case: "" }));
}
byId("plotted").addEventListener("input", ({ target }) => changeState({ plotted: target.value }));
byId("list").addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button) changeState({ case: button.value });
});
byId("list").addEventListener("keydown", stepThroughList);
addEventListener("popstate", restoreState);
addEventListener("pageshow", restoreState);
restoreState();
