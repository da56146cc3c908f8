//! What inputs and outputs both do to a descriptor.

use std::io;
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

/// Asks for a 1 MiB pipe, so that neighbouring stages wake each other less often.
/// Anything that is not a pipe, or is past the user's quota, stays as it is.
pub(super) fn widen_pipe(fd: impl AsFd) {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    let _ = rustix::pipe::fcntl_setpipe_size(fd, 1 << 20);
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    let _ = fd;
}

/// Writes all of `bytes`, even if whoever shares the descriptor has made it non-blocking.
pub(super) fn write_all(fd: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(&fd, bytes) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(len) => bytes = &bytes[len..],
            // If the wait fails, the next write says why.
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&fd, PollFlags::OUT)], None),
            Err(Errno::INTR) => {}
            Err(err) => return Err(err.into()),
        }
    }
    Ok(())
}
