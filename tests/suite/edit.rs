use crate::util::{assert_contains, cut, record, records, sh};

/// The stacks that `flags` make of `stacks`.
fn edit(flags: &str, stacks: &[&str]) -> Vec<String> {
    let input = records(stacks.iter().map(|stack| format!("stack={stack}|")));
    cut(&sh(format!("pscat-edit {flags}")).stdin(input).stdout(), &[12])
}

/// The per-frame columns that `flags` make of one record.
fn edit_frames(flags: &str, columns: &str) -> String {
    cut(&sh(format!("pscat-edit {flags}")).stdin(record(columns)).stdout(), &[12, 13, 14]).concat()
}

#[test]
fn hide_and_show_keep_a_sample_that_loses_every_frame() {
    assert_eq!(edit("--hide '^b'", &["a;b;c;b2", "b", "-"]), ["a;c", "-", "-"]);
    assert_eq!(edit("--show '^b'", &["a;b;c;b2", "a", "-"]), ["b;b2", "-", "-"]);
}

#[test]
fn patterns_see_decoded_names_files_and_sources() {
    let columns = "stack=a%3Bz;b;c;d dsos=/bin/app;/lib/libc.so;;/bin/app sources=-;-;c.c:1;d.c:2";
    for (pattern, left) in [("^a;z$", "b;c;d"), ("^libc", "a%3Bz;d"), (r"^d\.c", "a%3Bz;b;c")] {
        let out = sh(format!("pscat-edit --hide '{pattern}'")).stdin(record(columns)).stdout();
        assert_eq!(cut(&out, &[12]), [left]);
    }
}

#[test]
fn show_from_starts_at_the_outermost_match_and_drops_the_rest() {
    assert_eq!(edit("--show-from b", &["a;b;c;b;d", "a;c", "-", "b"]), ["b;c;b;d", "b"]);
}

#[test]
fn prune_from_ends_at_the_innermost_matching_function() {
    assert_eq!(edit("--prune-from b", &["a;b;c;b;d", "a;c"]), ["a;b;c;b", "a;c"]);
    let columns = "stack=main;malloc;grow sources=-;malloc.c:1;malloc.c:9";
    assert_eq!(edit_frames("--prune-from ^malloc", columns), "main;malloc - -");
}

#[test]
fn steps_apply_in_the_order_given() {
    assert_eq!(edit("--hide a --max-depth 2", &["a;b;c;d"]), ["b;c"]);
    assert_eq!(edit("--max-depth 2 --hide a", &["a;b;c;d"]), ["b"]);
    assert_eq!(edit("--rename b a --collapse-recursion", &["a;b;c"]), ["a;c"]);
    assert_eq!(edit("--collapse-recursion --rename b a", &["a;b;c"]), ["a;a;c"]);
    assert_eq!(edit("--rename a b --rename b c --show c", &["a;b;d"]), ["c;c"]);
}

#[test]
fn kernel_frames_are_told_by_file_or_else_by_address() {
    let columns = "stack=end;main;sys;handler;irq;hidden \
        dsos=[unknown];app;[kernel.kallsyms];[vdso];[ext4];[unknown] \
        addrs=ffffffffffffffff;1;2;3;4;ffffffff81000000";
    let stack = |flag| edit_frames(flag, columns).split(' ').next().unwrap().to_string();
    assert_eq!(stack("--drop-kernel-top"), "end;main;sys;handler");
    assert_eq!(stack("--user-only"), "end;main;handler");
    assert_eq!(stack("--kernel-only"), "sys;irq;hidden");
}

#[test]
fn drop_kernel_top_leaves_a_kernel_thread_its_root() {
    let columns = "stack=kthread;worker dsos=[kernel];";
    assert_eq!(edit_frames("--drop-kernel-top", columns), "kthread [kernel] -");
    assert_eq!(edit_frames("--user-only", columns), "- - -");
}

#[test]
fn no_inlines_keeps_a_real_call_that_perf_marked_as_inlined() {
    let columns = "stack=main;step;__GI_read;cancel dsos=app;;[unknown]; addrs=1;~1;~2;~2";
    assert_eq!(edit_frames("--no-inlines", columns), "main;__GI_read app;[unknown] 1;2");
    assert_eq!(edit_frames("--no-inline", columns), edit_frames("--no-inlines", columns));
    assert_eq!(edit_frames("--no-inlines", "stack=a;b addrs=-;~"), "a - -");
}

#[test]
fn recursion_collapses_to_its_innermost_frame() {
    assert_eq!(edit("--collapse-recursion", &["a;a;b;b;b;a"]), ["a;b;a"]);
    let collapse = |columns| edit_frames("--collapse-recursion", columns);
    assert_eq!(collapse("stack=f;f;f addrs=1;2;~2+0x4"), "f - 2+0x4");
    assert_eq!(collapse("stack=f;f dsos=a;b"), "f;f a;b -");
    assert_eq!(
        collapse("stack=[unknown];[unknown];[unknown] addrs=1;2;2"),
        "[unknown];[unknown] - 1;2"
    );
}

#[test]
fn rename_replaces_every_match_and_encodes_the_result() {
    assert_eq!(edit(r"--rename '(\w)_(\w)' '${2};$1'", &["a_b c_d;e"]), ["b%3Ba d%3Bc;e"]);
    assert_eq!(edit("--rename '^a$' '' --rename '^b$' -", &["a;b"]), ["[unknown];%2D"]);
    assert_eq!(edit("--rename '(?<n>a)' '$n$$x$'", &["a"]), ["a$x$"]);
}

#[test]
fn a_replacement_that_names_no_group_is_refused() {
    for replacement in ["$1_new", "Map$Entry", "$2", "${x}"] {
        let message = sh(format!("pscat-edit --rename '(a)' '{replacement}'")).fails(2);
        assert_contains(&message, "--rename: the pattern has no group");
    }
}

#[test]
fn normalize_takes_out_what_changes_between_runs() {
    let cases = [
        ("JS:*parse /a.js:1:2", "JS:parse /a.js"),
        ("JS:^parse /a.js:1:2", "JS:parse /a.js"),
        ("JS:+'parse /a.js:1:2", "JS:parse /a.js"),
        ("JS:~ /a.js:1:2", "JS: /a.js"),
        ("LazyCompile:~parse /a.js:1", "LazyCompile:parse /a.js"),
        ("~f node:fs:10:3;g (file:///a.js:7:22)", "f node:fs;g (file:///a.js)"),
        ("*f;^f;~f", "f;f;f"),
        ("int W$$Lambda$4/0x00007f960c000c28.apply(int)", "int W$$Lambda.apply(int)"),
        ("W$$Lambda/0x00007f960c000c28.run", "W$$Lambda.run"),
        ("LW$$Lambda$17/1831932724%3B::run", "LW$$Lambda%3B::run"),
        ("W$$Lambda$17.0x0000000800c0a.run", "W$$Lambda.run"),
        ("W$$Lambda$17+0x0000000800c0a000.1831932724.run", "W$$Lambda.run"),
        (
            "W$$Lambda$17_0x0000000800c0a000.run;W$$Lambda.0x7f0c28.add",
            "W$$Lambda.run;W$$Lambda.add",
        ),
        ("W$$Lambda$17/00000000A1B2C3D0.run;W$$Lambda$17.18319.add", "W$$Lambda.run;W$$Lambda.add"),
        ("W$$Lambda$c5b9f2a41d0e3b7788a6c4d2e1f0a9b8c7d6e5f4.run", "W$$Lambda.run"),
        (
            "a/W$$Lambda$lambda$wrap$2$2630016632.0x00000000000100dd.call",
            "a/W$$Lambda$lambda$wrap$2.call",
        ),
        ("W$$Lambda$lambda$wrap$12/0x00007f960c000c28.call", "W$$Lambda$lambda$wrap$12.call"),
        ("LW$$Lambda$toString$-183193272/0x800c0a%3B::get", "LW$$Lambda$toString%3B::get"),
        ("W$$Lambda$<init>$183193272.get", "W$$Lambda$<init>.get"),
        ("LambdaForm$DMH+0x0000000800c0a000.1831932724.invoke", "LambdaForm$DMH.invoke"),
        ("Hidden.0x00007f960c002000.get", "Hidden.get"),
        ("LambdaForm$MH/0x00007f960c002000.invoke", "LambdaForm$MH.invoke"),
        ("Hidden/0x800000045.get", "Hidden.get"),
        (
            "A$$EnhancerBySpringCGLIB$$155ee6c5$$FastClassBySpringCGLIB$$77d89c8.invoke",
            "A$$EnhancerBySpringCGLIB$$FastClassBySpringCGLIB.invoke",
        ),
        ("A$$EnhancerByCGLIB$$69a17158_2.f", "A$$EnhancerByCGLIB.f"),
        ("A$$EnhancerByGuice$$49ed77ce.f", "A$$EnhancerByGuice.f"),
        ("A$$SpringCGLIB$$0.f", "A$$SpringCGLIB.f"),
        ("A$HibernateProxy$mFw53v4i.f", "A$HibernateProxy.f"),
        ("A$MockitoMock$1204$auxiliary$d1bv3ZEZ.call", "A$MockitoMock$auxiliary.call"),
        ("A_$$_jvst76a_1.f", "A_$$_jvst.f"),
        ("GeneratedMethodAccessor12.invoke;$Proxy7.f", "GeneratedMethodAccessor.invoke;$Proxy.f"),
        ("core::fmt::write::h0123456789abcdef", "core::fmt::write"),
        ("a::f::h0123456789abcdef.llvm.123", "a::f"),
        ("_$LT$a..B$u20$as$u20$C$GT$::f::h0123456789abcdef.cold", "<a::B as C>::f"),
        ("f$LT$$u5b$u8$u3b$$u20$4$u5d$$GT$::h0123456789abcdef", "f<[u8%3B 4]>"),
        ("_ZN1a1f17h0123456789abcdefE", "_ZN1a1f"),
        ("std[e28293b1aa0f68bd]::rt::start", "std::rt::start"),
        ("f.isra.0;f.constprop.12.part.3;f.cold;f.cold.1", "f;f;f;f"),
        ("f(int) [clone .isra.0] [clone .cold];g() (.llvm.77)", "f(int);g()"),
        ("[perf-812.map]", "[perf-PID.map]"),
    ];
    let (before, after): (Vec<&str>, Vec<&str>) = cases.into_iter().unzip();
    assert_eq!(edit("--normalize", &before), after);
    assert_eq!(edit("--normalize", &after), after);
}

#[test]
fn normalize_leaves_lookalikes_alone() {
    let names = [
        "Foo::~Foo;~vector<int>;~Foo();operator*;*;+[NSObject alloc]",
        "W.lambda$main$0;main.func1.2;Doc.part;is_cold;.cold;f::h0123;RegExp:^a",
        "f (a.py:3);RegExp:at 10:30:00;10:30:00;-[Clock set:1:]",
    ];
    assert_eq!(edit("--normalize", &names), names);
    let destructors = edit_frames("--normalize", "stack=~a;~a;~a dsos=app;[JIT];[unknown]");
    assert_eq!(destructors, "~a;a;~a app;[JIT];[unknown] -");
}

#[test]
fn normalized_jit_files_are_still_jit_files() {
    let columns = "stack=~a;b;c dsos=/tmp/perf-812.map;/x/jitted-812-3.so;/tmp/perf-top.map";
    assert_eq!(
        edit_frames("--normalize", columns),
        "a;b;c /tmp/perf-PID.map;jitted-PID.so;/tmp/perf-top.map -"
    );
    let folded = sh("pscat-edit --normalize | pscat-fold --jit").stdin(record(columns)).stdout();
    assert_eq!(folded, "a_[j];b_[j];c_[j] 1\n");
}

#[test]
fn a_pattern_that_never_matches_is_pointed_out() {
    for flags in ["--hide z", "--show z", "--show-from z", "--prune-from z", "--rename z y"] {
        let (_, warning) = sh(format!("pscat-edit {flags}")).stdin(record("stack=a")).warns();
        assert_contains(&warning, &format!("{} matched no", flags.split(' ').next().unwrap()));
        assert_eq!(sh(format!("pscat-edit {flags}")).stdout(), "");
    }
}

#[test]
fn stale_leaf_columns_are_put_right_and_ragged_lists_refused() {
    let out = sh("pscat-edit").stdin(record("symbol=x dso=y stack=a;b dsos=p;")).stdout();
    assert_eq!(out, record("stack=a;b dsos=p;"));
    let message = sh("pscat-edit --max-depth 1").stdin(record("stack=a;b addrs=1")).fails(1);
    assert_contains(&message, "<stdin>:1: addrs is 1 long");
}

#[test]
fn a_very_deep_recursion_collapses() {
    assert_eq!(edit("--collapse-recursion", &[&["f"; 100_000].join(";")]), ["f"]);
}

/// Each part of a frame is made from its number, so a part in the wrong place shows.
#[test]
fn any_steps_keep_the_weights_and_the_columns_in_step() {
    const STEPS: [&str; 11] = [
        "--hide f[12]",
        "--hide lib1",
        "--show f[0-5]",
        "--prune-from f3",
        "--drop-kernel-top",
        "--user-only",
        "--kernel-only",
        "--no-inlines",
        "--collapse-recursion",
        "--max-depth 4",
        "--normalize",
    ];
    let line = |value: usize, frames: &[u8]| {
        let list = |part: &dyn Fn(usize, u8) -> String| match frames {
            [] => "-".to_string(),
            _ => frames.iter().enumerate().map(|(i, n)| part(i, *n)).collect::<Vec<_>>().join(";"),
        };
        let dso = |n: u8| ["lib0", "lib1", "[kernel]"][usize::from(n / 3)];
        record(&format!(
            "time=1.50 cpu=2 value={value} comm=a%25 tags=k=v stack={} dsos={} addrs={} sources={}",
            list(&|_, n| format!("f{n}")),
            list(&|i, n| if i > 0 && dso(frames[i - 1]) == dso(n) { "" } else { dso(n) }.into()),
            list(&|_, n| format!("{}{n}+0x{n}", if n == 4 { "~" } else { "" })),
            list(&|_, n| format!("s.c:{n}")),
        ))
    };
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..25 {
        let stack = |rng: &mut fastrand::Rng| (0..rng.u8(..9)).map(|_| rng.u8(..9)).collect();
        let stacks: Vec<Vec<u8>> = (0..40).map(|_| stack(&mut rng)).collect();
        let input: String = stacks.iter().enumerate().map(|(i, stack)| line(i, stack)).collect();
        let steps: Vec<&str> = (0..3).map(|_| STEPS[rng.usize(..STEPS.len())]).collect();
        let run = |steps: String| sh(format!("set -f; pscat-edit --quiet {steps}")).stdin(&input);
        let out = run(steps.join(" ")).stdout();
        assert_eq!(out, run(steps.join(" | pscat-edit --quiet ")).stdout(), "{steps:?}");
        let rebuilt = cut(&out, &[12]).into_iter().enumerate().map(|(value, stack)| {
            let numbers = stack.bytes().filter(u8::is_ascii_digit).map(|digit| digit - b'0');
            line(value, &numbers.collect::<Vec<_>>())
        });
        assert_eq!((out.lines().count(), &out), (40, &rebuilt.collect()), "{steps:?}");
    }
}
