"""Edits with no telling word in them, judged by their shape."""

import pytest

from dual_brain_gate.domain.change import FileChange, split_lines
from dual_brain_gate.git.diff import hunks_between
from dual_brain_gate.triggers import loosening
from dual_brain_gate.triggers.reading import read


def reason(path, old, new):
    old, new = f"{old}\n", f"{new}\n"
    hunks = hunks_between(split_lines(old), split_lines(new))
    file = FileChange(path, path, "modified", "100644", "100644", "text", old, new, hunks)
    shape = loosening.found(read(file), only_values=False)
    return shape.reason if shape else ""


# A path, a text in which `«old|new»` is the edit, and what the reason says.
LOOSER = [
    ("a.py", "a = Note.objects.get(pk=pk«, user=me|»)", "is dropped"),
    ("a.py", "if «n <= 0 or |»n > most:\n    stop()", "a check is dropped"),
    ("a.py", "if n «<|<=» most:\n    go()", "a check is changed"),
    ("a.py", "if mine «and|or» fresh:\n    go()", "a check is changed"),
    ("a.py", "if mine«| or shared»:\n    go()", "a check is added or extended"),
    ("a.py", "a = 'b' if «mine and still |»fresh else 'c'", "is dropped"),
    ("a.py", "class Meta:\n    fields = «['a', 'b']|'__all__'»", "a wildcard"),
    ("a.py", "FIELDS = [\n    'a',\n«|    'b',\n»]", "a list grows"),
    ("a.py", "«@members_only\n|»def f():\n    go()", "is dropped"),
    ("a.py", "«|@public\n»def f():\n    go()", "a decorator is added"),
    ("a.py", "if mine:\n    a()\n«    |»b()", "is moved"),
    ("a.py", "class A(B):\n    n = 1\n«    def rows(self):\n        return mine()\n|»", "is dropped"),
    ("a.js", "save(«pick(body, ['a', 'b'])|body»)", "a list is replaced"),
    ("a.ts", "app.get('/a', «members, |»show)", "is dropped"),
    ("a.go", "package a\nfunc f() {\n\tread(«capped(r, n)|r»)\n}", "is dropped"),
    ("a.rs", "fn f() { a.«strict|lax»(b); }", "is replaced"),
    ("A.java", "class A { void f() { «own(a); |»drop(a); } }", "is dropped"),
    ("a.rb", "Note«.visible|».find(id)", "is dropped"),
    ("a.rb", "«|# »before_action :members_only", "is dropped"),
    ("a.rb", "input.permit(:a«|, :b»)", "a list grows"),
    ("a.php", "$id = «(int) |»$in['id'];", "is dropped"),
    ("a.rb", "«use Rack::Deny\n|»run App", "is dropped"),
    ("a.php", "class A {\n«    use OwnRowsOnly;\n|»}", "is dropped"),
    ("a.php", "«require 'members_only.php';\n|»show();", "is dropped"),
    ("a.c", "«#  if CHECKED\n|#  if 0\n»f();\n#  endif", "a check is changed"),
    ("Makefile", "CFLAGS = -O2« -fstack-protector|»", "is dropped"),
    ("locale/load.js", "read(«known(name)|name»)", "is dropped"),
    ("a.c", "«size_t|int» n = 0;", "is replaced"),
    ("a.c", "p = malloc(n« + 1|»);", "is dropped"),
    ("a.sh", 'cp «"$a"|$a» b', "is dropped"),
    ("a.html", "<b>{{ name« | e|» }}</b>", "is dropped"),
    ("a.ejs", "<b><%«=|-» name %></b>", "is replaced"),
    ("a.sql", "SELECT a FROM b WHERE c = 1« AND d = 2|»;", "a check is dropped"),
    ("a.conf", "location /a {\n«  deny all;\n|»}", "is dropped"),
    ("a.py", "log('«%r|%s»', item)", "is replaced"),
    ("a.py", "«from safer.xml import parse|from xml import read»\n«parse|read»(item)", "is replaced"),
    ("a.go", 'package a\nfunc f() {\n«|\tw.Header().Del("a")\n»}', "an edit about `header`"),
    ("a.c", f"f(«|{'a + ' * 300}»b);", "too long"),
]
HARMLESS = [
    ("a.py", "n = «1|2»"),
    ("a.py", "say(«\"We can't find that page\"|'There is no such page, sorry'»)"),
    ("a.py", "«import os\n|»n = 1"),
    ("a.py", "def f():\n«    print('here')\n|»    go()"),
    ("a.py", "n = 1«|\ndef f(a):\n    if a:\n        return True»"),
    ("a.rb", "if a «&&|&&\n  » b\n  go(«'c'|\"c\"»)\nend"),
    ("a.rb", "«n|size» = count\nstop if «n|size» > 1"),
    ("a.c", "/* «if not set|unless it is set» */\nf(a); // «one|two»"),
    ("a.html", '<p class="«wide|narrow»">«Sign up, or not|Join us»</p>'),
    ("a.conf", "a 1«|\n## Set this if it is slow»"),
    ("a.css", "a { «color: red; |»top: 0 }"),
    ("tests/test_a.py", "assert a« and b|»"),
    ("docs/conf.py", "extensions = ['a'«|, 'b'»]"),
    ("a.pyi", "def f(a: «int|float») -> None: ..."),
]


def sides(text):
    pieces = text.replace("»", "«").split("«")
    return ["".join(p.rsplit("|", 1)[side] if n % 2 else p for n, p in enumerate(pieces)) for side in (0, 1)]


@pytest.mark.parametrize(("path", "text", "said"), LOOSER, ids=[row[1][:40] for row in LOOSER])
def test_a_looser_shape_is_named(path, text, said):
    assert said in reason(path, *sides(text))


@pytest.mark.parametrize(("path", "text"), HARMLESS)
def test_other_edits_have_none(path, text):
    assert reason(path, *sides(text)) == ""


@pytest.mark.parametrize(
    ("path", "text", "rule"),
    [
        ("a.py", "if «n <= 0 or |»n > most:\n    stop()\n", "security"),
        ("a.py", "if n «<|<=» most:\n    go()\n", "logic"),
        ("a.yaml", "readers: «[ann, bo]|['*']»\n", "security"),
        ("a.yaml", "readers:\n  - ann\n«|  - bo\n»", "logic"),
        (".github/workflows/a.yml", "steps:\n  - uses: a/b@v«3|4»\n", "config-value"),
        (".github/workflows/a.yml", f"steps:\n  - uses: a/b@«{'1a' * 20}|v4»\n", "security"),
        (".github/workflows/a.yml", "steps:\n  - uses: a/b@v«10|9»\n", "security"),
        (".github/workflows/a.yml", f"steps:\n  - uses: a/b@«{'1a' * 20}|{'2b' * 20}»\n", "config-value"),
        (".github/workflows/a.yml", "steps:\n  - uses: «a|c»/b@v4\n", "security"),
    ],
)
def test_the_rule(decide, path, text, rule):
    old, new = sides(text)
    assert decide({path: old}, {path: new})["rule"] == rule
