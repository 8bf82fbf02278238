"""Review quality: what a model catches, how often it cries wolf, and what that costs.

    python benchmarks/quality.py                    the built-in checks alone
    python benchmarks/quality.py --model NAME [--base-url URL] [--key-variable NAME] [--limit 12]
    python benchmarks/quality.py --corpus bugs.jsonl --clones FOLDER    real bugs too
    python benchmarks/quality.py --verify           show by execution that each case is what it says

A model reviews each case in three ways:

    one plain pass          the gate's second prompt alone, as under `--depth quick`
    two brains              both prompts, with the lookups between them
    two brains with proof   `dual-brain-gate run` as installed: built-in checks, proofs and the repair call

The first two believe the model. Any correctness or security claim blocks, misquoted or not, and the patch
is every edit of theirs that applies. They see the gate's brief, memory included, but no result of a check,
and nothing is run for them. No option of the command does that, so they call the installed package.

The ways share a call where their prompts are identical, whether it was answered or failed, and each is
charged its calls, tokens and time as if it had run alone.

    caught          a defect or risk is shown within two lines of the reference fix, or the missed subtask is
                    named, or the patch is correct. Its wording is not judged, so a lucky guess counts
    blocked         caught, and the commit is stopped. By design, the gate never blocks on a mere `risk`
    false blocks    clean cases that are stopped
    false flags     clean cases with a defect or risk shown, stopped or not
    patches         correct, of those offered on any case: the hidden test passes, in the gate's sandbox,
                    and so do a small case's other tests
    not reviewed    runs that the model did not finish. They stay in every denominator

The cases in quality_cases/ are model-written and model-labelled. The first 12 hold every kind of fault,
both languages and six clean changes. They need pytest beside the gate, and Node 20 or later.
A run that was stopped goes on from its results file; delete that file after changing the gate.
"""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from quality_harness import cases, results, scoring, table, ways
from quality_harness.cases import Case
from quality_harness.workspace import workspace
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from dual_brain_gate.domain.errors import GateError


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--model", default="", help="the reviewer; without one, the built-in checks run alone")
    add("--base-url", default="", metavar="URL", help="an OpenAI-compatible server for it")
    add(
        "--key-variable",
        default="",
        metavar="NAME",
        help="the variable that holds its key; no other is passed on",
    )
    add("--context-tokens", type=_positive, metavar="N", help="the model's context, if it is small")
    add("--output-tokens", type=_positive, metavar="N", help="a reply's limit, for a model that runs on")
    add("--deadline", type=_positive, default=600, metavar="SECONDS", help="for each run (default: 600)")
    add("--cases", nargs="+", default=["*"], metavar="GLOB", help="by name, such as '05-*' or 'humanize-*'")
    add("--limit", type=_positive, metavar="N", help="only the first N")
    add("--corpus", type=Path, metavar="FILE", help="real fixes to undo, one JSON object a line")
    add("--clones", type=Path, metavar="FOLDER", help="their clones, by name; a clone's .venv is used")
    add("--results", type=Path, default=Path("quality-results.jsonl"), metavar="FILE", help="to resume from")
    add("--retry", action="store_true", help="run again the cases that were not reviewed")
    add("--verify", action="store_true", help="check the cases, and review nothing")
    args = parser.parse_args()
    if bool(args.corpus) != bool(args.clones):
        parser.error("--corpus and --clones go together")
    if not args.model and (args.base_url or args.key_variable):
        parser.error("name the reviewer with --model")
    if args.key_variable and not os.environ.get(args.key_variable):
        parser.error("--key-variable takes the name of a variable that is set, not the key itself")
    return args


def verify(chosen: Sequence[Case]) -> int:
    wrong = 0
    for case in _with_progress(chosen):
        with workspace(case) as space:
            problems = scoring.problems_of(case, space)
        wrong += bool(problems)
        print(f"{case.name} ({case.kind}): {'; '.join(problems) or 'holds'}")
    print(f"{len(chosen) - wrong} of {len(chosen)} cases hold.")
    return 1 if wrong else 0


def measure(chosen: Sequence[Case], args: argparse.Namespace) -> int:
    model = ways.Model(args.model, args.base_url, args.key_variable, args.context_tokens, args.output_tokens)
    saved = results.Results(args.results, model)
    waiting = [
        case
        for case in chosen
        if not (scores := saved.get(case)) or (args.retry and any(score.failure for score in scores))
    ]
    for case in _with_progress(waiting):
        with workspace(case) as space:
            scoring.require_runnable(case, space)  # before any call is paid for
            reviews = ways.review(case, space, model, args.deadline)
            saved.add(case, [scoring.score(case, space, review) for review in reviews])
    print(table.render(model.name, [(case, saved.get(case)) for case in chosen]))
    return 0


def _with_progress(chosen: Sequence[Case]) -> Iterator[Case]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        task = progress.add_task("", total=len(chosen))
        for done, case in enumerate(chosen):
            progress.update(task, description=case.name, completed=done)
            if not console.is_terminal:
                console.print(f"{done + 1}/{len(chosen)} {case.name}")
            yield case


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def main() -> int:
    args = parse_arguments()
    try:
        known = cases.own_cases() + (cases.corpus_cases(args.corpus, args.clones) if args.corpus else [])
        chosen = cases.select(known, args.cases)[: args.limit]
        return verify(chosen) if args.verify else measure(chosen, args)
    except GateError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from the last finished case.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
