"""What the reviewer is shown of the repository, unasked and on request."""

import re
import sys

import pytest

from tests.support.shop import BASE, CART
from tests.support.toolchains import use_node

KEY = "ghp_" + "k3J9xQ2mVb7LpR5tYw8ZaC4dEf6GhN1sUo0i"
BILL = f"""\
from shop.cart import subtotal


def due(items):
    cents = subtotal(items)
    return cents, "{KEY}"
"""
CHANGE = {"shop/cart.py": CART.replace("sum(", "1 + sum(")}


def blocks(prompt):
    return dict(re.findall(r"(?s)<data (.*?)>\n(.*?)\n</data>", prompt))


@pytest.fixture
def ask(check, model):
    """The answers to these lookups."""

    def answers(*lookups, base=BASE | {"shop/bill.py": BILL}, change=CHANGE):
        model.asks(lookups=[{"kind": kind, "query": query} for kind, query in lookups])
        check(base, change)
        assert KEY not in "".join(model.prompts())
        shown = blocks(model.requests[-1]["messages"][-1]["content"])
        return [shown[f"{kind}: {query}"] for kind, query in lookups]

    return answers


@pytest.mark.with_pytest
def test_callers_a_test_and_the_rule_files_go_in_unasked_and_redacted(check, model):
    rules = {
        "AGENTS.md": f"Use cents. {KEY}\n",
        "CLAUDE.md": "@AGENTS.md\n",
        "shop/CLAUDE.md": "No floats.\n",
    }

    tests = {"tests/test_cart.py": "import unused\n" * 99 + BASE["tests/test_cart.py"]}

    check(BASE | rules | tests | {"shop/bill.py": BILL, "web/AGENTS.md": "Elsewhere.\n"}, CHANGE)

    right, left = (blocks(request["messages"][-1]["content"]) for request in model.requests)
    assert {title: text for title, text in right.items() if "rules" in title} == {
        "project rules: AGENTS.md": "Use cents. [REDACTED]",
        "project rules: shop/CLAUDE.md": "No floats.",
    }
    assert right["callers of the changed functions"] == (
        'shop/bill.py:5, in due\n  cents = subtotal(items)\n  return cents, "[REDACTED]"'
    )
    example = left["a related test, for its style: tests/test_cart.py"]
    assert example.startswith("import unittest\nfrom shop.cart import subtotal\n...\nclass CartTest(")


@pytest.mark.with_pytest
def test_unasked_context_stays_small_in_a_large_project(check, model):
    many = {f"shop/user{number}.py": BILL for number in range(40)}
    tests = "from shop.cart import subtotal\n" + "def test_it():\n" + "    assert subtotal([]) == 0\n" * 500

    check(BASE | many | {"AGENTS.md": "A rule.\n" * 9000, "tests/test_cart.py": tests}, CHANGE)

    shown = blocks(model.requests[-1]["messages"][-1]["content"])
    assert sum(len(text) for title, text in shown.items() if not title.startswith("change")) < 8000
    assert shown["project rules: AGENTS.md"].endswith("more lines.")


def test_lookups_are_answered_from_the_frozen_tree(project, ask):
    project.write({"shop/untracked.py": "def secret_plan(): ...\n"})

    symbol, search, file, lines, folder, untracked = ask(
        ("symbol", "cart.subtotal()"),
        ("search", "CENTS = subtotal"),
        ("file", "bill.py"),
        ("file", "shop/bill.py:4-4"),
        ("file", "tests/"),
        ("symbol", "secret_plan"),
    )

    assert "4  def subtotal(items):\n5      return 1 + sum(" in symbol
    assert "shop/bill.py:5, in due" in symbol
    assert search == "shop/bill.py:5: cents = subtotal(items)"
    assert '6      return cents, "[REDACTED]"' in file
    assert (lines, folder, untracked) == (
        "shop/bill.py\n4  def due(items):",
        "tests/test_cart.py",
        "not found",
    )


def test_a_lookup_reaches_nothing_private(project, ask):
    project.write({project.home / "notes.txt": "private\n"})
    project.root.joinpath("link").symlink_to(project.home / "notes.txt")
    project.git("add", "link")

    answers = ask(
        ("file", "../home/notes.txt"),
        ("file", ".git/config"),
        ("search", KEY[:12]),
        ("file", "link"),
        ("symbol", "((("),
    )

    assert answers == ["not found", "not found", "not found", "not a text file", "not found"]


def test_a_dependency_is_read_without_being_imported(project, ask):
    assert project.shell(sys.executable, "-m", "venv", "--without-pip", ".venv").code == 0
    (packages,) = project.root.glob(".venv/lib/*/site-packages")
    marker = project.home / "imported"
    api = f'open("{marker}", "w")\ndef fetch(url: str, *, timeout=10) -> bytes:\n    "Follows redirects."\n'
    project.write(
        {packages / "weblib/__init__.py": "from .api import fetch\n", packages / "weblib/api.py": api}
    )

    aliased, invented, standard = ask(
        ("symbol", "web.fetch"),
        ("symbol", "weblib.download"),
        ("symbol", "json.JSONDecoder.decode"),
        change={"shop/net.py": "import weblib as web\n"},
    )

    assert "def fetch(url: str, *, timeout=10) -> bytes:\n    Follows redirects." in aliased
    assert "no function or class `download`" in invented
    assert "It has: fetch" in invented
    assert "def decode(self, s" in standard
    assert not marker.exists()


def test_what_is_cut_is_named_exactly_and_can_be_had(check, model):
    steps = "".join(f"function step{number}() {{\n  return {'1 + ' * 30}1\n}}\n" for number in range(99))
    body = "".join(f"    part_{number} = rows[{number}]\n" for number in range(150))
    wide = f"TEXT = '{'word ' * 100}end'\n"
    model.asks(lookups=[{"kind": "file", "query": "steps.js"}, {"kind": "symbol", "query": "ledger"}])

    def ask_for_the_rest(request):
        cut = re.findall(r"cut: .*?[Aa]sk for `file` (\S+\d)", request["messages"][-1]["content"])
        asked = (*cut, "wide.py", "wide.py:9-12")
        return {"findings": [], "lookups": [{"kind": "file", "query": each} for each in asked]}

    model.scripts["findings"] = [ask_for_the_rest]
    check(BASE | {"steps.js": steps, "books.py": f"def ledger(rows):\n{body}", "wide.py": wide}, CHANGE)

    shown = blocks(model.requests[-1]["messages"][-1]["content"])
    assert "151      part_149 = rows[149]\nNo calls" in shown["symbol: ledger"]
    assert re.search(r"They hold: step\d+ \d+-\d+", shown["file: steps.js"])
    pieces = "\n".join(text for title, text in shown.items() if title.startswith("file: steps.js"))
    assert list(map(int, re.findall(r"(?m)^(\d+)  ", pieces))) == list(range(1, 298))
    assert shown["file: wide.py:1-1"].endswith("word end'")
    assert shown["file: wide.py:9-12"] == "wide.py has 1 line."


def test_a_search_matches_words_and_puts_source_first(ask):
    files = {
        "art/logo.svg": '<g id="rate"/>\n',
        "archive/rates.py": "rate = 1\n",
        "data/rates.csv": "rate,day\n",
        "docs/tax.md": "The rate is set by law.\n",
        "tests/test_tax.py": "rate = 2\n",
        "tax.pl": "generate(separately)\ntaxRate = 3\nrate = 4\n",
        "many.py": "".join(f"use(fee, {number})\n" for number in range(40)),
    }

    word, words, near, crowded, narrowed, missing = ask(
        *(("search", each) for each in ("rate", "rate tax", "generat", "fee", "rate in:docs/", "zebra")),
        base=BASE | files,
    )

    places = re.findall(r"(?m)^(\S+?:\d+):", word)
    assert places[:4] == ["tax.pl:3", "tax.pl:2", "tests/test_tax.py:1", "docs/tax.md:1"]
    assert len(places) == 7
    assert words == "tax.pl:2: taxRate = 3"
    assert near == "No line has these very words. The nearest:\ntax.pl:1: generate(separately)"
    assert crowded.endswith("cut: matches in many.py (15). Add words, or ` in:PATH`.")
    assert (narrowed, missing) == ("docs/tax.md:1: The rate is set by law.", "not found")


def test_every_lookup_of_many_gets_a_word(check, model):
    model.asks(lookups=[{"kind": "search", "query": f"absent{number}"} for number in range(18)])
    check(BASE, CHANGE)
    shown = blocks(model.requests[-1]["messages"][-1]["content"])
    assert [shown[f"search: absent{number}"] for number in range(16)] == ["not found"] * 16
    assert shown["not answered, since one call gets 16 lookups"] == "search: absent16\nsearch: absent17"


def test_rule_files_are_followed_through_links_and_imports_inside_the_tree(project, check, model):
    project.write({project.home / "mine.md": "OUTSIDE\n"})
    links = {
        "AGENTS.md": "guides/main.md",
        "guides": "docs/agents",
        "shop/CLAUDE.md": project.home / "mine.md",
    }
    project.write(BASE)
    for name, target in (links | {"GEMINI.md": "GEMINI.md"}).items():
        project.root.joinpath(name).symlink_to(target)
        project.git("add", name)
    rules = {
        "docs/agents/main.md": "See @../style.md. Not `@unread.md`, nor me@unread.md.\n@~/mine.md\n",
        "docs/agents/unread.md": "UNREAD\n",
        "docs/style.md": "Use cents.\r\n@agents/main.md\r\n@../../home/mine.md\r\n",
    }

    check(BASE | rules, CHANGE)

    shown = blocks(model.requests[0]["messages"][-1]["content"])
    assert [title for title in shown if "rules" in title] == [
        "project rules: docs/agents/main.md",
        "project rules: docs/style.md",
    ]
    assert shown["project rules: docs/style.md"] == "Use cents."
    assert not re.search("OUTSIDE|UNREAD", "".join(model.prompts()))


def test_an_npm_package_is_read_from_its_type_files(project, ask):
    use_node(project)
    types = (
        "/**\n * Pads on the left.\n */\nexport declare function pad(text: string, width: number): string;\n"
    )
    project.write({"node_modules/padding/index.d.ts": types + "export declare const other: 1;\n"})

    (answer,) = ask(("symbol", "pad"), change={"web.js": "import { pad } from 'padding'\n"})

    assert answer == "installed, in padding/index.d.ts:\n" + types.strip()
