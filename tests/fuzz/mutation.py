"""Changing an input by whole numbers, brackets, words and lines, so that much of it stays well formed."""

import re

_NUMBER = re.compile(rb"-?\d+(?:\.\d+)?(?:e-?\d+)?")
_GROUP = re.compile(rb"""\([^()]*\)|\[[^][]*\]|\{[^{}]*\}|(?<=: )(?:"[^"]*"|\w+)|'[^']*'""")
_WORD = re.compile(rb"[\w.]+|\s+|.", re.S)
_ELEMENT = re.compile(rb"<\w+[^<>]*>[^<>]*</\w+>|<[^<>]*>|[^<\n]+\n?|.", re.S)  # Or else a line.
_NUMBERS = [
    *b"0 -0 1 -1 2 3 0.5 1.07 0.99 61 1e-9 1e9 1e12 1e100 -1e100 1e-100 1e308 -1e308 1e-320 1e400".split(),
    *b"inf -inf nan 2147483648 9223372036854775808 1_0 0x1 1. .5 +1 0.30000000000000004 1.23456789".split(),
    b"9" * 400,
    b"9" * 5000,
]
_SIGNS = [sign.encode() for sign in "{}()[],;:|='\"%#<>&-*/\\ \t\r\n\0\x0c\x85\xa0\u2028\ufeffé²٣İß"] + [
    b"\xff"
]


def mutated(data, tokens, rng):
    """Return `data` with a few changes. Its first byte, which chooses the variant, seldom changes."""
    head, body = (rng.randbytes(1) if rng.random() < 0.1 else data[:1]), data[1:]
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        pattern, strangers = rng.choice([(_NUMBER, _NUMBERS), (_NUMBER, _NUMBERS), (_GROUP, tokens)])
        if rng.random() < 0.5 and (found := list(pattern.finditer(body))):
            old, new = rng.choice(found), rng.choice([rng.choice(found)[0], rng.choice(strangers)])
            body = body[: old.start()] + new + body[old.end() :]
            continue
        pieces = rng.choice([_WORD, _WORD, _ELEMENT]).findall(body) or [b""]
        place = rng.randrange(len(pieces))
        old, new = pieces[place], rng.choice(rng.choice([pieces, pieces, tokens, tokens, _SIGNS, _NUMBERS]))
        if rng.random() < 0.1:  # A name changes wherever it stands.
            pieces = [new if piece == old else piece for piece in pieces]
        else:
            choices = [], [new], [new], [old, old], [new, old], [new, b" ", old]
            pieces[place : place + rng.choice([1, 1, 1, 1, 6])] = rng.choice(choices)
        body = b"".join(pieces)
    return head + body
