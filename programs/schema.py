"""The shape of an exported program. docs/make_schema.py describes it for other tools."""

from typing import Literal, get_args

from pydantic import Field, JsonValue

from wellposed.definitions import Definition
from wellposed.lm.adapters import AdapterName
from wellposed.lm.nearest import Nearest
from wellposed.programs.texts import fold
from wellposed.taxonomy import Taxonomy
from wellposed.values import Value

FORMAT_VERSION = 2
CUSTOM = "custom"
"""The kind of a user's own module, which is code that a file cannot rebuild."""

Sampling = Literal[
    "max_tokens", "temperature", "top_p", "seed", "frequency_penalty", "presence_penalty", "stop", "reasoning_effort"
]
SAMPLING_OPTIONS = get_args(Sampling)
"""The only call options that a file holds, in a request's order. Others could carry a key, a header or an endpoint."""


class Recipe(Value):
    """How to construct one program. `parts` are the programs inside it."""

    kind: str
    options: dict[str, JsonValue] = Field(default_factory=dict)
    taxonomy: Taxonomy | None = None
    definitions: dict[str, Definition] | None = None
    parts: dict[str, "Recipe"] = Field(default_factory=dict)
    provenance: dict[str, JsonValue] = Field(default_factory=dict)


class FieldText(Value):
    """How a prompt describes one input or output."""

    prefix: str
    description: str


class FieldType(Value):
    """What an input or output holds: one value of `type`, or a `list` of them. `labels` are the only values allowed."""

    type: Literal["string", "integer", "number", "boolean", "other"]
    list: bool = False
    optional: bool = False
    labels: tuple[JsonValue, ...] | None = None


class Input(Value):
    """The place of an input's value in a message."""

    name: str = Field(alias="$input")


class Message(Value):
    """A chat message, whose text is its pieces joined with nothing between them."""

    role: Literal["system", "user", "assistant"]
    content: list[str | Input]

    def filled(self) -> dict[str, str]:
        """The message with `{{name}}` for each input."""
        pieces = (piece if isinstance(piece, str) else f"{{{{{piece.name}}}}}" for piece in self.content)
        return {"role": self.role, "content": "".join(pieces)}


class Escape(Value):
    """In each input's value, every match of the regular expression `pattern` becomes `replacement`."""

    pattern: str
    replacement: str


class Call(Value):
    """All that it takes to make a predictor's call without wellposed. It is derived from the rest of the file.

    `settings` go into the request beside the model and the messages. `messages` is null if an input is not text.
    """

    inputs: dict[str, FieldType]
    outputs: dict[str, FieldType]
    settings: dict[str, JsonValue]
    escapes: list[Escape]
    messages: list[Message] | None


class PredictorState(Value):
    """One call to the model: what an optimizer can change in it, and the `call` that results.

    Where a program puts text of its own into the instructions, such as definitions, `closing` holds their remainder.
    `demos` are worked examples, in order. Their keys only keep a diff short. `adapter` is the format of the reply.
    """

    adapter: AdapterName | None = None
    instructions: str
    closing: str = ""
    fields: dict[str, FieldText]
    demos: dict[str, dict[str, JsonValue]]
    config: dict[Sampling, JsonValue] = Field(default_factory=dict)
    nearest: Nearest | None = None
    call: Call | None = None


class ProgramFile(Recipe):
    """A program exported by wellposed. `standalone` names the predictor whose one call is the whole program, if any."""

    standalone: str | None = None
    predictors: dict[str, PredictorState]

    def text(self) -> str:
        outputs = [output for state in self.predictors.values() if state.call for output in state.call.outputs.values()]
        content = {"format_version": FORMAT_VERSION, **self.model_dump(mode="json", by_alias=True)}
        return fold(content, labels=[label for output in outputs for label in output.labels or ()])
