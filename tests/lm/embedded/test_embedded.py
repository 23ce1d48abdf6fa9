"""The small model, really downloaded and run. Its answers mean nothing, so only their form is checked."""

import dspy
import pytest

from wellposed import InputError, ModelError, connect
from wellposed.lm import is_smoke_test, metered, perplexity
from wellposed.lm.embedded.weights import SMALL_MODEL
from wellposed.programs import Classifier, DeclarativeSolver

pytestmark = pytest.mark.embedded


@pytest.fixture(scope="module")
def small():
    return connect(f"embedded/{SMALL_MODEL}", cache=False, timeout=600)


@pytest.mark.parametrize("adapter", [None, dspy.JSONAdapter()], ids=["xml", "json"])
def test_replies_are_constrained_so_that_they_parse(small, adapter):
    classifier = Classifier("mathclean")
    with dspy.context(lm=small, adapter=adapter), metered() as meter:
        for question in ("Ann has some pens. How many?", "一根绳子有多长？"):
            assert set(classifier(question=question).error_types) <= set(classifier.taxonomy.names)
    assert (meter.usage.calls, meter.usage.dollars) == (2, 0)
    assert is_smoke_test(small)


def test_a_formalization_is_held_to_the_notation(small):
    with dspy.context(lm=small):
        solution = DeclarativeSolver()(question="Ann has 5 pens and buys 3 more. How many has she now?").solution
    assert solution.status != "invalid"


def test_a_prompt_past_the_context_is_a_failure(small):
    with dspy.context(lm=small), pytest.raises(ModelError, match="longer than the model's context"):
        Classifier()(question="1 " * 9000)


def test_perplexity_is_lower_for_natural_text(small):
    natural = perplexity("The capital of France is Paris.", small)
    assert 1 < natural < perplexity("Paris of is France capital The.", small)
    assert perplexity("小明有五个苹果", small) > 1  # its tokens end mid-character


def test_perplexity_needs_a_local_model(lm):
    with pytest.raises(InputError, match="needs a local model"):
        perplexity("Some text.")
