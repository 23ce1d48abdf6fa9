"""A call whose reply holds the solver's notation."""

from collections.abc import Mapping
from typing import Any

import dspy

from wellposed.lm import Predictor, is_smoke_test
from wellposed.solver.notation.grammar import notation_grammar

_MOST_STEPS, _FEW_STEPS = 24, 10


class Formalizer(Predictor):
    """Holds every field named `formalization` to the notation, on a model whose decoding can be constrained."""

    def grammars(self, signature: type[dspy.Signature], inputs: Mapping[str, Any]) -> dict[str, str]:
        most_steps = _FEW_STEPS if is_smoke_test(self.lm) else _MOST_STEPS
        # A problem under examination may ask for nothing, or for several things.
        goal_needed = "asked" not in signature.output_fields
        return {"formalization": notation_grammar(most_steps=most_steps, goal_needed=goal_needed)}
