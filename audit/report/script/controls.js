// What a reviewer can do on a card.

const isOpen = (row) => isReviewable(row) && !decisions.has(row);
const chosenTypes = (row) => (decisions.has(row) ? typesOf(decisions.get(row)) : row.types);

// How the decision stands to this report's verdict.
function stance(row) {
  if (!decisions.has(row)) return null;
  const types = chosenTypes(row);
  if (types.length === row.types.length && types.every((type) => row.types.includes(type))) return "accepted";
  return types.length && row.types.length ? "retyped" : "rejected";
}

// These two give whether the row is settled, so that the keyboard may move on.
function accept(row) {
  const keepsKey = row.types.includes(summary.wrong_key) || !chosenTypes(row).includes(summary.wrong_key);
  decide(row, keepsKey ? { types: row.types } : { types: row.types, new_answer: "" });
  return true;
}

// A problem that the check passed can be rejected only by saying what is wrong with it.
function reject(row) {
  if (row.types.length) decide(row, { types: [], correction: "", new_answer: "" });
  else editTypes(row);
  return row.types.length > 0;
}

function chooseFix(row, number) {
  const fix = row.fixes[number];
  if (!fix?.diff) return;
  const taken = decisions.get(row)?.correction === rewriteOf(fix);
  decide(row, {
    correction: taken ? "" : rewriteOf(fix),
    types: chosenTypes(row).length ? chosenTypes(row) : row.types,
  });
}

function clear(row) {
  if (decisions.has(row)) record([[row, undefined]]);
}

// A form in place of the card's buttons. Enter saves, and Escape cancels.
function openEditor(row, title, fields, save) {
  const onsubmit = (event) => {
    event.preventDefault();
    save(new FormData(event.target));
  };
  const cancel = () => redraw([row]);
  const onkeydown = (event) => {
    if (event.isComposing || event.keyCode === 229) return; // these keys belong to an input method
    const box = /^\d$/.test(event.key) && form.querySelector(`[aria-keyshortcuts="${event.key}"]`);
    if (event.key === "Escape") cancel();
    else if (event.key === "Enter" && !event.shiftKey && event.target.tagName !== "BUTTON") form.requestSubmit();
    else if (box) box.click();
    else return;
    event.preventDefault();
  };
  const actions = h(
    "div.actions",
    button(say("done"), "Enter", undefined, { type: "submit", class: "primary" }),
    button(say("cancel"), "Esc", cancel),
  );
  const form = build(h("form.editor", { onsubmit, onkeydown }, h("fieldset", h("legend", title), fields), actions));
  cardOf(row).querySelector(".controls").replaceChildren(form);
  form.querySelector("input, textarea, button").focus({ preventScroll: true });
  form.scrollIntoView({ block: "nearest" });
  return form;
}

function editTypes(row) {
  const ticked = chosenTypes(row).length ? chosenTypes(row) : row.looks.map((doubt) => doubt.type);
  const offered = summary.types.filter(({ name }) => row.key || name !== summary.wrong_key);
  const boxes = offered.map(({ name, definition }, at) => {
    const key = at < 10 ? String((at + 1) % 10) : undefined;
    const box = h("input", {
      type: "checkbox",
      name: "type",
      value: name,
      checked: ticked.includes(name) ? "" : undefined,
      "aria-keyshortcuts": key,
    });
    return h("label", { title: definition }, box, titleOf(name), key && h("kbd", key));
  });
  openEditor(row, say("which_types"), h("div.choices", boxes), (form) => decide(row, { types: form.getAll("type") }));
}

function editFix(row) {
  const proposed = row.fixes.find((fix) => fix.verified) ?? row.fixes.find((fix) => fix.diff);
  const start = decisions.get(row)?.correction ?? (proposed?.diff ? rewriteOf(proposed) : questionOf(row));
  const lines = (text) => text.replace(/\r\n?/g, "\n").trim(); // as a textarea gives them
  openEditor(
    row,
    say("how_to_read"),
    h("textarea", { name: "text", rows: 3, dir: "auto", "aria-label": say("how_to_read") }, start),
    (form) => {
      const text = lines(form.get("text"));
      decide(row, { correction: text === lines(questionOf(row)) ? "" : text });
    },
  );
}

function editKey(row) {
  const taken = row.fixes.find((fix) => fix.diff && rewriteOf(fix) === decisions.get(row)?.correction);
  const start =
    decisions.get(row)?.new_answer ??
    taken?.exact ??
    (row.key_status === "agrees" ? row.key : row.exact) ??
    row.key ??
    "";
  const field = h("input", { name: "key", value: start, autocomplete: "off", "aria-label": say("which_key") });
  const form = openEditor(row, say("which_key"), field, (filled) => {
    const key = filled.get("key").trim();
    const changed = key !== "" && key !== row.key;
    const others = chosenTypes(row).filter((type) => type !== summary.wrong_key);
    // The key for a rewrite says nothing against the key for the problem as it stands.
    const wrong = changed && row.key && (!decisions.get(row)?.correction || others.length < chosenTypes(row).length);
    decide(row, { new_answer: changed ? key : "", types: wrong ? [...others, summary.wrong_key] : others });
  });
  form.elements.key.select();
}

function fixChooser(row, number) {
  const fix = row.fixes[number];
  if (!fix.diff) return null;
  const taken = decisions.get(row)?.correction === rewriteOf(fix);
  const key = number < 9 ? String(number + 1) : undefined;
  return button(say(taken ? "fix_taken" : "take_fix"), key, () => chooseFix(row, number), { "aria-pressed": taken });
}

function decisionBox(row) {
  const { correction, new_answer: key } = decisions.get(row);
  const types = chosenTypes(row).map(titleOf).join(", ");
  const proposed = row.fixes.some((fix) => fix.diff && rewriteOf(fix) === correction);
  return h(
    "div.decision",
    h(
      "p",
      h("b", say("decision")),
      types || say("sound"),
      proposed && ` · ${say("fix_taken")}`,
      key && ` · ${say("new_key", { key })}`,
    ),
    correction && !proposed && h("p.text", { dir: "auto" }, h("b", say("own_fix")), correction),
  );
}

function controls(row) {
  const now = stance(row);
  const reasons = view.order === "review" && !now ? reasonsToReview(row) : [];
  return h(
    "div.controls",
    { lang: document.documentElement.lang },
    reasons.length && h("p.hint", say("why_next", { reasons: reasons.map((key) => say(key)).join(" · ") })),
    now && decisionBox(row),
    h(
      "div.actions",
      button(say(`accept_${row.status}`), "A", () => accept(row), { "aria-pressed": now === "accepted" }),
      button(say(`reject_${row.status}`), "R", () => reject(row), { "aria-pressed": now === "rejected" }),
      button(say("change_types"), "T", () => editTypes(row), { "aria-pressed": now === "retyped" }),
      button(say("edit_fix"), "E", () => editFix(row)),
      button(say("correct_key"), "C", () => editKey(row)),
      now && button(say("clear"), "X", () => clear(row)),
    ),
  );
}

// Go to the first row without a decision from this place in the list on, or else from its start.
function advance(from) {
  const next = matches.slice(from).find(isOpen) ?? matches.find(isOpen);
  if (next) reveal(next);
  else announce(say("all_reviewed"));
}

function reviewNext() {
  go({ order: "review", show: "all", type: "", q: "" });
  advance(0);
}
