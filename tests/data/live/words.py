"""Counts words in the interpreter and in its extension modules."""

import collections
import json
import re

for seed in range(8):
    text = " ".join(str((seed + n) * 1664525 % 65521) for n in range(60000))
    counts = collections.Counter(re.findall(r"\d+", text))
    json.loads(json.dumps(sorted(counts.items())))
