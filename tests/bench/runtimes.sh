#!/bin/sh
# Keeps Node.js, Python and g++ busy in the directory $3: $1 times, with $2 rounds of work for
# Node.js in each. Only Node.js has frame pointers, so the deep stacks are its.
set -eu
source=$(realpath "$(dirname "$0")/../data/live/words.cpp")
# Node.js leaves a log where it runs.
cd "$3"
for _ in $(seq "$1"); do
    node --perf-basic-prof -e '
        const tree = (depth) => depth ? { left: tree(depth - 1), right: tree(depth - 1) } : { text: "leaf" + Math.random() };
        const words = (node) => node.text ? [node.text] : words(node.left).concat(words(node.right));
        for (let round = 0; round < process.argv[1]; round++) {
            words(JSON.parse(JSON.stringify(tree(12)))).filter((word) => /[0-4]{3}/.test(word)).sort();
        }' "$2"
    python3 -c '
import collections, json, re
for _ in range(9):
    text = json.dumps([{"id": n, "name": f"item {n * n}"} for n in range(20000)])
    collections.Counter(re.findall(r"\w+", text)).most_common(9)
    sorted(json.loads(text), key=lambda item: item["name"])'
    c++ -O2 -c "$source" -o /dev/null
done
