//! Tracepoints' payloads, their fields as keys, and the records of `--switches`.

use std::collections::BTreeSet;

use crate::synthetic::{PerfData, words};
use crate::util::{self, assert_contains, cut, records, sh};
use pscat::record::{Record, payload};

const RAW: u64 = 1 << 10;

/// A pipe with one tracepoint, `test:event`, and a sample for each of `payloads`.
fn recording(fields: &[&str], print: &str, payloads: &[Vec<u8>]) -> Vec<u8> {
    let fields: String = fields.iter().map(|field| format!("\tfield:{field};\n")).collect();
    let format = format!("name: event\nID: 7\nformat:\n{fields}\nprint fmt: {print}\n");
    let tracing = [
        &b"\x17\x08\x44tracing0.6\0\0\x08\0\x10\0\0header_page\0\0\0\0\0\0\0\0\0"[..],
        b"header_event\0\0\0\0\0\0\0\0\0\0\0\0\0\x01\0\0\0test\0\x01\0\0\0",
        &words(&[format.len() as u64]),
        format.as_bytes(),
    ]
    .concat();
    let mut data = PerfData::with(RAW, 0).of_event(2, 7);
    data.record(66, 0, &words(&[tracing.len() as u64])).records.extend(tracing);
    for payload in payloads {
        let mut raw = [&(payload.len() as u32).to_le_bytes()[..], payload].concat();
        raw.resize(raw.len().next_multiple_of(8), 0);
        let tail: Vec<u64> = raw.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        data.sample_with(5, 5, 1, &[], &tail);
    }
    data.pipe()
}

/// The payload of each record, decoded.
fn payloads(records: &str) -> Vec<String> {
    let text = |line: &str| payload::of(&Record::parse(line.as_bytes()).unwrap()).into_owned();
    records.lines().map(|line| String::from_utf8_lossy(&text(line)).into()).collect()
}

#[test]
fn a_state_is_spelled_as_the_recorded_kernel_would() {
    let print = r#""state=%s%s odd=%d", REC->state & ((1 << 2) - 1) ? __print_flags(REC->state & 3, "|", { (unsigned long)0x1, "S" }, { 2U, "D" }) : "R", REC->state & 1024 ? "+" : "", !!(REC->state % 2)"#;
    let data = recording(
        &["long state; offset:0; size:8; signed:1"],
        print,
        &[0, 1, 3, 1024].map(|it| words(&[it])),
    );
    let out = sh("pscat-data").stdin(data).stdout();
    assert_eq!(
        payloads(&out),
        ["state=R odd=0", "state=S odd=1", "state=S|D odd=1", "state=R+ odd=0"]
    );
    assert_eq!(cut(&out, &[7])[0], "test:event");
}

#[test]
fn every_kind_of_field_is_written() {
    let fields = [
        "int ret; offset:0; size:4; signed:1",
        "dev_t dev; offset:4; size:4; signed:0",
        "void * ptr; offset:8; size:8; signed:0",
        "short pair[2]; offset:16; size:4; signed:1",
        "__u8 addr[4]; offset:20; size:4; signed:0",
        "__data_loc char[] path; offset:24; size:4; signed:0",
        "__rel_loc u16[] list; offset:28; size:4; signed:0",
    ];
    let head = [0x80_0001_ffff_fffe, 0xabc, 0x0100_000a_ffff_0002, 0x0004_0000_0009_0024];
    let payload = [&words(&head)[..], &[1, 0, 2, 1], b"a\" ret=1\0"].concat();
    let data =
        recording(&fields, r#""addr=%pI4 ret=%d", REC->addr, unknown(REC->ret)"#, &[payload]);
    let wanted =
        r#"ret=-2 dev=8,1 ptr=0xabc pair=[2,-1] addr=10.0.0.1 path="a' ret=1" list=[0x1,0x102]"#;
    let out = sh("pscat-data --weight ret").stdin(&data).stdout();
    assert_eq!(payloads(&out), [wanted]);
    assert_eq!(cut(&out, &[5]), ["-2"]);
    let failure = sh("pscat-data --weight size > /dev/null").stdin(&data).fails(1);
    assert_contains(&failure, "no sample has the field \"size\"; the fields are");
}

#[test]
fn a_short_payload_keeps_the_fields_that_it_has() {
    let fields = ["u32 a; offset:0; size:4; signed:0", "u32 b; offset:40; size:4; signed:0"];
    let (out, warning) = sh("pscat-data").stdin(recording(&fields, "\"\"", &[words(&[9])])).warns();
    assert_eq!(payloads(&out), ["a=9"]);
    assert_contains(&warning, "raw data");
}

#[test]
fn a_format_of_any_depth_is_safe() {
    for print in
        ["(".repeat(9000), "REC->a + ".repeat(5000), "1 ? 1 : ".repeat(5000), "-".repeat(9000)]
    {
        let print = format!("\"a=%d\", {print}1");
        let data = recording(&["u32 a; offset:0; size:4; signed:0"], &print, &[words(&[9])]);
        assert_eq!(payloads(&sh("pscat-data").stdin(data).stdout()), ["a=9"]);
    }
}

const SWITCHES: &str = "\
    a 1 [000] 1.000001: sched:sched_switch: a ==> b:1 [120] S ==> c:2 [120]\n\
    c 2 [000] 1.000002: sched:sched_switch: prev_comm=c prev_pid=2 prev_prio=120 prev_state=D ==> next_comm=a ==> b next_pid=1 next_prio=120\n\
    a 1 [000] 1.000003: sched:sched_switch: a ==> b:1 [120] S ==> c:2 [120]\n";

#[test]
fn fields_are_keys() {
    let run = |command: &str| sh(format!("pscat | {command}")).stdin(SWITCHES);
    assert_eq!(cut(&run("psfilter --has-field 'prev_comm=a ==> b'").stdout(), &[4]), ["1", "1"]);
    assert_eq!(cut(&run("psfilter --has-field next_pid=0x1").stdout(), &[4]), ["2"]);
    assert_eq!(run("pscat-fold --quiet --root field:prev_state").stdout(), "D;c 1\nS;a 2\n");
    let table = run("pscat-top --by field:prev_state --format csv").stdout();
    assert!(table.lines().nth(1).is_some_and(|row| row.starts_with("S,2,")), "{table}");
    assert_contains(&run("psfilter --has-field state=S").fails(1), "the fields are \"next_comm\"");
    assert_contains(&run("psfilter --has-field prev_state=R").warns().1, "\"prev_state=D\"");
    assert_contains(&run("pscat-top --by field:state").warns().1, "no field \"state\"");
}

#[test]
fn counts_of_switches_are_not_passed_off_as_times() {
    for summary in ["pscat-top", "pscat-calls", "pscat-report"] {
        let run = |event: &str| {
            let input = records([format!("value=1 event={event} stack=main;nap")]);
            sh(summary).stdin(input).stdout()
        };
        assert_contains(&run("sched:sched_switch"), "not times; pscat-wait");
        assert!(!run("cycles").contains("not times"));
    }
}

#[test]
fn both_readers_write_switches_and_losses_alike() {
    let text = "\
        app     5/5     [001]     0.000000002: PERF_RECORD_SWITCH OUT preempt\n\
        app     5/5     [001]     0.000000003: PERF_RECORD_SWITCH IN         \n\
        app     5/5     [001]     0.000000004: PERF_RECORD_LOST lost 36\n\
        app     5/5     [001]     0.000000005: PERF_RECORD_SWITCH_CPU_WIDE OUT          next pid/tid:     8/9    \n\
        app     5/5     [001]     0.000000006: PERF_RECORD_SWITCH_CPU_WIDE IN           prev pid/tid: 4294967295/4294967295\n";
    let mut data = PerfData::with(1 << 7, 0);
    let trailer = |time: u64| [5 << 32 | 5, time, 1];
    data.record(
        3,
        0,
        &[words(&[5 << 32 | 5]), b"app\0\0\0\0\0".into(), words(&trailer(1))].concat(),
    );
    let events: [(u32, u16, &[u64]); 5] = [
        (14, 0x6000, &[]),
        (14, 0, &[]),
        (2, 0, &[0, 36]),
        (15, 0x2000, &[9 << 32 | 8]),
        (15, 0, &[u64::MAX]),
    ];
    for ((kind, misc, fields), time) in events.into_iter().zip(2..) {
        data.record(kind, misc, &words(&[fields, &trailer(time)].concat()));
    }
    let from_text = sh("pscat --switches --quiet").stdin(text).stdout();
    let from_data = sh("pscat-data --switches --quiet").stdin(data.pipe()).stdout();
    assert_eq!(from_data.replace(";process=app", "").replace("process=app", "-"), from_text);
    let wanted = [
        "1 1 switch-out - trace=preempt=1",
        "1 1 switch-in - -",
        "1 36 lost - loss=overflow;missed=36",
        "1 1 switch-out - trace=next_pid=8 next_tid=9",
        "1 1 switch-in - trace=prev_pid=-1 prev_tid=-1",
    ];
    assert_eq!(cut(&from_text, &[2, 5, 7, 12, 16]), wanted);
    let plain = sh("pscat-data --quiet").stdin(data.pipe()).stdout();
    assert_eq!(cut(&plain, &[5, 6, 7]), ["0 0 lost"]);
}

#[test]
fn switches_leave_the_samples_around_them_alone() {
    let input = util::data("perf-script/side-band-records.txt");
    let run = |command: &str| sh(command).arg(&input).stdout();
    let with = run(
        "pscat --quiet --switches $1 | grep -v loss= | psfilter -v --event switch-in --event switch-out",
    );
    assert_eq!(with, run("pscat --quiet $1 | grep -v loss="));
}

/// Whether two readers' spellings mean the same. perf leaves out `0x` and adds units.
fn agree(name: &str, ours: &str, perfs: &str) -> bool {
    let ours = match name {
        "args" => ours.trim_matches(['[', ']']).replace(',', ", "),
        _ => ours.to_string(),
    };
    let digits = |text: &str| {
        text.replace("(nil)", "0").replace("0x", "").trim_start_matches('0').to_string()
    };
    let perfs = if name == "size" { perfs.trim_end_matches('B') } else { perfs };
    payload::is_same(ours.as_bytes(), perfs.as_bytes())
        || digits(&ours) == digits(perfs)
        || ours.parse::<u64>().is_ok_and(|number| digits(&format!("{number:x}")) == digits(perfs))
}

#[test]
#[ignore = "needs perf, current-perf, gcc and the right to trace"]
fn fields_agree_with_perf_script() {
    let program = "#include <fcntl.h>\n#include <unistd.h>\n#include <sys/prctl.h>\n\
        __attribute__((noinline)) int probed(int n, const char *text) { return n + *text; }\n\
        int main(void) { static char page[4096]; prctl(PR_SET_NAME, \"a ==> b pid=1\");\n\
        int file = open(\"/var/tmp\", O_TMPFILE | O_WRONLY, 0600);\n\
        for (int n = 0; n < 5; n++) { write(file, page, 4096); fsync(file); close(-n - 1);\n\
        usleep(100); probed(-n, \"some text\"); } }";
    let script = r#"gcc -w -g -D_GNU_SOURCE app.c -o app
        group=pscat$$; trap 'perf probe -q -d "$group:*"' EXIT
        perf probe -q -x app -a "$group:in=probed n text:string" -a "$group:out=probed%return \$retval"
        $1 record -q -N -o perf.data -m 1024 --switch-events -e "$group:*,sched:sched_switch,sched:sched_wak*,raw_syscalls:*" \
            -e 'syscalls:sys_e*_close,syscalls:sys_e*_read,block:block_rq_*,block:block_bio_queue' \
            -e 'kmem:kmalloc,kmem:kfree,kmem:kmem_cache_alloc' ./app 2> log || cat log >&2
        pscat-data --quiet --switches perf.data; echo =
        $1 script --ns --show-switch-events -F+pid -i perf.data 2> /dev/null | pscat --switches"#;
    for perf in ["perf", "current-perf"] {
        let out = sh(script).file("app.c", program).arg(perf).stdout();
        let (ours, perfs) = out.split_once("\n=\n").unwrap();
        assert_eq!(cut(ours, &[1, 2, 3, 4, 7]), cut(perfs, &[1, 2, 3, 4, 7]));
        let mut compared = BTreeSet::new();
        for (ours, perfs) in payloads(ours).iter().zip(payloads(perfs)) {
            for field in payload::fields(perfs.as_bytes()) {
                let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
                let (name, value) = (text(field.name), text(field.value));
                let own = payload::get(ours.as_bytes(), &name).map(text);
                assert!(
                    own.is_some_and(|own| agree(&name, &own, &value)),
                    "{name}:\n{ours}\n{perfs}"
                );
                compared.insert(name);
            }
        }
        for name in [
            "prev_state",
            "next_comm",
            "args",
            "ret",
            "fd",
            "sector",
            "gfp_flags",
            "call_site",
            "n",
            "text_string",
            "__probe_func",
        ] {
            assert!(compared.contains(name), "{name} is not among {compared:?}");
        }
    }
}
