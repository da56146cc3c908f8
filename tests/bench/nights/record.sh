#!/bin/sh
# Records nights FIRST to LAST of three programs into DIR/c, DIR/python and DIR/node, for the
# `verdicts` benchmark. NN-same is the unchanged program, and NN-plusP does P% more work in one
# function. NN-drift does 4% more than the night before, in the last 20 nights.
set -eu
[ $# -eq 3 ] || { echo "usage: record.sh DIR FIRST LAST" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1/c" "$1/python" "$1/node"
cd "$1"
cc -O2 -o work "$here/work.c"
# Not a launcher, and not stripped.
python=$(python3 -c "import sys; print(sys.executable)")

# record FOLDER KIND PERCENT
record() {
    run=$(printf '%s/%02d-%s.rec' "$1" "$night" "$2")
    case $1 in
        c) set -- ./work "$3" ;;
        python) set -- "$python" "$here/work.py" "$3" ;;
        node) set -- node --perf-basic-prof --no-logfile-per-isolate "$here/work.js" "$3" ;;
    esac
    perf record -q -N -B --no-bpf-event -e cpu-clock -F 5000 -o perf.data -- "$@"
    pscat-data --quiet perf.data | pscat-fold --merge > "$run"
    cut -f 11 "$run" | grep -x "/tmp/perf-[0-9]*\.map" | xargs rm -f
}

for night in $(seq "$2" "$3"); do
    for program in c python node; do
        record $program same 100
        if [ "$night" -gt $(($3 - 20)) ]; then
            record $program drift "$(awk "BEGIN { printf \"%.0f\", 100 * 1.04 ^ ($night - $3 + 20) }")"
        fi
        if [ "$night" -ge $(($2 + 14)) ]; then
            case $((night % 3)) in
                0) record $program plus15 115 ;;
                1) record $program plus30 130 ;;
            esac
        fi
    done
    if [ "$night" -gt $(($3 - 30)) ]; then record c plus10 110; fi
done
rm -f work perf.data perf.data.old v8.log
