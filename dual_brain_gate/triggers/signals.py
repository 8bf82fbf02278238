"""The signs of security-sensitive code, as data. `security.py` applies them.

Code is split into lower-case words at underscores and capitals, so `api_key` fits `apiKey` and `API-KEY`.
A word that ends in `*` fits any ending.
"""

from typing import NamedTuple

from dual_brain_gate.languages.syntax.shape import HIDDEN_CHARACTERS, SECURITY_SUPPRESSIONS


class Signal(NamedTuple):
    name: str
    words: str = ""
    texts: tuple[str, ...] = ()  # plain pieces of the line in lower case
    pattern: str = ""  # with it, the line must hold one of `texts` and fit this as well


_COMMANDS = (
    Signal(
        "running code or commands",
        """exec_sync exec_command execv* execl* execfile popen subprocess child_process os_system shell_true
        shell_exec process_builder runtime_exec command_new spawn_sync new_function dlopen
        create_subprocess""",
        ("vm.runin", "__import__", "| sh ", "| bash", "|bash", "sh -c", "rm -rf", "eval $", 'eval "'),
    ),
    Signal(
        "running code or commands",
        texts=("eval", "exec", "system", "spawn", "| sh"),
        pattern=r"(?<![\w.:])(eval|exec|system|spawn)\s*\("
        r"|(window|global\w*|builtins|cp)\.(eval|exec)|\| sh$",
    ),
)

# These count wherever they change, in tests too.
ALWAYS = (
    Signal("a silenced scanner", texts=SECURITY_SUPPRESSIONS),
    Signal("a character that hides code", texts=HIDDEN_CHARACTERS[:9]),
    Signal("a mark that exempts files from review", texts=("linguist-generated", "linguist-vendored")),
    *_COMMANDS,
)

# A changed line holds one of these, or is next to one in the same function.
SINKS = (
    *_COMMANDS,
    Signal(
        "deserialization",
        """pickle unpickl* marshal_loads yaml_load unsafe_load full_load unserialize read_object object_input
        xml_decoder binary_formatter torch_load dill shelve doctype_decl external_entities
        resolve_entities external_general document_builder sax_parser xml_input etree""",
    ),
    Signal(
        "a database query",
        """executemany executescript execute_query execute_update raw_sql query_raw create_query query_row
        prepare_statement create_statement cursor_execute cur_execute conn_execute db_execute db_query""",
    ),
    Signal(
        "a database query",
        texts=("select ", "insert ", "update ", "delete ", "drop ", "where ", "order by"),
        pattern=r"""["'`]\s*(select\s.*\sfrom\b|insert into|update \S+ set|delete from|drop table"""
        r"|order by|where \w+ ?=)",
    ),
    Signal(
        "cryptography",
        """crypt* encrypt* decrypt* cipher* hmac md5 sha1 sha256 sha512 bcrypt scrypt argon2 pbkdf* hashlib
        aes rsa ecdsa ed25519 nonce salt urandom secure_random random_bytes math_random compare_digest
        constant_time timing_safe hexdigest message_digest private_key public_key signing signer unsign
        verify_signature""",
    ),
    Signal(
        "unescaped markup",
        """inner_html outer_html dangerously* mark_safe document_write adjacent_html html_safe autoescape
        template_string template_html v_html""",
        ("html.raw", "markup("),
    ),
    Signal(
        "unescaped markup",
        texts=("safe", "raw", "{{{"),
        pattern=r"\| ?safe\b|[|=] ?raw\b|\{\{\{(?! *(if|each|else|end)\b)",
    ),
    Signal("an unsafe block", texts=("unsafe {",)),
    Signal("unpacking an archive", "extractall extract_all tarfile zipfile unpack_archive"),
)

# A changed line holds one of these. Their words also mark a path, a function or a class.
SUBJECTS = (
    Signal(
        "authentication",
        """auth authn authz authentic* unauth* oauth* login logout signin sign_in passw* passphrase
        credential* creds secret* api_key jwt jwk* jws bearer saml oidc ldap otp totp mfa netrc userinfo
        access_token refresh_token session_id session_key id_token reset_token""",
    ),
    Signal(
        "access control",
        """authoriz* authoris* permission* privilege* acl rbac is_admin superuser is_staff is_owner has_role
        require_admin admin_required forbidden denied allowlist denylist whitelist* blacklist* blocklist
        trusted untrusted sandbox* security insecure* secure rate_limit* sudo chmod chown setuid umask
        access_control has_perm perms""",
    ),
    Signal(
        "a web defence",
        """csrf xsrf xss ssrf cors csp hsts cookie* same_site samesite http_only httponly nosniff
        frame_options same_origin cross_origin allowed_hosts allow_origin* allowed_origins redirect*
        forwarded""",
    ),
    Signal(
        "escaping",
        """escap* unescap* sanitiz* sanitis* safelist purify scrub* redact* html_entities htmlspecialchars
        encode_entities replace_entities encode_html html_encode strip_tags encode_uri* encode_url encodeurl
        urlencode url_encode decode_uri* unquote shlex_quote url_quote shell_quote is_safe
        safe_join safe_load safe_path safe_url safely unsafe*""",
    ),
    Signal("transport security", "ssl* tls* x509 cert certs certif* ca_bundle check_hostname skip_verify"),
)

# A changed line holds one of these.
SWITCHES = (
    Signal(
        "a safety switch",
        """verify_false verify_true verify_none debug_true debug_false strict_false validate_false run_as
        host_network host_path host_pid allow_all permit_all public_read publicly_accessible public_access
        block_public restrict_public public_acls allow_anonymous
        node_integration context_isolation preinstall postinstall index_url""",
        ("0.0.0.0", "0o777", "0o666", "0o600", "0o700", "0777", "0666", "0600", "0644", "0755", "git+"),
    ),
)
OPERATIONS = (
    *SWITCHES,
    Signal("a rule of access", texts=(".read ", ".write "), pattern=r"^rules .*\.(read|write) "),
    Signal("an object's prototype", texts=("__proto__", "__globals__")),
    Signal(
        "unchecked memory",
        "transmute raw_parts set_len assume_init strcpy strcat memcpy alloca",
        ("_unchecked", "unchecked_"),
    ),
    Signal(
        "a path from outside",
        "symlink* path_join filepath_join send_file sendfile serve_file mktemp rmtree traversal",
        ('".."', "'..'", '"../"', "'../'"),
    ),
    Signal("a dangerous URL", "urlopen", ("javascript:", "'data:", '"data:', "file://", '"//"', "'//'")),
    Signal("internals shown to a user", "format_exc format_exception format_tb stack_trace err_stack"),
    Signal(
        "a regular expression",
        "regex* reg_exp re_compile re_match re_search re_sub re_fullmatch pattern_compile",
        ("(?:", "(?=", "(?!", "[^", "\\s*", "\\s+", "\\d+", "\\w+", ".*?", "]+", "a-z"),
    ),
    Signal(
        "a regular expression",
        texts=("/",),
        pattern=r"(^|[=(,:!&|?]|return)\s*/(?![/*\s>])(\\.|[^/\\])+/[gimsuy]*\s*([.,;)]|$)",
    ),
    Signal(
        "markup built from values",
        texts=("<",),
        pattern=r"""["'`].*</?[a-z]+[^<>]*>.*(%s|\{\w*\}|["'`] ?\+)|\+ ?["'`][^"']*</[a-z]+>""",
    ),
)

# Signs that mean little else. Any other earns a review, but no word of security to the model.
TELLING_SINKS = tuple(each for each in SINKS if each.name not in ("cryptography", "unescaped markup"))
TELLING = (
    *ALWAYS,
    *TELLING_SINKS,
    Signal(
        "a telling word",
        """auth authn authz authentic* authoriz* authoris* unauth* oauth* login passw* passphrase credential*
        api_key jwt bearer saml oidc ldap totp access_token session_id permission* privilege* acl rbac
        is_admin superuser is_staff is_owner has_role csrf xsrf xss ssrf cors hsts samesite httponly
        sanitiz* sanitis* html_escape escape_html shlex_quote ssl tls x509 verify_false allowed_hosts
        skip_verify encrypt* decrypt* hmac md5 bcrypt scrypt argon2 pbkdf* compare_digest private_key
        verify_signature inner_html dangerously* mark_safe autoescape v_html send_file check_hostname""",
        ("|safe", "| safe", "0o777", "__proto__"),
    ),
)

# Common in harmless code too, so these count only in a small edit that no shape explains.
TOPICS = """
    header headers url uri host hosts origin scheme proxy path filename upload session token role roles admin
    owner user_id email tenant grant request req allow allowed exempt skip limit max depth html
"""
