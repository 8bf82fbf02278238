"""Credentials that their own shape gives away, whatever they are called."""

import re
from collections.abc import Iterator

from dual_brain_gate.redact.values import STAND_IN, Secret, is_live, is_template, is_wordy

_BODY = r"(?=[\w-]{0,80}[A-Za-z0-9]{16})[\w-]{20,}"
_BASE64 = r"[A-Za-z0-9+/]{40,}=*"
_CHOSEN_PASSWORD = r"(?=.*\d)(?=.*[A-Za-z]).{8}"
_SHORTEST = 20
# The kind, its prefixes, and what follows them.
_TOKENS = (
    ("AWS access key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}\b"),
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{30,}"),
    ("GitHub token", "github_pat_", r"\w{40,}"),
    ("GitLab token", "glpat- gldt- glrt- glptt- glcbt- gloas- glsoat- glagent- glft- glimt-", r"[\w-]{20,}"),
    ("model provider key", "sk- gsk_ xai- pplx- nvapi-", r"(?=[\w-]{0,80}\d)" + _BODY),
    ("model provider key", "sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-", r"[\w-]{32,}"),
    ("model provider key", "ABSK bedrock-api-key-", _BASE64),
    ("Google key", "AIza GOCSPX- ya29.", r"[\w-]{28,}"),
    ("Slack token", "xoxb- xoxp- xoxa- xoxs- xoxr- xoxo- xoxe- xoxc- xapp-", r"\d[\w-]{18,}"),
    ("Slack token", "xoxd-", r"[\w+/%\\-]{60,}"),
    ("Flutterwave key", "FLWSECK- FLWSECK_TEST-", r"[a-f0-9]{12,32}\b"),
    ("access token", "sm_pat_ sm_aat_ sm_sat_ endr+ Mid-server-", r"[\w-]{16,}"),
    ("Stripe key", "sk_live_ rk_live_ sk_prod_ rk_prod_ sk_test_ rk_test_ whsec_", r"[A-Za-z0-9]{20,}"),
    ("package registry token", "npm_ hf_ rubygems_ CLOJARS_ AKCp", r"[A-Za-z0-9]{32,}\b"),
    ("package registry token", "pypi-AgE", r"[\w-]{50,}"),
    ("SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    ("private key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58}"),
    ("access token", "dop_v1_ doo_v1_ dor_v1_ shpat_ shpca_ shppa_ shpss_ lin_api_ sntryu_ glsa_", _BODY),
    ("access token", "pscale_tkn_ pscale_pw_ pscale_oauth_ dp.pt. dp.st. PMAK- xkeysib- sq0atp-", _BODY),
    ("access token", "sq0csp- ntn_ pnu_ rdme_ sgp_ sbp_ sb_secret_ tskey- HRKU- ATATT3", _BODY),
    ("access token", "hvs. hvb. sha256~ .atlasv1. fo1_ shippo_live_ duffel_live_ figd_ NRAK-", r"[\w-]{27,}"),
    (
        "access token",
        "dckr_pat_ dckr_oat_ CCIPAT_ vcp_ vca_ vcr_ vck_ phx_ bkua_ apify_api_ api_org_",
        r"[\w-]{27,}",
    ),
    (
        "access token",
        "p8e- CCDB1_ SWMTKN-1- SWMKEY-1- apk_user_ fio-u- cog_ aact_prod_ s-s4t2",
        r"[\w+/-]{32,}",
    ),
    ("access token", "EZAK EZTK EAAM EAAC EAAG EAAB", r"[A-Za-z0-9]{54,}"),
    ("access token", "dapi pul- sqp_ squ_ sqa_", r"[a-f0-9]{32,40}\b"),
    ("Airtable token", "pat", r"[A-Za-z0-9]{14}\.[a-f0-9]{64}\b"),
    ("Cloudflare key", "v1.0-", r"[a-f0-9]{24}-[a-f0-9]{146}"),
    ("Cursor key", "key_ crsr_", r"[a-f0-9]{64}\b"),
    ("Alibaba access key", "LTAI", r"[A-Za-z0-9]{20}\b"),
    ("1Password key", "A3-", r"[A-Z0-9]{6}-[A-Z0-9-]{11,12}(?:-[A-Z0-9]{5}){3}\b"),
    ("access token", "ops_eyJ sntrys_ glc_ eyJrIjoi fm2_", _BASE64),
)
PREFIXES = tuple(prefix for _, prefixes, _ in _TOKENS for prefix in prefixes.split())
# The kind, a text without which the pattern is not even compiled, and the pattern. Group 1 is the secret.
_WRAPPED = (
    (
        "private key",
        "PRIVATE KEY",
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"
        r"((?:(?!-----)[\s\S]){0,200}?[A-Za-z0-9+/]{40}"
        r"(?:(?:(?!-----)[\s\S]){0,20000}(?=-----END)|[A-Za-z0-9+/=\\\s]*))",
    ),
    ("private key", "Private-Lines: ", r"Private-Lines: \d+\r?\n((?>(?:[A-Za-z0-9+/=]++\r?\n)+))Private-MAC"),
    ("Slack webhook", "hooks.slack.com", r"hooks\.slack\.com/[a-z]+/([\w/]{35,})"),
    ("Azure secret", "Q~", r"(?<![\w~.-])([\w~.]{3}\dQ~[\w~.-]{31,34})(?![\w~.-])"),
    ("Salesforce token", "!AQ", r"(00D\w{12}!AQ[\w.]{80,})"),
    ("access token", "FlyV1 ", r"FlyV1 ([\w+/=,-]{60,})"),
    ("Telegram token", ":AA", r"(?<!\d)(\d{8,10}:AA[\w-]{33})(?![\w-])"),
    ("webhook", "/api/webhooks/", r"/api/webhooks/\d{17,20}/([\w-]{60,})"),
    ("webhook", "/IncomingWebhook/", r"/IncomingWebhook/([\w/-]{60,})"),
)
# These hold a placeholder as often as a secret.
_CARRIERS = (
    ("signed token", ".eyJ", r"(eyJ(?<![\w-]eyJ)[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,})"),
    ("password in a URL", "@", r"://[^\s:/@'\"]{0,100}:([^\s/@'\"]{3,200})@[\w\[]"),
    ("password in a URL", "@tcp(", r":(?<=\w:)([^\s:/@'\"]{3,200})@tcp\("),
    ("password in a URL", "jdbc:oracle", r"jdbc:oracle:\w+:\w+/([^\s@'\"]{3,200})@"),
    ("authorization header", "Bearer ", r"Bearer ([\w.~+/=-]{20,})"),
    ("authorization header", "Basic ", r"Basic ([A-Za-z0-9+/]{16,}=*)(?![\w-])"),
    ("credential", "identified ", r"(?i)IDENTIFIED (?:WITH \w+ )?BY ['\"]([^\s'\"]{6,200})"),
    ("credential", "-SecureString ", r"-SecureString (?:-String )?['\"]([^\s'\"]{6,200})"),
    (
        "credential",
        "bundle_",
        r"\bBUNDLE_\w{1,80}__\w{1,40}['\"]? ?[:=] ?['\"]?([\w.-]{1,100}:[^\s'\"/]{6,200})",
    ),
    ("credential", "mysql", r"mysql\w*(?: \S{1,80}){0,8}? -p['\"]?([^\s'\"]{6,200})"),
    ("credential", "curl ", r" (?:-u ?|--user[ =])['\"]?[\w.@-]*:([^\s'\"]{6,200})"),
)
# Here a value is taken for a secret only if it is generated, or has letters and digits as a password does.
_POSITIONS = (
    ("@", r"://[\w.-]*:(?!\d+/)([^\s:@'\"]{12,200})@[\w-]+[.:/]"),
    (".git", r"://([\w-]{12,200})@[\w.:/-]{1,200}\.git\b"),
    ("authorization", r"Authorization['\"]?: *['\"]?(?:\w+ )?([\w~+/-][\w.~+/-]{19,}+=*)(?!\()"),
    ("login ", r"login (?:\S{1,80} ){0,6}?-p ?['\"]?([^\s'\"]+)"),
    ("sshpass ", r"sshpass -p ?['\"]?([^\s'\"]+)"),
    ("requirepass ", r"requirepass ['\"]?([^\s'\"]+)"),
    ("akia", r"AKIA[A-Z0-9]{16}['\"]?[,\s]{1,3}['\"]?([\w+/]{40})\b"),
    (":5432:", r"(?m):5432:[^:\s]{1,64}:[^:\s]{1,64}:(\S{1,200})\r?$"),
    *(
        (call, rf"""(?i){call} ?=? ?[(\[][^()\n]{{1,100}}['"], ?['"]([^\s'"]+)['"][)\]]""")
        for call in ("auth", "login", "getconnection", "credential", "credentials")
    ),
)


def by_shape(text: str) -> Iterator[Secret]:
    for kind, mark, pattern in _WRAPPED:
        for match in re.finditer(pattern, text) if mark in text else ():
            yield Secret(kind, match[1], match.start(1), not _is_made_up(match[1]))
    candidates = long_words(text)
    for kind, prefixes, rest in _TOKENS:
        for prefix in filter(candidates.__contains__, prefixes.split()):
            for match in re.finditer(re.escape(prefix) + _start_of(prefix) + rest, text):
                if not is_wordy(match[0][len(prefix) :], 0.25):
                    yield Secret(kind, match[0], match.start(), not _is_made_up(match[0]))
    lowered = text.lower()
    for kind, mark, pattern in _CARRIERS:
        for match in re.finditer(pattern, text) if mark.lower() in lowered else ():
            if not is_template(match[1]):
                yield Secret(kind, match[1], match.start(1), is_live(match[1]))
    for mark, pattern in _POSITIONS:
        for match in re.finditer(pattern, text) if mark in lowered else ():
            live = is_live(match[1])
            if (live or re.match(_CHOSEN_PASSWORD, match[1])) and not is_template(match[1]):
                yield Secret("credential", match[1], match.start(1), live)


def long_words(text: str) -> str:
    """Every token is in one of these, which are far less to search, and most often none."""
    return " ".join(word for word in text.split() if len(word) >= _SHORTEST)


def _start_of(prefix: str) -> str:
    """A prefix also ends words (`task-`) and turns up in encoded data; the longer it is, the more rarely."""
    if len(prefix) < 4:
        return rf"(?<!\w.{{{len(prefix)}}})(?<!\w-.{{{len(prefix)}}})"
    if re.search("_|[.-].", prefix):  # in a database's file, a token directly follows the column before it
        return rf"(?<![\w-]{{{len(prefix) + 40}}})"
    return rf"(?<![A-Za-z0-9].{{{len(prefix)}}})(?<![A-Za-z0-9+/]{{{len(prefix) + 40}}})"


def _is_made_up(value: str) -> bool:
    return len(set(value)) < 8 or "x" * 20 in value or (len(value) < 200 and bool(re.search(STAND_IN, value)))
