"""Proxies and certificates. Every socket is on loopback: only the stand-in proxy knows `models.invalid`."""

import select
import shutil
import socket
import ssl
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import pytest

from tests.llm.helpers import dead_url


class _Socks5(StreamRequestHandler):
    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\x05\x00")
        self.server.hosts.append(self.rfile.read(self.rfile.read(5)[4]).decode())
        port = int.from_bytes(self.rfile.read(2))
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(("127.0.0.1", port)) as upstream:
            other = {upstream: self.connection, self.connection: upstream}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


class _BadRequest(StreamRequestHandler):
    def handle(self):
        self.connection.recv(65536)
        self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")


@pytest.fixture
def plain_http():
    with ThreadingTCPServer(("127.0.0.1", 0), _BadRequest) as started:
        threading.Thread(target=started.handle_request, daemon=True).start()
        yield f"127.0.0.1:{started.server_address[1]}"


@pytest.fixture
def proxy():
    with ThreadingTCPServer(("127.0.0.1", 0), _Socks5) as started:
        started.hosts, started.daemon_threads = [], True
        threading.Thread(target=started.serve_forever, args=(0.01,), daemon=True).start()
        yield started
        started.shutdown()


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_a_socks_proxy_is_used(reviewers, server, proxy, scheme):
    env = {"ALL_PROXY": f"{scheme}://127.0.0.1:{proxy.server_address[1]}"}

    reviewers.ask("m", env, base_url=server.url.replace("127.0.0.1", "models.invalid"))

    assert (proxy.hosts, len(server.requests)) == (["models.invalid"], 1)


@pytest.mark.parametrize("scheme", ["socks5", "socks4"])
def test_a_host_in_no_proxy_is_reached_whatever_the_proxy_is(reviewers, server, scheme):
    # A short form of the loopback address, which the gate takes for another machine.
    env = {"ALL_PROXY": f"{scheme}://{urlsplit(dead_url()).netloc}", "NO_PROXY": "127.1"}

    assert reviewers.ask("m", env, base_url=server.url.replace("127.0.0.1", "127.1")).findings == []


@pytest.mark.parametrize("scheme", ["socks5", "socks4", "http"])
def test_a_proxy_that_does_not_work_is_named_as_the_cause(reviewers, scheme):
    env = {"ALL_PROXY": f"{scheme}://me:swordfish@{urlsplit(dead_url()).netloc}"}

    message = reviewers.failure("m", env, base_url="http://models.invalid/v1")

    assert "Check the proxy in" in message
    assert "swordfish" not in message


def test_a_proxy_that_does_not_speak_socks(reviewers, plain_http):
    env = {"ALL_PROXY": f"socks5://{plain_http}"}

    assert "Check the proxy in" in reviewers.failure("m", env, base_url="http://models.invalid/v1")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_an_unknown_authority_is_named_and_the_remedy_works(reviewers, project, server):
    key, certificate = project.home / "key.pem", project.home / "certificate.pem"
    made = project.shell(
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"),
        *(
            "-subj",
            "/CN=stand-in",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-keyout",
            key,
            "-out",
            certificate,
        ),
    )
    assert made.code == 0, made.err
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    url = server.serve_https(context)

    message = reviewers.failure("m", base_url=url)

    assert "set SSL_CERT_FILE" in message
    assert "Start the server" not in message
    assert reviewers.ask("m", {"SSL_CERT_FILE": str(certificate)}, base_url=url).findings == []
    assert "Check SSL_CERT_FILE" in reviewers.failure("m", {"SSL_CERT_FILE": f"{key}.absent"}, base_url=url)


def test_https_to_a_plain_server(reviewers, plain_http):
    assert "may not speak https" in reviewers.failure("m", base_url=f"https://{plain_http}/v1")
