//! The descriptor under an input: a file, a pipe or a terminal, blocking or not.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileTypeExt;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::interrupt;

pub(super) struct Source {
    pub file: File,
    /// How much has been read.
    offset: Cell<u64>,
    /// A terminal says only once that it has ended.
    has_ended: Cell<bool>,
    /// If this is a pipe that outlives Ctrl-C, how long it may be silent after that.
    patience: Cell<Option<Duration>>,
}

impl Source {
    pub fn new(file: File) -> Source {
        let (offset, has_ended, patience) = Default::default();
        Source { file, offset, has_ended, patience }
    }

    pub fn offset(&self) -> u64 {
        self.offset.get()
    }

    pub fn seek(&self, offset: u64) -> io::Result<()> {
        (&self.file).seek(SeekFrom::Start(offset))?;
        self.offset.set(offset);
        self.has_ended.set(false);
        Ok(())
    }

    /// Decides what Ctrl-C does while this is being read.
    pub fn handle_interrupts(&self, patience: Duration) {
        let kind = self.file.metadata().map(|meta| meta.file_type());
        if kind.is_ok_and(|kind| kind.is_fifo() || kind.is_socket()) {
            self.patience.set(Some(patience));
            interrupt::defer();
        } else {
            interrupt::obey();
        }
    }

    /// Whether Ctrl-C may have stopped the writer at any byte.
    pub fn was_interrupted(&self) -> bool {
        self.patience.get().is_some() && interrupt::has_come()
    }

    /// Whether nothing, not even the end, comes within `limit`.
    pub fn is_silent_for(&self, limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        while !self.has_ended.get() {
            let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now()));
            match poll(&mut [PollFd::new(&self.file, PollFlags::IN)], left.ok().as_ref()) {
                Err(Errno::INTR) => {}
                ready => return ready == Ok(0),
            }
        }
        false
    }

    /// Reads what is there, waiting only if that is nothing. Returns 0 at the end.
    pub fn read(&self, buf: &mut [u8]) -> io::Result<usize> {
        // A blocking read would be restarted after Ctrl-C, and might then wait for ever.
        let mut must_wait = self.patience.get().is_some();
        while !self.has_ended.get() && !buf.is_empty() {
            if must_wait && !self.wait()? {
                break;
            }
            match (&self.file).read(buf) {
                Ok(0) => break,
                Ok(len) => {
                    self.offset.set(self.offset.get() + len as u64);
                    return Ok(len);
                }
                Err(err) if err.kind() == io::ErrorKind::WouldBlock => must_wait = true,
                Err(err) if err.kind() == io::ErrorKind::Interrupted => {}
                Err(err) => return Err(err),
            }
        }
        self.has_ended.set(self.has_ended.get() || !buf.is_empty());
        Ok(0)
    }

    /// Waits until a read will not block. Returns false if Ctrl-C came and then nothing else did.
    fn wait(&self) -> io::Result<bool> {
        loop {
            let patience = self.patience.get();
            if let Some(patience) = patience.filter(|_| interrupt::has_come()) {
                return Ok(!self.is_silent_for(patience));
            }
            let mut fds = vec![PollFd::new(&self.file, PollFlags::IN)];
            let alarm = patience.and(interrupt::alarm());
            fds.extend(alarm.map(|alarm| PollFd::from_borrowed_fd(alarm, PollFlags::IN)));
            match poll(&mut fds, None) {
                Ok(_) if !fds[0].revents().is_empty() => return Ok(true),
                Ok(_) | Err(Errno::INTR) => {}
                Err(err) => return Err(err.into()),
            }
        }
    }
}
