"""The records that pass between the stages, and the policy that decides what blocks. No I/O.

They are named tuples, not frozen dataclasses: importing `dataclasses` and building these classes with it
would take longer than all the rest of a skipped commit.
"""
