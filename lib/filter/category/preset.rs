//! The rule files that are built in.

use crate::io::{Input, Result};
use crate::record::Argument;

#[derive(Clone, Copy)]
pub struct Preset {
    pub name: &'static str,
    text: &'static str,
}

macro_rules! presets {
    ($($name:literal),*) => {
        pub const NAMES: &[&str] = &[$($name),*];
        pub const ALL: &[Preset] =
            &[$(Preset { name: $name, text: include_str!(concat!("presets/", $name, ".rules")) }),*];
    };
}

impl Preset {
    presets!("system", "go", "jvm", "node", "python", "ruby", "yjit");

    pub const DEFAULT: Preset = Preset::ALL[0];

    pub fn parse(name: &Argument) -> Result<Preset> {
        name.one_of(&Preset::ALL.iter().map(|preset| (preset.name, *preset)).collect::<Vec<_>>())
    }

    /// The comment on its first line.
    pub fn about(self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches("# ")
    }

    pub fn open(self) -> Input {
        Input::new(self.name, self.text.as_bytes())
    }
}
