//! pscat-import on the stack maps of bpftrace, bcc and DTrace.

use std::collections::BTreeMap;

use crate::parsers;
use crate::util::{self, assert_contains, cut, data, files, public, read, sh};
use pscat::symbols::name::unmangle_rust;

fn import(text: &str, columns: &[usize]) -> Vec<String> {
    cut(&sh("pscat-import").stdin(text).stdout(), columns)
}

fn example(name: &str, columns: &[usize]) -> Vec<String> {
    import(&read(data("formats").join(name)), columns)
}

const KERNEL: &str = "\n    ksys_read+11\n    entry_SYSCALL_64+118\n";
const USER: &str = "\n    read+16\n    A::operator+(int)+40\n";

#[test]
fn bpftrace_keys_may_be_in_any_order() {
    let wanted =
        ["7 7 samples a b A::operator+(int);read;entry_SYSCALL_64;ksys_read -;;[kernel]; key1=42"];
    for [a, b, c] in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let parts = [KERNEL, USER, "a b"];
        for separator in [", ", ","] {
            let key = [parts[a], parts[b], "42", parts[c]].join(separator);
            assert_eq!(
                import(&format!("@[{key}]: 7\n"), &[5, 6, 7, 8, 12, 13, 16]),
                wanted,
                "{key}"
            );
        }
    }
    let blank_between = format!("@[{KERNEL}{USER}]: 7\n");
    assert_eq!(import(&blank_between, &[13]), ["-;;[kernel];"]);
}

#[test]
fn bpftrace_stacks_may_be_empty_or_repeated() {
    let text =
        format!("@[, {USER}, a]: 1\n@[{KERNEL}, , a]: 2\n@[, , a]: 3\n@[, {USER}, b]: 4\n@[]: 5");
    let mut found = import(&text, &[5, 8, 10]);
    found.sort();
    assert_eq!(found, ["1 a read", "2 a ksys_read", "3 a -", "4 b read", "5 - -"]);
}

#[test]
fn one_entry_tells_which_stack_of_a_map_is_the_kernels() {
    let text = format!("@[\n    f+1\n, \n    g+1\n]: 1\n@[{USER}, {KERNEL}]: 2\n");
    assert_eq!(import(&text, &[5, 12, 13])[0], "1 f;g -;[kernel]");
    let (records, warning) = sh("pscat-import").stdin("@[\n    f+1\n, \n    g+1\n]: 1\n").warns();
    assert_eq!(cut(&records, &[12]), ["g;f"]);
    assert_contains(&warning, "cannot tell which stack is the kernel's");
    // A waker's stack did not call the sleeper's.
    let (records, warning) =
        sh("pscat-import").stdin(format!("@[{KERNEL}, {KERNEL}]: 1\n")).warns();
    assert_eq!(cut(&records, &[12]), ["entry_SYSCALL_64;ksys_read"]);
    assert_contains(&warning, "only the first is kept");
}

#[test]
fn each_bpftrace_map_is_an_event_or_is_reported() {
    let text = "Attaching 1 probe...\n^C\n\n\
        @bytes[\n\t55e79dd4264a f(int)+18 (/bin/app (deleted))\n\t7f92eda4bb97 0x7f92eda4bb97 ([unknown])\n]: -9\n\
        @by_name[a]: 1\n@by_name[b]: 2\n@n: 3\n\
        @h[\n    f+1\n]: \n[2, 4)     3 |@@@|\n\n\
        @s[\n    0x4011d6\n]: count 4, average 2, total 9\n";
    let (records, warnings) = sh("pscat-import").stdin(text).warns();
    let wanted = [
        "-9 - bytes [unknown];f(int) [unknown];/bin/app (deleted) 7f92eda4bb97;55e79dd4264a+0x12",
        "9 4 s [unknown] - 4011d6",
    ];
    assert_eq!(cut(&records, &[5, 6, 7, 12, 13, 14]), wanted);
    assert_eq!(warnings.lines().count(), 3, "{warnings}");
    assert_contains(&warnings, r#""@by_name", which has no stack"#);
    assert_contains(&warnings, r#""@h", which has values that cannot be added"#);
}

#[test]
fn bcc_gives_samples_or_time_off_the_cpu() {
    let columns = [3, 4, 5, 6, 7, 8, 12, 13];
    let wanted = [
        "812 - 3 3 samples web (main) main;read;entry_SYSCALL_64_after_hwframe;vfs_read -;;[kernel];",
        "812 - 9 9 samples web (main) [unknown];main;parse -",
        "0 - 40 40 samples swapper/1 secondary_startup_64;do_idle [kernel];",
    ];
    assert_eq!(example("bcc/profile.txt", &columns), wanted);
    let wanted = [
        "- 813 12000 - offcpu-time worker [Missed User Stack];do_nanosleep;schedule -;[kernel];",
        "- 812 4012000 - offcpu-time web main;epoll_wait;ep_poll;schedule -;;[kernel];",
    ];
    assert_eq!(example("bcc/offcputime.txt", &columns), wanted);
}

#[test]
fn every_spelling_of_a_frame_gives_its_bare_name() {
    for (printed, wanted) in [
        ("f+20@/src/c++/x@v1/a.c:14", "f - - /src/c++/x@v1/a.c:14"),
        ("memcpy@plt+4", "memcpy@plt - - -"),
        ("f@@GLIBC_2.2+4@a.c:1", "f@@GLIBC_2.2 - - a.c:1"),
        ("[inlined] A::operator+@/a.h:7", "A::operator+ - ~ /a.h:7"),
        ("55d0c0001149 mix (inlined)", "mix - ~55d0c0001149 -"),
        ("55d0c0001149 f(void (*)(int))+20 (app)", "f(void (*)(int)) app 55d0c0001149+0x14 -"),
        ("f+0x14 [[vdso]]", "f [vdso] - -"),
        ("f() [clone .cold]", "f() [clone .cold] - - -"),
        ("0x0000000000401136 f+0x14 [app]", "f app 401136+0x14 -"),
        ("#12 0x00007f10a00e5310 f+0x94 (/lib/c.so+0xe5310)", "f /lib/c.so 7f10a00e5310+0x94 -"),
        ("#3  0x00007f10a00e5310 (/lib/c.so+0xe5310)", "[unknown] /lib/c.so 7f10a00e5310 -"),
        (
            "6dba16b3201a2f796fb3679986c043a7 0x1159",
            "[unknown] 6dba16b3201a2f796fb3679986c043a7 1159 -",
        ),
    ] {
        let bcc = format!("    {printed}\n    -                app (1)\n        3\n");
        for text in [format!("@[\n    {printed}\n]: 3\n"), bcc] {
            assert_eq!(import(&text, &[12, 13, 14, 15]), [wanted], "{text}");
        }
    }
    let inlined = "@[\n\t55d0c0001149 mix (inlined)\n\t55d0c0001149 f+20 (/app)\n]: 3\n";
    assert_eq!(import(inlined, &[10, 11]), ["mix /app"]);
}

#[test]
fn current_bpftrace_prints_empty_stacks_tuples_and_records() {
    let text = format!(
        "@[\n]: 1\n@[\n, {USER}, a]: 2\n@[{KERNEL}, \n, (sd-pam)]: 3\n@[(b, {USER}), 7]: 4\n\
        @[{{ .name = c, .stack = {USER} }}]: 5\n@[{{ .stack = {USER}, .name = d }}]: 6\n\
        @[{USER}]: {{ .count = 4, .average = -2, .total = -9 }}\n"
    );
    let mut found = import(&text, &[5, 6, 8, 10, 16]);
    found.sort();
    let wanted = [
        "-9 4 - read -",
        "1 1 - - -",
        "2 2 a read -",
        "3 3 (sd-pam) ksys_read -",
        "4 4 b read key1=7",
        "5 5 c read -",
        "6 6 d read -",
    ];
    assert_eq!(found, wanted);
    // An empty stack keeps its place, so the other is not taken for the kernel's.
    let text = format!("@[{KERNEL}, \n]: 1\n@[\n, \n    f+1\n]: 2\n");
    assert_eq!(import(&text, &[10, 11]), ["ksys_read [kernel]", "f -"]);
}

#[test]
fn bpftrace_may_print_json() {
    let wanted = [
        "1 samples app main;mix;entry_SYSCALL_64;ksys_read /src/a.c:3;/src/hash.h:7;-;- -",
        "2 samples app main - -",
        "9007199254740993 samples app main - -",
        "0 lost - - - loss=overflow;missed=7",
        "9 wait_ns - f(int, int) - -",
    ];
    assert_eq!(example("bpftrace/messages.json", &[5, 7, 8, 12, 15, 16]), wanted);
    for (message, cause) in [
        (r#""stats", "data": {"@mean": {"\nf+1\n": 149}}"#, "cannot be added up"),
        (r#""hist", "data": {"@h": {"\nf+1\n": [{"count": 3}]}}"#, "cannot be added up"),
        (r#""map", "data": {"@n": 3}"#, "has no stack"),
        (r#""map", "data": {"@": {"\n\t401136add+1(/app)\n": 3}}"#, "in perf mode"),
    ] {
        let text =
            read(data("formats/bpftrace/messages.json")) + &format!("{{\"type\": {message}}}\n");
        let (records, warning) = sh("pscat-import").stdin(text).warns();
        assert_eq!(records.lines().count(), wanted.len());
        assert_contains(&warning, cause);
    }
}

#[test]
fn bcc_names_modules_and_repeats_the_kernels_leaf() {
    let wanted = [
        "load() [clone .cold];[unknown];entry_SYSCALL_64_after_hwframe;ext4_read ledger;libc.so.6;[kernel];[ext4]",
        "fib;fib ledger;",
    ];
    assert_eq!(example("bcc/modules.txt", &[12, 13]), wanted);
}

#[test]
fn each_tool_of_bcc_has_its_own_quantity() {
    let columns = [3, 4, 5, 7, 8, 12, 16];
    let wanted = "- 410 2500000 offcpu-time ledger \
        read;entry_SYSCALL_64_after_hwframe;pipe_read;schedule waker=feeder;waker_tid=411";
    let timer = "- 412 7000000 offcpu-time ledger \
        [Missed User Stack];do_nanosleep;schedule waker=swapper/0;waker_tid=0";
    assert_eq!(example("bcc/offwaketime.txt", &columns), [wanted, timer]);
    let wanted = "- - 383000 wakeup_ns feeder 2 pipe_write;try_to_wake_up target=ledger";
    let timer = "- - 7000000 wakeup_ns swapper/0 [unknown];hrtimer_wakeup target=ledger";
    assert_eq!(example("bcc/wakeuptime.txt", &columns), [wanted, timer]);
    let wanted = ["812 - 1210 calls app main;tally -", "- - 5 calls - tally -"];
    assert_eq!(example("bcc/stackcount.txt", &columns), wanted);
    for (heading, wanted) in [
        ("Tracing off-CPU time (us) of all threads for 5 secs.", "3000 offcpu-time -"),
        ("Sampling at 49 Hertz of PID [1] by kernel for 1 secs.", "3 samples [kernel]"),
        ("Sampling at 49 Hertz of PID [1] by user + kernel for 1 secs.", "3 samples -"),
    ] {
        let text = format!("{heading}\n    f\n    -                app (1)\n        3\n");
        assert_eq!(import(&text, &[5, 7, 11]), [wanted]);
    }
}

#[test]
fn what_a_tracer_lost_becomes_a_record() {
    for (name, notice, missed) in [
        ("bpftrace/calls.txt", "Lost 12 events", ";missed=12"),
        ("bpftrace/calls.txt", "stdin:1:17-27: WARNING: Map full; can't update element.", ""),
        ("bcc/profile.txt", "WARNING: 3 stack traces could not be displayed.", ""),
        ("bcc/profile.txt", "WARNING: hash table full. Consider increasing it.", ""),
        ("bcc/profile.txt", "Possibly lost 4 samples", ";missed=4"),
        ("folded/py-spy.folded", "WARNING: 3 stack traces lost and could not be displayed.", ""),
        ("dtrace/keys.txt", "dtrace: 9 aggregation drops on CPU 0", ";missed=9"),
    ] {
        let mut wanted = example(name, &[5, 7, 16]);
        wanted.push(format!("0 lost loss=overflow{missed}"));
        let text = format!("{}\n{notice}\n", read(data("formats").join(name)));
        assert_eq!(import(&text, &[5, 7, 16]), wanted, "{notice}");
    }
}

#[test]
fn dtrace_may_print_bare_addresses_and_an_editor_tabs() {
    let bare = "\n              0x10a401000\n              0x10a402000\n               12\n";
    assert_eq!(import(bare, &[5, 14]), ["12 10a402000;10a401000"]);
    let keys = read(data("formats/dtrace/keys.txt"));
    let wanted = sh("pscat-import").stdin(&keys).stdout();
    for flags in ["", "-a"] {
        assert_eq!(sh(format!("unexpand {flags} | pscat-import")).stdin(&keys).stdout(), wanted);
    }
}

#[test]
fn dtrace_keys_may_hold_anything_around_their_stacks() {
    let wanted = [
        "2 - main;[unknown];__read;sys_syscall;read cat;;libc.so.1;unix;genunix -;4011d6;-;-;- -",
        "3 - main;__read;sys_syscall cat;libc.so.1;unix - -",
        "4 - - - - -",
        "5 - main cat - -",
        "6 my app main;A.run()V java;- - key1=812",
        "7 idle - - - key1=0",
        "8 cat main cat - -",
    ];
    assert_eq!(example("dtrace/keys.txt", &[5, 8, 12, 13, 14, 16]), wanted);
    let others = "\n  cat         12\n  ls          13\n\n              a`f\n\n           \
        value  ------------- Distribution ------------- count\n               1 |@@@@    5\n\n\
        \n              a`g\n                1\n";
    let (records, warnings) = sh("pscat-import").stdin(others).warns();
    assert_eq!((cut(&records, &[5, 12]), warnings.lines().count()), (vec!["1 g".into()], 3));
}

#[test]
fn a_cut_file_gives_the_entries_before_the_cut() {
    for name in ["bpftrace/calls.txt", "bcc/profile.txt", "dtrace/keys.txt"] {
        let text = read(data("formats").join(name));
        let before_last_value = text.trim_end().rfind('\n').unwrap();
        let outcome = sh("pscat-import").stdin(&text[..before_last_value]).run();
        let whole = sh("pscat-import").stdin(&text).stdout();
        assert!(outcome.status == 1 && !outcome.stdout.is_empty(), "{name}");
        assert!(whole.starts_with(&util::before_cut(&outcome.text())), "{name}");
        assert_contains(&outcome.stderr, "the file is cut short");
    }
    let huge = format!("@[{KERNEL}]: 18446744073709551615\n");
    assert_contains(&sh("pscat-import").stdin(huge).fails(1), ":4: the value does not fit");
}

#[test]
fn mutated_maps_give_sound_records_or_an_error() {
    let mut rng = fastrand::Rng::with_seed(11);
    for format in ["bpftrace", "bcc", "dtrace"] {
        for path in files(data("formats").join(format), "") {
            let whole = std::fs::read(&path).unwrap();
            let sound = (0..200).filter(|_| {
                let mut bytes = whole.clone();
                for _ in 0..rng.usize(1..8) {
                    bytes[rng.usize(..whole.len())] = *rng.choice(b"\n ,[]:`+0@(;\xff").unwrap();
                }
                parsers::feed(format, &bytes).is_ok()
            });
            assert!(sound.count() > 100, "{path:?}");
        }
    }
}

#[test]
#[ignore = "needs bpftrace, and the right to use it"]
fn real_bpftrace_counts_the_calls_of_a_program() {
    let script = r#"cc -O0 -fno-omit-frame-pointer -o calls "$DATA"/producers/calls.c
        bpftrace -c ./calls -e "uprobe:./calls:leaf /pid == cpid/ {
            @[ustack, comm] = count(); @bytes[pid, ustack(perf)] = sum(arg0); }
        profile:hz:499 /pid == cpid/ {
            @a[kstack, ustack, comm] = count(); @b[comm, ustack, kstack] = count(); }
        uprobe:./calls:finish /pid == cpid/ {
            print(@); print(@bytes); clear(@); clear(@bytes); }" > maps 2> log || { cat log >&2; exit 1; }
        pscat-import --strict maps"#;
    let records = sh(script).stdout();
    let sums = |event: &str, columns: &[usize]| {
        let mut sums = BTreeMap::<String, i64>::new();
        for line in records.lines().filter(|line| cut(line, &[7]) == [event]) {
            *sums.entry(cut(line, columns).remove(0)).or_default() +=
                cut(line, &[5])[0].parse::<i64>().unwrap();
        }
        sums
    };
    assert_eq!(sums("samples", &[8, 10]), BTreeMap::from([("calls leaf".into(), 300)]));
    assert_eq!(sums("bytes", &[10]), BTreeMap::from([("leaf".into(), 100 * 7 + 200 * 1000)]));
    // The order of the key makes no difference.
    let stacks = sums("a", &[8, 12, 13]);
    assert!(stacks.keys().any(|stack| stack.contains("[kernel]")), "{stacks:?}");
    assert_eq!(stacks, sums("b", &[8, 12, 13]));
}

#[test]
#[ignore = "needs current-bpf, and the right to use it"]
fn current_bpftrace_counts_the_calls_of_a_program_in_text_and_json() {
    for format in ["text", "json"] {
        let script = r#"cc -g -O0 -fno-omit-frame-pointer -o calls "$DATA"/producers/calls.c
            current-bpf bpftrace -f "$1" -c ./calls -e "uprobe:./calls:leaf /pid == cpid/ {
                @[kstack, ustack, comm] = count(); @bytes[ustack] = stats(arg0); }
            uprobe:./calls:finish /pid == cpid/ {
                print(@); print(@bytes); clear(@); clear(@bytes); }" > maps 2> log || { cat log >&2; exit 1; }
            pscat-import --strict maps"#;
        let mut found = cut(&sh(script).arg(format).stdout(), &[5, 6, 7, 8, 10]);
        found.sort();
        let wanted = [
            "100 100 samples calls leaf",
            "100 100 samples calls leaf",
            "100 100 samples calls leaf",
            "100000 100 bytes - leaf",
            "100000 100 bytes - leaf",
            "700 100 bytes - leaf",
        ];
        assert_eq!(found, wanted, "{format}");
    }
}

#[test]
#[ignore = "needs current-bpf, and the right to use it"]
fn current_bcc_tools_give_one_row_for_each_function() {
    for (tool, event, factor) in [
        ("profile-bpfcc -F 499 -p $! 1", "samples", 1),
        ("profile-bpfcc -F 499 -d -A -p $! 1", "samples", 1),
        ("profile-libbpf -F 499 -v -p $! 1", "samples", 1),
        ("offcputime-libbpf -v -p $! 1", "offcpu-time", 1000),
        ("stackcount-bpfcc -s -v -D 1 -p $! $PWD/steady:work", "calls", 1),
    ] {
        let script = format!(
            r#"cc -O0 -fno-omit-frame-pointer -o steady "$DATA"/producers/steady.c
            ./steady > /dev/null 2>&1 & trap "kill $!" EXIT
            current-bpf {tool} 2> log || {{ cat log >&2; exit 1; }}"#
        );
        let text = sh(script).stdout();
        let values = text.lines().filter_map(|line| line.trim().parse::<i64>().ok());
        let records = sh("pscat-import --strict").stdin(&text).stdout();
        let ours = cut(&records, &[5]).into_iter().map(|value| value.parse::<i64>().unwrap());
        assert_eq!(ours.sum::<i64>(), factor * values.sum::<i64>(), "{tool}");
        assert!(cut(&records, &[7]).iter().all(|it| it == event), "{tool}");
        let stacks = cut(&records, &[12]);
        assert!(stacks.iter().any(|stack| stack.contains("main;work")), "{tool}: {text}");
        let is_name = |name: &str| name.starts_with("[Missed") || !name.contains(['+', ' ', '#']);
        assert!(stacks.iter().flat_map(|stack| stack.split(';')).all(is_name), "{stacks:?}");
    }
}

/// A frame as inferno names it: cut at the last bracket after a `::`, and with Rust's escapes undone.
fn as_inferno(frame: pscat::Frame<'_>) -> String {
    let text = |text: pscat::Text<'_>| String::from_utf8(text.decode().into()).unwrap();
    let mut name = match text(frame.address) {
        address if address.is_empty() => text(frame.symbol),
        address => format!("0x{address}"),
    };
    if let Some(bracket) = name.rfind(['(', '<']).filter(|at| name[..*at].contains("::")) {
        name.truncate(bracket);
    }
    let name = String::from_utf8(unmangle_rust(name.trim_end().as_bytes()).into()).unwrap();
    let module = if frame.dso.is_empty() { String::new() } else { text(frame.dso) + "`" };
    module + &name.replace(';', ":")
}

#[test]
#[ignore = "needs inferno and the public data"]
fn inferno_finds_the_same_stacks_in_the_public_data_of_dtrace() {
    for name in ["inferno--rust-names.txt", "inferno--stack-ustack.txt", "gprof2dot--go.dtrace"] {
        let path = public("dtrace").join(name);
        let mut ours = BTreeMap::<String, i64>::new();
        for line in sh(r#"pscat-import "$1""#).arg(&path).stdout().lines() {
            let record = pscat::Record::parse(line.as_bytes()).unwrap();
            let frames: Vec<String> = record.frames().unwrap().map(as_inferno).collect();
            *ours.entry(frames.join(";")).or_default() += record.value();
        }
        let folded = sh(r#"inferno-collapse-dtrace "$1""#).arg(&path).stdout();
        let stacks = folded.lines().map(|line| line.rsplit_once(' ').unwrap());
        let theirs = stacks.map(|(stack, sum)| (stack.to_string(), sum.parse().unwrap()));
        assert_eq!(ours, theirs.collect(), "{name}");
    }
}
