"""The time of a review, and the size of its brief, as the memory grows from 100 to 10,000 items.

The same 30-line change is reviewed with nothing cached: against an instant stand-in whose right brain asks
for one memory lookup, and with no model, where recall is a larger share of the run. The items are generated
from a seed. One of them concerns the change more than any other, and must reach the brief.
"""

import argparse
import json
import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import sample
from scratch import GATE, Run, Scratch, count, median, print_table, progress
from stand_in import Json, StandIn

NEEDLE = "A LOYAL coupon gives no discount on shipping."
SUBJECTS = (
    "invoice",
    "coupon",
    "warehouse",
    "avatar",
    "webhook",
    "ledger",
    "tenant",
    "cart",
    "export",
    "locale",
)
PREDICATES = (
    "is validated by",
    "is cached beside",
    "is never written before",
    "is retried after",
    "is owned by",
)
SYLLABLES = ("ka", "lo", "mi", "ner", "os", "pra", "qui", "rus", "ta", "ven", "wo", "zil")
HOT_ITEMS = 15


def memory(size: int) -> str:
    """Half Warm, the rest Cold and Archived; its vocabulary grows with its size, as a real one's does."""
    chance = random.Random(size)

    def item(kind: str) -> str:
        first, second = ("".join(chance.choices(SYLLABLES, k=4)) for _ in range(2))
        words = (first, chance.choice(SUBJECTS), chance.choice(PREDICATES), "the", chance.choice(SUBJECTS))
        tags = f"[{kind}][refs:{chance.randrange(3)}][last_referenced:2026-05-30][last_verified:2026-05-30]"
        return f"- {tags} Each {' '.join(words)} service, because `{second}` depends on it.\n"

    warm, cold = size // 2 - 1, size // 4
    tiers = {
        "Hot Memory": ("decision", HOT_ITEMS),
        "Cold Memory": ("decision", cold),
        "Archived Decisions": ("rejected", size - HOT_ITEMS - warm - cold - 1),
        "Warm Memory": ("constraint", warm),
    }
    sections = (f"## {name}\n" + "".join(item(kind) for _ in range(n)) for name, (kind, n) in tiers.items())
    return "".join(sections) + f"- [decision] {NEEDLE}\n"


def answer(request: Json) -> str:
    if request["response_format"]["json_schema"]["name"] == "questions":
        return json.dumps({"questions": [], "lookups": [{"kind": "memory", "query": "ledger export"}]})
    return json.dumps({"findings": []})


def review(scratch: Scratch, server: StandIn, with_model: bool) -> Run:
    scratch.forget_reviews()
    server.begin(answer)
    run = scratch.measure((GATE, "run", "--format", "json"), server.gate_env if with_model else {})
    if run.code or (with_model and not all(NEEDLE in prompt for prompt in server.prompts or [""])):
        sys.exit(f"The review should pass, with the planted item in its brief.\n{run.out}{run.err}")
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=count, default=7, help="each figure is the median of this many")
    rounds, server = parser.parse_args().rounds, StandIn()
    runs: dict[tuple[int, bool], list[Run]] = defaultdict(list)
    briefs = {}
    with tempfile.TemporaryDirectory() as folder:
        scratches = {size: Scratch(Path(folder, str(size))) for size in (100, 10_000)}
        for size, scratch in scratches.items():
            scratch.commit(sample.BASE | {".dual-brain/MEMORY.md": memory(size)})
            scratch.stage({sample.PATH: sample.THIRTY_LINES_ADDED})
            review(scratch, server, with_model=True)  # unmeasured, so that the gate has its bytecode
            briefs[size] = max(map(len, server.prompts))
        for number in range(1, rounds + 1):
            progress(f"round {number} of {rounds}")
            for size, scratch in scratches.items():
                for with_model in (True, False):
                    runs[size, with_model].append(review(scratch, server, with_model))
    rows = []
    for with_model, name in ((True, "with a model"), (False, "with no model")):
        small, large = (median(runs[size, with_model]) for size in scratches)
        rows.append((f"{name}, s", small.seconds, large.seconds))
        rows.append((f"{name}, CPU s", small.cpu_seconds, large.cpu_seconds))
    table = [(name, f"{a:.2f}", f"{b:.2f}", f"{b / a:.2f}") for name, a, b in rows]
    first, second = briefs.values()
    table.append(("largest prompt, characters", f"{first:,}", f"{second:,}", f"{second / first:.2f}"))
    print_table(("review", "100 items", "10,000 items", "ratio"), table)


if __name__ == "__main__":
    main()
