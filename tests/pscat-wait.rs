//! pscat-wait on made-up events. live-wait.rs has real ones.

mod util;

use std::collections::BTreeMap;

use fastrand::Rng;
use util::{assert_contains, cut, record, sh};

/// A record at `nanos` in thread `tid`, which is called `t` and its id. `more` is for [`record`].
fn at(nanos: u64, tid: u32, event: &str, more: &str) -> String {
    record(&format!("time=1.{nanos:09}|pid=1|tid={tid}|comm=t{tid}|event={event}|{more}"))
}

fn switch(nanos: u64, prev: u32, state: &str, next: u32, stack: &str) -> String {
    let trace = format!(
        "prev_comm=t{prev} prev_pid={prev} prev_prio=120 prev_state={state} ==> \
        next_comm=t{next} next_pid={next} next_prio=120"
    );
    at(nanos, prev, "sched:sched_switch", &format!("stack={stack}|tags=trace={trace}"))
}

fn wake(event: &str, nanos: u64, by: u32, tid: u32, frames: &str) -> String {
    let trace = format!("comm=t{tid} pid={tid} prio=120 target_cpu=000");
    at(nanos, by, &format!("sched:sched_{event}"), &format!("tags=trace={trace}|{frames}"))
}

fn traced(nanos: u64, tid: u32, event: &str, trace: &str) -> String {
    at(nanos, tid, event, &format!("stack=main;at{nanos}|tags=trace={trace}"))
}

fn lost(nanos: u64, cpu: u32) -> String {
    at(nanos, 0, "lost", &format!("value=12|cpu={cpu}"))
}

/// The given columns of what pscat-wait writes, and its warnings.
#[track_caller]
fn wait(flags: &str, input: &[String], columns: &[usize]) -> (Vec<String>, String) {
    let outcome = sh(format!("pscat-wait {flags}")).stdin(input.concat()).run();
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    (cut(&outcome.text(), columns), outcome.stderr)
}

const UNLOCK: &str = "stack=main;hold;pthread_mutex_unlock;entry_SYSCALL_64;try_to_wake_up|\
    dsos=/bin/app;;/lib/libc.so.6;[kernel.kallsyms];";

#[test]
fn a_wait_has_the_stack_where_it_began_and_is_split_where_it_was_woken() {
    let input = [
        at(5, 7, "cpu-clock", "value=4|stack=main;work|tags=host=a;unit=ns"),
        switch(9, 7, "S", 99, "main;lock"),
        at(10, 7, "switch-out", ""),
        wake("waking", 110, 8, 7, UNLOCK),
        wake("wakeup", 115, 0, 7, ""),
        at(130, 7, "switch-in", ""),
        switch(139, 7, "R+", 99, "main;work"),
        at(140, 7, "switch-out", "tags=trace=preempt=1"),
        at(145, 7, "switch-in", ""),
        switch(149, 7, "D", 99, "main;sync"),
        at(150, 7, "switch-out", ""),
        at(950, 7, "switch-in", ""),
    ];
    let all = [
        "1.000000005 4 wall_ns running main;work host=a;state=running",
        "1.000000010 100 wall_ns sleeping main;lock \
        state=sleeping;waker=t8;waker_tid=8;waker_function=hold",
        "1.000000110 20 wall_ns runnable main;lock state=runnable",
        "1.000000140 5 wall_ns runnable main;work state=runnable",
        "1.000000150 800 wall_ns uninterruptible main;sync state=uninterruptible;wakeup=unseen",
    ];
    assert_eq!(wait("--strict", &input, &[1, 5, 7, 9, 12, 16]).0, all);
    assert_eq!(wait("--strict --off-cpu", &input, &[1, 5, 7, 9, 12, 16]).0, all[1..]);
}

#[test]
fn a_waker_is_named_only_if_its_stack_proves_it() {
    let kernel = |stack: &str| {
        let repeats = ";".repeat(stack.matches(';').count());
        format!("stack={stack}|dsos=[kernel.kallsyms]{repeats}")
    };
    let interrupted =
        |kernel: &str| format!("stack=work;{kernel}|dsos=/bin/app;[kernel.kallsyms];");
    for (event, frames, tags) in [
        ("waking", interrupted("asm_sysvec_call_function;try_to_wake_up"), ";waker=[interrupt]"),
        ("waking", interrupted("__do_softirq;try_to_wake_up"), ";waker=[interrupt]"),
        ("waking", interrupted("[unknown];[unknown]"), ""),
        ("waking", "stack=main;work|dsos=/bin/app;".into(), ""),
        ("waking", kernel("end_io;try_to_wake_up"), ""),
        ("waking", String::new(), ""),
        ("wakeup", UNLOCK.into(), ""),
        (
            "waking",
            kernel("ret_from_fork;commit;__wake_up;try_to_wake_up"),
            ";waker=t8;waker_tid=8;waker_function=commit",
        ),
    ] {
        let input =
            [switch(0, 7, "S", 0, "f"), wake(event, 5, 8, 7, &frames), switch(9, 0, "R", 7, "-")];
        let wanted = [format!("5 state=sleeping{tags}"), "4 state=runnable".into()];
        assert_eq!(wait("--off-cpu", &input, &[5, 16]).0, wanted, "{frames}");
    }
}

#[test]
fn a_thread_is_followed_from_its_birth_to_its_end_and_its_id_is_used_again() {
    let ended =
        switch(30, 7, "X", 0, "exit").replace("\t7\t", "\t-1\t").replace("\tt7\t", "\t:-1\t");
    let input = [
        wake("wakeup_new", 0, 1, 7, ""),
        switch(10, 0, "R", 7, "-"),
        switch(12, 7, "I", 0, "idle"),
        switch(20, 0, "R", 7, "-"),
        ended,
        switch(900, 0, "R", 7, "-"),
    ];
    let (mut spans, warnings) = wait("", &input, &[3, 4, 8, 9, 5]);
    spans.sort();
    let wanted = ["runnable 10", "running 10", "running 2", "sleeping 8"];
    assert_eq!(spans, wanted.map(|span| format!("1 7 t7 {span}")));
    assert_contains(&warnings, "left out 1 wait: 1 with no start in the recording\n");
    assert_contains(&warnings, "running time is from the switches and has no stacks");
}

/// Runs threads on three CPUs at random. Returns the events of the whole system, and the true
/// nanoseconds of each thread and state between its first switch and its last.
fn simulate(seed: u64) -> (Vec<String>, BTreeMap<String, u64>) {
    let (mut rng, mut events, mut truth) = (Rng::with_seed(seed), Vec::new(), BTreeMap::new());
    let (mut cpus, mut now) = ([0u32; 3], 0);
    // Each thread's states since its last switch, with the times when they began.
    let mut states: BTreeMap<u32, Vec<(&str, u64)>> = BTreeMap::new();
    for _ in 0..2000 {
        now += rng.u64(0..5000);
        let tid = rng.u32(1..12);
        match states.get(&tid).map(|states| states[states.len() - 1].0) {
            Some("running") => {}
            Some("sleeping" | "uninterruptible") => {
                events.push(wake("waking", now, 50, tid, UNLOCK));
                states.get_mut(&tid).unwrap().push(("runnable", now));
            }
            _ => {
                let next = if rng.u8(..5) == 0 { 0 } else { tid };
                let prev = std::mem::replace(&mut cpus[rng.usize(..3)], next);
                let choices = [("R", "runnable"), ("S", "sleeping"), ("D", "uninterruptible")];
                let (letter, state) = rng.choice(choices).unwrap();
                let flags = if letter == "R" { "tags=trace=preempt=1" } else { "" };
                events.push(switch(now, prev, letter, next, "main;wait"));
                events.push(at(now, prev, "switch-out", flags));
                events.push(at(now, next, "switch-in", ""));
                for (tid, state) in [(prev, state), (next, "running")] {
                    let mut end = now;
                    let past = (tid > 0).then(|| states.insert(tid, vec![(state, now)])).flatten();
                    for (state, since) in past.into_iter().flatten().rev() {
                        *truth.entry(format!("{tid} {state}")).or_default() += end - since;
                        end = since;
                    }
                }
            }
        }
    }
    (events, truth)
}

#[test]
fn every_nanosecond_of_a_simulated_system_is_accounted_for() {
    let sums = |input: &[String]| {
        let mut sums = BTreeMap::<String, u64>::new();
        for line in wait("", input, &[4, 9, 5]).0 {
            let (key, nanos) = line.rsplit_once(' ').unwrap();
            *sums.entry(key.into()).or_default() += nanos.parse::<u64>().unwrap();
        }
        sums
    };
    for seed in 0..6 {
        let (events, mut truth) = simulate(seed);
        let without = |word: &str| -> Vec<String> {
            events.iter().filter(|event| !event.contains(word)).cloned().collect()
        };
        assert_eq!(sums(&events), truth, "seed {seed}");
        assert_eq!(sums(&without("\tswitch-")), truth, "seed {seed} without switch records");
        for tid in 1..12 {
            let on_disk = truth.remove(&format!("{tid} uninterruptible")).unwrap();
            *truth.get_mut(&format!("{tid} sleeping")).unwrap() += on_disk;
        }
        assert_eq!(sums(&without("sched_switch")), truth, "seed {seed} without sched_switch");
    }
}

#[test]
fn what_is_open_or_broken_is_counted_and_never_guessed() {
    let event = |nanos, tid, event| at(nanos, tid, event, "cpu=0");
    let input = [
        event(0, 1, "switch-in"),
        event(1, 2, "switch-out"),
        event(2, 3, "switch-out"),
        at(5, 3, "switch-in", "cpu=1"),
        lost(9, 0),
        event(10, 2, "switch-in"),
        event(11, 4, "switch-out"),
        event(12, 4, "switch-out"),
        event(20, 4, "switch-in"),
        event(1000, 1, "switch-out"),
        event(3000, 5, "switch-out"),
    ];
    let (spans, warnings) = wait("--off-cpu", &input, &[4, 5]);
    assert_eq!(spans, ["3 3", "4 8"]);
    assert_contains(&warnings, "perf lost 12 events, and up to 1 duration that ended meanwhile");
    assert_contains(&warnings, "the waits have no stacks");
    assert_contains(
        &warnings,
        "left out 5 waits: 1 with no start in the recording, 2 with no end in the recording \
        (2.00us so far), 1 broken by lost events, 1 with an event missing\n",
    );
}

#[test]
fn running_time_is_never_counted_twice() {
    let clock = |nanos, event| at(nanos, 7, event, "value=50|stack=work");
    let mut input = vec![at(0, 7, "switch-in", ""), at(40, 7, "switch-out", "")];
    input.extend([at(50, 7, "switch-in", ""), clock(60, "cpu-clock"), clock(61, "task-clock")]);
    input.extend([at(62, 0, "cpu-clock", "value=50"), at(90, 7, "switch-out", "")]);
    let (spans, warnings) = wait("", &input, &[9, 5]);
    assert_eq!(spans, ["sleeping 10", "running 50"]);
    assert_contains(&warnings, "left out 1 sample of \"task-clock\"");

    let late = [at(0, 7, "switch-in", ""), at(5, 7, "switch-out", "").replace("1.0", "3.0")];
    let late = [&late[..], &[clock(9, "cpu-clock").replace("1.0", "3.0")]].concat();
    let (spans, warnings) = wait("", &late, &[9, 5]);
    assert_eq!(spans, ["running 2000000005"]);
    assert_contains(&warnings, "left out 1 clock sample that began too late");
}

#[test]
fn a_sample_that_came_late_weighs_the_periods_that_passed() {
    let run = |event: &str| {
        let clock = |nanos| at(nanos, 7, event, "value=100|stack=work");
        let mut input = vec![at(0, 7, "switch-in", ""), clock(40), clock(230), clock(770)];
        input.extend([at(800, 7, "switch-out", ""), at(5000, 7, "switch-in", ""), clock(5040)]);
        input.extend([lost(6000, 0), clock(7000)]);
        let mut spans = wait("", &input, &[5, 16]).0;
        spans.retain(|span| span.contains("running"));
        spans.join(" ").replace("state=running", "")
    };
    assert_eq!(run("cpu-clock"), "100  100  500 ;periods=5 100  100 ");
    assert_eq!(run("cpu-clock:u"), "100  100  100  100  100 ");
}

#[test]
fn threads_that_ended_unseen_are_forgotten_and_sleepers_are_not() {
    let mut input = vec![at(0, 1, "switch-out", "")];
    input.extend((2..10_000).map(|tid| at(tid.into(), tid, "switch-in", "")));
    input.extend([at(10_000, 1, "switch-in", ""), at(10_001, 9999, "switch-out", "")]);
    let (spans, warnings) = wait("", &input, &[4, 9, 5]);
    assert_eq!(spans, ["1 sleeping 10000", "9999 running 2"]);
    assert_contains(&warnings, "9998 with no end in the recording\n");
}

#[test]
fn input_that_cannot_be_timed_is_an_error_that_says_what_to_type() {
    let own_switches: Vec<String> = (0..5).map(|n| switch(n, 7, "S", 99, "f")).collect();
    for (flags, input, advice) in [
        ("", at(1, 7, "cpu-clock", "value=9"), "`perf record -e cpu-clock -e sched:sched_switch"),
        ("", at(1, 7, "cycles", ""), "`pscat-data --switches`"),
        ("", own_switches.concat(), "not seen to come back"),
        ("", at(2, 7, "switch-out", "") + &at(1, 7, "switch-in", ""), "sort -s -n -k 1,1"),
        ("", record("event=switch-in tid=1"), "no time"),
        ("", record("event=switch-in time=1"), "no thread id"),
        ("", at(1, 7, "cpu-clock", ""), "-F+period"),
        ("", at(1, 7, "sched:sched_switch", ""), "-F+trace"),
        ("--syscalls", traced(1, 7, "raw_syscalls:sys_enter", "id=0"), "-e raw_syscalls:sys_exit"),
        ("--from a:b --to a:c", traced(1, 7, "a:b", "x=1"), "`perf record -e a:b -e a:c -g"),
        ("--from a:b --to a:c --key y", traced(1, 7, "a:b", "x=1"), "field \"y\"; it has \"x\""),
    ] {
        assert_contains(&sh(format!("pscat-wait {flags}")).stdin(input).fails(1), advice);
    }
    for flags in ["--from a", "--key x", "--from a --to a", "--syscalls --off-cpu", "--arch x86_64"]
    {
        sh(format!("pscat-wait {flags}")).fails(2);
    }
}

#[test]
fn a_recording_that_gives_coarse_or_partial_times_is_warned_about() {
    let pair = |first: &str| [at(1000, 7, "a:b", first), at(2000, 7, "a:c", "")];
    let warnings = |input: &[String]| wait("--from a:b --to a:c", input, &[5]).1;
    assert_eq!(warnings(&pair("")), "");
    assert_contains(&warnings(&pair("").map(|line| line.replace("000\t", "\t"))), "--ns");
    assert_contains(&warnings(&pair("value=40|tags=trace=x=1")), "without -F and -c");
    let user_only = [at(1, 7, "cpu-clock:u", "value=9"), at(2, 7, "switch-out", "")];
    assert_contains(&wait("", &user_only, &[5]).1, "did not run in the kernel");
}

#[test]
fn system_calls_get_their_names_and_results() {
    let [enter, exit] = ["raw_syscalls:sys_enter", "raw_syscalls:sys_exit"];
    let input = [
        traced(0, 7, exit, "NR 59 = 0"),
        traced(1, 7, enter, "NR 75 (3, 0, 0, 0, 0, 0)"),
        traced(2, 8, enter, "id=0 args=3,0"),
        traced(3, 9, exit, "NR 56 = 0"),
        traced(5, 8, exit, "id=0 ret=-11"),
        traced(10, 7, exit, "NR 75 = 0"),
        traced(11, 7, enter, "id=15"),
        traced(12, 7, exit, "id=-1 ret=4"),
        traced(13, 7, enter, "id=9999"),
        traced(15, 7, exit, "id=9999 ret=-38"),
        traced(16, 7, enter, "id=231"),
        traced(17, 8, enter, "id=1"),
        traced(18, 8, exit, "id=3 ret=0"),
        traced(19, 9, enter, "id=202"),
    ];
    let (calls, warnings) = wait("--syscalls --arch x86_64", &input, &[5, 7, 12, 16]);
    let wanted = [
        "3 syscall_ns main;at2 trace=id=0 args=3,0;syscall=read;ret=-11",
        "9 syscall_ns main;at1 trace=NR 75 (3, 0, 0, 0, 0, 0);syscall=fdatasync;ret=0",
        "1 syscall_ns main;at11 trace=id=15;syscall=rt_sigreturn;ret=4",
        "2 syscall_ns main;at13 trace=id=9999;syscall=syscall_9999;ret=-38",
    ];
    assert_eq!(calls, wanted);
    assert_contains(&warnings, "left out 3 system calls: 1 with no start in the recording, 1 with");

    let call = |stack| [at(1, 7, enter, stack), traced(2, 7, exit, "id=83 ret=0")];
    let name = |flags, stack| wait(flags, &call(stack), &[16]).0.concat();
    assert_contains(&name("--syscalls --arch aarch64", "tags=trace=id=83"), "=fdatasync;");
    assert_contains(&name("--syscalls", "stack=el0_svc|tags=trace=id=83"), "=fdatasync;");
    assert_contains(&name("--syscalls", "stack=do_syscall_64|tags=trace=id=83"), "=mkdir;");
}

#[test]
fn a_system_call_that_both_kinds_of_event_show_is_timed_once() {
    let named = [
        traced(1, 7, "syscalls:sys_enter_read", "fd: 0x03"),
        traced(9, 7, "syscalls:sys_exit_read", "0xfffffffffffffff5"),
    ];
    let flags = "--syscalls --arch x86_64 --strict";
    assert_eq!(wait(flags, &named, &[5, 16]).0, ["8 trace=fd: 0x03;syscall=read;ret=-11"]);
    let [enter, exit] = named;
    let raw = |nanos, event| traced(nanos, 7, event, "id=0 ret=-11");
    let both = [enter, raw(2, "raw_syscalls:sys_enter"), raw(8, "raw_syscalls:sys_exit"), exit];
    assert_eq!(wait(flags, &both, &[5]).0, ["6"]);
}

#[test]
fn calls_nest_within_their_thread_until_events_are_lost() {
    let [call, back] =
        ["p:f", "p:f__return"].map(|event| move |at, tid| traced(at, tid, event, "x"));
    let mut input = vec![call(0, 7), call(1, 7), call(2, 8), back(5, 7), back(9, 7), back(12, 8)];
    input.extend([call(20, 7), lost(21, 0), call(22, 7), back(24, 7), back(30, 7)]);
    let (pairs, warnings) = wait("--from p:f --to p:f__return", &input, &[4, 5, 7, 16]);
    let wanted = [(7, 4, 2), (7, 9, 1), (8, 10, 1), (7, 2, 1)];
    let show = |(tid, nanos, depth)| format!("{tid} {nanos} duration_ns trace=x;depth={depth}");
    assert_eq!(pairs, wanted.map(show));
    assert_contains(&warnings, "1 broken by lost events");
}

#[test]
fn a_key_pairs_across_threads_unless_two_are_open_under_it() {
    let issue = |at, place| traced(at, 7, "block:block_rq_issue", &format!("{place} + 8 [dd]"));
    let done = |at, place| traced(at, 0, "block:block_rq_complete", &format!("{place} + 8 [0]"));
    let input = [
        issue(0, "8,0 W 4096 () 16"),
        issue(1, "8,16 W 4096 () 16"),
        issue(2, "8,0 FF 0 () 0"),
        done(5, "8,0 W () 16"),
        done(9, "8,16 W () 16"),
        done(22, "8,0 FF () 18446744073709551615"),
    ];
    let flags = "--from block:block_rq_issue --to block:block_rq_complete";
    assert_eq!(wait(&format!("{flags} --strict"), &input, &[4, 5]).0, ["7 5", "7 8", "7 20"]);
    let (pairs, warnings) = wait(&format!("{flags} --key sector"), &input, &[5]);
    assert_eq!(pairs, ["20"]);
    assert_contains(&warnings, "left out 2 pairs: 2 open together under one key");
}

#[test]
fn threads_that_contend_for_one_lock_are_each_timed_from_their_first_try() {
    let begin = |at, tid, how| traced(at, tid, "lock:contention_begin", &format!("0xff10 ({how})"));
    let end = |at, tid| traced(at, tid, "lock:contention_end", "0xff10 (ret=0)");
    let input = [
        begin(0, 7, "flags=SPIN"),
        begin(1, 8, "flags=SPIN"),
        begin(2, 7, "flags=MUTEX"),
        end(5, 8),
        end(50, 7),
    ];
    for key in ["", "--key lock_addr"] {
        let flags = format!("--strict --from lock:contention_begin --to lock:contention_end {key}");
        assert_eq!(wait(&flags, &input, &[4, 5]).0, ["8 4", "7 50"]);
    }
}
