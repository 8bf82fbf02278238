"""What the two brains answer, and how an answer is read."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Literal, Self, TypeVar, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from dual_brain_gate.domain.findings import Kind, Severity

_MAX_REPLY_CHARACTERS = 1_000_000
_FEW = 8
_NO_OTHER_FIELDS = {"additionalProperties": False}
_ECHOED = 3000  # of a malformed entry: a later call does not remember what it wrote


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

    @model_validator(mode="after")
    def _first_few(self) -> Self:
        self.questions = [*{each.text: each for each in self.questions if each.text.strip()}.values()][:_FEW]
        self.terms = [each for each in self.terms if each.term.strip()][:_FEW]
        self.alternatives = [*filter(str.strip, self.alternatives)][:_FEW]
        return self

    def doubts(self) -> str:
        """As the left brain reads them."""
        lines = [
            " ".join(filter(None, [f"{number}.", each.path and f"{each.path}:", each.text, *each.memory_ids]))
            for number, each in enumerate(self.questions, 1)
        ]
        lines += (f'"{each.term}" may mean: {each.meaning}' for each in self.terms)
        lines += (f"Alternative: {text}" for text in self.alternatives)
        return "\n".join(line[:600] for line in dict.fromkeys(lines))


class Confirmed(Part):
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
    repeats: str = ""

    @model_validator(mode="before")
    @classmethod
    def _with_what_can_be_told(cls, value: Any) -> Any:
        """A finding with a test can be tried, and placed, without its kind, path or quote."""
        if not isinstance(value, dict):
            return value
        given = {name: item for name, item in value.items() if item is not None}
        for name in ("edits", "memory_ids"):
            if isinstance(given.get(name), dict | str):
                given[name] = [given[name]]
        if not given.get("test"):
            return given
        if (kind := str(given.get("kind")).lower()) not in get_args(Kind):
            kind = "security" if re.search("secur|vuln", kind) else "correctness"
        return {"path": "", "quote": ""} | given | {"kind": kind}

    @field_validator("kind", mode="before")
    @classmethod
    def _nearest_kind(cls, value: Any) -> str:
        """One finding of a kind that the model made up must not cost the others their review."""
        word = str(value).lower()
        if word in get_args(Kind) or not re.fullmatch(r"[a-z][\w -]*", word):
            return word
        return "correctness" if re.search("bug|logic|error|defect|regression", word) else "risk"

    @field_validator("test")
    @classmethod
    def _without_fence(cls, value: str) -> str:
        return re.sub(r"(?s)\A\s*```[\w+-]*\n(.*)```\s*\Z", r"\1", value)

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
    confirmed: list[Confirmed] = []
    findings: list[ProposedFinding]
    suggestions: list[str] = []
    refuted_premise: str = ""
    memory_checks: list[MemoryCheck] = []
    subtasks: list[Subtask] = []
    decisions: list[str] = []
    lookups: list[Lookup] = []
    unreadable: SkipJsonSchema[list[str]] = []  # each finding that was left out, under its fault

    def first_problem(self) -> str:
        return "".join(self.unreadable[:1]).partition("\n")[0]

    def failures(self) -> tuple[str, ...]:
        failure = f"A finding of the reviewer's was unreadable ({self.first_problem()}), so it was not tried."
        return (failure,) if self.unreadable else ()

    @model_validator(mode="before")
    @classmethod
    def _each_by_itself(cls, value: Any) -> Any:
        """One malformed entry must not cost the others their review."""
        if not isinstance(value, dict) or "findings" not in value:
            return value
        value = dict(value)
        for name, field in cls.model_fields.items():
            if name in value and get_args(field.annotation) and name != "unreadable":
                value[name], problems = only_valid(get_args(field.annotation)[0], given := value[name])
                if name == "findings" and (problems or not isinstance(given, list)):
                    if not value[name]:
                        raise ValueError("findings: " + [*problems, "not a list"][0].partition("\n")[0])
                    value["unreadable"] = problems
        return value

    @field_validator("findings")
    @classmethod
    def _filled_in(cls, findings: list[ProposedFinding]) -> list[ProposedFinding]:
        """Small models hand back the prompt's blank outline, which is no review and must not pass as one."""
        filled = [each for each in findings if (each.title + each.detail + each.quote).strip()]
        if findings and not filled:
            raise ValueError("all are blank, but the list must be filled in or empty")
        return filled


class Rule(Answer):
    schema_name = "rule"
    memory_ids: list[str] = []
    rule: str


def only_valid(shape: Any, entries: Any) -> tuple[list[Any], list[str]]:
    """The entries that have this shape, and what is wrong with each of the others."""
    valid, problems, adapter = [], [], TypeAdapter(shape)
    listed = entries if isinstance(entries, list) else filter(None, [entries])
    for number, entry in enumerate(listed, 1):
        try:
            valid.append(adapter.validate_python(entry))
        except ValidationError as error:
            written = json.dumps(entry, ensure_ascii=False, default=str)[:_ECHOED]
            problems.append(f"entry {number}, {_first_problem(error)}\n{written}")
    return valid, problems


def _first_problem(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}".lstrip(": ")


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
        raise ValueError(_first_problem(error)) from None


def schema_of(shape: type[Answer], omit: Collection[str] = ()) -> dict[str, Any]:
    """The subset of JSON Schema that every provider's strict mode takes: all required, no references."""
    full = shape.model_json_schema()

    def strict(node: Mapping[str, Any]) -> dict[str, Any]:
        node = full["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        if node["type"] == "object":
            fields = {name: strict(field) for name, field in node["properties"].items() if name not in omit}
            return {"type": "object", "properties": fields, "required": [*fields], **_NO_OTHER_FIELDS}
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
        return {"boolean": True, "integer": 1}.get(node["type"], "|".join(node.get("enum", ())))

    return json.dumps(example(schema), separators=(",", ":"))
