"""What is peculiar to the JavaScript frameworks."""

import pytest

from tests.languages.kits import JEST, MOCHA, NODE, VITEST, blockers
from tests.support.toolchains import require


def test_a_file_that_stops_loading_is_a_regression_and_hides_no_other(project):
    MOCHA.start(project)
    other = MOCHA.base[MOCHA.existing_test].replace("const cart", 'require("../src/tax");\nconst cart')
    project.commit({"test/tax.test.js": other, "src/tax.js": "exports.rate = 19;\n"})
    project.stage(
        {"src/tax.js": "exports.rate = rates.usual;\n", MOCHA.source: MOCHA.base[MOCHA.source] + "1;\n"}
    )

    report = project.review("--force")

    assert blockers(report).keys() == {"test/tax.test.js"}
    assert "rates is not defined" in blockers(report)["test/tax.test.js"]["trial"]["output"]


def test_a_vite_that_loads_nothing_from_outside_the_project_takes_the_reporter(project):
    VITEST.start(project)
    (project.root / "node_modules/vitest").unlink()
    (project.root / "node_modules/vitest").symlink_to(require("vitest3/node_modules/vitest"))
    project.commit({"vitest.config.js": "export default { test: { server: { deps: { inline: true } } } };"})
    project.stage({VITEST.source: VITEST.base[VITEST.source].replace(*VITEST.regression)})

    assert blockers(project.review("--force")).keys() == {VITEST.existing_test}


def test_tests_of_a_bundle_ask_for_its_build_and_then_see_the_change(project):
    NODE.start(project)
    test = NODE.base[NODE.existing_test].replace("../src/cart", "../dist/shop")
    manifest = '{"type": "module", "scripts": {"build": "bundle"}}'
    project.write({".gitignore": "dist/\n", "dist/shop.js": NODE.base[NODE.source]})
    project.write({"node_modules/.bin/bundle": "#!/bin/sh\nmkdir -p dist && cp src/cart.js dist/shop.js\n"})
    (project.root / "node_modules/.bin/bundle").chmod(0o755)
    project.commit({NODE.existing_test: None, "test/shop.test.js": test, "package.json": manifest})
    project.stage({NODE.source: NODE.base[NODE.source].replace(*NODE.regression)})

    [untried] = project.review("--force")["untried"]
    assert "no dist/shop.js. To build it: Add `test_setup: " in untried["remedy"]

    for command in ("npm run build", "bundle"):
        project.configure(f"test_setup: {command}")
        with project.tests_of(NODE.source) as tests:
            assert [each.outcome for each in tests.run("test/shop.test.js").results] == ["assertion"]


def test_the_variables_of_the_test_script_are_set(project):
    NODE.start(project)
    test = NODE.test("assert.equal(new Date(0).getHours(), 9)")
    manifest = '{"type": "module", "scripts": {"test": "lint && TZ=Asia/Tokyo node --test"}}'
    project.stage({"package.json": manifest, NODE.existing_test: test})
    with project.tests_of(NODE.source) as tests:
        assert [each.outcome for each in tests.run(NODE.existing_test).results] == ["passed"]


def test_a_test_with_a_random_title_shows_a_regression(project):
    NODE.start(project)
    title = 'it(Math.random().toString(36).replace(/\\d/g, "") + '
    project.commit({NODE.existing_test: NODE.base[NODE.existing_test].replace("it(", title)})
    project.stage({NODE.source: NODE.base[NODE.source].replace(*NODE.regression)})
    assert blockers(project.review("--force")).keys() == {NODE.existing_test}


def test_a_variable_is_found_in_its_file_under_a_prefix(project):
    NODE.start(project)
    project.write({".gitignore": ".env\n", ".env": "VITE_API_URL=http://localhost\n"})
    project.commit({NODE.existing_test: NODE.test('throw new Error("Invalid env: API_URL")')})
    NODE.stage_change(project)

    assert "test_files: [.env]" in project.review("--force")["untried"][0]["remedy"]


def test_the_tests_of_another_application_with_the_same_layout_are_not_related(project):
    NODE.start(project)
    application = {
        "package.json": "{}",
        "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
        "src/tax.ts": "export const rate = 19;\n",
        "test/tax.test.ts": 'import test from "node:test";\nimport "@/tax";\ntest("rate");\n',
    }
    project.stage({f"{name}/{path}": text for name in ("a", "b") for path, text in application.items()})

    with project.tests_of("a/src/tax.ts") as tests:
        assert tests.runner.related(["a/src/tax.ts"]) == ["a/test/tax.test.ts"]


def test_a_test_file_need_not_start_a_line_with_a_test(project):
    NODE.start(project)
    imports = 'import test from "node:test";\nimport { rate } from "../tax.js";\n'
    files = {
        "test/rows.js": f"{imports}[rate].forEach((row) => test(row));\n",
        "test/shared.test.js": f"{imports}behavesLikeARate(rate);\n",
        "test/helper.js": f"{imports}export const isRate = /1/.test(rate); // as it is\n",
    }
    project.stage({"tax.js": "export const rate = 19;\n", **files})

    with project.tests_of("tax.js") as tests:
        assert sorted(tests.runner.related(["tax.js"])) == ["test/rows.js", "test/shared.test.js"]


@pytest.mark.slow
@pytest.mark.parametrize("kit", [JEST, VITEST], ids=["jest", "vitest"])
def test_the_closest_file_runs_first_though_another_is_larger(kit, project):
    kit.start(project)
    serial = "export default { test: { fileParallelism: false } };"
    project.stage({kit.test_path: kit.test("1", "2", "3"), "vitest.config.js": serial})

    with project.tests_of(kit.source) as tests:
        assert tests.run_files(kit.existing_test, kit.test_path).results[0].path == kit.existing_test
