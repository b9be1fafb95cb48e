"""Random damage to bytes, text and parsed JSON."""

from random import Random
from typing import Any

INTEGERS = [-1, 0, 1, 2, 3, 33, 255, 2**16, 2**31 - 1, 2**31, 2**32 - 1, 2**64, 10**400]
_VALUES = [*INTEGERS, 0.5, -1e-320, 1e308, float("nan"), float("inf"), None, True, "", "1", "x"]
_TEXTS = [*"*?[]!-,/\\.^$(){}\"': \0\n0²٣ßİ\ud800", "[z-a]", "[*]", "*" * 60, "*a" * 40, "9" * 5000]


def mutated_bytes(random: Random, data: bytes) -> bytes:
    for _ in range(random.randint(1, 3)):
        at, other = random.randint(0, len(data)), random.randint(0, len(data))
        pieces = [b"", b"\0", b"\xff" * 4, random.randbytes(1), data[other : other + 20]]
        data = data[:at] + random.choice(pieces) + data[at + random.choice([0, 1, 1, 4, 1 << 30]) :]
    return data


def mutated_text(random: Random, text: str) -> str:
    for _ in range(random.randint(0, 3)):
        at = random.randint(0, len(text))
        text = text[:at] + random.choice(_TEXTS) + text[at + random.choice([0, 1, 5]) :]
    return text


def mutated_json(random: Random, content: Any) -> Any:
    """Remove, repeat, nest or replace one item at a random depth, in place."""
    parent = content
    while True:
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        item = parent[key]
        if not (item and isinstance(item, dict | list)) or random.random() < 0.2:
            break
        parent = item
    kind = random.randrange(10)
    if kind == 0:
        del parent[key]
    elif kind == 1:
        parent[key] = item * 2 if isinstance(item, list | str) else [item]
    elif kind == 2:
        parent[key] = random.choice([[], {}, [item], {"0": item}])
    elif kind == 3 and isinstance(item, str):
        parent[key] = mutated_text(random, item)
    else:
        parent[key] = random.choice(_VALUES)
    return content
