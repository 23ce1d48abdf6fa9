// Equations, from the nested lists that equations.py makes.

const MATHML = "http://www.w3.org/1998/Math/MathML";
const MATH_TAGS = new Set(["math", "mrow", "mfrac", "msup", "msqrt", "mroot", "mn", "mi", "mo"]);

function mathPart(part) {
  if (typeof part !== "string") return h(part[0], part.slice(1).map(mathPart));
  return h(/^[\d≈]/.test(part) ? "mn" : /^[\p{L}_]/u.test(part) ? "mi" : "mo", part);
}

// Each part of the top row is its own <math>, so that a long equation can wrap.
function math(part) {
  const loose = (each) =>
    Array.isArray(each) && each[0] === "mrow" && !/^[(|⌊⌈−]$/.test(each[1]) && !/^[%!]$/.test(each.at(-1));
  const pieces = (each) => (loose(each) ? each.slice(1).flatMap(pieces) : [each]);
  return pieces(part).map((piece) => h("math", { displaystyle: true }, mathPart(piece)));
}

function sentence(pieces) {
  return pieces.flatMap((piece) => (typeof piece === "string" ? piece : math(piece)));
}

function equations({ lines, goals, unread }) {
  if (!lines) return h("div.work", h("p.hint", say("unread")), h("pre", unread));
  const meaning = ([name, words]) => h("p", math(name), h("span", words));
  return h(
    "div.work",
    lines.map(([equation, names]) =>
      h("div.line", h("p.equation", math(equation)), h("div.meanings", names.map(meaning))),
    ),
    h("p.hint", goals.length ? say("goal", { goals: goals.join(", ") }) : say("no_goal")),
  );
}
