"""A tool that a model may call."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError


# A subclass has a comment and no docstring: pydantic would put a docstring in the schema, which the model is sent.
class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


Given = TypeVar("Given", bound=Arguments)


class Refused(Exception):
    """The call did nothing. The message tells the model why."""


@dataclass(frozen=True)
class Tool(Generic[Given]):
    name: str
    description: str
    arguments: type[Given]
    run: Callable[[Given], str]

    def schema(self) -> dict[str, Any]:
        """The JSON schema of the arguments.

        It is as short as it can be, since every request pays for it, and has no `$ref`, which small servers mishandle.
        """
        schema = self.arguments.model_json_schema()
        compact: dict[str, Any] = _compact(schema, schema.get("$defs", {}))
        return compact

    def call(self, given: str | dict[str, Any] | None) -> str:
        """Run the tool on the arguments that a model sent. The model is told the result, or why there is none."""
        try:
            text = given if given and isinstance(given, str) else json.dumps(given or {})
            return self.run(self.arguments.model_validate_json(text))
        except ValidationError as error:
            problems = []
            for problem in error.errors()[:5]:
                where = ".".join(map(str, problem["loc"]))
                problems.append(f"{where}: {problem['msg']}")
            return "Refused: the arguments are not valid. " + "; ".join(problems)
        except Refused as refusal:
            return f"Refused: {refusal}"


def _compact(schema: Any, definitions: dict[str, Any]) -> Any:
    if "anyOf" in schema:
        # An optional field is offered as its own type, which comes before `null`.
        schema = schema["anyOf"][0] | schema
    if "$ref" in schema:
        defined_as = schema["$ref"].rpartition("/")[2]
        schema = definitions[defined_as] | schema
    kept = {key: value for key, value in schema.items() if key in ("type", "const", "enum", "description", "required")}
    if "items" in schema:
        kept["items"] = _compact(schema["items"], definitions)
    if "properties" in schema:
        kept["properties"] = {name: _compact(inner, definitions) for name, inner in schema["properties"].items()}
    return kept
