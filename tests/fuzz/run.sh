#!/bin/sh
# Fuzzes each parser, or those named, starting from the test data.
#
#     tests/fuzz/run.sh SECONDS [TARGET]...
#
# A finding lands in tests/fuzz/artifacts/TARGET. Fix its whole kind, then move it to
# tests/data/fuzz/TARGET-what-it-was, where `make test` replays it.
set -eu
cd "$(dirname "$0")/../.."
seconds=$1
shift
# Without a sanitizer the stable compiler will do. Overflow checks and assertions are on.
fuzz() {
    action=$1
    shift
    cargo fuzz "$action" --fuzz-dir tests/fuzz --sanitizer none "$@"
}

seeds() {
    case $1 in
    perf_text) echo tests/data/perf-script/*.txt ;;
    records) echo tests/data/perf-script/*.rec ;;
    rules) echo tests/data/examples/*.rules lib/filter/category/presets/* ;;
    allocations) echo tests/data/alloc/*.log ;;
    folded) echo tests/data/examples/*.folded tests/data/alloc/expected/*churn* ;;
    perf_data) find tests/data/recordings -type f -name '*.data' ;;
    protobuf) find tests/data -name '*.pb' ;;
    timers) echo tests/data/timers/*.jsonl tests/data/timers/*contexts.json ;;
    pickle) echo tests/data/timers/*.pickle ;;
    esac
}

# shellcheck disable=SC2046 # no name has a space
[ $# -gt 0 ] || set -- $(cargo fuzz list --fuzz-dir tests/fuzz)
for target; do
    mkdir -p "tests/fuzz/corpus/$target"
    # shellcheck disable=SC2046
    cp $(seeds "$target") "tests/fuzz/corpus/$target"
    fuzz run "$target" -- -max_total_time="$seconds" -max_len=8192 -timeout=20 -malloc_limit_mb=512
done
