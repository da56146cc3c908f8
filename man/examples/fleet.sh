#!/usr/bin/env bash
# Folds the recordings of many hosts, on all cores of one machine, with GNU parallel.
#
#     fleet.sh cpu-clock recordings/*.txt.gz > fleet.folded
#
# Each file is the text of `perf script`, and its name is the host's, less any endings among .txt,
# .perf, .script, .out, .log, .gz and .zst. Merging is associative, so the result is the same as
# from one pipeline over all of them.
set -euo pipefail

if (($# < 2)) || [[ -f $1 ]]; then
    echo "usage: fleet.sh EVENT FILE..." >&2
    exit 2
fi
event=$1
shift

merge_host() {
    set -o pipefail
    local host
    host=$(sed -E 's/(\.(txt|perf|script|out|log|gz|zst))+$//' <<< "${1##*/}")
    pscat --tag "host=$host" -- "$1" | pscat-fold --merge
}
export -f merge_host

# parallel passes on each job's output in one piece, so records never mix. The merged parts wait
# in a file so that a failed host gives no output, and not a profile without it.
parts=$(mktemp)
trap 'rm -f "$parts"' EXIT
PARALLEL_SHELL=$BASH parallel --halt now,fail=1 merge_host ::: "$@" > "$parts"
pscat-fold --event "$event" --root tag:host "$parts"
