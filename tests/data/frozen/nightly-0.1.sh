#!/bin/sh
# Profiles a command, compares it with the nights before, and speaks only if something is wrong.
#
#     15 3 * * * nightly.sh /var/lib/profiles/db /opt/db/bench --queries 100000
#
# DIR gets history/, one merged file for each good run, and report.html for the latest run. A run
# that regressed is kept as regressed.rec.gz, outside the history, so the alarm repeats until the
# code is fixed or the history is emptied.
#
# Exit status: 0 nothing changed, 1 something failed, 2 bad usage, 3 a regression.
set -u

: "${KEEP:=14}"                            # runs in the history
: "${MIN_RUNS:=5}"                         # runs to collect before the first comparison
: "${RECORD_FLAGS:=-e cpu-clock -F 999 -g}" # for perf record
: "${GATE_FLAGS:=}"                        # for pscat-diff --gate

# cron's PATH is /usr/bin:/bin. The third of these is where `make install` put the tools.
PATH=${PATH:-/usr/bin:/bin}:/usr/local/bin:$(dirname "$0")/../../../../bin:${HOME:-}/.cargo/bin
export PATH

fail() {
    echo "nightly.sh: $*" >&2
    exit 1
}

if [ $# -lt 2 ]; then
    echo "usage: nightly.sh DIR COMMAND [ARG]..." >&2
    exit 2
fi
if [ "$KEEP" -lt "$MIN_RUNS" ]; then
    echo "nightly.sh: with KEEP below MIN_RUNS ($MIN_RUNS), no run would ever be compared" >&2
    exit 2
fi
dir=$1
shift
mkdir -p "$dir/history" || exit 1

# The kernel lets go of this lock however the script ends.
exec 9> "$dir/lock"
flock -n 9 || fail "the last run in $dir has not finished"

# On the same file system as the history, so that a run gets there whole or not at all.
work=$dir/work
rm -rf "$work" && mkdir "$work" || exit 1
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

# sh gives the status of a pipeline's last stage only, so each stage notes its own failure.
stage() {
    "$@" 2>> "$work/log" 9>&- || echo "$1 failed with status $?" >> "$work/failed"
}
check() {
    [ -e "$work/failed" ] || return 0
    tail -n 20 "$work/log" >&2
    fail "$(cat "$work/failed"); the history is unchanged"
}

# shellcheck disable=SC2086 # several words
stage perf record -q -N $RECORD_FLAGS -o "$work/perf.data" -- "$@" < /dev/null >> "$work/log"
check
# Only now, so that the command runs in the locale that it was given.
export LC_ALL=C
# With --strict, lost samples fail the run: they would look like an improvement.
stage perf script --show-lost-events -i "$work/perf.data" | stage pscat --strict | stage pscat-cat > "$work/run.rec"
check
[ -s "$work/run.rec" ] || fail "the recording has no samples; the history is unchanged"
stage pscat-fold --merge "$work/run.rec" | stage gzip > "$work/run.rec.gz"
check

title="$(uname -n): ${1##*/}, $(date '+%Y-%m-%d %H:%M')"
set -- "$dir"/history/*.rec.gz
[ -e "$1" ] || set --
# Until there is enough history, comparing the run with itself checks that it is usable.
base=$dir/history runs=$MIN_RUNS
[ $# -ge "$MIN_RUNS" ] || base=$work/run.rec.gz runs=1
# shellcheck disable=SC2086 # several words
pscat-diff --gate --min-runs "$runs" $GATE_FLAGS --base "$base" < "$work/run.rec.gz" > "$work/verdict"
status=$?
[ $status -eq 0 ] || [ $status -eq 3 ] || fail "cannot judge this run; the history is unchanged"

[ $# -eq 0 ] || set -- --base "$dir/history"
stage pscat-report --title "$title" "$@" "$work/run.rec" > "$work/report.html"
check
mv "$work/report.html" "$dir/report.html" || exit 1

if [ $status -eq 3 ]; then
    mv "$work/run.rec.gz" "$dir/regressed.rec.gz"
    printf '%s\n\n%s\n\nSee %s\n' "$title" "$(sed '1,2d; s/<stdin>/this run/' "$work/verdict")" "$dir/report.html"
    exit 3
fi

# Names sort by age. The number tells apart runs within one second.
name=$dir/history/$(date -u +%Y%m%dT%H%M%SZ) number=0
while [ -e "$name-$number.rec.gz" ]; do number=$((number + 1)); done
mv "$work/run.rec.gz" "$name-$number.rec.gz" || exit 1
set -- "$dir"/history/*.rec.gz
while [ $# -gt "$KEEP" ]; do
    rm -f "$1"
    shift
done
