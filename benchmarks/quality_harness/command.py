"""What the commands that score a model share: their options, their progress, and a file to resume from."""

import argparse
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

from scratch import count, progress

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.errors import GateError, UsageError
from dual_brain_gate.domain.findings import digest


class Named(Protocol):
    @property
    def name(self) -> str: ...


class Scored(Protocol):
    @property
    def failure(self) -> str: ...


C = TypeVar("C", bound=Named)
S = TypeVar("S", bound=Scored)


class Model(NamedTuple):
    name: str  # empty: the built-in checks alone
    base_url: str
    key_variable: str
    context_tokens: int | None
    output_tokens: int | None

    @classmethod
    def of(cls, args: argparse.Namespace) -> "Model":
        return cls(args.model, args.base_url, args.key_variable, args.context_tokens, args.output_tokens)

    @property
    def identity(self) -> str:
        return repr(self._replace(key_variable=""))

    @property
    def options(self) -> list[str]:
        return [f"--model={self.name}"] * bool(self.name) + [f"--base-url={self.base_url}"] * bool(
            self.base_url
        )

    @property
    def env(self) -> dict[str, str]:
        return {"DUAL_BRAIN_API_KEY": os.environ[self.key_variable]} if self.key_variable else {}

    @property
    def settings(self) -> dict[str, object]:
        reviewer = {"model": self.name, "max_output_tokens": self.output_tokens}
        return {"context_tokens": self.context_tokens, "reviewers": [reviewer]} if self.name else {}


class Results(Generic[S]):
    """One line a finished case. An edited case, or one under other `conditions`, is run afresh."""

    def __init__(self, path: Path, shape: type[S], conditions: object) -> None:
        self._path, self._shape, self._conditions = path, shape, repr(conditions)
        self._scores: dict[str, list[object]] = {}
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
                self._scores[row["key"]] = row["scores"]

    def get(self, case: Named) -> list[S]:
        return [schema.decode(self._shape, score) for score in self._scores.get(self._key(case), ())]

    def waiting(self, cases: Iterable[C], retry: bool) -> list[C]:
        return [c for c in cases if not self.get(c) or (retry and any(each.failure for each in self.get(c)))]

    def add(self, case: Named, scores: Sequence[S]) -> None:
        key = self._key(case)
        self._scores[key] = schema.encode(tuple(scores))
        row = {"key": key, "case": case.name, "conditions": self._conditions, "scores": self._scores[key]}
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"{self._separator}{json.dumps(row)}\n")
        self._separator = ""

    def _key(self, case: Named) -> str:
        return digest(repr(case), self._conditions)[:16]


def parser(description: str | None, results: str) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    add = made.add_argument
    add("--model", default="", help="the reviewer; without one, the built-in checks run alone")
    add("--base-url", default="", metavar="URL", help="an OpenAI-compatible server for it")
    add(
        "--key-variable", default="", metavar="NAME", help="the one that holds its key; no other is passed on"
    )
    add("--context-tokens", type=count, metavar="N", help="the model's context, if it is small")
    add("--output-tokens", type=count, metavar="N", help="a reply's limit, for a model that runs on")
    add("--deadline", type=count, default=600, metavar="SECONDS", help="for each review (default: 600)")
    add("--cases", nargs="+", default=["*"], metavar="GLOB", help="by name, such as '05-*' or 'mistune-*'")
    add("--limit", type=count, metavar="N", help="only the first N")
    add("--results", type=Path, default=Path(results), metavar="FILE", help="to resume from")
    add("--retry", action="store_true", help="run again the cases that were not reviewed")
    return made


def run(options: argparse.ArgumentParser, work: Callable[[argparse.Namespace], int]) -> int:
    args = options.parse_args()
    if not args.model and (args.base_url or args.key_variable):
        options.error("name the reviewer with --model")
    if args.key_variable and not os.environ.get(args.key_variable):
        options.error("--key-variable takes the name of a variable that is set, not the key itself")
    try:
        return work(args)
    except GateError as error:
        progress(str(error))
        return 2
    except KeyboardInterrupt:
        progress("Stopped. The same command goes on from the last finished case.")
        return 130


def select(cases: Sequence[C], args: argparse.Namespace) -> list[C]:
    for glob in args.cases:
        if not any(fnmatch(case.name, glob) for case in cases):
            raise UsageError(f"No case is named {glob}.", f"Choose from: {', '.join(c.name for c in cases)}.")
    return [case for case in cases if any(fnmatch(case.name, glob) for glob in args.cases)][: args.limit]


def with_progress(cases: Sequence[C]) -> Iterator[C]:
    for number, case in enumerate(cases, 1):
        progress(f"{number}/{len(cases)} {case.name}")
        yield case


def share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)}/{len(outcomes)}" if outcomes else "-"


def print_failures(failures: Iterable[str]) -> None:
    if listed := "\n".join(f"- {failure}" for failure in failures):
        print(f"\nNot reviewed (`--retry` runs these again):\n\n{listed}")
