"""What is particular to Ruby. test_every_runner.py has the rest."""

import pytest

from dual_brain_gate.languages import syntax
from tests.languages.kits import MINITEST, RSPEC, blockers

CART = """class Cart
  before_save :check

  def total(prices, extra = 0)
    sum = prices.sum + extra
    log(sum:)
  end

  private

  def check
    name = "a"
    name.size
  end
end
"""


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("a('b', c)\n", '# Why.\na(\n  "b",\n  c,\n)\n', True),
        ("a('#{b}')\n", 'a("#{b}")\n', False),
        ("a { |b| b }\n", "a { |b,| b }\n", False),
        ("case a\nin [b] then 1\nend\n", "case a\nin [b,] then 1\nend\n", False),
        ("a = b - c\n", "a = b\n- c\n", False),
        ("a((b; c), d)\n", "a(b, c, d)\n", False),
        ("a = <<T\n b\nT\n", "a = <<T\n  b\nT\n", False),
        ("a = 1\n", "# frozen_string_literal: true\na = 1\n", False),
    ],
)
def test_layout_is_told_from_meaning(old, new, is_same):
    before, after = syntax.shapes("a.rb", old, new)
    assert (before.keys == after.keys) == is_same


def test_private_methods_are_no_interface():
    assert [each.name for each in syntax.exports("a.rb", CART)] == ["Cart", "Cart.total"]


def test_a_rename_is_trivial_only_if_no_symbol_or_key_names_it(project):
    project.commit({"cart.rb": CART})

    def reason(old, new):
        project.stage({"cart.rb": CART.replace(old, new)})
        return project.triage()["reason"]

    assert "`name` is now `word`" in reason("name", "word")
    assert "check is removed, but cart.rb:2 still uses it" in reason("def check", "def verify")
    assert "sum is removed, but cart.rb:6 still uses it" in reason("sum =", "all =")


@pytest.mark.parametrize("kit", [RSPEC, MINITEST], ids=["rspec", "minitest"])
def test_a_proven_test_joins_its_file(kit, project, model):
    kit.start(project)
    kit.stage_change(project)
    model.finds(kit.finding(test_path=kit.existing_test))

    [finding] = project.review()["completed"]

    assert (finding["proof"], project.gate("apply").code) == ("fixed", 0)
    joined = project.read(kit.existing_test)
    assert joined.startswith(kit.base[kit.existing_test])
    assert (kit.statements["failing"] in joined, joined.count('require "cart"')) == (True, 1)


def test_a_missing_end_blocks_though_the_bundle_is_incomplete(project):
    MINITEST.start(project)
    project.commit({"Gemfile": 'gem "a-linter-that-is-not-installed"\n'})
    project.stage({MINITEST.source: MINITEST.base[MINITEST.source].removesuffix("end\n")})
    assert MINITEST.source in blockers(project.review("--force"))
