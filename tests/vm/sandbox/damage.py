"""Spoiling an encoding a little, so that a parser gets far into it."""


def damaged(data, random):
    """With up to three bytes changed, added or taken out."""
    for _ in range(random.randint(1, 3)):
        at = random.randint(0, len(data))
        byte = random.choice([random.randrange(256), random.choice(data or [0]), 0, 0xFF])
        added, removed = random.choice([(1, 1), (1, 1), (1, 0), (0, 1)])
        data = data[:at] + bytes([byte] * added) + data[at + removed :]
    return data
