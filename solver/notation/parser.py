"""A recursive-descent parser for the inside of a bracket. What has two usual readings is refused, not guessed."""

import re
from fractions import Fraction
from typing import NoReturn, cast

from wellposed.solver.limits import MAX_NESTING, TooLarge
from wellposed.solver.notation.syntax import Call, Comparison, NotationError, Number, Relation, Tree
from wellposed.solver.notation.tokens import Lexer, read_number

_COMPARISONS = frozenset({"=", "!=", "<", "<=", ">", ">="})
_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|", "⌊": "⌋", "⌈": "⌉"}
_FENCES = {"|": "abs", "⌊": "floor", "⌈": "ceil"}
_OPERAND_STARTS = frozenset({"number", "name", "fraction", "frac", "√", "∛", *_CLOSERS})
_ARITY = {"sqrt": 1, "abs": 1, "floor": 1, "ceil": 1, "mod": 2}  # the others take two or more
# As factors, these would turn `x = 1 or x = 2` into an equation that has a solution.
_WORDS = frozenset({"and", "or", "not", "if", "then", "else", "of", "per", "for", "where", "plus", "minus", "times"})
_HUNDREDTH = Fraction(1, 100)


class Parser:
    """Reads `lexer.text[start:end]`. It records the variables that it meets, and notes on doubtful readings."""

    def __init__(self, lexer: Lexer, start: int, end: int) -> None:
        self._lexer = lexer
        self._tokens = lexer.tokens(start, end)
        self._index = 0
        self._kind = self._tokens[0][0]
        self._depth = 0
        self._in_bars = False
        self._start = start
        self.names: list[str] = []
        self.notes: list[str] = []

    def relations(self) -> list[Relation]:
        relations = []
        start, first_name = self._start, 0
        left = self._sum()
        if self._kind == "end":
            self._fail("an equation needs `=` or another comparison")
        while self._kind in _COMPARISONS:
            op = cast(Comparison, self._kind)
            _, sign, offset = self._tokens[self._index]
            self._advance()
            next_name = len(self.names)
            right = self._sum()
            relations.append(Relation(left, op, right, self._names_since(first_name), self._text_since(start)))
            left, start, first_name = right, offset + len(sign), next_name
        self._expect("end")
        return relations

    def goals(self) -> list[Relation]:
        """Each expression of a comma-separated list, as an equation that names it by its own text."""
        goals = []
        start = self._start
        while True:
            first_name = len(self.names)
            tree = self._sum()
            text = self._text_since(start)
            goals.append(Relation(text, "=", tree, (text, *self._names_since(first_name)), text))
            if self._kind in _COMPARISONS:
                self._fail("an answer names a variable or an expression; state equations in [[eq ...]]")
            if self._kind != ",":
                self._expect("end")
                return goals
            if self._peek(-1) == self._peek(1) == "number":
                self._fail("this comma neither groups thousands nor separates two goals")
            start = self._tokens[self._index][2] + 1
            self._advance()

    def _sum(self) -> Tree:
        first = self._product()
        if self._kind != "+" and self._kind != "-":
            return first
        terms = [first]
        while (sign := self._kind) == "+" or sign == "-":
            self._advance()
            term = self._product()
            terms.append(term if sign == "+" else Call("neg", (term,)))
        return Call("add", tuple(terms))

    def _product(self) -> Tree:
        factors = [self._factor()]
        divided = False
        while True:
            kind = self._kind
            if kind == "*" or kind == "/":
                self._advance()
                factor = self._factor()
                divided = kind == "/"
                factors.append(Call("inv", (factor,)) if divided else factor)
            elif self._at_operand():
                self._check_implicit_product(divided)
                factors.append(self._factor())
                divided = False
            else:
                return factors[0] if len(factors) == 1 else Call("mul", tuple(factors))

    def _check_implicit_product(self, divided: bool) -> None:
        if self._kind in ("number", "fraction") and self._peek(-1) not in (")", "]"):
            self._fail("an operator is missing before this number")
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
            raise TooLarge(f"an expression is nested more than {MAX_NESTING} deep")
        negative = False
        while self._kind == "-" or self._kind == "+":
            negative ^= self._kind == "-"
            self._advance()
        tree = self._operand()
        if self._kind == "%":
            tree = self._percent(tree)
        if self._kind == "raised":
            tree = Call("pow", (tree, read_number(self._advance())))
        elif self._kind == "^":
            self._advance()
            tree = Call("pow", (tree, self._factor()))
        self._depth -= 1
        return Call("neg", (tree,)) if negative else tree

    def _percent(self, tree: Tree) -> Tree:
        offset = self._tokens[self._index][2]
        after_number = self._peek(-1) == "number" and not self._lexer.text[offset - 1].isspace()
        self._advance()
        remainder = self._at_operand() and (self._kind == "number" or not after_number)
        if remainder or re.match(r" % -[\w(]", self._lexer.text[offset - 1 : offset + 4]):
            raise NotationError("`%` means percent; write mod(a, b) for a remainder, or `*` for a product", offset)
        return Call("mul", (tree, _HUNDREDTH))

    def _operand(self) -> Tree:
        kind = self._kind
        if kind == "number":
            text = self._advance()
            if self._kind in ("number", "fraction", "frac") and text.isdigit() and self._peek(1) not in ("^", "raised"):
                return read_number(text) + self._proper_fraction()
            return read_number(text)
        if kind == "name":
            return self._name()
        if kind in _CLOSERS:
            return self._group()
        if kind == "fraction":
            return Fraction(self._advance())
        if kind == "frac":
            self._advance()
            return Call("mul", (self._braces(), Call("inv", (self._braces(),))))
        if kind != "√" and kind != "∛":
            self._fail(f"expected a number, a variable or `(`, but found {self._found()}")
        return self._root()

    def _proper_fraction(self) -> Number:
        """Take the second half of a mixed number (`2½`, `2 1/2`, `2\\frac{1}{2}`), or nothing and return 0."""
        if self._kind == "fraction":
            return cast(Fraction, self._operand()) if Fraction(self._tokens[self._index][1]) < 1 else 0
        shape = ["number", "/", "number"] if self._kind == "number" else ["frac", *["{", "number", "}"] * 2]
        ahead = self._tokens[self._index : self._index + len(shape)]
        if [token[0] for token in ahead] != shape or self._peek(len(shape)) in ("^", "raised"):
            return 0
        above, below = (read_number(text) for kind, text, _ in ahead if kind == "number")
        if not (isinstance(above, int) and isinstance(below, int) and 0 < above < below):
            return 0
        for _ in shape:
            self._advance()
        return Fraction(above, below)

    def _name(self) -> Tree:
        offset = self._tokens[self._index][2]
        name = self._advance()
        if name not in self._lexer.declared:
            if name in ("pi", "π"):
                return Call("pi", ())
            if self._lexer.is_function(name) and self._at_operand():
                return self._call(name.lower().removesuffix("ing"), offset)
            if name.lower() in _WORDS:
                raise NotationError(f"`{name}` is a word, not an operator or a declared variable", offset)
            if self._kind in _CLOSERS and self._at_operand() and not self._lexer.is_variable(name):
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
        args = [self._sum()]
        while self._kind == ",":
            self._advance()
            args.append(self._sum())
        self._in_bars = in_bars
        self._expect(closer)
        if len(args) != _ARITY.get(function, max(2, len(args))):
            wanted = {1: "one argument", 2: "two arguments"}.get(_ARITY.get(function, 0), "two or more arguments")
            raise NotationError(f"{function} takes {wanted}, and each comma in a call starts a new one", offset)
        written = self._text_since(offset)
        if ", " in written and re.search(r"\d,\d{3}(?!\d)", written):
            self.notes.append(f"Every comma directly inside `{written}` is read as separating arguments.")
        return Call("pow", (args[0], Fraction(1, 2))) if function == "sqrt" else Call(function, tuple(args))

    def _group(self) -> Tree:
        opener = self._kind
        self._advance()
        in_bars, self._in_bars = self._in_bars, opener == "|"
        tree = self._sum()
        self._in_bars = in_bars
        self._expect(_CLOSERS[opener])
        return Call(_FENCES[opener], (tree,)) if opener in _FENCES else tree

    def _braces(self) -> Tree:
        if self._kind != "{":
            self._fail(f"expected `{{`, but found {self._found()}")
        return self._group()

    def _root(self) -> Tree:
        sign = self._advance()
        degree: Tree = self._group() if sign == "\\sqrt" and self._kind == "[" else 3 if sign == "∛" else 2
        if self._kind in ("√", "∛", "frac"):
            self._fail("put what is under the root in parentheses")
        bare = self._kind not in _CLOSERS
        radicand = self._operand()
        if bare and self._kind in ("name", "^", "raised", "%"):
            self._fail("it is unclear how far the root reaches; add parentheses")
        return Call("pow", (radicand, Call("inv", (degree,))))

    def _at_operand(self) -> bool:
        return self._kind in _OPERAND_STARTS and not (self._in_bars and self._kind == "|")

    def _advance(self) -> str:
        text = self._tokens[self._index][1]
        self._index += 1
        self._kind = self._tokens[self._index][0]
        return text

    def _peek(self, distance: int) -> str:
        index = self._index + distance
        return self._tokens[index][0] if 0 <= index < len(self._tokens) else "end"

    def _expect(self, kind: str) -> None:
        if self._kind == kind:
            if kind != "end":
                self._advance()
        elif self._kind == ",":
            self._fail("a comma may only group thousands or separate a function's arguments")
        else:
            self._fail(f"expected {'`]]`' if kind == 'end' else f'`{kind}`'}, but found {self._found()}")

    def _names_since(self, index: int) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.names[index:]))

    def _text_since(self, start: int) -> str:
        return " ".join(self._lexer.text[start : self._tokens[self._index][2]].split())

    def _found(self) -> str:
        return "the end of the bracket" if self._kind == "end" else f"`{self._tokens[self._index][1]}`"

    def _fail(self, message: str) -> NoReturn:
        raise NotationError(message, self._tokens[self._index][2])
