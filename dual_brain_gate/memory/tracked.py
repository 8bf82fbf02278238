"""The files that a team shares under `.dual-brain/`. What is not edited is written back exactly as it was.

Items are found line by line, and not by CommonMark's rules: those would lose `•` bullets, bold headings and
all that follows an unclosed fence, and an item's id depends on where it ends.
"""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock, FileLock

from dual_brain_gate import config
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.paths import GATE_FOLDER
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory.items import TIERS, TYPES, Item, Tier
from dual_brain_gate.store import files

FORMAT = 1
MEMORY = f"{GATE_FOLDER}/MEMORY.md"
RULES = f"{GATE_FOLDER}/RULES.md"
VERDICTS = f"{GATE_FOLDER}/verdicts"
TITLES: dict[Tier, str] = {
    "hot": "Hot Memory",
    "warm": "Warm Memory",
    "cold": "Cold Memory",
    "archived": "Archived Decisions",
}
TIER_TITLES: dict[str, dict[Tier, str]] = {
    MEMORY: TITLES,
    RULES: TITLES | {"hot": "Hot: prevention rules", "warm": "Warm: keep doing this", "archived": "Archived"},
}
_MARK = f"<!-- dual-brain-gate format {FORMAT} -->"
_EMPTY = {
    MEMORY: f"# Project Memory\n\n{_MARK}\n" + "".join(f"\n## {title}\n" for title in TITLES.values()),
    RULES: f"# Rules from earlier reviews\n\n{_MARK}\n",
}
# Two branches that each add an item would otherwise conflict; compaction merges what this doubles.
_ATTRIBUTES = "MEMORY.md merge=union\nRULES.md merge=union\n"
_ENCODINGS = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be", BOM_UTF8: "utf-8", b"": "utf-8"}
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_TYPE_TAG = rf"\[(?i:{'|'.join(TYPES)})\]"
_BULLET = re.compile(
    rf"([^\S\r\n]*)(?:(?:[-*+•\u2013—]|\d{{1,4}}[.)])(?:[^\S\r\n]+|(?=\[)|(?=\s*$))|(?={_TYPE_TAG}))"
)
_TYPED = re.compile(_TYPE_TAG)
_TAGS = re.compile(r"(?:\[[^\[\]\r\n]*\](?!\()\s*)*")
_ONE_LINE_ITEM = re.compile(r"- ((?:\[[\w:-]*\])+ )(?=\w)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s|(?<=##)(?=\w)|(?=(?i:hot|warm|cold|archived) ))(.*)")
_RULER = re.compile(r" {0,3}([-=*_])(?: ?\1){2,}\s*$")
_OPENER = re.compile(r"\s*(`{3,}(?!.*`)|~{3,}|<!--)")
_TIER = re.compile(
    r"(?i)[\W\d_]*(hot|warm|cold|archived?)(?:[\s_-]+(?:memory|memories|tier|items|decisions))?"
    r"(?:[\W_]*$|\s*[(:—]|\s+[-\u2013]\s)"
)


class Heading(NamedTuple):
    raw: str
    opens: Tier | None


Block = Heading | Item | str


class Document(NamedTuple):
    blocks: tuple[Block, ...]

    @property
    def items(self) -> list[Item]:
        return [block for block in self.blocks if isinstance(block, Item)]

    def render(self) -> str:
        return "".join(map(_raw, self.blocks))

    def with_items(self, items: Iterable[Item], titles: Mapping[Tier, str] = TITLES) -> "Document":
        """Items are matched by line. One that is left out goes; one that is new or has another tier moves."""
        items = list(items)
        tiers = {item.line: item.tier for item in self.items}
        staying = {item.line: item for item in items if tiers.get(item.line) == item.tier}
        ending = re.search(r"\r\n?|\n", self.render())
        newline = ending[0] if ending else "\n"
        # Once the item above it is gone, a ruler would turn the text before that into a heading.
        blocks = [
            staying.get(block.line, newline * _is_ruler(after)) if isinstance(block, Item) else block
            for block, after in pairwise([*self.blocks, ""])
        ]
        for tier in TIERS:
            if arriving := [item for item in items if item.tier == tier and item.line not in staying]:
                _append(blocks, tier, titles[tier], arriving, newline)
        return parse("".join(map(_raw, blocks)))


def parse(text: str) -> Document:
    return Document(tuple(_blocks(LINE.findall(text))))


def read(repo: Repository, name: str, tree: str = "") -> Document:
    """From `tree`, or else from the working tree. A missing file reads as an empty one."""
    if not tree:
        location(repo, name)
    data = config.project_file(repo, name, tree) or b""
    try:
        text = data.decode(_ENCODINGS[_bom(data)]).removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise UsageError(f"{name} is not UTF-8 text.", "Save it as UTF-8.") from None
    if "\0" in text:
        raise UsageError(f"{name} is not text: it holds a NUL byte.", "Remove that, or save it as UTF-8.")
    if ("<<<<<<<" in text or ">>>>>>>" in text) and (marker := re.search(r"(?m)^(<{7}|>{7})(\s|$)", text)):
        line = text.count("\n", 0, marker.start()) + 1
        hint = "Keep the items of both sides, delete the marker lines, and run `dual-brain-gate memory sync`."
        raise UsageError(f"{name}:{line} has a merge conflict marker.", hint)
    return parse(text if text.strip() else _EMPTY[name])


def all_items(repo: Repository) -> list[Item]:
    return read(repo, MEMORY).items + read(repo, RULES).items


def lock(repo: Repository) -> BaseFileLock:
    """Whoever writes holds this, and may take it again."""
    return FileLock(files.shared_folder(repo) / "tracked.lock", timeout=60, is_singleton=True)


def write(repo: Repository, name: str, text: str) -> None:
    """In the encoding that the file had. A kill leaves no draft in the working tree."""
    if (mark := re.search(r"<!-- dual-brain-gate format (\d{1,9})", text)) and int(mark[1]) > FORMAT:
        raise UsageError(f"{name} was written by a newer dual-brain-gate.", "Upgrade this one to change it.")
    path, draft = location(repo, name), files.shared_folder(repo) / "tracked.draft"
    bom = _bom(path.read_bytes()) if path.exists() else b""
    data = bom + text.encode(_ENCODINGS[bom], "backslashreplace")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)
    draft.write_bytes(data)
    with suppress(FileNotFoundError):
        draft.chmod(path.stat().st_mode)
    try:
        draft.replace(path)
    except OSError:  # the git directory is on another disk
        files.write(path, data)
        path.chmod(draft.stat().st_mode)
    if name in _EMPTY and not location(repo, attributes := f"{GATE_FOLDER}/.gitattributes").exists():
        write(repo, attributes, _ATTRIBUTES)


def remove_drafts(repo: Repository) -> None:
    """Those that a killed `files.write` left beside its file."""
    for folder in (GATE_FOLDER, VERDICTS):
        for path in location(repo, folder).glob(".*"):
            if re.fullmatch(r"\..+\.(md|json)\.\d+\.\d+|\.\.gitattributes[.\d]+", path.name):
                path.unlink()


def location(repo: Repository, name: str) -> Path:
    """A cloned symlink must not make the gate send, or overwrite, a file from elsewhere."""
    path, root = (repo.root / name).resolve(), repo.root.resolve()
    if not path.is_relative_to(root) or ".git" in path.relative_to(root).parts:
        raise UsageError(f"{name} leads out of the working tree.", "Replace the symlink by what it names.")
    return path


def _bom(data: bytes) -> bytes:
    return next(bom for bom in _ENCODINGS if data.startswith(bom))


def _blocks(lines: Sequence[str]) -> Iterator[Block]:
    tier: Tier = "warm"
    title, tier_level, start = "", 0, 0
    while start < len(lines):
        line, end = lines[start], start + 1
        if (usual := _ONE_LINE_ITEM.match(line)) and "".join(lines[end : end + 1]).startswith("- ["):
            yield Item("- ", usual[1], line[usual.end() :], tier, title, end)  # most lines of a long file
        elif not line.strip():
            yield line
        elif closed := _end_of_literal(lines, start):
            yield "".join(lines[start : (end := closed)])
        elif heading := _heading(lines, start):
            level, title, end = heading
            opens = _tier_named(title)
            if opens:
                tier, tier_level, title = opens, level, ""
            elif level <= tier_level:  # a deeper heading only divides its tier
                tier, tier_level = "warm", 0
            title = title if level > 1 or start > 3 else ""  # the file's own title is no topic
            yield Heading("".join(lines[start:end]), opens)
        elif _is_ruler(line):
            yield line
        else:
            bullet = _BULLET.match(line)
            end = _end_of_item(lines, start, len(bullet[1]) if bullet else None)
            raw, lead = "".join(lines[start:end]), bullet[0] if bullet else ""
            tags = found[0] if bullet and (found := _TAGS.match(raw, len(lead))) else ""
            body = raw[len(lead + tags) :]
            yield Item(lead, tags, body, tier, title, start + 1) if body.strip() else raw
        start = end


def _tier_named(title: str) -> Tier | None:
    named = _TIER.match(title)
    return next(tier for tier in TIERS if tier.startswith(named[1].lower())) if named else None


def _heading(lines: Sequence[str], at: int) -> tuple[int, str, int] | None:
    """Its level, its title and the line after it."""
    line = lines[at]
    if marked := _HEADING.match(line):
        return len(marked[1]), marked[2].strip("# \t\r"), at + 1
    if _BULLET.match(line) or _is_ruler(line):
        return None
    if at + 1 < len(lines) and (underline := re.match(r" {0,3}(={3,}|-{3,})\s*$", lines[at + 1])):
        return 1 if "=" in underline[1] else 2, line.strip(), at + 2
    is_label = re.fullmatch(r"(?i)[\W_]*\w+ (memory|decisions)[\W_]*|\*\*\w+:?\*\*:?\s*|\w+:\s*", line)
    return (2, line.strip(), at + 1) if is_label and _tier_named(line) else None


def _end_of_literal(lines: Sequence[str], at: int) -> int:
    """The end of the code block, comment or front matter that starts here. 0 if there is none."""
    if at == 0 and lines[0].strip() == "---" and re.match(r"\w+:", "".join(lines[1:2])):
        closer, first = "---", 1
    elif opener := _OPENER.match(lines[at]):
        closer, first = ("-->", at) if opener[1] == "<!--" else (opener[1], at + 1)
    else:
        return 0
    return next((number + 1 for number in range(first, len(lines)) if closer in lines[number]), 0)


def _end_of_item(lines: Sequence[str], start: int, indent: int | None) -> int:
    """Wrapped lines and indented details belong to an item. A paragraph, with no `indent`, has no details."""
    end = at = start + 1
    while at < len(lines):
        line = lines[at]
        if not line.strip():
            at += 1
            continue
        is_detail = indent is not None and len(line) - len(line.lstrip()) > indent
        if bullet := _BULLET.match(line):
            is_detail = is_detail and (len(bullet[1]) > (indent or 0) + 1 or line[0] == "\t")
            if not is_detail or _TYPED.match(line, bullet.end()):
                break
        elif _heading(lines, at) or (not is_detail and (at > end or _OPENER.match(line) or _is_ruler(line))):
            break
        end = at = _end_of_literal(lines, at) or at + 1
    return end


def _append(blocks: list[Block], tier: Tier, title: str, items: Sequence[Item], newline: str) -> None:
    """At the end of the tier's own section, which is made if it is missing."""
    headings = [(at, block.opens) for at, block in enumerate(blocks) if isinstance(block, Heading)]
    start = next((at for at, opens in headings if opens == tier), None)
    end = len(blocks) if start is None else next((at for at, _ in headings if at > start), len(blocks))
    while end and not _raw(blocks[end - 1]).strip():
        end -= 1
    text = "".join(_standing_alone(item) for item in items)
    if start is None:
        text = f"## {title}\n\n{text}"
    last = blocks[end - 1] if end else "\n"
    if end and (start is None or not isinstance(last, Item) or last.is_prose):
        text = "\n" + text
    if not _raw(last).endswith(("\n", "\r")):
        text = "\n" + text
    text = text.replace("\n", newline)
    blocks.insert(end, Heading(text, tier) if start is None else text)  # it ends the section above


def _is_ruler(block: Block) -> bool:
    return isinstance(block, str) and _RULER.match(block) is not None


def _standing_alone(item: Item) -> str:
    """Without its indentation, which would make it a detail of the item above."""
    text = re.sub(r"\r\n?", "\n", item.tags + item.body.rstrip("\r\n"))
    return f"{item.bullet.lstrip() or '- '}{text}\n"


def _raw(block: Block) -> str:
    if isinstance(block, Item):
        return block.bullet + block.tags + block.body
    return block.raw if isinstance(block, Heading) else block
