"""TypeScript references, through the real tsc."""

import pytest

from tests.support.toolchains import use_node


def verdicts(report):
    return {finding["path"]: finding["blocking"] for finding in report["flagged"]}


TYPESCRIPT = {
    "package.json": "{}\n",
    "tsconfig.json": '{"compilerOptions": {"strict": true, "types": [], "lib": ["es5"]}}\n',
    "cart.ts": "export function total(a: number) { return a }\nexport const rate = { vat: 1 }\n",
    "standing.ts": "export const a = neverDefined\n",
}


def test_typescript_is_checked_by_the_projects_own_tsc(project, check):
    use_node(project, "typescript")
    base = TYPESCRIPT | {"caller.ts": "import { total } from './cart'\ntotal(1)\n"}
    certain = {
        "member.ts": "import { invented } from './cart'\n",
        "module.ts": "import { x } from './nothing'\n",
        "name.ts": "export const n = nowhere\n",
    }
    change = certain | {
        "cart.ts": base["cart.ts"].replace("a: number", "a: number, b: number"),
        "standing.ts": "\n" + base["standing.ts"],
        "property.ts": "import { rate } from './cart'\nrate.gst\n",
    }

    blocking = dict.fromkeys([*certain, "caller.ts"], True)
    assert verdicts(check(base, change)) == blocking | {"property.ts": False}


@pytest.mark.parametrize("lacking", ["typescript is not installed", "No sandbox works"])
def test_typescript_that_could_not_be_checked_is_said(project, check, lacking):
    use_node(project)
    if "sandbox" in lacking:
        use_node(project, "typescript")
        project.configure_user("sandbox: seatbelt\n")

    report = check(TYPESCRIPT, {"new.ts": "export const n = nowhere\n"})

    assert report["status"] == "checked"
    assert any("were not checked" in note and lacking in note for note in report["notes"])


ALIASES = """{
  "compilerOptions": {
    "strict": true, "types": [], "lib": ["es5"],
    "paths": {"@/*": ["../src/*"], "@shop/*": ["../shop/*"]}, // from this file's folder
  },
}
"""


def test_generated_code_counts_and_an_alias_is_followed(project, check):
    use_node(project, "typescript")
    project.write({"auto.d.ts": "declare const ref: number\n", ".kit/$types.d.ts": "export type Load = 1\n"})
    project.write({"dist/old.d.ts": "export declare const stale: number\n"})
    project.write({"src/made/index.ts": "export const made = 1\n", "src/api.gen.d.ts": "export type A = 1\n"})
    base = TYPESCRIPT | {
        ".gitignore": "auto.d.ts\n.kit\ndist\nmade/\nunbuilt/\n*.gen.d.ts\n*.js\n",
        "package.json": '{"dependencies": {"@shop/sdk": "1"}}\n',
        "tsconfig.json": '{"extends": "./config/base"}\n',
        "config/base.json": ALIASES,
        "src/logo.svg": "<svg/>\n",
        "src/util.ts": "export const util = 1\n",
    }
    sound = {
        "page.ts": "import type { Load } from './$types'\nexport const a = ref\n",
        "src/barrel.ts": "export * from './made'\nexport * from '@/unbuilt/client.js'\n",
        "src/outer.ts": "export * from './barrel'\nexport type { A } from './api.gen'\n",
        "src/user.ts": "import { made } from '@/outer'\nimport * as all from './barrel'\nall.made\n",
        "src/child.ts": "import { Base } from './unbuilt'\nclass C extends Base {}\nnew C(1).id\n",
        "src/assets.ts": "import logo from '@/logo.svg'\nimport { util } from '@/util'\n",
    }
    wrong = {
        "src/alias.ts": "import { util } from '@/utli'\n",
        "src/compiled.ts": "import { util } from './utli.js'\n",
        "src/member.ts": "import { utli } from '@/util'\n",
    }
    doubtful = {"left.ts": "export const b = stale\n", "src/sdk.ts": "import { pay } from '@shop/sdk'\n"}

    report = check(base, sound | wrong | doubtful)

    assert verdicts(report) == dict.fromkeys(wrong, True) | dict.fromkeys(doubtful, False)
