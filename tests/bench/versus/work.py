"""Fixed work of several kinds. The argument is how much of it score does, in percent."""

import json
import sys

PERCENT = int(sys.argv[1])
TEXT = " ".join(f"user{n * 7919 % 1000} asked for /item/{n}" for n in range(5000))


def score(steps):
    total = 0
    for n in range(steps):
        total = (total * 31 + n) % 65521
    return total


def count_words():
    counts = {}
    for word in TEXT.split():
        counts[word] = counts.get(word, 0) + 1
    return counts


def copy(counts):
    return json.loads(json.dumps(counts))


def order(counts):
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


for _ in range(64):
    score(400 * PERCENT)
    order(copy(count_words()))
