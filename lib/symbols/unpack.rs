//! Decompresses sections and files, to no more than an honest one could hold.

use std::io::Read;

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

    /// `None` if `packed` is damaged, or does not hold the `size` that was promised.
    pub fn unpack(self, packed: &[u8], size: Option<u64>) -> Option<Vec<u8>> {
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
        size.map_or(len < most, |size| len == size).then_some(bytes)
    }
}

/// The first sample in the C library waits for this, and libdeflate takes half as long as zlib.
fn inflate(packed: &[u8], size: usize) -> Option<Vec<u8>> {
    // A false size is to fail here rather than abort. Fresh zeros take no memory until they change.
    Vec::<u8>::new().try_reserve_exact(size).ok()?;
    let mut bytes = vec![0; size];
    let len = libdeflater::Decompressor::new().zlib_decompress(packed, &mut bytes).ok()?;
    (len == size).then_some(bytes)
}
