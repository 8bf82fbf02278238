collect_ignore = ["8c09a2e"]  # a stored report holds a test
