"""Secrets that are generated, so that none stands in this repository."""

import random
import string


def made_up(length, seed=0):
    return "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=length - 1)) + "7"


def key_block(seed=0):
    body = "\n".join(made_up(64, seed + line) for line in range(12))
    return f"-----BEGIN RSA PRIVATE KEY-----\n{body}\n-----END RSA PRIVATE KEY-----\n"


TOKEN = "ghp_" + made_up(36)
PASSWORD = made_up(20, 1)
