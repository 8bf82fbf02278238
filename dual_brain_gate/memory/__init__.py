"""What the project remembers: its decisions, and what came of earlier findings."""

from collections.abc import Sequence
from typing import Literal

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.domain.memory import Memory, MemoryItem, Verdict
from dual_brain_gate.domain.report import Report
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import relevance, sync, tracked, verdicts
from dual_brain_gate.memory.items import Item, one_line
from dual_brain_gate.memory.privacy import removal_notice, scrub
from dual_brain_gate.memory.store import Store
from dual_brain_gate.workspace import Workspace

_BRIEF_CHARACTERS = relevance.HOT_CHARACTERS * 3 // 2
_LOOKUP_CHARACTERS = 1500
_LONGEST_RULE = 600


def recall(workspace: Workspace, files: Sequence[FileChange], request: str) -> Memory:
    """What bears on these files. Trouble with the memory is a note, and never stops a commit."""
    store = Store(workspace.repo)
    known = verdicts.known(workspace.repo, store, workspace.rules_tree)

    def items_of(name: str, subject: str) -> list[Item]:
        try:
            return tracked.read(workspace.repo, name, workspace.rules_tree).items if files else []
        except UsageError as error:
            store.notes.append(f"{subject} left out of this review. {error}")
            return []

    budget = min(_BRIEF_CHARACTERS, workspace.settings.context_tokens * 3 // 8)  # an eighth of the context
    items = items_of(tracked.MEMORY, "The memory was")
    chosen, left_out = relevance.for_change(items, files, request, budget)
    if left_out:
        store.notes.append(
            f"Hot Memory is too long: the reviewer saw all but {left_out:,} of its items."
            " Run `dual-brain-gate memory sync`, or move some to Warm."
        )
    rules = _adopted(items_of(tracked.RULES, "The adopted rules were"), budget // 3)
    rejections, silenced = tuple(verdicts.rejections(known)), tuple(verdicts.silenced(known))
    return Memory(chosen, rejections, silenced, tuple(store.notes), rules)


def _adopted(rules: Sequence[Item], budget: int) -> tuple[str, ...]:
    """The newest first, as many as fit."""
    live = (item for item in reversed(rules) if item.tier in ("hot", "warm") and item.type != "strength")
    texts = (scrub(item.text)[0][:_LONGEST_RULE] for item in live)
    return tuple(text for text in texts if (budget := budget - len(text)) >= 0)


def search(repo: Repository, tree: str, query: str) -> tuple[MemoryItem, ...]:
    """Items of any tier, for a reviewer's lookup."""
    try:
        return relevance.for_lookup(tracked.read(repo, tracked.MEMORY, tree).items, query, _LOOKUP_CHARACTERS)
    except UsageError:
        return ()  # `recall` has said why


def record_verdict(
    repo: Repository,
    report: Report,
    finding: Finding,
    verdict: Literal["accept", "reject"],
    why: str = "",
    by_agent: bool = False,
) -> tuple[str, ...]:
    """Returns what the gate learned, as sentences. It changes no tracked file unless a rule is due."""
    store = Store(repo)
    earlier = verdicts.known(repo, store)
    why, removed = scrub(one_line(why))
    # Who found it and whose work it was in: a later attempt at the commit may have run without a model.
    first = store.rows("SELECT reviewer, author, skill FROM findings WHERE id = ?", finding.id)
    reviewer, author, skill = first[0] if first else (report.reviewer, report.author, "")
    new = Verdict(
        verdict,
        0,
        finding.id,
        why,
        title=scrub(finding.title)[0],
        pattern=finding.claim.pattern,
        kind=finding.claim.kind,
        path=finding.place.path,
        origin=finding.claim.origin,
        definition_digest=finding.place.definition_digest,
        reviewer=reviewer,
        author=author,
        skill=skill,
    )
    known = [*earlier, verdicts.record(repo, new, earlier, by_agent)]
    learned = _learn(repo, new.pattern, earlier, known)
    return (*store.notes, *removal_notice(removed, "the reason"), *learned)


def standing_verdicts(repo: Repository) -> list[Verdict]:
    return list(verdicts.latest(verdicts.known(repo, Store(repo))).values())


def rejected_ids(repo: Repository) -> set[str]:
    return {verdict.id for verdict in standing_verdicts(repo) if verdict.verdict == "reject"}


def _learn(repo: Repository, pattern: str, earlier: list[Verdict], known: list[Verdict]) -> list[str]:
    if pattern in verdicts.silenced(known).keys() - verdicts.silenced(earlier).keys():
        return [
            f"Silenced `{pattern}` after three rejections; a proven finding still shows."
            f" To undo: dual-brain-gate memory restore {pattern}"
        ]
    if rule := verdicts.prevention_rules(known).get(pattern):
        try:
            return sync.write_rules(repo, {pattern: rule})
        except (UsageError, OSError) as error:
            return [f"A prevention rule is due, but was not written: {error}"]
    return []
