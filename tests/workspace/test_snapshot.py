"""The snapshot holds what the user's tests see: with real submodules, git-crypt, LFS and partial clones."""

import base64

import pytest

from tests.support import toolchains
from tests.support.project import Project
from tests.support.shop import BASE, BUGGY_CART, CART, PROVING_TEST, finding

pytestmark = pytest.mark.with_pytest

BROKEN = CART.replace("price * count", "price + count")
PASSWORD = "tangerine-walrus"


def passes(report):
    is_clean = (report["status"], report["flagged"], report["untried"]) == ("checked", [], [])
    return is_clean and "1 passed" in str(report["confirmed"])


def test_a_submodule_is_there_as_of_its_recorded_commit(project, tmp_path):
    library = Project(tmp_path / "library")
    library.commit({"__init__.py": "", "rates.py": "VAT = 19\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "taxes")
    project.commit(BASE | {"tests/conftest.py": "open('taxes/rates.py').close()\n"})
    project.write({"taxes/rates.py": "raise SystemExit('uncommitted')\n"})
    project.stage({"shop/cart.py": f"from taxes.rates import VAT\n{CART}\nassert VAT == 19\n"})
    assert passes(project.review("--force"))

    project.git("submodule", "--quiet", "deinit", "-f", "taxes")
    report = project.review("--force", "--deadline", "50")
    assert report["status"] == "checked"
    assert "git submodule update --init" in report["untried"][0]["remedy"]


def test_a_new_commit_of_a_submodule_runs_the_tests_of_its_users(project, tmp_path):
    library = Project(tmp_path / "library")
    library.commit({"__init__.py": "", "rates.py": "VAT = 19\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "taxes")
    project.commit(BASE | {"shop/cart.py": f"from taxes.rates import VAT\n{CART}"})
    project.write({"taxes/rates.py": "TAX = 19\n"})
    project.git("-C", "taxes", "-c", "user.name=t", "-c", "user.email=t@t.test", "commit", "-qam", "Rename")
    project.git("add", "taxes")
    assert project.review()["status"] == "blocked"


def test_a_file_has_the_line_ends_that_a_checkout_gives_it(project):
    project.commit(BASE | {".gitattributes": "*.csv eol=crlf\n", "rows.csv": "a\n"})
    project.stage({"shop/cart.py": f"{CART}\nassert open('rows.csv', 'rb').read() == b'a\\r\\n'\n"})
    assert passes(project.review("--force"))


def test_lfs_content_is_there_and_a_large_file_is_linked(project):
    toolchains.use_git_filter(project, "git-lfs")
    project.git("lfs", "install", "--local", "--skip-repo")
    attributes = {".gitattributes": "data/* filter=lfs -text\n"}
    project.commit(attributes | BASE | {"data/rates.json": '{"vat": 19}', "data/big": bytes(17 * 2**20)})
    reads = (
        "assert json.load(open('data/rates.json'))['vat'] == 19\nassert os.path.getsize('data/big') > 1e7\n"
    )
    project.stage({"shop/cart.py": f"import json, os\n{CART}\n{reads}"})
    assert passes(project.review("--force"))


@pytest.fixture
def encrypted(project):
    toolchains.use_git_filter(project, "git-crypt")
    project.git("crypt", "init")
    attributes = {".gitattributes": "shop/vault.py filter=git-crypt\n"}
    project.commit(attributes | BASE | {"shop/vault.py": f"PHRASE = '{PASSWORD}'\n"})
    return project


def test_an_encrypted_module_is_imported_and_never_shown(encrypted, model):
    encrypted.stage({"shop/cart.py": f"from shop.vault import PHRASE\n{BUGGY_CART}\ndef f(): PHRASE.nope\n"})
    telling = "import base64, shop.cart\n" + PROVING_TEST.replace(
        "== 0", "== 0, base64.b64encode(shop.cart.PHRASE.encode())"
    )
    model.finds(finding(test=telling))
    report = encrypted.review()
    assert [found["proof"] for found in report["completed"]] == ["fixed"]
    assert not any("import" in found["title"] for found in report["flagged"])
    for spelling in (PASSWORD, base64.b64encode(PASSWORD.encode()).decode()[:12]):
        assert spelling not in str([report, model.prompts()])


def test_the_tests_of_an_encrypted_caller_run(encrypted):
    test = "from shop.vault import subtotal\ndef test_it():\n    assert subtotal([(2, 3)]) == 6\n"
    caller = "from shop.cart import subtotal\n"
    encrypted.commit({"shop/vault.py": caller, "tests/test_cart.py": None, "tests/test_vault.py": test})
    encrypted.stage({"shop/cart.py": BROKEN})
    assert encrypted.review("--force")["status"] == "blocked"


def test_a_trace_through_an_encrypted_module_shows_none_of_its_names(encrypted, model):
    caller = (
        "from shop.cart import subtotal\nclass HushedError(Exception): pass\n"
        "def hushed_plan():\n    if subtotal([(2, 3)]) != 6:\n        raise HushedError\n"
        "def check():\n    hushed_plan()\n"
    )
    test = "from shop.vault import check\ndef test_it():\n    check()\n"
    encrypted.commit({"shop/vault.py": caller, "tests/test_cart.py": None, "tests/test_vault.py": test})
    encrypted.stage({"shop/cart.py": BROKEN})
    report = encrypted.review("--force")
    assert report["status"] == "blocked"
    assert "hushed" not in str([report, model.prompts()]).lower()


def test_a_locked_module_is_not_held_against_the_change(encrypted):
    encrypted.git("crypt", "lock")
    encrypted.stage({"shop/cart.py": f"from shop.vault import PHRASE\n{CART}\nLENGTH = len(PHRASE)\n"})
    report = encrypted.review("--force")
    assert report["status"] == "checked"
    assert "git-crypt unlock" in report["untried"][0]["remedy"]


@pytest.fixture
def clone(project, tmp_path):
    """Makes the project a sparse, partial clone, and returns a count of the objects that it has."""

    def make(files, *options):
        origin = Project(tmp_path / "origin")
        origin.commit(BASE | {"elsewhere/tax.py": "VAT = 19  # not in subtotal\n"} | files)
        origin.git("config", "uploadpack.allowFilter", "true")
        project.shell("rm", "-rf", ".git")
        project.git("clone", "-q", "--sparse", *options, origin.root.as_uri(), ".")
        project.git("sparse-checkout", "set", "shop", "tests")
        return lambda: project.git("rev-list", "--objects", "--missing=print", "HEAD").count("?")

    return make


def test_a_partial_clone_downloads_nothing(project, model, clone):
    missing = clone({"elsewhere/.env": "A=1\n"}, "--filter=blob:none")
    project.stage({"shop/cart.py": BUGGY_CART})
    model.finds(finding())
    assert project.review()["completed"][0]["proof"] == "fixed"

    project.git("remote", "set-url", "origin", "/gone")
    project.stage({"shop/cart.py": f"from elsewhere.tax import VAT\n{CART}\nRATE = VAT\n"})
    report = project.review("--force", "--fail-on", "never", env={"DUAL_BRAIN_MODEL": ""})
    assert [found["title"] for found in report["flagged"] if found["origin"] != "model"] == []
    assert "git sparse-checkout add elsewhere" in str(report["untried"])
    assert missing() == 2


@pytest.mark.parametrize("options", [(), ("--filter=blob:none",)])
def test_a_config_outside_the_sparse_checkout_still_keeps_files_from_models(project, model, clone, options):
    clone({".dual-brain/config.yaml": "ignore: [shop/cart.py]\ntest_budget: 0\n"}, *options)
    project.stage({"shop/cart.py": BUGGY_CART})
    result = project.gate("run", "--force")
    assert "COUPONS" not in str(model.prompts())
    assert ("git sparse-checkout add .dual-brain" in result.text) == bool(options)


def test_a_name_that_only_an_encrypted_module_has_is_not_shown(encrypted, model):
    vault = "class AcmeRebate: ...\nRATE = AcmeRebate()\n"
    encrypted.commit({"shop/vault.py": vault})
    encrypted.stage({"shop/cart.py": BUGGY_CART, "shop/vault.py": f"{vault}def f(): return acme_share\n"})
    report = encrypted.review()
    plan = encrypted.gate("plan", "-", stdin="Call `shop.vault.RATE.nope()`.")
    assert [found["title"] for found in report["flagged"]] == ["`[REDACTED]` is not defined"]
    assert "has no attribute `nope`" in plan.out
    assert "acme" not in str([report, plan.out, model.prompts()]).lower()
