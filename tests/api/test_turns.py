"""A turn's review, and the commit that follows it."""

import json
import re
import shutil
import sys

import pytest

from tests.llm.helpers import source
from tests.support import shop
from tests.support.agents import TOKEN, Conversation
from tests.support.project import GATE


@pytest.fixture
def agent(project, model):
    project.configure("depth: quick\ntest_budget: 0\n")
    project.commit({"README": "Sums."})
    return Conversation(project)


def commit_hook(project, *paths):
    project.git("add", "--", *paths)
    return project.review("--hook")


@pytest.mark.with_pytest
def test_a_finding_is_open_until_its_test_passes_and_no_model_is_asked_again(project, model, agent):
    project.commit(shop.BASE)
    model.finds(shop.finding())
    sent_back = agent.turn("Add coupons.", {"shop/cart.py": shop.BUGGY_CART})
    assert shop.PROVING_TEST.strip() in sent_back["reason"]
    assert f"+{shop.FIXED_LINE}" in sent_back["reason"]
    assert len(sent_back["reason"].split()) < 300
    calls = len(model.requests)

    more_tests = shop.PROVING_TEST + "".join(f"\n\ndef test_{n}():\n    assert {n}\n" for n in range(9))
    project.write({"shop/cart.py": shop.FIXED_CART, "tests/test_coupon.py": more_tests})
    assert "Fixed: A coupon" in agent.stop()["systemMessage"]
    shutil.rmtree(project.root / ".git/dual-brain/tasks")  # as after many other commits
    report = commit_hook(project, "shop")

    assert (report["status"], report["decision"]["rule"]) == ("skipped", "reviewed")
    assert any("Fixed: A coupon" in each["claim"] for each in report["confirmed"])
    assert len(model.requests) == calls
    (review,) = (project.root / ".git/dual-brain/turn-reviews").iterdir()
    assert list(json.loads(review.read_text())["steps"]) == ["shop/cart.py"]  # the tests outgrew the fix


def test_after_two_returns_the_user_is_told(project, agent):
    first = agent.turn("Add the key.", {"key.pl": f'key = "{TOKEN}"'})
    agent.prompt(f"<hook_prompt>{first['reason']}</hook_prompt>")  # no new request, so no new count

    assert "will not ask again" in agent.stop()["reason"]
    last = agent.stop()
    assert list(last) == ["systemMessage"]
    assert "blocks the commit" in last["systemMessage"]
    assert agent.stop() is None


def test_several_turns_cover_a_commit_of_part_of_the_working_tree(project, model, agent):
    project.write({"mine.pl": source(30)})
    agent.turn("One.", {"sums.pl": source(12), "other.pl": source(13)})
    assert agent.turn("Two, a small one.", {"sums.pl": source(13)}) is None
    agent.turn("Three.", {"sums.pl": source(26)})
    assert len(model.requests) == 2
    assert "Two, a small one.\n\nThree." in model.prompts()[1]
    assert "One." not in model.prompts()[1]
    assert not any("mine.pl" in prompt for prompt in model.prompts())

    assert commit_hook(project, "sums.pl")["decision"]["rule"] == "reviewed"
    assert len(model.requests) == 2
    assert commit_hook(project, "mine.pl")["status"] == "passed"
    assert "mine.pl" in model.prompts()[2]


def test_what_the_user_wrote_before_the_turn_in_the_same_file_is_reviewed_at_the_commit(
    project, model, agent
):
    project.write({"sums.pl": source(12)})
    agent.turn("More.", {"sums.pl": source(24)})

    assert commit_hook(project, "sums.pl")["status"] == "passed"
    assert len(model.requests) == 2


def test_a_turn_that_was_not_reviewed_says_so_and_covers_nothing(project, model, agent):
    model.intercept = lambda handler, request: handler.reply(401, {"error": {"message": "No."}})
    assert "NOT REVIEWED" in agent.turn("Sum.", {"sums.pl": source(12)})["systemMessage"]
    model.intercept = lambda handler, request: False

    assert commit_hook(project, "sums.pl")["status"] == "passed"


def test_a_commit_within_the_turn_has_the_request_and_is_not_reviewed_twice(project, model, agent):
    agent.prompt("Sum them, and commit.")
    project.write({"sums.pl": source(12)})
    assert commit_hook(project, "sums.pl")["author"] == "gpt-5.1-codex"
    project.commit({"sums.pl": source(12)})

    assert agent.stop() is None
    assert ["Sum them, and commit." in prompt for prompt in model.prompts()] == [True]


def test_a_commit_that_no_hook_saw_is_the_turns_work_and_a_checkout_is_not(project, model, agent):
    project.git("checkout", "-qb", "theirs")
    project.stage({"theirs.pl": source(20)})
    project.git("commit", "-qm", "Theirs", "--date=2020-01-01T00:00:00")
    project.git("checkout", "-q", "main")
    agent.prompt("Go on from their branch.")
    project.git("checkout", "-q", "theirs")
    project.commit({"sums.pl": source(12)})
    agent.stop()

    (prompt,) = model.prompts()
    assert "sums.pl" in prompt
    assert "theirs.pl" not in prompt


def test_an_interrupted_turn_is_reviewed_with_the_next_even_after_git_gc(project, model, agent):
    agent.prompt("Sum them.")
    project.write({"sums.pl": source(12)})
    agent.prompt("Never mind the tests.")
    project.git("gc", "-q", "--prune=now")

    assert "passed" in agent.stop()["systemMessage"]
    assert "Sum them.\n\nNever mind the tests." in model.prompts()[0]


def test_a_turn_that_changed_nothing_hashes_nothing_and_loads_no_heavy_library(project, model, agent):
    project.write({"notes.txt": "Mine.", "dump.sql": b"x" * (2**21 + 1)})
    project.git("init", "-q", "nested")
    assert agent.prompt("What is a sum?") is None
    assert project.shell("git", "cat-file", "-e", project.git("hash-object", "dump.sql")).code

    event, env = (
        json.dumps(agent.common | {"hook_event_name": "Stop"}),
        {"GIT_TRACE": str(project.tmp / "git")},
    )
    result = project.shell(
        sys.executable, "-X", "importtime", GATE, "agent-hook", "codex", stdin=event, env=env
    )

    assert result.out == ""
    assert re.findall(r"built-in: git (\S+)", (project.tmp / "git").read_text()) == [
        "rev-parse",
        "ls-files",
        "cat-file",
    ]
    assert not re.search(r"openai|pydantic|rich|yaml|tree_sitter|sqlite3|pipeline", result.err)


def test_a_secret_in_the_prompt_is_neither_kept_nor_sent(project, model, agent):
    agent.turn(f"Sum them. Use {TOKEN}", {"sums.pl": source(12)})

    kept = [path.read_bytes() for path in (project.root / ".git/dual-brain").rglob("*") if path.is_file()]
    assert TOKEN.encode() not in b"".join(kept)
    assert "Sum them. Use" in model.prompts()[0]
    assert TOKEN not in model.prompts()[0]
