// Saving decisions as a label file, and taking them from one.

function saveLabels() {
  if (!decisions.size) return announce(say("nothing_to_save"));
  const content = {
    ...summary.label_file,
    rows: rows.filter((row) => decisions.has(row)).map((row) => decisions.get(row)),
  };
  const name = `${content.bank.replace(/\.\w+$/, "").replace(/[^\p{L}\p{N}_-]+/gu, "_")}.labels.json`;
  const address = URL.createObjectURL(new Blob([JSON.stringify(content, null, 2), "\n"], { type: "application/json" }));
  build(h("a", { href: address, download: name })).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
  unsaved = false;
  announce(say("saved", { count: decisions.size, name }));
}

function isDecision(given) {
  const isText = (value) => typeof value === "string";
  return (
    [given?.id, given?.question, given?.decided_at].every(isText) &&
    [given.answer, given.correction, given.new_answer].every((value) => isText(value ?? "")) &&
    Array.isArray(given.error_types) &&
    given.error_types.every(isText) &&
    !Number.isNaN(Date.parse(given.decided_at))
  );
}

// Why a file's content cannot be used here, if it cannot.
function objectionTo(content) {
  const names = (taxonomy) => String(taxonomy?.types?.map((type) => type?.name).sort());
  if (content?.format !== summary.label_file.format) return "not_labels";
  if (content.format_version > summary.label_file.format_version) return "newer_labels";
  if (!Array.isArray(content.rows) || !content.rows.every(isDecision)) return "not_labels";
  return names(content.taxonomy) === names(summary.label_file.taxonomy) ? null : "other_taxonomy";
}

async function loadLabels(file) {
  let content, objection;
  try {
    content = JSON.parse(await file.text());
    objection = objectionTo(content);
  } catch {
    objection = "not_labels";
  }
  if (objection) announce(say(objection, { name: file.name }));
  else adopt(content.rows);
}

// A decision goes to the row with its text; where the bank repeats a text, to the one with its id too.
// applying.py does the same for `fix --review`.
function placeDecisions(given) {
  const free = new Map();
  for (const row of rows) {
    const text = questionOf(row);
    if (free.has(text)) free.get(text).push(row);
    else free.set(text, [row]);
  }
  const claim = (decision, fits) => {
    const twins = free.get(decision.question) ?? [];
    const at = twins.findIndex(fits);
    return at < 0 ? undefined : twins.splice(at, 1)[0];
  };
  const byBoth = given.map((decision) => claim(decision, (row) => row.id === decision.id));
  return given.map((decision, at) => [byBoth[at] ?? claim(decision, () => true), decision]).filter(([row]) => row);
}

function adopt(given) {
  const placed = placeDecisions(given);
  const time = (decision) => Date.parse(decision?.decided_at);
  const fresh = placed.filter(([row, decision]) => !(time(decisions.get(row)) > time(decision)));
  record(fresh.map(([row, decision]) => [row, carriedTo(row, decision)]));
  const counts = { kept_later: placed.length - fresh.length, not_here: given.length - placed.length };
  const rest = Object.entries(counts).map(([key, count]) => (count ? say(key, { count }) : ""));
  announce([say("loaded", { count: fresh.length }), ...rest].join(" ").trim());
}

// What was decided about a key does not hold for another key.
function carriedTo(row, { question, answer, error_types, wrong_key, correction, new_answer, decided_at }) {
  const sameKey = (answer ?? undefined) === row.key;
  return {
    id: row.id,
    question,
    answer: row.key,
    error_types: error_types.filter((type) => sameKey || type !== summary.wrong_key),
    wrong_key: sameKey && Boolean(wrong_key),
    correction: correction || undefined,
    new_answer: (sameKey && new_answer) || undefined,
    decided_at,
  };
}

// Decisions from a report that this one replaced are never taken unasked.
function offer(relatives) {
  const known = relatives.filter((decision) => decision.error_types.every((type) => kinds.has(type)));
  known.sort((a, b) => Date.parse(a.decided_at) - Date.parse(b.decided_at));
  const distinct = new Map(known.map((decision) => [`${decision.id}\n${decision.question}`, decision]));
  const open = placeDecisions([...distinct.values()]).filter(([row]) => !decisions.has(row));
  if (!open.length) return;
  const take = (event) => {
    adopt(open.map(([, decision]) => decision));
    event.target.closest("p").remove();
  };
  notify(say("relatives", { count: open.length }), " ", button(say("take_over"), undefined, take));
}
