"""A Django project that needs a variable, a `.env` file and a real PostgreSQL."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile

import pytest

from tests.support import toolchains
from tests.support.project import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a loopback of its own")

MODELS = """\
from django.db import models


class Order(models.Model):
    cents = models.IntegerField()


def takings():
    return Order.objects.aggregate(total=models.Sum("cents"))["total"] or 0
"""
TEST = """\
from django.test import TestCase
from orders.models import Order, takings


class Takings(TestCase):
    def test_takings(self):
        {}
"""
SITE = {
    ".gitignore": ".env\n",
    "manage.py": 'import os\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")\n',
    "settings.py": """
        import os
        SECRET_KEY = os.environ["SHOP_KEY"]
        PORT = open(".env").read().strip().partition("=")[2]
        INSTALLED_APPS = ["orders"]
        DATABASES = {"default": {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": "shop", "USER": "shop", "HOST": "127.0.0.1", "PORT": PORT,
        }}
    """,
    "orders/__init__.py": "",
    "orders/models.py": MODELS,
}
FAULT = '["total"]\n'
INITDB = ("initdb", "-U", "shop", "-A", "trust", "--no-sync", "--no-locale", "-E", "UTF8")
KEY = "correct horse battery"


@pytest.fixture
def site(project):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        project.port = unused.getsockname()[1]
    project.write({".env": f"DB_PORT={project.port}\n"})
    project.env["SHOP_KEY"] = KEY
    project.commit(SITE | {"orders/tests.py": TEST.format("self.assertEqual(Order.objects.count(), 0)")})
    project.postgres = toolchains.use_postgres(project)
    project.settings = (
        f"python: {toolchains.require('django/bin/python')}\nsandbox_read: [{project.postgres}]\n"
        "test_env_pass: [SHOP_KEY]\ntest_files: [.env]\n"
    )
    return project


@pytest.fixture
def running_postgres(site):
    as_user = {"user": "nobody", "cwd": "/", "env": site.env} if os.geteuid() == 0 else {"env": site.env}
    folder = tempfile.mkdtemp(dir="/tmp")  # pytest's own are closed to other users
    shutil.chown(folder, as_user.get("user", os.geteuid()))
    subprocess.run([*INITDB, folder], check=True, capture_output=True, **as_user)
    command = ["postgres", "-D", folder, "-F", "-k", "", "-p", str(site.port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **as_user) as server:
        try:
            assert eventually(lambda: site.shell("pg_isready", "-h", "127.0.0.1", "-p", site.port).code == 0)
            yield
        finally:
            server.terminate()
    shutil.rmtree(folder)


def test_a_running_server_is_named_by_doctor_and_reached_through_test_ports(site, running_postgres, model):
    site.configure_user(site.settings)
    doctor = site.gate("doctor")
    assert (doctor.code, f"test_ports: [{site.port}]" in doctor.text) == (1, True), doctor.text

    site.configure_user(f"{site.settings}repositories:\n  {site.root}:\n    test_ports: [{site.port}]\n")
    site.stage({"orders/models.py": MODELS.replace('["total"] or 0\n', FAULT)})
    model.finds(
        {
            "kind": "correctness",
            "title": "With no orders, the takings are None",
            "path": "orders/models.py",
            "quote": 'Sum("cents"))["total"]',
            "edits": [{"path": "orders/models.py", "old": FAULT, "new": '["total"] or 0\n'}],
            "test_path": "orders/test_takings.py",
            "test": TEST.format("self.assertEqual(takings(), 0)"),
        }
    )
    report = site.review("--force")
    assert (report["status"], report["untried"]) == ("blocked", [])
    assert [found["proof"] for found in report["completed"]] == ["fixed"]
    assert "None != 0" in report["completed"][0]["trial"]["output"]


def test_a_throwaway_server_is_started_by_test_setup(site):
    site.configure_user(site.settings)
    site.configure(
        f"test_setup: |\n  {' '.join(INITDB)} $TMPDIR/db\n"
        f"  pg_ctl start -D $TMPDIR/db -o \"-F -k '' -p {site.port}\"\n"
    )
    assert "unittest in the sandbox passed 1 test of orders/tests.py" in site.gate("doctor").text
