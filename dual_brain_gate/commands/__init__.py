"""One module a verb, each with `add_arguments(parser)` and `main(args)`. Its docstring is its help.

Modules that start with an underscore hold what several verbs share.
"""

import os


def verbs() -> list[str]:
    names = os.listdir(os.path.dirname(__file__))
    return sorted(name.removesuffix(".py") for name in names if name.endswith(".py") and name[0] != "_")
