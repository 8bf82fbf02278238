"""A coding agent's turn: from the user's prompt to the stop that nothing blocks.

Most turns change nothing, so whatever only a review needs is imported late.
"""

import os
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dual_brain_gate.api.options import Options
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain.change import Change, FileChange
from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.domain.memory import Earlier
from dual_brain_gate.domain.report import Report
from dual_brain_gate.git import changes, trees
from dual_brain_gate.git.diff import compare
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.languages import is_test
from dual_brain_gate.redact import Redactor
from dual_brain_gate.store import tasks, turns
from dual_brain_gate.store.ledger import Ledger, key_of
from dual_brain_gate.store.turns import Turn, TurnReview

MAX_RETURNS = 2
_PROMPTS = 5
_PROMPT_CHARACTERS = 8000


class Stop(NamedTuple):
    report: Report
    returns: int  # which return for this request it is; 0 lets the agent stop


def begin(repo: Repository, conversation: str, words: str, author: str) -> None:
    """Words and small changes add up until a review reads them: "yes, do that" says nothing alone."""
    tree, head, turn = turns.working_tree(repo), repo.resolve("HEAD"), turns.load(repo, conversation)
    was_interrupted = turn and turn.state == "running"
    goes_on = turn and turn.state == "waiting" and (turn.seen_tree, turn.head) == (tree, head)
    if not (turn and (was_interrupted or goes_on)):
        unused = turn.words if turn and turn.state == "waiting" and turn.base_tree == turn.seen_tree else ()
        turn = Turn(tree, tree, head, 0, unused)
    keys = (value for name, value in os.environ.items() if name.endswith(("_API_KEY", "_TOKEN")))
    said = tuple(filter(None, (*turn.words, _shortened(Redactor(*keys)(words.strip())))))[-_PROMPTS:]
    turn = turn._replace(began=time.time(), words=said, state="running", blocked_by="", returns=0)
    turns.save(repo, conversation, _by(turn, author))


def end(repo: Repository, conversation: str, author: str) -> Stop | None:
    """None when there is nothing new to look at."""
    if not (turn := turns.load(repo, conversation)):  # the hooks were installed within this turn
        return None
    tree, head = turns.working_tree(repo), repo.resolve("HEAD")
    if tree == turn.seen_tree and not turn.blocked_by:
        if turn.state == "running":
            turns.save(repo, conversation, turn._replace(state="waiting"))
        return None
    base = _base(repo, turn._replace(base_tree=turn.seen_tree) if turn.state == "reviewed" else turn, head)
    change = Change("worktree", base, tree, compare(repo, base, tree), head)
    turn = _by(turn, author)._replace(base_tree=base, seen_tree=tree, head=head)
    blocker = turns.review(repo, turn.blocked_by) if turn.blocked_by and change.files else None
    if blocker:
        report, key = _recheck(repo, turn, change, blocker), blocker.key
    else:
        report = _review(repo, turn, change, key := key_of(change))

    returns = turn.returns + 1 if report.blocking and turn.returns < MAX_RETURNS else 0
    if returns:
        turn = turn._replace(state="running", blocked_by=key, returns=returns)
    elif blocker or report.status in ("passed", "checked", "blocked"):
        turn = turn._replace(state="reviewed", blocked_by="")
    else:
        turn = turn._replace(state="waiting", blocked_by="")
    turns.save(repo, conversation, turn)
    return Stop(report, returns)


def _review(repo: Repository, turn: Turn, change: Change, key: str) -> Report:
    """The commit's own count of reviews is left alone: this one has read the turn, and no other work."""
    report = _session(repo, turn, Options(change=change, ledger_key=key)).review(Earlier())
    entry = Ledger(repo).entry(key) if report.blocking else None
    if blocking := (entry.report if entry else report).blocking:
        tasks.update(repo, change, lambda task: tasks.with_open(task, blocking, tasks.head_position(repo)))
    is_whole = bool(report.reviewer) and not report.failures
    read = {path for file in change.files for path in (file.old_path, file.path) if is_whole}
    steps = {
        path: [turns.version(repo, tree, path) for tree in (change.base_tree, change.new_tree)]
        for path in read - {each.path for each in report.unreviewed}
    }
    if steps or blocking:
        turns.record(repo, TurnReview(key, report.reviewer, steps, blocking, change.new_tree))
    return report


def _recheck(repo: Repository, turn: Turn, change: Change, blocker: TurnReview) -> Report:
    """By the saved tests. A fix that they confirm counts as reviewed."""
    session = _session(repo, turn, Options(change=change))
    session.request = session.request._replace(recheck=True)
    report = session.review(Earlier(blocker.blocking))
    confirmed = {each.fixes for each in report.confirmed}
    fixed = [finding for finding in blocker.blocking if finding.id in confirmed]
    if fixed and blocker.steps and repo.resolve(blocker.tree):
        steps, since = dict(blocker.steps), compare(repo, blocker.tree, change.new_tree)
        for path in _within_fix(since, fixed, session.workspace.settings.threshold):
            before = steps.get(path, [turns.version(repo, blocker.tree, path)])
            steps[path] = [*before, turns.version(repo, change.new_tree, path)]
        turns.record(repo, blocker._replace(steps=steps))
    return report


def _within_fix(since: Sequence[FileChange], fixed: Sequence[Finding], slack: int) -> Iterator[str]:
    """The findings' files and added tests, each unless they grew by more than the reviewer's did."""
    edits = [edit for finding in fixed for edit in finding.claim.edits]
    named = {finding.place.path for finding in fixed} | {edit.path for edit in edits}
    code = [file for file in since if file.path in named]
    tests = [f for f in since if is_test(f.path) and f not in code and not any(h.removed for h in f.hunks)]
    patch, test = [text for edit in edits for text in edit[1:]], [finding.claim.test for finding in fixed]
    for files, offered in ((code, patch), (tests, test)):
        if sum(file.size for file in files) <= slack + sum(len(text.splitlines()) for text in offered):
            yield from (file.path for file in files if file.content == "text")


def _session(repo: Repository, turn: Turn, options: Options) -> Session:
    session = Session(repo, options._replace(request=turn.request, hook=True))
    authors = ",".join(filter(None, (session.request.author_model, *turn.authors)))
    session.request = session.request._replace(author_model=authors)
    return session


def _base(repo: Repository, turn: Turn, head: str) -> str:
    """Where the turn began, plus what a pull or a checkout brought, or a commit that passed its own hook."""
    now = changes.tree_of(repo, head)
    if not (repo.resolve(turn.base_tree) and (not turn.head or repo.resolve(turn.head))):  # after `git gc`
        return now
    if head == turn.head:
        return turn.base_tree
    ledger, own = Ledger(repo), set[str]()
    for commit in changes.written_since(repo, turn.head, turn.began) if head else ():
        change = changes.of_commit(repo, commit)
        entry = ledger.entry(key_of(change))
        if not entry or entry.report.status not in ("passed", "checked", "skipped"):
            own |= {path for file in change.files for path in (file.old_path, file.path)}
    before, after = repo.listing(changes.tree_of(repo, turn.head)), repo.listing(now)
    moved = {path: after.get(path) for path in {*before, *after} - own if before.get(path) != after.get(path)}
    return trees.tree_with(repo, turn.base_tree, moved)


def _by(turn: Turn, author: str) -> Turn:
    return turn._replace(authors=tuple(dict.fromkeys(filter(None, (*turn.authors, author)))))


def _shortened(words: str) -> str:
    """A pasted log has the request above or below it."""
    half = _PROMPT_CHARACTERS // 2
    return words if len(words) <= _PROMPT_CHARACTERS else f"{words[:half]}\n[...]\n{words[-half:]}"
