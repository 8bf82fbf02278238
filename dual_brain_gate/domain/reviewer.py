"""The contract between the brains and whatever answers them."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from dual_brain_gate.domain.timing import Deadline

CHARACTERS_PER_TOKEN = 3  # low for code, so that estimates err on the safe side


class Prompt(NamedTuple):
    system: str
    user: str
    schema_name: str
    schema: Mapping[str, object]
    may_continue: bool = False  # a later prompt may begin with this one, so a provider should cache it


class Reply(NamedTuple):
    text: str
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    cached_tokens: int = 0  # of the input, read from the provider's prompt cache


class Reviewer(Protocol):
    name: str  # as the user wrote it
    identity: str  # all that tells its replies from another reviewer's, for the cache

    def warm_up(self) -> None:
        """Begin slow preparations in the background, because a call is likely."""

    def complete(self, prompt: Prompt, deadline: Deadline) -> Reply:
        """Return a whole reply before the deadline, or raise ReviewerError. Called from several threads."""


class Panel(NamedTuple):
    """The reviewers that may judge a change, in the order to try them."""

    reviewers: tuple[Reviewer, ...] = ()
    author: str = ""  # empty when the author's model is unknown
    notes: tuple[str, ...] = ()
