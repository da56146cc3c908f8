//! The fields of quipper's and perfprofd's messages that are of use here.
//!
//! Names are bytes, since proto2 does not hold strings to UTF-8. Beside each is the start of its
//! MD5 digest, which is all that is left once a record has been stripped for privacy.

use prost::Message;

#[derive(Message)]
pub struct FileAttr {
    #[prost(message, optional, tag = "1")]
    pub attr: Option<Attr>,
    #[prost(uint64, repeated, tag = "2")]
    pub ids: Vec<u64>,
}

#[derive(Message)]
pub struct Attr {
    #[prost(uint32, tag = "1")]
    pub kind: u32,
    #[prost(uint64, tag = "3")]
    pub config: u64,
    #[prost(uint64, tag = "4")]
    pub sample_period: u64,
    #[prost(uint64, tag = "5")]
    pub sample_freq: u64,
    #[prost(bool, tag = "9")]
    pub inherit: bool,
    #[prost(bool, tag = "18")]
    pub freq: bool,
    #[prost(bool, tag = "37")]
    pub exclude_callchain_user: bool,
}

#[derive(Message)]
pub struct EventType {
    #[prost(bytes = "vec", tag = "2")]
    pub name: Vec<u8>,
    #[prost(uint64, optional, tag = "3")]
    pub name_md5: Option<u64>,
}

/// An [`Event`] of which only the time is wanted.
#[derive(Message)]
pub struct Stamp {
    #[prost(uint64, optional, tag = "10")]
    pub timestamp: Option<u64>,
}

#[derive(Message)]
pub struct Event {
    #[prost(message, optional, tag = "1")]
    pub header: Option<Header>,
    #[prost(message, optional, tag = "2")]
    pub mmap: Option<Mmap>,
    #[prost(message, optional, tag = "3")]
    pub sample: Option<Sample>,
    #[prost(message, optional, tag = "4")]
    pub comm: Option<Comm>,
    #[prost(message, optional, tag = "5")]
    pub fork: Option<Task>,
    #[prost(message, optional, tag = "6")]
    pub lost: Option<Lost>,
    #[prost(message, optional, tag = "7")]
    pub throttle: Option<Throttle>,
    #[prost(message, optional, tag = "9")]
    pub exit: Option<Task>,
    #[prost(uint64, optional, tag = "10")]
    pub timestamp: Option<u64>,
    #[prost(message, optional, tag = "14")]
    pub lost_samples: Option<LostSamples>,
}

#[derive(Message)]
pub struct Header {
    #[prost(uint32, tag = "1")]
    pub kind: u32,
    #[prost(uint32, tag = "2")]
    pub misc: u32,
}

#[derive(Message)]
pub struct Sample {
    #[prost(uint64, optional, tag = "1")]
    pub ip: Option<u64>,
    #[prost(uint32, optional, tag = "2")]
    pub pid: Option<u32>,
    #[prost(uint32, optional, tag = "3")]
    pub tid: Option<u32>,
    #[prost(uint64, optional, tag = "4")]
    pub time: Option<u64>,
    #[prost(uint64, optional, tag = "6")]
    pub id: Option<u64>,
    #[prost(uint64, optional, tag = "8")]
    pub period: Option<u64>,
    #[prost(uint32, optional, tag = "9")]
    pub cpu: Option<u32>,
    #[prost(uint64, repeated, tag = "11")]
    pub callchain: Vec<u64>,
    #[prost(message, optional, tag = "18")]
    pub read_info: Option<ReadInfo>,
}

#[derive(Message)]
pub struct ReadInfo {
    #[prost(message, repeated, tag = "3")]
    pub values: Vec<ReadValue>,
}

#[derive(Message)]
pub struct ReadValue {
    #[prost(uint64, tag = "1")]
    pub value: u64,
    #[prost(uint64, tag = "2")]
    pub id: u64,
}

#[derive(Message)]
pub struct Mmap {
    #[prost(uint32, tag = "1")]
    pub pid: u32,
    #[prost(uint64, tag = "3")]
    pub start: u64,
    #[prost(uint64, tag = "4")]
    pub len: u64,
    #[prost(uint64, tag = "5")]
    pub pgoff: u64,
    #[prost(bytes = "vec", tag = "6")]
    pub name: Vec<u8>,
    #[prost(uint64, optional, tag = "7")]
    pub name_md5: Option<u64>,
    /// In hexadecimal.
    #[prost(bytes = "vec", tag = "17")]
    pub build_id: Vec<u8>,
}

#[derive(Message)]
pub struct Comm {
    #[prost(uint32, tag = "1")]
    pub pid: u32,
    #[prost(uint32, tag = "2")]
    pub tid: u32,
    #[prost(bytes = "vec", tag = "3")]
    pub name: Vec<u8>,
    #[prost(uint64, optional, tag = "4")]
    pub name_md5: Option<u64>,
}

#[derive(Message)]
pub struct Task {
    #[prost(uint32, tag = "1")]
    pub pid: u32,
    #[prost(uint32, tag = "2")]
    pub ppid: u32,
    #[prost(uint32, tag = "3")]
    pub tid: u32,
    #[prost(uint32, tag = "4")]
    pub ptid: u32,
}

#[derive(Message)]
pub struct Lost {
    #[prost(uint64, tag = "2")]
    pub count: u64,
    #[prost(message, optional, tag = "3")]
    pub origin: Option<SampleInfo>,
}

#[derive(Message)]
pub struct LostSamples {
    #[prost(uint64, tag = "1")]
    pub count: u64,
    #[prost(message, optional, tag = "2")]
    pub origin: Option<SampleInfo>,
}

#[derive(Message)]
pub struct Throttle {
    #[prost(uint64, tag = "1")]
    pub time: u64,
    #[prost(uint64, tag = "2")]
    pub id: u64,
    #[prost(uint64, tag = "3")]
    pub stream: u64,
    #[prost(message, optional, tag = "4")]
    pub origin: Option<SampleInfo>,
}

/// When and where an event other than a sample happened.
#[derive(Message)]
pub struct SampleInfo {
    #[prost(uint32, optional, tag = "1")]
    pub pid: Option<u32>,
    #[prost(uint32, optional, tag = "2")]
    pub tid: Option<u32>,
    #[prost(uint64, optional, tag = "3")]
    pub time: Option<u64>,
    #[prost(uint32, optional, tag = "5")]
    pub cpu: Option<u32>,
}

#[derive(Message)]
pub struct BuildId {
    #[prost(uint32, tag = "1")]
    pub misc: u32,
    #[prost(bytes = "vec", tag = "3")]
    pub hash: Vec<u8>,
    #[prost(bytes = "vec", tag = "4")]
    pub name: Vec<u8>,
    #[prost(uint64, optional, tag = "5")]
    pub name_md5: Option<u64>,
}

#[derive(Message)]
pub struct Stats {
    #[prost(uint64, optional, tag = "1")]
    pub events_read: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    pub samples: Option<u64>,
    #[prost(uint64, optional, tag = "3")]
    pub mmaps: Option<u64>,
    #[prost(uint64, optional, tag = "4")]
    pub forks: Option<u64>,
    #[prost(uint64, optional, tag = "5")]
    pub exits: Option<u64>,
    #[prost(uint64, optional, tag = "6")]
    pub samples_mapped: Option<u64>,
    #[prost(uint64, optional, tag = "7")]
    pub did_remap: Option<u64>,
}

#[derive(Message)]
pub struct StringMetadata {
    #[prost(message, optional, tag = "4")]
    pub architecture: Option<StringValue>,
}

#[derive(Message)]
pub struct StringValue {
    #[prost(bytes = "vec", tag = "1")]
    pub value: Vec<u8>,
}

#[derive(Message)]
pub struct SymbolInfo {
    #[prost(bytes = "vec", tag = "1")]
    pub name: Vec<u8>,
    #[prost(uint64, optional, tag = "2")]
    pub name_md5: Option<u64>,
    #[prost(message, repeated, tag = "4")]
    pub symbols: Vec<Symbol>,
}

#[derive(Message)]
pub struct Symbol {
    #[prost(bytes = "vec", tag = "1")]
    pub name: Vec<u8>,
    #[prost(uint64, optional, tag = "2")]
    pub name_md5: Option<u64>,
    /// An offset in the file.
    #[prost(uint64, tag = "3")]
    pub start: u64,
    #[prost(uint64, tag = "4")]
    pub size: u64,
}
