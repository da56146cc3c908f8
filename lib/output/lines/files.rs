//! Reads source files, and keeps them for the next function.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;
use foldhash::HashMap;

use crate::io::{describe, is_binary};
use crate::symbols::sources::{SourceTrees, show};
use crate::tally::Budget;

/// Several times the largest sources that people compile.
const LARGEST: u64 = 64 << 20;

pub struct SourceFiles<'a> {
    trees: SourceTrees<'a>,
    /// By the names that the records have.
    kept: HashMap<Vec<u8>, Result<SourceFile, String>>,
    kept_size: usize,
    budget: Budget,
}

pub struct SourceFile {
    pub path: PathBuf,
    pub modified: Option<SystemTime>,
    text: Vec<u8>,
    line_starts: Vec<u32>,
}

impl<'a> SourceFiles<'a> {
    pub fn new(trees: SourceTrees<'a>, budget: &Budget) -> SourceFiles<'a> {
        SourceFiles { trees, kept: HashMap::default(), kept_size: 0, budget: budget.clone() }
    }

    /// The file that the records call `name`. An error says why it cannot be had.
    pub fn get(&mut self, name: &[u8]) -> Result<&SourceFile, String> {
        if !self.kept.contains_key(name) {
            let read = |path: PathBuf| read(&path).map_err(|why| format!("{}: {why}", show(&path)));
            let file = self.trees.find(name).and_then(read);
            let size = file.as_ref().map_or_else(String::len, SourceFile::size);
            if self.budget.is_exceeded_by(self.kept_size + size) {
                (self.kept, self.kept_size) = Default::default();
            }
            self.kept_size += size;
            self.kept.insert(name.into(), file);
        }
        self.kept[name].as_ref().map_err(String::clone)
    }
}

impl SourceFile {
    pub fn line_count(&self) -> usize {
        self.line_starts.len()
    }

    /// The line at `place`, from 0.
    pub fn line(&self, place: usize) -> &[u8] {
        self.text[self.line_starts[place] as usize..].lines().next().unwrap_or_default()
    }

    fn size(&self) -> usize {
        size_of::<SourceFile>() + self.text.len() + size_of_val(&self.line_starts[..])
    }
}

fn read(path: &Path) -> Result<SourceFile, String> {
    let file = File::open(path).map_err(|err| describe(&err))?;
    let modified = file.metadata().and_then(|metadata| metadata.modified()).ok();
    let mut text = Vec::new();
    file.take(LARGEST + 1).read_to_end(&mut text).map_err(|err| describe(&err))?;
    if text.len() as u64 > LARGEST {
        return Err(format!("over the limit of {} MiB for a source file", LARGEST >> 20));
    }
    if is_binary(&text) {
        return Err("not a text file".into());
    }
    let starts = std::iter::once(0).chain(text.find_iter("\n").map(|end| end + 1));
    let line_starts = starts.filter(|start| *start < text.len()).map(|it| it as u32).collect();
    Ok(SourceFile { path: path.into(), modified, text, line_starts })
}
