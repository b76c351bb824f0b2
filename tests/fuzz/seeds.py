"""Writes the first inputs of a fuzzer into a folder: `seeds.py TARGET FOLDER`."""

import io
import json
import re
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
LONGEST = 1200
TYPES = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float32",
    "float64",
]


def saved(save, *arrays, **named):
    stream = io.BytesIO()
    save(stream, *arrays, **named)
    return stream.getvalue()


def arrays():
    for number, name in enumerate(TYPES):
        rank = number % 4
        array = np.arange(2**rank).reshape([2] * rank).astype(name)
        swapped = np.asfortranarray(array.astype(array.dtype.newbyteorder()))
        for variant in (array, swapped, array.astype("float16")):
            yield bytes([0, number, rank]) + saved(np.save, variant)
        for save in (np.savez, np.savez_compressed):
            yield bytes([1, number, rank]) + saved(save, x=array, y=swapped)
        for reader, separator in enumerate(",\t ", 2):
            text = 'a,"b"\r\n1,0\r\n# note\n1e0,1\n'.replace(",", separator)
            yield bytes([reader, number, 2]) + text.encode(["utf-8", "utf-8-sig", "utf-16"][number % 3])
        yield bytes([5, number, rank]) + json.dumps(array.tolist()).encode()


def source():
    """Each function of the tests and the samples by itself, since short inputs run many times faster."""
    for path in sorted([*ROOT.glob("tests/cases/**/*.doall"), *ROOT.glob("samples/*.doall")]):
        text = re.sub(rb"(?m)^#.*\n", b"", path.read_bytes())
        yield from (piece for piece in re.split(rb"(?m)^(?=fn )", text) if 0 < len(piece) < LONGEST)


def server():
    for text in list(source())[::8]:
        document = {"uri": "file:///a%20b/m.doall", "version": 1, "text": text.decode(errors="replace")}
        place = {"textDocument": {"uri": document["uri"]}, "position": {"line": 1, "character": 8}}
        other = {"uri": "file:///a%20b/other.doall", "text": 'import "m.doall"\nconst é = 1'}
        messages = [
            {"id": 0, "method": "initialize"},
            {"method": "textDocument/didOpen", "params": {"textDocument": document}},
            *(
                {"id": 1, "method": f"textDocument/{query}", "params": place}
                for query in ("hover", "definition")
            ),
            {"id": "f", "method": "textDocument/formatting", "params": place},
            {"method": "textDocument/didOpen", "params": {"textDocument": other}},
            {
                "method": "textDocument/didChange",
                "params": {**place, "contentChanges": [{"text": "fn f() {"}]},
            },
            {"method": "textDocument/didClose", "params": place},
            {"id": 2, "method": "shutdown"},
        ]
        yield b"\0".join(json.dumps(message).encode() for message in messages)


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate({"arrays": arrays, "source": source, "server": server}[sys.argv[1]]()):
        (folder / f"seed-{index}").write_bytes(seed)
