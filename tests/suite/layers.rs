//! The library's layers, each of which uses only those that lib.rs declares before it.

use std::path::Path;

use crate::util::{read, root};

#[test]
fn no_layer_uses_a_later_one() {
    let declared = read(root("lib/lib.rs"));
    let layers: Vec<&str> =
        declared.lines().filter_map(|it| it.strip_prefix("pub mod ")?.strip_suffix(';')).collect();
    assert_eq!((layers[0], layers[layers.len() - 1]), ("io", "cli"));
    for (place, layer) in layers.iter().enumerate() {
        check(&root("lib").join(layer), &layers[place + 1..]);
    }
}

fn check(path: &Path, later: &[&str]) {
    if path.is_dir() {
        return path.read_dir().unwrap().for_each(|entry| check(&entry.unwrap().path(), later));
    }
    let text = read(path);
    for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
        for layer in later {
            assert!(!line.contains(&format!("crate::{layer}::")), "{}: {line}", path.display());
        }
    }
}
