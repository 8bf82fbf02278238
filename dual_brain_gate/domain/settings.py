"""Every setting, with its type and default. The config reader takes its rules from these annotations."""

from typing import Literal, NamedTuple

HOOK_DEADLINE = 90.0
DEFAULT_DEADLINE = 600.0

FailOn = Literal["proven", "minor", "high", "never"]
Variables = tuple[tuple[str, str], ...]


class ReviewerSpec(NamedTuple):
    model: str
    base_url: str = ""
    api_key_env: str = ""
    command: str = ""
    max_output_tokens: int = 0  # 0: the provider's usual limit
    input_price: float = 0.0  # for a million tokens
    output_price: float = 0.0


class SecurityRule(NamedTuple):
    """A project's own sign of security-sensitive code. All the parts that are given must fit."""

    name: str
    paths: tuple[str, ...] = ()  # globs
    code: str = ""  # a regular expression for a changed line
    definition: str = ""  # a regular expression for the enclosing function or class


class Project(NamedTuple):
    """How to run the tests under one folder, where its manifest does not tell."""

    path: str = "."
    runner: str = "auto"  # one of `languages.runner_names()`
    python: str = ""
    command: str = ""  # writes JUnit XML
    tests: tuple[str, ...] = ()  # globs for the command's test files


class Settings(NamedTuple):
    # Who reviews
    reviewers: tuple[ReviewerSpec, ...] = ()
    stand_ins: tuple[ReviewerSpec, ...] = ()  # no setting: the user's own, behind the repository's
    base_url: str = ""
    author_model: str = ""
    depth: Literal["quick", "full"] = "full"
    rounds: int = 2
    focus: Literal["auto", "general", "security", "adversarial"] = "auto"
    constraints: tuple[str, ...] = ()
    # What is reviewed
    threshold: int = 10
    ignore: tuple[str, ...] = ()
    always_review: tuple[str, ...] = ()
    security_rules: tuple[SecurityRule, ...] = ()
    # What stops a commit
    fail_on: FailOn = "proven"
    on_error: Literal["warn", "block"] = "warn"
    record: Literal["none", "trailer"] = "none"
    # Limits of one run
    wait: float = 15.0  # how long a hook holds a commit
    deadline: float = 0.0  # 0: HOOK_DEADLINE or DEFAULT_DEADLINE
    max_calls: int = 40
    max_tokens: int = 800_000
    context_tokens: int = 32_000
    # Running tests
    sandbox: Literal["auto", "bubblewrap", "landlock", "seatbelt", "off"] = "auto"
    sandbox_read: tuple[str, ...] = ()
    python: str = ""
    projects: tuple[Project, ...] = ()
    test_budget: float = 20.0
    test_timeout: float = 30.0
    test_memory_mb: int = 4096
    test_env: Variables = ()
    test_setup: str = ""
    test_env_pass: tuple[str, ...] = ()
    test_files: tuple[str, ...] = ()
    test_ports: tuple[int, ...] = ()
