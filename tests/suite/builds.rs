//! pscat-data takes names from the build that ran, wherever that is kept, or says that it cannot.

use std::os::unix::fs::MetadataExt;

use crate::synthetic::{KERNEL, PerfData};
use crate::util::{Script, assert_contains, cut, data, sh};

const BASE: u64 = 0x7f00_0000_0000;

fn build_id(name: &str) -> [u8; 20] {
    let bytes = std::fs::read(data("recordings").join(name)).unwrap();
    let at = bytes.windows(4).position(|bytes| bytes == b"GNU\0").unwrap() + 4;
    *bytes[at..].first_chunk().unwrap()
}

/// A script with `$R` for the recordings, `$ID` for the build id of `spin`, and empty caches.
fn script(text: &str) -> Script {
    let id: String = build_id("spin").iter().map(|byte| format!("{byte:02x}")).collect();
    let script = sh(format!("export DEBUGINFOD_CACHE_PATH=$PWD/fetched\n{text}"));
    let script = script.env("R", data("recordings")).env("ID", id).env("DEBUGINFOD_URLS", "");
    script.env("PERF_BUILDID_DIR", "cache")
}

/// A sample in `mix`, which was inlined into `churn`, in a program at `path`.
fn in_spin(path: &str) -> Vec<u8> {
    let mut perf = PerfData::new();
    perf.build_id(path, build_id("spin")).map(7, BASE, 0x1000, 0, path).sample(7, &[BASE + 0x198]);
    perf.pipe()
}

#[test]
fn a_module_with_the_right_build_id_comes_before_the_cached_kallsyms() {
    const TEXT: u64 = 0xffff_ffff_8100_0000;
    let (module, path) = (TEXT + 0x10_0000, "/lib/modules/1/snd-pcm.ko.gz");
    let mut perf = PerfData::new();
    perf.build_id("[kernel.kallsyms]", [1; 20]).build_id(path, build_id("x86.so"));
    perf.map(u32::MAX, TEXT, 0x1000, TEXT, "[kernel.kallsyms]_text");
    perf.map(u32::MAX, module, 0x1000, 0, path).sample(7, &[KERNEL, module + 0x2b9]);
    let cached = format!("cache/.build-id/01/{}", "01".repeat(19));
    for (file, expected) in [("x86.so", "near"), ("spin", "snd_play")] {
        let run = script(&format!(
            "mkdir -p {cached}; cp $DATA/symbols/kallsyms {cached}
            gzip < $R/{file} > snd-pcm.ko.gz; pscat-data --symfs ."
        ));
        assert_eq!(cut(&run.stdin(perf.pipe()).stdout(), &[12]), [expected]);
    }
}

#[test]
fn a_32_bit_process_gets_no_names_from_the_64_bit_vdso() {
    for (start, expected) in [(BASE, "near"), (0xf7f0_0000, "[unknown]")] {
        let mut perf = PerfData::new();
        perf.feature(6, "x86_64").build_id("[vdso]", build_id("x86.so"));
        perf.map(7, start, 0x1000, 0, "[vdso]").sample(7, &[start + 0x2b9]);
        let out = script("cp $R/x86.so '[vdso]'; pscat-data --symfs .").stdin(perf.pipe()).stdout();
        assert_eq!(cut(&out, &[10, 11]), [format!("{expected} [vdso]")]);
    }
}

#[test]
fn two_files_at_one_path_get_a_warning_if_nothing_tells_them_apart() {
    // Another device, an unknown generation, another inode, and a reused inode.
    for (second, is_other) in
        [([2, 5, 9], false), ([1, 5, 0], false), ([1, 6, 9], true), ([1, 5, 10], true)]
    {
        let mut perf = PerfData::new();
        perf.map_inode(7, BASE, [1, 5, 9], "/spin").sample(7, &[BASE + 0x198]);
        perf.map_inode(8, BASE, second, "/spin").sample(8, &[BASE + 0x198]);
        let told = script("pscat-data --symfs $R").stdin(perf.pipe()).run().stderr;
        assert_eq!(told.contains("/spin stood for several files"), is_other, "{second:?}: {told}");
    }
}

#[test]
fn a_program_that_is_newer_than_its_recording_gives_no_names() {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("spin");
    std::fs::copy(data("recordings/spin"), &program).unwrap();
    let inode = program.metadata().unwrap().ino();
    let mut perf = PerfData::new();
    perf.map_inode(7, BASE, [1, inode, 9], program.to_str().unwrap()).sample(7, &[BASE + 0x198]);
    for (written, is_newer) in [("1 hour ago", true), ("1 hour", false)] {
        let run = script(&format!("touch -d '{written}' perf.data; pscat-data perf.data"));
        let outcome = run.file("perf.data", perf.pipe()).run();
        assert_eq!(cut(&outcome.text(), &[10]), [if is_newer { "[unknown]" } else { "mix" }]);
        assert_eq!(outcome.stderr.contains("/spin (another build"), is_newer, "{written}");
    }
}

#[test]
fn another_inode_means_another_build_only_on_the_machine_that_was_recorded() {
    let program = data("recordings/spin");
    let inode = program.metadata().unwrap().ino();
    for (number, hostname, flags, expected) in [
        (inode, None, "", "mix"),
        (inode + 1, Some("some.other.host"), "", "mix"),
        (inode + 1, None, "--symfs /", "mix"),
    ] {
        let mut perf = PerfData::new();
        hostname.into_iter().for_each(|name| _ = perf.feature(3, name));
        perf.map_inode(7, BASE, [1, number, 9], program.to_str().unwrap());
        let run =
            script(&format!("pscat-data {flags}")).stdin(perf.sample(7, &[BASE + 0x198]).pipe());
        assert_eq!(cut(&run.stdout(), &[10]), [expected], "{hostname:?} {flags}");
    }
}

/// Runs `steps` where the programs `A` and `B` spend their time in `alpha` and `beta`, and returns
/// which of those two names the samples in `app` get, one word for each run of samples.
fn names_after(steps: &str) -> String {
    const PROGRAM: &str = "__attribute__((noinline)) void NAME(volatile long n) { while (n--); }
        int main(void) { NAME(40000000); }";
    let all = format!(
        r#"cc -O1 -DNAME=alpha app.c -o A; cc -O1 -DNAME=beta app.c -o B
        rec() {{ perf record -q -N -o perf.data -e cpu-clock:u -F 999 "$@"; }}
        {steps}
        pscat-data --quiet perf.data | awk -F '\t' '$11 ~ /app$/ {{ print $10 }}' |
            uniq -c | awk '$1 > 3 {{ print $2 }}' | uniq | xargs"#
    );
    script("unshare --mount bash -e -o pipefail -c \"$1\"").arg(all).file("app.c", PROGRAM).stdout()
}

#[test]
#[ignore = "needs cc, perf and unshare, as root"]
fn a_file_gives_names_only_to_the_build_that_ran() {
    const TWICE: &str = "cp A app; rec sh -c './app; cp B new; mv new app; ./app'";
    const OVERLAY: &str =
        "mkdir fs; mount -t tmpfs none fs; mkdir low fs/up fs/work top; cp A low/app
        mount -t overlay none -o lowerdir=low,upperdir=fs/up,workdir=fs/work top";
    for (steps, expected) in [
        ("cp A app; rec -B ./app", "alpha"),
        ("cp A app; rec -B ./app; cp B new; mv new app", "[unknown]"),
        ("cp A app; rec -B ./app; sleep 0.05; cp B app", "[unknown]"),
        // The new file may get the old one's inode, and the recording's time is no help.
        ("cp A app; rec -B ./app; rm app; cp B app; touch perf.data", "[unknown]"),
        ("cp A app; rec ./app; cp A new; mv new app", "alpha"),
        ("cp A app; rec ./app; cp A new; mv new app; cp perf.data new; mv new perf.data", "alpha"),
        ("cp A app; rec sh -c './app; cp B new; mv new app'", "[unknown]"),
        (TWICE, "[unknown] beta"),
        (&format!("{TWICE}; gzip perf.data; mv perf.data.gz perf.data"), "[unknown] beta"),
        (&TWICE.replace("rec", "rec -B"), "[unknown] beta"),
        (
            "mkdir d; cp B d/app; mount -t tmpfs none d; cp A d/app; rec -B d/app; umount d",
            "[unknown]",
        ),
        (&format!("{OVERLAY}; rec -B top/app"), "alpha"),
        (&format!("{OVERLAY}; chmod g+w top/app; rec -B top/app"), "alpha"),
        (&format!("{OVERLAY}; rec -B top/app; chmod g+w top/app"), "alpha"),
        (&format!("{OVERLAY}; rec -B top/app; sleep 0.05; cp B top/app"), "[unknown]"),
    ] {
        assert_eq!(names_after(steps).trim(), expected, "{steps}");
    }
}

#[test]
fn a_program_that_shrinks_is_named_in_an_error() {
    let mut perf = PerfData::new();
    perf.map(7, BASE, 0x1000, 0, "/spin").sample(7, &[BASE + 0x198]).end_round().end_round();
    let start = perf.pipe();
    perf.sample(7, &[BASE + 0x1be]);
    let run = script(
        "cp $R/spin .; chmod u+w spin
        { cat start; until [ -s out ]; do sleep 0.02; done; : > spin; cat rest; } |
            timeout 60 pscat-data --symfs . > out",
    );
    let told = run.file("rest", &perf.pipe()[start.len()..]).file("start", start).fails(1);
    assert_contains(&told, "pscat-data: ./spin: the file shrank while it was being read");
}

#[test]
#[ignore = "needs objcopy and xz"]
fn packed_symbols_may_use_any_check_or_filter_but_not_any_size() {
    let packed = |pack: &str| {
        let run = script(&format!(
            "{pack} > packed; objcopy --add-section .gnu_debugdata=packed $R/spin.stripped spin
            pscat-data --symfs ."
        ));
        run.stdin(in_spin("/spin"))
    };
    for flags in
        ["-C none", "-C crc32", "-C sha256", "--x86 --lzma2", "--delta --lzma2", "--block-size=999"]
    {
        assert_eq!(
            cut(&packed(&format!("xz {flags} < $R/spin")).stdout(), &[12]),
            ["[skipped];churn"]
        );
    }
    let bomb = packed("{ cat $R/spin; head -c 20M /dev/zero; } | xz -1");
    assert_contains(&bomb.fails(1), ".gnu_debugdata is damaged");
}

#[test]
fn debuginfods_cache_is_used_unasked() {
    let run = script(
        "mkdir -p fetched/$ID; cp $R/spin.stripped fetched/$ID/executable
        cp $R/spin.debug fetched/$ID/debuginfo; pscat-data",
    );
    assert_eq!(cut(&run.stdin(in_spin("/gone/spin")).stdout(), &[12]), ["[skipped];churn;mix"]);
    assert_contains(&script("pscat-data --debuginfod").fails(1), "set DEBUGINFOD_URLS");
}

#[test]
#[ignore = "needs debuginfod, ip and unshare"]
fn a_debuginfod_server_is_asked_only_with_the_flag() {
    let inside = "ip link set lo up
        mkdir served; cp $R/spin.stripped $R/spin.debug served
        timeout 100 debuginfod -d :memory: -p 8002 -F served > log 2>&1 &
        trap 'kill $! 2> /dev/null || true' EXIT
        export DEBUGINFOD_URLS=http://127.0.0.1:8002 no_proxy=127.0.0.1
        for kind in executable debuginfo; do
            until DEBUGINFOD_CACHE_PATH=$PWD/probe debuginfod-find $kind $ID > /dev/null 2>&1; do
                kill -0 $!; rm -rf probe; sleep 0.1
            done
        done
        pscat-data --quiet in.data | cut -f 12
        [ ! -e fetched ]
        pscat-data --debuginfod in.data | cut -f 12
        kill $!; wait $! || true; rm -r fetched
        pscat-data --debuginfod in.data | cut -f 12";
    // The server listens on every interface, so it gets a network that has only loopback.
    let run = script("unshare --net --map-root-user bash -e -o pipefail -c \"$1\"").arg(inside);
    let (out, told) = run.file("in.data", in_spin("/gone/spin")).warns();
    assert_eq!(out, "[unknown]\n[skipped];churn;mix\n[unknown]\n");
    assert_contains(&told, "debuginfod-find: Server query failed");
}
