//! Warnings, and the wording that all messages share.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::io::{BufRead, BufReader, IsTerminal, PipeReader};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bstr::ByteSlice;

/// How many warnings of one kind are printed before the rest are only counted.
const SHOWN: u64 = 5;

/// What a relayed progress line has in place of the kind of a warning.
const PROGRESS: &str = "progress";

/// Standard error, shared by everything in one tool. Clones write to the same place.
#[derive(Clone)]
pub struct Diagnostics(Arc<Mutex<State>>);

struct State {
    sink: Destination,
    /// Warnings so far, by kind.
    counts: BTreeMap<&'static str, u64>,
    /// Whether the terminal's last line is a progress line, to be erased before anything else.
    progress_shown: bool,
    has_failed: bool,
}

enum Destination {
    Stderr {
        tool: &'static str,
        quiet: bool,
    },
    Handler(Box<dyn FnMut(&str) + Send>),
    Deferred(Vec<Message>),
    /// Each line has the kind of a warning or nothing, a tab, and the message.
    Relay,
}

struct Message {
    /// `None` unless it is a warning.
    kind: Option<&'static str>,
    text: String,
}

impl Diagnostics {
    /// Prints to standard error under the name `tool`.
    pub fn stderr(tool: &'static str) -> Diagnostics {
        Diagnostics::new(Destination::Stderr { tool, quiet: false })
    }

    /// The same, but warnings are only counted.
    pub fn quiet(tool: &'static str) -> Diagnostics {
        Diagnostics::new(Destination::Stderr { tool, quiet: true })
    }

    /// Hands every warning to `handler`.
    pub fn handler(handler: impl FnMut(&str) + Send + 'static) -> Diagnostics {
        Diagnostics::new(Destination::Handler(Box::new(handler)))
    }

    /// Keeps everything for [`Diagnostics::pass_on`], so that work done out of turn can speak in turn.
    pub fn deferred() -> Diagnostics {
        Diagnostics::new(Destination::Deferred(Vec::new()))
    }

    /// Gives `other` what was deferred.
    pub fn pass_on(&self, other: &Diagnostics) {
        let mut state = self.lock();
        other.lock().has_failed |= state.has_failed;
        let Destination::Deferred(messages) = &mut state.sink else { return };
        for Message { kind, text } in messages.drain(..) {
            match kind {
                Some(kind) => other.warn(kind, text),
                None => other.say(text),
            }
        }
    }

    /// Writes everything to standard error, for [`Diagnostics::listen`] in another process.
    pub fn relayed() -> Diagnostics {
        Diagnostics::new(Destination::Relay)
    }

    /// Takes over the warnings and the progress that another process relays, until it ends.
    /// Returns whatever else it said.
    pub fn listen(&self, relay: PipeReader) -> Vec<String> {
        let (mut said, is_watched) = (Vec::new(), std::io::stderr().is_terminal());
        for line in BufReader::new(relay).split(b'\n').map_while(Result::ok) {
            match valid_unicode(&line).split_once('\t') {
                Some((PROGRESS, text)) if is_watched => self.show_progress(text),
                Some((PROGRESS, _)) => {}
                Some(("", text)) => said.push(text.into()),
                Some((kind, text)) => {
                    let known = self.lock().counts.get_key_value(kind).map(|(kind, _)| *kind);
                    self.warn(known.unwrap_or_else(|| String::from(kind).leak()), text);
                }
                None => said.push(printable(&line)),
            }
        }
        self.erase_progress();
        said
    }

    /// Whether a person may see a progress line.
    pub(super) fn may_be_watched(&self) -> bool {
        matches!(self.lock().sink, Destination::Relay) || std::io::stderr().is_terminal()
    }

    fn new(sink: Destination) -> Diagnostics {
        let state =
            State { sink, counts: BTreeMap::new(), progress_shown: false, has_failed: false };
        Diagnostics(Arc::new(Mutex::new(state)))
    }

    /// Warns. `kind` is a plural that completes "12 more warnings about ...".
    pub fn warn(&self, kind: &'static str, message: impl Display) {
        let mut state = self.lock();
        match &mut state.sink {
            Destination::Deferred(messages) => {
                return messages.push(Message { kind: Some(kind), text: message.to_string() });
            }
            Destination::Relay => return relay(kind, message),
            _ => {}
        }
        let count = state.counts.entry(kind).or_default();
        *count += 1;
        let wanted = *count <= SHOWN;
        if matches!(state.sink, Destination::Handler(_)) || wanted && !state.is_quiet() {
            state.say(message);
        }
    }

    /// Prints a line that `--quiet` does not silence.
    pub fn say(&self, message: impl Display) {
        self.lock().say(message);
    }

    /// Passes on what another program printed, without its control characters.
    pub fn quote_output(&self, output: &[u8]) {
        self.erase_progress();
        ByteSlice::lines(output).for_each(|line| write_stderr(&(printable(line) + "\n")));
    }

    /// Reports something that fails the run without ending it.
    pub fn fail(&self, message: impl Display) {
        let mut state = self.lock();
        state.has_failed = true;
        state.say(message);
    }

    /// Whether a failure has been reported. That explains an empty or partial result, so nothing
    /// more need be said about one.
    pub fn has_failed(&self) -> bool {
        self.lock().has_failed
    }

    /// Prints the counts of the warnings that were held back, and returns the number of all.
    pub fn finish(&self) -> u64 {
        let mut state = self.lock();
        state.erase_progress();
        let counts = std::mem::take(&mut state.counts);
        for (kind, count) in &counts {
            if *count > SHOWN && !state.is_quiet() {
                state.say(format_args!("{} about {kind}", plural(count - SHOWN, "more warning")));
            }
        }
        counts.values().sum()
    }

    /// Replaces the progress line.
    pub fn show_progress(&self, text: impl Display) {
        let mut state = self.lock();
        match state.sink {
            Destination::Stderr { tool, quiet: false } => {
                write_stderr(&format!("\r{tool}: {text}\x1b[K"));
                state.progress_shown = true;
            }
            Destination::Relay => relay(PROGRESS, text),
            _ => {}
        }
    }

    pub fn erase_progress(&self) {
        self.lock().erase_progress();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn is_quiet(&self) -> bool {
        matches!(self.sink, Destination::Stderr { quiet: true, .. })
    }

    fn say(&mut self, message: impl Display) {
        self.erase_progress();
        match &mut self.sink {
            Destination::Stderr { tool, .. } => write_stderr(&format!("{tool}: {message}\n")),
            Destination::Relay => relay("", message),
            Destination::Handler(handler) => handler(&message.to_string()),
            Destination::Deferred(messages) => {
                messages.push(Message { kind: None, text: message.to_string() });
            }
        }
    }

    fn erase_progress(&mut self) {
        if std::mem::take(&mut self.progress_shown) {
            write_stderr("\r\x1b[K");
        }
    }
}

fn relay(kind: &str, message: impl Display) {
    write_stderr(&format!("{kind}\t{}\n", printable(message.to_string().as_bytes())));
}

/// One write, so that the stages of a pipeline do not mix their lines. If it fails there is
/// nobody left to tell.
fn write_stderr(text: &str) {
    let _ = super::descriptor::write_all(std::io::stderr(), text.as_bytes());
}

/// `bytes`, with those that are not UTF-8 written as `%FF`. They would make most programs refuse
/// the whole file, and to replace them would make two names one.
#[inline]
pub fn valid_unicode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    text.into()
}

/// [`valid_unicode`] that cannot upset a terminal: white space becomes a space, and other control
/// characters are left out.
pub fn printable(bytes: &[u8]) -> String {
    let text = valid_unicode(bytes);
    let spaced = text.chars().map(|c| if c.is_ascii_whitespace() { ' ' } else { c });
    spaced.filter(|c| !c.is_control()).collect()
}

/// A piece of input for a message: printable, shortened and in quotes.
pub fn quote(bytes: impl AsRef<[u8]>) -> String {
    const WIDTH: usize = 60;
    let bytes = bytes.as_ref();
    match bytes.char_indices().nth(WIDTH) {
        Some((cut, ..)) => format!("\"{}...\"", printable(&bytes[..cut])),
        None => format!("\"{}\"", printable(bytes)),
    }
}

/// `38.1%` for 0.381.
pub fn percent(fraction: f64) -> String {
    // Adding zero turns a negative zero positive.
    if fraction.is_finite() {
        format!("{:.1}%", 100.0 * fraction + 0.0)
    } else {
        fraction.to_string()
    }
}

/// `1 sample`, `2 samples`.
pub fn plural(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// The first few distinct values of something, to tell the user what the input held.
#[derive(Default)]
pub struct Seen {
    values: BTreeSet<Vec<u8>>,
    more: bool,
}

impl Seen {
    pub fn add(&mut self, value: &[u8]) {
        if !self.more && !self.values.contains(value) {
            self.more = self.values.len() == 8;
            if !self.more {
                self.values.insert(value.to_vec());
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }
}

impl Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<String> = self.values.iter().map(quote).collect();
        write!(f, "{}{}", values.join(", "), if self.more { " and more" } else { "" })
    }
}
