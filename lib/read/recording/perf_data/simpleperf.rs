//! What Android's simpleperf adds to a perf.data file: the symbols that were sampled, the names of
//! its events, and records of its own. Its `record_file_format.h` describes them.

use std::sync::Arc;

use bstr::ByteSlice;
use prost::Message;

use super::fields::Fields;
use super::record::{HEADER, RawRecord};
use super::tracing;
use crate::io::LIMIT;
use crate::read::recording::counters::Counters;
use crate::read::recording::dso::{Host, KERNEL, SymbolBase};
use crate::record::number;

// Sections of the header.
pub const FILES: u64 = 128;
pub const META_INFO: u64 = 129;
pub const FILES_AS_PROTOBUF: u64 = 132;

// Records.
const SPLIT: u32 = 32772;
const SPLIT_END: u32 = 32773;
const EVENT_IDS: u32 = 32774;
const TRACING_DATA: u32 = 32777;

// Kinds of file. The others have their symbols at offsets in the file.
const KERNEL_FILE: u32 = 0;
const MODULE: u32 = 1;
const ELF: u32 = 2;
const SYMBOL_MAP: u32 = 4;

#[derive(Message)]
struct SampledFile {
    #[prost(bytes = "vec", tag = "1")]
    path: Vec<u8>,
    #[prost(uint32, tag = "2")]
    kind: u32,
    /// The address that its code was linked to start at.
    #[prost(uint64, tag = "3")]
    code_address: u64,
    #[prost(message, repeated, tag = "4")]
    symbols: Vec<SampledSymbol>,
    #[prost(message, optional, tag = "6")]
    in_file: Option<CodeOffset>,
    #[prost(message, optional, tag = "7")]
    in_module: Option<CodeOffset>,
}

#[derive(Message)]
struct SampledSymbol {
    #[prost(uint64, tag = "1")]
    address: u64,
    #[prost(uint32, tag = "2")]
    len: u32,
    #[prost(bytes = "vec", tag = "3")]
    name: Vec<u8>,
}

/// Where the code starts in a file, or in a module's map.
#[derive(Message)]
struct CodeOffset {
    #[prost(uint64, tag = "1")]
    offset: u64,
}

/// Takes in the section [`FILES`] or [`FILES_AS_PROTOBUF`].
pub fn add_files(section: u64, bytes: &[u8], host: &mut Host) -> Option<()> {
    let mut fields = Fields(bytes);
    while !fields.0.is_empty() {
        let entry = fields.u32().and_then(|len| fields.bytes(len.into()))?;
        let file = match section {
            FILES => SampledFile::parse(entry)?,
            _ => SampledFile::decode(entry).ok()?,
        };
        file.add_to(host);
    }
    Some(())
}

impl SampledFile {
    fn parse(entry: &[u8]) -> Option<SampledFile> {
        let mut fields = Fields(entry);
        let (path, kind) = (fields.terminated()?.to_vec(), fields.u32()?);
        let mut file =
            SampledFile { path, kind, code_address: fields.u64()?, ..Default::default() };
        for _ in 0..fields.u32()? {
            let (address, len) = (fields.u64()?, fields.u32()?);
            file.symbols.push(SampledSymbol { address, len, name: fields.terminated()?.to_vec() });
        }
        let offset = fields.u64().map(|offset| CodeOffset { offset });
        *(if kind == MODULE { &mut file.in_module } else { &mut file.in_file }) = offset;
        Some(file)
    }

    fn add_to(self, host: &mut Host) {
        if self.symbols.is_empty() {
            return;
        }
        // Old versions do not say where the code starts, and take it to start its map.
        let given =
            self.in_file.or(self.in_module).map(|it| it.offset).filter(|it| *it != u64::MAX);
        let shift = given.unwrap_or(0).wrapping_sub(self.code_address);
        let (base, shift) = match self.kind {
            KERNEL_FILE | SYMBOL_MAP => (SymbolBase::Memory, 0),
            ELF if given.is_some() => (SymbolBase::File, shift),
            ELF | MODULE => (SymbolBase::Map, shift),
            _ => (SymbolBase::File, 0),
        };
        let path = if self.kind == KERNEL_FILE { KERNEL.to_vec() } else { self.path };
        let symbols = Arc::make_mut(host.symbols.entry(path.clone()).or_default());
        for SampledSymbol { address, len, name } in self.symbols {
            let start = address.wrapping_add(shift);
            symbols.insert(start..start.saturating_add(len.into()), name.into());
        }
        host.symbol_bases.insert(path, base);
    }
}

/// Takes in [`META_INFO`]: keys and values. One has a line `name,type,config` for each event,
/// and another counts the samples that simpleperf had no room for.
pub fn add_meta_info(bytes: &[u8], counters: &mut Counters) -> Option<()> {
    let mut fields = Fields(bytes);
    while !fields.0.is_empty() {
        let (key, value) = (fields.terminated()?, fields.terminated()?);
        if key == b"record_stat" {
            let mut counts = value.split_str(",");
            let lost = counts.find_map(|it| it.strip_prefix(b"userspace_lost_samples="));
            counters.dropped = lost.and_then(number::parse).unwrap_or(0);
        }
        for line in value.lines().filter(|_| key == b"event_type_info") {
            let mut parts = line.rsplitn_str(3, ",");
            let (config, kind) = (number::parse(parts.next()?)?, number::parse(parts.next()?)?);
            let name = parts.next()?;
            let named = counters.list.iter_mut().filter(|counter| counter.code == (kind, config));
            named.for_each(|counter| counter.name.set(name));
        }
    }
    Some(())
}

/// Reads its own records. One that is too long for a record's header comes in pieces.
#[derive(Default)]
pub struct OwnRecords {
    pieces: Vec<u8>,
}

impl OwnRecords {
    pub fn add(&mut self, record: RawRecord<'_>, counters: &mut Counters) -> Option<()> {
        match record.kind {
            SPLIT if self.pieces.len() < 4 * LIMIT => self.pieces.extend_from_slice(record.body),
            SPLIT_END => {
                let whole = std::mem::take(&mut self.pieces);
                add_whole(Fields(&whole).u32()?, whole.get(HEADER..)?, counters)?;
            }
            kind => add_whole(kind, record.body, counters)?,
        }
        Some(())
    }
}

fn add_whole(kind: u32, body: &[u8], counters: &mut Counters) -> Option<()> {
    let mut fields = Fields(body);
    match kind {
        // Counters that were opened later, as for a CPU that came online.
        EVENT_IDS => (0..fields.u64()?)
            .try_for_each(|_| counters.add_id(usize::try_from(fields.u64()?).ok()?, fields.u64()?)),
        TRACING_DATA => tracing::add_formats(body.get(4..)?, counters),
        _ => Some(()),
    }
}
