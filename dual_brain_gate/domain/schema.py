"""Schema 1: the JSON of reports and saved findings. The records may change; these names may not."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from dual_brain_gate.domain.findings import Finding, Section
from dual_brain_gate.domain.report import SCHEMA, Report

if TYPE_CHECKING:
    from cattrs import Converter

T = TypeVar("T")

_CLAIM = (
    *("id", "kind", "severity", "pattern", "title", "detail", "basis", "origin", "established"),
    *("edits", "test_path", "test_home", "test", "memory_ids", "repeats"),
)
_PLACE = ("path", "line", "quote", "source", "definition", "definition_digest", "touched", "is_guess")
_TRIAL = (
    "note",
    "message",
    "output",
    "crashed",
    "output_with_edits",
    "before",
    "output_before",
    "obstacle",
    "remedy",
    "conflicts",
)
_FINDING = ("ruling", "unresolved", "blocking", "dismissal", "why")
_REPORT = (
    *("confirmed", "unreviewed", "untried", "artifacts", "usage", "failures", "notes", "decisions"),
    *("reviewer", "author", "change", "again", "seconds"),
)


def encode(value: Any) -> Any:
    """Records as plain JSON values. Every skip writes a report, so this loads no library."""
    if hasattr(value, "_fields"):
        return _fields(value, value._fields)
    return [encode(item) for item in value] if isinstance(value, tuple | list) else value


def decode(shape: type[T], data: Any) -> T:
    """Unknown fields are ignored and missing ones take their defaults. Raises ValueError for damage."""
    try:
        return _converter().structure(data, shape)
    except (TypeError, LookupError, ExceptionGroup) as error:
        raise ValueError(f"not a {shape.__name__}") from error


def finding_to_json(finding: Finding) -> dict[str, Any]:
    return {
        **_fields(finding.claim, _CLAIM),
        **_fields(finding.place, _PLACE),
        "proof": finding.proof.outcome,
        "trial": _fields(finding.proof, _TRIAL),
        **_fields(finding, _FINDING),
    }


def finding_from_json(data: Mapping[str, Any], section: Section = "flagged") -> Finding:
    claim = {**data, "place": data}
    proof = {**data.get("trial", {}), "claim": claim, "outcome": data.get("proof", "not_run")}
    return decode(Finding, {**data, "proof": proof, "section": section})


def report_to_json(report: Report) -> dict[str, Any]:
    sections = {name: list(map(finding_to_json, getattr(report, name))) for name in get_args(Section)}
    return {
        "schema": SCHEMA,
        **_fields(report, ("status", "decision")),
        **sections,
        **_fields(report, _REPORT),
    }


def report_from_json(data: Mapping[str, Any]) -> Report:
    findings = (finding_from_json(each, name) for name in get_args(Section) for each in data.get(name, ()))
    return decode(Report, data)._replace(findings=tuple(findings))


def map_prose(value: T, change: Callable[[str], str]) -> T:
    """A record with every text changed, but for those that name something: ids, paths and fixed words."""

    def mapped(item: Any) -> Any:
        if hasattr(item, "_fields"):
            return item._replace(**{k: mapped(v) for k, v in item._asdict().items() if k not in _NAMES})
        if isinstance(item, tuple):
            return tuple(map(mapped, item))
        return change(item) if isinstance(item, str) else item

    result: T = mapped(value)
    return result


_NAMES = {
    *("id", "fixes", "repeats", "memory_ids", "definition_digest", "path", "test_path", "definition"),
    "test_home",
    *("artifacts", "change", "again", "reviewer", "author", "author_model"),
}


def _fields(record: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: encode(getattr(record, name)) for name in names}


@cache
def _converter() -> "Converter":
    from cattrs import Converter
    from cattrs.cols import is_namedtuple, namedtuple_dict_structure_factory

    converter = Converter()
    converter.register_structure_hook_factory(is_namedtuple, namedtuple_dict_structure_factory)
    return converter
