import sys

from dual_brain_gate.frontends.cli import main

sys.exit(main())
