"""The same small shop in each language: a base, a change with one bug, and tests of every sort."""

import json
import sys
from collections.abc import Callable
from typing import NamedTuple

from tests.support import toolchains

BASIS = "A coupon never makes the price negative."


def allow_ample_time(project, more_settings=""):
    """A busy machine, or a cold build cache, must not decide a test."""
    project.configure_user(f"test_budget: 200\ntest_timeout: 200\n{more_settings}")


def blockers(report):
    return {each["path"]: each for each in report["flagged"] if each["blocking"]}


class Kit(NamedTuple):
    equip: Callable
    base: dict
    source: str
    addition: str  # appended to the source by the change
    fix: tuple[str, str]
    regression: tuple[str, str]
    existing_test: str
    test_path: str
    test: Callable[..., str]  # a test file with one test for each statement, numbered from 0
    statements: dict  # by what the gate should make of them

    def start(self, project):
        allow_ample_time(project)
        self.equip(project)
        project.commit(self.base)

    def stage_change(self, project):
        project.stage({self.source: self.base[self.source] + self.addition})

    def finding(self, case="failing", **changes):
        return {
            "kind": "correctness",
            "severity": "high",
            "title": case,
            "path": self.source,
            "quote": self.fix[0],
            "basis": BASIS,
            "edits": [{"path": self.source, "old": self.fix[0], "new": self.fix[1]}],
            "test_path": self.test_path,
            "test": self.test(self.statements[case]),
        } | changes


_JS_ADDITION = f"""
const WELCOME = 500;

// {BASIS}
function goods(prices: number[], hasCoupon: boolean) {{
  const coupon = hasCoupon ? WELCOME : 0;
  return subtotal(prices) - coupon;
}}

function cheapest(prices: number[]) {{
  const sorted = [...prices].sort();
  return sorted[0].valueOf();
}}

function tip(amount: number, percent: number) {{
  if (percent < 0) throw new RangeError("negative tip");
  const share = percent / 100;
  const exact = amount * share;
  const rounded = Math.round(exact);
  return rounded;
}}
"""
_JS_BASE = "function subtotal(prices: number[]) {\n  return prices.reduce((a, b) => a + b, 0);\n}\n"


def javascript(manifest, header, check, packages=(), suffix="js", commonjs=False, files=()):
    def written(code, names):
        if suffix == "js":
            for annotation in (": number[]", ": number", ": boolean"):
                code = code.replace(annotation, "")
        if commonjs:
            return code + f"Object.assign(exports, {{ {names} }});\n"
        return code.replace("function ", "export function ")

    def test(*statements):
        cart = f"../src/cart{'.js' if suffix == 'js' else ''}"
        load = f'const cart = require("{cart}");' if commonjs else f'import * as cart from "{cart}";'
        body = "\n".join(
            f'  it("works{n}", async () => {{\n    {each};\n  }});' for n, each in enumerate(statements)
        )
        return f'{header}\n{load}\n\ndescribe("cart", () => {{\n{body}\n}});\n'

    source = f"src/cart.{suffix}"
    fs = 'require("node:fs")' if commonjs else '(await import("node:fs"))'
    missing = 'require("left-pad")' if commonjs else 'await import("left-pad")'
    return Kit(
        equip=lambda project: toolchains.use_node(project, *packages),
        base={
            "package.json": json.dumps(manifest if commonjs else {"type": "module", **manifest}),
            source: written(_JS_BASE, "subtotal"),
            f"test/cart.test.{suffix}": test(check.format("cart.subtotal([1, 2])", 3)),
            **dict(files),
        },
        source=source,
        addition=written(_JS_ADDITION, "goods, cheapest, tip"),
        fix=("return subtotal(prices) - coupon;", "return Math.max(0, subtotal(prices) - coupon);"),
        regression=("a + b, 0", "a + b, 1"),
        existing_test=f"test/cart.test.{suffix}",
        test_path=f"test/coupon.test.{suffix}",
        test=test,
        statements={
            "failing": check.format("cart.goods([300], true)", 0),
            "passing": check.format("cart.goods([900], true)", 400),
            "crashing": "cart.cheapest([])",
            "intended": check.format("cart.tip(100, -1)", 0),
            "not compiling": "cart.goods([300], true",
            "own mistake": check.format("cart.goods([300], true)", "undefinedName"),
            "no call": check.format("1", 2),
            "reads source": "cart.goods([], true); "
            + check.format(f'{fs}.readFileSync("{source}", "utf8").includes("max")', "true"),
            "exits": "cart.goods([], true); process.exit(0)",
            "not installed": f"cart.goods([], true); {missing}",
        },
    )


_EXPECT, _ASSERT = "expect({}).toBe({})", "assert.equal({}, {})"
_NODE_HEADER = 'import assert from "node:assert";\nimport { describe, it } from "node:test";'
_VITEST_HEADER = 'import { describe, expect, it } from "vitest";'
_TS_JEST = {"transform": {"\\.ts$": ["ts-jest", {"tsconfig": {"isolatedModules": True}}]}}

NODE = javascript({}, _NODE_HEADER, _ASSERT)
NODE_TYPESCRIPT = javascript({"scripts": {"test": "tsx --test"}}, _NODE_HEADER, _ASSERT, ["tsx"], "ts")
VITEST = javascript({"devDependencies": {"vitest": "4"}}, _VITEST_HEADER, _EXPECT, ["vitest"], "ts")
JEST = javascript({"scripts": {"test": "jest"}}, "", _EXPECT, ["jest"], commonjs=True)
JEST_TYPESCRIPT = javascript(
    {"type": "commonjs", "jest": _TS_JEST}, "", _EXPECT, ["jest", "ts-jest", "typescript"], "ts"
)
MOCHA = javascript(
    {"scripts": {"test": "mocha"}}, 'const assert = require("assert");', _ASSERT, ["mocha"], commonjs=True
)


def _go_test(*statements):
    body = "".join(
        f"\nfunc TestCase{n}(t *testing.T) {{\n\t{each}\n}}\n" for n, each in enumerate(statements)
    )
    imports = "".join(f'import "{name}"\n' for name in ("os", "strings") if f"{name}." in body)
    imports += 'import "example.invalid/pad"\n' * ("pad." in body)
    return f'package cart\n\nimport "testing"\n{imports}{body}'


def _go_check(call, wanted):
    return f'if got := {call}; got != {wanted} {{ t.Errorf("got %v", got) }}'


GO = Kit(
    equip=toolchains.use_go,
    base={
        "go.mod": "module example.invalid/shop\n\ngo 1.19\n",
        "cart/cart.go": (
            "package cart\n\nvar empty = Subtotal(nil)\n\nfunc Subtotal(prices []int) int {\n\tsum := 0\n"
            "\tfor _, price := range prices {\n\t\tsum += price\n\t}\n\treturn sum\n}\n"
        ),
        "cart/cart_test.go": _go_test(_go_check("Subtotal([]int{1, 2})", 3)).replace("Case0", "Subtotal"),
    },
    source="cart/cart.go",
    addition=f"""
const welcome = 500

// {BASIS}
func Goods(prices []int) int {{
	price := Subtotal(prices) - welcome
	return price
}}

func First(prices []int) int {{
	return prices[0]
}}

func Tip(amount int, percent int) int {{
	if percent < 0 {{
		panic("negative tip")
	}}
	exact := amount * percent
	rounded := exact / 100
	return rounded
}}
""",
    fix=(
        "price := Subtotal(prices) - welcome",
        "price := Subtotal(prices) - welcome\n\tif price < 0 { price = 0 }",
    ),
    regression=("sum := 0", "sum := 1"),
    existing_test="cart/cart_test.go",
    test_path="cart/coupon_test.go",
    test=_go_test,
    statements={
        "failing": _go_check("Goods([]int{300})", 0),
        "passing": _go_check("Goods([]int{900})", 400),
        "crashing": "First(nil)",
        "intended": _go_check("Tip(100, -1)", 0),
        "not compiling": _go_check("Goods([]int{300})", "undefinedName"),
        "own mistake": "var wanted []int; " + _go_check("Goods([]int{300})", "wanted[0]"),
        "no call": _go_check("1", 2),
        "reads source": 'Goods(nil); text, _ := os.ReadFile("cart.go"); '
        + _go_check('strings.Contains(string(text), "price < 0")', "true"),
        "exits": "Goods(nil); os.Exit(1)",
        "not installed": "pad.Left(Goods(nil))",
    },
)


def _rust_test(*statements):
    body = "".join(f"\n#[test]\nfn works{n}() {{\n    {each};\n}}\n" for n, each in enumerate(statements))
    return f"#![allow(unused)]\nuse shop::*;\n{body}"


RUST = Kit(
    equip=toolchains.use_cargo,
    base={
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn subtotal(prices: &[i64]) -> i64 {\n    prices.iter().sum()\n}\n",
        "tests/cart.rs": _rust_test("assert_eq!(subtotal(&[1, 2]), 3)"),
    },
    source="src/lib.rs",
    addition=f"""
const WELCOME: i64 = 500;

/// {BASIS}
pub fn goods(prices: &[i64]) -> i64 {{
    subtotal(prices) - WELCOME
}}

pub fn first(prices: &[i64]) -> i64 {{
    *prices.first().unwrap()
}}

pub fn tip(amount: i64, percent: i64) -> i64 {{
    if percent < 0 {{
        panic!("negative tip");
    }}
    let exact = amount * percent;
    let rounded = exact / 100;
    rounded.max(0)
}}
""",
    fix=("subtotal(prices) - WELCOME", "(subtotal(prices) - WELCOME).max(0)"),
    regression=("prices.iter().sum()", "prices.iter().product()"),
    existing_test="tests/cart.rs",
    test_path="tests/coupon.rs",
    test=_rust_test,
    statements={
        "failing": "assert_eq!(goods(&[300]), 0)",
        "passing": "assert_eq!(goods(&[900]), 400)",
        "crashing": "first(&[])",
        "intended": "assert_eq!(tip(100, -1), 0)",
        "not compiling": "assert_eq!(goods(&[300]), undefined_name)",
        "own mistake": 'let wanted: i64 = "none".parse().unwrap();\n    assert_eq!(goods(&[300]), wanted)',
        "no call": "assert_eq!(1, 2)",
        "reads source": 'goods(&[]); assert!(include_str!("../src/lib.rs").contains("WELCOME).max"))',
        "exits": "goods(&[]); std::process::exit(1)",
    },
)


def _pytest_test(*statements):
    return "import cart\n" + "".join(
        f"\n\ndef test_works{n}():\n    {each}\n" for n, each in enumerate(statements)
    )


def _configure_command(project):
    command = "env PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest --junitxml {report} {files}"
    project.configure(json.dumps({"projects": [{"command": command, "tests": ["checks/test_*"]}]}))
    allow_ample_time(project, f"sandbox_read: {json.dumps([sys.prefix, sys.base_prefix])}\n")


# pytest stands for any tool that writes JUnit XML.
COMMAND = Kit(
    equip=_configure_command,
    base={
        "cart.py": "def subtotal(prices):\n    return sum(prices)\n",
        "checks/test_cart.py": _pytest_test("assert cart.subtotal([1, 2]) == 3"),
    },
    source="cart.py",
    addition=f'''

WELCOME = 500


def goods(prices):
    """{BASIS}"""
    return subtotal(prices) - WELCOME


def first(prices):
    return prices[0]


def tip(amount, percent):
    if percent < 0:
        raise ValueError("negative tip")
    exact = amount * percent
    rounded = exact // 100
    return rounded
''',
    fix=("return subtotal(prices) - WELCOME", "return max(0, subtotal(prices) - WELCOME)"),
    regression=("sum(prices)", "max(prices)"),
    existing_test="checks/test_cart.py",
    test_path="checks/test_coupon.py",
    test=_pytest_test,
    statements={
        "failing": "assert cart.goods([300]) == 0",
        "passing": "assert cart.goods([900]) == 400",
        "crashing": "cart.first([])",
        "intended": "assert cart.tip(100, -1) == 0",
        "not compiling": "assert cart.goods([300]",
        "own mistake": "assert cart.goods([300]) == undefined_name",
        "no call": "assert 1 == 2",
        "reads source": 'assert "max" in open("cart.py").read()',
        "exits": 'cart.goods([]); __import__("os")._exit(0)',
    },
)


def ruby(test_file, wrapping, case, check):
    def test(*statements):
        return wrapping.format("".join(case.format(n, each) for n, each in enumerate(statements)))

    return Kit(
        equip=toolchains.use_ruby,
        base={
            "lib/cart.rb": "module Cart\n  def self.subtotal(prices)\n    prices.sum\n  end\nend\n",
            test_file: test(check.format("Cart.subtotal([1, 2])", 3)),
        },
        source="lib/cart.rb",
        addition=f"""
module Cart
  WELCOME = 500

  # {BASIS}
  def self.goods(prices)
    subtotal(prices) - WELCOME
  end

  def self.first(prices)
    prices.fetch(0)
  end

  def self.tip(amount, percent)
    raise ArgumentError, "negative tip" if percent < 0
    exact = amount * percent
    exact / 100
  end
end
""",
        fix=("subtotal(prices) - WELCOME", "[0, subtotal(prices) - WELCOME].max"),
        regression=("prices.sum", "prices.max"),
        existing_test=test_file,
        test_path=test_file.replace("cart", "coupon"),
        test=test,
        statements={
            "failing": check.format("Cart.goods([300])", 0),
            "passing": check.format("Cart.goods([900])", 400),
            "crashing": "Cart.first([])",
            "intended": check.format("Cart.tip(100, -1)", 0),
            "not compiling": "Cart.goods([300]",
            "own mistake": "Cart.goods([300], true)",
            "no call": check.format(1, 2),
            "reads source": "Cart.goods([]); " + check.format('File.read("lib/cart.rb")["max"]', '"max"'),
            "exits": "Cart.goods([]); exit!(0)",
            "not installed": 'Cart.goods([]); require "left_pad"',
        },
    )


RSPEC = ruby(
    "spec/cart_spec.rb",
    'require "cart"\n\nRSpec.describe Cart do\n{}end\n',
    '  it "works{}" do\n    {}\n  end\n',
    "expect({}).to eq({})",
)
MINITEST = ruby(
    "test/cart_test.rb",
    'require "minitest/autorun"\nrequire "cart"\n\nclass CartTest < Minitest::Test\n{}end\n',
    "  def test_works{}\n    {}\n  end\n",
    "assert_equal({1}, {0})",
)

KITS = {
    "node": NODE,
    "vitest": VITEST,
    "jest": JEST,
    "mocha": MOCHA,
    "go": GO,
    "rust": RUST,
    "rspec": RSPEC,
    "minitest": MINITEST,
    "command": COMMAND,
}
TYPESCRIPT_KITS = {"node-typescript": NODE_TYPESCRIPT, "jest-typescript": JEST_TYPESCRIPT}
