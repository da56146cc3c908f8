//! A tool from start to exit: its command line is parsed here and its status chosen.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use lexopt::Arg;

use super::completions::Shell;
use super::flag::Doc;
use super::help::Help;
use super::{Flag, Session, Value};
use crate::io::{Diagnostics, Error, Output, Result, quote};
use crate::record::Tags;

/// The description of a tool whose flags fill in the options `O`.
pub struct Tool<O: 'static> {
    pub name: &'static str,
    /// What it does, in a few words.
    pub about: &'static str,
    pub role: Role,
    /// What follows the options in the usage line. If it starts with `REGEX`, the first operand is
    /// no file but the [`Session::subject`].
    pub operands: &'static str,
    pub example: &'static str,
    pub flags: &'static [Flag<O>],
}

/// Decides which of the shared flags a tool takes, and whether it shows progress.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Writes records from another format. Takes `--tag`.
    Reader,
    /// Writes records from records.
    Filter,
    /// Adds records up. Takes `--memory`.
    Summary,
    /// Reads another format and can add it up too. Takes both.
    SummingReader,
}

impl Role {
    pub(super) fn reads(self) -> bool {
        matches!(self, Role::Reader | Role::SummingReader)
    }

    /// How long a silent pipe is waited for after Ctrl-C. perf needs a second to finish, and the
    /// later stages have to outwait the reader, which writes what it holds when it gives up.
    pub(super) fn patience(self) -> Duration {
        Duration::from_secs(if self.reads() { 2 } else { 3 })
    }

    fn sums(self) -> bool {
        matches!(self, Role::Summary | Role::SummingReader)
    }
}

/// What the shared flags and the operands say.
#[derive(Default)]
pub(super) struct Shared {
    pub subject: Option<Value>,
    pub paths: Vec<PathBuf>,
    pub tags: Tags,
    pub memory: Option<usize>,
    pub quiet: bool,
    pub strict: bool,
    request: Option<Request>,
}

/// Something to print instead of running.
enum Request {
    Help,
    Version,
    Completions(Shell),
}

const TAG: Flag<Shared> = Flag::value("tag", "KEY=VALUE", "add a tag to every record", |o, v| {
    let (key, value) = v.key_value()?;
    refuse([(o.tags.get(key).is_some(), "a record can have each key only once")])?;
    o.tags.push(key, value);
    Ok(())
});

const MEMORY: Flag<Shared> =
    Flag::value("memory", "SIZE", "use no more than this (default 96M)", |o, v| {
        v.size().map(|size| o.memory = Some(size))
    });

const EVERYWHERE: [Flag<Shared>; 5] = [
    Flag::switch("quiet", "print no warnings", |o| o.quiet = true),
    Flag::switch("strict", "fail if there was a warning", |o| o.strict = true),
    Flag::switch("help", "", |o: &mut Shared| o.request = Some(Request::Help)).short('h'),
    Flag::switch("version", "", |o| o.request = Some(Request::Version)),
    Flag::value("completions", "SHELL", "", |o: &mut Shared, v| {
        v.one_of(Shell::NAMED).map(|shell| o.request = Some(Request::Completions(shell)))
    })
    .choices(&["bash", "zsh", "fish"]),
];

impl<O: Default> Tool<O> {
    /// Parses the command line, calls `body`, and reports how it went.
    pub fn run(&self, body: impl FnOnce(O, &Session) -> Result<()>) -> ExitCode {
        let started = self.parse().and_then(|parsed| Ok((parsed, Output::stdout()?)));
        let ((options, mut shared), out) = match started {
            Ok(started) => started,
            Err(err) => {
                return Session::report(self.name, &Diagnostics::stderr(self.name), &err);
            }
        };
        let request = shared.request.take();
        let session = Session::new(self.name, self.role, shared, out);
        let result = match request {
            Some(request) => session.out().write(self.answer(request).as_bytes()),
            None => body(options, &session),
        };
        session.finish(result)
    }

    fn shared_flags(&self) -> Vec<Flag<Shared>> {
        let (tag, memory) = (self.role.reads().then_some(TAG), self.role.sums().then_some(MEMORY));
        tag.into_iter().chain(memory).chain(EVERYWHERE).collect()
    }

    fn docs(&self) -> Vec<Doc> {
        let own = self.flags.iter().map(|flag| flag.doc);
        own.chain(self.shared_flags().iter().map(|flag| flag.doc)).collect()
    }

    fn parse(&self) -> Result<(O, Shared)> {
        let (mut options, mut shared) = (O::default(), Shared::default());
        let shared_flags = self.shared_flags();
        let mut parser = lexopt::Parser::from_env();
        while let Some(arg) = parser.next().map_err(usage)? {
            let spelling = match arg {
                Arg::Short(letter) => format!("-{letter}"),
                Arg::Long(long) => format!("--{long}"),
                Arg::Value(word)
                    if self.operands.starts_with("REGEX") && shared.subject.is_none() =>
                {
                    shared.subject = Some(Value::new(word));
                    continue;
                }
                Arg::Value(path) => {
                    shared.paths.push(path.into());
                    continue;
                }
            };
            let is_it = |doc: &Doc| doc.spellings().any(|known| known == spelling);
            let applied = if let Some(flag) = self.flags.iter().find(|flag| is_it(&flag.doc)) {
                flag.apply(&mut options, &mut parser)
            } else if let Some(flag) = shared_flags.iter().find(|flag| is_it(&flag.doc)) {
                flag.apply(&mut shared, &mut parser)
            } else {
                return Err(Error::usage(format!("unknown option {}", quote(&spelling))));
            };
            applied.map_err(|err| Error::new(err.kind(), format!("{spelling}: {err}")))?;
        }
        Ok((options, shared))
    }

    fn answer(&self, request: Request) -> String {
        let Tool { name, about, operands, example, .. } = *self;
        match request {
            Request::Help => Help { name, about, operands, example, flags: &self.docs() }.render(),
            Request::Version => format!("{name} {}\n", env!("CARGO_PKG_VERSION")),
            Request::Completions(shell) => shell.script(name, &self.docs()),
        }
    }
}

/// Fails with the message of the first misuse of the flags that is true.
pub fn refuse<'a>(misuses: impl IntoIterator<Item = (bool, &'a str)>) -> Result<()> {
    let found = misuses.into_iter().find(|(is_so, _)| *is_so);
    found.map_or(Ok(()), |(_, message)| Err(Error::usage(message)))
}

pub(super) fn usage(err: lexopt::Error) -> Error {
    Error::usage(match err {
        lexopt::Error::MissingValue { .. } => "a value is missing".to_string(),
        lexopt::Error::UnexpectedValue { option, .. } => format!("{option} takes no value"),
        other => other.to_string(),
    })
}
