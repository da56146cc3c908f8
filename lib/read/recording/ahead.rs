//! Reads symbols and debug information on other threads, before the samples that need them.

use super::dso::Context;
use super::machine::Machine;
use crate::record::dso;
use crate::symbols::Wanted;

/// With more files than this, the start is a small part of the work.
const MOST_FILES: usize = 32;

#[derive(Default)]
pub struct ReadAhead {
    started: usize,
}

impl ReadAhead {
    /// Older perfs list the files that were sampled, in the header.
    pub fn begin(&mut self, context: &mut Context<'_>) {
        let host = context.host;
        if !(1..=MOST_FILES).contains(&host.build_ids.len()) {
            return;
        }
        let is_program = |path: &[u8]| path.starts_with(b"/") && !dso::is_kernel(path);
        for (path, id) in host.build_ids.iter().filter(|(path, _)| is_program(path)) {
            let (path, build_id, is_local) = (path.clone(), Some(*id), !host.is_foreign);
            self.start(&Wanted { path, build_id, arch: host.arch, is_local }, context);
        }
        self.started = MOST_FILES;
    }

    /// Call it before each sample. Without such a list, the best guess is what a process that is
    /// being sampled has mapped.
    #[inline]
    pub fn prepare(&mut self, pid: Option<i32>, machine: &mut Machine, context: &mut Context<'_>) {
        let host = context.host;
        if let Some(pid) = pid.filter(|_| self.started < MOST_FILES) {
            for wanted in machine.take_new_files(pid).iter().filter_map(|file| file.wanted(host)) {
                self.start(&wanted, context);
            }
        }
    }

    #[cold]
    fn start(&mut self, wanted: &Wanted, context: &mut Context<'_>) {
        let Context { settings, library, .. } = context;
        if self.started < MOST_FILES
            && let Some(binary) = library.open_ahead(wanted)
        {
            self.started += 1;
            if !settings.no_inline || settings.srcline {
                binary.read_dwarf_ahead();
            }
            binary.read_symbols_ahead();
        }
    }
}
