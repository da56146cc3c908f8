//! The progress line of a reader that takes a while.

use std::io::{IsTerminal, stdout};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Diagnostics;

const FIRST_AFTER: Duration = Duration::from_secs(1);
const THEN_EVERY: Duration = Duration::from_millis(200);

pub(super) struct Progress {
    diagnostics: Diagnostics,
    name: Arc<str>,
    /// The size of the input, if it is a file.
    pub total: Option<u64>,
    due: Instant,
}

impl Progress {
    /// Progress is for a person who sees nothing else happen: standard error is a terminal and
    /// the output is not.
    pub fn if_watched(
        diagnostics: &Diagnostics,
        name: &Arc<str>,
        total: Option<u64>,
        started: Instant,
    ) -> Option<Progress> {
        (diagnostics.may_be_watched() && !stdout().is_terminal()).then(|| Progress {
            diagnostics: diagnostics.clone(),
            name: Arc::clone(name),
            total,
            due: started + FIRST_AFTER,
        })
    }

    pub fn update(&mut self, done: u64) {
        let now = Instant::now();
        if now < self.due {
            return;
        }
        self.due = now + THEN_EVERY;
        // A line that wraps cannot be redrawn, so only the end of a long name is shown.
        let tail = self.name.char_indices().rev().nth(39).map_or(0, |(at, _)| at);
        let (name, megabytes) = (&self.name[tail..], done as f64 / 1e6);
        let share = self.total.and_then(|total| (done * 100).checked_div(total));
        let share = share.map(|share| format!(" ({share}%)")).unwrap_or_default();
        self.diagnostics.show_progress(format_args!("{name}: {megabytes:.1} MB read{share}"));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.diagnostics.erase_progress();
    }
}
