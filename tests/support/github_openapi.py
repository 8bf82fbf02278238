"""Holding a request against GitHub's published OpenAPI description."""

import re
from functools import cache

from jsonschema import Draft4Validator

from tests.support.github_tools import schema


def problems(method, path, query, body):
    operation = _operation(method, path)
    if not operation:
        return [f"GitHub has no {method} {path}"]
    parameters = {p["name"]: p for p in map(_resolved, operation.get("parameters", ())) if p["in"] == "query"}
    found = [f"{path} takes no `{name}`" for name in query if name not in parameters]
    if body is not None:
        shape = operation["requestBody"]["content"]["application/json"]["schema"]
        found += (error.message for error in Draft4Validator(_closed(shape)).iter_errors(body))
    return found


def _operation(method, path):
    fitting = (item for pattern, item in _routes() if pattern.fullmatch(path))
    return next((item[method.lower()] for item in fitting if method.lower() in item), None)


@cache
def _routes():
    """Those with the fewest placeholders first, since `comments` would also fit `{pull_number}`."""
    paths = schema("github-openapi")["paths"]
    templates = sorted((path for path in paths if path.startswith("/repos/")), key=lambda t: t.count("{"))
    return [(re.compile(re.sub(r"\{.*?\}", "[^/]+", template)), paths[template]) for template in templates]


def _resolved(node):
    if "$ref" not in node:
        return node
    _, _, group, name = node["$ref"].split("/")
    return schema("github-openapi")["components"][group][name]


def _closed(shape):
    """GitHub ignores a field that it does not know, which would hide a misspelling."""
    shape = dict(_resolved(shape))
    if "properties" in shape:
        shape["properties"] = {name: _closed(each) for name, each in shape["properties"].items()}
        shape["additionalProperties"] = False
    if "items" in shape:
        shape["items"] = _closed(shape["items"])
    return shape
