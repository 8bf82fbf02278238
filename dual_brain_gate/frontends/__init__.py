"""Options in, report out. Each frontend is a thin user of `api`."""
