"""What is peculiar to Go."""

import zipfile

import pytest

from tests.languages.kits import GO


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


def test_go_that_did_not_compile_before_is_not_held_against_the_change(project):
    GO.start(project)
    broken = GO.base[GO.source] + 'var wrong int = "1"\n'
    project.commit({GO.source: broken})
    project.stage({GO.source: broken + "var right = 1\n"})

    assert project.review("--force")["flagged"] == []


@pytest.mark.slow
def test_doctor_awaits_no_result_from_a_package_without_tests(project):
    GO.start(project)
    slow = GO.test("Subtotal(nil)", "time.Sleep(time.Minute)").replace("\nfunc", '\nimport "time"\nfunc', 1)
    project.commit({GO.existing_test: slow, "tax/tax.go": "package tax\n"})

    assert "in the sandbox passed 1 test of" in " ".join(project.gate("doctor").text.split())
