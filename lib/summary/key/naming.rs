//! The name and the number of the group that a frame belongs to.

use super::{Key, Keys, push_number, threads};
use crate::record::{Frame, Record, Text, TextBuf, number, payload};
use crate::symbols::name::normalize;
use crate::tally::KeyTable;

/// Starts a process that is known by its pid until the end. Encoded text never has this byte.
pub(super) const UNNAMED: u8 = 1;

/// Gives each group a number.
#[derive(Default)]
pub(super) struct Numbering {
    pub groups: KeyTable<()>,
    /// If names are normalized: the group for each name as the records have it, with its file.
    pub normalized: Option<KeyTable<u32>>,
    /// Room to put a name together.
    name: Vec<u8>,
}

impl Numbering {
    /// The number of the group of `frame`, whose name `set_name` spells.
    #[inline]
    pub fn find(
        &mut self,
        frame: &Frame<'_>,
        mut set_name: impl FnMut(&Frame<'_>, &mut Vec<u8>),
    ) -> u32 {
        let Numbering { groups, normalized, name } = self;
        set_name(frame, name);
        let Some(normalized) = normalized else { return groups.intern(name, || ()) };
        name.push(b'\t');
        name.extend_from_slice(frame.dso.as_encoded());
        let known = normalized.intern(name, || {
            let mut lasting = Vec::new();
            with_lasting_names(*frame, |frame| set_name(&frame, &mut lasting));
            groups.intern(&lasting, || ())
        });
        normalized[known]
    }

    pub fn size(&self) -> usize {
        self.groups.size() + self.normalized.as_ref().map_or(0, KeyTable::size)
    }
}

/// Makes `name` that of the group of `frame`, and notes in `had` which of its parts are there.
#[inline]
pub(super) fn set_name(
    keys: &Keys,
    frame: &Frame<'_>,
    shared: &[u8],
    had: &mut [bool],
    name: &mut Vec<u8>,
) {
    let mut shared = shared.split(|&byte| byte == b'\t');
    name.clear();
    for (key, had) in keys.as_slice().iter().zip(had) {
        let part = match key {
            Key::Symbol => frame.symbol.as_encoded(),
            Key::Dso => frame.dso.as_encoded(),
            Key::Source => frame.source.as_encoded(),
            Key::Address => frame.address.as_encoded(),
            _ => shared.next().unwrap_or_default(),
        };
        *had |= !part.is_empty();
        name.extend_from_slice(part);
        name.push(b'\t');
    }
    name.pop();
}

/// Calls `visit` with `frame` as `pscat-edit --normalize` would leave it.
fn with_lasting_names<T>(frame: Frame<'_>, visit: impl FnOnce(Frame<'_>) -> T) -> T {
    let symbol = normalize::symbol(frame.symbol.as_encoded(), frame.dso.as_encoded());
    let dso = normalize::dso(frame.dso.as_encoded());
    visit(Frame { symbol: Text::from_encoded(&symbol), dso: Text::from_encoded(&dso), ..frame })
}

/// Appends the part for a key that is the same for all frames.
pub(super) fn push_shared(key: &Key, record: &Record<'_>, time: u64, out: &mut Vec<u8>) {
    let mut id = |id: Option<i64>| id.into_iter().for_each(|id| push_number(id, out));
    let text = match key {
        Key::Symbol | Key::Dso | Key::Source | Key::Address => return,
        Key::Pid => return id(record.pid()),
        Key::Tid => return id(record.tid()),
        Key::Cpu => return id(record.cpu().map(i64::from)),
        Key::Time => {
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(time);
            return out.extend(std::iter::repeat_n(b'0', 20 - digits.len()).chain(digits.bytes()));
        }
        Key::Comm => record.comm(),
        Key::Event => record.event(),
        Key::Category => record.category(),
        Key::Tag(name) => record.tag(name).unwrap_or_default(),
        Key::Field(name) => {
            let value = payload::get(&payload::of(record), name).map(TextBuf::new);
            return out.extend_from_slice(value.unwrap_or_default().as_text().as_encoded());
        }
        Key::Process => match (record.tag("process").filter(|name| !name.is_empty()), record.pid())
        {
            (Some(name), _) => name,
            (None, Some(pid)) if !threads::is_main(record) => {
                out.push(UNNAMED);
                return number::push(out, pid);
            }
            (None, _) => record.comm(),
        },
    };
    out.extend_from_slice(text.as_encoded());
}
