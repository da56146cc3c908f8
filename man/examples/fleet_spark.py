#!/usr/bin/env python3
"""Folds the recordings of a fleet on Apache Spark.

    spark-submit fleet_spark.py fleet.folded cpu-clock /data/recordings/*.txt.gz

Each file is the text of `perf script`, named HOST.anything. The executors need the
files at these paths, and bash and the tools where the driver has them. The result is
the same as from one pipeline over all the files.
"""

import os
import shlex
import subprocess
import sys
import zlib
from pathlib import Path

from pyspark import SparkContext

STACK_COLUMN = 11

# A sample spans several lines, so files are handed out whole, by name. The second
# merge is the combiner: it makes one stream of all the files of a partition.
MAP = r"""
set -eo pipefail
while IFS= read -r path; do
    name=${path##*/}
    pscat --tag "host=${name%%.*}" "$path" | pscat-fold --merge
done | pscat-fold --merge
"""


def stack_of(record: str) -> str:
    return record.split("\t", STACK_COLUMN + 1)[STACK_COLUMN]


def stable_hash(stack: str) -> int:
    """Python's own hash of a string differs from process to process."""
    return zlib.crc32(stack.encode())


def main(output: Path, event: str, files: list[str]) -> int:
    paths = [str(Path(file).resolve()) for file in files]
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
        print("usage: fleet_spark.py OUTPUT EVENT FILE...", file=sys.stderr)
        sys.exit(2)
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
