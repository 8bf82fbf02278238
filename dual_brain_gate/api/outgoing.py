"""Commits on their way out: which have had their review, and which findings on them are still open."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dual_brain_gate import memory
from dual_brain_gate.api import background
from dual_brain_gate.api.options import Options
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain import schema
from dual_brain_gate.domain.change import Change
from dual_brain_gate.domain.decision import Decision
from dual_brain_gate.domain.findings import FROM_MODEL, FROM_SECRET_SCAN, Finding
from dual_brain_gate.domain.memory import Earlier
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import BranchStatus, Pending, Report, Unfinished, Usage
from dual_brain_gate.git import changes
from dual_brain_gate.git.changes import Commit
from dual_brain_gate.git.diff import compare
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.redact import Redactor
from dual_brain_gate.store.ledger import Entry, Ledger, key_of

_ONE_BY_ONE = 20  # commits of a push; those before them are reviewed as one change
_RECENT = 100  # commits that `status` looks at
_NEAREST = 5


class Update(NamedTuple):
    """One ref of a push."""

    name: str
    tip: str
    remote_tip: str = ""


def review_push(repo: Repository, updates: Sequence[Update], options: Options) -> Report:
    """Waits for pending reviews, reviews what none has covered, and reports what stops the push."""
    ledger, base = Ledger(repo), Session.without_change(repo, options)
    if not base.request.skip:
        background.work(repo, wait=True, progress=options.progress)
    entries, fresh, still_open, seen = ledger.entries(), [], [], set()
    for update in updates:
        commits = changes.unpushed(repo, update.tip, update.remote_tip)
        covering: list[Entry] = []
        for commit in _grouped(commits):
            found, rest = coverage(repo, commit, entries)
            if rest and commit.id not in seen:
                options.progress(f"Reviewing {commit.id[:8]} {commit.subject}")
                own = options._replace(
                    change=rest, rules_tree="", ledger_key=key_of(changes.of_commit(repo, commit))
                )
                fresh.append((commit, Session(repo, own).review()))
                entries[:0] = filter(None, [ledger.entry(own.ledger_key)])
                found = [*found, *entries[:1]]
            covering += found
            seen.add(commit.id)
        still_open += _open_findings(repo, commits, covering, entries, options)
    for _ in ledger.take_unseen():  # what is still open of them is in this report
        pass

    unique = tuple({finding.id: finding for finding in still_open}.values())
    failures = tuple(f"{commit.id[:8]}: {each}" for commit, report in fresh for each in report.failures)
    reviewed = [report for _, report in fresh if report.decision.action == "review"]
    reason = f"{len(reviewed) or 'nothing'} left to review in {counted(len(seen), 'commit')}"
    remarks = {f.id: f for report in reviewed for f in report.flagged + report.completed if not f.blocking}
    report = Report(
        "blocked" if unique else "not_reviewed" if failures else "skipped",
        Decision("review" if reviewed else "skip", "push", reason),
        (*unique, *remarks.values()),
        unreviewed=tuple(each for report in reviewed for each in report.unreviewed),
        untried=tuple(each for report in reviewed for each in report.untried),
        usage=Usage(*(sum(getattr(r.usage, name) for r in reviewed) for name in Usage._fields[:4])),
        failures=failures,
        notes=base.warnings,
        reviewer=next((report.reviewer for report in reviewed if report.reviewer), ""),
        again=next((report.again for _, report in fresh if report.again), ""),
        seconds=round(base.workspace.deadline.elapsed, 2),
    )
    if report.status == "skipped" and reviewed:
        return report._replace(status="passed" if report.reviewer else "checked")
    return report


def status(repo: Repository, wait: bool, options: Options) -> BranchStatus:
    ledger = Ledger(repo)
    if wait:
        background.work(repo, wait=True, progress=options.progress)
    elif ledger.queue():
        background.start_worker(repo)
    queue, entries = ledger.queue(), ledger.entries()
    recent = changes.recent(repo, _RECENT) if entries or queue else []
    unpushed = changes.unpushed(repo, "HEAD")[-_RECENT:] if recent else []
    rejected, redact = memory.rejected_ids(repo), Redactor()
    covering, unfinished = [], []
    flagged: dict[str, Finding] = {}
    for commit in recent:
        found = _chains(commit.base_tree, entries).get(commit.tree, [])
        found = coverage(repo, commit, entries)[0] if commit in unpushed else found
        covering += found * (commit in unpushed)
        shown = (f for entry in found for f in entry.report.completed + entry.report.flagged)
        flagged |= {f.id: schema.map_prose(f, redact) for f in shown if not (f.blocking or f.id in rejected)}
        on_tree = (entry.report for entry in entries if entry.report.change.new_tree == commit.tree)
        if (latest := next(on_tree, None)) and latest.status == "not_reviewed":
            unfinished.append(Unfinished(commit.id, commit.subject, " ".join(latest.failures), latest.again))
    subjects = {commit.tree: (commit.id, commit.subject) for commit in recent}
    pending = (Pending(*subjects.get(j.change.new_tree, ("", "")), j.change.new_tree, j.stage) for j in queue)
    still_open = _open_findings(repo, unpushed, covering, entries, options)
    return BranchStatus(tuple(pending), tuple(still_open), tuple(flagged.values()), tuple(unfinished))


def coverage(repo: Repository, commit: Commit, entries: Sequence[Entry]) -> tuple[list[Entry], Change | None]:
    """The reviews that have read this commit's change, and what is left of it."""
    chains = _chains(commit.base_tree, entries)
    if commit.tree in chains and not commit.parents[1:]:
        return chains[commit.tree], None
    change = changes.of_commit(repo, commit)
    key = key_of(change)
    if same := [entry for entry in entries if entry.key == key and entry.report.status != "not_reviewed"]:
        return [*chains.get(same[0].report.change.base_tree, ()), same[0]], None
    # An amended commit is read from where its last review ended, so small steps add up.
    best: tuple[list[Entry], Change] = ([], change)
    for tree, chain in [each for each in chains.items() if each[1] and not change.parents][:_NEAREST]:
        is_secret = any(f.claim.origin == FROM_SECRET_SCAN for entry in chain for f in entry.report.blocking)
        if not is_secret and repo.resolve(tree):
            rest = change._replace(base_tree=tree, files=compare(repo, tree, commit.tree))
            best = min(best, (chain, rest), key=lambda each: sum(file.size + 1 for file in each[1].files))
    return best


def _chains(start: str, entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Each tree that finished reviews lead to from `start`, with the shortest and newest way there."""
    chains: dict[str, list[Entry]] = {start: []}
    for tree in (reached := [start]):
        for entry in entries:
            change = entry.report.change
            if (
                change.base_tree == tree
                and change.new_tree not in chains
                and entry.report.status != "not_reviewed"
            ):
                chains[change.new_tree] = [*chains[tree], entry]
                reached.append(change.new_tree)
    return chains


def _grouped(commits: Sequence[Commit]) -> Iterator[Commit]:
    """The first push of a long history must not make a review of each of its commits."""
    older, newer = commits[:-_ONE_BY_ONE], commits[-_ONE_BY_ONE:]
    yield from (_as_one(older),) if len(older) > 1 else older
    yield from newer


def _as_one(commits: Sequence[Commit]) -> Commit:
    return commits[-1]._replace(parents=commits[0].parents[:1], base_tree=commits[0].base_tree)


def _open_findings(
    repo: Repository,
    commits: Sequence[Commit],
    covering: Iterable[Entry],
    entries: Sequence[Entry],
    options: Options,
) -> list[Finding]:
    """Whether a finding is fixed is decided by its saved test, or its check, on the last of the commits."""
    saved = {finding.id: finding for entry in covering for finding in entry.report.blocking}
    late = [
        f for entry in entries if entry.is_late for f in entry.report.blocking if f.claim.origin == FROM_MODEL
    ]
    if not commits or not (saved or late):
        return []
    whole = changes.of_commit(repo, _as_one(commits))
    # Its commit may have been amended and rebased past recognition, and still add the faulty code.
    saved = {f.id: f for f in late if whole.adds(f.place.path, f.place.quote)} | saved
    rejected = memory.rejected_ids(repo)
    findings = [finding for finding in saved.values() if finding.id not in rejected]
    # A secret leaves with its commit, even if a later one takes it out.
    secrets = [finding for finding in findings if finding.claim.origin == FROM_SECRET_SCAN]
    if not (rest := tuple(finding for finding in findings if finding not in secrets)):
        return secrets
    options.progress("Trying the open findings")
    session = Session(repo, options._replace(change=whole, rules_tree="", may_ask_model=False))
    session.request = session.request._replace(recheck=True)
    report = session.review(Earlier(rest))
    sources = {(finding.claim.origin, finding.place.path) for finding in rest}
    still = (
        f
        for f in report.blocking
        if f.claim.origin == FROM_MODEL or (f.claim.origin, f.place.path) in sources
    )
    return [*secrets, *(finding for finding in still if finding.id not in rejected)]
