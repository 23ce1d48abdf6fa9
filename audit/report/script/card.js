// What the check found about one problem.

const MARK_TAGS = { flawed: "mark", doubtful: "mark", removed: "del", added: "ins", invented: "ins" };

function marked(pieces) {
  return h(
    "p.text",
    { dir: "auto" },
    pieces.map(([mark, text]) => (MARK_TAGS[mark] ? h(`${MARK_TAGS[mark]}.${mark}`, text) : text)),
  );
}

function folded(title, ...content) {
  return h("details", h("summary", title), ...content);
}

function evidenceBox({ kind, summary: text = [], witnesses = [], work, unreliable }) {
  const named = (label) => (kind === "answer_key" && summary.words[`witness_${label}`]) || label;
  const worked = witnesses.filter((way) => way.work).map((way) => [h("h4", way.label), equations(way.work)]);
  return h(
    "div.evidence",
    h("p", h("b", say(unreliable ? "unreliable" : "evidence")), sentence(text)),
    witnesses.length &&
      h(
        "table.witnesses",
        witnesses.map((way) => h("tr", h("td", named(way.label)), h("th", way.value))),
      ),
    (work || worked.length) && folded(say("equations"), work && equations(work), worked),
  );
}

function findingBox({ type, severity, reason, evidence }, doubt) {
  const provable = kinds.get(type)?.evidence ?? [];
  const unproved =
    !evidence &&
    provable.length &&
    (provable.includes("readings") ? "no_readings" : severity === "unsound" && "no_proof");
  return h(
    `section.finding.${doubt ? "look" : severity}`,
    h("p", h("b", doubt && `${say("look")} · `, titleOf(type)), h("span.severity", say(`is_${severity}`)), reason),
    evidence && evidenceBox(evidence),
    unproved && h("p.hint", say(unproved)),
  );
}

function fixBox(fix, chooser) {
  const state = fix.verified ? "verified" : "unverified";
  const notes = [fix.reading, fix.reason, fix.answer && say("answer", fix)].filter(Boolean);
  return h(
    `section.fix.${state}`,
    h("p", h("b", say(state)), h("span.quiet", notes.join(" · "))),
    fix.diff && marked(fix.diff),
    fix.invented && h("p.confirm", say("invented", { numbers: fix.invented.join(", ") })),
    chooser,
  );
}

function heading(row) {
  return h(
    "div.head",
    h("span.id", row.id),
    h("span.status", say(row.status)),
    row.types.map((type) => h("span.type", type)),
    row.risk !== undefined && h("span.risk", { title: say("risk_meaning") }, say("risk", { risk: percent(row.risk) })),
  );
}

function answers(row) {
  if (!row.answer && !row.key) return null;
  return h(
    "p.answers",
    row.answer && h("span.answer", say("answer", row)),
    row.key && h("span.key", say("key", row), h(`span.${row.key_status}`, say(`key_${row.key_status}`))),
  );
}

// `chooser` gives the button, if any, that takes the fix of a given number.
function cardContent(row, chooser = () => null) {
  return [
    heading(row),
    marked(row.text),
    answers(row),
    row.reason && h("p.reason", sentence(row.reason)),
    row.findings.map((finding) => findingBox(finding, false)),
    row.looks.map((finding) => findingBox(finding, true)),
    row.fixes.map((fix, number) => fixBox(fix, chooser(number))),
    row.caveats?.map((caveat) => h("p.caveat", caveat)),
    row.work &&
      folded(
        say("steps"),
        equations(row.work),
        row.steps?.map((step) => h("p.step", sentence(step))),
      ),
    row.extra &&
      h(
        "p.extra",
        row.extra.map(([name, text]) => h("span", `${name}: ${text}`)),
      ),
  ];
}
