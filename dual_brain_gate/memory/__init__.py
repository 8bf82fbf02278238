"""What the project remembers: its decisions, and what came of earlier findings."""

from typing import Literal

from dual_brain_gate.config.job import Job
from dual_brain_gate.core.change import Change
from dual_brain_gate.core.decision import Triage
from dual_brain_gate.core.finding import Finding
from dual_brain_gate.core.memory import MemoryItem, Recollection, Verdict
from dual_brain_gate.core.report import Report
from dual_brain_gate.errors import UsageError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import relevance, sync, tracked, verdicts
from dual_brain_gate.memory.items import one_line
from dual_brain_gate.memory.privacy import removal_notice, scrub
from dual_brain_gate.memory.store import Store

_BRIEF_CHARACTERS = relevance.HOT_CHARACTERS * 3 // 2
_LOOKUP_CHARACTERS = 1500


def recall(job: Job, triage: Triage) -> Recollection:
    """What bears on this change. Trouble with the memory is a note, and never stops a commit."""
    store = Store(job.repo)
    lessons = verdicts.lessons(verdicts.known(job.repo, store, job.rules_tree))
    if not triage.files:
        return Recollection((), lessons, tuple(store.notes))
    try:
        items = tracked.read(job.repo, tracked.MEMORY, job.rules_tree).items
    except UsageError as error:
        return Recollection((), lessons, (*store.notes, f"The memory was left out of this review. {error}"))
    budget = min(_BRIEF_CHARACTERS, job.settings.context_tokens * 3 // 8)  # an eighth of the context
    chosen, left_out = relevance.for_change(items, triage.files, job.request, budget)
    if left_out:
        store.notes.append(
            f"Hot Memory is too long: the reviewer saw all but {left_out:,} of its items."
            " Run `dual-brain-gate memory sync`, or move some to Warm."
        )
    return Recollection(chosen, lessons, tuple(store.notes))


def search(job: Job, query: str) -> tuple[MemoryItem, ...]:
    """Items of any tier, for a reviewer's lookup."""
    try:
        items = tracked.read(job.repo, tracked.MEMORY, job.rules_tree).items
    except UsageError:
        return ()  # `recall` has said why
    found = relevance.for_lookup(items, query, _LOOKUP_CHARACTERS)
    return tuple(item._replace(text=job.redact(item.text)) for item in found)


def record_verdict(
    repo: Repository, report: Report, finding: Finding, verdict: Literal["accept", "reject"], why: str = ""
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
        pattern=finding.pattern,
        kind=finding.kind,
        path=finding.path,
        origin=finding.origin,
        definition_digest=finding.definition_digest,
        reviewer=reviewer,
        author=author,
        skill=skill,
    )
    known = [*earlier, verdicts.record(repo, new, earlier)]
    return (
        *store.notes,
        *removal_notice(removed, "the reason"),
        *_learn(repo, finding.pattern, earlier, known),
    )


def rejected_ids(repo: Repository) -> set[str]:
    return set(verdicts.lessons(verdicts.known(repo, Store(repo))).rejected)


def rejections_added(repo: Repository, change: Change) -> tuple[Verdict, ...]:
    """The rejections that the new tree has and the base lacks. They do not count until they are merged."""
    base, new = (verdicts.shared(repo, tree, []) for tree in (change.base_tree, change.new_tree))
    standing = set(verdicts.latest(base).values())
    return tuple(v for v in verdicts.latest(new).values() if v.verdict == "reject" and v not in standing)


def _learn(repo: Repository, pattern: str, earlier: list[Verdict], known: list[Verdict]) -> list[str]:
    if pattern in verdicts.silenced(known).keys() - verdicts.silenced(earlier).keys():
        return [
            f"Silenced `{pattern}` after three rejections; a proven finding still shows."
            f" To undo: dual-brain-gate memory restore {pattern}"
        ]
    if rule := verdicts.prevention_rules(known).get(pattern):
        try:
            with tracked.lock(repo):
                return sync.write_rules(repo, {pattern: rule})
        except (UsageError, OSError) as error:
            return [f"A prevention rule is due, but was not written: {error}"]
    return []
