// The reviewer's decisions, with undo, kept in the browser's storage.
// A decision is a row of the label file (see data/review.py), and is stored under a name of its own, so that two
// tabs of one report never overwrite each other's work.

const canReview = summary.command !== "solve";
const isReviewable = (row) => canReview && row.text.length > 0;

const decisions = new Map();
const undoSteps = [];
const STORE = `wellposed|${summary.fingerprint}|${location.pathname}|`;
let storageFailed = false;
let unsaved = false;

function withStorage(use) {
  try {
    return use(window.localStorage);
  } catch {
    if (!storageFailed) notify(say("no_storage"));
    storageFailed = true;
  }
}

function parseDecision(text) {
  try {
    const decision = JSON.parse(text);
    return isDecision(decision) ? decision : undefined;
  } catch {
    return undefined;
  }
}

function remember(row, decision) {
  if (decision) decisions.set(row, decision);
  else decisions.delete(row);
}

// Takes pairs of a row and its new decision, or none.
function apply(changes) {
  for (const [row, decision] of changes) {
    remember(row, decision);
    withStorage((store) =>
      decision ? store.setItem(STORE + row.place, JSON.stringify(decision)) : store.removeItem(STORE + row.place),
    );
  }
  unsaved = true;
  redraw(changes.map(([row]) => row));
}

function record(changes) {
  if (!changes.length) return;
  undoSteps.push(changes.map(([row]) => [row, decisions.get(row)]));
  apply(changes);
}

function undo() {
  const step = undoSteps.pop();
  if (!step) return announce(say("nothing_to_undo"));
  apply(step);
  if (step.length === 1) reveal(step[0][0]);
  announce(say("undone"));
}

// The reviewer's types, with a wrong key among them whether or not the taxonomy has a type for it.
function typesOf(decision) {
  return [...new Set([...decision.error_types, ...(decision.wrong_key ? [summary.wrong_key] : [])])];
}

// Change some parts of a row's decision. A first decision starts from what the check found.
function decide(row, changes) {
  const earlier = decisions.get(row);
  const { types, correction, new_answer } = { ...earlier, types: earlier ? typesOf(earlier) : row.types, ...changes };
  const listed = summary.label_file.taxonomy?.types.some(({ name }) => name === summary.wrong_key);
  const decision = {
    id: row.id,
    question: questionOf(row),
    answer: row.key,
    error_types: types.filter((type) => listed || type !== summary.wrong_key),
    wrong_key: types.includes(summary.wrong_key),
    correction: correction || undefined,
    new_answer: new_answer || undefined,
    decided_at: new Date().toISOString(),
  };
  record([[row, decision]]);
}

// Reads this report's decisions. Gives those of its relatives: a report that this file replaced, or a copy elsewhere.
function restore() {
  const relatives = [];
  withStorage((store) => {
    for (const name of Object.keys(store)) {
      const [owner, fingerprint, ...rest] = name.split("|");
      const [place, path] = [rest.pop(), rest.join("|")];
      if (owner !== "wellposed" || (fingerprint !== summary.fingerprint && path !== location.pathname)) continue;
      const decision = parseDecision(store.getItem(name));
      if (name.startsWith(STORE) && rows[place]) remember(rows[place], decision);
      else if (decision) relatives.push(decision);
    }
    store.setItem("wellposed", ""); // a store that can be read may still refuse to be written
    store.removeItem("wellposed");
  });
  return relatives;
}

addEventListener("storage", ({ key, newValue }) => {
  const row = key?.startsWith(STORE) && rows[key.slice(STORE.length)];
  if (!row) return;
  remember(row, parseDecision(newValue));
  redraw([row]);
});

addEventListener("beforeunload", (event) => {
  if (storageFailed && unsaved) event.preventDefault();
});
