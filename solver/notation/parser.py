"""A recursive-descent parser for the inside of a bracket. What has two usual readings is refused, not guessed."""

import re
from fractions import Fraction
from itertools import pairwise
from typing import NoReturn, cast

from wellposed.solver.limits import MAX_NESTING, Undecided
from wellposed.solver.notation import syntax
from wellposed.solver.notation.syntax import NotationError, Number, Operation, Relation, Tree, apply, quotient
from wellposed.solver.notation.tokens import DEGREES, LOG_TO_A_BASE, Lexer, read_number

_COMPARISONS = frozenset({"=", "!=", "<", "<=", ">", ">="})
_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|", "⌊": "⌋", "⌈": "⌉"}
_FENCES = {"|": "abs", "⌊": "floor", "⌈": "ceil"}
_OPERAND_STARTS = frozenset({"number", "name", "fraction", "frac", "binom", "√", "∛", *_CLOSERS})
_POWERS = ("^", "raised")
_ARITIES = {(1, 1): "one argument", (1, 2): "one or two arguments", (2, 2): "two arguments"}
# As factors, these would turn `x = 1 or x = 2` into an equation that has a solution.
_WORDS = frozenset(
    {"and", "or", "not", "if", "then", "else", "of", "in", "per", "for", "where", "plus", "minus", "times"}
)
_HUNDREDTH = Fraction(1, 100)
_CLOCK = re.compile(r"(?<![\w.])[0-2]?[0-9]:[0-5][0-9](?![\w.:])")
_DIGIT_GROUP = re.compile(r"(?<![\w.])[0-9]{1,3}(?=,([0-9]{3})(?![0-9]))")
_BRACKETED_FRACTION = re.compile(r"\(\s*\(?([0-9]{1,30})\)?\s*/\s*\(?([0-9]{1,30})\)?\s*\)")


class Parser:
    """Reads `lexer.text[start:end]`. It records the variables that it meets, and notes on doubtful readings."""

    def __init__(self, lexer: Lexer, start: int, end: int, *, in_order: bool = False) -> None:
        self._lexer, self._in_order = lexer, in_order
        self._tokens = lexer.tokens(start, end)
        self._start, self._end = start, end
        self._index = 0
        self._kind, self._text, self._offset = self._tokens[0]  # the token that is next
        self._depth = 0
        self._in_bars = self._in_angle = False
        self.names: list[str] = []
        self.notes: list[str] = []
        self.remainders: list[Relation] = []  # what is left after each subtraction of a story `in_order`

    def relations(self) -> list[Relation]:
        """The comparisons of a bracket, which may hold an equation on each line."""
        relations = self._chain(self._start)
        while self._kind != "end" and self._starts_line():
            relations += self._chain(self._lexer.text.rindex("\n", 0, self._offset))
        self._expect("end")
        return relations

    def _chain(self, start: int) -> list[Relation]:
        relations = []
        first_name = len(self.names)
        left = self._sums(":")
        if self._kind not in _COMPARISONS:
            if not self._starts_line():
                self._expect("end")  # it names whatever else stands here
            self._fail("an equation needs `=` or another comparison")
        while self._kind in _COMPARISONS:
            op = cast(syntax.Comparison, self._kind)
            next_start, next_name = self._offset + len(self._advance()), len(self.names)
            right = self._sums(":")
            names, text = self._names_since(first_name), self._text_since(start)
            sides = [(left[0], right[0])] if len(left) == len(right) == 1 else self._proportions(left, op, right, text)
            relations += [Relation(a, op, b, names, text) for a, b in sides]
            left, start, first_name = right, next_start, next_name
        return relations

    def _sums(self, separator: str) -> list[Tree]:
        """One expression or several: the arguments of a call, or the terms of a ratio."""
        sums = [self._sum()]
        while self._kind == separator:
            self._advance()
            sums.append(self._sum())
        return sums

    def _proportions(self, left: list[Tree], op: str, right: list[Tree], text: str) -> list[tuple[Tree, Tree]]:
        """`a:b:c = 2:3:5` says that a/b = 2/3 and b/c = 3/5."""
        sides = [[quotient(*pair) for pair in pairwise(terms)] or terms for terms in (left, right)]
        if len(sides[0]) != len(sides[1]) or (len(sides[0]) > 1 and op != "="):
            self._fail("a ratio of three or more terms can only equal another of as many")
        plain_proportion = "/" in text or (len(left) == len(right) and not re.search("[-+]", text.rpartition("=")[2]))
        if (clock := _CLOCK.search(text)) and not (plain_proportion and len(_CLOCK.findall(text)) == 1):
            self._fail(f"`{clock[0]}` may be a ratio or a time; write a fraction, or count hours or minutes")
        return list(zip(*sides, strict=True))

    def goals(self) -> list[Relation]:
        """Each expression of a comma-separated list, as an equation that names it by its own text."""
        goals = []
        start = self._start
        while True:
            first_name = len(self.names)
            terms = self._sums(":")
            text = self._text_since(start)
            if len(terms) > 2 or (len(terms) == 2 and _CLOCK.search(text)):
                self._fail("an answer may be a ratio of two quantities, but not of more, nor a time of day")
            tree = quotient(*terms) if len(terms) == 2 else terms[0]
            goals.append(Relation(text, "=", tree, (text, *self._names_since(first_name)), text))
            if self._kind in _COMPARISONS:
                self._fail("an answer names a variable or an expression; state equations in [[eq ...]]")
            if self._kind != ",":
                self._expect("end")
                return goals
            start = self._offset + 1
            if self._peek(-1) == "number" and re.match(r"[0-9]| [0-9]{3}\b", self._lexer.text[start : start + 5]):
                self._fail("this comma neither groups thousands nor separates two goals")
            self._advance()

    def _sum(self) -> Tree:
        first_token, first_name = self._index, len(self.names)
        terms = [self._product()]
        while (sign := self._kind) == "+" or sign == "-":
            self._check_continuation()
            self._advance()
            term = self._product()
            terms.append(term if sign == "+" else Operation("neg", (term,)))
            if sign == "-" and self._in_order and self._is_on_the_way(first_token):
                text = self._text_since(self._tokens[first_token][2])
                total = Operation("add", tuple(terms))
                self.remainders.append(Relation(text, "=", total, (text, *self._names_since(first_name)), text))
        return terms[0] if len(terms) == 1 else Operation("add", tuple(terms))

    def _is_on_the_way(self, first_token: int) -> bool:
        """Whether the sum so far starts its side and goes on. In `50 + (4 - 19)` or `(4 - 19)^2` it is no remainder."""
        before = next((kind for kind, _, _ in reversed(self._tokens[:first_token]) if kind != "("), "=")
        return before == "=" and self._peek(self._kind == ")") in ("+", "-", "*", "/")

    def _check_continuation(self) -> None:
        compares = self._starts_line() and re.match("[^\n]*[=<>≤≥≠]", self._lexer.text[self._offset : self._end])
        if compares and any(kind in _COMPARISONS for kind, _, _ in self._tokens[: self._index]):
            self._fail("this line may continue the last or be another equation; give each equation its own [[eq ...]]")

    def _product(self) -> Tree:
        factors = [self._factor()]
        divided = False
        while True:
            if self._kind in ("*", "/"):
                divided = self._kind == "/"
                self._advance()
                factors.append(Operation("inv", (self._factor(),)) if divided else self._factor())
            elif self._at_operand() and not self._starts_line():
                self._check_implicit_product(divided)
                factors.append(self._factor())
                divided = False
            else:
                return factors[0] if len(factors) == 1 else Operation("mul", tuple(factors))

    def _check_implicit_product(self, divided: bool) -> None:
        if self._kind in ("number", "fraction") and self._peek(-1) not in (")", "]", "!"):
            self._fail("an operator is missing before this number")
        if self._kind == "(" and self._peek(-1) == "number" and self._peek(-2) != "^":
            whole = self._tokens[self._index - 1][1]
            part = _BRACKETED_FRACTION.match(self._lexer.text, self._offset)
            if part and whole.isdigit() and int(part[1]) < int(part[2]):
                self._fail(f"this may be a mixed number or a product; write {whole} {part[1]}/{part[2]}, or add `*`")
        if divided:
            # `1/2 x` is half of x to everyone, but `c / 2r` is as often c/(2r) as (c/2)r.
            if not self._peek(-3) == self._peek(-1) == "number":
                self._fail("it is unclear whether this factor is part of the divisor; add parentheses or `*`")
            above, below = self._tokens[self._index - 3][1], self._tokens[self._index - 1][1]
            if read_number(above) >= read_number(below):
                self.notes.append(f"`{above}/{below}` before a factor is read as ({above}/{below}) times that factor.")

    def _factor(self) -> Tree:
        """Signs, an operand, and what binds to it: `-3^2` is -9, and `2^3^2` is 512."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise Undecided(f"an expression is nested more than {MAX_NESTING} deep")
        negative = False
        while self._kind == "-" or self._kind == "+":
            negative ^= self._kind == "-"
            self._advance()
        tree = self._operand()
        if self._in_angle and DEGREES.search(self._gap()):
            tree = quotient(Operation("mul", (tree, syntax.PI)), 180)
        if self._kind == "!":
            self._advance()
            tree = Operation("factorial", (tree,))
        if self._kind == "%":
            tree = self._percent(tree)
        if self._kind == "raised":
            tree = Operation("pow", (tree, read_number(self._advance())))
        elif self._kind == "^":
            self._advance()
            tree = Operation("pow", (tree, self._factor()))
        self._depth -= 1
        return Operation("neg", (tree,)) if negative else tree

    def _percent(self, tree: Tree) -> Tree:
        offset = self._offset
        after_number = self._peek(-1) == "number" and not self._lexer.text[offset - 1].isspace()
        self._advance()
        remainder = self._at_operand() and (self._kind == "number" or not after_number)
        if remainder or re.match(r" % -[\w(]", self._lexer.text[offset - 1 : offset + 4]):
            raise NotationError("`%` means percent; write mod(a, b) for a remainder, or `*` for a product", offset)
        return Operation("mul", (tree, _HUNDREDTH))

    def _operand(self) -> Tree:
        kind = self._kind
        if kind == "number":
            text = self._advance()
            mixed = self._kind in ("number", "fraction", "frac") and text.isdigit() and not self._starts_line()
            return read_number(text) + (self._proper_fraction() if mixed and self._peek(1) not in _POWERS else 0)
        if kind == "name":
            return self._name()
        if kind in _CLOSERS:
            return self._group()
        if kind == "fraction":
            return Fraction(self._advance())
        if kind in ("frac", "binom"):
            self._advance()
            args = [self._group() if self._kind == "{" else self._expected("`{`") for _ in range(2)]
            return quotient(*args) if kind == "frac" else apply("binomial", *args)
        return self._root() if kind in ("√", "∛") else self._expected("a number, a variable or `(`")

    def _proper_fraction(self) -> Number:
        """Take the second half of a mixed number (`2½`, `2 1/2`, `2\\frac{1}{2}`), or nothing and return 0."""
        if self._kind == "fraction":
            return cast(Fraction, self._operand()) if Fraction(self._text) < 1 else 0
        shape = ["number", "/", "number"] if self._kind == "number" else ["frac", *["{", "number", "}"] * 2]
        ahead = self._tokens[self._index : self._index + len(shape)]
        if [token[0] for token in ahead] != shape or self._peek(len(shape)) in _POWERS:
            return 0
        above, below = (read_number(text) for kind, text, _ in ahead if kind == "number")
        if not (isinstance(above, int) and isinstance(below, int) and 0 < above < below):
            return 0
        for _ in shape:
            self._advance()
        return Fraction(above, below)

    def _name(self) -> Tree:
        offset, name = self._offset, self._advance()
        if name not in self._lexer.declared:
            if name in ("pi", "π"):
                return syntax.PI
            if name == "e" and self._lexer.e_is_eulers:
                return apply("exp", 1)
            is_function = name.lower() in syntax.SPELLINGS or LOG_TO_A_BASE.fullmatch(name)
            if is_function and self._at_operand() and not self._starts_line():
                return self._call(name.lower(), offset)
            if name in ("sin", "cos", "tan", "log", "ln") and self._kind in _POWERS:
                raise NotationError(f"write the power after the call, as in {name}(x)^2", offset)
            if name.lower() in _WORDS:
                raise NotationError(f"`{name}` is a word, not an operator or a declared variable", offset)
            if self._kind in _CLOSERS and self._at_operand() and name not in self._lexer.variables:
                raise NotationError(f"`{name}` is neither a known function nor a declared variable", offset)
            if re.fullmatch(r"\W0[xob][0-9a-f]+", self._lexer.text[offset - 2 : offset + len(name)], re.IGNORECASE):
                raise NotationError("write numbers in base ten", offset - 1)
        self.names.append(name)
        return name

    def _call(self, function: str, offset: int) -> Tree:
        if self._kind not in ("(", "{"):
            self._fail(f"{function} takes its arguments in parentheses")
        closer = _CLOSERS[self._advance()]
        in_bars, self._in_bars = self._in_bars, False
        in_angle, self._in_angle = self._in_angle, function in syntax.TAKE_ANGLES
        args = self._sums(",")
        self._in_bars, self._in_angle = in_bars, in_angle
        self._expect(closer)
        written = self._text_since(offset)
        _check_arguments(function, len(args), written, offset)
        if function in syntax.TAKE_ANGLES and not (DEGREES.search(written) or "pi" in written or "π" in written):
            if self._lexer.has_degrees:  # outside an angle the sign is only a unit, so `a = 30°` makes a 30
                raise NotationError(f"say that this angle is in degrees too, as in {function}(a°)", offset)
            if isinstance(args[0], int) and args[0] > 6:
                self.notes.append(f"`{written}` is read in radians; for degrees write {function}({args[0]}°).")
        if function == "log" and len(args) == 1:
            self.notes.append("`log` with no base is read as the natural logarithm.")
        if base := LOG_TO_A_BASE.fullmatch(function):
            return apply("log", args[0], int(base[1]))
        return apply(function, *args)

    def _group(self) -> Tree:
        opener = self._kind
        self._advance()
        in_bars, self._in_bars = self._in_bars, opener == "|"
        tree = self._sum()
        self._in_bars = in_bars
        self._expect(_CLOSERS[opener])
        return Operation(_FENCES[opener], (tree,)) if opener in _FENCES else tree

    def _root(self) -> Tree:
        sign = self._advance()
        degree: Tree = self._group() if sign == "\\sqrt" and self._kind == "[" else 3 if sign == "∛" else 2
        if self._kind in ("√", "∛", "frac"):
            self._fail("put what is under the root in parentheses")
        bare = self._kind not in _CLOSERS
        radicand = self._operand()
        if bare and self._kind in ("name", "^", "raised", "%"):
            self._fail("it is unclear how far the root reaches; add parentheses")
        return Operation("pow", (radicand, Operation("inv", (degree,))))

    def _at_operand(self) -> bool:
        return self._kind in _OPERAND_STARTS and not (self._in_bars and self._kind == "|")

    def _gap(self) -> str:
        """The text from the start of the last token to the start of the next."""
        return self._lexer.text[self._tokens[self._index - 1][2] : self._offset]

    def _starts_line(self) -> bool:
        return "\n" in self._gap()

    def _advance(self) -> str:
        text = self._text
        self._index += 1
        self._kind, self._text, self._offset = self._tokens[self._index]
        return text

    def _peek(self, distance: int) -> str:
        index = self._index + distance
        return self._tokens[index][0] if 0 <= index < len(self._tokens) else "end"

    def _expect(self, kind: str) -> None:
        if self._kind == ",":
            self._fail("a comma may only group thousands or separate a function's arguments")
        if self._kind != kind:
            self._expected("`]]`" if kind == "end" else f"`{kind}`")
        if kind != "end":
            self._advance()

    def _names_since(self, index: int) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.names[index:]))

    def _text_since(self, start: int) -> str:
        return " ".join(self._lexer.text[start : self._offset].split())

    def _expected(self, wanted: str) -> NoReturn:
        self._fail(f"expected {wanted}, but found {f'`{self._text}`' if self._text else 'the end of the bracket'}")

    def _fail(self, message: str) -> NoReturn:
        raise NotationError(message, self._offset)


def _check_arguments(function: str, count: int, written: str, offset: int) -> None:
    """Refuse a call whose commas may group digits, as in `round(1,250)`. `max(1,200)` has only one valid reading."""
    least, most = syntax.SPELLINGS.get(function, (1, 1))
    direct = re.sub(r"\([^()]*\)", "", written.partition("(")[2])
    groups = _DIGIT_GROUP.findall(direct)
    plain_list = function in ("gcd", "lcm") and ", " not in direct and count != 2 * len(groups)  # gcd(24,36,120)
    if (groups and count - len(groups) >= least and not plain_list) or any(group[0] == "0" for group in groups):
        raise NotationError("in a call a comma starts an argument: drop the grouping comma, or add a space", offset)
    if not least <= count <= most:
        wanted = _ARITIES.get((least, most), "two or more arguments")
        raise NotationError(f"{function} takes {wanted}, and each comma in a call starts a new one", offset)
