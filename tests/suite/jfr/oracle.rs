//! Every sample, frame by frame, against `jfr print --json`.

use std::collections::BTreeMap;
use std::path::Path;

use regex::Regex;
use serde::Deserialize;

use crate::util::{data, files, public, sh};

#[derive(Deserialize)]
struct Printed {
    recording: PrintedRecording,
}

#[derive(Deserialize)]
struct PrintedRecording {
    events: Vec<PrintedEvent>,
}

#[derive(Deserialize)]
struct PrintedEvent {
    r#type: String,
    values: PrintedValues,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PrintedValues {
    start_time: String,
    #[serde(alias = "sampledThread")]
    event_thread: Option<PrintedThread>,
    stack_trace: Option<PrintedStack>,
    #[serde(alias = "samplingPeriod")]
    duration: Option<String>,
    #[serde(alias = "allocationSize", alias = "size")]
    weight: Option<i64>,
    tlab_size: Option<i64>,
    samples: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PrintedThread {
    os_name: Option<String>,
    java_name: Option<String>,
    os_thread_id: i64,
}

#[derive(Deserialize)]
struct PrintedStack {
    truncated: bool,
    frames: Vec<PrintedFrame>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PrintedFrame {
    method: PrintedMethod,
    line_number: i64,
    r#type: String,
}

#[derive(Deserialize)]
struct PrintedMethod {
    r#type: PrintedClass,
    name: String,
    descriptor: String,
}

#[derive(Deserialize)]
struct PrintedClass {
    name: String,
}

/// The samples of each event, thread and stack.
type Samples = BTreeMap<String, Vec<Weighed>>;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Weighed {
    /// In nanoseconds since the start of the minute.
    time: i64,
    count: i64,
    /// Unknown where the period is the value, since `jfr print` does not show that.
    value: Option<i64>,
}

const TYPES: &str = "ExecutionSample,CPUTimeSample,NativeMethodSample,WallClockSample,Malloc,\
    ObjectAllocationSample,ObjectAllocationInNewTLAB,ObjectAllocationOutsideTLAB,JavaMonitorEnter,\
    ThreadPark";

fn nanos(seconds: &str) -> i64 {
    let (whole, fraction) = seconds.split_once('.').unwrap_or((seconds, ""));
    format!("{whole}{fraction:0<9}").parse().unwrap()
}

/// `PT1M0.5S`.
fn duration(text: &str) -> i64 {
    let text = text.trim_start_matches("PT").trim_end_matches('S');
    let (minutes, seconds) = text.split_once('M').unwrap_or(("0", text));
    60 * nanos(minutes) + nanos(seconds)
}

/// The allocation samples of a thread.
struct Allocator {
    /// The time, key and weight of the earliest.
    first: (String, String, i64),
    weights: Vec<i64>,
}

/// Also returns the keys and weights of the samples that may carry bytes from before the recording.
fn printed(path: &Path) -> (Samples, Vec<(String, i64)>) {
    let script = format!(
        r#"gzip -dcf "$1" > in.jfr
        jfr -J-Dfile.encoding=UTF-8 print --json --stack-depth 2048 --events {TYPES} in.jfr | tr -s ' '"#
    );
    let printed: Printed = serde_json::from_slice(&sh(script).arg(path).bytes()).unwrap();
    let events = printed.recording.events;
    let has = |name: &str| events.iter().any(|event| event.r#type == name);
    let (has_cpu_time, has_samples) = (has("jdk.CPUTimeSample"), has("jdk.ObjectAllocationSample"));
    let serial = Regex::new(r"(\$\$Lambda).*|[+./](0x[0-9a-f]+|\d+)\b").unwrap();
    let mut samples = Samples::new();
    let mut allocators = BTreeMap::<String, Allocator>::new();
    for PrintedEvent { r#type, values } in events {
        let event = match r#type.split_once('.').unwrap().1 {
            "ExecutionSample" if has_cpu_time => "execution",
            "ExecutionSample" | "CPUTimeSample" => "cpu",
            "NativeMethodSample" => "native",
            "WallClockSample" => "wall",
            "Malloc" => "malloc",
            "JavaMonitorEnter" | "ThreadPark" => "lock",
            name if name.ends_with("TLAB") && has_samples => "alloc_tlab",
            _ => "alloc",
        };
        let thread = values.event_thread.map_or(" 0".into(), |it| {
            format!("{} {}", it.java_name.or(it.os_name).unwrap_or_default(), it.os_thread_id)
        });
        let mut key = format!("{event} {thread}");
        if let Some(stack) = values.stack_trace {
            key += if stack.truncated { ";[truncated]:0:false" } else { "" };
            for PrintedFrame { method, line_number, r#type } in stack.frames.iter().rev() {
                let class = serial.replace_all(&method.r#type.name, "$1").replace('/', ".");
                let class = if method.descriptor == "()L;" { String::new() } else { class + "." };
                let (line, inlined) = (line_number.max(&0), r#type == "Inlined");
                key += &format!(";{class}{}:{line}:{inlined}", method.name);
            }
        }
        let seconds = values.start_time[17..].split(['Z', '+', '-']).next().unwrap();
        let bytes = values.tlab_size.filter(|&size| size != 0).or(values.weight);
        if r#type == "jdk.ObjectAllocationSample" {
            let this = (
                format!("{} {:011}", &values.start_time[..16], nanos(seconds)),
                key.clone(),
                bytes.unwrap(),
            );
            let new = || Allocator { first: this.clone(), weights: Vec::new() };
            let allocator = allocators.entry(thread).or_insert_with(new);
            allocator.weights.push(this.2);
            allocator.first = this.min(allocator.first.clone());
        }
        samples.entry(key).or_default().push(Weighed {
            time: nanos(seconds),
            count: values.samples.unwrap_or(1),
            value: bytes.or(values.duration.as_deref().map(duration)),
        });
    }
    let is_heaviest = |it: &Allocator| it.weights.iter().filter(|&&w| w >= it.first.2).count() == 1;
    (
        samples,
        allocators.into_values().filter(is_heaviest).map(|it| (it.first.1, it.first.2)).collect(),
    )
}

fn imported(path: &Path) -> Samples {
    let mut samples = Samples::new();
    for line in sh(r#"pscat-import --quiet "$1""#).arg(path).stdout().lines() {
        let record = pscat::Record::parse(line.as_bytes()).unwrap();
        let text = |text: pscat::Text<'_>| String::from_utf8(text.decode().into()).unwrap();
        let (event, comm) = (text(record.event()), text(record.comm()));
        let mut key = format!("{event} {comm} {}", record.tid().unwrap_or(0));
        for frame in record.frames().unwrap() {
            let source = text(frame.source);
            let line = source.rsplit_once(':').map_or("0", |(_, line)| line);
            key += &format!(";{}:{line}:{}", text(frame.symbol), frame.inlined);
        }
        samples.entry(key).or_default().push(Weighed {
            time: (record.time().unwrap().nanos() % 60_000_000_000) as i64,
            count: record.count().unwrap() as i64,
            value: Some(record.value()),
        });
    }
    samples
}

fn compare(path: &Path) {
    let (mut ours, (mut theirs, first_allocations)) = (imported(path), printed(path));
    assert!(!theirs.is_empty(), "{path:?}");
    for (key, weight) in first_allocations {
        let is_it = |sample: &Weighed| sample.value == Some(weight);
        if !ours.entry(key.clone()).or_default().iter().any(is_it) {
            theirs.get_mut(&key).unwrap().retain(|sample| !is_it(sample));
        }
    }
    for (key, mut theirs) in theirs {
        let mut ours = ours.remove(&key).unwrap_or_else(|| panic!("{path:?} lacks {key}"));
        ours.sort();
        theirs.sort();
        assert_eq!(ours.len(), theirs.len(), "{path:?}: {key}");
        // The JDK rounds both ends of a duration, and times later chunks by the first one's clock.
        let slack = i64::from(key.starts_with("lock") || key.starts_with("cpu"));
        for (ours, theirs) in ours.iter().zip(theirs) {
            let error = theirs.value.zip(ours.value).map_or(0, |(theirs, ours)| theirs - ours);
            let is_on_time = (ours.time - theirs.time).abs() < 50_000_000;
            assert!(
                ours.count == theirs.count && error.abs() <= slack && is_on_time,
                "{path:?}: {ours:?} is not {theirs:?} in {key}"
            );
        }
    }
    assert_eq!(ours.keys().next(), None, "{path:?}");
}

#[test]
#[ignore = "needs jfr and the public data"]
fn the_public_data_agrees_with_jfr_print() {
    let paths = [files(public("jfr"), ".jfr"), files(public("jfr"), ".jfr.gz")].concat();
    paths.iter().for_each(|path| compare(path));
}

/// JDKs before 25 ignore the last event.
#[test]
#[ignore = "needs java and jfr"]
fn a_new_recording_agrees_with_jfr_print() {
    let script = r#"javac -d . "$DATA/java/Work.java"
        java Work new.jfr 15 jdk.ObjectAllocation{InNew,Outside}TLAB jdk.CPUTimeSample"#;
    let outcome = sh(script).run();
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    compare(&outcome.dir.path().join("new.jfr"));
    compare(&data("formats/jfr/work.jfr.gz"));
}

#[test]
#[ignore = "needs java"]
fn what_was_allocated_before_a_recording_is_not_in_it() {
    let script = r#"java -Xmx200m "$DATA/java/Allocate.java" in.jfr
        pscat-import in.jfr | awk -F '\t' '{ sums[$8] += $5 } END { print sums["main"]; print sums["late"] }'"#;
    let sums: Vec<u64> = sh(script).stdout().lines().map(|sum| sum.parse().unwrap()).collect();
    assert!((30_000_000..50_000_000).contains(&sums[0]), "{sums:?}");
    assert!((30_000_000..31_000_000).contains(&sums[1]), "{sums:?}");
}

#[test]
#[ignore = "needs java"]
fn a_blank_line_makes_no_function_new() {
    let script = r#"cp "$DATA/java/Work.java" .
        for run in old new; do
            javac Work.java; java Work $run.jfr 5; sed -i '1i\\' Work.java
            pscat-import --quiet $run.jfr | grep 'Work\.work' > $run.rec
            cut -f 12 $run.rec | tr ';' '\n' | grep -E '^Work(.work$|..Lambda.*run$)' | sort -u > $run.txt
        done
        diff old.txt new.txt; cat new.txt"#;
    crate::util::assert_contains(&sh(script).stdout(), "Work$$Lambda.run");
}
