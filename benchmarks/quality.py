"""Review quality: what a model catches, how often it cries wolf, and what that costs.

    python benchmarks/quality.py                    the built-in checks alone
    python benchmarks/quality.py --model NAME [--base-url URL] [--key-variable NAME] [--limit 12]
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
                    and so do the case's other tests
    not reviewed    runs that the model did not finish. They stay in every denominator

The cases in quality_cases/ are model-written and model-labelled. The first 12 hold every kind of fault,
both languages and six clean changes. They need pytest beside the gate, and Node 20 or later.
A run that was stopped goes on from its results file; delete that file after changing the gate.
"""

import argparse
import sys
from collections.abc import Sequence

from quality_harness import cases, command, scoring, ways
from quality_harness.cases import Case
from quality_harness.command import Model, Results, share
from quality_harness.scoring import Score
from quality_harness.ways import total
from scratch import print_table

_COLUMNS = (
    *("way", "faults caught", "and blocked", "false blocks", "false flags", "correct patches"),
    *("not reviewed", "calls", "tokens in", "tokens out", "seconds"),
)


def verify(chosen: Sequence[Case]) -> int:
    wrong = 0
    for case in command.with_progress(chosen):
        with cases.staged(case) as space:
            problems = scoring.problems_of(case, space)
        wrong += bool(problems)
        print(f"{case.name} ({case.kind}): {'; '.join(problems) or 'holds'}")
    print(f"{len(chosen) - wrong} of {len(chosen)} cases hold.")
    return 1 if wrong else 0


def measure(args: argparse.Namespace) -> int:
    chosen, model = command.select(cases.own_cases(), args), Model.of(args)
    if args.verify:
        return verify(chosen)
    saved = Results(args.results, Score, model.identity)
    for case in command.with_progress(saved.waiting(chosen, args.retry)):
        with cases.staged(case) as space:
            scoring.require_runnable(case, space)  # before any call is paid for
            reviews = ways.review(case, space, model, args.deadline)
            saved.add(case, [scoring.score(case, space, review) for review in reviews])

    scored = [(case, saved.get(case)) for case in chosen]
    names = [score.way for score in scored[0][1]]
    print(f"## Review quality: {model.name or 'no model'}")
    print(f"\nSmall cases (model-written and model-labelled): {len(chosen)}. Costs are totals.")
    print_table(_COLUMNS, (_summary(way, [(c, s[at]) for c, s in scored]) for at, way in enumerate(names)))
    by_case = ((case.name, case.kind, *(_outcome(case, s) for s in scores)) for case, scores in scored)
    print_table(("case", "kind", *names), by_case)
    command.print_failures(
        f"{c.name}, {s.way}: {s.failure}" for c, scores in scored for s in scores if s.failure
    )
    return 0


def _summary(way: str, scored: Sequence[tuple[Case, Score]]) -> tuple[str, ...]:
    scores = [score for _, score in scored]
    faulty = [score for case, score in scored if case.faulty]
    clean = [score for case, score in scored if not case.faulty]
    return (
        way,
        share([score.caught for score in faulty]),
        share([score.caught and score.blocked for score in faulty]),
        share([score.blocked for score in clean]),
        share([bool(score.alarms) for score in clean]),
        share([score.correct_patch for score in scores if score.offered_patch]),
        share([bool(score.failure) for score in scores]),
        *(f"{figure:,.0f}" for figure in total(score.cost for score in scores)),
    )


def _outcome(case: Case, score: Score) -> str:
    if case.faulty:
        words = ["caught" if score.caught else "missed"]
        words += ["blocked" if score.caught else "blocked for something else"] * score.blocked
    else:
        words = ["false block" if score.blocked else "false flag" if score.alarms else "quiet"]
    words += ["correct patch" if score.correct_patch else "wrong patch"] * score.offered_patch
    return ", ".join(words + ["not reviewed"] * bool(score.failure))


if __name__ == "__main__":
    parser = command.parser(__doc__, results="quality-results.jsonl")
    parser.add_argument("--verify", action="store_true", help="check the cases, and review nothing")
    sys.exit(command.run(parser, measure))
