"""Maven. Each start costs seconds, so these tests make few."""

import pytest

from dual_brain_gate.languages.java.maven import unbuilt
from tests.languages.kits import BASIS, allow_ample_time
from tests.languages.test_every_runner import LANDLOCK
from tests.support import toolchains

SOURCE = "core/src/main/java/shop/Cart.java"
TESTS = "app/src/test/java/shop"
CART = f"""package shop;

public class Cart {{
    /** {BASIS} */
    public static int goods(int price) {{
        return Math.max(0, price - 500);
    }}
}}
"""
FAULT = ("Math.max(0, price - 500)", "price - 500")


def pom(name, more):
    parent = f"<parent>{coordinates('all')}</parent>" * (name != "all")
    return f"<project><modelVersion>4.0.0</modelVersion>{parent}{coordinates(name)}{more}</project>"


def coordinates(name, group="shop", version="1"):
    return f"<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"


def java_test(name, *statements):
    body = "".join(f"    @Test public void works{n}() {{ {each}; }}\n" for n, each in enumerate(statements))
    imports = "import org.junit.Test;\nimport static org.junit.Assert.*;"
    return f"package shop;\n\n{imports}\n\npublic class {name} {{\n{body}}}\n"


@pytest.fixture
def shop(project):
    """The tests lie in another module than the code."""
    allow_ample_time(project, f"sandbox: {LANDLOCK}\n")
    toolchains.use_maven(project)
    release = "".join(f"<maven.compiler.{each}>8</maven.compiler.{each}>" for each in ("source", "target"))
    build = f"<properties>{release}</properties>"
    modules = "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>"
    needs = "".join(
        f"<dependency>{e}</dependency>" for e in (coordinates("core"), coordinates("junit", "junit", "4.x"))
    )
    project.commit(
        {
            "pom.xml": pom("all", modules + build),
            "core/pom.xml": pom("core", ""),
            "app/pom.xml": pom("app", f"<dependencies>{needs}</dependencies>"),
            SOURCE: CART,
        }
    )
    return project


@pytest.mark.slow
def test_a_bug_is_proven_whatever_the_class_is_called(shop, model):
    shop.configure("test_budget: 0")
    shop.stage({SOURCE: CART.replace(*FAULT)})
    edit = {"path": SOURCE, "old": FAULT[1], "new": FAULT[0]}
    test = java_test("Misnamed", "assertEquals(0, Cart.goods(300))")
    claim = {
        "kind": "correctness",
        "severity": "high",
        "title": "Negative",
        "path": SOURCE,
        "quote": FAULT[1],
    }
    model.finds(claim | {"edits": [edit], "test": test, "test_path": f"{TESTS}/CartTest.java"})

    [finding] = shop.review("--force")["completed"]

    assert (finding["proof"], finding["trial"]["before"]) == ("fixed", "passed")
    assert finding["trial"]["output"].split("\n") == [
        "java.lang.AssertionError: expected:<0> but was:<-200>",
        "\tat shop.CartTest.works0(CartTest.java:7)",
    ]
    assert shop.gate("apply").code == 0
    assert shop.read(f"{TESTS}/CartTest.java") == test.replace("Misnamed", "CartTest")


@pytest.mark.parametrize(
    ("said", "path", "outcome", "raised_in"),
    [
        (f"{{}}/{SOURCE}:[5,16] cannot find symbol", "ATest.java", "broken", SOURCE),
        ("{}/src/test/NewTest.java:[5,16] cannot find symbol", "src/test/NewTest.java", "broken", ""),
        ("Cannot access central in offline mode and the artifact a:b:jar:1", "ATest.java", "environment", ""),
    ],
)
def test_a_failed_build_is_laid_on_its_cause(said, path, outcome, raised_in, project):
    project.write({SOURCE: CART})
    [result] = unbuilt(["ATest.java"], f"[ERROR] {said.format(project.root)}\n", project.root, traced=False)
    assert (result.path, result.outcome, result.raised_in) == (path, outcome, raised_in)
