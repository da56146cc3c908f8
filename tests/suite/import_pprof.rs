//! pscat-import on pprof's profiles, and the trips through pscat-export in both directions.

use std::collections::BTreeMap;
use std::path::Path;

use crate::parsers;
use crate::util::{self, assert_contains, cut, data, files, public, records, sh};
use prost::encoding::encode_varint;
use pscat::io::protobuf::{self, FieldValue};
use serde_json::Value;

fn packed(numbers: &[i64]) -> Vec<u8> {
    let mut out = Vec::new();
    numbers.iter().for_each(|number| encode_varint(number.cast_unsigned(), &mut out));
    out
}

fn number(field: i64, value: i64) -> Vec<u8> {
    packed(&[field << 3, value])
}

fn bytes(field: i64, value: impl AsRef<[u8]>) -> Vec<u8> {
    [&packed(&[field << 3 | 2, value.as_ref().len() as i64]), value.as_ref()].concat()
}

/// A message whose fields, from 1 on, are these numbers.
fn numbers(values: &[i64]) -> Vec<u8> {
    (1..).zip(values).flat_map(|(field, value)| number(field, *value)).collect()
}

/// Writes a profile in the order of the calls, with the strings last.
struct Builder {
    fields: Vec<u8>,
    strings: Vec<String>,
}

impl Builder {
    /// `types` is like `samples/count cpu/nanoseconds`. Location 1 is in `main`.
    fn new(types: &str) -> Builder {
        let mut builder = Builder { fields: Vec::new(), strings: vec![String::new()] };
        for (name, unit) in types.split(' ').map(|it| it.split_once('/').unwrap()) {
            let message = numbers(&[builder.text(name), builder.text(unit)]);
            builder.push(1, message);
        }
        builder.function(1, "main", "").location(1, 0, 0, &[[1, 0]]);
        builder
    }

    fn text(&mut self, text: &str) -> i64 {
        if !self.strings.iter().any(|known| known == text) {
            self.strings.push(text.into());
        }
        self.strings.iter().position(|known| known == text).unwrap() as i64
    }

    fn push(&mut self, field: i64, message: Vec<u8>) -> &mut Builder {
        self.fields.extend(bytes(field, message));
        self
    }

    fn default_type(&mut self, name: &str) -> &mut Builder {
        let field = number(14, self.text(name));
        self.fields.extend(field);
        self
    }

    fn function(&mut self, id: i64, name: &str, file: &str) -> &mut Builder {
        let message = numbers(&[id, self.text(name), self.text(name), self.text(file)]);
        self.push(5, message)
    }

    fn location(&mut self, id: i64, mapping: i64, at: i64, lines: &[[i64; 2]]) -> &mut Builder {
        let lines = lines.iter().flat_map(|line| bytes(4, numbers(line)));
        self.push(4, numbers(&[id, mapping, at]).into_iter().chain(lines).collect())
    }

    fn sample(&mut self, locations: &[i64], values: &[i64]) -> &mut Builder {
        self.push(2, [bytes(1, packed(locations)), bytes(2, packed(values))].concat())
    }

    fn finish(&self) -> Vec<u8> {
        let strings = self.strings.iter().flat_map(|text| bytes(6, text));
        self.fields.iter().copied().chain(strings).collect()
    }

    /// Some columns of its records.
    fn import(&self, columns: &[usize]) -> Vec<String> {
        cut(&sh("pscat-import").stdin(self.finish()).stdout(), columns)
    }
}

/// The value, count, event and tags.
const WEIGHT: &[usize] = &[5, 6, 7, 16];

#[test]
fn the_main_type_comes_first_and_zeros_are_left_out() {
    let mut heap = Builder::new("objects/count space/bytes freed/bytes inuse/bytes");
    heap.sample(&[1], &[1, 8, 0, 0]).sample(&[1], &[2, -16, 0, 5]).sample(&[1], &[0; 4]);
    let wanted = [
        "5 - inuse unit=bytes;main=1",
        "2 - objects -",
        "-16 - space unit=bytes",
        "0 - freed unit=bytes",
        "1 - objects -",
        "8 - space unit=bytes",
    ];
    assert_eq!(heap.import(WEIGHT), wanted);
    assert_eq!(heap.default_type("space").import(WEIGHT)[0], "8 - space unit=bytes;main=1");
}

#[test]
fn two_heap_profiles_of_one_go_process_are_not_added() {
    let profile = |vdso: i64, time: i64, duration: i64| {
        let mut heap = Builder::new("inuse_objects/count inuse_space/bytes");
        let mapping = numbers(&[1, vdso, vdso + 4096, 0, heap.text("[vdso]")]);
        heap.push(3, mapping).sample(&[1], &[1, 8]).sample(&[1], &[1, 2]);
        [number(9, time), number(10, duration), heap.finish()].concat()
    };
    let add = |a, b| sh("pscat-fold a b").file("a", a).file("b", b);
    for later in [1, 2] {
        let refusal = add(profile(0x7000, 1, 0), profile(0x7000, later, 0)).fails(1);
        assert_contains(&refusal, "two dumps of one process");
    }
    // Other processes, and the changes over two stretches of time.
    for (vdso, duration) in [(0x9000, 0), (0x7000, 30)] {
        let sum = add(profile(0x7000, 1, duration), profile(vdso, 2, duration)).run();
        assert_eq!((sum.status, sum.text().as_str()), (0, "main 20\n"));
    }
}

#[test]
fn samples_fill_the_count_beside_exactly_one_other_type() {
    let import = |types, values: &[i64]| Builder::new(types).sample(&[1], values).import(WEIGHT);
    assert_eq!(import("samples/count cpu/nanoseconds", &[3, 30]), ["30 3 cpu unit=ns"]);
    assert_eq!(import("samples/count", &[3]), ["3 3 samples -"]);
    assert_eq!(import("samples/count a/count b/count", &[3, 4, 5]).len(), 3);
    // A difference of two profiles has negative counts, which the column cannot hold.
    assert_eq!(import("samples/count a/count", &[-3, -4]), ["-4 - a -", "-3 - samples -"]);
    assert_eq!(import("a/count samples/count", &[4, 3]), ["3 3 samples main=1", "4 - a -"]);
}

#[test]
fn units_are_converted_and_types_are_never_added_together() {
    let types = "a/microseconds b/Seconds c/kB d/cycles e_ns/ns cpu-clock/count a/ms";
    let wanted = [
        "2000000 - a_7 unit=ns",
        "2000 - a unit=ns",
        "2000000000 - b unit=ns",
        "2048 - c unit=bytes",
        "2 - d unit=cycles",
        "2 - e_ns -",
        "2 - cpu-clock unit=count",
    ];
    assert_eq!(Builder::new(types).sample(&[1], &[2; 7]).import(WEIGHT), wanted);
    let huge = Builder::new("wall/seconds").sample(&[1], &[1 << 60]).finish();
    assert_contains(&sh("pscat-import").stdin(huge).fails(1), "too large for a record");
}

#[test]
fn locations_become_frames() {
    let mut profile = Builder::new("cpu/nanoseconds");
    let mapping = numbers(&[9, 0, 0, 0, profile.text("/bin/a;b")]);
    profile.push(3, mapping).function(2, "_ZN1A1fEi", "a.cc").function(1 << 50, "g", "odd:3");
    profile.location(7, 9, 0x20, &[[1 << 50, 0], [2, 12]]).location(1 << 40, 9, -1, &[]);
    // Lists need not be packed.
    profile.push(2, [number(1, 1 << 40), number(1, 7), number(1, 1), number(2, 5)].concat());
    profile.sample(&[], &[6]);
    let wanted = [
        "5 main;A::f;g;[unknown] -;/bin/a%3Bb;; -;20;~20;ffffffffffffffff -;a.cc:12;odd:3:0;-",
        "6 - - - -",
    ];
    assert_eq!(profile.import(&[5, 12, 13, 14, 15]), wanted);
}

#[test]
fn labels_become_tags_and_come_back_as_they_were() {
    let mut profile = Builder::new("space/bytes");
    let mut sample = [number(1, 1), number(2, 1)].concat();
    for (key, text, value, unit) in [
        ("status", "404", 0, ""),
        ("bytes", "", 64, ""),
        ("wait", "", -2, "ms"),
        ("unit", "tests", 0, ""),
        ("comm", "db", 0, ""),
        ("tid", "", 7, "tid"),
        ("pid", "", 6, ""),
    ] {
        let label = [profile.text(key), profile.text(text), value, profile.text(unit)];
        sample.extend(bytes(3, numbers(&label)));
    }
    let wanted = ["- 7 db status=404;bytes=64;bytes.unit=none;wait=-2;wait.unit=ms;\
        unit_label=tests;pid=6;pid.unit=none;unit=bytes"];
    assert_eq!(profile.push(2, sample).import(&[3, 4, 8, 16]), wanted);
    let exported = sh("pscat-import | pscat-export --format pprof | gzip -d");
    let exported = exported.stdin(profile.finish()).bytes();
    let text = String::from_utf8_lossy(&exported);
    assert!(!text.contains(".unit") && !text.contains("unit_label") && !text.contains("none"));
    assert_eq!(cut(&sh("pscat-import").stdin(&exported).stdout(), &[3, 4, 8, 16]), wanted);
}

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_unstable();
    lines
}

#[test]
fn records_survive_the_trip_through_pprof() {
    let mut rng = fastrand::Rng::with_seed(11);
    let single = ["event=cpu-clock count=3 tags=n=N"];
    let several = [
        "event=wall count=- tags=n=N;unit=ns",
        "count=- tags=n=N;k%3D=%3B",
        "event=- count=- tags=n=N",
    ];
    for kinds in [&single[..], &several] {
        let input = records((0..200).map(|n| {
            let mut pick = |choices: &[&'static str]| *rng.choice(choices).unwrap();
            let stack = pick(&[
                "stack=-",
                "stack=a%3Bb;%2D;_Z1fv dsos=/x;-;[kernel]",
                "stack=f;g;f dsos=/app;; addrs=10;~10;2f sources=f.c:1;g.h;:-3",
                "stack=f;g addrs=-;~ sources=-;c:/g.h:7",
            ]);
            let who = pick(&["cpu=0 pid=-1 tid=0", "comm=a%25 category=GC", "pid=5"]);
            let kind = kinds[n % kinds.len()].replace('N', &n.to_string());
            format!("{stack} {who} {kind} value={}", rng.i64(1..1 << 40) * [1, -1][n % 2])
        }));
        let output = sh("pscat-export --format pprof | pscat-import").stdin(&input).stdout();
        assert_eq!(sorted(&output), sorted(&input));
        assert_eq!(cut(&output, &[7])[0], cut(&input, &[7])[0]);
    }
}

#[test]
fn alloc_space_is_shown_as_bytes() {
    let heap = Builder::new("alloc_space/bytes").sample(&[1], &[3 << 20]).finish();
    for summary in [
        "pscat-top",
        "pscat-calls",
        "pscat-report",
        "tee a | cat > b; pscat-diff --base a b",
        "pscat-cat --report",
    ] {
        let shown = sh(format!("pscat-import | {summary}")).stdin(&heap).run().text();
        assert!(shown.contains("3.00MiB"), "{summary}:\n{shown}");
    }
}

#[test]
fn damage_gives_the_sound_samples_and_an_offset() {
    let check = |profile: Vec<u8>, values: &[&str], message: &str| {
        let outcome = sh("pscat-import --from pprof").stdin(profile).run();
        assert_eq!(
            (outcome.status, cut(&util::before_cut(&outcome.text()), &[5]).join(" ")),
            (1, values.join(" "))
        );
        assert_contains(&outcome.stderr, ": byte ");
        assert_contains(&outcome.stderr, message);
    };
    let sound = || {
        let mut profile = Builder::new("cpu/ns");
        profile.sample(&[1], &[5]);
        profile
    };
    check(sound().sample(&[2], &[6]).sample(&[1], &[7]).finish(), &["5", "7"], "location 2 is");
    check(sound().sample(&[1], &[6, 6]).finish(), &["5"], "left out 1 sample");
    check([sound().finish(), packed(&[2 << 3 | 2, 1 << 60])].concat(), &["5"], "past the end");
    check(sound().function(1, "again", "").finish(), &[], "the id 1 is used twice");
    check(sound().fields, &[], "left out 1 sample");
    let mut cut_short =
        sound().function(2, "f", "").location(2, 0, 0, &[[2, 0]]).sample(&[2], &[6]).finish();
    cut_short.pop();
    check(cut_short, &["5"], "left out 1 sample");
}

#[test]
fn the_base_of_a_saved_difference_keeps_its_label() {
    let mut profile = Builder::new("cpu/nanoseconds");
    let label = bytes(3, numbers(&[profile.text("pprof::base"), profile.text("true")]));
    profile.sample(&[1], &[12]);
    profile.push(2, [bytes(1, packed(&[1])), bytes(2, packed(&[-10])), label].concat());
    assert_eq!(profile.import(&[5, 16]), ["12 unit=ns", "-10 pprof::base=true;unit=ns"]);
}

#[test]
fn a_small_file_cannot_take_much_memory() {
    let long = "x".repeat(50_000);
    let mut profile = Builder::new("cpu/ns");
    profile.function(2, &long, "").location(2, 0, 0, &[[2, 0]; 5000]).sample(&[2; 5000], &[1]);
    assert_contains(&sh("pscat-import").stdin(profile.finish()).fails(1), "16 MiB");
    profile.function(3, "f", &long).location(3, 0, 0, &[[3, 1]; 20_000]);
    assert_contains(&sh("pscat-import").stdin(profile.finish()).fails(1), "far more than its size");
}

#[test]
fn mutated_profiles_give_sound_records_or_an_error() {
    let mut rng = fastrand::Rng::with_seed(11);
    for name in ["cpu", "heap"] {
        let whole = std::fs::read(data(&format!("formats/pprof/go-{name}.pprof"))).unwrap();
        let errors = (0..150).filter(|_| {
            let mut bytes = whole.clone();
            (0..rng.usize(1..4)).for_each(|_| bytes[rng.usize(..whole.len())] = rng.u8(..));
            parsers::feed("pprof", &bytes).is_err()
        });
        assert!((10..140).contains(&errors.count()));
    }
}

#[test]
fn the_go_preset_sorts_imported_profiles() {
    let mut profile = Builder::new("delay/nanoseconds");
    let cases = [
        ("runtime._GC", "GC"),
        ("runtime._LostContendedRuntimeLock", "locks"),
        ("runtime.chanrecv1", "channels"),
        ("sync.(*Mutex).Unlock", "locks"),
        ("sync.(*WaitGroup).Wait", "locks"),
    ];
    for (id, (leaf, _)) in (2..).zip(cases) {
        profile.function(id, leaf, "").location(id, 0, 0, &[[id, 0]]).sample(&[id, 1], &[1]);
    }
    let sorted = sh("pscat-import | pscat-cat --preset go").stdin(profile.finish()).stdout();
    assert_eq!(cut(&sorted, &[9]), cases.map(|(_, category)| category));
}

/// What `go tool pprof -raw` says, in a form that does not depend on order, ids or time units.
#[derive(Debug, PartialEq)]
struct Raw {
    /// With their units.
    types: BTreeMap<String, String>,
    main: String,
    /// By type, frames and labels.
    sums: BTreeMap<[String; 3], i64>,
}

fn raw(path: &Path) -> Raw {
    let text = sh(r#"go tool pprof -symbolize=none -raw "$1""#).arg(path).stdout();
    let (_, rest) = text.split_once("Samples:\n").unwrap();
    let (samples, rest) = rest.split_once("Locations\n").unwrap();
    let (locations, mappings) = rest.split_once("Mappings\n").unwrap();
    let file = |id: &str| {
        let line = mappings.lines().find(|line| line.starts_with(&format!("{id}: "))).unwrap();
        line.split(' ').nth(2).unwrap()
    };
    let (mut frames, mut id) = (BTreeMap::<&str, String>::new(), "");
    for mut line in locations.lines() {
        if !line.starts_with("             ") {
            let [number, address, mapping, rest] =
                line.trim_start().splitn(4, ' ').collect::<Vec<_>>()[..]
            else {
                panic!("{line}")
            };
            (id, line) = (number.trim_end_matches(':'), rest);
            frames.insert(id, format!("{address} {}", file(&mapping[2..])));
        }
        // Neither a function's first line nor its system name is kept.
        *frames.get_mut(id).unwrap() += &format!(" {}", line.trim().split(" s=").next().unwrap());
    }
    let (heading, samples) = samples.split_once('\n').unwrap();
    let types: Vec<_> = heading.split(' ').map(|it| it.split_once('/').unwrap()).collect();
    let main = types.iter().find(|(_, unit)| unit.ends_with("[dflt]")).or(types.last()).unwrap().0;
    let (mut sums, mut lines) = (BTreeMap::new(), samples.lines().peekable());
    while let Some(line) = lines.next() {
        let (values, ids) = line.split_once(':').unwrap();
        let stack: Vec<&str> = ids.split_whitespace().map(|id| &*frames[id]).collect();
        let labels: String = std::iter::from_fn(|| lines.next_if(|it| it.contains('['))).collect();
        for ((name, unit), value) in types.iter().zip(values.split_whitespace()) {
            let factor = if unit.starts_with("microseconds") { 1000 } else { 1 };
            *sums.entry([name.to_string(), stack.join("\n"), labels.clone()]).or_default() +=
                factor * value.parse::<i64>().unwrap();
        }
    }
    sums.retain(|_, sum| *sum != 0);
    let plain = |unit: &str| unit.replace("[dflt]", "").replace("micro", "nano");
    let types = types.iter().map(|(name, unit)| (name.to_string(), plain(unit))).collect();
    Raw { types, main: main.into(), sums }
}

/// The self and total weight of each function.
type Costs = BTreeMap<String, [i64; 2]>;

fn costs_by_pprof(path: &Path, event: &str, unit: &str) -> Costs {
    let script =
        r#"go tool pprof -symbolize=none -top -nodefraction 0 -sample_index "$2" -unit "$3" "$1""#;
    let report = sh(script).arg(path).arg(event).arg(unit).run().text();
    let row = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().collect();
        let name = words[5..].join(" ").replace(" (inline)", "").replace(" (partial-inline)", "");
        (name, [0, 3].map(|at| words[at].trim_end_matches(char::is_alphabetic).parse().unwrap()))
    };
    report.lines().skip_while(|line| !line.contains("flat%")).skip(1).map(row).collect()
}

fn costs_by_pscat(path: &Path, flags: &str) -> Costs {
    let script = format!(r#"pscat-import --quiet "$1" | pscat-top -n 0 --format json {flags}"#);
    let rows: Vec<Value> = serde_json::from_str(&sh(script).arg(path).stdout()).unwrap();
    let row = |row: &Value| {
        let name: Vec<&str> = row["symbol"].as_str().unwrap().split_whitespace().collect();
        (name.join(" "), ["self", "total"].map(|column| row[column].as_i64().unwrap()))
    };
    rows.iter().map(row).filter(|(name, costs)| name != "[no stack]" && *costs != [0, 0]).collect()
}

/// Holds our reading of `path`, and its trip back, to pprof's reading of `known`.
fn assert_agrees(path: &Path, known: &Path) {
    let before = raw(known);
    assert!(!before.sums.is_empty(), "{path:?}");
    for (event, unit) in &before.types {
        let is_count = event == "samples" && before.types.len() == 2;
        let flags = if is_count { "--samples".into() } else { format!("--event {event}") };
        assert_eq!(
            costs_by_pscat(path, &flags),
            costs_by_pprof(known, event, unit),
            "{path:?} {event}"
        );
    }
    let trip =
        sh(r#"pscat-import --quiet "$1" | pscat-export --format pprof > trip"#).arg(path).run();
    let after = raw(&trip.dir.path().join("trip"));
    // CPU time is the main event of any records that have it.
    let main = if before.types.contains_key("cpu") { "cpu" } else { &before.main };
    assert_eq!((&before.types, main), (&after.types, &*after.main), "{path:?}");
    assert_eq!(before.sums.iter().zip(&after.sums).find(|(a, b)| a != b), None, "{path:?}");
    assert_eq!(before.sums.len(), after.sums.len(), "{path:?}");
}

#[test]
#[ignore = "needs go"]
fn go_tool_pprof_agrees_on_profiles_of_real_go() {
    let script = r#"cp "$DATA"/producers/profiles.go .; go run profiles.go; mkdir old; mv ./*.pprof old
        { echo; cat "$DATA"/producers/profiles.go; } > profiles.go; go run profiles.go"#;
    let made = sh(script).run();
    assert_eq!(made.status, 0, "{}", made.stderr);
    for path in files(made.dir.path(), ".pprof") {
        assert_agrees(&path, &path);
    }
    // The blank line has moved every function, and none of them is new for that.
    let script = r#"cd "$1"; pscat-import old/block.pprof > old.rec
        pscat-import block.pprof | pscat-diff --event delay --total --format tsv --base old.rec"#;
    let changes = sh(script).arg(made.dir.path()).run().text();
    let own: Vec<&str> = changes.lines().filter(|row| row.contains("main.contend")).collect();
    assert!(own.len() == 2 && !own.concat().contains("new"), "{changes}");
}

#[test]
#[ignore = "needs go and the public data"]
fn go_tool_pprof_agrees_on_the_public_data() {
    let scratch = tempfile::tempdir().unwrap();
    for path in files(public("pprof"), "").iter().filter(|path| !path.ends_with("README.md")) {
        if !path.ends_with("pyroscope--dotnet-pprof-3.pb.gz") {
            assert_agrees(path, path);
            continue;
        }
        // pprof refuses this one until its functions are given ids.
        let (_, warning) = sh(r#"pscat-import "$1""#).arg(path).warns();
        assert_contains(&warning, "its functions have no ids");
        let (original, mut mended, mut ids) = (std::fs::read(path).unwrap(), Vec::new(), 1..);
        for field in protobuf::fields(&original).map(Result::unwrap) {
            mended.extend(match (field.number as i64, field.value) {
                (5, FieldValue::Bytes(rest)) => {
                    bytes(5, [&number(1, ids.next().unwrap()), rest].concat())
                }
                (field, FieldValue::Bytes(value)) => bytes(field, value),
                (field, FieldValue::Number(value)) => number(field, value.cast_signed()),
                (_, FieldValue::Fixed) => unreachable!(),
            });
        }
        std::fs::write(scratch.path().join("mended"), mended).unwrap();
        assert_agrees(path, &scratch.path().join("mended"));
    }
}
