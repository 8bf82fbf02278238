"""Whatever JSON a server sends, reading it ends in a reply or a named fault."""

import json
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dual_brain_gate.llm.apis import APIS
from dual_brain_gate.llm.response import Fault, Response

pytestmark = pytest.mark.pure

KEYS = """
    choices message delta content text refusal finish_reason usage output item response status type error
    metadata raw code stop_reason done input_tokens prompt_tokens
"""
WORDS = ("message", "error", "completed", "response.completed", "response.output_item.done", "stop", "{", "")
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=6)
    ),
    max_leaves=15,
)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([200, 400]), st.lists(JSON, min_size=1, max_size=3))
def test_no_shape_crashes_a_reader(status, events):
    for response in (
        Response.parse(status, {}, json.dumps(events[0])),
        Response.of_stream(status, {}, events),
    ):
        for api in APIS.values():
            if completion := api.completion(response):
                assert isinstance(completion.reply.text, str)
            else:
                assert response.fault in get_args(Fault)
                assert isinstance(response.complaint, str)
