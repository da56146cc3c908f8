//! The one error type, printed as `file:line: what is wrong; what to do`.

use std::sync::Arc;
use std::{fmt, io};

/// The result of anything that reads or writes profile data.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong and, where known, in which file and line.
#[derive(Debug)]
pub struct Error(Box<Inner>);

#[derive(Debug)]
struct Inner {
    kind: ErrorKind,
    place: Option<Place>,
    message: String,
    is_unrecognised: bool,
}

/// The classes of [`Error`] that call for different handling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The command line is wrong.
    Usage,
    /// One input cannot be read, or read any further. Other inputs may be fine.
    Unreadable,
    /// The data is malformed, or cannot answer what was asked of it.
    Invalid,
    /// Writing the output or a temporary file failed.
    Write,
    /// Nobody reads the output any more.
    ClosedPipe,
}

/// An input's name, and perhaps a line in it.
#[derive(Clone, Debug)]
pub struct Place {
    pub name: Arc<str>,
    pub line: Option<u64>,
}

impl Error {
    /// Which class of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The name of the input that is at fault, if one is.
    pub fn file(&self) -> Option<&str> {
        self.0.place.as_ref().map(|place| &*place.name)
    }

    /// The line in that input, counted from 1, if it is known.
    pub fn line(&self) -> Option<u64> {
        self.0.place.as_ref()?.line
    }
}

#[doc(hidden)]
impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Box::new(Inner {
            kind,
            place: None,
            message: message.into(),
            is_unrecognised: false,
        }))
    }

    pub fn usage(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Usage, message)
    }

    pub fn unreadable(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Unreadable, message)
    }

    /// A reader found nothing of its format in an input, which may well be of another.
    pub fn unrecognised(message: impl Into<String>) -> Error {
        Error::unreadable(message).into_unrecognised()
    }

    /// For a fault in the very first thing that was read. The input is then passed over like one
    /// that cannot be opened.
    pub fn into_unrecognised(mut self) -> Error {
        if self.is_of_input() {
            (self.0.kind, self.0.is_unrecognised) = (ErrorKind::Unreadable, true);
        }
        self
    }

    /// Whether an input is at fault, rather than the command line or the output.
    pub fn is_of_input(&self) -> bool {
        matches!(self.0.kind, ErrorKind::Unreadable | ErrorKind::Invalid)
    }

    pub fn is_unrecognised(&self) -> bool {
        self.0.is_unrecognised
    }

    pub fn invalid(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid, message)
    }

    /// For a length, offset or count in a binary file that cannot be right.
    pub fn damaged(offset: u64, what: impl fmt::Display) -> Error {
        Error::unreadable(format!("byte {offset}: {what}; the file is damaged"))
    }

    /// A failed read. An `Error` that travelled through `io::Read` comes back as it was.
    pub fn reading(err: io::Error) -> Error {
        err.downcast().unwrap_or_else(|err| Error::unreadable(describe(&err)))
    }

    /// A failed write to the output. An `Error` that travelled through `io::Write` comes back
    /// as it was.
    pub fn writing(err: io::Error) -> Error {
        err.downcast().unwrap_or_else(|err| {
            let closed = err.kind() == io::ErrorKind::BrokenPipe;
            let kind = if closed { ErrorKind::ClosedPipe } else { ErrorKind::Write };
            Error::new(kind, format!("cannot write the output: {}", describe(&err)))
        })
    }

    /// A failure to make, write or read back a temporary file.
    pub fn spilling(err: io::Error) -> Error {
        let dir = super::printable(std::env::temp_dir().as_os_str().as_encoded_bytes());
        let reason = describe(&err);
        let message = format!("cannot use a temporary file in {dir}: {reason}; set TMPDIR");
        Error::new(ErrorKind::Write, message)
    }

    /// Adds a clause to the message.
    pub fn and(mut self, more: impl fmt::Display) -> Error {
        self.0.message = format!("{}; {more}", self.0.message);
        self
    }

    /// Keeps only the name of the input as the place.
    pub fn without_line(mut self) -> Error {
        self.0.place = self.0.place.map(|place| Place { line: None, ..place });
        self
    }

    /// Says where in the input this happened, unless that is known or the input is not at fault.
    pub fn at(mut self, place: Place) -> Error {
        if self.is_of_input() {
            self.0.place.get_or_insert(place);
        }
        self
    }
}

/// The system's words for an error, without Rust's ` (os error 2)`.
pub fn describe(err: &io::Error) -> String {
    let mut text = err.to_string();
    text.truncate(text.find(" (os error").unwrap_or(text.len()));
    text
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.0.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

impl std::error::Error for Error {}

impl From<Error> for io::Error {
    fn from(err: Error) -> io::Error {
        io::Error::other(err)
    }
}

/// Fails with the message of the first misuse of the flags that is true.
pub fn refuse<'a>(misuses: impl IntoIterator<Item = (bool, &'a str)>) -> Result<()> {
    let found = misuses.into_iter().find(|(is_so, _)| *is_so);
    found.map_or(Ok(()), |(_, message)| Err(Error::usage(message)))
}
