#!/usr/bin/env python3
"""Folds the recordings of a fleet on Apache Spark.

    spark-submit fleet_spark.py fleet.folded cpu-clock /data/recordings/*.txt.gz

Each file is the text of `perf script`, and its name is the host's, less any endings
among .txt, .perf, .script, .out, .log, .gz and .zst. The executors need the files at
these paths, and bash and the tools where the driver has them. The result is the same
as from one pipeline over all the files. It replaces nothing but an earlier result.
"""

import os
import re
import shlex
import subprocess
import sys
import zlib
from pathlib import Path

from pyspark import SparkContext

STACK_COLUMN = 11

# A line of the result: a host, any frames, and a weight. The text of `perf script` has
# spaces after the thread's name, and the host has none.
FOLDED_LINE = re.compile(rb"[^\s;]+(;.*)? \d+\n")

# A sample spans several lines, so files are handed out whole, by name. The second
# merge is the combiner: it makes one stream of all the files of a partition.
MAP = r"""
set -eo pipefail
while IFS= read -r path; do
    host=$(sed -E 's/(\.(txt|perf|script|out|log|gz|zst))+$//' <<< "${path##*/}")
    pscat --tag "host=$host" "$path" | pscat-fold --merge
done | pscat-fold --merge
"""


def stack_of(record: str) -> str:
    return record.split("\t", STACK_COLUMN + 1)[STACK_COLUMN]


def stable_hash(stack: str) -> int:
    """Python's own hash of a string differs from process to process."""
    return zlib.crc32(stack.encode())


def holds_other_data(output: Path) -> bool:
    """Whether `output` is a file with anything but an earlier result in it."""
    if not output.is_file():
        return False
    with output.open("rb") as lines:
        return not all(FOLDED_LINE.fullmatch(line) for line in lines)


def refuse(reason: str) -> int:
    print(f"fleet_spark.py: {reason}", file=sys.stderr)
    print("usage: fleet_spark.py OUTPUT EVENT FILE...", file=sys.stderr)
    return 2


def main(output: Path, event: str, files: list[str]) -> int:
    if Path(event).is_file():
        return refuse(f"{event} is a file, not an event")
    is_input = output.resolve() in (Path(file).resolve() for file in files)
    if is_input or holds_other_data(output):
        return refuse(f"{output} is not an earlier result, so it will not be replaced")
    # A link keeps its own name, which is the host's.
    paths = [str(Path(file).absolute()) for file in files]
    # RDD.pipe starts its command with an empty environment.
    env = {"PATH": os.environ["PATH"]}
    with SparkContext(appName="pscat-fleet") as spark:
        parts = min(len(paths), 4 * spark.defaultParallelism)
        merged = (
            spark.parallelize(paths, parts)
            .pipe(shlex.join(["bash", "-c", MAP]), env=env, checkCode=True)
            # All records of one stack meet in one partition.
            .keyBy(stack_of)
            .partitionBy(parts, stable_hash)
            .values()
            .pipe("pscat-fold --merge", env=env, checkCode=True)
            .cache()
        )
        # A failed task must fail the job before anything is written.
        merged.count()
        fold = ["pscat-fold", "--event", event, "--root", "tag:host"]
        # Not standard output, where spark-submit also puts its log.
        with (
            output.open("wb") as out,
            subprocess.Popen(fold, stdin=subprocess.PIPE, stdout=out) as last,
        ):
            assert last.stdin is not None
            try:
                # One partition at a time, so the driver never holds them all.
                for record in merged.toLocalIterator():
                    last.stdin.write(record.encode() + b"\n")
            except BaseException:
                last.kill()
                raise
        return last.returncode


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(refuse("too few arguments"))
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
