"""What a review is shown of the memory, and what it gives back."""

from datetime import date

from tests.memory.helpers import LINES, MEMORY, PATH, ago, id_in, ids, listed, remark, tiers

TIERED = f"""
    ## Hot Memory
    - [decision][refs:1][last_referenced:{ago(9)}][last_verified:{ago(9)}] Timestamps are in UTC.
    ## Warm Memory
    - [constraint][refs:0] Coupons never stack.
    - [decision] Avatars are resized on upload.
    ## Cold Memory
    - [decision] A coupon expires at midnight.
    ## Archived Decisions
    - [superseded] Coupons were a percentage of the subtotal.
    - [rejected] Free shipping above a threshold was rejected.
    - [rejected] Shipping by drone was too noisy for neighbours.
"""


def item(project, words):
    return next(each for each in listed(project)["items"] if words in each["text"])


def test_each_tier_reaches_the_reviewer_in_its_own_way(notes, model):
    notes.write({MEMORY: TIERED})
    model.asks(lookups=[{"kind": "memory", "query": "expiry midnight"}])

    notes.review()

    right, left = model.prompts()
    for shown in ("in UTC", "never stack", "Free shipping above"):
        assert shown in right
    for hidden in ("Avatars", "a percentage", "drone"):
        assert hidden not in right + left
    assert "expires at midnight" not in right
    assert "expires at midnight" in left


def test_a_revived_idea_is_quoted_and_only_what_shaped_the_review_is_counted_once(notes, model):
    notes.write({MEMORY: TIERED})
    model.scripts["questions"] = [
        lambda r: {"questions": [{"text": "Two?", "memory_ids": [id_in(r, "stack")]}]}
    ]
    model.scripts["findings"] = [
        lambda r: {
            "findings": [
                remark(0, kind="design", memory_ids=[id_in(r, "Free shipping")]),
                remark(1, quote="not in the file", memory_ids=[id_in(r, "UTC")]),
            ]
        }
    ]
    before = notes.state()

    report = notes.review()
    assert notes.state() == before
    asked = len(model.requests)
    notes.review()
    assert "Updated the refs and dates of 2 items" in notes.gate("memory", "sync").out
    notes.review()

    assert "up to date" in notes.gate("memory", "sync").out
    assert len(model.requests) == asked  # new counts and dates did not change the cache key
    assert '"Free shipping above a threshold was rejected."' in report["flagged"][0]["detail"]
    today = date.today().isoformat()
    facts = {words: item(notes, words) for words in ("stack", "Free shipping", "UTC")}
    assert {
        words: (each["refs"], each["last_referenced"], each["last_verified"]) for words, each in facts.items()
    } == {
        "stack": (1, today, None),
        "Free shipping": (1, today, today),
        "UTC": (1, ago(9), ago(9)),
    }


def contradict(model, words, path="README.md", quote="A shop."):
    check = {"holds": False, "path": path, "quote": quote}
    model.scripts["findings"] = [
        lambda r: {"findings": [], "memory_checks": [check | {"id": id_in(r, words)}]}
    ]


def test_a_stale_item_never_blocks_and_sync_archives_it(notes, model):
    notes.write({MEMORY: TIERED})
    contradict(model, "never stack")

    report = notes.review("--fail-on", "high")

    assert report["status"] == "passed"
    assert 'stale, since the code contradicts it: "Coupons never stack."' in report["flagged"][0]["title"]
    assert "Archived (the code contradicts it)" in notes.gate("memory", "sync").out
    assert tiers(notes)["Coupons never stack."] == "archived"


def test_an_item_stays_when_the_user_rejects_that_it_is_stale(notes, model):
    notes.write({MEMORY: TIERED})
    contradict(model, "never stack")

    notes.gate("reject", *ids(notes.review()), "--why", "The rule holds.")
    notes.gate("memory", "sync")

    assert tiers(notes)["Coupons never stack."] == "warm"


def test_a_change_that_goes_against_an_item_does_not_archive_it(notes, model):
    notes.write({MEMORY: TIERED})
    contradict(model, "never stack", PATH, LINES[0])
    notes.review()

    assert "Kept (only a change under review contradicts it)" in notes.gate("memory", "sync").out
    assert tiers(notes)["Coupons never stack."] == "warm"


def test_a_branch_cannot_change_the_memory_of_its_own_review(project, model):
    project.commit({MEMORY: "## Hot\n- From the base.\n"})
    project.git("switch", "-qc", "work")
    project.commit({MEMORY: "## Hot\n- From the branch.\n", PATH: "\n".join(LINES * 4)})

    project.review("--base", "main")

    assert "From the base." in model.prompts()[0].partition("<data change")[0]
    assert "From the branch." not in model.prompts()[0].partition("<data change")[0]


def test_a_huge_memory_gives_a_bounded_brief_with_the_best_match_in_it(notes, model):
    hot = "".join(f"- Region {number} has its own warehouse.\n" for number in range(400))
    warm = "".join(f"- Coupon batch {number} was printed on paper.\n" for number in range(2000))
    notes.write({MEMORY: f"## Hot\n{hot}## Warm\n{warm}- A LOYAL coupon gives no discount on shipping.\n"})

    report = notes.review()

    recalled = model.prompts()[0].partition("<data memory>")[2].partition("</data>")[0]
    assert "A LOYAL coupon" in recalled
    assert 6000 < len(recalled) < 12000
    assert any("Hot Memory is too long" in note for note in report["notes"])


def test_a_conflicted_memory_is_left_out_and_stops_neither_a_commit_nor_a_rejection(notes, model):
    notes.write({MEMORY: "<<<<<<< HEAD\n- Ours.\n=======\n>>>>>>> other\n"})
    model.finds(remark(0))

    report = notes.review()
    rejected = notes.gate("reject", *ids(report), "--why", "Intended.")

    assert report["status"] == "passed"
    assert any("merge conflict marker" in note for note in report["notes"])
    assert rejected.code == 0
    assert "merge conflict marker" in rejected.out
    assert notes.review()["flagged"] == []


def test_personal_data_that_was_typed_into_the_file_is_not_sent(notes, model):
    notes.write({MEMORY: "## Hot\n- Ask ops.lead@example.org before a refund.\n"})

    notes.review()

    assert "Ask (removed: email address) before a refund." in model.prompts()[0]


def test_done_shows_each_subtask_and_its_decisions_are_recorded_by_sync(notes, model):
    subtasks = [{"text": "Charge shipping", "path": PATH, "quote": LINES[0]}, {"text": "Send a receipt"}]
    model.finds(subtasks=subtasks, decisions=["Shipping is a flat fee."])

    report = notes.review("--done", "--request", "Charge shipping and send a receipt.")

    assert [(claim["claim"], claim["evidence"]) for claim in report["confirmed"]] == [
        ("Done: Charge shipping", LINES[0])
    ]
    assert [finding["title"] for finding in report["flagged"]] == ["Not done: Send a receipt"]
    assert not (notes.root / MEMORY).exists()
    assert "Recorded a decision" in notes.gate("memory", "sync").out
    assert tiers(notes) == {"Shipping is a flat fee.": "warm"}
    notes.gate("memory", "forget", "flat fee")
    notes.gate("memory", "sync")
    assert tiers(notes) == {}


def test_done_takes_neither_silence_nor_a_todo_for_completion(notes, model):
    options = ("--done", "--request", "Send a receipt.")
    assert "was not checked: the reviewer listed no subtasks" in str(notes.review(*options)["notes"])

    notes.stage({"receipt.c": "// TODO: send a receipt\n"})
    model.finds(
        subtasks=[{"text": "Send a receipt", "path": "receipt.c", "quote": "// TODO: send a receipt"}]
    )
    assert [found["title"] for found in notes.review(*options)["flagged"]] == ["Not done: Send a receipt"]


def test_the_decisions_of_a_blocked_change_wait(notes, model):
    model.finds(remark(0, kind="correctness", severity="high"), decisions=["Shipping is a flat fee."])
    options = ("--done", "--request", "Charge shipping.", "--fail-on", "high")

    blocked = notes.review(*options)
    notes.gate("reject", *ids(blocked), "--why", "Intended.")
    assert tiers(notes) == {}

    assert notes.review(*options)["status"] == "passed"
    notes.gate("memory", "sync")
    assert tiers(notes) == {"Shipping is a flat fee.": "warm"}


def test_a_rejected_finding_does_not_count_as_a_reference(notes, model):
    notes.write({MEMORY: TIERED})
    model.scripts["findings"] = [lambda r: {"findings": [remark(0, memory_ids=[id_in(r, "stack")])]}]

    notes.gate("reject", *ids(notes.review()), "--why", "They do not stack here.")

    assert item(notes, "stack")["refs"] == 0


def test_an_architectural_change_is_asked_about_like_a_plan(project, model):
    project.commit({"requirements.txt": "flask\n"})
    project.stage({"requirements.txt": "flask\nredis\n"})
    model.finds(decisions=["Sessions live in Redis."])

    assert project.review()["decision"]["rule"] == "architecture"

    assert all("what alternative is simpler" in prompt for prompt in model.prompts())
    project.gate("memory", "sync")
    assert tiers(project) == {"Sessions live in Redis.": "warm"}
