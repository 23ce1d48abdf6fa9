"""The soundness check's prompts."""

import dspy


class Screen(dspy.Signature):
    """Review a math problem, and its answer key if it has one, for the flaws below."""

    question: str = dspy.InputField()
    key: str = dspy.InputField()
    doubt: str = dspy.OutputField(desc="the strongest objection, in one sentence")
    flaw: str = dspy.OutputField(desc="its type")
    risk: int = dspy.OutputField(desc="the chance, 0 to 100, that a careful reviewer rejects the problem or its key")
