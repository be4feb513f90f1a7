"""PyYAML and libyaml, which read YAML 1.1, get the same values from `convert`'s output as it was given.

FLOWPIN_BIN names the binary.
"""

import json
import os
import random
import subprocess
import tempfile
from pathlib import Path

import yaml

PIECES = [
    *["0", "1", "7", "60", "_", ".", ":", "-", "+", ",", "e", "E", "x", "b", "o", "f", "2026-01-02", "T", "10:00:00"],
    *["y", "No", "oN", "null", "~", "=", "<<", ".inf", ".NaN", "word", "é", "😀", "#", "?", "'", '"', "\\", "{", "]"],
    *[" ", "  ", "\t", "\n", "\n\n", "\r", "\x85", "\xa0", "\u2028", "\ufeff", "---", "a long line of words " * 7],
]


def text(rng: random.Random) -> str:
    return "".join(rng.choices(PIECES, k=rng.choice([1, 2, 2, 3, 3, 4, 8])))


def value(rng: random.Random, depth: int) -> object:
    match rng.randrange(8 if depth else 6):
        case 0:
            return rng.choice([1, -1, 1.5, 0]) * 10.0 ** rng.randrange(-30, 30)
        case 6:
            return [value(rng, depth - 1) for _ in range(rng.randrange(4))]
        case 7:
            return {text(rng): value(rng, depth - 1) for _ in range(rng.randrange(4))}
        case _:
            return text(rng)


def main() -> None:
    rng = random.Random(1)
    values = [value(rng, 2) for _ in range(20_000)]
    metadata = {"name": "Values", "version": "1.0.0", "description": "\tA tab\nand a line", "values": values}
    document = {"metadata": metadata, "nodes": [{"id": "end", "type": "end"}]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "w.json").write_text(json.dumps(document))
        subprocess.run([os.environ["FLOWPIN_BIN"], "convert", "w.json", "--to", "yaml"], cwd=folder, check=True)
        written = Path(folder, "w.yaml").read_bytes()
    for loader in (yaml.SafeLoader, yaml.CSafeLoader):
        read = yaml.load(written, loader)
        for given, got in zip(values, read["metadata"]["values"], strict=True):
            assert given == got, (loader, given, got)
        assert read == document


if __name__ == "__main__":
    main()
