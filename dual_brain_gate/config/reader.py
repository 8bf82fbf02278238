"""A config file as people type it.

Values are read from YAML's nodes by the type of their setting. YAML's own guesses would turn `off` into
False and `3.10` into 3.1, and would let a repeated key win silently.
"""

import os
import re
from typing import Any, Literal, get_args, get_origin

import yaml

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.settings import ReviewerSpec, SecurityRule, Settings, Variables
from dual_brain_gate.git.repository import decode_text
from dual_brain_gate.languages import runner_names

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_SYNONYMS = {"false": "off", "no": "off", "none": "off", "true": "auto", "yes": "auto", "on": "auto"}
_GLOBS = ("ignore", "always_review", "paths", "tests", "sandbox_read", "test_files")
_FOR_ONE_REPOSITORY = ("test_", "sandbox", "python", "projects", "reviewers")
_NO_BREAK_SPACE = r"(?m)^[\ufeff -]*+(?:[\w-]++: *+)?\xa0"
_SEVERAL = r"[,;]|(/|\.\w+) | \*"
_PATTERN_MISTAKES = (
    (r"(?m)\\(\w|$)|\w\\\*", "Separate folders with /, also on Windows."),
    ("[\u201c\u201d\u201e]|^\u2018", "Retype its curly quotes as plain ones."),
    (r"\{[^}]*,.*\}", "Braces are not expanded: write one pattern for each."),
    (r"^!?(\.\./|~/|[A-Za-z]:/)", "Start from the repository's root."),
)
_ALIASES = {"model": "reviewers", "reviewer": "reviewers"}


class _MistakeError(Exception):
    def __init__(self, node: yaml.Node, problem: str, hint: str) -> None:
        self.line, self.problem, self.hint = node.start_mark.line + 1, problem, hint


def read_settings(data: bytes, name: str, only: str = "") -> dict[str, Any]:
    """The settings that the file gives, or `only` one, whatever ails the rest. `name` is for messages."""
    text = decode_text(data) or ""
    # YAML would read on, and take it for part of a value.
    if not only and (odd := re.search(_NO_BREAK_SPACE, text)):
        line = text.count("\n", 0, odd.end()) + 1
        raise UsageError(f"{name}:{line}: this has a no-break space.", "Retype it as a plain one.")
    try:
        root = yaml.compose(data, _Loader)
        if root is None or _is_blank(root):
            return {}
        if only and isinstance(root, yaml.MappingNode):
            root.value = [pair for pair in root.value if pair[0].value == only]
        if not only:
            _check_patterns(root)
        return _take_repositories(root) | _fields(root, Settings)
    except _MistakeError as mistake:
        raise UsageError(f"{name}:{mistake.line}: {mistake.problem}", mistake.hint) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        hint = _syntax_hint(text, line)
        raise UsageError(f"{name}:{line + 1}: this is not valid YAML ({error.problem}).", hint) from None
    except yaml.YAMLError:
        raise UsageError(f"{name} is not UTF-8 text.", "Save it as UTF-8.") from None


def _syntax_hint(text: str, number: int) -> str:
    line = "".join(text.split("\n")[number : number + 1])
    if line.startswith("```"):
        return "Remove the ``` lines that came with the copied example."
    if glob := re.search(r"(?<=[\s\[,])\*[^\s,\]]*", line):
        return f'Put the pattern in quotes: "{glob[0]}".'
    if "\t" in line:
        return "Indent with spaces, not tabs."
    return "Check the indentation, brackets and quotes there; each setting is `name: value`."


def _check_patterns(root: yaml.Node) -> None:
    """One that matches nothing would let a private file go to the model without a word."""
    for key, value in root.value if isinstance(root, yaml.MappingNode) else ():
        if str(key.value).lower().replace("-", "_") in ("ignore", "always_review"):
            for item in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                for mistake, hint in _PATTERN_MISTAKES if isinstance(item, yaml.ScalarNode) else ():
                    if re.search(mistake, item.value):
                        raise _MistakeError(item, f"{item.value!r} would match no file.", hint)
                if (
                    item is not value
                    and not getattr(item, "style", "")
                    and re.search(_SEVERAL, str(item.value))
                ):
                    hint = "Give each an entry of its own. Put one path that holds such a mark in quotes."
                    raise _MistakeError(item, f"{item.value!r} would be read as one single pattern.", hint)


def _is_blank(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in ("", "~", "null")


def _take_repositories(root: yaml.Node) -> dict[str, Any]:
    """`repositories` is no setting: it holds settings by the folder of a working tree."""
    found: dict[str, dict[str, Any]] = {}
    for pair in list(root.value) if isinstance(root, yaml.MappingNode) else ():
        if pair[0].value != "repositories":
            continue
        root.value.remove(pair)
        hint = "Under it write `PATH:` for each, and indent that repository's settings below."
        for path, node in _pairs(pair[1], "`repositories` takes a folder for each repository.", hint):
            folder = _value(path, str, "repositories")
            if not os.path.isabs(os.path.expanduser(folder)):
                raise _MistakeError(path, f"{folder!r} is not a full path.", "Start it with / or ~/.")
            if folder in found:
                raise _MistakeError(path, f"{folder} is repeated.", "Merge the two.")
            found[folder] = {} if _is_blank(node) else _fields(node, Settings)
            if other := [key for key in found[folder] if not key.startswith(_FOR_ONE_REPOSITORY)]:
                hint = "Only `reviewers` and the settings for tests can. Put it in the repository's config."
                raise _MistakeError(node, f"`{other[0]}` cannot be given here.", hint)
    return {"repositories": found} if found else {}


def _pairs(node: yaml.Node, problem: str, hint: str) -> list[tuple[yaml.Node, yaml.Node]]:
    if not (isinstance(node, yaml.MappingNode) or _is_blank(node)):
        raise _MistakeError(node, problem, hint)
    return list(node.value)


def _variables(node: yaml.Node) -> Variables:
    found: dict[str, str] = {}
    for key, value in _pairs(node, "`test_env` takes names with values.", "Write `test_env: {NAME: value}`."):
        if (name := _variable_name(key)) in found:
            raise _MistakeError(key, f"{name} is repeated.", "Remove one.")
        found[name] = _value(value, str, name)
    return tuple(found.items())


def _variable_name(node: yaml.Node) -> str:
    if not (isinstance(node.value, str) and re.fullmatch(r"[A-Za-z_]\w*", node.value, re.ASCII)):
        hint = "Write `test_env: {NAME: value}`, or `test_env_pass: [NAME, OTHER]`."
        raise _MistakeError(node, "this is not the name of a variable.", hint)
    return node.value


def _fields(node: yaml.Node, record: Any) -> dict[str, Any]:
    types = {name: shape for name, shape in record.__annotations__.items() if name != "stand_ins"}
    if not isinstance(node, yaml.MappingNode):
        raise _MistakeError(node, "expected `name: value` lines.", f"The names are: {', '.join(types)}.")
    values: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for key_node, value in node.value:
        written = str(key_node.value)
        key = written.lower().replace("-", "_")
        key = key if key in types else _ALIASES.get(key, key)
        if key not in types:
            raise _MistakeError(key_node, f"there is no setting `{written}`.", _suggest(key, list(types)))
        if key in lines:
            problem = f"`{written}` is repeated; it is already set on line {lines[key]}."
            raise _MistakeError(key_node, problem, "Merge the two, or remove one.")
        lines[key] = key_node.start_mark.line + 1
        if not _is_blank(value):
            values[key] = _value(value, types[key], key)
    return values


def _value(node: yaml.Node, shape: Any, key: str) -> Any:
    if shape == Variables:
        return _variables(node)
    if get_origin(shape) is tuple:
        if (
            key in _GLOBS
            and isinstance(node, yaml.ScalarNode)
            and not node.style
            and re.search(r"[,;\s]", node.value)
        ):
            listed = ", ".join(
                f'"{each}"' for each in re.split(r"[,;\s]+", node.value) if each not in ("", "-")
            )
            hint = f"Write a list: `{key}: [{listed}]`. Put one path that holds such a mark in quotes."
            raise _MistakeError(node, f"`{key}` would be read as one single pattern.", hint)
        if key in _GLOBS and isinstance(node, yaml.ScalarNode) and node.style in ("|", ">"):
            return tuple(
                line.strip()
                for line in (node.value.splitlines() if node.style == "|" else node.value.split())
            )
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        return tuple(_value(item, get_args(shape)[0], key) for item in items if not _is_blank(item))
    if hasattr(shape, "_fields"):
        return _record(node, shape, key)
    if not isinstance(node, yaml.ScalarNode):
        raise _MistakeError(node, f"`{key}` takes one plain value.", "Quote text that holds a colon.")
    text: str = node.value.strip()
    if get_origin(shape) is Literal or key == "runner":
        choices = get_args(shape) or runner_names()
        for spelling in (text.lower(), _SYNONYMS.get(text.lower())):
            if spelling in choices:
                return spelling
        raise _MistakeError(node, f"`{key}` cannot be {text!r}.", f"Use one of: {', '.join(choices)}.")
    if key == "test_env_pass":
        return _variable_name(node)
    if key == "test_ports" and not (text.isdecimal() and 1024 <= int(text[:9]) < 65536):
        raise _MistakeError(
            node,
            f"{text!r} is not a port from 1024 to 65535.",
            "Write a list of numbers: `test_ports: [5432]`.",
        )
    if shape is str:
        return text
    if not re.fullmatch(r"\d+(_\d+)*" + (r"(\.\d+)?" if shape is float else ""), text):
        wanted = "a number" if shape is float else "a whole number"
        raise _MistakeError(node, f"`{key}` cannot be {text!r}.", f"Write {wanted}, without a sign or unit.")
    return shape(text)


def _record(node: yaml.Node, shape: Any, key: str) -> Any:
    if shape is ReviewerSpec and isinstance(node, yaml.ScalarNode):
        return ReviewerSpec(node.value.strip())
    values = _fields(node, shape)
    for name in shape._fields:
        if name not in values and name not in shape._field_defaults:
            raise _MistakeError(node, f"this entry of `{key}` has no `{name}`.", f"Add `{name}: ...`.")
    if shape is SecurityRule:
        _check_rule(node, SecurityRule(**values))
    return shape(**values)


def _check_rule(node: yaml.Node, rule: SecurityRule) -> None:
    if not (rule.paths or rule.code or rule.definition):
        raise _MistakeError(node, "this rule would fit every line.", "Add `paths`, `code` or `definition`.")
    for pattern in (rule.code, rule.definition):
        try:
            re.compile(pattern)
        except re.error as error:
            problem = f"{pattern!r} is not a regular expression ({error})."
            raise _MistakeError(node, problem, "Put a backslash before a literal bracket.") from None


def _suggest(key: str, known: list[str]) -> str:
    from difflib import get_close_matches

    if key.endswith("api_key"):
        return "Keys belong in the environment: set DUAL_BRAIN_API_KEY."
    close = get_close_matches(key, [*known, "model"] if "reviewers" in known else known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"The settings are: {', '.join(known)}."
