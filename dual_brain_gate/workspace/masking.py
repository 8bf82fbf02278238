"""Masking that knows the repository's secrets. Its result depends on the text and the trees, never on what
was masked before."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

from dual_brain_gate.domain.change import Change
from dual_brain_gate.domain.settings import ReviewerSpec
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.redact import Redactor, is_secret_file, recurring_secrets

_TELLING_WORDS = (
    "passw|pwd|_pass|secret|token|credential|(api|access|private|auth|master).?key|://[^ /]*:[^ /]*@"
)
_LONGEST_LINE = 2000


class Masker:
    def __init__(
        self, repo: Repository, change: Change, reviewers: Iterable[ReviewerSpec], deadline: Deadline
    ) -> None:
        self._repo, self._change, self._deadline = repo, change, deadline
        names = [name for name in os.environ if name.endswith(("_API_KEY", "_TOKEN"))]
        self._keys = [os.environ.get(name, "") for name in (*names, *(s.api_key_env for s in reviewers))]
        self._masked = lru_cache(maxsize=256)(self._mask)

    def __call__(self, text: str, path: str = "") -> str:
        return self._masked(text, path) if text else text

    def _mask(self, text: str, path: str) -> str:
        # Most of what a skip prints has no word that could be a password, and so costs no search.
        words = (word for word in text.split() if len(word) >= 8)
        may_recur = " chars]" in text or any("..." in word or re.search(r"\d", word) for word in words)
        return (self._with_secrets if may_recur else Redactor(*self._keys))(text, path)

    @cached_property
    def _with_secrets(self) -> Redactor:
        """A password is known by the name beside it, but may recur bare in another file or in test output."""
        repo, tree, clock = self._repo, self._change.new_tree, self._deadline.with_grace()
        lines = defaultdict(list)
        huge = [
            f":(exclude,literal){file.path}" for file in self._change.files if file.content == "oversized"
        ]
        for match in repo.search(tree, _TELLING_WORDS, "-E", "-i", globs=huge):
            if re.search(r"\d", line := match.text[:_LONGEST_LINE]):
                lines[match.path].append(line)
        texts = [(path, "\n".join(found)) for path, found in lines.items()]
        texts += [(path, repo.read(tree, path) or "") for path in repo.listing(tree) if is_secret_file(path)]
        texts += [(file.path, text) for file in self._change.files for text in (file.old_text, file.new_text)]
        known = set(self._keys)
        for path, text in texts:
            if clock.expired:
                return Redactor(*known, is_incomplete=True)
            known |= recurring_secrets(text, path)
        return Redactor(*known)
