#!/bin/sh
# Profiles a command, compares it with the nights before, and speaks only if something is wrong.
#
#     15 3 * * * nightly.sh /var/lib/profiles/db /opt/db/bench --queries 100000
#
# DIR gets history/, one merged file for each good run, and report.html for the latest run. A run
# that regressed is kept as regressed.rec.gz, outside the history, so the alarm repeats until the
# code is fixed or the history is emptied.
#
# The script lists the files that it writes in DIR/.nightly.sh/made, with their checksums. It never
# removes or replaces any other file, nor one of its own that somebody has changed.
#
# Exit status: 0 nothing changed, 1 something failed, 2 bad usage, 3 a regression.
set -u

: "${KEEP:=14}"                            # runs in the history
: "${MIN_RUNS:=5}"                         # runs to collect before the first comparison
: "${RECORD_FLAGS:=-e cpu-clock -F 999 -g}" # for perf record; the first event is the one compared
: "${GATE_FLAGS:=}"                        # for pscat-diff --gate

# cron's PATH is /usr/bin:/bin. The third of these is where `make install` put the tools.
PATH=${PATH:-/usr/bin:/bin}:/usr/local/bin:$(dirname "$0")/../../../../bin:${HOME:-}/.cargo/bin
export PATH

say() { printf 'nightly.sh: %s\n' "$*" >&2; }
fail() { say "$@"; exit 1; }
refuse() { say "$@"; exit 2; }
is_count() { case $1 in *[!0-9]*) false ;; *) [ "$1" -ge 1 ] 2> /dev/null ;; esac; }
exists() { [ -e "$1" ] || [ -L "$1" ]; }
is_plain_file() { [ -f "$1" ] && [ ! -L "$1" ]; }

# --- Settings

if [ $# -lt 2 ] || [ -z "$1" ]; then
    echo "usage: nightly.sh DIR COMMAND [ARG]..." >&2
    exit 2
fi
case $1 in
    -*) dir=./$1 ;;
    *) dir=$1 ;;
esac
shift

for setting in "KEEP=$KEEP" "MIN_RUNS=$MIN_RUNS"; do
    is_count "${setting#*=}" || refuse "$setting: give a whole number above zero"
done
[ "$KEEP" -ge "$MIN_RUNS" ] ||
    refuse "with KEEP below MIN_RUNS ($MIN_RUNS), no run would ever be compared"

# With nothing to read, the gate fails with status 2 only if its flags are wrong.
# shellcheck disable=SC2086 # several words
complaint=$(pscat-diff --gate $GATE_FLAGS --base /dev/null /dev/null 2>&1)
[ $? -ne 2 ] || refuse "GATE_FLAGS: $complaint"

# The page must show what the gate weighs.
event='' samples='' previous=''
for word in $GATE_FLAGS; do
    case $previous in --event) event=$word ;; esac
    case $word in
        --event=*) event=${word#*=} ;;
        --samples) samples=$word ;;
    esac
    previous=$word
done

for program in "$1" perf psfilter flock; do
    command -v -- "$program" > /dev/null || fail "$program: command not found; the history is unchanged"
done

# --- The files that this script made

state=$dir/.nightly.sh
made=$state/made
heading='# Checksum, size and name of each file that nightly.sh made, oldest first.'

# Prints the line of $made for the file $1 under the name $2, which is relative to DIR.
entry() { printf '%s %s\n' "$(cksum < "$1")" "$2"; }

was_made() { cut -d ' ' -f 3- "$made" | grep -qxF -- "$1"; }

is_ours() {
    is_plain_file "$dir/$1" && [ -r "$dir/$1" ] && grep -qxF "$(entry "$dir/$1" "$1")" "$made"
}

first_record() { psfilter "$1" 2> /dev/null | head -n 1; }

is_named_like_a_run() { printf '%s\n' "${1##*/}" | grep -qxE '[0-9]{8}T[0-9]{6}Z-[0-9]+\.rec\.gz'; }

# Whether the file $1 starts as this script writes runs: gzip with no name inside, and no times.
looks_like_a_run() {
    is_plain_file "$1" && [ "$(od -An -tx1 -N4 "$1" | tr -d ' ')" = 1f8b0800 ] &&
        [ "$(first_record "$1" | cut -s -f 1)" = - ]
}

# The first release of this script kept no list, so its files are told by their names and contents.
list_earlier_files() {
    for file in "$dir"/history/*; do
        if is_named_like_a_run "$file" && looks_like_a_run "$file"; then
            entry "$file" "history/${file##*/}"
        fi
    done
    is_plain_file "$dir/report.html" || return 0
    head -n 8 "$dir/report.html" |
        grep -qxE '<title>.*: .*, [0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}</title>' || return 0
    entry "$dir/report.html" report.html
    if looks_like_a_run "$dir/regressed.rec.gz"; then
        entry "$dir/regressed.rec.gz" regressed.rec.gz
    fi
}

# Moves the file $1 to the name $2. It is listed first, so that a kill cannot disown it.
put() {
    entry "$1" "$2" >> "$made" && mv -f "$1" "$dir/$2" || exit 1
}

# Moves $work/$1.$2 to DIR, numbered if somebody else's file has that name. Sets $name.
publish() {
    name=$1.$2 number=0
    while exists "$dir/$name" && ! is_ours "$name"; do
        number=$((number + 1))
        name=$1-$number.$2
    done
    if [ $number -gt 0 ] && ! exists "$dir/$name"; then
        say "$dir/$1.$2 is not as this script wrote it, so it stays; writing $name instead"
    fi
    put "$work/$1.$2" "$name"
}

# Removes all but the last KEEP of our runs, and forgets the files that are gone or changed.
prune() {
    awk 'NR > 1 && !seen[$0]++' "$made" | while read -r sum size file; do
        if is_plain_file "$dir/$file" && [ "$(cksum < "$dir/$file")" = "$sum $size" ]; then
            echo "$sum $size $file"
        fi
    done > "$work/present" || exit 1
    awk '$3 ~ /^history\// { print $3 }' "$work/present" | head -n "-$KEEP" | while read -r run; do
        rm -f "$dir/$run"
    done
    { echo "$heading" && cat "$work/present"; } > "$work/made" && mv -f "$work/made" "$made" || exit 1
}

mkdir -p "$dir/history" || exit 1

# The kernel lets go of this lock however the script ends. Nothing is ever written to it.
exists "$dir/lock" || true >> "$dir/lock" || exit 1
if [ -f "$dir/lock" ] && [ -w "$dir/lock" ]; then exec 9>> "$dir/lock"; else exec 9< "$dir"; fi
flock -n 9 || fail "the last run in $dir has not finished"

# A kill can leave the folder empty, or the list empty.
mkdir -p "$state" || exit 1
contents=$(ls -A "$state")
if [ -z "$contents" ] || { [ "$contents" = made ] && is_plain_file "$made" && [ ! -s "$made" ]; }; then
    list=$(echo "$heading"; list_earlier_files | LC_ALL=C sort -k 3)
    printf '%s\n' "$list" > "$made"
fi
if ! is_plain_file "$made" || [ "$(head -n 1 "$made")" != "$heading" ]; then
    fail "$state is not this script's; move it, or choose another directory"
fi

# On the same file system as the history, so that a run gets there whole or not at all. The name is
# new each time, because the stages of a run that was killed may still be writing.
rm -rf "$state"/work.??????
work=$(mktemp -d "$state/work.XXXXXX") || exit 1
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

# --- Record

# sh gives the status of a pipeline's last stage only, so each stage notes its own failure.
stage() {
    "$@" 2>> "$work/log" 9>&- || echo "$1 failed with status $?" >> "$work/failed"
}
check() {
    [ -e "$work/failed" ] || return 0
    grep -av '^\[ perf record: ' "$work/log" | tail -n 20 >&2
    fail "$(cat "$work/failed"); the history is unchanged"
}

# shellcheck disable=SC2086 # several words
perf record -N $RECORD_FLAGS -o "$work/perf.data" -- "$@" < /dev/null >> "$work/log" 2>&1 9>&-
status=$?
# Only now, so that the command runs in the locale that it was given.
export LC_ALL=C
if [ $status -ne 0 ]; then
    # perf passes on the command's status. When perf itself fails, it leaves no readable recording.
    culprit=perf
    if perf evlist -i "$work/perf.data" > /dev/null 2>&1; then culprit=$1; fi
    printf '%s failed with status %s\n' "$culprit" $status > "$work/failed"
fi
check

# With --strict, lost samples fail the run: they would look like an improvement.
stage perf script --show-lost-events -i "$work/perf.data" | stage pscat --strict | stage pscat-cat > "$work/run.rec"
check
[ -s "$work/run.rec" ] || fail "the recording has no samples; the history is unchanged"
stage pscat-fold --merge "$work/run.rec" | stage gzip > "$work/run.rec.gz"
# The first sample may be of any event, but perf lists the events in the order asked for. Without
# its modifiers and kind of core, a name selects all of the samples: cycles:u and cycles:k.
[ -n "$event" ] || event=$(
    { stage perf evlist -i "$work/perf.data"; head -n 1 "$work/run.rec" | cut -f 7; } |
        awk '!found && NF == 1 && !/^dummy/ { print; found = 1 }' |
        sed -E 's|^cpu(_[a-z]+)?/([^=,/]+)/.*|\2|; s/:[ukhpPGHS]+$//'
)
check

# --- Compare

# The baselines are the script's runs and any other records in the history. A run counts even if it
# is damaged, so that the gate reports it.
title="$(uname -n): ${1##*/}, $(date '+%Y-%m-%d %H:%M')"
runs=0
set --
for file in "$dir"/history/*; do
    [ -f "$file" ] || continue
    was_made "history/${file##*/}" || [ -n "$(first_record "$file")" ] || continue
    # A link such as `latest` is no further run.
    for other; do
        # shellcheck disable=SC3013 # every sh has -ef
        if [ "$file" -ef "${other#--base=}" ]; then continue 2; fi
    done
    set -- "$@" "--base=$file"
    runs=$((runs + 1))
done

# shellcheck disable=SC2086,SC2094 # several words; the run is only read
if [ $runs -ge "$MIN_RUNS" ]; then
    pscat-diff --gate --min-runs "$MIN_RUNS" --event "$event" $GATE_FLAGS "$@"
else
    # Until there is enough history, comparing the run with itself checks that it is usable.
    pscat-diff --gate --event "$event" $GATE_FLAGS --min-runs 1 --base "$work/run.rec.gz"
fi < "$work/run.rec.gz" > "$work/verdict"
status=$?
[ $status -eq 0 ] || [ $status -eq 3 ] || fail "cannot judge this run; the history is unchanged"

stage pscat-report --title "$title" --event "$event" ${samples:+"$samples"} "$@" "$work/run.rec" > "$work/report.html"
check
publish report html
report=$dir/$name

# --- Keep

if [ $status -eq 3 ]; then
    mv "$work/run.rec.gz" "$work/regressed.rec.gz" || exit 1
    publish regressed rec.gz
    printf '%s\n\n%s\n\nSee %s\n' "$title" "$(sed '1,2d; s/<stdin>/this run/' "$work/verdict")" "$report"
    exit 3
fi

# The number tells apart runs within one second.
name=history/$(date -u +%Y%m%dT%H%M%SZ) number=0
while exists "$dir/$name-$number.rec.gz" || was_made "$name-$number.rec.gz"; do
    number=$((number + 1))
done
put "$work/run.rec.gz" "$name-$number.rec.gz"
prune
