"""The detached process that finishes the reviews which a hook has let go of."""

import gc

from dual_brain_gate.api import background
from dual_brain_gate.api.session import opened
from dual_brain_gate.frontends.cli import prepare_process

if __name__ == "__main__":
    gc.set_threshold(100_000)  # the SDK's thousands of classes live until the end
    prepare_process()
    with opened(None) as repo:
        background.work(repo)
