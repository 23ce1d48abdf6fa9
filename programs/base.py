"""What all our programs share: they can be rebuilt from JSON, and they can show their prompts."""

import re
from copy import copy
from typing import Any, ClassVar

import dspy

from wellposed.errors import InputError
from wellposed.lm.jobs import awaited
from wellposed.lm.predictor import mix_in

Messages = list[dict[str, Any]]

# DSPy's optimizers leave the candidates that they tried on the winner. Those are records, not parts.
_CANDIDATE = re.compile(r"\.(trial_logs|(mb_)?candidate_programs)\[")


class Program(dspy.Module):
    """A module that `export` can save. Defining a subclass in this package registers it for `load`."""

    kinds: ClassVar[dict[str, type["Program"]]] = {}
    is_one_call = False  # whether its one predictor's outputs are its answer, so that it can run without wellposed

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__.startswith("wellposed."):
            Program.kinds[cls.__name__] = cls

    def __init__(self) -> None:
        super().__init__()
        self.provenance: dict[str, Any] = {}

    async def aforward(self, *args: Any, **inputs: Any) -> Any:
        return await awaited(lambda: type(self).forward(self, *args, **inputs))  # DSPy warns of `self.forward`

    def options(self) -> dict[str, Any]:
        """The constructor's arguments: JSON values, or other programs."""
        raise NotImplementedError

    def opening_prompts(self, question: str) -> list[Messages]:
        """The prompts that are sent for every question, whatever the model replies."""
        return one_prompt_each(self, question, {})

    def guides(self) -> dict[dspy.Predict, str]:
        """The predictors whose instructions this program ends with a guide, and that guide for an English problem."""
        return {}

    def only_prompt(self, question: str) -> Messages | None:
        """The prompt, if this program is exactly one call."""
        if len(all_predictors(self)) != 1 or any(isinstance(part, Program) for part in self.options().values()):
            return None
        return self.opening_prompts(question)[0]

    # DSPy's versions of these two skip a part that an optimizer has marked as compiled.
    def dump_state(self, json_mode: bool = True) -> dict[str, Any]:
        return {name: p.dump_state(json_mode=json_mode) for name, p in all_predictors(self).items()}

    def load_state(self, state: dict[str, Any], *, allow_unsafe_lm_state: bool = False) -> None:
        from wellposed.programs.migration import pair_up  # which imports this file

        for program in (self.deepcopy(), self):  # the copy fails first, so that a bad state changes nothing
            predictors, states = pair_up(program, state, lambda saved: saved["signature"]["fields"])
            for name, predictor in predictors.items():
                if name not in states:
                    raise InputError(f"the saved state has no {name!r}: it comes from another kind of program")
                predictor.load_state(states[name], allow_unsafe_lm_state=allow_unsafe_lm_state)


def find_modules(module: dspy.Module, kind: type) -> dict[str, Any]:
    """The modules of one kind inside `module` (itself included, as "self"), by attribute path."""
    found = module.named_sub_modules(type_=kind)
    return {name.removeprefix("self."): part for name, part in found if not _CANDIDATE.search(name)}


def all_predictors(module: dspy.Module) -> dict[str, dspy.Predict]:
    """Like `named_predictors`, but also inside parts that are already compiled."""
    return find_modules(module, dspy.Predict)


def one_prompt_each(module: dspy.Module, text: str, inputs: dict[str, Any]) -> list[Messages]:
    """Each predictor's prompt, in which `text` stands for any text that is not among the `inputs`."""
    prompts = []
    for predictor in all_predictors(module).values():
        texts = {name: text for name, field in predictor.signature.input_fields.items() if field.annotation is str}
        prompts.append(mix_in(copy(predictor)).messages(**texts | inputs))
    return prompts


def require_text(question: object) -> None:
    if not isinstance(question, str) or not question.strip():
        raise InputError(f"the question must be text that is not empty, not {question!r}")
