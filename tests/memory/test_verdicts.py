"""Accepting and rejecting, what the gate learns from it, and how a team shares that."""

import os
import select
import subprocess

import pytest

from dual_brain_gate.api.findings import rejections_added
from dual_brain_gate.git import changes
from dual_brain_gate.git.repository import Repository
from tests.memory.helpers import LINES, MEMORY, PATH, RULES, ids, listed, remark, tiers
from tests.support.project import GATE
from tests.support.shop import BUGGY_CART, FAULTY_LINE, finding

LOCAL_HOOK = """
    repos:
      - repo: local
        hooks:
          - {id: gate, name: gate, entry: dual-brain-gate run --hook, language: system, pass_filenames: false}
"""


def test_a_rejection_unblocks_at_once_under_pre_commit_and_is_on_the_record(shop, model):
    shop.git("reset", "-q")
    shop.commit({".pre-commit-config.yaml": LOCAL_HOOK, MEMORY: "- Twice.\n- Twice.\n"})
    shop.git("add", "shop")
    assert shop.shell("pre-commit", "install").code == 0
    model.finds(finding())
    [blocker] = ids(shop.review(), "completed")

    assert "no longer blocks" in shop.gate("reject", blocker, "--why", "Credit is intended.").out
    committed = shop.shell("git", "commit", "-m", "Add coupons")

    assert committed.code == 0, committed.text
    assert "Stashing unstaged files" in committed.text
    assert len(model.prompts("findings")) == 1
    [rejected] = listed(shop, "--silenced")["rejected"]
    assert (rejected["id"], rejected["who"], rejected["why"]) == (blocker, "Test", "Credit is intended.")


def test_a_rejection_holds_while_its_function_stays_and_can_be_withdrawn(shop, model):
    model.finds(finding(kind="risk", test=""))
    [rejected] = ids(shop.review())
    shop.gate("reject", rejected, "--why", "Intended.")
    shop.stage({"shop/cart.py": "import os\n" + BUGGY_CART})
    assert ids(shop.review("--force")) == []

    shop.gate("memory", "restore", rejected)
    assert ids(shop.review("--force")) == [rejected]

    shop.gate("reject", rejected, "--why", "Intended.")
    shop.stage({"shop/cart.py": BUGGY_CART.replace(FAULTY_LINE, f"items = list(items)\n    {FAULTY_LINE}")})
    assert ids(shop.review("--force")) == [rejected]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("reject", "ID"), "needs its reason"),
        (("reject", "ID", "--why", " "), "needs its reason"),
        (("reject", "ID", "nonsense", "--why", "No."), "No recent finding has the id 'nonsense'"),
        (("accept",), "Name the findings"),
    ],
)
def test_a_bad_verdict_records_nothing(notes, model, arguments, message):
    model.finds(remark(0))
    [known] = ids(notes.review())

    result = notes.gate(*(known if word == "ID" else word for word in arguments))

    assert result.code == 2
    assert message in result.err
    assert listed(notes, "--silenced")["rejected"] == []


def test_three_different_rejections_silence_a_pattern_until_it_is_restored(notes, model):
    model.finds(*map(remark, range(4)))
    first, second, third, fourth = ids(notes.review())
    for same in (first, first, second):
        assert "Silenced" not in notes.gate("reject", same, "--why", "It is named.").out

    assert "Silenced `magic-number`" in notes.gate("reject", third, "--why", "It is named.").out
    result = notes.gate("run", "--force")

    assert "4 dismissed, 1 of them silenced" in result.text
    assert "do not report them: magic-number" in model.prompts()[-1]
    assert "Remark 3" in notes.gate("report", "--dismissed").out
    assert listed(notes)["silenced"] == [{"pattern": "magic-number", "rejections": [first, second, third]}]
    assert notes.gate("memory", "restore", "magic-number").code == 0
    assert ids(notes.review("--force")) == [fourth]


def test_a_proven_finding_of_a_silenced_pattern_still_blocks(shop, model):
    model.finds(*(remark(number, path="shop/cart.py") for number in range(3)))
    shop.gate("reject", *ids(shop.review()), "--why", "They are named.")
    model.finds(finding(pattern="magic-number"))

    assert shop.review()["status"] == "blocked"


def test_apply_counts_as_accept_and_writes_no_file_of_its_own(shop, model):
    model.finds(finding())
    shop.review()

    shop.gate("apply")

    assert shop.git("status", "--porcelain").split("\n") == ["M  shop/cart.py", "A  tests/test_coupon.py"]
    assert shop.gate("stats", "--format", "json").json["accepted"] == 1
    assert "Wrote 1 verdict" in shop.gate("memory", "sync").out


def test_three_acceptances_write_one_rule_which_stays_as_the_user_leaves_it(notes, model):
    model.finds(*map(remark, range(4)))
    first, second, third, fourth = ids(notes.review())
    notes.gate("accept", first, second)
    assert not (notes.root / RULES).exists()

    assert "Wrote a prevention rule for `magic-number`" in notes.gate("accept", third).out
    assert f"check for magic number. Reviews caught: Remark 0 ({PATH}); Remark 1" in notes.read(RULES)

    notes.write({RULES: notes.read(RULES).replace("check for magic number", "name every number")})
    notes.gate("accept", fourth)
    [rule] = listed(notes)["rules"]
    assert "name every number" in rule["text"]
    notes.gate("memory", "forget", rule["id"])
    notes.gate("memory", "sync")
    assert listed(notes)["rules"] == []


def test_what_is_confirmed_in_three_commits_is_kept(project, model):
    claims = ["Empty carts are handled", "An empty cart is handled", "Handles the empty cart"]
    for number, claim in enumerate(claims):
        assert listed(project)["rules"] == []
        project.stage({f"part{number}.sql": "\n".join(LINES * 4)})
        model.finds(confirmed=[{"claim": claim, "path": f"part{number}.sql", "quote": LINES[0]}])
        project.review()
        project.git("commit", "-qm", "Work")
        project.gate("memory", "sync")

    assert [(rule["type"], rule["text"]) for rule in listed(project)["rules"]] == [("strength", claims[-1])]


def test_a_clone_learns_from_tracked_files_but_a_branch_cannot_relax_its_own_review(notes, model):
    model.finds(*map(remark, range(3)))
    notes.gate("reject", *ids(notes.review()), "--why", "They are named.")
    notes.git("switch", "-qc", "work")
    notes.git("add", "--all")
    notes.git("commit", "-qm", "Coupons, and verdicts")
    model.finds(*map(remark, range(4)))
    assert ids(notes.review("--base", "main")) == []  # the user's own verdicts
    clone = notes.tmp.parent / "clone"
    notes.git("clone", "-q", ".", str(clone))

    assert len(ids(notes.review("--base", "origin/main", cwd=clone))) == 4

    repo = Repository(clone, notes.env)
    added = rejections_added(repo, changes.between(repo, "origin/main", "HEAD"))
    assert [(each.title, each.who, each.why) for each in added] == [
        (f"Remark {n}", "Test", "They are named.") for n in range(3)
    ]
    (clone / "more.sql").write_text("\n".join(LINES * 4))
    notes.git("-C", str(clone), "add", "more.sql")
    notes.git("-C", str(clone), "commit", "-qm", "More")
    model.finds(remark(0, path="more.sql"))
    assert notes.review("--base", "HEAD^", cwd=clone)["dismissed"][0]["why"].startswith("silenced")


def test_two_branches_that_both_learn_merge_without_a_conflict(notes, model):
    notes.gate("memory", "add", "Prices are whole cents.")
    notes.git("add", "--all")
    model.finds(*map(remark, range(3)))
    found = ids(notes.review())
    notes.git("commit", "-qm", "Coupons")
    for branch, rejected in (("left", found[:2]), ("right", found[2:])):
        notes.git("switch", "-qc", branch, "main")
        notes.gate("reject", *rejected, "--why", "It is named.")
        notes.gate("memory", "add", f"Decided on the {branch}.")
        notes.git("add", "--all")
        notes.git("commit", "-qm", branch)

    notes.git("merge", "-q", "--no-edit", "left")

    clone = notes.tmp.parent / "clone"
    notes.git("clone", "-q", ".", str(clone))
    assert "magic-number: rejected 3 times" in notes.gate("memory", "list", cwd=clone).out
    assert len(tiers(notes)) == 3


@pytest.mark.parametrize("content", ["<<<<<<< HEAD", "[]", '{"format": 2, "verdict": "reject", "time": 1}'])
def test_an_unreadable_verdict_is_ignored_with_a_note(notes, content):
    notes.write({".dual-brain/verdicts/odd.json": content})

    report = notes.review()

    assert report["status"] == "passed"
    assert any("Ignored .dual-brain/verdicts/odd.json" in note for note in report["notes"])


def test_the_keyboard_walk_on_a_terminal(notes, model):
    pty = pytest.importorskip("pty")
    model.finds(*map(remark, range(4)))
    first, second, *_ = ids(notes.review())
    keyboard, screen = pty.openpty()
    process = subprocess.Popen([GATE, "accept"], cwd=notes.root, env=notes.env, stdin=screen, stdout=screen)
    os.write(keyboard, b"x\na\nr\nIt is named.\ns\nq\n")

    assert process.wait(60) == 0

    shown = ""
    while select.select([keyboard], [], [], 0.1)[0]:
        shown += os.read(keyboard, 65536).decode()
    os.close(keyboard)
    os.close(screen)
    for expected in ("Finding 4 of 4", LINES[0], f"Accepted {first}", f"Rejected {second}"):
        assert expected in shown
    stats = notes.gate("stats", "--format", "json").json
    assert (stats["accepted"], stats["rejected"]) == (1, 1)
