//! Reads the heap profiles of gperftools, and those that Go writes as text.
//!
//! ```text
//! heap profile: 3: 192 [5: 320] @ heap/1048576
//! 3: 192 [5: 320] @ 0x4a1b2d 0x43c1a7
//! #    0x4a1b2c    main.fill+0x2c    /src/app.go:12
//! ```
//!
//! The figures are the objects and bytes in use, and then allocated. Go lists the frames in
//! comments, and gperftools ends with the maps.

use bstr::ByteSlice;

use super::dump::{Body, Content, Dump, parse_addresses, split_amounts};
use crate::io::Result;
use crate::record::{FrameBuf, TextBuf, number};

const DEPTH_LIMIT: usize = 32;

struct Gperftools {
    /// The mean bytes between samples, or 0 if all were counted.
    period: u64,
    /// The objects in use and allocated, according to the header and to the lines so far.
    declared: [i128; 2],
    listed: [i128; 2],
    /// Whether the header is known to be the sum of all stacks.
    is_exact: bool,
    has_gos_statistics: bool,
}

pub(super) fn body(header: &[u8], dump: &mut Dump) -> Option<Box<dyn Body>> {
    let ([in_use, allocated], kind) = split_amounts(header.strip_prefix(b"heap profile:")?)?;
    let kind = kind.strip_prefix(b"@")?.trim_ascii();
    let (kind, rate) = kind.split_once_str("/").unwrap_or((kind, b"0"));
    let rate: u64 = number::parse(rate)?;
    // tcmalloc's sampler knows only what is in use, and writes that twice.
    let sampled = if allocated == in_use { Content::InUse } else { Content::InUseAndAllocated };
    let (content, period) = match kind {
        b"heapprofile" => (Content::InUseAndAllocated, 0),
        b"heap" => (if rate == 0 { sampled } else { Content::InUseAndAllocated }, rate / 2),
        b"heap_v2" | b"heapz_v2" => (sampled, rate),
        b"growth" | b"growthz" | b"fragmentation" | b"fragmentationz" => (Content::Other, 0),
        _ => return None,
    };
    let lacks_allocated = content == Content::InUseAndAllocated && allocated.objects == 0;
    dump.content = if lacks_allocated { Content::InUse } else { content };
    let is_exact = kind == b"heapprofile";
    dump.depth_limit = is_exact.then_some(DEPTH_LIMIT);
    Some(Box::new(Gperftools {
        period: if period > 1 { period } else { 0 },
        declared: [in_use, allocated].map(|amount| amount.objects.into()),
        listed: [0; 2],
        is_exact,
        has_gos_statistics: false,
    }))
}

impl Gperftools {
    fn lacks_stacks(&self) -> bool {
        self.listed.iter().zip(self.declared).any(|(&listed, declared)| listed < declared)
    }
}

impl Body for Gperftools {
    fn read_line(&mut self, line: &[u8], dump: &mut Dump) -> Result<bool> {
        if let Some(comment) = line.strip_prefix(b"#").map(<[u8]>::trim_ascii) {
            self.has_gos_statistics |= comment == b"runtime.MemStats";
            if comment.starts_with(b"0x") {
                dump.list_frame(comment, || parse_frame(comment))?;
            }
            return Ok(true);
        }
        let Some((amounts, rest)) = split_amounts(line) else { return Ok(false) };
        let Some(stack) = rest.strip_prefix(b"@").and_then(parse_addresses) else {
            return Ok(false);
        };
        for (listed, amount) in self.listed.iter_mut().zip(amounts) {
            *listed += i128::from(amount.objects);
        }
        dump.add(amounts, self.period, &stack)
    }

    fn is_whole(&self, dump: &Dump, is_terminated: bool) -> bool {
        self.has_gos_statistics || is_terminated && !dump.has_listings() && !self.lacks_stacks()
    }

    /// gperftools may stop listing stacks when its buffer is full.
    fn doubt(&self) -> Option<String> {
        let ([listed, _], [declared, _]) = (self.listed, self.declared);
        (self.is_exact && self.lacks_stacks()).then(|| {
            format!(
                "gperftools left out its smallest stacks: it lists {listed} of {declared} blocks \
                in use, and {} of {} allocated; heaptrack keeps all",
                self.listed[1], self.declared[1]
            )
        })
    }
}

/// Go's `0x4a1b2c  main.fill+0x2c  /src/app.go:12`, with tabs. Also gives where the function starts,
/// which for an inlined one is the start of its caller.
fn parse_frame(text: &[u8]) -> (FrameBuf, u64) {
    let mut parts = text.split_str("\t").filter(|part| !part.is_empty());
    let [address, function, source] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let (name, offset) = function.rsplit_once_str("+0x").unwrap_or((function, b""));
    let [address, offset] = [address, offset].map(number::parse_address);
    let frame = FrameBuf {
        symbol: TextBuf::new(name),
        address: address.map(|it| TextBuf::new(format!("{it:x}"))).unwrap_or_default(),
        source: TextBuf::new(source),
        ..FrameBuf::default()
    };
    (frame, address.unwrap_or(0).wrapping_sub(offset.unwrap_or(0)))
}
