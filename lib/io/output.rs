//! Buffered standard output.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::rc::Rc;

use super::{Error, Result, descriptor};

/// Large enough to make system calls rare, small enough to stay in the processor's cache.
const CAPACITY: usize = 128 << 10;

/// A tool's output. Clones share one buffer, which lets an [`Input`](super::Input) flush it
/// before waiting for more data.
///
/// `write!(out, ...)` works on it directly and gives this crate's `Result`.
#[derive(Clone)]
pub struct Output(Rc<RefCell<BufferedFile>>);

struct BufferedFile {
    file: File,
    pending: Vec<u8>,
}

impl Output {
    pub fn stdout() -> Result<Output> {
        let file = File::from(io::stdout().as_fd().try_clone_to_owned().map_err(Error::writing)?);
        descriptor::widen_pipe(&file);
        Ok(Output(Rc::new(RefCell::new(BufferedFile {
            file,
            pending: Vec::with_capacity(2 * CAPACITY),
        }))))
    }

    /// Lets `append` add to the buffer in place.
    #[inline]
    pub fn with<T>(&self, append: impl FnOnce(&mut Vec<u8>) -> T) -> Result<T> {
        let mut sink = self.0.borrow_mut();
        let result = append(&mut sink.pending);
        if sink.pending.len() >= CAPACITY {
            sink.flush()?;
        }
        Ok(result)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.with(|out| out.extend_from_slice(bytes))
    }

    pub fn write_line(&self, line: &[u8]) -> Result<()> {
        self.with(|out| {
            out.extend_from_slice(line);
            out.push(b'\n');
        })
    }

    pub fn write_fmt(&self, text: std::fmt::Arguments<'_>) -> Result<()> {
        self.with(|out| out.write_fmt(text))?.map_err(Error::writing)
    }

    pub fn flush(&self) -> Result<()> {
        self.0.borrow_mut().flush()
    }

    /// An adapter for encoders that want `io::Write`. Give its errors to [`Error::writing`].
    pub fn writer(&self) -> impl Write + use<> {
        Writer(self.clone())
    }
}

impl BufferedFile {
    fn flush(&mut self) -> Result<()> {
        let result = descriptor::write_all(&self.file, &self.pending);
        self.pending.clear();
        result.map_err(Error::writing)
    }
}

struct Writer(Output);

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)?;
        Ok(bytes.len())
    }

    /// An encoder's own buffer has been emptied into the shared one, which is all that it needs.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
