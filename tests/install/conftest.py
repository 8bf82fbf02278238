import os
import re
import stat

import pytest

from tests.support import toolchains

# The secret scan blocks it, with no model and no test run.
TOKEN = {"notes.txt": "token = ghp_" + "x7Kq2mVb9TzR4nLw8YcJ5hDs3FgA6pUe1NoB" + "\n"}
BARE = {"PATH": "/usr/bin:/bin"}  # as a GUI client starts git


@pytest.fixture
def clone(project):
    return Clone(project)


class Clone:
    """A project with one commit, and what the tests of hooks do to it."""

    def __init__(self, project):
        self.project = project
        project.commit({"README.md": "A project\n"})

    def executable(self, files):
        self.project.write(files)
        for name in files:
            (self.project.root / name).chmod(0o750)

    def init(self, *options):
        result = self.project.gate("init", *options)
        assert result.code == 0, result.text
        return result

    def commit(self, env=BARE):
        self.project.stage({"README.md": self.project.read("README.md") + "More\n"})
        return self.project.shell("timeout", "30", "git", "commit", "-m", "Work", env=env)

    def blocks_a_token(self, env=BARE):
        self.project.stage(TOKEN)
        result = self.project.shell("timeout", "30", "git", "commit", "-m", "Work", env=env)
        self.project.git("rm", "-qf", *TOKEN)
        return result.code == 1 and "notes.txt" in result.text

    def diagnosis(self):
        checks = self.project.gate("doctor", "--format", "json").json["checks"]
        return [(each["status"], each["found"]) for each in checks if each["check"] == "hook"]

    def uninstall(self):
        result = self.project.gate("uninstall")
        assert result.code == 0, result.text
        return result

    def snapshot(self):
        """Every byte, mode, link and folder that installing could touch."""
        root = self.project.root
        paths = [
            path for path in root.rglob("*") if path.relative_to(root).parts[0] not in (".git", ".dual-brain")
        ]
        paths += [
            *root.glob(".git/hooks*"),
            *root.glob(".git/hooks/**/*"),
            *root.glob(".git/dual-brain-gate"),
        ]
        return {
            str(path.relative_to(root)): os.readlink(path)
            if path.is_symlink()
            else path.is_dir() or (path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
            for path in (*paths, root / ".git/config", root / ".git/info/exclude")
            if path.name != "README.md"
        }

    def use_husky(self, package, *arguments):
        toolchains.use_node(self.project)
        folder = toolchains.require(f"hook-managers/node_modules/{package}")
        program = folder / ("bin.js" if package == "husky" else "lib/bin.js")
        assert self.project.shell("node", program, *arguments).code == 0

    def use_lefthook(self):
        (folder,) = toolchains.require("hook-managers/node_modules").glob("lefthook-*/bin")
        self.project.env["PATH"] += os.pathsep + str(folder)
        assert self.project.shell("lefthook", "install").code == 0

    def teammate(self, folder):
        """A clone on a machine that has no gate."""
        other = Clone.__new__(Clone)
        other.project = type(self.project)(folder)
        other.project.git("pull", "-q", self.project.root)
        return other

    def pushed_to_the_gate(self, script):
        """What the gate reads in a push of two branches, with a recorder in its place in that script."""
        project = self.project
        self.executable({".git/recorder": '#!/bin/sh\n{ echo "$1 $2"; cat; } >.git/recorded\n'})
        text = project.read(script)
        project.write({script: re.sub(r"gate=.*", "gate=.git/recorder", text)})
        project.git("init", "-q", "--bare", project.home / "remote")
        remote = f"remote.origin.url={project.home / 'remote'}"
        project.git("branch", "other")
        project.git("-c", remote, "push", "origin", "main", "other")
        project.write({script: text})
        return [
            " ".join(line.split()[:2]).replace(project.git("rev-parse", "HEAD"), "TIP")
            for line in project.read(".git/recorded").splitlines()
        ]
