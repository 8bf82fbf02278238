"""A memory file as people type it. Whatever is not edited is written back exactly as it was read.

Items are found line by line, and not by CommonMark's rules: those would lose `•` bullets, bold headings and
all that follows an unclosed fence, and an item's id depends on where it ends.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from textwrap import dedent
from typing import NamedTuple

from dual_brain_gate.memory.items import TIERS, TYPES, Item, Tier

TITLES: dict[Tier, str] = {
    "hot": "Hot Memory",
    "warm": "Warm Memory",
    "cold": "Cold Memory",
    "archived": "Archived Decisions",
}
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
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
        blocks = [
            staying.get(block.line, newline * _needs_gap(after)) if isinstance(block, Item) else block
            for block, after in pairwise([*self.blocks, ""])
        ]
        for tier in TIERS:
            if arriving := [item for item in items if item.tier == tier and item.line not in staying]:
                _append(blocks, tier, titles[tier], arriving, newline)
        return parse("".join(map(_raw, blocks)))


def parse(text: str) -> Document:
    return Document(tuple(_blocks(_LINE.findall(text))))


def parts(item: Item) -> tuple[list[str], list[range], int | None]:
    """The lines of an item, those of each table row and nested bullet in it, and where a table starts."""
    from markdown_it import MarkdownIt  # slow to import, and no review needs it

    lines = _LINE.findall(item.body)
    tokens = MarkdownIt().enable("table").parse(lines[0].lstrip() + dedent("".join(lines[1:])))
    spans = [(token.type, range(*token.map)) for token in tokens if token.map]
    tables = [span.start for kind, span in spans if kind == "table_open"]
    rows = [at for kind, at in spans if kind in ("tr_open", "list_item_open") and at.start not in tables]
    if not tables:  # one that lacks its ruler, or is written in HTML
        tables = [at for at, line in enumerate(lines) if re.match(r"\s*(\|.*\||<table|<tr)", line)]
        rows += [range(at, at + 1) for at in tables if "<table" not in lines[at]]
    if not item.is_prose:  # its first line bears its bullet and tags
        rows = [row for row in rows if row.start]
    return lines, rows, min(tables) if tables and (rows or len(lines) > 1) else None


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
        elif _RULER.match(line):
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
    if _BULLET.match(line) or _RULER.match(line):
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
        elif _heading(lines, at) or (
            not is_detail and (at > end or _OPENER.match(line) or _RULER.match(line))
        ):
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


def _needs_gap(block: Block) -> bool:
    """Once the item above it is gone, a ruler would turn the text before that into a heading."""
    return isinstance(block, str) and _RULER.match(block) is not None


def _standing_alone(item: Item) -> str:
    """Without its indentation, which would make it a detail of the item above."""
    return (
        (item.bullet.lstrip() or "- ") + re.sub(r"\r\n?", "\n", item.tags + item.body.rstrip("\r\n")) + "\n"
    )


def _raw(block: Block) -> str:
    if isinstance(block, Item):
        return block.bullet + block.tags + block.body
    return block.raw if isinstance(block, Heading) else block
