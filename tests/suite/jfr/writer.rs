//! Writes chunks in the shapes that the JDK at hand does not.

pub const START: u64 = 1_700_000_000_000_000_000;

/// A type's id is 2 plus its place here. `*` marks a key of a pool, and `[` an array.
const TYPES: &[(&str, &str)] = &[
    ("long", ""),
    ("boolean", ""),
    ("java.lang.String", ""),
    ("Symbol", "string=java.lang.String"),
    ("Class", "name=*Symbol"),
    ("Method", "type=*Class name=*Symbol descriptor=*Symbol"),
    ("FrameType", "description=java.lang.String"),
    ("State", "name=java.lang.String"),
    ("Frame", "method=*Method lineNumber=long type=*FrameType"),
    ("Stack", "truncated=boolean frames=[Frame"),
    ("Thread", "osName=java.lang.String osThreadId=long javaName=java.lang.String"),
    ("Endless", "next=Endless"),
    ("jdk.ActiveRecording", "startTime=long"),
    ("jdk.ActiveSetting", "startTime=long id=long name=java.lang.String value=java.lang.String"),
    ("jdk.JVMInformation", "pid=long jvmVersion=java.lang.String"),
    ("jdk.DataLoss", "amount=long"),
    ("jdk.CPUTimeSamplesLost", "lostSamples=long"),
    ("profiler.LiveObject", "startTime=long"),
    ("jdk.ExecutionSample", "startTime=long sampledThread=*Thread stackTrace=*Stack state=*State"),
    ("jdk.NativeMethodSample", "startTime=long sampledThread=*Thread stackTrace=*Stack"),
    ("jdk.CPUTimeSample", "startTime=long stackTrace=*Stack samplingPeriod=long"),
    ("profiler.WallClockSample", "stackTrace=*Stack state=*State samples=long"),
    (
        "jdk.ObjectAllocationSample",
        "startTime=long eventThread=*Thread stackTrace=*Stack objectClass=*Class weight=long",
    ),
    ("jdk.ObjectAllocationInNewTLAB", "stackTrace=*Stack allocationSize=long tlabSize=long"),
    ("jdk.ObjectAllocationOutsideTLAB", "stackTrace=*Stack allocationSize=long"),
    ("jdk.JavaMonitorEnter", "duration=long stackTrace=*Stack monitorClass=*Class"),
    ("jdk.ThreadPark", "duration=long stackTrace=*Stack parkedClass=*Class"),
    ("profiler.Malloc", "stackTrace=*Stack size=long"),
    ("jdk.ThreadStart", "thread=*Thread parentThread=*Thread"),
    ("com.oracle.jdk.ExecutionSample", "startTime=long sampledThread=*Thread stackTrace=*Stack"),
];

/// The keys of the stacks that every chunk has.
pub const JAVA: u64 = u64::MAX - 5;
pub const NATIVE: u64 = 2;
pub const TRUNCATED: u64 = 3;

/// The key of a virtual thread. That of the main thread is 1.
pub const VIRTUAL: u64 = 2;

/// One chunk, with a clock that ticks every 2 ns. Its metadata comes first and its constants last.
#[derive(Clone)]
pub struct ChunkWriter {
    pub start: u64,
    events: Vec<u8>,
}

fn id(name: &str) -> u64 {
    TYPES.iter().position(|(known, _)| *known == name).expect(name) as u64 + 2
}

pub fn varints(numbers: &[u64]) -> Vec<u8> {
    let mut out = Vec::new();
    for &(mut number) in numbers {
        for _ in 0..8 {
            if number >= 0x80 {
                out.push(number as u8 | 0x80);
                number >>= 7;
            }
        }
        out.push(number as u8);
    }
    out
}

fn utf8(text: &str) -> Vec<u8> {
    [&varints(&[3, text.len() as u64]), text.as_bytes()].concat()
}

/// The size is padded to four bytes, as recorders do.
fn event(type_id: u64, body: &[u8]) -> Vec<u8> {
    let rest = [&varints(&[type_id]), body].concat();
    let size = rest.len() + 4;
    let padded = [0, 7, 14].map(|shift| (size >> shift) as u8 | 0x80);
    [&padded[..], &[(size >> 21) as u8], &rest].concat()
}

fn metadata() -> Vec<u8> {
    let (mut strings, mut tree) = (Vec::new(), Vec::new());
    let mut element = |name: &str, attributes: &[[&str; 2]], children: usize| {
        let mut index = |text: &str| {
            let known = strings.iter().position(|known| known == text);
            known.unwrap_or_else(|| (strings.len(), strings.push(text.to_string())).0) as u64
        };
        tree.extend([index(name), attributes.len() as u64]);
        tree.extend(attributes.as_flattened().iter().map(|text| index(text)));
        tree.push(children as u64);
    };
    element("root", &[], 2);
    element("metadata", &[], TYPES.len());
    for (name, fields) in TYPES {
        let attributes = [["name", name], ["id", &id(name).to_string()]];
        element("class", &attributes, fields.split_whitespace().count());
        for field in fields.split_whitespace() {
            let (name, class) = field.split_once('=').unwrap();
            let class_id = id(class.trim_start_matches(['*', '['])).to_string();
            let mut attributes = vec![["name", name], ["class", &class_id]];
            attributes.extend(class.starts_with('*').then_some(["constantPool", "true"]));
            attributes.extend(class.starts_with('[').then_some(["dimension", "1"]));
            element("field", &attributes, 0);
        }
    }
    element("region", &[], 0);
    let mut body = varints(&[0, 0, 0, strings.len() as u64]);
    body.extend(strings.iter().flat_map(|text| utf8(text)));
    event(0, &[body, varints(&tree)].concat())
}

/// Each constant is a pool of its own, so every type's pool comes several times.
fn checkpoint(constants: &[(&str, u64, Vec<u8>)]) -> Vec<u8> {
    let mut body = varints(&[0, 0, 0, 1, constants.len() as u64]);
    for (name, key, value) in constants {
        body.extend(varints(&[id(name), 1, *key]));
        body.extend(value);
    }
    event(1, &body)
}

fn usual_constants() -> Vec<u8> {
    let chars: Vec<u64> = "r\u{1d538}n".encode_utf16().map(u64::from).collect();
    checkpoint(&[
        ("java.lang.String", 9, utf8("java/util/HashMap$Node")),
        ("java.lang.String", 10, utf8("5 ms")),
        ("Symbol", 1, varints(&[2, 9])),
        ("Symbol", 2, utf8("get")),
        ("Symbol", 3, b"\x05\x03\xc4pp".to_vec()),
        ("Symbol", 4, [varints(&[4, 4]), varints(&chars)].concat()),
        ("Symbol", 5, utf8("()V")),
        ("Symbol", 6, utf8("()L;")),
        ("Symbol", 7, utf8("libc.so.6")),
        ("Symbol", 8, utf8("read")),
        ("Symbol", 9, vec![1]),
        ("Symbol", 10, utf8("vfs_read")),
        ("Symbol", 11, utf8("[[I")),
        ("Class", 1, varints(&[1])),
        ("Class", 2, varints(&[3])),
        ("Class", 3, varints(&[7])),
        ("Class", 4, varints(&[9])),
        ("Class", 5, varints(&[11])),
        ("Method", 1, varints(&[1, 2, 5])),
        ("Method", 1 << 32 | 1, varints(&[2, 4, 5])),
        ("Method", 3, varints(&[3, 8, 6])),
        ("Method", 4, varints(&[4, 10, 6])),
        ("FrameType", 0, utf8("Interpreted")),
        ("FrameType", 1, utf8("Inlined")),
        ("FrameType", 2, utf8("Native")),
        ("FrameType", 3, utf8("Kernel")),
        ("State", 0, utf8("STATE_DEFAULT")),
        ("State", 1, utf8("STATE_SLEEPING")),
        ("Thread", 1, [utf8("os"), varints(&[77]), utf8("main")].concat()),
        ("Thread", VIRTUAL, [utf8(""), varints(&[0]), utf8("virtual")].concat()),
        ("Stack", JAVA, varints(&[0, 2, 1, 556, 1, 1 << 32 | 1, u32::MAX.into(), 0])),
        ("Stack", NATIVE, varints(&[0, 3, 4, 0, 3, 3, 0, 2, 1, 7, 0])),
        ("Stack", TRUNCATED, varints(&[1, 1, 1, 556, 0])),
    ])
}

impl ChunkWriter {
    pub fn new() -> ChunkWriter {
        ChunkWriter { start: START, events: Vec::new() }
    }

    pub fn event(mut self, name: &str, fields: &[u64]) -> ChunkWriter {
        self.events.extend(event(id(name), &varints(fields)));
        self
    }

    pub fn raw(mut self, bytes: &[u8]) -> ChunkWriter {
        self.events.extend(bytes);
        self
    }

    pub fn constant(self, name: &str, key: u64, value: &[u64]) -> ChunkWriter {
        self.raw(&checkpoint(&[(name, key, varints(value))]))
    }

    /// `name=value` for `jdk.ExecutionSample`, or for the type that async-profiler gives it to.
    pub fn setting(self, ticks: u64, setting: &str) -> ChunkWriter {
        let (name, value) = setting.split_once('=').unwrap();
        let of = match name {
            "event" | "jstackdepth" => "jdk.ActiveRecording",
            "nativemem" => "profiler.Malloc",
            "lock" => "jdk.JavaMonitorEnter",
            "alloc" => "jdk.ObjectAllocationInNewTLAB",
            _ => "jdk.ExecutionSample",
        };
        let value = if value == "5 ms" { varints(&[2, 10]) } else { utf8(value) };
        let body = [varints(&[ticks, id(of)]), utf8(name), value].concat();
        self.raw(&event(id("jdk.ActiveSetting"), &body))
    }

    pub fn jvm(self, pid: u64, version: &str) -> ChunkWriter {
        self.raw(&event(id("jdk.JVMInformation"), &[varints(&[pid]), utf8(version)].concat()))
    }

    /// A `jdk.ExecutionSample` of the main thread.
    pub fn sample(self, ticks: u64, stack: u64) -> ChunkWriter {
        self.event("jdk.ExecutionSample", &[ticks, 1, stack, 0])
    }

    /// The chunk, which lasts a second.
    pub fn finish(self) -> Vec<u8> {
        let (metadata, constants) = (metadata(), usual_constants());
        let last = (68 + metadata.len() + self.events.len()) as u64;
        let size = last + constants.len() as u64;
        let header = [size, last, 68, self.start, 1_000_000_000, 0, 500_000_000];
        let header = header.map(u64::to_be_bytes).concat();
        [b"FLR\0\0\x02\0\x01", &header[..], b"\0\0\0\x01", &metadata, &self.events, &constants]
            .concat()
    }
}
