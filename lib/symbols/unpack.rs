//! Decompresses sections and files, to no more than an honest one could hold.

use std::io::Read;

use memmap2::{Advice, MmapMut};

/// More than deflate can achieve, and far more than zstd or xz does on code or debug information.
const BEST_COMPRESSION: u64 = 1100;

/// Room for the dictionary of `xz -9`, four times over.
const XZ_MEMORY_KIB: u32 = 256 << 10;

#[derive(Clone, Copy)]
pub(super) enum Packing {
    Gzip,
    Xz,
    Zlib,
    Zstd,
}

impl Packing {
    /// How a file that starts with `bytes` is compressed, if it is.
    pub fn of_file(bytes: &[u8]) -> Option<Packing> {
        match bytes {
            [0x1f, 0x8b, ..] => Some(Packing::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Packing::Xz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Packing::Zstd),
            _ => None,
        }
    }

    /// `None` if `packed` is damaged, or does not hold the `size` that was promised. The bytes
    /// are kept for the rest of the run, like the file that they came from.
    pub fn unpack(self, packed: &[u8], size: Option<u64>) -> Option<&'static [u8]> {
        let most = BEST_COMPRESSION * packed.len() as u64;
        if size.is_some_and(|size| size > most) {
            return None;
        }
        let decoder: Box<dyn Read> = match self {
            Packing::Gzip => Box::new(flate2::bufread::GzDecoder::new(packed)),
            Packing::Xz => {
                Box::new(lzma_rust2::XzReader::new_mem_limit(packed, true, XZ_MEMORY_KIB))
            }
            Packing::Zlib => return inflate(packed, size?.try_into().ok()?),
            Packing::Zstd => Box::new(zstd::Decoder::with_buffer(packed).ok()?),
        };
        let expected = usize::try_from(size.unwrap_or(0)).ok()?;
        let mut bytes = Vec::with_capacity(expected.min(16 * packed.len()));
        let len = decoder.take(size.unwrap_or(most)).read_to_end(&mut bytes).ok()? as u64;
        size.map_or(len < most, |size| len == size).then(|| &*bytes.leak())
    }
}

/// The first sample in the C library waits for this, and libdeflate takes half as long as zlib.
fn inflate(packed: &[u8], size: usize) -> Option<&'static [u8]> {
    const HUGE_PAGE: usize = 2 << 20;
    // Fresh pages take no memory until they change, so a false size costs nothing. One huge page
    // takes much less time to get than its 512 small ones.
    let room = if size > HUGE_PAGE / 2 { size.next_multiple_of(HUGE_PAGE) } else { size };
    let mut bytes = MmapMut::map_anon(room).ok()?;
    _ = bytes.advise(Advice::HugePage);
    let len = libdeflater::Decompressor::new().zlib_decompress(packed, &mut bytes[..size]).ok()?;
    (len == size).then(|| &Box::leak(Box::new(bytes))[..size])
}
