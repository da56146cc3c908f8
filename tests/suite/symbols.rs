//! Where pscat-data finds names, and how it unwinds. `tests/data/recordings/make.sh` makes the
//! files, and the offsets here are those that `objdump -d` shows in them.

use std::collections::BTreeSet;

use crate::synthetic::{KERNEL, PerfData, Proto, USER};
use crate::util::{Script, assert_contains, cut, data, read, sh};

const BASE: u64 = 0x7f00_0000_0000;
const TEXT: u64 = 0xffff_ffff_8100_0000;

/// A script with `$R` for the recordings, `$ID` for the build id of `spin` as a path, and an
/// empty build-id cache.
fn script(text: &str) -> Script {
    let spin = std::fs::read(data("recordings/spin")).unwrap();
    let at = spin.windows(4).position(|bytes| bytes == b"GNU\0").unwrap() + 4;
    let id: String = spin[at..at + 20].iter().map(|byte| format!("{byte:02x}")).collect();
    let script = sh(text).env("R", data("recordings")).env("PERF_BUILDID_DIR", "cache");
    script.env("ID", format!(".build-id/{}/{}", &id[..2], &id[2..]))
}

/// The stacks of samples in the file `name`, with chains of offsets into it.
fn stacks_in(name: &str, chains: &[&[u64]]) -> Vec<String> {
    let mut perf = PerfData::new().with_unwound_chains();
    perf.map(7, BASE, 0x1000, 0, name);
    for chain in chains {
        perf.sample(7, &chain.iter().map(|offset| BASE + offset).collect::<Vec<_>>());
    }
    cut(&script("pscat-data --symfs $R").stdin(perf.pipe()).stdout(), &[12])
}

#[test]
fn symbols_are_found_wherever_they_are_kept() {
    for (setup, leaf) in [
        ("put spin root/tmp/spin/spin", "mix"),
        ("put spin root/spin", "mix"),
        ("put spin cache/$ID/elf", "mix"),
        ("put spin cache/$ID", "mix"),
        ("put spin.stripped root/spin; put spin cache/$ID/elf", "mix"),
        ("put spin.stripped cache/$ID/elf; put spin.debug cache/$ID/debug", "mix"),
        ("put spin.stripped root/spin; put spin.debug root/usr/lib/debug/$ID.debug", "mix"),
        ("put spin.linked root/spin; put spin.debug root/spin.debug", "mix"),
        ("put spin.linked root/spin; put spin.debug root/tmp/spin/.debug/spin.debug", "mix"),
        ("put spin.packed root/spin", "churn"),
        ("put spin root/renamed", "mix"),
        ("put spin.debug root/spin", "mix"),
        ("put spin.debug root/any.name; put x86.so root/spin", "mix"),
        ("put spin.debug root/builds/7/any.name", "mix"),
        ("put spin.stripped root/spin; put spin.debug root/any.name", "mix"),
        ("put spin.debug cache/$ID/debug", "mix"),
        // A link to a directory is not searched, so only their paths lead to these.
        ("put spin.debug tree/$ID.debug; ln -s ../tree/.build-id root", "mix"),
        ("put spin tree/$ID; ln -s ../tree/.build-id root", "mix"),
        ("put spin tree/$ID/elf; ln -s ../tree/.build-id root", "mix"),
    ] {
        let put = r#"mkdir root; put() { mkdir -p "${2%/*}"; cp "$R/$1" "$2"; }"#;
        let out = script(&format!("{put}; {setup}; pscat-data --syms root $R/pointers.data"));
        assert!(cut(&out.stdout(), &[10]).iter().any(|symbol| symbol == leaf), "{setup}");
    }
}

#[test]
fn a_file_without_the_right_symbols_is_named_with_the_reason() {
    for (setup, reason) in [
        ("true", "not found"),
        ("mkfifo spin", "not found"),
        ("cp $R/x86.so spin", "another build"),
        ("cp $R/spin.stripped spin", "stripped"),
        ("cp $R/spin.linked spin; cp $R/x86.so spin.debug", "stripped"),
    ] {
        let (out, warning) = script(&format!("{setup}; pscat-data --symfs . $R/two.data")).warns();
        assert!(cut(&out, &[10]).iter().all(|symbol| symbol == "[unknown]"), "{setup}");
        assert_contains(&warning, &format!("/tmp/spin/spin ({reason}, 100.0% of samples)"));
    }
}

#[test]
fn the_warning_says_where_a_file_was_sought_and_why_another_did_not_fit() {
    for (setup, said) in [
        ("true", "; looked in ., at the recorded paths, in cache, in /usr/lib/debug and in"),
        ("cp $R/x86.so spin", "; ./spin has build id "),
        ("cp $R/x86.so spin.debug", "; ./spin.debug has build id "),
        ("cp $R/spin.stripped spin; cp $R/x86.so spin.dbg", "; ./spin.dbg has build id "),
        ("echo text > spin", "; ./spin is not a sound ELF file"),
    ] {
        assert_contains(
            &script(&format!("{setup}; pscat-data --symfs . $R/two.data")).warns().1,
            said,
        );
    }
    let mut perf = PerfData::new();
    perf.map(7, BASE, 0x1000, 0, "/spin").sample(7, &[BASE + 0x198]);
    let run = script("cp $R/spin.debug .; pscat-data --symfs .").stdin(perf.pipe());
    assert_contains(&run.warns().1, "./spin.debug cannot be matched without a build id");
}

#[test]
fn symfs_does_not_hide_the_files_of_the_machine_that_was_recorded() {
    let (path, here) = (data("recordings/spin"), read("/proc/sys/kernel/hostname"));
    for (host, expected) in [(here.trim(), "descend"), ("some.other.host", "[unknown]")] {
        let mut perf = PerfData::new();
        perf.feature(3, host).map(7, 0, 0x1000, 0, path.to_str().unwrap()).sample(7, &[0x1ac]);
        let out = script("pscat-data --quiet --symfs .").stdin(perf.pipe()).stdout();
        assert_eq!(cut(&out, &[10]), [expected], "{host}");
    }
}

#[test]
#[ignore = "needs cc, gold, lld, llvm-objcopy and perf"]
fn a_debug_file_alone_names_frames_as_its_program_does() {
    const PROGRAM: &str =
        "__attribute__((noinline)) static void first(volatile long n) { while (n--); }
        __attribute__((noinline)) static void second(volatile long n) { while (n--); }
        int main(void) { first(20000000); second(20000000); }";
    let text = r#"cc -O1 -g -Wl,--build-id $1 app.c -o app; mkdir symbols
        perf record -q -N --buildid-mmap -e cpu-clock:u -F 999 -o perf.data ./app
        names() { pscat-data --quiet --srcline "$@" perf.data | awk -F '\t' '$11 ~ /app$/ && $10 ~ /^(first|second)$/'; }
        names > expected; mv app moved
        for copy in $2; do
            $copy --only-keep-debug moved symbols/any; names --symfs symbols | cmp - expected
        done
        cut -f 10 expected | uniq | xargs"#;
    for flags in [
        "",
        "-no-pie",
        "-static",
        "-Wl,-z,noseparate-code",
        "-Wl,-z,max-page-size=0x200000",
        "-fuse-ld=gold",
        "-fuse-ld=lld",
        "-fuse-ld=lld -no-pie",
        "-fuse-ld=lld -Wl,-z,separate-code",
    ] {
        // llvm-objcopy refuses the relocations of a static program.
        let copiers = if flags == "-static" { "objcopy" } else { "objcopy llvm-objcopy" };
        let names = script(text).arg(flags).arg(copiers).file("app.c", PROGRAM).stdout();
        assert_eq!(names, "first second\n", "{flags}");
    }
}

#[test]
fn a_local_file_is_used_for_a_device_only_if_its_build_id_says_so() {
    let path = data("recordings/spin").display().to_string();
    let mut perf = PerfData::new();
    perf.map(7, 0, 0x1000, 0, &path).sample(7, &[0x1ac]);
    let leaf = |bytes| cut(&script("pscat-data --quiet").stdin(bytes).stdout(), &[10]);
    assert_eq!(leaf(perf.pipe()), ["descend"]);
    assert_eq!(leaf(perf.clone().feature(6, "aarch64").pipe()), ["[unknown]"]);
    assert_eq!(leaf(perf.build_id(&path, [1; 20]).pipe()), ["[unknown]"]);
    assert_eq!(leaf(Proto::record().map(1, &path).sample(2, &[0x1ac]).0), ["[unknown]"]);
}

#[test]
fn a_return_address_belongs_to_the_call_before_it() {
    // 0x1ac is the first byte of `descend`, and follows the last of `churn`.
    assert_eq!(stacks_in("/spin", &[&[0x1ac, 0x1ac]]), ["churn;descend"]);
}

#[test]
fn stubs_are_named_after_what_they_call() {
    assert_eq!(stacks_in("/x86.so", &[&[0x2a6, 0x2b9]]), ["near;far@plt"]);
    assert_eq!(stacks_in("/aarch64.so", &[&[0x214], &[0x220]]), ["elsewhere@plt", "outer@plt"]);
}

#[test]
fn inlined_frames_and_source_lines_can_each_be_had() {
    let mut perf = PerfData::new().with_unwound_chains();
    perf.map(7, BASE, 0x1000, 0, "/spin").sample(7, &[BASE + 0x198, BASE + 0x1be]);
    for (flags, expected) in [
        ("", "descend;churn;mix /spin;; 1be+0x12;198+0x12;~198+0x12 -"),
        ("--no-inline", "descend;churn /spin; 1be+0x12;198+0x12 -"),
        ("--no-inlines", "descend;churn /spin; 1be+0x12;198+0x12 -"),
        ("--srcline", " /tmp/spin/spin.c:18;/tmp/spin/spin.c:13;/tmp/spin/spin.c:10"),
        ("--full-source-path --no-inline", "198+0x12 /tmp/spin/spin.c:18;/tmp/spin/spin.c:10"),
        ("--srcline --no-inline", "198+0x12 /tmp/spin/spin.c:18;/tmp/spin/spin.c:10"),
    ] {
        let out = script(&format!("pscat-data --symfs $R {flags}")).stdin(perf.pipe()).stdout();
        assert_contains(&cut(&out, &[12, 13, 14, 15])[0], expected);
    }
}

#[test]
fn names_are_demangled_as_perf_shows_them() {
    let names = [
        ("_ZNK2ns3BoxIiE3getEv.isra.0", "ns::Box<int>::get"),
        ("_Z3maxIiET_S0_S0_@@V1", "max<int>"),
        ("_ZN12_GLOBAL__N_11FclEv", "(anonymous namespace)::F::operator()"),
        ("_ZNO1A3getEv", "A::get"),
        ("_ZN1AILm8ELj1ELln2EE1fEv", "A<8ul, 1u, -2l>::f"),
        ("_ZN1AIFivEJEE1fEv", "A<int ()>::f"),
        ("_ZN1AIPFivEEltIiEEbT_", "A<int (*)()>::operator< <int>"),
        ("_Z1fIXadL_ZN1A1gEiEEEvv", "f<&A::g>"),
        ("_Z1fIXadL_Z1giEEEvv", "f<&(g(int))>"),
        ("_ZZN1A1fEiENKUlvE_clEv", "A::f(int)::{lambda()#1}::operator()"),
        ("_ZN1A3runIZNS_1fEiEUlvE_EEvT_", "A::run<A::f(int)::{lambda()#1}>"),
        ("_ZThn8_N1A1fEi", "non-virtual thunk to A::f(int)"),
        ("_ZNSirsERb", "std::istream::operator>>"),
        ("_ZNSoD1Ev", "std::basic_ostream<char, std::char_traits<char> >::~basic_ostream"),
        ("_ZN4core3ptr9drop$LT$T17h0123456789abcdefE.llvm.12", "core::ptr::drop<T"),
        ("_RNvCs1234_5words4main", "words::main"),
        ("_Znot mangled", "_Znot mangled"),
    ];
    let (mut record, mut info) = (Proto::record().map(1, "/a"), Proto::default().bytes(1, "/a"));
    for ((mangled, _), at) in names.iter().zip(1..) {
        record = record.sample(2, &[at]);
        info = info.message(4, Proto::of(&[(3, at), (4, 1)]).bytes(1, mangled));
    }
    let out = sh("pscat-data").stdin(record.message(33, info).0).stdout();
    assert_eq!(cut(&out, &[10]), names.map(|(_, shown)| shown));
}

#[test]
fn the_last_line_of_a_jit_map_wins() {
    let mut perf = PerfData::new();
    perf.map(7, 0x1000, 0x1000, 0x1000, "//anon").sample(7, &[0x1010, 0x1100, 0x1200]);
    let map = "1000 200 old code\nnonsense\n0x1000 0x20 JS:*new a.js:1";
    let out = script("pscat-data --symfs .").file("tmp/perf-7.map", map).stdin(perf.pipe());
    let expected = "[unknown];old code;JS:*new a.js:1 /tmp/perf-7.map;; 1200;1100+0x100;1010+0x10";
    assert_eq!(cut(&out.stdout(), &[12, 13, 14]), [expected]);
}

/// A kernel with a module and a BPF program, and a sample in each.
fn kernel() -> PerfData {
    let (module, bpf) = (TEXT + 0x10_0000, TEXT + 0x20_0000);
    let mut perf = PerfData::new();
    perf.map(u32::MAX, TEXT, 0x1000, TEXT, "[kernel.kallsyms]_text");
    perf.map(u32::MAX, module, 0x1000, 0, "/lib/modules/1/snd-pcm.ko.xz");
    perf.timed(17, 0, &[bpf, 0x100 | 1 << 32], "bpf_prog_1_filter");
    perf.sample(7, &[KERNEL, bpf + 1, module + 0x12, TEXT + 0x103, USER]);
    perf
}

#[test]
fn kallsyms_from_another_boot_is_shifted_to_fit() {
    let kallsyms = "ffffffff92000000 T _text\nffffffff92000100 t schedule\n\
        ffffffff92000200 T _etext\nffffffffc0003010 t snd_play\t[snd_pcm]\n";
    let given = script("pscat-data --kallsyms k").file("k", kallsyms).stdin(kernel().pipe());
    let cached = script("pscat-data")
        .file(&format!("cache/.build-id/01/{}/kallsyms", "01".repeat(19)), kallsyms)
        .stdin(kernel().build_id("[kernel.kallsyms]", [1; 20]).pipe());
    let expected = "schedule;snd_play;bpf_prog_1_filter \
        [kernel.kallsyms];/lib/modules/1/snd-pcm.ko.xz;[bpf] \
        ffffffff81000103+0x3;ffffffff81100012+0x2;ffffffff81200001+0x1";
    for script in [given, cached] {
        assert_eq!(cut(&script.stdout(), &[12, 13, 14]), [expected]);
    }
}

#[test]
fn the_running_kernel_does_not_lend_its_names_to_another() {
    let other_build = kernel().build_id("[kernel.kallsyms]", [1; 20]).pipe();
    for recording in [kernel().pipe(), kernel().feature(4, "2.6.32").pipe(), other_build] {
        let (out, warning) = script("pscat-data").stdin(recording).warns();
        assert_eq!(cut(&out, &[12]), ["[unknown];[unknown];bpf_prog_1_filter"]);
        assert_contains(&warning, "[kernel.kallsyms] (not found, 100.0% of samples)");
    }
}

#[test]
fn a_place_that_is_of_no_use_is_refused() {
    let hidden = script("pscat-data --kallsyms k $R/two.data").file("k", "00000000 T _text\n");
    assert_contains(&hidden.fails(1), "k: no kernel symbol here has an address");
    assert_contains(&script("pscat-data --symfs x $R/two.data").fails(1), "--symfs: No such file");
}

#[test]
fn copied_stacks_unwind_as_in_perf_and_on_through_a_signal() {
    let out = script("pscat-data --symfs $R $R/dwarf.data.gz").stdout();
    let perf = read(data("recordings/dwarf.rec"));
    assert_eq!(cut(&out, &[1, 5, 10]), cut(&perf, &[1, 5, 10]));
    let differing = cut(&out, &[12, 14]).into_iter().zip(cut(&perf, &[12, 14]));
    let callers: BTreeSet<String> = (differing.filter(|(ours, theirs)| ours != theirs))
        .map(|(ours, _)| ours.split(";churn").next().unwrap().to_string())
        .collect();
    assert_eq!(Vec::from_iter(callers), ["_start;interrupt;restore;on_signal"]);
}

#[test]
fn aarch64_unwinds_from_the_link_register_and_marks_a_stack_that_ran_out() {
    let mut perf = PerfData::with(3 << 12, 0xf << 29);
    perf.feature(6, "aarch64").map(7, BASE, 0x1000, 0, "/aarch64.so");
    let registers = [2, 0, BASE + 0x238, 0x7fff_0000_0000, BASE + 0x244];
    let signed = (BASE + 0x250) | 0x2b << 48;
    perf.sample_with(7, 7, 1, &[], &[&registers[..], &[32, signed, 0, 0, 0, 32]].concat());
    perf.sample_with(7, 7, 1, &[], &[&registers[..], &[8, signed, 0]].concat());
    let out = script("pscat-data --symfs $R").stdin(perf.pipe()).stdout();
    assert_eq!(cut(&out, &[12]), ["first;outer;inner", "[truncated];outer;inner"]);
}

#[test]
fn jit_code_is_unwound_only_on_request() {
    let mut perf = PerfData::with(3 << 12, 7 << 6);
    perf.map(7, BASE, 0x1000, 0, "/spin").map(7, 0x1000, 0x1000, 0, "//anon");
    perf.sample_with(7, 7, 1, &[], &[2, 0x9000, 0x9000, 0x1010, 16, 0, BASE + 0x25b, 16]);
    for (flag, expected) in [("--quiet", "[truncated];jit"), ("--guess-frames", "_start;jit")] {
        let run = script(&format!("cp $R/spin .; pscat-data --symfs . {flag}"));
        let out = run.file("tmp/perf-7.map", "1000 20 jit\n").stdin(perf.pipe()).stdout();
        assert_eq!(cut(&out, &[12]), [expected]);
    }
}

#[test]
fn a_damaged_program_is_an_error_with_its_offset_and_costs_no_sample() {
    let mut spin = std::fs::read(data("recordings/spin")).unwrap();
    spin[40..48].copy_from_slice(&999_999u64.to_le_bytes());
    let outcome = script("pscat-data --symfs . $R/two.data").file("spin", spin).run();
    assert_contains(&outcome.stderr, "./spin: byte 999999: the section headers do not fit");
    let samples = read(data("recordings/two.rec")).lines().count();
    assert_eq!((outcome.status, outcome.text().lines().count()), (1, samples));
}

#[test]
fn no_damage_to_a_program_stops_the_run() {
    let mut rng = fastrand::Rng::with_seed(7);
    let (mut run, mut perf) =
        (script("pscat-data --symfs . --srcline"), PerfData::with(3 << 12, 7 << 6));
    for (name, pid) in ["spin", "spin.packed", "x86.so", "aarch64.so"].iter().cycle().zip(1..=1000)
    {
        let mut bytes = std::fs::read(data("recordings").join(name)).unwrap();
        for _ in 0..rng.usize(1..6) {
            let (at, any) = (rng.usize(4..bytes.len() - 8), rng.u8(..));
            bytes[at..at + rng.usize(1..9)].fill(rng.choice([0, 0xff, any]).unwrap());
        }
        run = run.file(&pid.to_string(), bytes);
        perf.map(pid, BASE, 0x1000, 0, &format!("/{pid}"));
        for offset in [0x198, 0x214, 0x2a6] {
            let state = [2, 0x9000, 0x9000, BASE + offset, 16, BASE + 0x1be, BASE + 0x25b, 16];
            perf.sample_with(pid, pid, 1, &[], &state);
        }
    }
    let outcome = run.stdin(perf.pipe()).run();
    assert_eq!((outcome.status, outcome.text().lines().count()), (1, 3000));
}

#[test]
fn a_stack_ends_where_its_rules_do_and_is_counted() {
    let mut perf = PerfData::with(3 << 12, 7 << 6);
    perf.map(7, BASE, 0x1000, 0, "/spin").map(7, 0x1000, 0x1000, 0, "//anon");
    // At the first byte of `descend`, the return address is on top of the stack.
    for (address, top) in [(BASE + 0x1ac, 0), (BASE + 0x1ac, 0xdead), (0x1010, 0), (0x1010, 0)] {
        perf.sample_with(7, 7, 1, &[], &[2, 0x9000, 0x9000, address, 16, top, BASE + 0x25b, 16]);
    }
    let run =
        script("cp $R/spin .; pscat-data --symfs . --stats").file("perf-7.map", "1000 20 jit");
    let (out, told) = run.stdin(perf.pipe()).warns();
    assert_eq!(
        cut(&out, &[12]),
        ["descend", "[truncated];descend", "[truncated];jit", "[truncated];jit"]
    );
    assert_contains(&told, "the stack ends early in 3 samples (75.0%)");
    assert_contains(&told, "rules in /tmp/perf-7.map, /spin;");
    assert_contains(&told, "whole_stacks=1 past_the_copy=0 ended_early=3");
}

#[test]
fn aarch64_frame_pointers_get_the_leafs_caller_from_the_link_register() {
    let mut perf = PerfData::with(1 << 12, 1 << 30);
    perf.feature(6, "aarch64").map(7, BASE, 0x1000, 0, "/aarch64.so");
    let (inner, outer, first) = (BASE + 0x244, BASE + 0x238, BASE + 0x250);
    perf.sample_with(7, 7, 1, &[USER, inner, first], &[2, outer | 0x2b << 48]);
    perf.sample_with(7, 7, 1, &[USER, inner, outer, first], &[2, outer]);
    // `outer` has saved the register, which is left over from its last call.
    perf.sample_with(7, 7, 1, &[USER, outer, first], &[2, outer]);
    let out = script("pscat-data --symfs $R").stdin(perf.pipe()).stdout();
    // It makes no frame record, so the chain does not show that `first` called it.
    let whole = "first;[skipped];outer;inner";
    assert_eq!(cut(&out, &[12]), [whole, whole, "first;[skipped];outer"]);
}
