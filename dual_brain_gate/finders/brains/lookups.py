"""Answering a reviewer's lookups from the frozen tree, the installed packages and the memory."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from dual_brain_gate import memory
from dual_brain_gate.domain.change import Match
from dual_brain_gate.domain.memory import MemoryItem
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.finders.brains import sources, symbols
from dual_brain_gate.finders.brains.replies import Lookup
from dual_brain_gate.finders.brains.sources import Listing, data
from dual_brain_gate.languages import all_languages, language_of, module_path, module_stem
from dual_brain_gate.workspace import Workspace

_MAX_LOOKUPS = 16
_MAX_DEFINITIONS, _MAX_CALLS = 3, 8
_MAX_WORDS, _MAX_FILES, _MAX_MATCHES, _MATCHES_A_FILE = 4, 40, 25, 5


class Lookups:
    """Answers each lookup once. `memory` grows by the items that were found."""

    def __init__(self, workspace: Workspace, recalled: Iterable[MemoryItem]) -> None:
        self.memory = {item.id: item for item in recalled}
        self._workspace = workspace
        self._answered: set[tuple[str, str]] = set()
        self._shown: set[str] = set()

    def answer(self, lookups: Sequence[Lookup], budget: int) -> list[str]:
        """A block of the prompt for each."""
        asked = dict.fromkeys((lookup.kind, lookup.query.strip().strip("`")[:300]) for lookup in lookups)
        fresh = [each for each in asked if each[1] and each not in self._answered]
        fresh, excess = fresh[:_MAX_LOOKUPS], fresh[_MAX_LOOKUPS:]
        self._answered.update(fresh)
        looks = {"symbol": _symbol, "file": _file, "memory": self._recall, "search": _search}
        found = {f"{kind}: {query}": looks[kind](self._workspace, query) for kind, query in fresh}
        texts = iter(sources.share_out([each for listings in found.values() for each in listings], budget))
        blocks = []
        for title, listings in found.items():
            text = "\n".join([next(texts) for _ in listings])
            is_again = text in self._shown and "\n" in text  # the same thing under another name
            blocks.append(data(title, "shown above" if is_again else text or "not found"))
            self._shown.add(text)
        if rest := [f"{kind}: {query}" for kind, query in excess]:
            title = f"not answered, since one call gets {_MAX_LOOKUPS} lookups"
            blocks.append(data(title, sources.fitted(rest, 1000)))
        return blocks

    def _recall(self, workspace: Workspace, query: str) -> list[Listing]:
        found = memory.search(workspace.repo, workspace.rules_tree, query)
        self.memory |= {item.id: item for item in found}
        return [Listing([f"- {item.id} [{item.type}] {item.text}" for item in found])]


def _symbol(workspace: Workspace, query: str) -> list[Listing]:
    """The definitions, whole, and the calls of the first."""
    parts = re.findall(r"[\w$]+", query.partition("(")[0])
    name = [part for part in parts if part not in ("self", "this", "def", "class", "function")]
    if not name:
        return []
    own = symbols.definitions_of(workspace, name)
    installed = (each.describe_installed(workspace, name, workspace.redact) for each in all_languages())
    if not own and (described := next(filter(None, installed), None)):
        return [] if _is_private_copy(workspace, described[0]) else [Listing(described)]
    # `cart.total` may name a variable, not a module or a class.
    if not (own := own or symbols.definitions_of(workspace, name[-1:])):
        mentions = _search(workspace, name[-1])
        return [Listing(["No definition was found. It is named here:"]), *mentions] if mentions else []
    listings = [sources.code(workspace, path, each.first, each.last) for path, each in own[:_MAX_DEFINITIONS]]
    if others := [f"{path}:{each.first}-{each.last}" for path, each in own[_MAX_DEFINITIONS:]]:
        listings.append(Listing([f"Also defined, to be had by `file`: {some(others, 10)}"]))
    if own[0][1].kind == "constant":
        return listings
    [(calls, doubtful)] = symbols.calls_of(workspace, own[:1])
    rows = [f"Calls ({len(calls)}):" if calls else "No calls were found."]
    rows += symbols.call_rows(workspace, calls[:_MAX_CALLS])
    unsure = some([f"{call.path}:{call.line}" for call in doubtful], 4)
    aside = Listing([f"The name is also called on objects of unknown type, at {unsure}."])

    def rest(shown: int) -> str:
        places = [f"{call.path}:{call.line}" for call in calls[max(shown - 1, 0) :]]
        return f"... cut: the calls at {some(places, 8)}. Ask for `file` with a range." if places else ""

    return [*listings, Listing(rows, rest), *([aside] if doubtful else [])]


def _is_private_copy(workspace: Workspace, heading: str) -> bool:
    """`pip install .` and its kin put a copy of the project among the installed packages."""
    words = {*re.findall(r"[\w-]+", heading), "src", "lib"}
    named = (path for path in workspace.files() if language_of(path) and module_stem(path) in words)
    private = filter(workspace.is_private, named)
    return any(words.issuperset(module_path(path).split("/")[-2:-1]) for path in private)


def _file(workspace: Workspace, query: str) -> list[Listing]:
    """A path or the end of one, with lines if wanted (`a.py:10-40`); or a folder."""
    written, span = re.findall(r"(?s)\A(.*?)([:#] ?L?\d[\dL\s:.,\u2013-]*)?\Z", query.replace("\\", "/"))[0]
    path, known = written.removeprefix("./"), sources.shown_files(workspace)
    fitting = [path] if path in known else [each for each in known if each.endswith(f"/{path}")]
    if len(fitting) != 1:
        folder = f"{path.rstrip('/')}/".removeprefix("./").lstrip("/")
        inside = (re.match(r"[^/]*/?", each[len(folder) :]) for each in known if each.startswith(folder))
        return [Listing(fitting or list(dict.fromkeys(folder + entry[0] for entry in inside if entry)))]
    if workspace.repo.read(workspace.change.new_tree, fitting[0]) is None:
        return [Listing(["not a text file"])]
    numbers = sorted(max(1, int(number)) for number in re.findall(r"\d{1,9}", span)[:2])
    return [sources.code(workspace, fitting[0], *numbers)]


def _search(workspace: Workspace, query: str) -> list[Listing]:
    """Lines with the very words; failing those, lines that come closest. `in:PATH` narrows it."""
    text, _, under = f" {query}".split("\n")[0].partition(" in:")
    text, under = text.strip(), under.strip().removeprefix("./")
    words = sorted(dict.fromkeys(re.findall(r"\w+", text.lower())), key=len, reverse=True)
    for needle in dict.fromkeys([text, *words[:_MAX_WORDS]] if len(words) < 2 else words[:_MAX_WORDS]):
        found = [match for match in sources.search(workspace, needle, "-i") if match.path.startswith(under)]
        if listing := _best_matches(workspace, found, text, words, needle):
            return [listing]
    return []


def _best_matches(
    workspace: Workspace, found: list[Match], text: str, words: list[str], needle: str
) -> Listing | None:
    phrase = re.compile(r"(?<!\w)" * text[:1].isalnum() + re.escape(text) + r"(?!\w)" * text[-1:].isalnum())

    def distance(line: str) -> int:
        """0: the phrase. 1: all its words, if only as parts of names. More: ever less of it."""
        if phrase.search(line):
            return 0
        parts = {*re.findall(r"\w+", line.lower())}
        parts.update(part.lower() for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+", line))
        missing = sum(word not in parts for word in words)
        return 1 + missing + (missing > 0 and text.lower() not in line.lower())

    def closest(lines: Iterable[Match]) -> list[Match]:
        scored = [(max(distance(match.text), 1), match) for match in lines]
        best = min((score for score, _ in scored), default=0)
        return [match for score, match in scored if score == best]

    holders = list(dict.fromkeys(match.path for match in closest(found)))
    # Matched again as it is shown: a hit inside a secret must not show, or a search could spell it out.
    matches = closest(
        Match(path, number, line.strip())
        for path in holders[:_MAX_FILES]
        for number, line in enumerate(sources.lines_of(workspace, path), 1)
        if needle.lower() in line.lower()
    )
    if not matches:
        return None
    order = {path: position for position, path in enumerate(holders)}
    matches.sort(key=lambda m: (sources.rank(m.path), distance(m.text), order[m.path]))
    seen, each_file = Counter[str](), max(_MATCHES_A_FILE, _MAX_MATCHES // len(holders))
    chosen = [m for m in matches if not seen.update([m.path]) and seen[m.path] <= each_file][:_MAX_MATCHES]
    heading = ["No line has these very words. The nearest:"] if distance(matches[0].text) > 1 else []

    def row(match: Match) -> str:
        at = match.text.lower().find(needle.lower())
        return f"{match.path}:{match.line}: {match.text[max(0, at - 100) : at + 150]}"

    def rest(shown: int) -> str:
        left = seen - Counter(match.path for match in chosen[: max(shown - len(heading), 0)])
        places = [*(f"{path} ({count})" for path, count in left.items()), *holders[_MAX_FILES:]]
        return f"... cut: matches in {some(places, 8)}. Add words, or ` in:PATH`." if places else ""

    return Listing([*heading, *map(row, chosen)], rest)
