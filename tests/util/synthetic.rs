//! Makes recordings of things that are hard to make a real machine do.

// Each test file uses its own part of this.

pub const KERNEL: u64 = 128u64.wrapping_neg();
pub const USER: u64 = 512u64.wrapping_neg();

/// `IP | TID | TIME | CALLCHAIN | PERIOD`
const SAMPLE_TYPE: u64 = 0x127;
const SAMPLE_ID_ALL: u64 = 1 << 18;

pub fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

fn padded(name: &str) -> Vec<u8> {
    let mut bytes = name.as_bytes().to_vec();
    bytes.resize(name.len() / 8 * 8 + 8, 0);
    bytes
}

/// A perf.data stream with one event, `cpu-clock`. Each record is a nanosecond after the last.
#[derive(Clone)]
pub struct PerfData {
    attr: Vec<u8>,
    pub records: Vec<u8>,
    pub time: u64,
}

impl PerfData {
    pub fn new() -> PerfData {
        PerfData::with(0, 0)
    }

    /// With more bits of `sample_type`, whose fields go in the `tail` of [`PerfData::sample_with`].
    pub fn with(sample_type: u64, user_registers: u64) -> PerfData {
        let start = [pair(1, 96), 0, 1, SAMPLE_TYPE | sample_type, 0, SAMPLE_ID_ALL];
        let attr = [words(&start), words(&[0, 0, 0, 0, user_registers, 0])].concat();
        PerfData { attr, records: Vec::new(), time: 0 }
    }

    /// With another event, by its type and config.
    pub fn of_event(mut self, kind: u32, config: u64) -> PerfData {
        self.attr[..16].copy_from_slice(&words(&[pair(kind, 96), config]));
        self
    }

    /// As `perf record -c PERIOD` makes it.
    pub fn with_period(mut self, period: u64) -> PerfData {
        self.attr[16..24].copy_from_slice(&period.to_le_bytes());
        self
    }

    /// As simpleperf makes it when it unwinds the stacks itself.
    pub fn with_unwound_chains(mut self) -> PerfData {
        self.attr[42] |= 1 << 6;
        self
    }

    /// As `perf record -k mono` makes it.
    pub fn with_monotonic_times(mut self) -> PerfData {
        self.attr[43] |= 2;
        self.attr[92] = 1;
        self
    }

    /// Maps a page of code from the file with this device, inode and generation.
    pub fn map_inode(
        &mut self,
        pid: u32,
        start: u64,
        inode: [u64; 3],
        name: &str,
    ) -> &mut PerfData {
        let fields = [&[pair(pid, pid), start, 0x1000, 0], &inode[..], &[5]].concat();
        self.timed(10, 2, &fields, name)
    }

    pub fn record(&mut self, kind: u32, misc: u16, body: &[u8]) -> &mut PerfData {
        let size = u16::try_from(8 + body.len()).unwrap();
        self.records.extend(words(&[pair(kind, u32::from(misc) | u32::from(size) << 16)]));
        self.records.extend(body);
        self
    }

    /// A record of the kernel's, which ends with a pid and a time.
    pub fn timed(&mut self, kind: u32, misc: u16, fields: &[u64], name: &str) -> &mut PerfData {
        self.time += 1;
        let name = if name.is_empty() { Vec::new() } else { padded(name) };
        self.record(kind, misc, &[words(fields), name, words(&[0, self.time])].concat())
    }

    pub fn map(
        &mut self,
        pid: u32,
        start: u64,
        len: u64,
        offset: u64,
        name: &str,
    ) -> &mut PerfData {
        let mode = if pid == u32::MAX { 1 } else { 2 };
        self.timed(1, mode, &[pair(pid, pid), start, len, offset], name)
    }

    pub fn comm(&mut self, pid: u32, tid: u32, name: &str) -> &mut PerfData {
        self.timed(3, 0, &[pair(pid, tid)], name)
    }

    pub fn exec(&mut self, pid: u32, name: &str) -> &mut PerfData {
        self.timed(3, 0x2000, &[pair(pid, pid)], name)
    }

    pub fn fork(&mut self, parent: u32, pid: u32, tid: u32) -> &mut PerfData {
        self.timed(7, 0, &[pair(pid, parent), pair(tid, parent), 0], "")
    }

    pub fn exit(&mut self, pid: u32, tid: u32) -> &mut PerfData {
        self.timed(4, 0, &[pair(pid, 1), pair(tid, 1), 0], "")
    }

    pub fn end_round(&mut self) -> &mut PerfData {
        self.record(68, 0, &[])
    }

    /// A string of the header: 4 is the kernel's release and 6 the architecture.
    pub fn feature(&mut self, number: u64, text: &str) -> &mut PerfData {
        let len = (padded(text).len() as u32).to_le_bytes().to_vec();
        self.record(80, 0, &[words(&[number]), len, padded(text)].concat())
    }

    pub fn build_id(&mut self, name: &str, id: [u8; 20]) -> &mut PerfData {
        self.record(67, 2, &[&[0; 4][..], &id, &[0; 4], &padded(name)].concat())
    }

    /// A sample of weight 1 in a process's main thread. The chain is leaf first.
    pub fn sample(&mut self, pid: u32, chain: &[u64]) -> &mut PerfData {
        self.sample_with(pid, pid, 1, chain, &[])
    }

    pub fn sample_with(
        &mut self,
        pid: u32,
        tid: u32,
        period: u64,
        chain: &[u64],
        tail: &[u64],
    ) -> &mut PerfData {
        self.time += 1;
        let head = [0, pair(pid, tid), self.time, period, chain.len() as u64];
        let mode = if chain.first() == Some(&KERNEL) { 1 } else { 2 };
        self.record(9, mode, &words(&[&head, chain, tail].concat()))
    }

    /// As `perf record -o -` writes it.
    pub fn pipe(&self) -> Vec<u8> {
        let mut start = PerfData::new();
        start.record(64, 0, &self.attr);
        [b"PERFILE2".to_vec(), words(&[16]), start.records, self.records.clone()].concat()
    }

    /// As a file, in which the records start at byte 216.
    pub fn file(&self) -> Vec<u8> {
        let header = words(&[104, 112, 104, 112, 216, self.records.len() as u64, 0, 0, 0, 0, 0, 0]);
        [&b"PERFILE2"[..], &header, &self.attr, &[0; 16], &self.records].concat()
    }

    /// As a file with these sections of the header, in the order of their numbers.
    pub fn file_with(&self, sections: &[(u64, &[u8])]) -> Vec<u8> {
        let mut file = self.file();
        let mut at = file.len() + 16 * sections.len();
        for (number, bytes) in sections {
            file[72 + *number as usize / 8] |= 1 << (number % 8);
            file.extend(words(&[at as u64, bytes.len() as u64]));
            at += bytes.len();
        }
        file.extend(sections.iter().flat_map(|(_, bytes)| *bytes));
        file
    }
}

/// A protobuf message.
#[derive(Clone, Default)]
pub struct Proto(pub Vec<u8>);

impl Proto {
    /// A message of numbers alone, given with their tags.
    pub fn of(fields: &[(u64, u64)]) -> Proto {
        fields.iter().fold(Proto::default(), |message, &(tag, value)| message.number(tag, value))
    }

    /// The start of a record whose one event is `cycles`, with a fixed period of 10.
    pub fn record() -> Proto {
        Proto::default().message(1, Proto::default().message(1, Proto::of(&[(1, 0), (4, 10)])))
    }

    pub fn number(self, tag: u64, value: u64) -> Proto {
        self.varint(tag << 3).varint(value)
    }

    pub fn bytes(self, tag: u64, bytes: impl AsRef<[u8]>) -> Proto {
        let mut message = self.varint(tag << 3 | 2).varint(bytes.as_ref().len() as u64);
        message.0.extend(bytes.as_ref());
        message
    }

    pub fn message(self, tag: u64, inner: Proto) -> Proto {
        self.bytes(tag, inner.0)
    }

    /// Adds an event whose `payload` has the field number `tag`.
    pub fn event(self, time: u64, tag: u64, payload: Proto) -> Proto {
        let header = Proto::default().message(1, Proto::of(&[(2, 2)]));
        self.message(2, header.message(tag, payload).number(10, time))
    }

    /// Maps `name` at address 0 in process 7.
    pub fn map(self, time: u64, name: &str) -> Proto {
        self.event(time, 2, Proto::of(&[(1, 7), (3, 0), (4, 1 << 32)]).bytes(6, name))
    }

    pub fn sample(self, time: u64, chain: &[u64]) -> Proto {
        let sample = Proto::of(&[(2, 7), (3, 7), (4, time)]);
        self.event(time, 3, chain.iter().fold(sample, |sample, &entry| sample.number(11, entry)))
    }

    fn varint(mut self, mut value: u64) -> Proto {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }
}
