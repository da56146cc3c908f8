//! Turns the stacks, threads and classes of a chunk's pools into the text of records, once each.

use foldhash::HashMap;

use super::metadata::{FieldValue, Object, Reference};
use super::names;
use super::pools::Pools;
use crate::io::{Error, LIMIT, Result};
use crate::record::marker::TRUNCATED;
use crate::record::{Frame, Stack, Tags, Text, TextBuf, number};

/// When the text that is kept outgrows this, it is dropped and made again as needed.
const CACHE_SIZE: usize = 8 << 20;

pub struct StackTraces<'a> {
    pools: &'a Pools,
    /// async-profiler does not flag a truncated stack, but says at what depth it stops.
    depth_limit: Option<usize>,
    traces: HashMap<Reference, Trace>,
    methods: HashMap<Reference, Option<Method>>,
    threads: HashMap<Reference, JavaThread>,
    class_tags: HashMap<Reference, Tags>,
    /// Whether a type of frame is that of an inlined one.
    is_inlined: HashMap<Reference, bool>,
    /// The bytes of text in the tables above.
    size: usize,
}

#[derive(Default)]
pub struct Trace {
    pub stack: Stack,
    pub is_truncated: bool,
    /// Whether the pools lack the stack, or one of its methods.
    pub has_gaps: bool,
}

#[derive(Default)]
pub struct JavaThread {
    pub name: TextBuf,
    pub tid: Option<i64>,
}

#[derive(Default)]
struct Method {
    symbol: TextBuf,
    dso: TextBuf,
    /// Absent for native code.
    source: TextBuf,
}

#[derive(Default)]
struct RawFrame {
    method: Reference,
    frame_type: Reference,
    line: i32,
}

impl<'a> StackTraces<'a> {
    pub fn new(pools: &'a Pools, depth_limit: Option<usize>) -> StackTraces<'a> {
        StackTraces {
            pools,
            depth_limit,
            traces: HashMap::default(),
            methods: HashMap::default(),
            threads: HashMap::default(),
            class_tags: HashMap::default(),
            is_inlined: HashMap::default(),
            size: 0,
        }
    }

    pub fn thread(&mut self, reference: Reference) -> &JavaThread {
        self.threads.entry(reference).or_insert_with(|| {
            let Some(thread) = self.pools.object(reference) else { return JavaThread::default() };
            let name = |field| self.pools.text(thread.get(field)).filter(|name| !name.is_empty());
            let name = name("javaName").or_else(|| name("osName")).unwrap_or_default();
            self.size += name.len();
            // A virtual thread has no id in the system.
            let tid = Some(thread.get("osThreadId").number()).filter(|&tid| tid > 0);
            JavaThread { name: TextBuf::new(name), tid }
        })
    }

    /// The tag that names a class; none for null.
    pub fn class_tag(&mut self, reference: Reference) -> &Tags {
        self.class_tags.entry(reference).or_insert_with(|| {
            let mut tags = Tags::default();
            let name = self.pools.object(reference).and_then(|it| self.pools.text(it.get("name")));
            if let Some(name) = name.filter(|name| !name.is_empty()) {
                self.size += name.len();
                tags.push("class", names::class(&name));
            }
            tags
        })
    }

    pub fn trace(&mut self, reference: Reference) -> Result<&mut Trace> {
        if self.size > CACHE_SIZE {
            *self = StackTraces::new(self.pools, self.depth_limit);
        }
        if !self.traces.contains_key(&reference) {
            let trace = match self.pools.object(reference) {
                Some(object) => self.build(object)?,
                None => Trace { has_gaps: reference.key != 0, ..Trace::default() },
            };
            self.size += size_of::<Trace>() + trace.stack.size();
            self.traces.insert(reference, trace);
        }
        Ok(self.traces.entry(reference).or_default())
    }

    fn build(&mut self, object: Object<'_>) -> Result<Trace> {
        let (pools, frames) = (self.pools, raw_frames(object)?);
        let is_truncated = object.get("truncated").number() != 0
            || self.depth_limit.is_some_and(|limit| frames.len() >= limit);
        let mut trace = Trace { is_truncated, ..Trace::default() };
        if is_truncated {
            trace.stack.push(Frame { symbol: TRUNCATED, ..Frame::default() });
        }
        let mut source = Vec::new();
        for frame in frames.iter().rev() {
            let frame_type = || pools.text(FieldValue::Constant(frame.frame_type));
            let inlined = *(self.is_inlined.entry(frame.frame_type))
                .or_insert_with(|| frame_type().as_deref() == Some(b"Inlined"));
            let method = self.methods.entry(frame.method).or_insert_with(|| {
                let method = Method::new(pools, frame.method, &frame_type().unwrap_or_default())?;
                self.size += method.size();
                Some(method)
            });
            let Some(method) = method else {
                trace.has_gaps = true;
                trace.stack.push(Frame::default());
                continue;
            };
            source.clear();
            if frame.line > 0 && !method.source.as_text().is_empty() {
                source.extend_from_slice(method.source.as_text().as_encoded());
                source.push(b':');
                number::push(&mut source, frame.line);
            }
            trace.stack.push(Frame {
                symbol: method.symbol.as_text(),
                dso: method.dso.as_text(),
                source: Text::from_encoded(&source),
                inlined,
                ..Frame::default()
            });
            if trace.stack.size().max(self.size) > CACHE_SIZE + LIMIT {
                return Err(too_large());
            }
        }
        Ok(trace)
    }
}

/// The frames of a stack, leaf first.
fn raw_frames(trace: Object<'_>) -> Result<Vec<RawFrame>> {
    let array = trace.find("frames").filter(|(field, _)| field.is_array);
    let Some((array, mut bytes)) = array else { return Ok(Vec::new()) };
    let fields = trace.metadata.get(array.type_id).map_or(&[][..], |frame| &frame.fields);
    let read_frame = |bytes: &mut _| {
        let mut frame = RawFrame::default();
        for field in fields {
            let value = trace.metadata.read_field(field, bytes)?;
            match &field.name[..] {
                b"method" => frame.method = value.reference(),
                b"type" => frame.frame_type = value.reference(),
                b"lineNumber" => frame.line = value.number() as i32,
                _ => {}
            }
        }
        Ok(frame)
    };
    // Each frame takes two bytes of a record at least.
    let len = Some(bytes.count()?).filter(|&len| len <= LIMIT / 2).ok_or_else(too_large)?;
    (0..len).map(|_| read_frame(&mut bytes)).collect()
}

fn too_large() -> Error {
    Error::unreadable("a stack is over the limit of 16 MiB as a record")
}

impl Method {
    /// `None` if the pools lack a part of its name.
    fn new(pools: &Pools, reference: Reference, frame_type: &[u8]) -> Option<Method> {
        let method = pools.object(reference)?;
        let name = pools.text(method.get("name"))?;
        let class = pools.follow(method, "type")?;
        let class_name = pools.text(class.get("name"))?;
        // async-profiler gives native code a descriptor that no Java method can have, and its
        // library for a class.
        let is_native = pools.text(method.get("descriptor")).is_some_and(|it| it.ends_with(b")L;"));
        if is_native || class_name.is_empty() || matches!(frame_type, b"C++" | b"Kernel") {
            let dso = if frame_type == b"Kernel" { b"[kernel.kallsyms]" } else { &class_name[..] };
            let (symbol, dso) = (TextBuf::new(name), TextBuf::new(dso));
            return Some(Method { symbol, dso, ..Method::default() });
        }
        let module = pools.follow(class, "package").and_then(|it| pools.follow(it, "module"));
        let module = module.and_then(|module| pools.text(module.get("name")));
        Some(Method {
            symbol: TextBuf::new([&names::class(&class_name)[..], b".", &name].concat()),
            dso: TextBuf::new(module.unwrap_or_default()),
            source: TextBuf::new(names::source(names::without_serial_numbers(&class_name))),
        })
    }

    fn size(&self) -> usize {
        [&self.symbol, &self.dso, &self.source]
            .iter()
            .map(|it| it.as_text().as_encoded().len())
            .sum()
    }
}
