//! perf's own messages, in text that was saved with `2>&1`.
//!
//! Standard output is buffered and standard error is not, so a message lands wherever a buffer
//! happened to end, which is usually in the middle of a line:
//!
//! ```text
//! <tab>            11f8 woWarning:
//! Processed 812 events and lost 3 chunks!
//!
//! Check IO/CPU overload!
//!
//! rk+0x1e (/usr/bin/app)
//! ```

use bstr::ByteSlice;

use super::frame::usual_dso;
use super::losses::Told;

/// One line of a message.
#[derive(Clone, Copy)]
pub(super) struct Notice {
    /// How it starts; empty if that is with a number or a path.
    opening: &'static str,
    /// How it ends; empty if that varies.
    closing: &'static str,
    /// Whether perf prints an empty line after it.
    pub then_blank: bool,
    /// What it says about missing samples.
    pub loss: Option<Told>,
}

const fn line(opening: &'static str, closing: &'static str) -> Notice {
    Notice { opening, closing, then_blank: false, loss: None }
}

const fn paragraph(opening: &'static str, closing: &'static str) -> Notice {
    Notice { then_blank: true, ..line(opening, closing) }
}

const fn loss(told: Told, notice: Notice) -> Notice {
    Notice { loss: Some(told), ..notice }
}

const NOTICES: &[Notice] = &[
    line("Warning:", "Warning:"),
    loss(Told::Uncounted, paragraph("Processed ", " chunks!")),
    loss(Told::Share, paragraph("Processed ", "%!")),
    loss(Told::Uncounted, paragraph("AUX data ", "!")),
    loss(Told::LeftOut, paragraph("", " events were discarded for this reason.")),
    loss(Told::LeftOut, line("", " samples with id not present in the header")),
    loss(Told::LeftOut, line("", " unprocessable samples recorded.")),
    paragraph("Check IO/CPU overload!", "overload!"),
    paragraph("Found ", " unknown events!"),
    paragraph("Found invalid callchains!", "callchains!"),
    paragraph("Is this an older tool", "recent tool?"),
    paragraph("If that is not the case", "kernel.org."),
    paragraph("Consider reporting to", "kernel.org."),
    line("Do you have a KVM guest", "'perf kvm'?"),
    line("", " out of order events recorded."),
    line("Failed to open ", ", continuing without symbols"),
    line("", " not found, continuing without symbols"),
    line("no symbols found in ", "debug package?"),
    line("", "Restart the long running apps that use it!"),
    line("[ perf record: ", " ]"),
    line("addr2line ", "could not read first record"),
    line("addr2line: DWARF error", ""),
    line("BFD: D", ""),
];

/// A message within a line. It runs to the end of the line.
pub(super) struct Found {
    pub notice: Notice,
    pub start: usize,
    /// Whether `start` could be wrong: a message that opens with a path has cut another path.
    pub is_guess: bool,
}

/// Looks for a message in `line`. `resumed` is where the line before left one, if it did.
#[inline]
pub(super) fn find(line: &[u8], resumed: Option<usize>) -> Option<Found> {
    if line.is_empty()
        || line.ends_with(b": ") && !line.ends_with(b"Warning: ")
        || usual_dso(line).is_some()
    {
        return None;
    }
    let line = line.trim_ascii_end();
    let from = resumed.unwrap_or(0).min(line.len());
    NOTICES.iter().filter(|notice| line[from..].ends_with(notice.closing.as_bytes())).find_map(
        |&notice| {
            let start = match (notice.opening, resumed) {
                ("", Some(_)) => from,
                ("", None) => path_start(line),
                (opening, _) => from + line[from..].rfind(opening)?,
            };
            let is_guess =
                notice.opening.is_empty() && resumed.is_none() && line[..start].ends_with(b"(");
            Some(Found { notice, start, is_guess })
        },
    )
}

/// Where the path starts in `... /lib/x.so with build id ...` and `... /lib/x.so was updated ...`.
fn path_start(line: &[u8]) -> usize {
    let Some(end) = line.rfind(" with build id ").or_else(|| line.rfind(" was updated ")) else {
        return 0;
    };
    let word = line[..end].rfind_byte(b' ').map_or(0, |space| space + 1);
    let is_whole_line = matches!(line.trim_ascii_start().first(), Some(b'/'));
    if is_whole_line { 0 } else { word + line[word..end].find_byteset("/[").unwrap_or(0) }
}
