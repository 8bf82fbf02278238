"""What is peculiar to the JavaScript frameworks."""

from tests.languages.kits import MOCHA, VITEST, blockers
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
