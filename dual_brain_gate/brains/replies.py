"""What the two brains answer, and how an answer is read."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Literal, TypeVar, get_args

from pydantic import BaseModel, ValidationError, field_validator, model_validator

from dual_brain_gate.core.finding import Kind, Severity

_MAX_REPLY_CHARACTERS = 1_000_000
_MAX_LOOKUPS = 6


class Part(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, value: Any) -> Any:
        return {k: v for k, v in value.items() if v is not None} if isinstance(value, dict) else value


class Answer(Part):
    schema_name: ClassVar[str]  # also the one field that must be present


class Question(Part):
    text: str = ""
    path: str = ""
    memory_ids: list[str] = []

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value


class Lookup(Part):
    kind: Literal["symbol", "search", "file", "memory"] = "search"
    query: str = ""

    @field_validator("kind", mode="before")
    @classmethod
    def _else_search(cls, value: Any) -> Any:
        return value if value in ("symbol", "file", "memory") else "search"


class Term(Part):
    term: str = ""
    meaning: str = ""


class Questions(Answer):
    schema_name = "questions"
    questions: list[Question]
    lookups: list[Lookup] = []
    terms: list[Term] = []
    alternatives: list[str] = []

    def wanted(self, in_memory: bool) -> list[Lookup]:
        """The lookups that the gate answers: from the memory, or else from the code."""
        asked = (each for each in self.lookups[:_MAX_LOOKUPS] if each.query.strip())
        return [each for each in asked if (each.kind == "memory") == in_memory]


class Claim(Part):
    claim: str = ""
    path: str = ""
    quote: str = ""


class ProposedEdit(Part):
    path: str = ""
    old: str = ""
    new: str = ""


class ProposedFinding(Part):
    kind: Kind
    severity: Severity = "medium"
    pattern: str = ""
    title: str
    detail: str = ""
    path: str
    quote: str
    basis: str = ""
    edits: list[ProposedEdit] = []
    test_path: str = ""
    test: str = ""
    memory_ids: list[str] = []

    @field_validator("kind", mode="before")
    @classmethod
    def _nearest_kind(cls, value: Any) -> str:
        """One finding of a kind that the model made up must not cost the others their review."""
        word = str(value).lower()
        if word in get_args(Kind) or not re.fullmatch(r"[a-z][\w -]*", word):
            return word
        return "correctness" if re.search("bug|logic|error|defect|regression", word) else "risk"

    @field_validator("severity", mode="before")
    @classmethod
    def _nearest_severity(cls, value: Any) -> str:
        return {"critical": "high", "high": "high", "low": "low"}.get(str(value).lower(), "medium")


class Subtask(Part):
    text: str = ""
    path: str = ""
    quote: str = ""


class MemoryCheck(Part):
    id: str = ""
    holds: bool = True
    path: str = ""
    quote: str = ""


class Findings(Answer):
    schema_name = "findings"
    confirmed: list[Claim] = []
    findings: list[ProposedFinding]
    suggestions: list[str] = []
    refuted_premise: str = ""
    memory_checks: list[MemoryCheck] = []
    subtasks: list[Subtask] = []
    decisions: list[str] = []

    @field_validator("findings")
    @classmethod
    def _filled_in(cls, findings: list[ProposedFinding]) -> list[ProposedFinding]:
        """Small models hand back the prompt's blank outline, which is no review and must not pass as one."""
        filled = [each for each in findings if (each.title + each.detail + each.quote).strip()]
        if findings and not filled:
            raise ValueError("all are blank, but the list must be filled in or empty")
        return filled


A = TypeVar("A", bound=Answer)


def read_answer(text: str, shape: type[A]) -> A:
    """Raises ValueError, with words that the model can act on."""
    answer = re.sub(r"(?s)\A\s*<(think|thinking|reasoning)>.*?(</\1>|\Z)", "", text[:_MAX_REPLY_CHARACTERS])
    found, position = None, 0
    # The last whole object counts: fences and reasoning may stand around it, and drafts before it.
    while start := re.compile(r'\{\s*"').search(answer, position):
        try:
            value, position = json.JSONDecoder(strict=False).raw_decode(answer, start.start())
        except (ValueError, RecursionError):
            if found and f'"{shape.schema_name}"' in answer[start.start() :]:
                found = None  # a draft must not stand in for a final answer that is broken
            position = start.end()
            continue
        found = value if shape.schema_name in value else found
    if found is None:
        raise ValueError(f'it holds no whole JSON object with a "{shape.schema_name}" field')
    try:
        return shape.model_validate(found)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {problem}") from None


def schema_of(shape: type[Answer], omit: Collection[str] = ()) -> dict[str, Any]:
    """The subset of JSON Schema that every provider's strict mode takes: all required, no references."""
    full = shape.model_json_schema()

    def strict(node: Mapping[str, Any]) -> dict[str, Any]:
        node = full["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        if node["type"] == "object":
            fields = {name: strict(field) for name, field in node["properties"].items() if name not in omit}
            return {
                "type": "object",
                "properties": fields,
                "required": [*fields],
                "additionalProperties": False,
            }
        if node["type"] == "array":
            return {"type": "array", "items": strict(node["items"])}
        return {key: node[key] for key in ("type", "enum") if key in node}

    return strict(full)


def outline(schema: Mapping[str, Any]) -> str:
    """The schema as a short example, for servers that do not enforce it."""

    def example(node: Mapping[str, Any]) -> object:
        if node["type"] == "object":
            return {name: example(field) for name, field in node["properties"].items()}
        if node["type"] == "array":
            return [example(node["items"])]
        return True if node["type"] == "boolean" else "|".join(node.get("enum", ()))

    return json.dumps(example(schema), separators=(",", ":"))
