"""What one run leaves for the next. Nothing on a runner survives, so it is kept in the gate's comments."""

import json
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import Literal, NamedTuple

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.findings import Finding

Holder = Literal["report", "finding"]


class Record(NamedTuple):
    finding: Finding  # once it has blocked, as it stood when it last did
    fixed: str = ""  # the evidence
    scope: str = ""  # digest of the code around it, at the last run
    verdict: int = 0  # the comment that last judged it
    judged_scope: str = ""  # a rejection holds while `scope` equals this


def marker(holder: Holder, records: Iterable[Record]) -> str:
    """A comment's invisible first line."""
    listed = [record._asdict() | {"finding": schema.finding_to_json(record.finding)} for record in records]
    packed = zlib.compress(json.dumps(listed).encode())
    return f"<!-- dual-brain-gate:{holder} {b64encode(packed).decode()} -->"


def unpack(holder: Holder, body: str) -> tuple[Record, ...] | None:
    """None for any other comment. Only the first line counts, since the rest holds other people's text."""
    found = re.match(rf"<!-- dual-brain-gate:{holder} (\S*) -->", body)
    if not found:
        return None
    try:
        listed = json.loads(zlib.decompress(b64decode(found[1])))
        return tuple(
            Record(schema.finding_from_json(each["finding"]), *(each[name] for name in Record._fields[1:]))
            for each in listed
        )
    except (ValueError, TypeError, LookupError, zlib.error):
        return ()
