"""The left brain may look again, say again what was unusable, and repair once."""

import re

import pytest

from tests.support.shop import BUGGY_CART, FAULTY_LINE, PROVING_TEST, edit, finding

MALFORMED = {"kind": "risk", "detail": "The words of a finding with no title.", "path": "shop/cart.py"}


def risk(title, quote="SHIPPING = 490"):
    return {"kind": "risk", "title": title, "path": "shop/cart.py", "quote": quote}


def reply(*findings, looks=(), **fields):
    lookups = [{"kind": "search", "query": query} for query in looks]
    return {"findings": list(findings), "lookups": lookups, **fields}


def titles(report):
    return {found["title"] for found in report["completed"] + report["flagged"]}


@pytest.fixture
def untested(shop):
    """For reviews that prove nothing."""
    shop.configure_user("test_budget: 0")
    return shop


def test_rounds_are_bounded_keep_their_findings_and_share_their_opening(shop, model):
    model.asks(lookups=[{"kind": "search", "query": "COUPONS"}])
    model.scripts["findings"] = [
        reply(finding(), looks=["COUPONS", "shipping"]),
        reply(risk("Second"), looks=["shipping", "discount"]),
        reply(risk("Third", "FREE_SHIPPING_FROM = 5000"), looks=["goods"]),
    ]

    report = shop.review()

    first, second, third = model.prompts("findings")
    assert (report["status"], titles(report)) == ("blocked", {finding()["title"], "Second", "Third"})
    assert second.startswith(first)
    assert third.startswith(second)
    assert re.findall(r"<data search: (\w+)>", third) == ["COUPONS", "shipping", "discount"]
    assert ["No further lookup" in prompt for prompt in (second, third)] == [False, True]


def test_asking_only_for_what_was_answered_ends_the_rounds(untested, model):
    model.scripts["findings"] = [reply(looks=["shipping"])]
    assert (untested.review()["status"], len(model.prompts("findings"))) == ("passed", 2)


@pytest.mark.parametrize(("setting", "calls"), [("rounds: 0", 2), ("depth: quick", 1)])
def test_without_rounds_no_lookup_is_offered_or_answered(untested, model, setting, calls):
    untested.configure(setting)
    model.scripts["findings"] = [reply(risk("Kept"), looks=["shipping"])]

    report = untested.review()

    assert (report["status"], titles(report), len(model.requests)) == ("passed", {"Kept"}, calls)
    assert "lookups" not in model.prompts("findings")[0]


def test_a_round_that_fails_loses_no_finding_and_is_no_pass(untested, model):
    model.scripts["findings"] = [reply(risk("Kept"), looks=["shipping"]), "Sorry."]
    report = untested.review()
    assert (report["status"], titles(report)) == ("not_reviewed", {"Kept"})


def test_a_subtask_that_a_later_round_finds_is_not_missing(untested, model):
    wanted = {"text": "Add coupons"}
    model.scripts["findings"] = [
        reply(looks=["shipping"], subtasks=[wanted, {"text": "Log each call"}]),
        reply(subtasks=[wanted | {"path": "shop/cart.py", "quote": "def discount(code):"}]),
    ]
    report = untested.review("--done", "--request", "Add coupons, and log each call")
    assert titles(report) == {"Not done: Log each call"}


@pytest.mark.parametrize("depth", ["full", "quick"])
def test_a_malformed_finding_is_asked_for_again_and_costs_the_others_nothing(untested, model, depth):
    model.scripts["findings"] = [reply(risk("Good"), MALFORMED, 7)]
    report = untested.review("--depth", depth)
    assert (report["status"], titles(report)) == ("not_reviewed", {"Good"})
    assert "entry 2, title" in report["failures"][0]
    assert [MALFORMED["detail"] in prompt for prompt in model.prompts("findings")] == [False, True]

    model.scripts["findings"] = [reply(risk("Mended", "FREE_SHIPPING_FROM = 5000"))]
    report = untested.review("--depth", depth)
    assert (report["status"], titles(report), report["usage"]["calls"]) == ("passed", {"Good", "Mended"}, 1)


def test_a_misquoted_finding_is_asked_for_once_more(untested, model):
    model.scripts["findings"] = [reply(risk("Odd", "no such line")), reply(risk("Odd"))]
    report = untested.review()
    assert (titles(report), report["dismissed"]) == ({"Odd"}, [])


@pytest.mark.slow
@pytest.mark.with_pytest
def test_a_repair_names_the_one_thing_that_went_wrong_with_that_output_alone(shop, model):
    breaking = edit("sum(price * count for price, count in items)", "500")
    model.finds(
        finding(title="Breaks another", edits=[breaking]),
        finding(title="Does not help", edits=[edit(FAULTY_LINE, f"{FAULTY_LINE} + 0")]),
        finding(title="Does not apply", edits=[edit("no such text", "x")]),
        finding(title="Does not load", test=f"import (\n{PROVING_TEST}"),
    )

    shop.review()

    said = dict(
        re.findall(r"(?s)\ntitle: (.*?)\n.*?what went wrong: (.*?)</data>", model.prompts("findings")[1])
    )
    outputs = {
        title: re.findall(r"500 == 600|-200 == 0|SyntaxError", text)[:1] for title, text in said.items()
    }
    assert outputs == {
        "Breaks another": ["500 == 600"],
        "Does not help": ["-200 == 0"],
        "Does not apply": [],
        "Does not load": ["SyntaxError"],
    }
    assert "-200" not in said["Breaks another"]


def test_reasons_and_adopted_rules_reach_the_reviewer_and_the_ruling(shop, model):
    model.finds(risk("Shipping is a magic number"))
    shop.gate("reject", shop.review()["flagged"][0]["id"], "--why", "Finance sets it by decree")
    shop.write(
        {
            ".dual-brain/RULES.md": "## Hot\n- [rule] Never round twice.\n## Archived\n- [rule] Floats.\n",
            ".dual-brain/MEMORY.md": "## Hot\n- [constraint] Refunds go by post.\n",
        }
    )
    model.requests.clear()
    model.finds(finding(), risk("Why 490?", "490\n\n\ndef discount"))

    shop.review()

    for prompt in (model.prompts("findings")[0], *model.prompts("rulings")):
        assert all(text in prompt for text in ("by decree", "Never round twice.", "Refunds go by post."))
        assert "Floats" not in prompt
    assert len(model.prompts("rulings")) == 1


def test_three_strikes_count_by_meaning_across_slugs_and_files(untested, model):
    def warn(number, **fields):
        def answer(request):
            earlier = re.findall(r"(?m)^- ([0-9a-f]{8}) \(", request["messages"][-1]["content"])
            found = {
                "kind": "risk",
                "title": f"Wording {number}",
                "path": f"part{number}.pl",
                "quote": "x = 1",
            }
            return reply(found | {"pattern": f"slug-{number}", "repeats": "".join(earlier[:1])} | fields)

        untested.git("reset", "-q")
        untested.stage({f"part{number}.pl": "x = 1\ny = 2\n"})
        model.scripts["findings"] = [answer]
        return untested.review("--force", "--depth", "quick", "--request", str(fields))

    said = [
        untested.gate("reject", warn(n)["flagged"][0]["id"], "--why", "We like it").text for n in range(3)
    ]

    assert ["Silenced `slug-0`" in text for text in said] == [False, False, True]
    assert "We like it" not in model.prompts()[1]
    assert (warn(3)["flagged"], "We like it" in model.prompts()[-1]) == ([], True)
    assert titles(warn(4, repeats="")) == {"Wording 4"}


def test_a_rejected_finding_stays_rejected_under_another_quote_and_slug(untested, model):
    model.finds(risk("Unknown coupons pass", "if code is None:") | {"pattern": "one"})
    rejected = untested.review()["flagged"][0]["id"]
    untested.gate("reject", rejected, "--why", "That is meant")
    model.finds(risk("Typos are free", "COUPONS.get(") | {"pattern": "two", "repeats": f"`{rejected}`"})
    assert titles(untested.review()) == set()

    untested.stage({"shop/cart.py": BUGGY_CART.replace("code is None", "not code")})
    assert titles(untested.review("--force")) == {"Typos are free"}
