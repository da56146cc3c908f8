//! Names the bare addresses of a dump, from the files that its maps name.
//!
//! A dump has no build ids, so only the inode and the time of a file can cast doubt on it.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;
use std::time::SystemTime;

use super::frames;
use super::maps::{Map, Maps};
use crate::io::{Input, plural, printable};
use crate::record::{FrameBuf, TextBuf};
use crate::symbols::{Binary, Detail, FileLine, Library, Scope, Wanted, as_path, demangle};

pub struct Symbolizer<'a> {
    library: &'a mut Library,
    maps: &'a Maps,
    /// When the dump was written, if it is a file.
    written: Option<SystemTime>,
    /// What there is to say of each file, by its path.
    doubts: BTreeMap<&'a [u8], Doubt>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Doubt {
    NotFound,
    Stripped,
    Changed,
}

impl<'a> Symbolizer<'a> {
    pub fn new(library: &'a mut Library, maps: &'a Maps, input: &Input) -> Symbolizer<'a> {
        let file = input.file().and_then(|file| file.metadata().ok()).filter(|it| it.is_file());
        let written = file.and_then(|file| file.modified().ok());
        Symbolizer { library, maps, written, doubts: BTreeMap::new() }
    }

    /// The one frame of an address that has no name.
    pub fn nameless(&self, address: u64) -> FrameBuf {
        let dso = self.maps.find(address).map(|map| TextBuf::new(&map.path)).unwrap_or_default();
        FrameBuf { dso, address: TextBuf::new(format!("{address:x}")), ..FrameBuf::default() }
    }

    /// The frames of the call that returns to `address`, innermost first.
    pub fn frames(&mut self, address: u64) -> Vec<FrameBuf> {
        let nameless = self.nameless(address);
        // Its frames are dropped by their file, so nobody is asked to find that.
        let is_needed = !frames::is_in_allocator_library(&nameless.as_frame());
        let map = self.maps.find(address).filter(|map| map.path.starts_with(b"/"));
        let Some((map, binary)) = map.and_then(|map| Some((map, self.binary(map, is_needed)?)))
        else {
            return vec![nameless];
        };
        let call = (address - map.start).saturating_add(map.offset).saturating_sub(1);
        let Some(call) = binary.address_of(call) else { return vec![nameless] };
        let symbol = binary.symbol(call).map(|symbol| symbol.name);
        let mut scopes = binary.scopes(call, Detail::NamesAndLines);
        if scopes.is_empty() {
            scopes.push(Scope::default());
        }
        let is_program = self.maps.program().is_some_and(|program| program.path == map.path);
        if symbol.is_none() && is_program && binary.is_stripped() {
            self.doubts.entry(&map.path).or_insert(Doubt::Stripped);
        }
        let frame = |(depth, scope): (usize, &Scope)| {
            let name = symbol.filter(|_| depth == 0).or(scope.name.as_deref()).unwrap_or_default();
            let source = scope.line.as_ref().map(|FileLine { file, number }| {
                TextBuf::new([&file[..], format!(":{number}").as_bytes()].concat())
            });
            FrameBuf {
                symbol: TextBuf::new(demangle(name)),
                source: source.unwrap_or_default(),
                inlined: depth > 0,
                ..nameless.clone()
            }
        };
        scopes.iter().enumerate().rev().map(frame).collect()
    }

    fn binary(&mut self, map: &'a Map, is_needed: bool) -> Option<Rc<Binary>> {
        let here = as_path(&map.path).metadata().ok();
        // Whoever brings the files of another machine does not mean those of this one.
        let is_local =
            !self.library.has_symfs() || here.as_ref().is_some_and(|it| it.ino() == map.inode);
        let wanted = Wanted { path: map.path.clone(), build_id: None, arch: None, is_local };
        let found = self.library.binary(&wanted).ok();
        let changed = here.and_then(|file| file.modified().ok());
        let is_newer = changed.zip(self.written).is_some_and(|(file, dump)| file > dump);
        let doubt = match &found {
            None => Some(Doubt::NotFound),
            Some(it) => (is_newer && it.path() == as_path(&map.path)).then_some(Doubt::Changed),
        };
        self.doubts.extend(doubt.filter(|_| is_needed).map(|doubt| (&map.path[..], doubt)));
        found
    }

    pub fn warn(self, input: &Input) {
        const SHOWN: usize = 5;
        const SYMFS: &str = "give --symfs a directory with the recorded files";
        for (doubt, what, remedy) in [
            (Doubt::NotFound, "no symbols, since the file is not found", SYMFS),
            (Doubt::Stripped, "no symbols, since it is stripped", "install its debug symbols"),
            (Doubt::Changed, "names may be wrong, since the file is newer than the dump", SYMFS),
        ] {
            let paths = self.doubts.iter().filter(|(_, own)| **own == doubt);
            let paths: Vec<String> = paths.map(|(path, _)| printable(path)).collect();
            let (shown, more) = paths.split_at(paths.len().min(SHOWN));
            let mut list = shown.join(", ");
            if !more.is_empty() {
                list += &format!(" and {}", plural(more.len(), "more file"));
            }
            if !paths.is_empty() {
                input.warn("symbols", format_args!("{list}: {what}; {remedy}"));
            }
        }
        self.library.take_faults().for_each(|fault| input.warn("damaged programs", fault));
    }
}
