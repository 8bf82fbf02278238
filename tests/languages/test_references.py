"""Syntax errors and lost references, in the languages that tree-sitter reads."""


def verdicts(report):
    return {finding["path"]: finding["blocking"] for finding in report["flagged"]}


def test_a_lost_bracket_blocks_and_other_syntax_errors_are_flagged(check):
    base = {
        "a.js": "function f() {\n  return '{'\n}\n",
        "a.go": "package a\n\nfunc f() {\n\tg(1)\n}\n",
        "a.rs": "fn f() {\n    g(1);\n}\n",
        "A.java": "class A {\n  void f() { g(1); }\n}\n",
        "novel.js": "let a = 1\n",
        "was_broken.js": "let = = 1\n",
    }
    change = {
        "a.js": "function f() {\n  return '{'\n",
        "a.go": base["a.go"].replace("g(1)", "g(1"),
        "a.rs": "fn f() {\n<<<<<<< ours\n    g(1);\n=======\n    g(2);\n>>>>>>> theirs\n}\n",
        "A.java": base["A.java"].replace("; }", ";"),
        "novel.js": "let a = 1 |> f('(')\n",
        "was_broken.js": "let = = (2\n",
    }

    blocking = dict.fromkeys(["a.js", "a.go", "a.rs", "A.java"], True)
    assert verdicts(check(base, change)) == blocking | {"novel.js": False}


def test_a_removed_file_that_is_still_imported_blocks(check):
    gone = {
        "web/util.js": "export const a = 1\n",
        "web/extra.js": "module.exports = 2\n",
        "web/typed.js": "export const typed = 3\n",
        "go/store/store.go": "package store\n",
        "rust/src/parser.rs": "pub struct P;\n",
        "java/com/shop/Cart.java": "package com.shop;\npublic class Cart {}\n",
    }
    blocked = {
        "web/main.js": "import { a } from './util.js'\n",
        "go/main.go": 'package main\n\nimport (\n\t"example.test/shop/store"\n)\n',
        "rust/src/lib.rs": "pub mod parser;\n",
        "java/com/web/Page.java": "package com.web;\nimport com.shop.Cart;\n",
    }
    others = {
        "go/go.mod": "module example.test/shop\n",
        "web/optional.js": "try {\n  require('./extra')\n} catch {}\n",
        "web/comment.js": "// import './util.js'\nlet s = `require('./util')`\n",
        "web/converted.js": "import { typed } from './typed.js'\n",
    }

    report = check(gone | blocked | others, dict.fromkeys(gone) | {"web/typed.ts": gone["web/typed.js"]})

    assert verdicts(report) == dict.fromkeys(blocked, True) | {"web/optional.js": False}


def test_a_removed_symbol_that_is_still_used(check):
    defining = {
        "web/util.js": ("export const keep = 1\n", "export function slug() {}\n"),
        "go/util.go": ("package p\n", "func helper() {}\nfunc shifted() {}\nfunc min() {}\n"),
        "rust/util.rs": ("pub fn keep() {}\n", "pub fn parse_all() {}\n"),
        "java/Util.java": ("class Util {\n", "  static void tidy() {}\n"),
    }
    users = {
        "web/main.js": "import {\n  keep,\n  slug,\n} from './util'\n",
        "web/unrelated.js": "import { slug } from 'library'\n",
        "go/main.go": "package p\n\nfunc main() { helper() }\n",
        "go/fine.go": "package p\n\n// helper() is gone\nfunc f() { shifted() }\n",
        "rust/main.rs": "fn main() { util::parse_all(); }\n",
        "java/Main.java": "class Main { void f() { Util.tidy(); } }\n",
    }
    end = {"java/Util.java": "}\n"}
    base = {path: kept + lost + end.get(path, "") for path, (kept, lost) in defining.items()}
    change = {path: kept + end.get(path, "") for path, (kept, _) in defining.items()}

    report = check(base | users, change | {"go/new.go": "package p\n\nfunc shifted() {}\n"})

    assert verdicts(report) == {
        "web/main.js": True,
        "go/main.go": True,
        "rust/main.rs": False,
        "java/Main.java": False,
    }


def test_a_name_or_file_that_lives_on_in_another_form_is_not_lost(check):
    base = {
        "counter.js": "export function inc() {}\n",
        "Button.js": "export default 1\n",
        "main.js": "import { inc } from './counter'\nimport Button from './Button'\n",
        "money.go": "package p\n\nfunc Cents(n int) int { return n }\n",
        "main.go": "package p\n\nvar a = Cents(1)\n",
    }
    change = {
        "counter.js": "export const { inc } = { inc() {} }\n",
        "Button.js": None,
        "Button.ios.js": "export default 'for phones'\n",
        "money.go": "package p\n\ntype Cents = int\n",
    }

    assert verdicts(check(base, change)) == {}


def test_vue_and_svelte_files_are_importers(project):
    base = {
        "jsconfig.json": '{"compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["src/*"]}}}\n',
        "kit/jsconfig.json": '{"extends": "./.svelte-kit/tsconfig.json"}\n',
        "kit/src/lib/store.js": "export const keep = 1\nexport const count = 0\n",
        "src/Card.vue": "<template><p>A card</p></template>\n",
        "src/Shows.vue": "<template>\n<pre>import Card from './Card.vue'</pre>\n</template>\n",
        "src/Old.vue": "<!-- <script>\nimport Card from './Card.vue'\n</script> -->\n",
    }
    blocked = {
        "src/Page.vue": """
            <template><p>It's <Card /></p></template>
            <script setup lang="ts" generic="T extends Map<A, B>">
            import Card from '@/Card.vue'
            </script>
        """,
        "kit/src/App.svelte": "<script>\n  import { count } from '$lib/store'\n</script>\n{count}\n",
    }
    project.configure("test_budget: 0\n")
    project.commit(base | blocked)

    project.stage({"src/Card.vue": None, "src/Tile.vue": base["src/Card.vue"]})
    assert verdicts(project.review()) == {"src/Page.vue": True}
    project.stage({"kit/src/lib/store.js": "export const keep = 1\n"})
    assert verdicts(project.review()) == dict.fromkeys(blocked, True)


def test_an_alias_counts_in_a_config_that_was_saved_with_a_byte_order_mark(check):
    base = {
        "jsconfig.json": '\ufeff{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}\n',
        "src/util.js": "export const a = 1\n",
        "src/main.js": "import { a } from '@/util'\n",
    }

    assert verdicts(check(base, {"src/util.js": None})) == {"src/main.js": True}
