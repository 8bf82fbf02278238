"""Toolchains, build caches and checkouts that lie outside the snapshot."""

import json
import re
import shutil

import pytest

from tests.languages.kits import (
    GO,
    NODE,
    RUST,
    blockers,
)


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
    assert advice in finding["trial"]["remedy"]


@pytest.mark.parametrize("in_submodule", [False, True])
def test_a_toolchain_that_the_change_supplies_is_not_started(in_submodule, project, tmp_path):
    NODE.start(project)
    project.write({"tools/node": f"#!/bin/sh\ntouch {tmp_path}/started\n"})
    (project.root / "tools/node").chmod(0o755)
    if in_submodule:
        for step in (["init"], ["add", "."], ["commit", "-m", "Add node"]):
            project.git("-C", "tools", *step)
    project.git("add", "tools")
    NODE.stage_change(project)

    report = project.review(env={"PATH": f"{project.root}/tools:{project.env['PATH']}"})

    assert not (tmp_path / "started").exists()
    assert "node:test: 1 passed" in json.dumps(report["confirmed"])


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
    assert {kit.existing_test, kit.source} & {each["path"] for each in report["untried"]}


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
def test_a_test_cannot_write_to_the_build_cache(kit, statement, project):
    kit.start(project)
    kit.stage_change(project)
    cache = f"{project.env.get('XDG_CACHE_HOME')}/dual-brain-gate"
    test = kit.test(statement).replace("CACHE", cache)

    with project.tests_of(kit.source) as tests:
        [result] = tests.run(kit.test_path, test).results

    assert re.search(r"(?i)no such file|read-only|permission denied", result.output)
