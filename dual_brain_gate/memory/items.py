"""One remembered item, kept as it was typed so that writing it back changes nothing."""

import re
from datetime import date
from typing import Literal, NamedTuple, get_args
from unicodedata import normalize

from dual_brain_gate.domain.findings import digest

Tier = Literal["hot", "warm", "cold", "archived"]
TIERS: tuple[Tier, ...] = get_args(Tier)
TYPES = (
    *("decision", "constraint", "vocabulary", "open-question", "rejected", "superseded"),
    *("correction", "note", "rule", "strength"),
)
_TAG = re.compile(r"\[([^\[\]]*)\]")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
_FLAGS = ("", "x", "pinned")
# What the headings of the older, untiered form say of their items. The first that fits counts.
_HEADING_TYPES = {
    "reject": "rejected",
    "supersede": "superseded",
    "question": "open-question",
    "constraint": "constraint",
    "vocab": "vocabulary",
    "glossary": "vocabulary",
    "decision": "decision",
}
_NAMES_ONLY_A_TYPE = re.compile(
    r"(?i)\W*((active|architecture|open|rejected|superseded)\W+)?"
    r"(constraints|decisions|questions|alternatives|vocabulary|glossary)\W*"
)


class Item(NamedTuple):
    bullet: str  # with its indentation; empty for a paragraph
    tags: str
    body: str  # with its wrapped lines and its line ending
    tier: Tier = "warm"
    heading: str = ""
    line: int = 0  # 0 until it is in a file

    @property
    def text(self) -> str:
        return normalize("NFC", " ".join(self.body.split()))

    @property
    def id(self) -> str:
        """From the words alone, so that it outlasts new tags, wrapping and a move."""
        return "m" + digest(self.text.casefold().rstrip("."))[:8]

    @property
    def label(self) -> str:
        return f"{self.id} {self.text if len(self.text) <= 70 else self.text[:67] + '...'}"

    @property
    def type(self) -> str:
        names = [_name(tag) for tag in _TAG.findall(self.tags) if ":" not in tag]
        if known := next((name for name in names if name in TYPES), ""):
            return known
        implied = (kind for word, kind in _HEADING_TYPES.items() if word in self.heading.lower())
        return next(implied, "") or next((name for name in names if name not in _FLAGS), "note")

    @property
    def topic(self) -> str:
        """The subheading that it stands under, or stood under before it was moved."""
        if "[topic:" in self.tags:
            return self.tag("topic") or ""
        return "" if not self.heading or _NAMES_ONLY_A_TYPE.fullmatch(self.heading) else self.heading

    @property
    def is_prose(self) -> bool:
        """A paragraph is recalled like any item, but upkeep leaves it where and as it is."""
        return not (self.bullet.strip() or self.tags)

    @property
    def pinned(self) -> bool:
        return self.tag("pinned") is not None

    @property
    def refs(self) -> int:
        return int(count) if re.fullmatch(r"[0-9]{1,9}", count := self.tag("refs") or "") else 0

    def tag(self, name: str) -> str | None:
        return self.tag_values().get(_name(name))

    def tag_values(self) -> dict[str, str]:
        pairs = (tag.partition(":") for tag in reversed(_TAG.findall(self.tags)))
        return {_name(name): value.strip() for name, _, value in pairs}

    def day(self, name: str) -> date | None:
        """Only a date that starts with its year is unambiguous."""
        parts = re.match(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", self.tag(name) or "")
        try:
            return date(*map(int, parts.groups())) if parts else None
        except ValueError:
            return None

    def tagged(self, **values: object) -> "Item":
        """With these tags set; an empty value makes a bare tag, and None removes one."""
        tags = self.tags.rstrip()
        if self.tag(self.type) is None:  # else a move would part it from the heading that gave its type
            tags = f"[{self.type}]{tags}"
        for name, value in values.items():
            new = "" if value is None else f"[{name}:{value}]" if value != "" else f"[{name}]"
            old = next((m for m in _TAG.finditer(tags) if _name(m[1].partition(":")[0]) == _name(name)), None)
            tags = tags[: old.start()] + new + tags[old.end() :] if old else tags + new
        return self._replace(tags=f"{tags} ")

    def moved(self, tier: Tier) -> "Item":
        topic = {"topic": re.sub(r"[\[\]]", "", self.topic)} if self.topic else {}
        return self.tagged(**topic)._replace(tier=tier, heading="")

    def archived(self, today: date) -> "Item":
        item = self.moved("archived").tagged(archived=today)
        return item if self.type in ("rejected", "superseded") else item.retyped("superseded")

    def retyped(self, kind: str) -> "Item":
        return self._replace(tags=f"[{kind}]" + self.tagged(**{self.type: None}).tags)


def new_item(text: str, kind: str, tier: Tier, today: date) -> Item:
    stamp = "archived" if tier == "archived" else "last_referenced"
    return Item("- ", f"[{kind}][refs:0][{stamp}:{today}] ", _as_body(text), tier)


def new_rule(text: str, kind: str) -> Item:
    return Item("- ", f"[{kind}] ", _as_body(text), "hot" if kind == "rule" else "warm")


def one_line(text: str) -> str:
    """Without the line breaks, colours and control characters that come with pasted text."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", _TERMINAL_CODES.sub("", text)).split())


def _as_body(text: str) -> str:
    """With no bracket in front that would be read back as a tag."""
    return re.sub(r"^\[(?![^\]]*\]\()", r"\\[", one_line(text)) + "\n"


def _name(tag: str) -> str:
    return "-".join(tag.lower().replace("_", " ").split())
