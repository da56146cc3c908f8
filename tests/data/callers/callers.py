#!/usr/bin/env python3
"""score() does three parts of its work for heavy() and one for light()."""

import sys


def score(steps: int) -> int:
    x = 1
    for i in range(steps):
        x = ((x ^ x >> 13) * 31 + i) & 0xFFFFFF
    return x


def heavy() -> None:
    score(300000)


def light() -> None:
    score(100000)


for number in range(int(sys.argv[1])):
    if number == 15:
        print("warm", flush=True)
    heavy()
    light()
