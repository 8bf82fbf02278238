import base64
import html
import json
from random import Random
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits
from urllib.parse import quote
from uuid import NAMESPACE_DNS, uuid5

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dual_brain_gate.redact import Redactor, find_secrets
from tests.support.fakes import PASSWORD, TOKEN, key_block, made_up

pytestmark = pytest.mark.pure


def b64(text):
    return base64.b64encode(text.encode()).decode()


def blocks(text, path=""):
    return any(secret.certain for secret in find_secrets(text, path))


HEX = "".join(Random(0).choices(digits + "abcdef", k=40))
PLACES = [
    ("a.sh", 'curl "${API_TOKEN:-@}"'),
    ("a.sh", "DB_PASSWORD=${1:-@}"),
    ("a.sh", ': "${DB_PASSWORD:=@}"'),
    ("a.properties", "db.password=${DB:@}"),
    ("A.java", 'connect("jdbc:mysql://db/app?user=app&password=@&ssl=true");'),
    ("A.java", 'connect("jdbc:sqlserver://db;user=sa;password=@;encrypt=true");'),
    ("pom.xml", "<db.password>@</db.password>"),
    ("a.xml", "<apiKey>\n  <![CDATA[@]]>\n</apiKey>"),
    ("a.config", '<add key="DbPassword" value="@" />'),
    ("a.xml", "<name>fs.secret</name>\n<value>@</value>"),
    ("a.plist", "<key>API_KEY</key>\n<string>@</string>"),
    ("pod.yaml", "- name: DB_PASSWORD\n  value: @"),
    ("pod.yaml", '- {name: DB_PASSWORD, value: "@"}'),
    ("task.json", '{"name": "DB_PASSWORD", "value": "@"}'),
    ("task.json", '{"value":"@","name":"DB_PASSWORD"}'),
    ("A.java", 'source.setPassword("@");'),
    ("a.sh", "mysqldump --password=@ app"),
    ("a.tf", 'variable "db_password" {\n  type = string\n  default = "@"\n}'),
    ("a.yaml", "secret: >-\n  @\nnext: 1"),
    ("a.php", "define( 'DB_PASSWORD', '@' );"),
    ("a.rb", 'ENV.fetch("API_TOKEN", "@")'),
    ("a.js", 'const key = process.env.API_KEY || "@";'),
    ("a.sql", "CREATE ROLE app PASSWORD '@';"),
    (".envrc", "export DB_PASSWORD=@"),
    ("a.yaml", "kind: ConfigMap\ndata:\n  a: 4f9c2d7e1b8a6c30\n---\nkind: Secret\nstringData:\n  smtp: @\n"),
    ("pod.yaml", "- value: @\n  name: DB_PASSWORD"),
    ("pod.yaml", "- name: DB_PASSWORD\n  # for staging\n  value: |\n    @\n"),
    ("strings.xml", '<string name="api_key">@</string>'),
    ("a.properties", r"url=jdbc\:mysql\://db/app?password\=@"),
    ("a.py", 'connect("host=db password=@ user=app")'),
    ("a.sh", "PGPASSWORD=@ psql"),
    ("a.sh", "mysql -u root -p@ app"),
    ("a.py", 'get(url, auth=("bob", "@"))'),
    ("a.sh", "sshpass -p @ ssh host"),
    ("a.go", 'secret := []byte("@")'),
    ("Dockerfile", "ENV API_KEY @"),
    ("a.cs", 'public string ApiKey { get; set; } = "@";'),
    ("a.c", 'const char password[] = "@";'),
    ("a.kt", 'val apiKey: String? = "@"'),
    ("a.rs", 'const API_KEY: &\'static str = "@";'),
    ("a.go", 'var dbPass = "@"'),
    ("a.sql", "create user a identified by '@';"),
    ("a.yaml", 'kind: "Secret"\nstringData:\n  db: @  # for staging'),
    ("a.json", '{"kind": "Secret", "stringData": {"db": "@"}}'),
    ("config/master.key", "@\n"),
    ("a.py", 'consumer_key = "@"'),
    ("a.js", 'const clientSecretString = "@";'),
]


@pytest.mark.parametrize(("path", "form"), PLACES)
def test_a_named_value_is_hidden_in_any_syntax_and_blocks_if_generated(path, form):
    for password in (PASSWORD, "Winter24!"):
        text = form.replace("@", password)
        assert Redactor()(text, path) == form.replace("@", "[REDACTED]")
        assert blocks(text, path) == (password == PASSWORD)


CONTAINERS = [
    json.dumps,
    lambda text: json.dumps({"source": text.splitlines(keepends=True)}, indent=1),
    lambda text: f"data: {b64(text)}\n",
    lambda text: f"data: |\n{base64.encodebytes(text.encode()).decode()}next: 1\n",
    lambda text: html.escape(text).replace("&#x27;", "&apos;"),
    lambda text: text.encode("utf-16-le").decode(),
]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    st.sampled_from(
        ['api_key = "{}"\nprint(1)\n', "echo ${{GH:-ghp_{}}}\n", "- name: A_SECRET\n  value: {}\n"]
    ),
    st.tuples(st.sampled_from(CONTAINERS), st.sampled_from([str, json.dumps, b64])),
    st.integers(0, 10**6),
)
def test_a_secret_is_found_through_its_containers(form, containers, seed):
    text = form.format(made_up(36, seed))
    for container in containers:
        text = container(text)
    redacted = Redactor()(text)
    assert blocks(text)
    assert not blocks(redacted)
    assert redacted.count("\n") == text.count("\n")
    assert all(text[secret.start : secret.end] == secret.value for secret in find_secrets(text))


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("client-key-data: {}\nname: admin", b64(key_block())),
        ('{{"auth": "{}"}}', b64(f"deploy:{PASSWORD}")),
        ("Authorization: Basic {}", b64(f"deploy:{PASSWORD}")),
        ("DATABASE_URL: {}", b64(f"postgres://app:{PASSWORD}@db/app")),
        (quote("https://host/?access=") + "{}", TOKEN),
    ],
)
def test_an_encoded_secret_blocks_and_is_hidden_whole(form, value):
    assert blocks(form.format(value))
    assert Redactor()(form.format(value)) == form.format("[REDACTED]")


@pytest.mark.parametrize("path", [".env", ".envrc", "deploy/.env.local"])
def test_every_line_of_a_value_in_an_environment_file_is_hidden(path):
    text = "export A=\"one\nB=two\n  three\"\nC='four\nfive'\nD=six\\\nseven\nEMPTY=\neight==\n"
    hidden = "export A=@\n@\n@\nC=@\n@\nD=@\n@\nEMPTY=\n@\n"
    assert Redactor()(text, path) == hidden.replace("@", "[REDACTED]")


def test_a_value_of_several_lines_blocks():
    assert blocks(f'SIGNING_KEY="{made_up(40)}\n{made_up(40, 1)}\n{made_up(9, 2)}"\n', ".env")


LONG = made_up(44, 3)


@pytest.mark.parametrize(
    "text",
    [
        f'"password": "ENC[AES256_GCM,data:{LONG},iv:{LONG}=,type:str]"',
        f"password: ENC({LONG})",
        f'API_KEY="encrypted:{LONG}"',
        f'token = "vault:v1:{LONG}"',
        f"kind: SealedSecret\nspec:\n  encryptedData:\n    user: a\n    password: AgB{LONG}\n",
        f'{{"encryptedData": {{"token": "AgB{LONG}"}}}}',
        f'"password": "pbkdf2_sha256$600000${PASSWORD}${LONG}="',
        f'"password": "scrypt:32768:8:1${PASSWORD}${LONG}"',
        f"password: $2b$12${LONG}",
        f'hashed_password = "{LONG}"',
        "token: {}.{}.{}".format(b64('{"alg":"HS256"}'), b64('{"name":"John Doe",  "n":1}'), LONG),
        f'"nextPageToken": "{LONG}"',
        f'"NextContinuationToken": "{LONG}"',
        f"https://host/list?part=id&page_token={LONG}",
        f'apiKey: "pk_test_{LONG}"',
        f'accessToken = "pk.{LONG}"',
        f"PUBLIC_KEY_B64={LONG}",
        f"API_KEY_ID={LONG}",
        f"Sec-WebSocket-Key: {LONG}",
        f'<input name="csrfmiddlewaretoken" value="{LONG}">',
        f"https://host/logo.png?alt=media&token={LONG}",
        f"https://host/pad?apikey=secret&group={LONG}",
        f"Lock-Token: urn:uuid:{uuid5(NAMESPACE_DNS, 'a')}",
        f"unique_key: {uuid5(NAMESPACE_DNS, 'a').hex}",
        r"password = \u30d1\u30b9\u30ef\u30fc\u30c9",
        "forgot_password: パスワードをお忘れの場合はこちらへ",
        "password: Wachtwoordbevestiging",
        'token = "abc123def456"',
        'password = "S3cur3P@ssw0rd!"',
        "newPassword: Nowehaslouzytkownika",
        f'object_key = "uploads/{LONG}.png"',
        f'{{"_key": "{LONG[:17]}", "parentKey": "{LONG[:21]}", "sheet_key": "{LONG}"}}',
        f'<div data-key="{LONG[:24]}">',
        f"dsn: https://{LONG}@errors.test/12",
        f'auth(request, "{LONG}")',
        f"checksum/secret: {LONG}",
        f"imagePullSecret: {LONG}",
        f"renameIndex('access_tokens', '{LONG}')",
        'password = "maryHasALittleLamb"',
        f"NEXT_PUBLIC_SEARCH_API_KEY={LONG}",
        f'RECAPTCHA_SITE_KEY = "{LONG}"',
        f"Authorization: Basic {b64('admin:password')}",
        f"Authorization: Basic {b64('Aladdin:open sesame')}",
        f"password: {b64('a password for tests')}",
        "password: MyTest4Pass",
        "secret: n0t4r34lk3y-3x4mpl3",
        "password: Summer2024x",
        "BUNDLE_GEMS__SHOP__TEST: user:password",
        f"certificate-authority-data: {b64(key_block().replace('RSA PRIVATE KEY', 'CERTIFICATE'))}",
    ],
)
def test_ciphertext_hashes_cursors_and_public_keys_do_not_block(text):
    assert not blocks(text, "a.yaml")


@pytest.mark.parametrize(
    "alphabet",
    [digits, digits + "abcdef", ascii_lowercase + digits, ascii_uppercase + "234567", ascii_letters],
)
@pytest.mark.parametrize("length", [20, 40])
def test_nearly_every_generated_value_blocks_whatever_its_alphabet(alphabet, length):
    values = ["".join(Random(seed).choices(alphabet, k=length)) for seed in range(100)]
    assert sum(blocks(f'token = "{value}"') for value in values) >= 97


@pytest.mark.parametrize(
    "text",
    [
        f'mailer_key = "{LONG}"',
        f'WEBSOCKET_API_KEY = "{LONG}"',
        f"db_password: {PASSWORD[:8]}&pL={PASSWORD[8:]}",
        f'password: "{PASSWORD[:8]}§{PASSWORD[8:]}"',
        f"secret_key: k7x({LONG[:9]}%{LONG[9:18]}@{LONG[18:]}",
        f'API_KEYS = {{"live": "{LONG}"}}',
        f'ENV.fetch("DB_PASSWORD") {{ "{LONG}" }}',
        f"Authorization: Token {LONG}",
        f"EZAK{made_up(54)}",
        f"sonar.login=sqp_{HEX}",
        f"d=xoxd-{made_up(40)}%2F{made_up(40, 1)}",
        f"BUNDLE_GEMS__SHOP__TEST: {HEX[:8]}:{HEX[8:16]}",
        "password: " + "k4Tq9" + "zXw2B",
        f"git clone https://{LONG}@host.test/a.git",
        f"docker login -u bot -p {LONG} host",
        f'get(url, auth=("bot", "{LONG}"))',
        f'getConnection(url, "root", "{LONG}")',
        f"db:5432:shop:app:{LONG}",
        f"- {{name: DB_PASSWORD, value: {LONG}}}",
        f'password = "%{PASSWORD}{{"',
        f'SECRET_KEY = "$k2#{PASSWORD}"',
    ],
)
def test_a_generated_value_blocks_where_a_secret_stands(text):
    assert blocks(text, "a.yaml")


def test_an_ampersand_ends_a_value_only_in_a_url():
    assert Redactor()(f"- SECRET_KEY={PASSWORD}&{LONG}", "a.yml") == "- SECRET_KEY=[REDACTED]"
    assert Redactor()(f"url: /a?token={LONG}&page=2", "a.yml") == "url: /a?token=[REDACTED]&page=2"


def test_a_known_value_is_hidden_in_base64():
    assert Redactor(PASSWORD)(f"got {b64(f'shop {PASSWORD}')}") == "got [REDACTED]"


def test_a_sealed_block_excuses_nothing_beside_it():
    assert blocks(f"encryptedData:\n  token: AgB{LONG}\npassword: {PASSWORD}\n", "a.yaml")


@pytest.mark.parametrize("path", ["a.py", "a.js", "README.md", ""])
@pytest.mark.parametrize(
    "line",
    [
        "api_key = load_v2_key(cfg)",
        "api_key = load_v2_s3_key_b64(cfg)",
        "secret = getS3KeyV2ForEc2(cfg)",
        'fetch(url, {credentials: "same-origin"})',
        'token = "semicolon"',
        'fields = ["password", "username"]',
        'CACHE_KEY = "user-profile-v2"',
        'password = os.environ["DB_PASSWORD"]',
        "$url .= '&token='.$token.'&page=1';",
        '"jsonwebtoken": "^9.0.0",',
        "GIT_CONFIG_KEY_1: 'core.fsmonitor',",
        "{Authorization: buildAuthorizationHeader(user)}",
        '{"Authorization": self._authorization_header}',
        "login(password=new_password2, token=self.oauth2_v1)",
    ],
)
def test_code_stays_readable(path, line):
    assert Redactor()(line, path) == line
