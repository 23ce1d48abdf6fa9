"""A scripted model for compiles of a user's own signature, which routes a message by the topic word in it.

Unaided, it knows two topics. It learns another from an example that has it, or from a rule "topics: ...".
"""

import re
from typing import Literal

import dspy
from scripted import xml

QUEUES = {"crash": "tech", "freeze": "tech", "glitch": "tech", "refund": "money", "invoice": "money", "hello": "none"}
KNOWN = ("crash", "refund")


class Route(dspy.Signature):
    """Route the message."""

    subject: str = dspy.InputField()
    body: str = dspy.InputField()
    queue: Literal["tech", "money", "none"] = dspy.OutputField()


def message(topic, number, queue=None):
    fields = {"subject": f"ticket {topic[:2]}{number}", "body": f"about a {topic}", "queue": queue or QUEUES[topic]}
    return dspy.Example(fields).with_inputs("subject", "body")


ROWS = [message(topic, number) for topic in QUEUES for number in range(1 if topic == "glitch" else 3)]


def outputs(messages):
    return re.findall(
        r"`(\w+)` \(", messages[0]["content"].partition("Your output fields are:")[2].partition("\nOutput")[0]
    )


def routed(messages):
    *before, last = (each["content"] for each in messages)
    topic = next(word for word in QUEUES if word in last.partition("Output format")[0])
    return QUEUES[topic] if topic in KNOWN or topic in " ".join(before) else "none"


def guide(rules, slips=()):
    rules = [{"label": label, "rule": rule} for label, rule in rules.items()]
    return xml(analysis="Private.", advice="Read the body.", rules=rules, slips=list(slips))


def answer(messages, written=None):
    """`written` turns a queue into the reply's fields. The guide's writer thinks of a topic that it was not shown."""
    asked = outputs(messages)
    if "rules" in asked:
        return guide({"tech": "topics: freeze glitch", "money": "topics: invoice"})
    if "definition" in asked:
        learnt = " ".join(
            word for word in QUEUES if word in messages[-1]["content"].partition("Missed")[2].partition("\n\n")[0]
        )
        return xml(**dict.fromkeys(asked, f"topics: {learnt}"))
    if "examples" in asked:
        return xml(analysis="", examples=[{"number": 1, "note": ""}])
    queue = routed(messages)
    return xml(**dict.fromkeys(asked, "So.") | (written(queue) if written else {"queue": queue}))
