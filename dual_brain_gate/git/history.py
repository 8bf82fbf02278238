"""What the commits of a range say about themselves. GitPython is slow to import, so this loads late."""

from git.cmd import Git

from dual_brain_gate.domain.change import Change
from dual_brain_gate.git.repository import Repository

_MAX_COMMITS = 200


def messages(repo: Repository, change: Change) -> tuple[str, ...]:
    """Each commit's message, with its author as a last `Author:` trailer."""
    if not change.head_commit:
        return ()
    span = f"{change.base_commit}..{change.head_commit}" if change.base_commit else change.head_commit
    options = ("-z", "--no-show-signature", f"--max-count={_MAX_COMMITS}", "--format=%B%nAuthor: %an <%ae>")
    output: str = Git(repo.root).log(*options, span, "--", env=repo.env)
    return tuple(message for message in output.split("\0") if message)
