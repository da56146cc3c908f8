//! pscat-wait on made-up events. live-wait.rs has real ones.

use std::collections::BTreeMap;

use crate::util::{assert_contains, cut, record, sh};
use fastrand::Rng;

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
/// nanoseconds of each thread and state from its first switch to its last, or to the end if it is
/// then waiting.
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
    events.push(at(now, 0, "cycles", ""));
    for (tid, past) in states.into_iter().filter(|(_, past)| past[0].0 != "running") {
        let mut end = now;
        for (state, since) in past.into_iter().rev() {
            *truth.entry(format!("{tid} {state}")).or_default() += end - since;
            end = since;
        }
    }
    (events, truth)
}

/// The events as perf records them in a PID namespace, whose threads have the ids `host`.
fn with_host_ids(events: &[String], host: fn(u32) -> u32) -> Vec<String> {
    let change = |word: &str| match word.split_once("pid=") {
        Some((side, tid)) if tid != "0" => format!("{side}pid={}", host(tid.parse().unwrap())),
        _ => word.into(),
    };
    events.iter().map(|event| event.split(' ').map(change).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn in_a_pid_namespace_waits_keep_their_stacks_wakers_and_ids() {
    let input = [
        wake("wakeup_new", 0, 1, 7, ""),
        wake("wakeup_new", 1, 1, 9, ""),
        at(4, 7, "switch-in", ""),
        at(5, 9, "switch-in", ""),
        switch(9, 7, "D", 99, "main;lock"),
        at(10, 7, "switch-out", ""),
        wake("waking", 110, 8, 7, UNLOCK),
        at(130, 7, "switch-in", ""),
    ];
    let wanted = [
        "7 4 - state=runnable",
        "7 100 main;lock state=uninterruptible;waker=t8;waker_tid=8;waker_function=hold",
        "7 20 main;lock state=runnable",
    ];
    let input = with_host_ids(&input, |tid| tid + 5000);
    assert_eq!(wait("--off-cpu", &input, &[4, 5, 12, 16]).0, wanted);

    // A thread outside the namespace has the id 0 in its records.
    let outside = switch(0, 7, "S", 0, "f").replace("\t1\t7\t", "\t0\t0\t");
    let input = [outside, switch(9, 0, "R", 7, "-")];
    assert_eq!(wait("--off-cpu", &input, &[3, 4, 5, 8]).0, ["- - 9 t7"]);
    let calls = [(1, "raw_syscalls:sys_enter"), (9, "raw_syscalls:sys_exit")];
    let (calls, warning) = wait("--syscalls", &calls.map(|(at, e)| traced(at, 0, e, "id=0")), &[5]);
    assert!(calls.is_empty());
    assert_contains(&warning, "1 outside perf's PID namespace");
}

#[test]
fn a_wait_that_outlasts_the_recording_is_written_unless_its_thread_may_have_ended() {
    let end = at(1000, 1, "cycles", "");
    let mut input = vec![switch(0, 7, "D", 0, "stuck"), switch(0, 8, "S", 0, "woken")];
    input.extend([switch(0, 9, "S", 0, "f"), switch(5, 0, "R", 9, "-"), switch(6, 9, "Z", 0, "g")]);
    input.extend([wake("wakeup", 900, 0, 8, ""), end.clone()]);
    let wanted = [
        "5 f state=sleeping;wakeup=unseen",
        "1000 stuck state=uninterruptible;open=1",
        "900 woken state=sleeping",
        "100 woken state=runnable;open=1",
    ];
    assert_eq!(wait("--off-cpu", &input, &[5, 12, 16]).0, wanted);

    // A recording of whole CPUs has the last switch of a thread, which looks like any other.
    let leaves = |tags| [at(0, 7, "switch-out", tags), end.clone()];
    assert_eq!(wait("", &leaves(""), &[5]).0, ["1000"]);
    let (spans, warnings) = wait("", &leaves("tags=trace=next_pid=0 next_tid=0"), &[5]);
    assert!(spans.is_empty());
    assert_contains(&warnings, "1 with no end in the recording (1.00us so far)");

    let enter = |tid, id| traced(1, tid, "raw_syscalls:sys_enter", &format!("id={id}"));
    let exit = traced(0, 6, "raw_syscalls:sys_exit", "id=56 ret=0");
    let calls = [exit, enter(7, 202), enter(8, 59), enter(9, 60), end.clone()];
    let futex = "999 trace=id=202;syscall=futex;open=1";
    assert_eq!(wait("--syscalls --arch x86_64", &calls, &[5, 16]).0, [futex]);

    let pairs = |from: &str, to: &str| {
        let event = |at, name| traced(at, 7, name, "0xff10 (ret=0)");
        let input = [event(0, to), event(1, from), event(2, from), event(3, from), end.clone()];
        wait(&format!("--from {from} --to {to}"), &input, &[5])
    };
    assert_eq!(pairs("lock:contention_begin", "lock:contention_end").0, ["999"]);
    assert_contains(&pairs("p:f", "p:f__return").1, "(999ns so far), 2 within those");
}

#[test]
fn a_wake_up_just_before_the_switch_ends_the_sleep() {
    let run = |before: &[String], after: &[String]| {
        let mut input = vec![at(0, 7, "switch-in", "")];
        input.extend_from_slice(before);
        input.extend([switch(100_000, 7, "S", 0, "f"), at(100_000, 7, "switch-out", "")]);
        input.extend_from_slice(after);
        input.push(at(100_900, 7, "switch-in", ""));
        wait("--off-cpu", &input, &[5, 16]).0.join(" ").replace("state=", "")
    };
    let waking = |nanos, by| wake("waking", nanos, by, 7, UNLOCK);
    let wakeup = |nanos| wake("wakeup", nanos, 0, 7, "");
    let at_once = "0 sleeping;waker=t8;waker_tid=8;waker_function=hold 900 runnable";
    assert_eq!(run(&[waking(98_000, 8)], &[]), at_once);
    assert_eq!(run(&[waking(98_000, 8)], &[wakeup(100_005)]), at_once);
    // These kept the thread from an earlier sleep.
    let unseen = "900 sleeping;wakeup=unseen";
    assert_eq!(run(&[waking(10, 8)], &[]), unseen);
    assert_eq!(run(&[waking(98_000, 7)], &[]), unseen);
    assert_eq!(run(&[waking(98_000, 8), wakeup(99_000)], &[]), unseen);
    assert_contains(&run(&[waking(98_000, 8)], &[waking(100_600, 9)]), "600 sleeping;waker=t9;");
}

#[test]
fn no_loss_is_paired_across_and_each_is_passed_on() {
    for tags in ["loss=overflow;missed=3;host=a", "loss=throttled;missed=3;length=9", "loss=cut"] {
        let loss = record(&format!("event=lost|value=0|count=0|tags={tags}"));
        for (flags, start, end) in [
            ("--off-cpu", "switch-out", "switch-in"),
            ("--syscalls", "raw_syscalls:sys_enter", "raw_syscalls:sys_exit"),
            ("--from a:b --to a:c", "a:b", "a:c"),
        ] {
            let input = [traced(1, 7, start, "id=0"), loss.clone(), traced(9, 7, end, "id=0")];
            let (records, warnings) = wait(flags, &input, &[5, 6, 7, 16]);
            assert_eq!(records, [format!("0 0 lost {tags}")]);
            assert_contains(&warnings, "1 broken by lost events");
        }
    }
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
        // The host's ids are the namespace's in another order, so that any mistake shows.
        for input in [events.clone(), without("\tswitch-")] {
            let input = with_host_ids(&input, |tid| tid % 11 + 1);
            assert_eq!(sums(&input), truth, "seed {seed} in a namespace");
        }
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
    assert_eq!(spans, ["3 3", "0 0", "4 8", "1 2000"]);
    assert_contains(&warnings, "up to 1 duration that ended while perf was losing events");
    assert_contains(&warnings, "the waits have no stacks");
    assert_contains(
        &warnings,
        "left out 3 waits: 1 with no start in the recording, 1 broken by lost events, \
        1 with an event missing\n",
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
    assert_eq!(spans, ["running 2000000005", "sleeping 4"]);
    assert_contains(&warnings, "left out 1 clock sample that began too late");
}

#[test]
fn a_sample_that_came_late_weighs_the_periods_that_passed() {
    let run = |event: &str, first_file: &str| {
        let clock = |nanos| at(nanos, 7, event, "value=100|stack=work|dsos=app");
        let first = clock(40).replace("app", first_file);
        let mut input = vec![at(0, 7, "switch-in", ""), first, clock(230), clock(770)];
        input.extend([at(800, 7, "switch-out", ""), at(5000, 7, "switch-in", ""), clock(5040)]);
        input.extend([lost(6000, 0), clock(7000)]);
        let (mut spans, warnings) = wait("", &input, &[5, 16]);
        spans.retain(|span| span.contains("running"));
        (spans.join(" ").replace("state=running", ""), warnings)
    };
    let kernel = "[kernel.kallsyms]";
    assert_eq!(run("cpu-clock", kernel).0, "100  100  500 ;periods=5 100  100 ");
    assert_eq!(run("cpu-clock:u", kernel).0, "100  100  100  100  100 ");
    // With --all-user the event has its plain name, and the gap was spent in the kernel.
    let (spans, warnings) = run("cpu-clock", "app");
    assert_eq!(spans, "100  100  100  100  100 ");
    assert_contains(&warnings, "400ns of running time has no samples");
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
        ("", at(1, 7, "sched:sched_switch", "value=40"), "without -F and -c"),
        ("--syscalls", at(1, 7, "raw_syscalls:sys_exit", "value=40"), "without -F and -c"),
        ("--from a:b --to a:c", at(1, 7, "a:b", "value=40"), "only one \"a:b\" in 40"),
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
    assert_contains(&warnings, "left out 2 system calls: 1 with no start in the recording, 1 with");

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
fn a_recursive_call_counts_once_until_events_are_lost() {
    let [call, back] =
        ["p:f", "p:f__return"].map(|event| move |at, tid| traced(at, tid, event, "x"));
    let mut input = vec![call(0, 7), call(1, 7), call(2, 8), back(5, 7), back(9, 7), back(12, 8)];
    input.extend([call(20, 7), lost(21, 0), call(22, 7), back(24, 7), back(30, 7)]);
    let (pairs, warnings) = wait("--from p:f --to p:f__return", &input, &[4, 5, 7, 16]);
    let show = |(tid, nanos)| format!("{tid} {nanos} duration_ns trace=x;depth=1");
    let loss = "0 0 lost loss=overflow;missed=12".into();
    assert_eq!(pairs, [show((7, 9)), show((8, 10)), loss, show((7, 2))]);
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

#[test]
fn a_read_that_no_write_follows_does_not_swallow_later_requests() {
    let [read, write] = ["syscalls:sys_exit_read", "syscalls:sys_enter_write"];
    let events = [(10, read), (50, read), (57, write), (90, read), (93, write)];
    let input = events.map(|(nanos, event)| traced(nanos, 7, event, "fd=3"));
    let (lengths, warning) = wait(&format!("--from {read} --to {write}"), &input, &[5]);
    assert_eq!(lengths, ["7", "3"]);
    assert_contains(&warning, "1 with an event missing");
}
