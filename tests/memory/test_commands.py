"""The `memory` commands, compaction and corrections."""

import shlex

import pytest

from dual_brain_gate.memory import editing
from dual_brain_gate.memory.privacy import scrub
from tests.memory.helpers import MEMORY, RULES, ago, id_in, listed, tiers

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def test_words_without_quotes_name_one_item(project):
    for text in ("Gift vouchers last a year.", "Refunds take a week."):
        project.gate("memory", "add", text)
    assert project.gate("memory", "forget", "last", "a", "year").text.count("Forgot") == 1
    assert "Refunds" in project.gate("memory", "list").text


def test_add_search_and_forget(project):
    assert "Nothing is remembered" in project.gate("memory").out
    project.gate("memory", "add", "Prices are whole cents.", "--tier", "hot")
    project.gate("memory", "add", "[RFC 3339] for all dates.", "--type", "constraint", "--tier", "cold")
    assert "Already remembered" in project.gate("memory", "add", "prices are  whole cents").out

    [found] = project.gate("memory", "search", "pricing", "--format", "json").json["items"]
    assert found["text"] == "Prices are whole cents."
    assert "RFC 3339" in project.gate("memory", "search", "date").out
    assert f"- [decision][refs:0][last_referenced:{ago(0)}] Prices are whole cents.\n" in project.read(MEMORY)

    project.gate("memory", "forget", found["id"][:6], "--archive")
    assert tiers(project)["Prices are whole cents."] == "archived"
    project.gate("memory", "add", "Prices are whole cents.")
    assert listed(project)["items"][0].items() >= {"tier": "warm", "type": "decision"}.items()
    project.gate("memory", "forget", found["id"])
    assert "cents" not in project.read(MEMORY)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("memory", "forget", "first", "m0000"), "no item fits 'm0000'"),
        (("memory", "forget", "rule"), "2 items fit"),
        (("memory", "add", " "), "nothing to remember"),
        (("memory", "restore", "off-by-one"), "neither a silenced pattern"),
        (("correct", ""), "is empty"),
    ],
)
def test_bad_input_changes_nothing(project, command, message):
    project.write({MEMORY: "- The first rule.\n- The second rule.\n"})
    before = project.state()

    result = project.gate(*command)

    assert (result.code, project.state()) == (2, before)
    assert message in result.err


def test_compaction_moves_merges_and_archives_and_says_so(project):
    text = f"""
        ## Hot Memory
        - [decision][refs:9][last_referenced:{ago(120)}] Idle.
        - [decision][refs:9][last_referenced:{ago(120)}][last_verified:{ago(5)}] Verified.
        - [decision][pinned][last_referenced:{ago(900)}] Pinned.
        - Undated.
        ## Warm Memory
        - [decision][refs:3][last_referenced:{ago(1)}] Busy.
        - [decision][refs:1][last_referenced:{ago(400)}][ticket:7] Ancient.
        - [decision][refs:1] Use floats.
        - [decision][refs:2] use floats
        - [decision] Do not use floats.
        - [superseded] Replaced.
        ## Cold Memory
        - [decision][refs:1][last_referenced:{ago(2)}] Revived.
    """
    project.write({MEMORY: text})

    said = project.gate("memory", "sync").out.splitlines()

    assert tiers(project) == {
        **dict.fromkeys(["Verified.", "Pinned.", "Undated.", "Busy."], "hot"),
        **dict.fromkeys(["Idle.", "Use floats.", "Do not use floats.", "Revived."], "warm"),
        "Ancient.": "cold",
        "Replaced.": "archived",
    }
    assert sorted(line.split()[-1] for line in said) == [
        "Ancient.",
        "Busy.",
        "Idle.",
        "Replaced.",
        "Revived.",
        "floats.",
    ]
    assert "[ticket:7] Ancient." in project.read(MEMORY)
    assert "[refs:2] Use floats." in project.read(MEMORY)
    assert "up to date" in project.gate("memory", "sync").out


def test_secrets_and_personal_data_are_removed_and_named_by_category(project):
    project.write({MEMORY: f"- Deploy with {TOKEN} on Fridays.\n\nCall +44 20 7946 0958 first.\n"})

    result = project.gate("memory", "add", "Refunds go to ops.lead@example.org")

    everything = result.text + project.read(MEMORY) + project.gate("memory", "list").out
    for private in (TOKEN, "7946", "ops.lead"):
        assert private not in everything
    for category in ("GitHub token", "phone number", "email address"):
        assert category in result.out
    assert "on Fridays." in project.read(MEMORY)


@pytest.mark.parametrize(
    ("text", "categories"),
    [
        ("Test with 4111 1111 1111 1111.", ["card number"]),
        ("Pay to GB82 WEST 1234 5698 7654 32.", ["bank account"]),
        ("The number is 078-05-1120, or (202) 555-0143.", ["social security number", "phone number"]),
        ("Ask Dana, 415-555-0132.", ["phone number"]),
        ("The phone is 800-500-1000.", ["phone number"]),
        ("Mobile icons are 256-512-1024, and each call retries after 250-500-1000.", []),
        ("Shards are 111-222-3333 MB, in order 415-555-0132 of build 212.555.1234.", []),
        ("Batches of 100-20-3000 grow by +10 200 300 4000, up to 4096 4096 4096 4096.", []),
        ("Call Jo on 020 7946 0958.", ["phone number"]),
        ("Thumbnails such as logo@dark.png are 120-360-1366 wide.", []),
        ("The password is 'sunshine'.", ["password"]),
        ("The password for staging is tr0ub4dor.", ["password"]),
        ("Clone git@example.org:shop.git, pin left-pad@1.3.0 and serve logo@2x.png.", []),
        ("Since 2026-05-30 10:00 +0100, ids exceed 4000000000000001; the password is bcrypt-hashed.", []),
    ],
)
def test_what_counts_as_private(text, categories):
    cleaned, found = scrub(text)

    assert found == categories
    assert (cleaned == text) == (not categories)
    assert scrub(cleaned) == (cleaned, [])


def test_a_correction_is_related_to_earlier_ones_and_its_rule_can_be_adopted(project):
    assert "Nothing earlier is related" in project.gate("correct", "Don't store prices as floats").out
    project.gate("correct", "Write commit subjects in the imperative.")

    result = project.gate("correct", "The refund price is a float again; use cents.")

    related, _, proposal = result.out.partition("Related:")[2].partition("Proposed rule:")
    assert "Don't store prices as floats" in related
    assert "imperative" not in result.out
    assert "concerns price, float" in proposal
    assert project.gate(*shlex.split(proposal.partition("To adopt it:")[2])[1:]).code == 0
    assert "use cents. Don't store prices as floats." in project.read(RULES)
    assert project.gate("correct", "don't store prices as floats.", "--format", "json").json["times"] == 2
    assert len(listed(project)["items"]) == 3


def test_a_named_model_relates_corrections_that_share_no_word(project, model):
    model.scripts["rule"] = [
        {"rule": "First."},
        lambda r: {"rule": "Use pnpm.", "memory_ids": [id_in(r, "yarn")]},
    ]
    project.gate("correct", "No yarn here.")

    found = project.gate("correct", "Stop running npm install.", "--format", "json").json

    assert (found["rule"], [each["text"] for each in found["related"]]) == ("Use pnpm.", ["No yarn here."])


def test_a_correction_is_kept_when_the_model_fails(project, model):
    model.scripts["rule"] = ["no JSON"]

    result = project.gate("correct", "No yarn here.")

    assert result.code == 0
    assert "No model worded the rule" in result.out
    assert "No yarn here." in project.read(MEMORY)


def test_upkeep_keeps_what_only_looks_private_or_repeated(project, repo):
    typed = (
        "- The session token: `HttpOnly` cookie only.\n"
        "- The password is 12-character minimum; password: `bcrypt(12)`.\n"
        "- Run `ssh deploy@build.example.org` and restart `getty@tty1.service`.\n"
        "- Use `MAX`.\n- Use `max`.\n"
    )
    project.write({MEMORY: f"## Warm Memory\n{typed}"})

    editing.add(repo, "Logs are JSON.", "decision")

    assert typed in project.read(MEMORY)
