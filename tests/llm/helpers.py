import json
import socket

from tests.support.model import completion

NOTHING_FOUND = json.dumps({"questions": [], "findings": []})


def source(lines, name="total"):
    return "".join(f"{name}_{n} = add(first_amount, second_amount, {n})\n" for n in range(lines))


def always(status, body, headers=None):
    return lambda handler, request: handler.reply(status, body, headers)


def at_first(*answers):
    """Each of these answers once; then the server's script takes over."""
    waiting = list(answers)
    return lambda handler, request: waiting.pop(0)(handler, request) if waiting else False


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def answer(text=NOTHING_FOUND, finish="stop", **replaced):
    return lambda handler, request: handler.reply(200, completion(text, request, finish) | replaced)


def stream(*events, content_type="text/event-stream"):
    lines = (f"data: {each if isinstance(each, str) else json.dumps(each)}\r\n\r\n" for each in events)
    return always(200, ": waiting\n\n" + "".join(lines), {"Content-Type": content_type})


def routes(**by_last_word):
    """A server that has only these paths."""
    absent = always(404, "404 page not found")
    return lambda handler, request: by_last_word.get(handler.path.rpartition("/")[2], absent)(
        handler, request
    )


def origin(server):
    return server.url.removesuffix("/v1")


def headers(request):
    return {name.lower(): value for name, value in request["headers"].items()}


def hang(handler, request):
    return handler.server.model.stopping.wait(120) or True


def listed(**servers):
    """A config that names these models, each at its own address."""
    entries = (f"- {{model: {name}, base_url: '{url}'}}\n" for name, url in servers.items())
    return "reviewers:\n" + "".join(entries)


def form(request):
    asked = request.get("response_format", {"type": "none"})
    return asked["type"] + "+schema" * ("schema" in asked)


def dead_url():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{unused.getsockname()[1]}/v1"


def failure(project, *args, **options):
    """The one message of a run that could not review. The run must say so in every other way too."""
    result = project.gate("run", "--format", "json", *args, **options)
    assert (result.code, result.json["status"]) == (3, "not_reviewed"), result.err
    assert "sums.pl" in [entry["path"] for entry in result.json["unreviewed"]]
    assert "Traceback" not in result.err
    (message,) = result.json["failures"]
    assert message in result.err
    return message
