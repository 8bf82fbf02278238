import sys

from dual_brain_gate.cli import main

sys.exit(main())
