import pytest


def python(before, after, name="handle"):
    return tuple(f"def {name}(item):\n    {body}\n    return item\n" for body in (before, after))


SENSITIVE = {
    "auth/rules.py": (*python("n = 1", "n = 2"), "in the path of auth/rules.py:2"),
    "named.py": (*python("n = 1", "n = 2", "check_password"), "check_password, around named.py:2"),
    "class.py": ("class LoginView:\n    n = 1\n", "class LoginView:\n    n = 2\n", "LoginView"),
    "call.py": (*python("int(item)", "eval(item)"), "running code or commands at call.py:2"),
    "near.py": (*python("q = 1\n    cur.execute(q)", "q = item\n    cur.execute(q)"), "next to near.py:2"),
    "sql.py": (*python("q = 1", "q = 'SELECT a FROM b WHERE c=' + item"), "a database query"),
    "template.py": (*python("Env()", "Env(autoescape=True)"), "unescaped markup"),
    "markup.py": (
        *python("show(escape(item))", "show(item)"),
        "escaping (`escape`) at markup.py:2 (removed)",
    ),
    "switch.py": (*python("get(item)", "get(item, verify=False)"), "a safety switch"),
    "scan.py": (*python("go(item)", "go(item)  # nosec"), "a silenced scanner"),
    "files.py": (*python("pass", "if '..' in item: return"), "a path from outside"),
    "next.py": (*python("pass", "if item[:2] == '//': return"), "a dangerous URL"),
    "bidi.py": ("a = 1\n", "a = 1  # \u202e\n", "\\u202e"),
    "trim.js": ("s.replace(/ /, '')\n", "s.replace(/( +)+$/, '')\n", "a regular expression"),
    "merge.js": ("a(k)\n", "if (k !== '__proto__') a(k)\n", "prototype"),
    "view.tsx": ("el.textContent = a\n", "el.innerHTML = a\n", "unescaped markup"),
    "raw.rs": (
        "fn f() {\n    unsafe {\n        g(1)\n    }\n}\n",
        "fn f() {\n    unsafe {\n        g(2)\n    }\n}\n",
        "unsafe",
    ),
    "Hash.java": ('class A { B b = of("SHA-512"); }\n', 'class A { B b = of("MD5"); }\n', "cryptography"),
    "user.rb": ("def authorize(a)\n  a > 1\nend\n", "def authorize(a)\n  a > 0\nend\n", "authorize"),
    ".github/workflows/ci.yml": (
        "permissions:\n  contents: read\n",
        "permissions:\n  contents: write\n",
        "CI",
    ),
    "list.hbs": ("{{ a }}\n", "{{{ a }}}\n", "unescaped markup"),
    "flags.h": ("#  define USE_TLS 1\n", "#  define USE_TLS 0\n", "transport security"),
    "Dockerfile": ("USER app\n", "USER root\n", "container"),
    "app.yaml": ("tls:\n  enabled: true\n", "tls:\n  enabled: false\n", "at app.yaml:2"),
    "s3.yaml": ("BlockPublicAcls: true\n", "BlockPublicAcls: false\n", "a safety switch"),
    "db.json": ('{"rules": {".read": false}}\n', '{"rules": {".read": true}}\n', "a rule of access"),
    "app.toml": ("[cors]\nfrom = 'a'\n", "[cors]\nfrom = '*'\n", "at app.toml:2"),
    "app.json": ('{\n"debug": false\n}\n', '{\n"debug": true\n}\n', "at app.json:2"),
    ".dual-brain/config.yaml": ("threshold: 10\n", "threshold: 10  # as before\n", "the gate's own config"),
}
HARMLESS = {
    "author.py": python("author = 1", "author = 2"),
    "message.py": python("say('Enter your password now')", "say('Please type your password')"),
    "comment.py": python("n = 1", "n = 2  # not a secret"),
    "far.py": tuple(
        f"import subprocess\ndef a():\n    subprocess.run(b)\ndef c():\n    return {n}\n" for n in "12"
    ),
    "unused.py": ("import ssl\nn = 1\n", "n = 1\n"),
    "tests/test_login.py": python("assert login(1)", "assert login(2)"),
    "words.py": python("n = 1", "n = safe_default(perm, unchecked)"),
    "list.tpl": ("{{{ if a }}}\n", "{{{ if b }}}\n"),
    "note.pl": ("# Runs after login\n", "# Runs before login\n"),
    "form.css": (".password { top: 0 }\n", ".password { top: 1px }\n"),
    "evaluator.java": ("class A { B eval = c; }\n", "class A { B eval = d; }\n"),
}


def test_each_signal_is_named_with_its_line(decide):
    decision = decide(*({path: row[side] for path, row in SENSITIVE.items()} for side in (0, 1)))
    assert (decision["rule"], decision["priority"], len(decision["files"])) == (
        "security",
        "high",
        len(SENSITIVE),
    )
    wrong = [
        f for f in decision["files"] if f["rule"] != "security" or SENSITIVE[f["path"]][2] not in f["reason"]
    ]
    assert wrong == []


def test_bringing_the_hole_back_is_sensitive_too(rules):
    table = {path: (new, old) for path, (old, new, _) in SENSITIVE.items()}
    assert rules(table) == dict.fromkeys(table, "security")


def test_a_word_alone_is_no_signal(rules):
    assert rules(HARMLESS) == dict.fromkeys(HARMLESS, "size")


def test_a_project_adds_its_own_rules(project, decide):
    project.configure(
        """
        security_rules:
          - {name: money, paths: [billing/], code: cents}
          - {name: refunds, definition: ^refund$}
        """
    )
    table = {
        "billing/a.py": python("cents = 1", "cents = 2"),
        "billing/b.py": python("n = 1", "n = 2"),
        "c.py": python("cents = 1", "cents = 2"),
        "d.py": python("n = 1", "n = 2", "refund"),
    }
    decision = decide(*({path: row[side] for path, row in table.items()} for side in (0, 1)))
    found = [file["reason"] for file in decision["files"] if file["rule"] == "security"]
    assert found == ["money at billing/a.py:2", "refunds at d.py:2"]


@pytest.mark.parametrize(("target", "rule"), [("../../outside", "security"), ("../a.py", "small")])
def test_a_symlink_is_judged_by_where_it_leads(project, decide, target, rule):
    project.commit({"a.py": "a = 1\n", "sub/b.py": ""})
    (project.root / "sub/link.md").symlink_to(target)
    project.git("add", "--all")
    assert decide({}, {})["rule"] == rule


def test_translations_are_set_aside_while_they_hold_only_words(rules):
    words = {
        "po/de.po": ('msgstr "Password"\n', 'msgstr "Passwort"\n'),
        "locales/pt-BR/app.json": ('{"login": "Enter"}\n', '{"login": "Entrar", "out": "Sair"}\n'),
        "lang/fr/auth.php": ("<?php\nreturn [\n'a' => 'b',\n];\n", "<?php\nreturn [\n'a' => 'c',\n];\n"),
    }
    more = {
        "po/fr.po": ('msgstr "Aide"\n', 'msgstr "<img src=x onerror=go()>"\n'),
        "locales/de.json": ('{"a": "b"}\n', '{"a": "b"\n'),
        "lang/de/auth.php": (words["lang/fr/auth.php"][0], "<?php\nreturn [\n'a' => $_GET['a'],\n];\n"),
        "i18n/settings.yml": ("escape: true\n", "escape: false\n"),
    }
    assert {path for path, rule in rules(words | more).items() if rule == "docs"} == set(words)
