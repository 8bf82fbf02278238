"""What is peculiar to one language."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from dual_brain_gate.languages import syntax
from tests.languages.kits import COMMAND, GO, MOCHA, NODE, NODE_TYPESCRIPT, RUST, VITEST, allow_ample_time
from tests.support.toolchains import require


def blockers(report):
    return {each["path"]: each for each in report["flagged"] if each["blocking"]}


@pytest.mark.parametrize(
    ("kit", "advice"), [(NODE, "put `node` on PATH"), (RUST, "put `cargo` on PATH")], ids=["node", "rust"]
)
def test_a_missing_toolchain_says_how_to_mend_it(kit, advice, project, model, tmp_path):
    project.commit(kit.base)
    kit.stage_change(project)
    model.finds(kit.finding())
    (tmp_path / "git").symlink_to(shutil.which("git"))

    report = project.review(env={"PATH": str(tmp_path)})

    [finding] = report["flagged"]
    assert (finding["proof"], finding["blocking"]) == ("not_run", False)
    assert advice in finding["trial"]["note"]


@pytest.mark.parametrize(
    ("kit", "old", "new"),
    [
        (NODE, "it(", "it.skip("),
        (VITEST, "it(", "it.skip("),
        (GO, "if got", "t.Skip(); if got"),
        (RUST, "#[test]", "#[test]\n#[ignore]"),
    ],
    ids=["node", "vitest", "go", "rust"],
)
def test_a_skipped_test_refutes_nothing_wherever_it_was_proposed(kit, old, new, project, model):
    kit.equip(project)
    project.commit({path: text for path, text in kit.base.items() if path != kit.existing_test})
    kit.stage_change(project)
    model.finds(kit.finding(test=kit.finding()["test"].replace(old, new), test_path="notes/proof.txt"))

    [finding] = project.review("--depth", "quick")["flagged"]

    assert (finding["proof"], finding["trial"]["note"]) == ("inconclusive", "The test was skipped.")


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


def test_go_runs_importers_with_downloaded_modules_and_goes_on_after_a_panic(project, tmp_path):
    GO.start(project)
    manifest = "module example.invalid/pad\n"
    versions = tmp_path / "proxy/example.invalid/pad/@v"
    versions.mkdir(parents=True)
    (versions / "v1.0.0.mod").write_text(manifest)
    (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.invalid/pad@v1.0.0/pad.go", "package pad\n\nconst Width = 3\n")
    till = """
        package till

        import (
            "testing"

            "example.invalid/pad"
            "example.invalid/shop/cart"
        )

        func TestPanics(t *testing.T) { _ = []int{7}[cart.Subtotal(nil)] }

        func TestAfterwards(t *testing.T) {
            t.Run("sum", func(t *testing.T) {
                if cart.Subtotal([]int{1, 2}) != pad.Width { t.Fatal("wrong") }
            })
        }
    """
    project.write({"till/till_test.go": till})
    local = {"GOPROXY": (tmp_path / "proxy").as_uri(), "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}
    assert project.shell("go", "get", "example.invalid/pad@v1.0.0", env=local).code == 0
    project.git("add", ".")
    project.commit({GO.existing_test: None})
    project.stage({GO.source: GO.base[GO.source].replace(*GO.regression)})

    [finding] = project.review("--force")["flagged"]

    assert (finding["path"], finding["blocking"]) == ("till/till_test.go", True)
    assert "TestPanics, TestAfterwards" in finding["detail"]


def test_rust_runs_unit_tests_of_dependent_crates_with_the_users_mirror(project):
    allow_ample_time(project)
    RUST.equip(project)
    project.write(
        {
            project.home / ".cargo/config.toml": """
                source.crates-io.replace-with = "mirror"
                source.mirror.directory = "crates"
            """,
            project.home / "crates/pad/Cargo.toml": '[package]\nname = "pad"\nversion = "1.0.0"\n',
            project.home / "crates/pad/.cargo-checksum.json": '{"files": {}}',
            project.home / "crates/pad/src/lib.rs": "pub const WIDTH: i64 = 3;\n",
            project.home / ".cargo/credentials.toml": "",
        }
    )
    till = RUST.base["Cargo.toml"].replace("shop", "till")
    project.commit(
        {
            "Cargo.toml": '[workspace]\nmembers = ["shop", "till"]\n',
            "shop/Cargo.toml": RUST.base["Cargo.toml"],
            "shop/src/lib.rs": RUST.base[RUST.source],
            "till/Cargo.toml": till + '[dependencies]\npad = "1"\nshop = { path = "../shop" }\n',
            "till/src/lib.rs": "mod sums;\n",
            "till/src/sums.rs": f"""
                #[cfg(test)]
                mod tests {{
                    #[test]
                    fn adds() {{
                        assert_eq!(shop::subtotal(&[1, 2]), pad::WIDTH);
                    }}

                    #[test]
                    fn sees_no_credentials() {{
                        assert!(std::fs::read("{project.home}/.cargo/credentials.toml").is_err());
                        assert_eq!(shop::subtotal(&[]), 0);
                    }}
                }}
            """,
        }
    )
    project.stage({"shop/src/lib.rs": RUST.base[RUST.source].replace(*RUST.regression)})

    [finding] = project.review("--force")["flagged"]

    assert (finding["path"], finding["line"], finding["blocking"]) == ("till/src/sums.rs", 4, True)
    assert "sums::tests::adds, sums::tests::sees_no_credentials" in finding["detail"]
    assert not (project.root / "target").exists()


def test_a_pinned_rust_that_is_not_installed_is_named(project):
    RUST.start(project)
    if not shutil.which("rustup"):
        pytest.skip("rustup is not installed")
    project.stage({"rust-toolchain.toml": '[toolchain]\nchannel = "1.0.1"\n'})
    RUST.stage_change(project)

    assert "rustup toolchain install 1.0.1" in project.gate("run").text


@pytest.mark.parametrize(
    ("command", "advice"), [("no-such-program {files}", "sandbox_read"), ("run 'unclosed", "is malformed")]
)
def test_a_command_that_cannot_start_is_explained(command, advice, project):
    project.commit(COMMAND.base)
    project.configure(json.dumps({"projects": [{"command": command}]}))
    COMMAND.stage_change(project)

    result = project.gate("run")

    assert result.code == 0
    assert advice in result.text


def test_a_rust_unit_test_that_does_not_compile_yet_blocks_nothing_but_broken_code_does(project):
    allow_ample_time(project)
    RUST.equip(project)
    tested = "pub fn one() -> i64 {\n    1\n}\n\n#[cfg(test)]\nmod tests {\n"
    tested += "    #[test]\n    fn works() {\n        super::one();\n    }\n}\n"
    files = {"src/lib.rs": "pub mod a;\npub mod b;\n", "src/a.rs": tested, "src/b.rs": tested}
    project.commit({"Cargo.toml": RUST.base["Cargo.toml"], **files})

    project.stage({"src/a.rs": tested.replace("super::one", "super::two")})
    test_first = project.review("--force")
    project.stage({"src/a.rs": tested.replace("    1\n", '    "1"\n')})
    broken = project.review("--force")

    assert [(each["path"], each["blocking"]) for each in test_first["flagged"]] == [("src/a.rs", False)]
    assert "mismatched types" in blockers(broken)["src/a.rs"]["trial"]["output"]


def test_a_report_that_names_no_files_is_taken_file_by_file(project):
    NODE.start(project)
    command = "node --test --test-reporter=junit --test-reporter-destination={report} {files}"
    node = Path(shutil.which("node", path=project.env["PATH"])).resolve()
    allow_ample_time(project, f"sandbox_read: [{node.parents[1]}]\n")
    project.configure(json.dumps({"projects": [{"command": command}]}))
    project.commit({"test/cart-types.test.js": NODE.test('assert.equal(typeof cart.subtotal([]), "number")')})
    project.stage({NODE.source: NODE.base[NODE.source].replace(*NODE.regression)})

    assert blockers(project.review("--force")).keys() == {NODE.existing_test}


def test_a_toolchain_that_the_change_supplies_is_not_started(project, tmp_path):
    NODE.start(project)
    project.write({"tools/node": f"#!/bin/sh\ntouch {tmp_path}/started\n"})
    (project.root / "tools/node").chmod(0o755)
    project.git("add", "tools")
    NODE.stage_change(project)

    report = project.review(env={"PATH": f"{project.root}/tools:{project.env['PATH']}"})

    assert not (tmp_path / "started").exists()
    assert "node:test: 1 passed" in json.dumps(report["confirmed"])


@pytest.mark.parametrize(
    ("kit", "statement"),
    [
        (
            GO,
            'Goods(nil); if err := os.WriteFile("CACHE/go/written", nil, 0o644); err != nil { t.Fatal(err) }',
        ),
        (
            RUST,
            'goods(&[]); std::fs::write(std::env::current_exe().unwrap().with_file_name("x"), "").unwrap()',
        ),
    ],
    ids=["go", "rust"],
)
def test_a_test_cannot_write_to_the_build_cache(kit, statement, project, model):
    kit.start(project)
    kit.stage_change(project)
    cache = f"{project.env.get('XDG_CACHE_HOME')}/dual-brain-gate"
    test = kit.test(statement).replace("CACHE", cache).replace("TestCase", "TestWrites")
    model.finds(kit.finding(test=test, edits=[]))

    report = project.review("--depth", "quick")

    [finding] = report["flagged"] + report["suggested"]
    assert re.search(r"(?i)no such file|read-only|permission denied", finding["trial"]["output"])


@pytest.mark.parametrize(
    ("kit", "fault", "is_tested"),
    [
        (RUST, 'pub const WRONG: i64 = "1";\n', False),
        (GO, 'var wrong int = "1"\n', False),
        (GO, 'var wrong int = "1"\n', True),
        (VITEST, "const wrong = ;\n", True),
        (NODE_TYPESCRIPT, "const wrong = ;\n", True),
    ],
    ids=["rust", "go-untested", "go", "vitest", "tsx"],
)
def test_code_that_stops_compiling_blocks_with_a_new_test_or_none(kit, fault, is_tested, project):
    allow_ample_time(project)
    kit.equip(project)
    project.commit({path: text for path, text in kit.base.items() if path != kit.existing_test})
    tests = {kit.existing_test: kit.base[kit.existing_test]} if is_tested else {}
    project.stage({kit.source: kit.base[kit.source] + fault, **tests})

    report = project.review("--force")

    finding = blockers(report)[kit.source]
    assert (finding["line"], finding["origin"]) == (kit.base[kit.source].count("\n") + 1, "regression")
    assert "test-first" not in json.dumps(report)


def test_go_that_did_not_compile_before_is_not_held_against_the_change(project):
    GO.start(project)
    broken = GO.base[GO.source] + 'var wrong int = "1"\n'
    project.commit({GO.source: broken})
    project.stage({GO.source: broken + "var right = 1\n"})

    assert project.review("--force")["flagged"] == []


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("#[cfg(test)]\n// why\n#[allow(unused)]\nmod a {\n}\nfn b() {}", [(1, 5)]),
        ("#[cfg(all(unix, test))]\nuse a;\nfn b() {}\n#[tokio::test]\nasync fn c() {}", [(1, 2), (4, 5)]),
        ("mod a {\n#![cfg(test)]\nfn b() {}\n}\nfn c() {}", [(2, 4)]),
        ('#[cfg(not(test))]\nmod a {}\n// #[test]\nconst B: &str = "#[cfg(test)]";', []),
    ],
)
def test_rusts_inline_tests_end_where_their_item_does(code, lines):
    assert syntax.inline_tests("src/lib.rs", code) == lines


def test_a_fix_may_stand_below_rusts_unit_tests_but_not_in_them(project, model):
    RUST.start(project)
    unit = "#[cfg(test)]\nmod tests {\n    const SPARE: i64 = 1;\n}\n"
    project.stage({RUST.source: RUST.base[RUST.source] + unit + RUST.addition})
    in_test = [{"path": RUST.source, "old": "i64 = 1;", "new": "i64 = 2;"}]
    model.finds(RUST.finding(), RUST.finding("crashing", quote="*prices.first().unwrap()", edits=in_test))

    report = project.review("--depth", "quick")

    assert [each["proof"] for each in report["completed"]] == ["fixed"]
    assert "may not touch a test" in report["flagged"][0]["trial"]["note"]


def test_a_vite_that_loads_nothing_from_outside_the_project_takes_the_reporter(project):
    VITEST.start(project)
    (project.root / "node_modules/vitest").unlink()
    (project.root / "node_modules/vitest").symlink_to(require("vitest3/node_modules/vitest"))
    project.commit({"vitest.config.js": "export default { test: { server: { deps: { inline: true } } } };"})
    project.stage({VITEST.source: VITEST.base[VITEST.source].replace(*VITEST.regression)})

    assert blockers(project.review("--force")).keys() == {VITEST.existing_test}


@pytest.mark.parametrize(
    ("kit", "manifest", "link"),
    [
        (GO, "go.mod", "require example.invalid/pad v1.0.0\nreplace example.invalid/pad => {}\n"),
        (RUST, "Cargo.toml", '[dependencies]\npad = {{ path = "{}" }}\n'),
    ],
    ids=["go", "rust"],
)
def test_a_checkout_that_a_manifest_names_stays_closed_and_blocks_nothing(kit, manifest, link, project):
    kit.start(project)
    pad = project.home / "pad"
    project.write({pad / "go.mod": "module example.invalid/pad\n", pad / "pad.go": "package pad\n"})
    project.write(
        {pad / "Cargo.toml": RUST.base["Cargo.toml"].replace("shop", "pad"), pad / "src/lib.rs": ""}
    )
    source = kit.base[kit.source].replace("cart\n", 'cart\nimport _ "example.invalid/pad"\n') + kit.addition
    project.stage({manifest: kit.base[manifest] + link.format(pad), kit.source: source})

    report = project.review("--force")

    assert not blockers(report)
    assert "Could not run" in json.dumps(report)
