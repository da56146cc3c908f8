//! One file or stream, decompressed.

use std::cell::Cell;
use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, fstat};

use super::progress::Progress;
use super::{Diagnostics, Error, Output, Place, Result, describe, printable, utf16};

/// A named source of bytes. gzip and zstd are recognised by their first bytes and undone.
pub struct Input {
    name: Arc<str>,
    reader: Box<dyn Read>,
    /// Bytes that were looked at and are still to be read.
    peeked: Vec<u8>,
    /// Whether compression has been looked for. That waits for the first read, so that opening
    /// never blocks.
    sniffed: bool,
    /// The name of the compression, for messages.
    compression: Option<&'static str>,
    /// The descriptor underneath, if there is one.
    file: Option<Rc<Source>>,
    diagnostics: Diagnostics,
    progress: Option<Progress>,
    /// Flushed before every read, since any read may block.
    output: Option<Output>,
}

/// A descriptor, and how much has been read from it.
struct Source {
    file: File,
    offset: Cell<u64>,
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
        super::widen_pipe(&file);
        let source = Rc::new(Source { file, offset: Cell::new(0) });
        Ok(Input { file: Some(Rc::clone(&source)), ..Input::new(&name, SourceReader(source)) })
    }

    /// Reads from `reader`, which messages call `name`.
    pub fn new(name: &str, reader: impl Read + 'static) -> Input {
        Input {
            name: name.into(),
            reader: Box::new(reader),
            peeked: Vec::new(),
            sniffed: false,
            compression: None,
            file: None,
            diagnostics: Diagnostics::stderr("pscat", false),
            progress: None,
            output: None,
        }
    }

    /// Sends warnings about this input to `handler`. Without one, the first few of each kind go
    /// to standard error.
    pub fn on_warning(self, handler: impl FnMut(&str) + Send + 'static) -> Input {
        self.with_diagnostics(Diagnostics::handler(handler))
    }
}

#[doc(hidden)]
impl Input {
    /// Whether standard input is a pipe or a file with something in it. A pipe is waited for.
    pub fn is_piped_in() -> bool {
        let Ok(stat) = fstat(io::stdin()) else { return false };
        match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => stat.st_size > 0,
            FileType::Fifo => {
                let stdin = io::stdin();
                let mut fds = [PollFd::new(&stdin, PollFlags::IN)];
                poll(&mut fds, None).is_err() || fds[0].revents().contains(PollFlags::IN)
            }
            _ => false,
        }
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
        self.file.as_deref().map(|source| &source.file)
    }

    /// The name of the compression being undone. Known after the first read or peek.
    pub fn compression(&self) -> Option<&'static str> {
        self.compression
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

    /// Makes [`Input::seek`] possible, and returns the length. Anything but a plain file is first
    /// copied to a temporary one. If reading fails part of the way, the input ends there, and the
    /// failure is returned beside the length. Call it before anything but `peek`.
    pub fn make_seekable(&mut self) -> Result<(u64, Option<Error>)> {
        self.sniff()?;
        if let (None, Some(source)) = (self.compression, &self.file)
            && let Some(meta) = source.file.metadata().ok().filter(Metadata::is_file)
            && (&source.file).stream_position().ok() == Some(source.offset.get())
        {
            return Ok((meta.len(), None));
        }
        let mut file = tempfile::tempfile().map_err(Error::spilling)?;
        let (mut piece, mut len) = (vec![0; 64 << 10], 0);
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
        let source = Rc::new(Source { file, offset: Cell::new(len) });
        self.reader = Box::new(SourceReader(Rc::clone(&source)));
        self.file = Some(source);
        if let Some(progress) = &mut self.progress {
            progress.total = Some(len);
        }
        Ok((len, failure))
    }

    /// Moves to `offset`, after [`Input::make_seekable`].
    pub fn seek(&mut self, offset: u64) -> Result<()> {
        self.peeked.clear();
        if let Some(source) = &self.file {
            (&source.file).seek(SeekFrom::Start(offset)).map_err(|err| self.failed(&err))?;
            source.offset.set(offset);
        }
        Ok(())
    }

    /// Turns UTF-16 into UTF-8 and drops a byte-order mark. Call it before reading text.
    pub(super) fn decode_text(&mut self) -> Result<()> {
        if let Some(unit) = utf16::byte_order(self.peek(4)?) {
            self.reader = Box::new(utf16::Utf16::new(self.take_reader(), unit));
        }
        if self.peek(3)?.starts_with("\u{feff}".as_bytes()) {
            self.peeked.drain(..3);
        }
        Ok(())
    }

    /// Whether the writer stays silent for all of `patience`.
    pub(super) fn is_idle(&self, patience: Duration) -> Result<bool> {
        let (Some(file), Ok(timeout)) = (self.file(), Timespec::try_from(patience)) else {
            return Ok(false);
        };
        self.flush_output()?;
        let mut fds = [PollFd::new(file, PollFlags::IN)];
        Ok(self.peeked.is_empty() && poll(&mut fds, Some(&timeout)) == Ok(0))
    }

    fn sniff(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.sniffed, true) {
            return Ok(());
        }
        self.peek_more(4)?;
        match self.peeked[..] {
            [0x1f, 0x8b, ..] => {
                let source = BufReader::with_capacity(64 << 10, self.take_reader());
                self.reader = Box::new(flate2::bufread::MultiGzDecoder::new(source));
                self.compression = Some("gzip");
            }
            // A frame, or the skippable frame that pzstd puts first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                let decoder = zstd::Decoder::new(self.take_reader());
                self.reader = Box::new(decoder.map_err(|err| self.failed(&err))?);
                self.compression = Some("zstd");
            }
            _ => {}
        }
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
        self.flush_output()?;
        if let (Some(progress), Some(source)) = (&mut self.progress, &self.file) {
            progress.update(source.offset.get());
        }
        loop {
            match self.reader.read(buf) {
                Err(err) if err.kind() == io::ErrorKind::Interrupted => {}
                result => return result.map_err(|err| self.failed(&err)),
            }
        }
    }

    fn flush_output(&self) -> Result<()> {
        self.output.as_ref().map_or(Ok(()), Output::flush)
    }

    fn failed(&self, err: &io::Error) -> Error {
        let message = match (self.compression, err.raw_os_error(), err.kind()) {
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
        let len = (&self.0.file).read(buf)?;
        self.0.offset.set(self.0.offset.get() + len as u64);
        Ok(len)
    }
}
