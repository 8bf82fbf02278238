"""Definitions are whole, and callers are real. In each project, `yes` marks the lines that call the name."""

import re
from contextlib import closing

import pytest

from dual_brain_gate.domain.change import Change
from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.finders.brains.lookups import Lookups
from dual_brain_gate.finders.brains.replies import Lookup
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.workspace import Workspace

PYTHON = {
    "wire/__init__.py": "from .codec import encode\n",
    "wire/other.py": "def encode(x): ...\nencode(1)\nTEXT = ''\n",
    "wire/codec.py": '''
        LIMITS = {
            "a": 1,
        }

        def encode(text):
            """>>> encode("a")
            Or encode(b).
            """
            return text.encode()  # encode(c)

        class Frame:
            SIZE: int = 4

            def split(self):
                return encode("a b".split())  # yes: encode

            def pieces(self, text):
                text.split()
                return self.split()  # yes: split
    ''',
    "app.py": """
        import base64
        import wire.codec as short
        from wire import (
            codec,
            encode,
        )
        from wire.codec import Frame, LIMITS

        class Long(Frame):
            def run(self, given: Frame, line):
                self.split()  # yes: split
                given.split()  # yes: split
                Frame().split()  # yes: split
                line.split()
                encode(line)  # yes: encode
                codec.encode(line)  # yes: encode
                short.encode(line)  # yes: encode
                base64.encode(line)
                LIMITS.encode()
                str.encode(line)

        class Stranger:
            def run(self):
                self.split()
    """,
    "rival.py": "from wire.other import encode\nencode(1)\n",
    "standard.py": "from quopri import encode\nencode(1)\n",
}
JAVASCRIPT = {
    "src/codec.ts": """
        export const LIMITS = {
          a: 1,
        }
        /** encode(1) */
        export function encode(text: string) { return new TextEncoder().encode(text) }
        export class Frame {
          split() { return "encode(2)".split("") }
          pieces() { return this.split() } // yes: split
        }
    """,
    "src/app.js": """
        import {
          encode, Frame,
        } from './codec.js'
        import * as all from './codec'
        const made = new Frame()
        made?.split() // yes: split
        line.split(',')
        encode('a') // yes: encode
        all.encode('a') // yes: encode
    """,
    "src/rival.js": "import { encode } from './other'\nencode(1)\n",
    "src/package.js": "const { encode } = require('he')\nencode(1)\n",
}
GO = {
    "codec/codec.go": """
        package codec

        var LIMITS = map[string]int{
            "a": 1,
        }

        func encode(text string) string { return hex.encode(text) }

        func (f *Frame) split() string { return encode("a") } // yes: encode

        func (f *Frame) pieces() { f.split() } // yes: split
    """,
    "codec/more.go": "package codec\n\nfunc a() { encode(1) } // yes: encode\nfunc b() { bytes.split() }\n",
    "main.go": "package main\n\nfunc main() { encode(1) }\n",
}
RUST = {
    "src/codec.rs": """
        pub const LIMITS: [u8; 1] = [
            1,
        ];
        pub fn encode(text: &str) { text.split(' '); }
        impl Frame {
            fn split(&self) {}
            fn pieces(&self) { self.split() } // yes: split
        }
    """,
    "src/lib.rs": """
        use crate::codec::{encode, Frame};
        fn run(given: &Frame) {
            given.split(); // yes: split
            assert!(encode("a")); // yes: encode
            crate::codec::encode("a"); // yes: encode
            hex::encode("a");
        }
    """,
}


@pytest.mark.parametrize("files", [PYTHON, JAVASCRIPT, GO, RUST], ids=["python", "javascript", "go", "rust"])
def test_constants_are_whole_and_callers_are_real(project, files):
    tree = project.git("rev-parse", f"{project.commit(files)}^{{tree}}")
    with closing(Repository(project.root, project.env)) as repo:
        workspace = Workspace(repo, Change("staged", tree, tree, ()), Settings(), Deadline(60))
        asked = [Lookup(kind="symbol", query=each) for each in ("LIMITS", "codec.encode", "Frame.split")]
        blocks = Lookups(workspace, ()).answer(asked, 9000)
        limits, *called = (block.partition("\n")[2].removesuffix("\n</data>") for block in blocks)

    assert re.fullmatch(r"\S*codec\.\w+\n\d  .*LIMITS.*\n\d  .*1,\n\d  [}\]];?", limits)
    for name, answer in zip(("encode", "split"), called, strict=True):
        lines = ((path, row) for path in files for row in enumerate(project.read(path).split("\n"), 1))
        marked = {f"{path}:{number}" for path, (number, line) in lines if f"yes: {name}" in line}
        assert set(re.findall(r"(?m)^(\S+:\d+)(?:,|$)", answer)) == marked
    assert "objects of unknown type" in called[1]
