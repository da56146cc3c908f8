//! One file or stream, decompressed and decoded.

use std::fmt::Display;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::decompress::Compression;
use super::progress::Progress;
use super::source::Source;
use super::{Diagnostics, Error, Output, Place, Result, describe, descriptor, printable};

/// How many bytes tell a compression or an encoding.
const MAGIC_LEN: usize = 4;

/// A named source of bytes. gzip and zstd are recognised by their first bytes and undone. Text
/// that starts with a byte-order mark is read as UTF-8 without it.
pub struct Input {
    name: Arc<str>,
    /// What was opened, unless that was standard input. It may be the directory that holds this.
    path: Option<PathBuf>,
    reader: Box<dyn Read>,
    /// Bytes that were looked at and are still to be read.
    peeked: Vec<u8>,
    /// Whether the decoders are in place. That waits for the first read, so that opening never
    /// blocks.
    sniffed: bool,
    compression: Option<Compression>,
    /// Whether what is read differs from the bytes underneath.
    is_decoded: bool,
    /// A failure that came while looking ahead. It waits for the bytes before it to be read.
    failure: Option<Error>,
    /// The descriptor underneath, if there is one.
    source: Option<Rc<Source>>,
    diagnostics: Diagnostics,
    progress: Option<Progress>,
    /// Flushed before every read, since any read may block.
    output: Option<Output>,
}

struct SourceReader(Rc<Source>);

impl Input {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: impl AsRef<Path>) -> Result<Input> {
        let path = path.as_ref();
        let (name, file) = if path.as_os_str() == "-" {
            ("<stdin>".into(), io::stdin().as_fd().try_clone_to_owned().map(File::from))
        } else {
            (printable(path.as_os_str().as_encoded_bytes()), File::open(path))
        };
        let place = Place { name: name.as_str().into(), line: None };
        let file = file.map_err(|err| Error::reading(err).at(place))?;
        descriptor::widen_pipe(&file);
        let source = Rc::new(Source::new(file));
        let input = Input::new(&name, SourceReader(Rc::clone(&source)));
        let path = (path.as_os_str() != "-").then(|| path.into());
        Ok(Input { path, source: Some(source), ..input })
    }

    /// Reads from `reader`, which messages call `name`.
    pub fn new(name: &str, reader: impl Read + 'static) -> Input {
        Input {
            name: name.into(),
            path: None,
            reader: Box::new(reader),
            peeked: Vec::new(),
            sniffed: false,
            compression: None,
            is_decoded: false,
            failure: None,
            source: None,
            diagnostics: Diagnostics::stderr("pscat"),
            progress: None,
            output: None,
        }
    }

    /// Reads a copy of `bytes`, which messages call `name`. Unlike the reader of [`Input::new`],
    /// they may be borrowed.
    pub fn from_bytes(name: &str, bytes: impl AsRef<[u8]>) -> Input {
        Input::new(name, io::Cursor::new(bytes.as_ref().to_vec()))
    }

    /// Sends warnings about this input to `handler`. Without one, the first few of each kind go
    /// to standard error.
    pub fn on_warning(self, handler: impl FnMut(&str) + Send + 'static) -> Input {
        self.with_diagnostics(Diagnostics::handler(handler))
    }
}

#[doc(hidden)]
impl Input {
    /// Reads bytes from the middle of something, so they are never decompressed or decoded.
    pub fn raw(reader: impl Read + 'static) -> Input {
        Input { sniffed: true, ..Input::new("", reader) }
    }

    /// Opens the file `name` in `directory`, where it stands for the whole.
    pub fn open_in(directory: &Path, name: &str) -> Result<Input> {
        Ok(Input { path: Some(directory.into()), ..Input::open(directory.join(name))? })
    }

    /// Gives a way to open the files that belong with this one, tied to the same warnings.
    pub fn opener(&self) -> impl Fn(&Path) -> Result<Input> + use<> {
        let diagnostics = self.diagnostics.clone();
        move |path| Ok(Input::open(path)?.with_diagnostics(diagnostics.clone()))
    }

    /// The file or directory that was opened; `None` for standard input.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Lets a pipe be read on after Ctrl-C, until it ends or is silent for `patience`. While
    /// anything else is read, Ctrl-C ends the process at once.
    pub fn handling_interrupts(self, patience: Duration) -> Input {
        if let Some(source) = &self.source {
            source.handle_interrupts(patience);
        }
        self
    }

    /// Whether Ctrl-C came, and so may have stopped the writer in the middle of a sample.
    pub fn was_interrupted(&self) -> bool {
        self.source.as_deref().is_some_and(Source::was_interrupted)
    }

    pub fn with_diagnostics(self, diagnostics: Diagnostics) -> Input {
        Input { diagnostics, ..self }
    }

    /// Flushes `output` before each read, so that a live stream is never held up.
    pub fn flushing(self, output: Output) -> Input {
        Input { output: Some(output), ..self }
    }

    /// Shows progress on a terminal, once the tool that began at `started` has run for a while.
    pub fn with_progress(self, started: Instant) -> Input {
        let total = self.file().and_then(|file| file.metadata().ok()).map(|meta| meta.len());
        Input {
            progress: Progress::if_watched(&self.diagnostics, &self.name, total, started),
            ..self
        }
    }

    pub fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }

    /// Warns about this input as a whole. See [`Diagnostics::warn`] for `kind`.
    pub fn warn(&self, kind: &'static str, what: impl Display) {
        self.diagnostics.warn(kind, format_args!("{}: {what}", self.place()));
    }

    /// Warns about one line of it.
    pub fn warn_at(&self, line: u64, kind: &'static str, what: impl Display) {
        self.diagnostics.warn(kind, format_args!("{}: {what}", self.place_at(line)));
    }

    /// This input as a whole, for messages.
    pub fn place(&self) -> Place {
        Place { name: Arc::clone(&self.name), line: None }
    }

    /// One line of this input, for messages.
    pub fn place_at(&self, line: u64) -> Place {
        Place { line: Some(line), ..self.place() }
    }

    /// The descriptor underneath. Its bytes are not decompressed.
    pub fn file(&self) -> Option<&File> {
        self.source.as_deref().map(|source| &source.file)
    }

    /// The name of the compression being undone. Known after the first read or peek.
    pub fn compression(&self) -> Option<&'static str> {
        self.compression.map(Compression::name)
    }

    /// Reads what is there, waiting only if that is nothing. Returns 0 at the end.
    pub fn read_some(&mut self, buf: &mut [u8]) -> Result<usize> {
        self.sniff()?;
        if self.peeked.is_empty() {
            return self.read_unpeeked(buf);
        }
        let len = self.peeked.len().min(buf.len());
        buf[..len].copy_from_slice(&self.peeked[..len]);
        self.peeked.drain(..len);
        Ok(len)
    }

    /// The next bytes, left to be read: at least `len` of them unless the input ends first.
    pub fn peek(&mut self, len: usize) -> Result<&[u8]> {
        self.sniff()?;
        self.peek_more(len)?;
        Ok(&self.peeked)
    }

    /// Looks ahead by one more read. Returns false if that found the end, or if `most` bytes have
    /// been looked at.
    pub fn peek_further(&mut self, most: usize) -> Result<bool> {
        let before = self.peeked.len();
        self.sniff()?;
        if self.peeked.len() > before || before >= most {
            return Ok(before < most);
        }
        let mut piece = vec![0; (most - before).min(before.max(4 << 10))];
        match self.read_unpeeked(&mut piece) {
            Ok(got) => self.peeked.extend_from_slice(&piece[..got]),
            Err(err) if before == 0 => return Err(err),
            Err(err) => self.failure = Some(err),
        }
        Ok(self.peeked.len() > before)
    }

    /// The bytes that have been looked at.
    pub fn peeked(&self) -> &[u8] {
        &self.peeked
    }

    /// Fails if looking ahead did.
    pub fn check_peeked(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Whether the writer sends nothing more before `deadline`.
    pub fn is_silent_until(&self, deadline: Instant) -> bool {
        let patience = deadline.saturating_duration_since(Instant::now());
        self.source.as_deref().is_some_and(|source| source.is_silent_for(patience))
    }

    /// Makes [`Input::seek`] possible, and returns the length. Anything but a plain file is first
    /// copied to a temporary one. If reading fails part of the way, the input ends there, and the
    /// failure is returned beside the length. Call it before anything but `peek`.
    pub fn make_seekable(&mut self) -> Result<(u64, Option<Error>)> {
        self.sniff()?;
        if let (false, Some(source)) = (self.is_decoded, &self.source)
            && let Some(meta) = source.file.metadata().ok().filter(Metadata::is_file)
            && (&source.file).stream_position().ok() == Some(source.offset())
        {
            return Ok((meta.len(), None));
        }
        self.spool(0, b"")
    }

    /// Like [`Input::make_seekable`] for the rest of an input, which starts at `offset` with
    /// `unread`, bytes that have been taken from it already.
    pub(super) fn spool(&mut self, offset: u64, unread: &[u8]) -> Result<(u64, Option<Error>)> {
        let mut file = tempfile::tempfile().map_err(Error::spilling)?;
        file.seek(io::SeekFrom::Start(offset))
            .and_then(|_| file.write_all(unread))
            .map_err(Error::spilling)?;
        let (mut piece, mut len) = (vec![0; 64 << 10], offset + unread.len() as u64);
        let failure = loop {
            match self.read_some(&mut piece) {
                Ok(0) => break None,
                Ok(got) => {
                    file.write_all(&piece[..got]).map_err(Error::spilling)?;
                    len += got as u64;
                }
                Err(err) => break Some(err),
            }
        };
        let source = Rc::new(Source::new(file));
        self.reader = Box::new(SourceReader(Rc::clone(&source)));
        self.source = Some(source);
        if let Some(progress) = &mut self.progress {
            progress.total = Some(len);
        }
        Ok((len, failure))
    }

    /// Moves to `offset`, after [`Input::make_seekable`].
    pub fn seek(&mut self, offset: u64) -> Result<()> {
        self.peeked.clear();
        if let Some(source) = &self.source {
            source.seek(offset).map_err(|err| self.failed(&err))?;
        }
        Ok(())
    }

    /// Whether the writer stays silent for all of `patience`.
    pub(super) fn is_idle(&self, patience: Duration) -> Result<bool> {
        let Some(source) = &self.source else { return Ok(false) };
        self.flush_output()?;
        Ok(self.peeked.is_empty() && source.is_silent_for(patience))
    }

    /// Whether a read is sure not to wait for a writer. A decoder may need more than has come.
    pub(super) fn is_ready(&self) -> bool {
        match self.source.as_deref() {
            Some(source) if self.is_decoded => {
                source.file.metadata().is_ok_and(|meta| meta.is_file())
            }
            Some(source) => !source.is_silent_for(Duration::ZERO),
            None => true,
        }
    }

    fn sniff(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.sniffed, true) {
            return Ok(());
        }
        self.peek_more(MAGIC_LEN)?;
        let start = self.peeked.clone();
        self.compression = Compression::of(&start);
        if let Some(compression) = self.compression {
            self.reader = compression.undo(self.take_reader()).map_err(|err| self.failed(&err))?;
        }
        let mut decoder = DecodeReaderBytesBuilder::new();
        self.reader =
            Box::new(decoder.utf8_passthru(true).strip_bom(true).build(self.take_reader()));
        self.peek_more(MAGIC_LEN)?;
        self.is_decoded = self.peeked != start;
        Ok(())
    }

    /// Everything still to be read, for a decoder to wrap.
    fn take_reader(&mut self) -> impl Read + use<> {
        let rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        io::Cursor::new(std::mem::take(&mut self.peeked)).chain(rest)
    }

    fn peek_more(&mut self, len: usize) -> Result<()> {
        let mut piece = [0; 512];
        while self.peeked.len() < len {
            match self.read_unpeeked(&mut piece)? {
                0 => break,
                got => self.peeked.extend_from_slice(&piece[..got]),
            }
        }
        Ok(())
    }

    fn read_unpeeked(&mut self, buf: &mut [u8]) -> Result<usize> {
        self.check_peeked()?;
        self.flush_output()?;
        if let Some(source) = &self.source {
            self.show_progress(source.offset());
        }
        loop {
            match self.reader.read(buf) {
                Err(err) if err.kind() == io::ErrorKind::Interrupted => {}
                result => return result.map_err(|err| self.failed(&err)),
            }
        }
    }

    pub(super) fn show_progress(&mut self, offset: u64) {
        if let Some(progress) = &mut self.progress {
            progress.update(offset);
        }
    }

    fn flush_output(&self) -> Result<()> {
        self.output.as_ref().map_or(Ok(()), Output::flush)
    }

    fn failed(&self, err: &io::Error) -> Error {
        let message = match (self.compression(), err.raw_os_error(), err.kind()) {
            (Some(name), None, io::ErrorKind::UnexpectedEof) => {
                format!("the {name} stream is cut short; copy the file again")
            }
            (Some(name), None, _) => format!("cannot decompress the {name} stream: {err}"),
            _ => describe(err),
        };
        Error::unreadable(message).at(self.place())
    }
}

/// For decoders that want `io::Read`. Give its errors to `Error::reading`.
#[doc(hidden)]
impl Read for Input {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self.read_some(buf)?)
    }
}

impl Read for SourceReader {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.read(buf)
    }
}
