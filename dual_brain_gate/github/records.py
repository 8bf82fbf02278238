"""What one run leaves for the next. Nothing on a runner survives, so it is kept in the gate's comments."""

import json
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import Literal, NamedTuple

from dual_brain_gate.core import codec
from dual_brain_gate.core.finding import Finding

Holder = Literal["report", "finding"]


class Record(NamedTuple):
    finding: Finding  # once it has blocked, as it stood when it last did
    fixed: str = ""  # the evidence
    scope: str = ""  # digest of the code around it, at the last run
    verdict: int = 0  # the comment that last judged it
    judged_scope: str = ""  # a rejection holds while `scope` equals this


def marker(holder: Holder, records: Iterable[Record]) -> str:
    """A comment's invisible first line."""
    packed = zlib.compress(json.dumps(codec.encode(list(records))).encode())
    return f"<!-- dual-brain-gate:{holder} {b64encode(packed).decode()} -->"


def unpack(holder: Holder, body: str) -> tuple[Record, ...] | None:
    """None for any other comment. Only the first line counts, since the rest holds other people's text."""
    found = re.match(rf"<!-- dual-brain-gate:{holder} (\S*) -->", body)
    if not found:
        return None
    try:
        return tuple(codec.decode(Record, item) for item in json.loads(zlib.decompress(b64decode(found[1]))))
    except (ValueError, TypeError, zlib.error):
        return ()
