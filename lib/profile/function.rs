//! What a function is: a name in a file.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::io::Result;
use crate::record::{Text, dso};
use crate::tally::{Budget, KeyTable, Tally};

/// Stands between the name and the file in a key. Encoded text never has this byte.
const BEFORE_FILE: u8 = 2;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Function<'a> {
    pub symbol: Text<'a>,
    /// The program or library. For interpreted code, which has none, it is the source file.
    pub file: Text<'a>,
    /// Whether `file` is a source file.
    pub is_in_source: bool,
}

impl<'a> Function<'a> {
    /// The program or library, if it has one.
    pub fn dso(&self) -> Text<'a> {
        if self.is_in_source { Text::default() } else { self.file }
    }

    /// Appends a key that tells it from all others, and that sorts by name first.
    pub fn push_key(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.symbol.as_encoded());
        out.push(BEFORE_FILE);
        out.extend_from_slice(self.file.as_encoded());
    }

    /// The encoded name and file in a key.
    pub fn split_key(key: &[u8]) -> (&[u8], &[u8]) {
        key.split_once_str(&[BEFORE_FILE]).unwrap_or((key, b""))
    }

    /// A stack of keys as one of names.
    pub fn without_files(stack: &[u8]) -> Vec<u8> {
        bstr::join(";", stack.split_str(";").map(|frame| Function::split_key(frame).0))
    }
}

/// Finds the names that are in several files.
pub struct Homonyms(Tally<0>);

/// What functions are called in an output: `init`, or `init (libx.so)` where that name is in other
/// files too. Memory follows the number of those.
#[derive(Default)]
pub struct Labels(KeyTable<Vec<u8>>);

impl Homonyms {
    pub fn new(budget: &Budget) -> Homonyms {
        Homonyms(Tally::new(budget))
    }

    /// Takes the [`Function::push_key`] of a function.
    pub fn add(&mut self, key: &[u8]) -> Result<()> {
        self.0.add(key, [])
    }

    pub fn finish(self) -> Result<Labels> {
        let (mut labels, mut same_name) = (Labels::default(), Vec::<Vec<u8>>::new());
        self.0.finish(|key, []| {
            let name = Function::split_key(key).0;
            if same_name.first().is_some_and(|first| Function::split_key(first).0 != name) {
                labels.add(&std::mem::take(&mut same_name));
            }
            same_name.push(key.into());
            Ok(())
        })?;
        labels.add(&same_name);
        Ok(labels)
    }
}

impl Labels {
    /// For functions that are all in memory anyway.
    pub fn among(mut keys: Vec<&[u8]>) -> Labels {
        keys.sort_unstable();
        keys.dedup();
        let mut labels = Labels::default();
        let is_same_name =
            |a: &&[u8], b: &&[u8]| Function::split_key(a).0 == Function::split_key(b).0;
        keys.chunk_by(is_same_name).for_each(|same_name| labels.add(same_name));
        labels
    }

    /// The encoded label of the function with this key.
    pub fn get<'a>(&self, key: &'a [u8]) -> Cow<'a, [u8]> {
        with_file(Function::split_key(key).0, self.file(key).unwrap_or_default())
    }

    /// As much of its file's path as tells it from the others of its name, if there are any.
    pub fn file(&self, key: &[u8]) -> Option<&[u8]> {
        self.0.find(key).map(|id| &self.0[id][..])
    }

    /// Labels the functions of one name, if there are several.
    fn add(&mut self, keys: &[impl AsRef<[u8]>]) {
        if keys.len() < 2 {
            return;
        }
        let files: Vec<&[u8]> =
            keys.iter().map(|key| Function::split_key(key.as_ref()).1).collect();
        for (key, file) in keys.iter().zip(distinct_ends(&files)) {
            self.0.intern(key.as_ref(), || file.into());
        }
    }
}

/// `init (libx.so)`, or the name alone if there is no file.
pub fn with_file<'a>(name: &'a [u8], file: &[u8]) -> Cow<'a, [u8]> {
    if file.is_empty() { name.into() } else { [name, b" (", file, b")"].concat().into() }
}

/// The base name of each of `paths`, with as many directories as it takes to tell them apart.
pub fn distinct_ends<'a>(paths: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let mut ends: Vec<&[u8]> = paths.iter().map(|path| dso::base_name(path)).collect();
    loop {
        let mut uses = KeyTable::<u32>::new();
        let ids: Vec<u32> = ends.iter().map(|end| uses.intern(end, || 0)).collect();
        ids.iter().for_each(|&id| uses[id] += 1);
        let mut has_grown = false;
        for ((end, path), id) in ends.iter_mut().zip(paths).zip(ids) {
            if uses[id] > 1 && end.len() < path.len() {
                let directory = &path[..path.len() - end.len() - 1];
                *end = &path[directory.rfind_byteset(br"/\").map_or(0, |slash| slash + 1)..];
                has_grown = true;
            }
        }
        if !has_grown {
            return ends;
        }
    }
}
