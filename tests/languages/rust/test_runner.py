"""What is peculiar to Rust."""

import shutil

import pytest

from dual_brain_gate.languages import syntax
from tests.languages.kits import RUST, allow_ample_time, blockers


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


def test_a_test_program_that_dies_at_its_start_is_no_pass(project):
    allow_ample_time(project)
    RUST.equip(project)
    manifest = RUST.base["Cargo.toml"] + '[[test]]\nname = "cart"\nharness = false\n'
    dying = RUST.base["tests/cart.rs"] + "fn main() { std::process::exit(3) }\n"
    project.commit(RUST.base | {"Cargo.toml": manifest, "tests/cart.rs": dying})
    project.stage({"src/lib.rs": RUST.base["src/lib.rs"].replace("sum()", "product()")})
    assert "stopped early" in project.review("--force")["untried"][0]["cause"]


def test_a_program_that_uses_the_changed_library_must_still_compile(project):
    allow_ample_time(project)
    RUST.equip(project)
    manifest = '[package]\nname = "s"\nversion = "0.1.0"\nedition = "2021"\n'
    project.commit(
        {"Cargo.toml": manifest, "src/lib.rs": "pub fn a() {}\n", "src/main.rs": "fn main() { s::a() }"}
    )
    project.stage({"src/lib.rs": "pub fn a(_b: i32) {}\n"})
    assert list(blockers(project.review("--force"))) == ["src/main.rs"]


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
    project.commit({RUST.source: RUST.base[RUST.source] + unit})
    project.stage({RUST.source: RUST.base[RUST.source] + unit + RUST.addition})
    in_test = [{"path": RUST.source, "old": "i64 = 1;", "new": "i64 = 2;"}]
    model.finds(RUST.finding(), RUST.finding("crashing", quote="*prices.first().unwrap()", edits=in_test))

    report = project.review("--depth", "quick")

    assert [each["proof"] for each in report["completed"]] == ["fixed"]
    assert "only a test that this change adds" in report["flagged"][0]["trial"]["note"]
