import gzip
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dual_brain_gate.redact import Redactor, find_secrets
from tests.support import toolchains
from tests.support.fakes import PASSWORD, TOKEN, key_block, made_up
from tests.support.shop import BASE, BUGGY_CART, FAULTY_LINE, finding

PREFIXES = (
    "ghp_",
    "github_pat_",
    "sk-",
    "sk-proj-",
    "sk-ant-api03-",
    "sk-or-v1-",
    "AIza",
    "glpat-",
    "sk_live_",
)


def everything_written(project):
    files = (path for path in (project.root / ".git/dual-brain").rglob("*") if path.is_file())
    return "\n".join(path.read_text(errors="replace") for path in files)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("app.py", f'client = Client(api_key="{TOKEN}")\n'),
        ("README.md", f"Log in with {TOKEN}.\n"),
        ("app.py", f'URL = "postgres://shop:{PASSWORD}@db/shop"\n'),
        ("app.py", f'KEY = os.getenv("API_KEY", "{PASSWORD}")\n'),
        ("app.py", f'DB_PASS = (\n    "{PASSWORD}"\n)\n'),
        ("app.go", f'var apiKey string = "{PASSWORD}"\n'),
        ("config.yaml", f"password: {PASSWORD}\n"),
        (".env", f"AWS_SECRET_ACCESS_KEY={PASSWORD}\n"),
        ("deploy.pem", key_block()),
    ],
)
def test_a_new_secret_blocks_under_any_rule(project, path, text):
    project.stage({path: text})
    result = project.gate("run", "--skip", "in a hurry")
    assert result.code == 1
    for secret in (TOKEN, PASSWORD, key_block().split("\n")[1]):
        assert secret not in result.text + everything_written(project)


@pytest.mark.parametrize(
    "line",
    [
        'password = os.environ["DB_PASSWORD"]',
        'password = "correct-horse-battery"',
        'token = "access_token_v2_refresh"',
        'TOKEN_HEADER = "X-Auth-Token-V2"',
        "token = base64ToUtf8",
        "password = md5.b64.x2.utf8Of",
        'errors = {"password": "use 8 to 64 glyphs"}',
        'pull_secret = "k8s-us-east-1-prod-v2"',
        'TOKEN_FORM = r"^[a-zA-Z0-9][a-zA-Z0-9_.@]*$"',
        'publicKeyToken = "30ad4fe6b2a6aeed"',
        'tokenizer = "all-MiniLM-L6-v2"',
        'API_KEY = "sk-your-key-here-0000000000000000000000"',
        'URL = "postgres://user:password@localhost/db"',
        'URL = f"postgres://user:{password}@localhost/db"',
        'checksum = "9f86d081884c7d659a2feaa0c55ad015"',
        'HEADER = "-----BEGIN RSA PRIVATE KEY-----"',
    ],
)
def test_what_is_no_secret_does_not_block(line):
    assert not any(secret.certain for secret in find_secrets(line + "\n", "app.py"))


def blocked_at(project, files):
    for path, data in files.items():
        (project.root / path).write_bytes(data)
    project.shell("git", "add", "--all")
    result = project.gate("run", "--skip", "only the scan", "--format", "json")
    assert TOKEN not in result.text
    assert result.code == bool(result.json["flagged"])
    return {(each["path"], each["line"]) for each in result.json["flagged"]}


def test_a_token_blocks_in_a_file_of_any_size_or_encoding(project):
    line, row = f"GH={TOKEN}\n", b"INSERT INTO t VALUES (1, 'abc');"[:31] + b"\n"
    files = {
        "dump.sql": row * 70_000 + line.encode(),
        "across.sql": row * (2**15 - 1) + b" " * 10 + line.encode() + row * 40_000,
        "bundle.js": b"a=1;" * 600_000 + line.encode(),
        "appended.env": b"A=1\r\n" + f"DB_PASSWORD={PASSWORD}\r\n".encode("utf-16-le"),
        "late.env": row * 300 + line.encode("utf-16-le"),
        "reverse.env": "A=1\r\n".encode("utf-16") + line.encode(),
        "wide.txt": line.encode("utf-32"),
        "app.db": b"SQLite\0\1\2alice" + TOKEN.encode() + b"\0\3",
        "dump.sql.gz": gzip.compress(row * 70_000 + line.encode()),
        "misnamed.gz": b"\0" * 2**21 + line.encode(),
        "CUT.GZ": gzip.compress((line + made_up(5000)).encode())[:-300],
        "allowed.py": f'TOKEN = "{TOKEN}"  # dual-brain: allow-secret\n'.encode(),
    }
    assert blocked_at(project, files) == {
        ("dump.sql", 70_001),
        ("across.sql", 2**15),
        ("bundle.js", 1),
        ("appended.env", 2),
        ("late.env", 301),
        ("reverse.env", 2),
        ("wide.txt", 1),
        ("app.db", 1),
        ("dump.sql.gz", 70_001),
        ("misnamed.gz", 1),
        ("CUT.GZ", 1),
    }


def test_a_token_blocks_in_what_lfs_would_upload_but_only_once(project):
    toolchains.use_git_filter(project, "git-lfs")
    project.git("lfs", "install", "--local", "--skip-repo")
    project.commit({".gitattributes": "data/* filter=lfs -text\n", "data/old.sql": f"{TOKEN}\n"})
    new = f"\nghp_{made_up(36, 5)}\n".encode()
    files = {"data/old.sql": f"{TOKEN}\nmore\n".encode(), "data/a.sql": new, "data/b.gz": gzip.compress(new)}
    assert blocked_at(project, files) == {("data/a.sql", 2), ("data/b.gz", 2)}


def test_only_a_new_value_blocks_in_a_file_that_is_edited(project):
    pair = "- name: DB_PASSWORD\n  value: {}\n"
    project.commit({"pod.yaml": pair.format("none"), "old.bin": f"\0\1{TOKEN}\n", "b.py": f"a = '{TOKEN}'\n"})
    project.stage({"pod.yaml": pair.format(PASSWORD), "b.py": f"a = '{TOKEN}'\nb = 1\n"})
    assert blocked_at(project, {"old.bin": f"\0\1{TOKEN}\nmore".encode()}) == {("pod.yaml", 2)}


def test_moving_a_secret_is_not_adding_one(project):
    project.commit({"a.py": f'TOKEN = "{TOKEN}"\n'})
    project.stage({"a.py": "", "b.py": f'GITHUB = "{TOKEN}"\n'})
    assert project.gate("run", "--skip", "only the scan").code == 0


@pytest.mark.with_pytest
def test_no_secret_reaches_the_model_or_a_file(project, model):
    removed = "sk-" + made_up(40, 2)
    settings_file = f'DB_PASSWORD = "{PASSWORD}"\nOLD = "{removed}"\nKEY = """{key_block()}"""\nDEBUG = 0\n'
    project.commit(BASE | {"shop/settings.py": settings_file})
    beside_the_fix = BUGGY_CART.replace(
        "def total(", f'def total(token="{TOKEN}"):  # dual-brain: allow-secret\n    pass\ndef totals('
    )
    changed = settings_file.replace(f'OLD = "{removed}"\n', "").replace("DEBUG = 0", "DEBUG = 1")
    project.stage({"shop/cart.py": beside_the_fix, "shop/settings.py": changed})
    leaky = finding(
        title="An empty cart costs nothing",
        quote="SHIPPING = 490",
        test="from shop import cart, settings\ndef test_it(): assert cart.goods([]), settings.DB_PASSWORD\n",
    )
    model.finds(finding(), leaky)

    result = project.gate("run", "--request", f"Use {TOKEN}")

    assert len(model.requests) == 4
    seen = "\n".join([*model.prompts(), result.text, everything_written(project)])
    for secret in (TOKEN, PASSWORD, removed, *key_block().split("\n")[1:-2]):
        assert secret not in seen
    assert "AssertionError: [REDACTED]" in result.text
    patch = project.gate("report", "--format", "json").json["artifacts"]["patch"]
    assert project.shell("git", "apply", "--check", patch).code == 0


@pytest.mark.parametrize(
    "text",
    [
        "https://example.invalid/?page=1&api_key={}",
        "host=db password={} user=shop",
        "- name: DB_PASSWORD\n  value: {}",
        "secret: >-\n  {}",
        "ENV API_KEY {}",
        "<password>{}</password>",
        "curl -u admin:{} localhost",
    ],
)
def test_a_generated_value_beside_a_telling_name_is_hidden(text):
    assert Redactor()(text.format(PASSWORD)) == text.format("[REDACTED]")


@pytest.mark.parametrize(
    ("path", "text", "password"),
    [
        ("a.py", 'DB_PASSWORD: str | None = "{}"', "Wint3rIsHere!"),
        ("a.py", 'PASSWORD = "{}"', "blue river stone 77"),
        ("a.py", 'DSN = "Server=db;Pwd={};"', "Winter24"),
        ("a.go", 'dsn := "root:{}@tcp(db)/app"', "Winter24"),
        ("a.yml", "POSTGRES_PASSWORD: {}", "blueriverstone"),
        ("Dockerfile", "ENV DB_PASSWORD {}", "Winter24"),
        ("a.xml", "<password>{}</password>", "Winter24"),
    ],
)
def test_a_password_that_a_person_chose_is_hidden(path, text, password):
    assert Redactor()(text.format(password), path) == text.format("[REDACTED]")


def test_a_key_that_a_test_runner_shortened_is_hidden_too():
    shortened = f"assert '{TOKEN[:12]}...{TOKEN[-13:]}' == '{PASSWORD[:7]}[9 chars]{PASSWORD[-4:]}'"
    assert Redactor(PASSWORD)(shortened) == "assert '[REDACTED]' == '[REDACTED]'"


def test_an_unquoted_value_is_a_secret_in_settings_and_a_name_in_code():
    line = "password = base64_blob\n"
    assert Redactor()(line, "app.py") == line
    assert Redactor()(line, "app.ini") == "password = [REDACTED]\n"


def test_an_edit_that_holds_the_placeholder_is_refused(shop, model):
    proposed = finding()
    proposed["edits"][0]["new"] += '  # "[REDACTED]"'
    model.finds(proposed)
    assert shop.review("--depth", "quick")["completed"] == []
    assert FAULTY_LINE in shop.read("shop/cart.py")


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.text(), st.sampled_from(PREFIXES), st.integers(0, 10**6), st.sampled_from(" \n\"'=("), st.text())
def test_a_key_is_hidden_wherever_it_stands_and_the_lines_stay(before, prefix, seed, mark, after):
    body = made_up(48, seed)
    text = f"{before}{mark}{prefix}{body}{mark}{after}\n{key_block(seed)}{after}"
    redacted = Redactor()(text)
    assert body[:12] not in redacted
    assert body[-12:] not in redacted
    assert redacted.count("\n") == text.count("\n")
    assert not any(secret.certain for secret in find_secrets(redacted))


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.text(alphabet=string.ascii_lowercase + " \n\r\t().,_[]"))
def test_text_without_a_secret_is_left_alone(text):
    assert Redactor()(text) == text
