"use strict";

const PAGE = 50;
const byId = (id) => document.getElementById(id);
const summary = JSON.parse(byId("summary").textContent);
const rows = byId("rows").textContent.split("\n").filter(Boolean).map((line) => JSON.parse(line));
const titles = new Map(summary.types.map((type) => [type.name, type.title]));
const view = { status: summary.counts.flagged ? "flagged" : "all", type: null, page: 0, matches: [] };

// Strings become text nodes here, and nothing else builds the page: no text is ever parsed as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat().filter(Boolean));
  return node;
}

function say(key, values = {}) {
  return summary.words[key].replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString("en"));
}

// One problem

const TAGS = { flawed: "mark", doubtful: "mark", removed: "del", added: "ins", invented: "ins" };

function marked(pieces = []) {
  const node = element("p", "text", pieces.map(([mark, text]) => (TAGS[mark] ? element(TAGS[mark], mark, text) : text)));
  node.dir = "auto";
  return node;
}

function folded(title, ...content) {
  return element("details", "", element("summary", "", title), ...content);
}

function evidenceBox({ summary: text, witnesses = [], formalization, reliable = true }) {
  const equations = [formalization, ...witnesses.map((witness) => witness.formalization)].filter(Boolean);
  const ways = witnesses.map(({ label, value }) => element("tr", "", element("td", "", label), element("th", "", value)));
  return element(
    "div",
    "evidence",
    element("p", "", element("b", "", say(reliable ? "evidence" : "unreliable")), text),
    ways.length && element("table", "witnesses", ways),
    equations.length && folded(say("equations"), equations.map((lines) => element("pre", "", lines))),
  );
}

function findingBox({ error_type: type, reason, evidence }, kind) {
  const label = element("b", "", kind === "look" && `${say("look")} · `, titles.get(type) || type);
  return element("section", `finding ${kind}`, element("p", "", label, reason), evidence && evidenceBox(evidence));
}

function fixBox(fix) {
  const state = fix.verified ? "verified" : "unverified";
  const notes = [fix.reading, fix.reason, fix.answer && say("answer", fix)].filter(Boolean);
  const numbers = fix.invented_numbers.join(", ");
  return element(
    "section",
    `fix ${state}`,
    element("p", "", element("b", "", say(state)), element("span", "quiet", notes.join(" · "))),
    fix.diff.some(([mark]) => mark !== "kept") && marked(fix.diff),
    numbers && element("p", "confirm", say("invented", { numbers })),
  );
}

function card(row) {
  const { types = [], findings = [], looks = [], fixes = [], extra = [] } = row;
  const node = element(
    "article",
    row.status,
    element(
      "div",
      "head",
      element("span", "id", row.id),
      element("span", "status", say(row.status)),
      types.map((type) => element("span", "type", type)),
      row.answer && element("span", "answer", say("answer", row)),
    ),
    marked(row.text),
    row.reason && element("p", "reason", row.reason),
    findings.map((finding) => findingBox(finding, "flagged")),
    looks.map((finding) => findingBox(finding, "look")),
    fixes.map(fixBox),
    row.caveats?.map((caveat) => element("p", "caveat", caveat)),
    row.steps && folded(say("steps"), element("pre", "", row.steps.join("\n"))),
    extra.length && element("p", "extra", extra.map(([name, text]) => element("span", "", `${name}: ${text}`))),
  );
  node.lang = row.lang;
  return node;
}

// Search and filters

const fold = (text) => text.normalize("NFKC").toLowerCase();

function searchable({ id, text = [], reason, answer, types, findings = [], looks = [], extra = [] }) {
  const question = text.map((piece) => piece[1]).join("");
  const reasons = [...findings, ...looks].map((finding) => finding.reason);
  return fold([id, question, reason, answer, types, reasons, extra.map((pair) => pair[1])].flat().join("\n"));
}

function filter() {
  const terms = fold(byId("search").value).split(/\s+/).filter(Boolean);
  view.matches = rows.filter(
    (row) =>
      (view.status === "all" || view.status === row.status || (view.status === "look" && row.status === "sound" && row.looks)) &&
      (view.type === null || row.types?.includes(view.type)) &&
      terms.every((term) => (row.searchable ??= searchable(row)).includes(term)),
  );
  for (const button of document.querySelectorAll("aside button")) {
    const { status, type } = button.dataset;
    button.setAttribute("aria-pressed", view.type === null ? status === view.status : type === view.type);
  }
  byId("definition").textContent = summary.types.find((type) => type.name === view.type)?.definition ?? "";
  turnTo(0);
}

function choose(status, type = null) {
  Object.assign(view, { status, type });
  filter();
}

function turnTo(page) {
  const count = view.matches.length;
  const shown = view.matches.slice(page * PAGE, (page + 1) * PAGE);
  const last = page * PAGE + shown.length;
  view.page = page;
  byId("list").replaceChildren(...(count ? shown.map(card) : [element("p", "nothing", say("nothing"))]));
  byId("shown").textContent = count ? say("shown", { first: page * PAGE + 1, last, count }) : "";
  byId("previous").disabled = page === 0;
  byId("next").disabled = last === count;
  window.scrollTo(0, 0);
}

// The page around the list

function choice(className, label, count, onclick) {
  const button = element("button", className, label, element("span", "count", count.toLocaleString("en")));
  return Object.assign(button, { type: "button", onclick, disabled: count === 0 });
}

function bar(className, share) {
  const node = element("span", `bar ${className}`);
  node.style.width = `${100 * share}%`;
  return node;
}

function drawCounts() {
  const counts = { all: summary.total, ...summary.counts };
  for (const status of ["all", "flagged", "look", "unjudged", "sound"]) {
    const button = choice(status, element("span", "label", say(status)), counts[status], () => choose(status));
    button.dataset.status = status;
    byId("statuses").append(button);
  }
  for (const status of ["flagged", "unjudged", "sound"].filter((name) => counts[name])) {
    byId("share").append(bar(status, counts[status] / summary.total));
  }
  for (const { name, title, count } of summary.types) {
    const label = element("span", "label", name, title && element("small", "", title));
    const button = choice("flagged", label, count, () => choose("all", name));
    button.append(bar("", count / (summary.types[0].count || 1)));
    button.dataset.type = name;
    byId("types").append(button);
  }
  byId("types-title").textContent = summary.types.length ? say("types") : "";
}

function drawTools() {
  const notice = (text) => byId("notices").append(element("p", "", text));
  if (summary.smoke_test) notice(say("smoke_test"));
  if (rows.length < summary.total) notice(say("partial", { listed: rows.length, total: summary.total }));
  byId("about").textContent = say("about", summary);
  byId("search").placeholder = say("search");
  for (const id of ["search", "previous", "next"]) byId(id).setAttribute("aria-label", say(id));
  // The opening view hides sound problems; a search should not miss them unless the reader chose a filter.
  byId("search").oninput = () => (view.chosen ? filter() : choose("all"));
  document.querySelector("aside").onclick = () => (view.chosen = true);
  byId("previous").onclick = () => turnTo(view.page - 1);
  byId("next").onclick = () => turnTo(view.page + 1);
}

drawCounts();
drawTools();
filter();
