"""Plug'n'Play, as the real Yarn installs it."""

import json
import sys

import pytest

from tests.languages.conftest import WithRunner
from tests.languages.kits import JEST, MOCHA, NODE, NODE_TYPESCRIPT, VITEST, blockers
from tests.support.toolchains import require

SANDBOXES = ["auto", *["landlock"] * (sys.platform == "linux")]
FRAMEWORKS = {"vitest": VITEST, "jest": JEST, "mocha": MOCHA, "tsx": NODE_TYPESCRIPT}
IGNORED = ".yarn/\n.pnp.*\n"
PRIVATE = [".yarnrc.yml", ".yarn/berry/telemetry.json", "checkout/.env", "keys/index.js"]


@pytest.fixture
def project(tmp_path):
    return WithRunner(tmp_path / "Zoë's work")


def install(project, settings="", ignored=IGNORED):
    project.write({".gitignore": ignored, ".yarnrc.yml": f"enableNetwork: false\n{settings}"})
    done = project.shell("node", require("yarn/node_modules/.bin/yarn"), "install")
    assert done.code == 0, done.text


def start_workspace(project, check="", *options):
    """The shop's tests reach `rates` by a virtual path, since it has a peer."""
    NODE.equip(project)
    outside = {"checkout/package.json": "{}", "checkout/index.js": "", ".yarnrc.yml": "npmAuthToken: s3cret"}
    project.write({project.home / name: outside.get(name, "{}") for name in (*PRIVATE, *outside)})
    needs = {"rates": "workspace:*", "zipped": "file:../vendor/zipped", "built": "file:../vendor/built"}
    needs["linked"] = "portal:../../home/checkout"
    project.write(
        {
            "package.json": '{"workspaces": ["shop", "rates"]}',
            "yarn.lock": "",
            "vendor/zipped/package.json": '{"name": "zipped", "version": "1.0.0"}',
            "vendor/zipped/index.js": "exports.vat = 19;\n",
            "vendor/built/package.json": '{"name": "built", "version": "1.0.0", "preferUnplugged": true}',
            "vendor/built/index.js": "",
            "rates/package.json": '{"name": "rates", "peerDependencies": {"zipped": "*"}}',
            "rates/index.js": 'const { vat } = require("zipped");\nexports.rate = () => vat.valueOf();\n',
            "shop/package.json": json.dumps({"type": "module", "dependencies": needs}),
            "shop/test/rate.test.js": f"""
                import assert from "node:assert";
                import fs from "node:fs";
                import test from "node:test";
                import "built";
                import rates from "rates";
                test("rate", () => assert.equal(rates.rate(), 19));
                test("files", async () => {{ {check} }});
            """,
        }
    )
    install(project, *options)
    project.commit({})


def unreadable(project, names):
    paths = json.dumps([str(project.home / name) for name in names])
    return f"for (const path of {paths}) assert.throws(() => fs.readFileSync(path));"


def outcomes(tests):
    run = tests.run("shop/test/rate.test.js")
    return {each.name: (each.outcome, each.raised_in) for each in run.results}


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_a_sibling_comes_from_the_snapshot_and_nothing_private_is_read(sandbox, project):
    start_workspace(project, 'await import("linked");' + unreadable(project, PRIVATE))
    sound = project.read("rates/index.js")
    project.stage({"rates/index.js": sound.replace("vat.valueOf", "vat.none.valueOf")})
    project.write({"rates/index.js": sound})  # the working tree would pass

    with project.tests_of("shop/test/rate.test.js", sandbox=sandbox) as tests:
        assert outcomes(tests) == {"rate": ("crash", "rates/index.js"), "files": ("passed", "")}


@pytest.mark.parametrize(
    ("settings", "ignored"),
    [
        ("", ".yarn/\n"),
        pytest.param("enableGlobalCache: false", ".yarn/unplugged\n", marks=pytest.mark.slow),
        pytest.param("enableGlobalCache: false\npnpEnableInlining: false", IGNORED, marks=pytest.mark.slow),
    ],
    ids=["tracked-map", "zero-installs", "local-cache"],
)
def test_a_change_that_forges_the_map_reads_nothing_more(settings, ignored, project):
    hidden = ["keys/index.js", "keys/node_modules/a/index.js", "keys/a-0123456789.zip/key"]
    start_workspace(project, unreadable(project, hidden), settings, ignored)
    project.write({project.home / name: "" for name in hidden})
    places = ("keys/", "keys/node_modules/a/", "keys/a-0123456789.zip/node_modules/a/")
    forged = "".join(f'// "packageLocation": "../home/{place}"\n' for place in places)
    project.write({".pnp.cjs": project.read(".pnp.cjs") + forged})
    project.git("add", "--force", ".pnp.cjs")

    with project.tests_of("shop/test/rate.test.js") as tests:
        assert outcomes(tests) == {"rate": ("passed", ""), "files": ("passed", "")}


def start_kit(kit, project, package):
    cache = require("yarn-cache")
    kit.start(project)
    project.shell("rm", "-rf", "node_modules")
    known = json.loads((cache / "package.json").read_text())["devDependencies"]
    manifest = json.loads(kit.base["package.json"]) | {"devDependencies": {package: known[package]}}
    project.write({"package.json": json.dumps(manifest), "yarn.lock": (cache / "yarn.lock").read_bytes()})
    install(project, f"globalFolder: {cache.resolve()}")
    project.commit({})


@pytest.mark.slow
@pytest.mark.parametrize("package", FRAMEWORKS)
def test_each_framework_tells_a_bug_from_its_fix(package, project):
    kit = FRAMEWORKS[package]
    start_kit(kit, project, package)
    kit.stage_change(project)
    test = kit.test(*map(kit.statements.get, ("failing", "crashing", "no call")))
    fixed = {kit.source: project.read(kit.source).replace(*kit.fix)}

    with project.tests_of(kit.source) as tests:
        before, after = (tests.run(kit.test_path, test, edited).results for edited in ({}, fixed))
        [lacking] = tests.run(kit.test_path, kit.test(kit.statements["not installed"])).results

    seen = [(each.outcome, each.ran_project) for each in before]
    assert seen == [("assertion", True), ("crash", True), ("assertion", False)]
    assert (after[0].outcome, lacking.outcome) == ("passed", "environment")


@pytest.mark.slow
def test_the_projects_tsc_checks_references(project):
    start_kit(NODE_TYPESCRIPT, project, "typescript")
    project.commit({"tsconfig.json": '{"include": ["src"]}'})
    project.stage({"src/tax.ts": "export const rate = nowhere;\n"})

    assert "TS2304" in json.dumps(blockers(project.review("--force"))["src/tax.ts"])
