//! gzip and zstd: any number of members, perhaps padded with zeros as tar and dd leave them.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

type Packed = BufReader<Box<dyn Read>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Compression {
    Gzip,
    Zstd,
}

pub(super) struct Decompressor {
    compression: Compression,
    /// `None` after the last one.
    member: Option<Member>,
}

enum Member {
    Gzip(Box<GzDecoder<Packed>>),
    Zstd(zstd::Decoder<'static, Packed>),
}

impl Compression {
    /// The compression of a stream that starts with these four bytes.
    pub fn of(start: &[u8]) -> Option<Compression> {
        match start {
            [0x1f, 0x8b, ..] => Some(Compression::Gzip),
            // A frame, or the skippable frame that pzstd puts first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Compression::Zstd)
            }
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Compression::Gzip => "gzip",
            Compression::Zstd => "zstd",
        }
    }

    fn start_member(self, packed: Packed) -> io::Result<Member> {
        Ok(match self {
            Compression::Gzip => Member::Gzip(Box::new(GzDecoder::new(packed))),
            Compression::Zstd => Member::Zstd(zstd::Decoder::with_buffer(packed)?.single_frame()),
        })
    }
}

impl Decompressor {
    pub fn new(compression: Compression, packed: Box<dyn Read>) -> io::Result<Decompressor> {
        let member = compression.start_member(BufReader::with_capacity(128 << 10, packed))?;
        Ok(Decompressor { compression, member: Some(member) })
    }
}

impl Read for Decompressor {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = match &mut self.member {
                Some(Member::Gzip(decoder)) => decoder.read(buf)?,
                Some(Member::Zstd(decoder)) => decoder.read(buf)?,
                None => return Ok(0),
            };
            if len > 0 || buf.is_empty() {
                return Ok(len);
            }
            let mut rest = match self.member.take() {
                Some(Member::Gzip(decoder)) => decoder.into_inner(),
                Some(Member::Zstd(decoder)) => decoder.finish(),
                None => return Ok(0),
            };
            if skip_padding(&mut rest)? {
                self.member = Some(self.compression.start_member(rest)?);
            }
        }
    }
}

/// Moves past zeros. Returns false if nothing follows them.
fn skip_padding(packed: &mut Packed) -> io::Result<bool> {
    loop {
        let bytes = packed.fill_buf()?;
        match bytes.iter().take_while(|byte| **byte == 0).count() {
            0 => return Ok(!bytes.is_empty()),
            zeros => packed.consume(zeros),
        }
    }
}
