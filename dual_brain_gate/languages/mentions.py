"""The names that a plan mentions in its prose and its code, and whether it takes them to exist."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, Protocol

from dual_brain_gate.languages.syntax import bare

_NAME = r"(?<![\w./$@-])([A-Za-z_]\w*(?:(?:\.|::)[A-Za-z_]\w*)*)(?![\w/@-])(\((?:[^()]|\([^()]*\))*\)|\()?"
_FILE = (
    r"[\w./-]*\w\.(pyi?|[cm]?[jt]sx?|go|rs|java|rb"
    r"|md|rst|txt|json|ya?ml|toml|ini|cfg|sql|sh|html|css|csv|lock)"
)
_CODE_FENCES = r"|py(thon)?3?|[jt]sx?|javascript|typescript|go|rust|rs|java"
_KEYWORDS = ("if", "for", "while", "switch", "catch", "return", "function", "func", "fn", "require", "import")
_DECLARED = (
    r"\b(?:def|class|function|func|fn|const|let|var|type|struct|interface|for)\s+(\w+)"
    r"|^\s*(\w+)\s*(?::=|=[^=])"
)
_SCRIPT_IMPORT = r"\s*(?:import|const|let|var)\s+(.+?)\s*(?:from|= *require\()\s*['\"](\w[\w-]*)['\"]"
# The last of these before a name, in its sentence, tells what the plan means to do with it.
_STANCE = (
    r"(?i)\b(?:(?P<new>add|creat|introduc|defin|implement|writ|expos|renam|extract|generat|provid)"
    r"(?:e|es|s|ed|ing)?|(?P<named>new|named)"
    r"|(?P<avoided>(?:not|n't|never) (?:use|call)|avoid|no|instead of|rather than|without"
    r"|(?:key|setting|option)$|(?:replac|remov)(?:e|es|ing) (?:the |all )?(?:calls? to|uses? of))"
    r"|(?P<used>us(?:e|es|ing)|call(?:s|ing)?|via|with|through|existing|reuses?|extends?|imports?|from))\b"
)
# In "add a cache in front of X" and "add Y to X", X is not what is added.
_MOVES_ON = r"(?i)\b(to|in|on|of|for|that|which|into|around|before|after|then)\b"
_DENIED_AFTER = (
    r"(?i)^\W*(\(new\)|(does not|doesn't|no longer) exists?"
    r"|(is|was) (removed|new)|will be (added|created))"
)


class Mention(NamedTuple):
    name: str  # with the plan's own imports spelled out
    written: str
    line: int
    form: Literal["name", "call", "import", "file"]
    keywords: tuple[str, ...] = ()  # of a call
    is_relied_on: bool = False  # the plan says that it uses this
    setting: str = "span"  # or fence, or prose, where it is perhaps no name at all
    is_imported: bool = False  # by the plan itself
    is_planned: bool = False  # the plan adds something that has one of its words


class Resolved(NamedTuple):
    name: str  # in full
    is_own: bool  # the repository's, so the plan may mean to add it
    is_imported: bool  # the project imports its first word, which is therefore no variable
    problem: str = ""
    is_known: bool = True  # False: it is made at run time, or compiled
    has_wrong_keyword: bool = False


class NameResolver(Protocol):
    def resolve(self, mentions: Sequence[Mention]) -> dict[Mention, Resolved]:
        """Those whose first word leads to a module."""

    def is_installed(self, module: str) -> bool: ...

    def is_built_in(self, name: str) -> bool:
        """A function of the language, or a method of one of its basic types."""


def mentions(plan: str) -> list[Mention]:
    """The first mention of each name, without those that are the plan's own or that it rules out."""
    pieces = list(_pieces(plan))
    code = "\n".join(text for _, text, _, kind in pieces if kind != "prose")
    aliases = {alias: name for line in code.split("\n") for alias, name in _imports(line)}
    own = {name for pair in re.findall(_DECLARED, code, re.MULTILINE) for name in pair if name} - set(aliases)
    found: dict[tuple[str, tuple[str, ...]], Mention] = {}
    for number, text, stance, kind in pieces:
        for mention in _in_piece(number, text, kind):
            root, dot, rest = mention.name.partition(".")
            name = (root if mention.form in ("import", "file") else aliases.get(root, root)) + dot + rest
            if stance in ("new", "named") and mention.form != "import":
                is_file = mention.form == "file"  # which also makes a module
                own |= {name, PurePosixPath(name).stem} if is_file else {bare(name)}
            if stance != "avoided" and root not in _KEYWORDS:
                is_relied_on = stance == "used" or mention.form == "import" or root in aliases
                found.setdefault(
                    (name, mention.keywords),
                    mention._replace(name=name, is_relied_on=is_relied_on, is_imported=root in aliases),
                )
    return [
        mention._replace(is_planned=not own.isdisjoint(_parts(mention)))
        for mention in found.values()
        if _parts(mention)[0] not in own
    ]


def shown_language(plan: str) -> str:
    """What the plan's own code is written in, where it tells: a language's name, or "other"."""
    if re.search(r"(?im)^\s*(```|~~~)\s*py|\bfrom [\w.]+ import \w", plan):
        return "python"
    fences = re.findall(r"(?m)^\s*(?:```|~~~)\s*(\w+)", plan.lower())
    is_other = any(re.fullmatch(_CODE_FENCES, fence) for fence in fences) or re.search(_SCRIPT_IMPORT, plan)
    return "other" if is_other else ""


def _parts(mention: Mention) -> list[str]:
    return [mention.name] if mention.form == "file" else mention.name.split(".")


def _pieces(plan: str) -> Iterator[tuple[int, str, str, str]]:
    """The line, text, stance and kind (fence, span or prose) of all that may hold a name."""
    fence, sentence = None, ""
    for number, line in enumerate(re.sub(r"\w+://\S+", "", plan).split("\n"), 1):
        if opener := re.match(r"\s*(?:```+|~~~+)\s*([\w+-]*)[^`]*$", line):
            fence, sentence = opener[1].lower() if fence is None else None, ""
        elif fence is not None:
            if re.fullmatch(_CODE_FENCES, fence):
                yield number, re.sub(r"(^|\s)(#|//).*", "", line), "", "fence"
        else:
            # A sentence goes on over a wrapped line, but not into a new bullet or paragraph.
            sentence = "" if re.match(r"\s*($|[-*+#|]|\d+[.)])", line) else sentence
            for token in re.finditer(r"`+([^`]+)`+|(?:[^\s`(]|\([^()`]*\)|\()+", line):
                if token[1] or re.search(r"\w[.(]", token[0]):
                    stance = _stance(sentence, line[token.end() :])
                    yield number, token[1] or token[0], stance, "span" if token[1] else "prose"
                ends = not token[1] and token[0].endswith((".", ";", "!", "?"))
                sentence = "" if ends else f"{sentence[-200:]} {'NAME' if token[1] else token[0]}"


def _stance(before: str, after: str) -> str:
    """What the plan means to do with the name between these two texts: a group of `_STANCE`, or ""."""
    stance = "avoided" if re.match(_DENIED_AFTER, after) else ""
    if not (verbs := list(re.finditer(_STANCE, before))):
        return stance
    stance, between = stance or verbs[-1].lastgroup or "", before[verbs[-1].end() :]
    if stance == "used":
        return stance
    if verbs[-1][0].lower().startswith("renam"):
        return stance if between.endswith((" to", " as")) else ""
    return "" if re.search(_MOVES_ON, between) else stance


def _in_piece(number: int, text: str, kind: str) -> Iterator[Mention]:
    if imported := list(_imports(text)):
        names = [name for _, name in imported] + re.findall(r"^\s*import ([\w.]+)\s*$", text)
        yield from (Mention(name, text.strip(), number, "import") for name in dict.fromkeys(names))
    elif re.fullmatch(_FILE, file := text.strip("\"'(),;:.") if kind == "prose" else text):
        if kind != "prose" or "/" in file:
            yield Mention(file.removeprefix("./"), file, number, "file")
    else:
        code = text if kind == "prose" else re.sub(r"\"[^\"]*\"|'[^']*'", '""', text)
        for match in re.finditer(rf"(?={_NAME})", code):
            name, arguments = match[1].replace("::", "."), match[2] or ""
            is_plural = kind == "prose" and arguments in ("(s)", "(es)", "(")
            is_dotted = "." in name and not re.fullmatch(rf"{_FILE}|.*\.(exe|com|org|net)", name)
            if (arguments and not is_plural) or is_dotted or (kind == "span" and name == text):
                outermost = re.sub(r"\([^()]*\)", "", arguments[1:-1])
                keywords = tuple(re.findall(r"(?:^|,)\s*(\w+)\s*=(?!=)", outermost))
                yield Mention(name, match[1], number, "call" if arguments else "name", keywords, False, kind)


def _imports(line: str) -> Iterator[tuple[str, str]]:
    """The names that a Python or JavaScript import binds, each with what it stands for."""
    if script := re.match(_SCRIPT_IMPORT, line):
        listed, prefix = script[1], f"{script[2]}."
        if "{" not in listed:
            yield listed.split()[-1], script[2]
            return
    elif python := re.match(r"\s*(?:from (\w[\w.]*) )?import ([\w., ()]+)$", line.rstrip()):
        listed, prefix = python[2], f"{python[1]}." if python[1] else ""
    else:
        return
    for name, alias in re.findall(r"([\w.]+)(?: as (\w+))?", listed.partition("{")[2] or listed):
        root = name.partition(".")[0]
        yield (alias, prefix + name) if alias else (root, prefix + root)
