#!/bin/sh
# Records PAIRS pairs of three programs into folders of DIR, for the `versus` benchmark. A folder's
# name is PROGRAM-MANNER-PERCENT, where one function of the new side has enough more work to add
# that much to the total.
set -eu
[ $# -eq 2 ] || { echo "usage: record.sh DIR PAIRS" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
pairs=$2
mkdir -p "$1"
cd "$1"
cc -O2 -o work "$here/../nights/work.c"
# Not a launcher.
python=$(python3 -c "import sys; print(sys.executable)")

# record PROGRAM SMALL COMMAND WORK_FOR_4 WORK_FOR_SMALL
record() {
    for trial in turn-4 "together-$2" turn-0 together-0; do
        case $trial in together-*) together=--together ;; *) together='' ;; esac
        case $trial in *-0) work=100 ;; turn-*) work=$4 ;; *) work=$5 ;; esac
        [ -e "$1-$trial" ] && continue
        pscat-versus $together --quiet --pairs "$pairs" --keep "$1-$trial" "$3 100" "$3 $work" ||
            [ $? -eq 3 ]
        # Merged runs are replayed sooner.
        for run in "$1-$trial"/*/*.rec.gz; do
            pscat-fold --merge "$run" > merged && mv merged "$run"
        done
    done
}

record c 1 ./work 119 105
record python 2 "'$python' '$here/work.py'" 117 109
record node 2 "node '$here/../nights/work.js'" 115 107
rm work
