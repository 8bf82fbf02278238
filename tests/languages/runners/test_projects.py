"""Several projects in one repository."""

import json

import pytest

from tests.languages.kits import allow_ample_time
from tests.support import shop, toolchains

PRICES = "export const net = (gross: number) => gross - 10;\n"
WEB = {
    "package.json": '{"workspaces": ["packages/*"], "devDependencies": {"vitest": "4"}}',
    "packages/prices/package.json": '{"name": "@shop/prices", "type": "module", "exports": "./src/index.ts"}',
    "packages/prices/src/index.ts": PRICES,
    "packages/web/package.json": '{"name": "@shop/web", "type": "module"}',
    "packages/web/src/label.ts": """
        import { net } from "@shop/prices";
        export const label = (gross: number) => `${net(gross)} net`;
    """,
    "packages/web/src/label.test.ts": """
        import { expect, test } from "vitest";
        import { label } from "./label";
        test("label", () => expect(label(30)).toBe("20 net"));
    """,
}
API = {
    "services/api/pyproject.toml": "",
    **{f"services/api/{path}": text for path, text in shop.BASE.items()},
}


@pytest.fixture
def monorepo(project):
    allow_ample_time(project)
    toolchains.use_node(project, "vitest")
    project.commit(WEB | API)
    toolchains.link_workspace(project, "@shop/prices", "packages/prices")
    return project


@pytest.mark.slow
def test_each_language_runs_in_its_folder_and_a_workspace_package_is_the_staged_one(monorepo):
    broken_cart = shop.CART.replace("price * count", "price + count")
    monorepo.stage(
        {
            "packages/prices/src/index.ts": PRICES.replace("- 10", "- 11"),
            "services/api/shop/cart.py": broken_cart,
        }
    )
    monorepo.write({"packages/prices/src/index.ts": PRICES})

    # With no sandbox to hide the working tree, only the rewritten link keeps the tests out of it.
    report = monorepo.review("--force", env={"DUAL_BRAIN_SANDBOX": "off"})

    blocking = {each["path"]: each["trial"]["output"] for each in report["flagged"] if each["blocking"]}
    assert blocking.keys() == {"packages/web/src/label.test.ts", "services/api/tests/test_cart.py"}
    assert "19 net" in blocking["packages/web/src/label.test.ts"]


def test_an_unstaged_fault_in_a_workspace_package_is_not_seen(monorepo):
    monorepo.stage({"packages/prices/src/index.ts": PRICES + "export const RATE = 19;\n"})
    monorepo.write({"packages/prices/src/index.ts": PRICES.replace("- 10", "- 11")})

    report = monorepo.review("--force")

    assert report["status"] == "checked"
    assert "vitest: 1 passed in packages/web/src/label.test.ts" in json.dumps(report["confirmed"])


def test_a_workspace_package_that_needs_a_build_is_no_failure(monorepo):
    manifest = WEB["packages/prices/package.json"].replace("./src/index.ts", "./dist/index.js")
    monorepo.stage(
        {"packages/prices/package.json": manifest, "packages/prices/src/index.ts": PRICES + "1;\n"}
    )

    report = monorepo.review("--force")

    assert report["flagged"] == []
    assert [each["path"] for each in report["untried"]] == ["packages/web/src/label.test.ts"]


def test_the_deepest_entry_sets_the_runner_and_the_interpreter(monorepo):
    monorepo.configure("""
        projects:
          - {path: packages, runner: vitest}
          - {path: packages/web/, runner: jest}
          - {path: services/api, python: missing/python}
    """)
    monorepo.stage(
        {"packages/web/src/label.ts": "export const label = 1;\n", "services/api/shop/cart.py": "A = 1\n"}
    )

    text = monorepo.gate("run", "--force").text

    assert "jest is not installed for packages/web/package.json" in text
    assert "no Python interpreter at missing/python" in text
