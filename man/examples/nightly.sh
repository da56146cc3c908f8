#!/bin/sh
# Profiles a command, compares it with the nights before, and speaks only if something is wrong.
#
#     15 3 * * * nightly.sh /var/lib/profiles/db /opt/db/bench --queries 100000
#
# DIR gets history/, one merged file for each run, and report.html for the latest. Before any alarm
# the command runs again, and the script speaks only if that run agrees. A run that regressed is
# kept as regressed.rec.gz, outside the history. An alarm, also for slow drift, repeats until the
# code is fixed or the new cost is accepted. That keeps the history, but nothing is compared again
# until there are MIN_RUNS later runs:
#
#     nightly.sh --accept /var/lib/profiles/db
#
# The script lists the files that it writes in DIR/.nightly.sh/made, with their checksums. It never
# removes or replaces any other file, nor one of its own that somebody has changed.
#
# Exit status: 0 nothing changed, 1 something failed, 2 bad usage, 3 a regression.
set -u

: "${KEEP:=365}"       # runs in the history
: "${MIN_RUNS:=5}"     # runs to collect before the first comparison
: "${BASELINES:=14}"   # the latest runs to compare with; at least MIN_RUNS
: "${COMMIT:=}"        # what is being measured, to tag the run with
: "${RECORD_FLAGS:=}"  # for perf record; by default -e cpu-clock -g, and -F 999 or 4999 by length
: "${GATE_FLAGS:=}"    # for pscat-diff --gate, and so for pscat-trend --gate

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

accepting=false
if [ $# -eq 2 ] && [ "$1" = --accept ]; then
    accepting=true
    shift
fi
if [ -z "${1-}" ] || { [ $# -lt 2 ] && ! $accepting; }; then
    printf 'usage: nightly.sh %s\n' 'DIR COMMAND [ARG]...' '--accept DIR' >&2
    exit 2
fi
case $1 in
    -*) dir=./$1 ;;
    *) dir=$1 ;;
esac
shift

for setting in "KEEP=$KEEP" "MIN_RUNS=$MIN_RUNS" "BASELINES=$BASELINES"; do
    is_count "${setting#*=}" || refuse "$setting: give a whole number above zero"
done
[ "$KEEP" -ge "$MIN_RUNS" ] ||
    refuse "with KEEP below MIN_RUNS ($MIN_RUNS), no run would ever be compared"
[ "$BASELINES" -ge "$MIN_RUNS" ] || BASELINES=$MIN_RUNS

# With nothing to read, the gate fails with status 2 only if its flags are wrong.
# shellcheck disable=SC2086 # several words
complaint=$(pscat-diff --gate $GATE_FLAGS --base /dev/null /dev/null 2>&1)
[ $? -ne 2 ] || refuse "GATE_FLAGS: $complaint"

# The page must show what the gate weighs. The trend takes the gate's flags too, but has no
# baselines, and asks for 5 sigmas where the gate asks for 3.
event='' samples='' trend_flags='' previous=''
for word in $GATE_FLAGS; do
    case $previous in --event | --sigmas | --base | --min-runs) word=$previous=$word ;; esac
    previous=$word
    case $word in
        --event | --sigmas | --base | --min-runs | --base=* | --min-runs=*) continue ;;
        --event=*) event=${word#*=} ;;
        --samples) samples=$word ;;
        --sigmas=*) word=--sigmas=$(LC_ALL=C awk "BEGIN { print ${word#*=} * 5 / 3 }") ;;
    esac
    trend_flags="$trend_flags $word"
done

if $accepting; then
    [ -d "$dir/history" ] || fail "$dir has no history"
else
    for program in "$1" perf psfilter flock; do
        command -v -- "$program" > /dev/null ||
            fail "$program: command not found; the history is unchanged"
    done
fi

# --- The files that this script made

state=$dir/.nightly.sh
made=$state/made
# Holds the name of the last run before a regression was accepted.
accepted=$state/accepted
heading='# Checksum, size and name of each file that nightly.sh made, oldest first.'

# Prints the line of $made for the file $1 under the name $2, which is relative to DIR.
entry() { printf '%s %s\n' "$(cksum < "$1")" "$2"; }

was_made() { cut -d ' ' -f 3- "$made" | grep -qxF -- "$1"; }

is_ours() {
    is_plain_file "$dir/$1" && [ -r "$dir/$1" ] && grep -qxF "$(entry "$dir/$1" "$1")" "$made"
}

# Whether the file $1 has samples, and can be read to its end.
is_sound() { pscat-trend ${samples:+"$samples"} "$1" > /dev/null 2>&1; }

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

# Moves the file $1 into the history. The number tells apart runs within one second.
keep() {
    name=history/$(date -u +%Y%m%dT%H%M%SZ) number=0
    while exists "$dir/$name-$number.rec.gz" || was_made "$name-$number.rec.gz"; do
        number=$((number + 1))
    done
    put "$1" "$name-$number.rec.gz"
    prune
}

# Prints the names of our runs, oldest first.
our_runs() {
    awk '$3 ~ /^history\// && !seen[$3]++ { print $3 }' "$made" | while read -r run; do
        if [ -f "$dir/$run" ]; then echo "$run"; fi
    done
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

# --- Taking over a directory of version 0.1, which kept no list of its files and tagged no run

# Whether the file $1 starts as a run does: gzip with no name inside, and a record with no time.
looks_like_a_run() {
    is_plain_file "$1" && [ "$(od -An -tx1 -N4 "$1" | tr -d ' ')" = 1f8b0800 ] &&
        [ "$(psfilter "$1" 2> /dev/null | head -n 1 | cut -s -f 1)" = - ]
}

# Prints the lines of $made for the files of that version, told by their names and contents.
list_untagged_files() {
    run_name='[0-9]{8}T[0-9]{6}Z-[0-9]+\.rec\.gz'
    page_title='<title>.*: .*, [0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}</title>'
    regressed=$dir/regressed.rec.gz pending=''
    if is_plain_file "$dir/report.html" && head -n 8 "$dir/report.html" | grep -qxE "$page_title"; then
        entry "$dir/report.html" report.html
        if looks_like_a_run "$regressed"; then pending=$(entry "$regressed" regressed.rec.gz); fi
    fi
    for file in "$dir"/history/*; do
        printf '%s\n' "${file##*/}" | grep -qxE "$run_name" || continue
        looks_like_a_run "$file" || continue
        # The run that regressed goes before the first run that is newer.
        # shellcheck disable=SC3013 # every sh has -nt
        if [ -n "$pending" ] && [ "$file" -nt "$regressed" ]; then
            echo "$pending"
            pending=''
        fi
        entry "$file" "history/${file##*/}"
    done
    echo "$pending"
}

# Whether its runs have frames for inlined functions. They were read by perf script, which shows
# those for some programs and not for others, so this asks it about tonight's recording.
untagged_runs_have_inlined_frames() {
    { perf script -i "$work/perf.data" | pscat | cut -f 14 | grep -q '~'; } 2> /dev/null
}

# --- Start

mkdir -p "$dir/history" || exit 1

# The kernel lets go of this lock however the script ends. Nothing is ever written to it.
exists "$dir/lock" || true >> "$dir/lock" || exit 1
if [ -f "$dir/lock" ] && [ -w "$dir/lock" ]; then exec 9>> "$dir/lock"; else exec 9< "$dir"; fi
flock -n 9 || fail "the last run in $dir has not finished"

# A kill can leave the folder empty, or the list empty.
mkdir -p "$state" || exit 1
contents=$(ls -A "$state")
if [ -z "$contents" ] || { [ "$contents" = made ] && is_plain_file "$made" && [ ! -s "$made" ]; }; then
    list=$(echo "$heading"; list_untagged_files)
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

# --- Accept

if $accepting; then
    good=$(our_runs | tail -n 1)
    echo "$good" > "$work/accepted" && mv -f "$work/accepted" "$accepted" || exit 1
    # A run that regressed starts the new normal, unless a good one has come since.
    last=$(awk '$3 ~ /\.rec\.gz$/ { last = $3 } END { print last }' "$made")
    case $last in regressed*) if is_ours "$last"; then keep "$dir/$last"; fi ;; esac
    exit 0
fi

all=$(our_runs | while read -r run; do
    if is_sound "$dir/$run"; then echo "$run"; else say "$dir/$run is damaged, so it is left out"; fi
done)
current=$(echo "$all" | LC_ALL=C awk -v last="$(cat "$accepted" 2> /dev/null)" '$0 > last')

# --- The sampling rate
#
# A short command is sampled densely, and such runs are tagged with their rate. Sampling itself takes
# time, so only runs of tonight's rate are baselines, once there are MIN_RUNS of them. Until then all
# runs are, and an alarm has to be confirmed by a run at the earlier rate.

sparse_rate=999 dense_rate=4999

count() { echo $#; }
tags_of() { psfilter "$dir/$1" 2> /dev/null | cut -f 16 | grep -m 1 date=; }
is_dense() { case ";$(tags_of "$1");" in *";rate=$dense_rate;"*) true ;; *) false ;; esac; }

# Short is under 10 seconds of CPU time, or under 20 if it was short before.
is_short() {
    if is_dense "$1"; then most=$((20 * dense_rate)); else most=$((10 * sparse_rate)); fi
    psfilter "$dir/$1" | awk -F '\t' -v most=$most '{ samples += $6 } END { exit samples >= most }'
}

dense='' sparse=''
for run in $current; do
    if is_dense "$run"; then dense="$dense $run"; else sparse="$sparse $run"; fi
done
if [ -z "$RECORD_FLAGS" ] && { [ -z "$all" ] || is_short "$(echo "$all" | tail -n 1)"; }; then
    rate=$dense_rate alike=$dense other_rate=$sparse_rate
else
    rate=$sparse_rate alike=$sparse other_rate=$dense_rate
fi
confirming_rate=$rate
# shellcheck disable=SC2086 # several words
if [ "$(count $alike)" -ge "$MIN_RUNS" ]; then
    current=$alike
elif [ -z "$RECORD_FLAGS" ] && [ "$(count $alike)" -lt "$(count $current)" ]; then
    confirming_rate=$other_rate
fi
# shellcheck disable=SC2086 # several words
latest=$(printf '%s\n' $current | tail -n "$BASELINES")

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

# Whether inlined functions are to have frames of their own. It must stay as the history has it, or
# their costs would seem to move.
has_inlined_frames() {
    [ -n "$all" ] || return 1
    case $(tags_of "$(echo "$all" | tail -n 1)") in
        '') untagged_runs_have_inlined_frames ;;
        *inlined=yes*) true ;;
        *) false ;;
    esac
}

# Runs the command, and leaves its records in $work/run.rec and merged in $work/run.rec.gz.
record() {
    rm -f "$work/perf.data"
    # shellcheck disable=SC2086 # several words
    perf record -N ${RECORD_FLAGS:--e cpu-clock -F $rate -g} -o "$work/perf.data" -- "$@" \
        < /dev/null > "$work/log" 2>&1 9>&-
    status=$?
    if [ $status -ne 0 ]; then
        # perf passes on the command's status. When perf itself fails, it leaves no readable recording.
        culprit=perf
        if perf evlist -i "$work/perf.data" > /dev/null 2>&1; then culprit=$1; fi
        printf '%s failed with status %s\n' "$culprit" $status > "$work/failed"
    fi
    check

    inlining=--no-inline
    if has_inlined_frames; then inlining=--tag=inlined=yes; fi
    rate_tag=''
    if [ "$rate" = $dense_rate ]; then rate_tag=--tag=rate=$rate; fi
    : > "$work/log"
    stage pscat-data "$inlining" --tag "date=$(date +%F)" ${COMMIT:+"--tag=commit=$COMMIT"} \
        $rate_tag "$work/perf.data" | stage pscat-cat > "$work/run.rec"
    check
    [ -s "$work/run.rec" ] || fail "the recording has no samples; the history is unchanged"
    stage pscat-fold --merge "$work/run.rec" | stage gzip > "$work/run.rec.gz"
    check
}

# --- Compare

newline='
'
is_among() { case $newline$2$newline in *"$newline$1$newline"*) true ;; *) false ;; esac; }

# Runs a command with a --base for each baseline: our latest runs, and any other records in the
# history.
with_baselines() {
    for file in "$dir"/history/*; do
        [ -f "$file" ] || continue
        if is_among "history/${file##*/}" "$all"; then
            is_among "history/${file##*/}" "$latest" || continue
        else
            is_sound "$file" || continue
        fi
        # A link such as `latest` is no further run.
        for other; do
            # shellcheck disable=SC3013 # every sh has -ef
            if [ "$file" -ef "${other#--base=}" ]; then continue 2; fi
        done
        set -- "$@" "--base=$file"
    done
    "$@"
}

# shellcheck disable=SC2086,SC2094,SC2317 # several words; the run is only read; judge calls it
regression() {
    if [ "$(with_baselines count)" -ge "$MIN_RUNS" ]; then
        with_baselines pscat-diff --gate --quiet --min-runs "$MIN_RUNS" $GATE_FLAGS "$@"
    else
        # Until there is enough history, comparing the run with itself checks that it is fit
        # to be judged: that it has enough samples, and has not lost many.
        pscat-diff --gate --quiet $GATE_FLAGS --min-runs 1 --base "$work/run.rec.gz"
    fi < "$work/run.rec.gz"
}

# shellcheck disable=SC2086,SC2317 # several words; judge calls it
drift() {
    [ "$(count $current)" -ge 9 ] || return 0
    for run in $current; do set -- "$@" "$dir/$run"; done
    pscat-trend --gate --quiet $trend_flags --min-size 0 "$@" "$work/run.rec.gz"
}

# Sets $alarm to regression, drift or nothing, and lists in the file $1 the functions that rose.
judge() {
    for alarm in regression drift ''; do
        "${alarm:-true}" --format tsv -n 0 > "$work/verdict"
        case $? in
            0) ;;
            3) break ;;
            *) fail "cannot judge this run; the history is unchanged" ;;
        esac
    done
    sed 1d "$work/verdict" | cut -f 1 > "$1"
}

do_runs_agree() {
    grep -qxF '[total]' "$work/first" "$work/second" || grep -qxF -f "$work/first" "$work/second"
}

record "$@"
judge "$work/first"
if [ -n "$alarm" ]; then
    if [ "$rate" != "$confirming_rate" ]; then mv "$work/run.rec.gz" "$work/new-rate.rec.gz" || exit 1; fi
    rate=$confirming_rate
    record "$@"
    judge "$work/second"
fi

title="$(uname -n): ${1##*/}, $(date '+%Y-%m-%d %H:%M')"
with_baselines stage pscat-report --title "$title" ${event:+"--event=$event"} ${samples:+"$samples"} \
    "$work/run.rec" > "$work/report.html"
check
publish report html
report=$dir/$name

# --- Speak, and keep

status=0
if [ -n "$alarm" ] && do_runs_agree; then
    status=3
    printf '%s\n\n' "$title"
    # The title replaces the heading, in the formats that have one. Markdown escapes < and >.
    "$alarm" | LC_ALL=C sed -e '1{N;/\n$/d;}' -e 's/\\*<stdin\\*>/this run/'
    printf '\nA second run agreed. To accept this: %s --accept "%s"\nSee %s\n' "$0" "$dir" "$report"
fi
if [ -z "$alarm" ] && [ -e "$work/new-rate.rec.gz" ]; then
    keep "$work/new-rate.rec.gz"
elif [ "$alarm" != regression ]; then
    # A drift shows only in the history, and so does its end.
    keep "$work/run.rec.gz"
elif [ $status -eq 3 ]; then
    mv "$work/run.rec.gz" "$work/regressed.rec.gz" || exit 1
    publish regressed rec.gz
fi
exit $status
