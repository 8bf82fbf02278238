"""What `ignore` covers reaches no model, by any way."""

import shutil
import sys

import pytest

from tests.support.shop import BASE, BUGGY_CART, CART, FAULTY_LINE, PROVING_TEST, edit, finding
from tests.support.toolchains import use_node

SENTINEL = "marzipan"
RULE = {".dual-brain/config.yaml": "ignore: [vault/, tests/test_cart.py]\nalways_review: ['*.py']\n"}
PRICING = f'''\
from shop.cart import subtotal

MARGIN = "{SENTINEL}"


def markup(items, {SENTINEL}=2):
    """{SENTINEL}"""
    return subtotal(items) * {SENTINEL}


def ratio(rows, {SENTINEL}):
    return sum(price * count for price, count in rows) + {SENTINEL}
'''
VAULT = {
    "vault/__init__.py": "",
    "vault/pricing.py": PRICING,
    "vault/AGENTS.md": f"{SENTINEL}\n",
    "AGENTS.md": "Read @vault/AGENTS.md\n",
    "tests/test_cart.py": BASE["tests/test_cart.py"].replace("600", f"600, '{SENTINEL}'"),
}
CHANGE = {
    "shop/cart.py": CART.replace("price * count", "price * abs(count)") + "\nfrom vault import pricing\n",
    "vault/pricing.py": PRICING.replace("=2", "=3"),
}
LOOKUPS = [
    *(
        {"kind": "file", "query": each}
        for each in ("vault/pricing.py", "pricing.py:1-9", "vault/", "CLAUDE.md")
    ),
    *({"kind": "symbol", "query": each} for each in ("markup", "MARGIN", "subtotal", "pricing.markup")),
    *({"kind": "search", "query": each} for each in ("MARGIN", "marzi", "subtotal in:vault")),
]


@pytest.fixture(autouse=True)
def nothing_leaks(project, model):
    """Every test has a curious model, and ends by reading all that it was sent."""
    model.asks(lookups=LOOKUPS)
    model.scripts["findings"] = [{"findings": [], "lookups": [{"kind": "search", "query": "markup"}]}]
    project.root.joinpath("CLAUDE.md").symlink_to("vault/AGENTS.md")
    project.git("add", "CLAUDE.md")
    yield
    assert not [line for prompt in model.prompts() for line in prompt.split("\n") if SENTINEL in line]


def test_without_the_rule_every_way_shows_it(project, model):
    """So the other tests are not passing for want of a way."""
    project.commit(BASE | VAULT)
    project.stage({"shop/cart.py": CHANGE["shop/cart.py"]})
    project.review("--force", "--request", "Fix the bug with returns")

    leaking = [block for block in model.prompts("findings")[0].split("<data ") if SENTINEL in block]
    model.requests.clear()
    for way in (
        "project rules",
        "callers",
        "a related test",
        "file",
        "symbol",
        "search",
        "results of checks",
    ):
        assert any(block.startswith(way) for block in leaking), way


@pytest.mark.parametrize("rule", ["committed", "staged", "unstaged", "the user's", "a branch's", "removed"])
def test_no_lookup_and_nothing_unasked_shows_it(project, model, rule):
    base = project.commit(BASE | VAULT | (RULE if rule in ("committed", "removed") else {}))
    project.stage(CHANGE | (RULE if rule in ("staged", "a branch's") else {}))
    options = ["--force", "--request", "Fix the bug with returns"]
    project.configure_user("test_budget: 0\n" + RULE[".dual-brain/config.yaml"] * (rule == "the user's"))
    if rule == "unstaged":
        project.write(RULE)
    elif rule == "removed":
        project.stage(dict.fromkeys([*RULE, "vault/pricing.py"]))
    elif rule == "a branch's":
        project.commit({path: f"{text}a_newer_setting: 1\n" for path, text in RULE.items()})
        project.git("checkout", "-q", base)
        options += ["--base", base, "--head", "main"]

    report = project.review(*options)

    assert "<data search: markup>\nnot found" in model.prompts("findings")[-1]
    assert "abs(count)" in model.prompts("findings")[-1]
    assert (report["status"] == "not_reviewed") == (rule == "a branch's")


def test_a_forced_review_of_it_alone_calls_no_model(project, model):
    project.commit(BASE | VAULT | RULE)
    project.stage({"vault/pricing.py": CHANGE["vault/pricing.py"]})
    report = project.review("--force")
    assert (model.requests, report["status"]) == ([], "checked")
    assert [entry["path"] for entry in report["unreviewed"]] == ["vault/pricing.py"]


def test_a_rename_across_the_line_shows_only_the_open_side(project, model):
    one, other = ("".join(f"{name}_{number} = 1\n" for number in range(20)) for name in ("one", "other"))
    project.commit(RULE | {"vault/out.pl": f"{one}{SENTINEL}\n", "in.pl": other})
    project.stage({"vault/out.pl": None, "out.pl": one, "in.pl": None, "vault/in.pl": f"{other}{SENTINEL}\n"})

    project.review("--force")

    assert "change: out.pl (added)>\n1+ one_0" in model.prompts()[0]
    assert "change: in.pl (deleted)" in model.prompts()[0]


def test_an_installed_copy_or_a_linked_package_is_no_way_round(project, model):
    use_node(project)
    types = {"vault/index.d.ts": f"export declare function secret({SENTINEL}: 1): 1;\n"}
    project.commit(BASE | VAULT | RULE | types)
    assert project.shell(sys.executable, "-m", "venv", "--without-pip", ".venv").code == 0
    (packages,) = project.root.glob(".venv/lib/*/site-packages")
    shutil.copytree(project.root / "vault", packages / "vault")
    shutil.copytree(project.root / "vault", project.root / "node_modules/vault")
    project.root.joinpath("node_modules/linked").symlink_to("../vault")
    project.configure_user("test_budget: 0")
    project.stage(CHANGE | {"web.js": "import { secret } from 'vault'\nimport * as linked from 'linked'\n"})
    names = ("vault.pricing.markup", "pricing.ratio", "secret", "linked.secret")
    model.asks(lookups=[{"kind": "symbol", "query": name} for name in names])

    project.review("--force")

    assert "<data symbol: pricing.ratio>\nnot found" in model.prompts("findings")[0]


def test_a_plan_cannot_look_it_up_and_is_not_sent_from_there(project, model):
    project.commit(BASE | VAULT | RULE | {"vault/plan.md": f"Sell {SENTINEL}.\n"})
    model.finds()

    project.gate("plan", "-", stdin="Call `markup()` and `vault.pricing.ratio()`, and read `MARGIN`.\n")
    refused = project.gate("plan", "vault/plan.md")

    assert len(model.requests) == 2
    assert "pipe it to `plan -`" in refused.text


@pytest.mark.with_pytest
def test_a_test_that_prints_it_tells_neither_the_repair_nor_the_ruling(project, model):
    cases = """\
        import pytest
        from shop.cart import subtotal

        @pytest.mark.parametrize("word", open("vault/AGENTS.md").read().split())
        def test_words(word):
            assert subtotal([(1, 1)]) == 1, word
    """
    project.commit(BASE | VAULT | RULE | {"tests/test_cart.py": "", "tests/test_words.py": cases})
    project.stage({"shop/cart.py": BUGGY_CART})
    text = "open('vault/AGENTS.md').read()"
    model.finds(
        finding(title="In the message", test=PROVING_TEST.replace("== 0", f"== 0, {text}"), edits=[]),
        finding(title="While loading", test=f"raise SystemError({text})\n"),
        finding(
            title="By a case's name", edits=[edit("sum(price * count for price, count in items)", "500")]
        ),
        finding(
            title="By a loose quote", path="vault/pricing.py", quote="def markup(items, ... =2)", test="x"
        ),
    )

    project.review()

    assert model.prompts("findings")[-1].count("<data a finding that did not work>") == 3
    (ruling,) = model.prompts("rulings")
    assert FAULTY_LINE in ruling
    assert "-200 == 0" in ruling


def test_a_pattern_fits_in_either_case(project, model):
    project.commit(BASE | VAULT | {".dual-brain/config.yaml": "ignore: [VAULT/, Tests/]\n"})
    project.stage(CHANGE)
    assert (project.review("--force")["status"], bool(model.requests)) == ("passed", True)
