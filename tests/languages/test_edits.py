from hypothesis import given, settings
from hypothesis import strategies as st

from dual_brain_gate.git.edits import apply_edit
from dual_brain_gate.languages.python.references.completion import edits_between

LINES = st.lists(st.sampled_from(["a", "aa", "b", " a", ""]), min_size=1, max_size=12)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(LINES, LINES, st.sampled_from(["\n", "\r\n"]))
def test_edits_turn_the_text_into_the_wanted_one_however_its_lines_repeat(old, new, ending):
    before, after = (ending.join(["import x", *lines, ""]) for lines in (old, new))

    data = before.encode()
    for edit in edits_between("a.py", before, after):
        data = apply_edit(data, edit)

    assert data == after.encode()
