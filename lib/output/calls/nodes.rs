//! The nodes of the graph. They are its functions, except that Callgrind has one for each line.

use std::borrow::Cow;

use super::{GraphFormat, Options};
use crate::filter::pattern::Pattern;
use crate::io::Result;
use crate::profile::{Function, Functions, Labels, Names, with_file};
use crate::record::{Column, Frame, NO_STACK, Record, SourceLine, Text, UNKNOWN, dso};
use crate::tally::{Budget, KeyTable};

pub struct Nodes {
    functions: Functions,
    /// The function of each line, by its number and the source. Absent unless lines are nodes.
    lines: Option<KeyTable<u32>>,
    /// Only the functions that match it are wanted.
    pattern: Option<Pattern>,
    is_wanted: Vec<bool>,
    labels: Labels,
    shows_all_files: bool,
    key: Vec<u8>,
}

impl Nodes {
    pub fn new(options: &Options, budget: &Budget) -> Nodes {
        Nodes {
            functions: Functions::new(Names::AS_RECORDED, budget),
            lines: (options.format == GraphFormat::Callgrind).then(KeyTable::new),
            pattern: options.peek.clone(),
            is_wanted: Vec::new(),
            labels: Labels::default(),
            shows_all_files: options.dsos,
            key: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.lines.as_ref().map_or(self.functions.ids().len(), KeyTable::len)
    }

    /// Makes `path` the nodes of `record`, root first. There is at least one.
    #[inline]
    pub fn resolve(&mut self, record: &Record<'_>, path: &mut Vec<u32>) -> Result<()> {
        path.clear();
        path.extend_from_slice(self.functions.of(record)?);
        if path.is_empty() {
            path.push(self.named(NO_STACK));
        } else if self.lines.is_some() {
            let frames = record.frames_with(&[Column::Sources])?;
            path.iter_mut().zip(frames).for_each(|(id, frame)| *id = self.node(*id, frame.source));
        }
        self.try_pattern();
        Ok(())
    }

    /// The node of a name that is in no file.
    pub fn named(&mut self, symbol: Text<'_>) -> u32 {
        let function = self.functions.find(&Frame { symbol, ..Frame::default() });
        let node = self.node(function, Text::default());
        self.try_pattern();
        node
    }

    #[inline]
    fn node(&mut self, function: u32, source: Text<'_>) -> u32 {
        let Some(lines) = &mut self.lines else { return function };
        self.key.clear();
        self.key.extend(function.to_ne_bytes());
        // A base name leads no viewer to the source, and may be that of several files.
        if source.as_encoded().contains(&b'/') {
            self.key.extend_from_slice(&SourceLine::without_dots(source.as_encoded()));
        }
        lines.intern(&self.key, || function)
    }

    #[inline]
    fn try_pattern(&mut self) {
        for id in self.is_wanted.len()..self.len() {
            let matches = |pattern: &Pattern| pattern.is_match(&self.symbol(id as u32));
            self.is_wanted.push(self.pattern.as_ref().is_none_or(matches));
        }
    }

    #[inline]
    pub fn is_wanted(&self, id: u32) -> bool {
        self.is_wanted[id as usize]
    }

    /// Finds out which of the functions `ids` need their files to be told apart.
    pub fn label_among(&mut self, ids: &[u32]) {
        let keys: Vec<_> = ids.iter().map(|&id| self.functions.key(self.function_id(id))).collect();
        self.labels = Labels::among(keys.iter().map(Vec::as_slice).collect());
    }

    pub fn function_id(&self, id: u32) -> u32 {
        self.lines.as_ref().map_or(id, |lines| lines[id])
    }

    pub fn function(&self, id: u32) -> Function<'_> {
        self.functions.get(self.function_id(id))
    }

    /// What ties are broken by.
    pub fn order(&self, id: u32) -> [&[u8]; 3] {
        let Function { symbol, file, .. } = self.function(id);
        [symbol, file, self.source_text(id)].map(|text| text.as_encoded())
    }

    /// Empty only for a timer in a snapshot.
    pub fn symbol(&self, id: u32) -> Cow<'_, [u8]> {
        self.function(id).symbol.decode()
    }

    pub fn source(&self, id: u32) -> SourceLine<'_> {
        SourceLine::split(self.source_text(id))
    }

    fn source_text(&self, id: u32) -> Text<'_> {
        let source = self.lines.as_ref().map(|lines| &lines.key(id)[size_of::<u32>()..]);
        Text::from_encoded(source.unwrap_or_default())
    }

    /// Whether its name alone would not do.
    pub fn shows_file(&self, id: u32) -> bool {
        self.shows_all_files
            || self.labels.file(&self.functions.key(self.function_id(id))).is_some()
    }

    /// `main`, or `main (a.out)`.
    pub fn label(&self, id: u32) -> Cow<'_, [u8]> {
        let (function, key) = (self.function(id), self.functions.key(self.function_id(id)));
        let label = match function.symbol.as_encoded() {
            [] => UNKNOWN.as_encoded().into(),
            name if self.shows_all_files && self.labels.file(&key).is_none() => {
                with_file(name, dso::base_name(function.file.as_encoded()))
            }
            _ => self.labels.get(&key),
        };
        Text::from_encoded(&label).decode().into_owned().into()
    }
}
