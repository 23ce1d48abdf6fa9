"""Write export.schema.json from the models that read an export."""

import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from wellposed.programs.schema import FORMAT_VERSION, ProgramFile
from wellposed.programs.texts import Lines, Reference

PAGE = Path(__file__).with_name("export.schema.json")
Text = str | Lines | Reference


def json_schema() -> dict[str, Any]:
    """The JSON Schema of the file, in which any string may be written in the longer forms of `Text`."""

    def as_text(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("type") != "string" or "enum" in node:
            return node
        return {key: value for key, value in node.items() if key != "type"} | {"$ref": "#/$defs/Text"}

    schema = json.loads(json.dumps(ProgramFile.model_json_schema()), object_hook=as_text)
    text = TypeAdapter(Text).json_schema()
    schema["$defs"] |= {**text.pop("$defs"), "Text": text}
    schema["properties"] = {"format_version": {"const": FORMAT_VERSION}, **schema["properties"]}
    schema["required"].insert(0, "format_version")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    PAGE.write_text(json.dumps(json_schema(), ensure_ascii=False, indent=2) + "\n", encoding="utf-8")
