//! Takes perf's output as fast as it comes.
//!
//! The reader pauses whenever it loads a program's debug information, and the kernel drops samples
//! as soon as perf has to wait. So what is not read yet is held in memory, compressed: one copy of a
//! stack is much like the next.

use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::channel;
use std::time::Duration;

use crate::launch::watch::wait_until;

/// The most that is compressed at a time.
const PIECE: usize = 1 << 20;
/// The most compressed bytes that wait. Beyond that perf has to, and reports what it loses.
const MOST_HELD: usize = 128 << 20;
/// One of zstd's quickest levels.
const LEVEL: i32 = -1;

/// Copies `from` to `to` as zstd frames, until one of them is closed.
pub(super) fn relay(mut from: impl Read, mut to: impl Write + Send) -> io::Result<()> {
    let (sender, receiver) = channel::<Vec<u8>>();
    let held = &AtomicUsize::new(0);
    std::thread::scope(move |scope| {
        let writer = scope.spawn(move || {
            receiver.iter().try_for_each(|frame| {
                held.fetch_sub(frame.len(), SeqCst);
                to.write_all(&frame)
            })
        });
        let (mut compressor, mut piece) = (zstd::bulk::Compressor::new(LEVEL)?, vec![0; PIECE]);
        loop {
            let len = match from.read(&mut piece) {
                Ok(0) => return Ok(()),
                Err(err) if err.kind() == io::ErrorKind::Interrupted => continue,
                len => len?,
            };
            let mut frame = compressor.compress(&piece[..len])?;
            frame.shrink_to_fit();
            wait_until(Duration::MAX, || held.load(SeqCst) < MOST_HELD || writer.is_finished());
            held.fetch_add(frame.len(), SeqCst);
            if sender.send(frame).is_err() {
                return Ok(());
            }
        }
    })
}
