"""Fixed work of several kinds. The argument is how much searching it does, in percent."""

import json
import re
import sys

PERCENT = int(sys.argv[1])
TEXT = " ".join(f"user{n * 7919 % 1000} asked for /item/{n}" for n in range(5000))
LONG = TEXT * 4
PATTERN = re.compile(r"[a-z]+\d+@[a-z]+")

for _ in range(36):
    PATTERN.search(LONG, 0, 1800 * PERCENT)
    counts: dict[str, int] = {}
    for word in TEXT.split():
        counts[word] = counts.get(word, 0) + 1
    json.loads(json.dumps(sorted(counts.items())))
    sum(n * n % 7 for n in range(30000))
