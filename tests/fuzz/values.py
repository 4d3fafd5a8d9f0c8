"""Changing one value inside a decoded input. A change to its bytes seldom keeps the lengths right."""


def changed(value, random, names=()):
    """`names` are keys and words that the reader knows."""
    if type(value) in (list, tuple) and value and random.random() < 0.9:
        at = random.randrange(len(value))
        item = changed(value[at], random, names)
        return [*value[:at], *random.choices([[item], [], [value[at], item]], [8, 1, 1])[0], *value[at + 1 :]]
    if type(value) is dict and value:
        key = random.choice(names if random.random() < 0.2 else [*value])
        return value | {key: changed(value.get(key), random, names)}
    length = random.choice([0, 1, 20, 32, 33, 257, 1025])
    bits = random.choice([0, 1, 3, 16, 31, 32, 63, 64, 96, 128, 256, 4095])
    others = [
        None,
        [value],
        random.choice([1, 1, 1, -1]) * ((1 << bits) + random.randint(-1, 1)),
        random.choice([b"\0", b"\xff", b"{", b"["]) * length,
        random.choice([random.choice("a0\0é😀\n[") * length, *random.sample(names, 1)]),
    ]
    alike = [other for other in others if type(other) is type(value)]
    return random.choice(alike if alike and random.random() < 0.7 else others)
