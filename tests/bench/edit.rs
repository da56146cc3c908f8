//! Not measured yet.

pub fn run(_: &crate::inputs::Inputs) {}
