//! Splits a folded stack into its frames.

/// Finds where the frames of a stack end.
#[derive(Default)]
pub(super) struct Splitter {
    ends: Vec<usize>,
    /// For each `[` that is still open, how many frames had ended before it.
    open: Vec<usize>,
}

impl Splitter {
    /// The frames between `;` or `; `. A separator at the very end starts no frame, and one
    /// inside a name such as `<[u8; 32] as Hash>::hash` ends none.
    pub fn frames<'a>(&mut self, stack: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let Splitter { ends, open } = self;
        ends.clear();
        open.clear();
        for at in memchr::memchr3_iter(b';', b'[', b']', stack) {
            match (stack[at], stack.get(at + 1)) {
                (b'[', _) => open.push(ends.len()),
                (b']', _) => ends.truncate(open.pop().unwrap_or(ends.len())),
                (_, Some(b' ' | b'0'..=b'9')) => ends.push(at),
                _ => {
                    ends.push(at);
                    open.clear();
                }
            }
        }
        ends.extend(stack.last().filter(|last| **last != b';').map(|_| stack.len()));
        ends.iter().scan(0, move |start, &end| {
            Some(stack[std::mem::replace(start, end + 1)..end].trim_ascii_start())
        })
    }
}
