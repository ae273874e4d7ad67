"""Seeded fuzzers. A target's `attempt(number, note)` makes one input and uses it; `note` names it before each use.

An attempt returns if the input was taken, and raises one of its module's REFUSALS if it was refused. Anything else is
a finding: another exception, a crash, a hang, or much memory.
"""

TARGETS = ("ops", "edges", "programs", "tensor_files", "pickles", "slots")

INT32_EDGES = (2**31 - 1, -(2**31), 2**30, -(2**30), 2**31 - 2)
INT64_EDGES = (*INT32_EDGES, 2**32, 2**40, 2**62, 2**63 - 1, -(2**63))
REAL_EDGES = (float("nan"), float("inf"), float("-inf"), 3e38, -3e38, 1e-38, 1e10, -1e10, 1e-10)


def integer(chance, near=0, edges=INT32_EDGES):
    if chance.random() < 0.2:
        return chance.choice(edges)
    near = min(max(near, -9999), 9999)
    return chance.choice([near - 1, near + 1, 0, 0, 1, 1, -1, -1, 2, 3, 4, 5, -2, -3, 8, 9, 17, 64])


def real(chance):
    return chance.choice(REAL_EDGES if chance.random() < 0.5 else (0.0, 1.0, -1.0, 0.5, -0.5, 2.0, 0.01, 7.5))


def damage(chance, data):
    """The bytes with a few changed, cut, repeated or replaced by a large number."""
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 4])):
        at, length = chance.randrange(len(data) + 1), chance.choice([1, 1, 2, 4, 8, 40])
        number = integer(chance, edges=INT64_EDGES).to_bytes(8, "little", signed=True)
        data[at : at + length] = chance.choice(
            [
                bytes(byte ^ 1 << chance.randrange(8) for byte in data[at : at + length]),
                chance.randbytes(length),
                number[:length],
                b"\xff" * (length - 1) + b"\x7f",
                data[at : at + length] * chance.choice([0, 2, 300]),
                data[chance.randrange(len(data) + 1) :][:length],
            ]
        )
    return bytes(data[: chance.randrange(len(data) + 1)] if chance.random() < 0.1 else data)
