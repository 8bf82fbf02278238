"""The results file: one line a finished case, so that a run can go on where it stopped."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.findings import digest
from quality_harness.cases import Case
from quality_harness.scoring import Score
from quality_harness.ways import Model


class Results:
    def __init__(self, path: Path, model: Model) -> None:
        self._path, self._model = path, model
        self._scores: dict[str, list[Score]] = {}
        try:
            path.touch()
            text = path.read_text(encoding="utf-8", errors="replace")
        except OSError as error:
            raise UsageError(
                f"Cannot use {path}: {error.strerror}.", "Give another --results file."
            ) from None
        if text and not text.startswith('{"key":'):
            raise UsageError(f"{path} holds something else.", "Give another --results file.")
        self._separator = "\n" if text and not text.endswith("\n") else ""
        for line in text.splitlines():
            with suppress(json.JSONDecodeError):  # cut off as it was written; that case runs again
                row = json.loads(line)
                self._scores[row["key"]] = [schema.decode(Score, score) for score in row["scores"]]

    def get(self, case: Case) -> list[Score]:
        return self._scores.get(self._key(case), [])

    def add(self, case: Case, scores: Sequence[Score]) -> None:
        key = self._key(case)
        row = {
            "key": key,
            "model": self._model.name,
            "case": case.name,
            "scores": schema.encode(tuple(scores)),
        }
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"{self._separator}{json.dumps(row)}\n")
        self._scores[key], self._separator = list(scores), ""

    def _key(self, case: Case) -> str:
        """An edited case, or another model, is run afresh."""
        return digest(repr(case._replace(python="")), repr(self._model._replace(key_variable="")))[:16]
