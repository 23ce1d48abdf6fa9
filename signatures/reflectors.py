"""The prompts of the definition reflector and the example reflector, and those that write a type's first text."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import dspy
from pydantic import BaseModel

from wellposed.definitions import Case
from wellposed.signatures.classifier import renamed, render_case

_GUIDE = "the whole labelling guide as it stands"
_TYPE = "the one type to work on"
_ANALYSIS = "why each mistake happened, in a few sentences; the labeller will not see this"
_DEFINITION = "the definition alone, in the language of the texts, without a heading"


class WriteDefinition(dspy.Signature):
    """Write the definition of one type for a labelling guide. A labeller will apply it to new texts.
    Work from the texts given, since the type's name may mislead. Where a text has a correction, what the correction \
changes is the fault.
    State the rule behind the texts, in words that carry over to other topics, and say where it stops."""

    subject: str = dspy.InputField(desc="the kind of text that is labelled")
    error_type: str = dspy.InputField(desc=_TYPE)
    texts: str = dspy.InputField(desc="texts of this type")
    definition: str = dspy.OutputField(desc=_DEFINITION)


class InferConvention(dspy.Signature):
    """A team labelled these texts by its own conventions. Work out its rule for one type, and write it for a \
labeller who will apply it to new texts.
    Compare the texts that have the type with their corrections, and with the texts that look alike and do not have it.
    The team may be stricter or more lenient than you: follow its labels.
    These few texts show only some forms of the fault, and new texts will show others. So state the principle first, \
as widely as the labels and the type's brief allow, and give the wording that triggers it as instances, never as a \
closed list. Then name the look-alikes that the team left unlabelled; excuse nothing else.
    The rule must fit every text given, without quoting whole texts. Keep it under 200 words."""

    guide: str = dspy.InputField(desc="all the types, in brief")
    error_type: str = dspy.InputField(desc=_TYPE)
    texts: str = dspy.InputField(desc="the labelled texts")
    analysis: str = dspy.OutputField(desc="what sets the type's texts apart; the labeller will not see this")
    definition: str = dspy.OutputField(desc=_DEFINITION)


class ReflectOnDefinition(dspy.Signature):
    """A labeller followed the guide and made mistakes on one type. The team's labels are right.
    Find what in that type's definition let each mistake happen, then revise the definition so that the labeller \
would avoid such mistakes on new texts and keep its right answers.
    Keep the wording that works. State rules: the examples are revised separately."""

    guide: str = dspy.InputField(desc=_GUIDE)
    error_type: str = dspy.InputField(desc=_TYPE)
    results: str = dspy.InputField(desc="what the labeller got wrong and right on this type")
    analysis: str = dspy.OutputField(desc=_ANALYSIS)
    definition: str = dspy.OutputField(desc=_DEFINITION)


class Pick(BaseModel):
    number: int
    note: str


class ReflectOnExamples(dspy.Signature):
    """A labeller followed the guide and made mistakes on one type. The team's labels are right.
    Choose the examples that the guide should show for that type from now on, among the numbered texts.
    Keep the current examples that still teach something. Add the mistakes that teach most: a missed text becomes an \
example, and a wrongly flagged one a counter-example."""

    guide: str = dspy.InputField(desc=_GUIDE)
    error_type: str = dspy.InputField(desc=_TYPE)
    results: str = dspy.InputField(desc="the current examples, and what the labeller got wrong and right on this type")
    analysis: str = dspy.OutputField(desc=_ANALYSIS)
    examples: list[Pick] = dspy.OutputField(
        desc="the whole new list: each text's number, and a note of one sentence, in the language of the texts, "
        "on why the type does or does not apply; an empty note keeps the current one"
    )


class WriteExamples(dspy.Signature):
    """Invent two texts for one type of a labelling guide: one that has the type and one that does not.
    Look at where the labeller went wrong, and make both texts hard in the same way. Write new texts, in the language \
of the others."""

    guide: str = dspy.InputField(desc=_GUIDE)
    error_type: str = dspy.InputField(desc=_TYPE)
    results: str = dspy.InputField(desc="what the labeller got wrong and right on this type")
    example: str = dspy.OutputField(desc="a new text that has the type")
    counter_example: str = dspy.OutputField(desc="a new text that looks alike and does not have it")


_PROMPT = "what the model is told, and the rules so far"
_VERDICT = "the solver's verdict on the problems that went wrong"


class ReflectOnRule(dspy.Signature):
    """A model restates word problems as equations, which a solver then solves. Here, they missed the key.
    Find the habit in its formalizations that caused this, and write the rule that prevents it on new problems.
    The model may be small: tell it what to do, in short, plain sentences. Keep the wording that works.
    The notation is fixed, so do not restate or extend it. Mention none of these problems."""

    guide: str = dspy.InputField(desc=_PROMPT)
    verdict: str = dspy.InputField(desc=_VERDICT)
    results: str = dspy.InputField(desc="each problem, what the model wrote, what the solver made of it, and the key")
    analysis: str = dspy.OutputField(desc="why each went wrong, in a few sentences; the model will not see this")
    definition: str = dspy.OutputField(desc="the rule for this verdict alone, without a heading")


class Worked(BaseModel):
    number: int
    formalization: str


class ReflectOnWorkedExamples(dspy.Signature):
    """A model restates word problems as equations, which a solver then solves. Here, they missed the key.
    Choose the numbered problems that would teach it most, and formalize each as it should have. They become examples \
in its prompt. The model may be small and will copy your manner, so take small steps, and give each fact of the \
problem its own equation. An example is kept only if the solver takes it to the key."""

    guide: str = dspy.InputField(desc=_PROMPT)
    verdict: str = dspy.InputField(desc=_VERDICT)
    results: str = dspy.InputField(desc="the current examples, and the problems that went wrong")
    examples: list[Worked] = dspy.OutputField(desc="the new examples: each problem's number, and its formalization")


_ABOUT_FAULTS = {
    " Where a text has a correction, what the correction changes is the fault.": "",
    " with their corrections, and with": " with",
    "forms of the fault": "forms of the type",
}


@cache
def for_any_subject(signature: Any) -> Any:
    """One of the signatures above, for labels that are not faults. Its `error_type` becomes `type_name`."""
    instructions = signature.instructions
    for old, new in _ABOUT_FAULTS.items():
        instructions = instructions.replace(old, new)
    return renamed(signature, "error_type", "type_name").with_instructions(instructions)


CURRENT = "Current examples"
LABEL_HEADINGS = {
    "missed": "Missed: the type applies, and the labeller did not give it",
    "false_alarms": "Wrongly flagged: the labeller gave the type, and it does not apply",
    "caught": "Rightly flagged",
    "passed": "Rightly not flagged",
}
SOLVER_HEADINGS = {"false_alarms": "Problems that went wrong"}
FAILED_ATTEMPT = "The model wrote: {} The solver says: {} The key is {}."
LIMIT = "Choose at most {} examples. Include a near miss that does not have the type, if one is numbered."
WITH_TYPE = "Texts that have the type"
WITHOUT_TYPE = "Texts that do not have it"


def render_texts(cases: Iterable[Case], numbers: Sequence[Case] = ()) -> str:
    """Cases as a list. Those in `numbers` are numbered by their place there, so that a reply can name them."""
    bullets = {case: f"{number}." for number, case in enumerate(numbers, 1)}
    return "\n".join(render_case(case, bullets.get(case, "-"), "Note") for case in cases)


def render_groups(groups: dict[str, Sequence[Case]], numbers: Sequence[Case] = ()) -> str:
    return "\n\n".join(f"{title}:\n{render_texts(cases, numbers)}" for title, cases in groups.items() if cases)


def render_labels(labels: Sequence[str]) -> str:
    return f"the team's labels: {', '.join(labels)}" if labels else ""


def render_cautions(words: int, examples: int, *, keep_opening: bool) -> tuple[str, str]:
    """`auto`'s last word to each reflector. Without it, a reflector makes a rule of every borderline row."""
    on_definition = (
        "These mistakes were made on rows that the prompt had not seen. Change the text only for a cause that will "
        "recur on new rows. A lone surprise may be a borderline row or a slip, and gets no exception: if there is "
        f"nothing else, return the text as it is. Keep it under {words} words."
    )
    opening = " It opens with the team's own words, which must stay as they are." if keep_opening else ""
    return on_definition + opening, f"Choose no more than {examples}."
