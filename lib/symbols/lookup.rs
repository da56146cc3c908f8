//! From the name that a user types to the code of a function.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::name::{demangle, normalize, shorten};
use super::{Arch, Binary};

/// A function's name as the tools print it, or without its scopes and template arguments.
pub struct TypedName<'a>(&'a [u8]);

/// How well a name fits, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    WithoutScopes,
    WithoutTemplates,
    Whole,
}

/// The code that goes by one name: all overloads, instances and copies.
#[derive(Default)]
pub struct Code {
    /// Where it can be called.
    pub entries: Vec<u64>,
    /// The parts that the compiler moved away, which are only jumped to.
    pub cold_parts: Vec<u64>,
}

impl<'a> TypedName<'a> {
    pub fn new(typed: &'a [u8]) -> TypedName<'a> {
        TypedName(shorten::without_arguments(typed.trim_ascii()))
    }

    /// How well it fits `symbol`, and what the function is called then.
    fn fit(&self, symbol: &[u8]) -> Option<(Fit, Vec<u8>)> {
        let printed = demangle(symbol);
        let unversioned = printed.split_str("@").next().unwrap_or_default();
        let lasting = normalize::symbol(unversioned, b"-");
        if [symbol, &printed, &lasting].contains(&self.0) {
            return Some((Fit::Whole, lasting.into()));
        }
        let bare = without_templates(&lasting);
        match bare.strip_suffix(self.0)? {
            [] => Some((Fit::WithoutTemplates, bare)),
            [.., b':', b':'] => Some((Fit::WithoutScopes, bare)),
            _ => None,
        }
    }
}

/// `Map::get` for `Map<int, long>::get<true>`. Rust's `<A as B>` stays.
fn without_templates(name: &[u8]) -> Vec<u8> {
    let (mut bare, mut depth) = (Vec::new(), 0usize);
    for &byte in name {
        match byte {
            b'<' if depth > 0 => depth += 1,
            b'<' if !bare.is_empty() && !bare.ends_with(b"operator") => {
                bare.truncate(bare.strip_suffix(b"::").unwrap_or(&bare).len());
                depth = 1;
            }
            b'>' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ => bare.push(byte),
        }
    }
    bare
}

impl Binary {
    /// The functions that fit `name` best, by their whole names.
    pub fn functions_named(&self, name: &TypedName<'_>) -> BTreeMap<Vec<u8>, Code> {
        let (mut best, mut functions) = (Fit::WithoutScopes, BTreeMap::<_, Code>::new());
        for (symbol, address) in self.symbols().all() {
            let Some((fit, whole)) = name.fit(symbol) else { continue };
            if fit < best || self.offset_of_code(address).is_none() {
                continue;
            }
            if fit > std::mem::replace(&mut best, fit) {
                functions.clear();
            }
            let code = functions.entry(whole).or_default();
            let is_cold = symbol.contains_str(".cold");
            let list = if is_cold { &mut code.cold_parts } else { &mut code.entries };
            if !list.contains(&address) {
                list.push(address);
            }
        }
        functions.retain(|_, code| !code.entries.is_empty());
        functions
    }

    /// Another function into which `name` was inlined, if the debug information shows one.
    pub fn inliner_of(&self, name: &TypedName<'_>) -> Option<Vec<u8>> {
        let is_it = |symbol: &[u8]| name.fit(symbol).is_some();
        let caller = self.dwarf()?.borrow_mut().inliner_of(is_it)?;
        Some(demangle(&caller).into())
    }

    /// Whether anything may call the function at `address` or hold a pointer to it. A compiler
    /// keeps a function that it has inlined everywhere, in case another file needs it.
    pub fn may_be_called(&self, address: u64) -> bool {
        let elf = self.elf();
        let is_relative = |start: u64, bytes: &[u8]| {
            let distances = bytes.windows(4).filter_map(|it| it.try_into().ok());
            let targets = (start + 4..).zip(distances.map(i32::from_le_bytes));
            targets.into_iter().any(|(end, it)| end.wrapping_add_signed(it.into()) == address)
        };
        // A short jump comes from close by.
        let is_near = || {
            let before = self.code_at(address.saturating_sub(129)..address + 128).unwrap_or(&[]);
            (address.saturating_sub(129) + 2..).zip(before.windows(2)).any(|(end, it)| {
                matches!(it[0], 0x70..=0x7f | 0xeb)
                    && end.wrapping_add_signed((it[1] as i8).into()) == address
            })
        };
        let mut loaded = elf.sections.iter().filter(|section| section.is_loaded).peekable();
        elf.arch != Arch::X86_64
            || loaded.peek().is_none()
            || is_near()
            || loaded.any(|section| {
                section.bytes.contains_str((address as u32).to_le_bytes())
                    || section.is_code && is_relative(section.address, section.bytes)
            })
    }
}

#[cfg(test)]
mod tests {
    use super::without_templates;

    #[test]
    fn template_arguments_go_at_any_depth() {
        for (name, bare) in [
            ("Map<int, Box<long> >::get<true>", "Map::get"),
            ("app::serve::<u8>", "app::serve"),
            ("<app::A as app::B>::run", "<app::A as app::B>::run"),
            ("Box::operator<", "Box::operator<"),
        ] {
            assert_eq!(without_templates(name.as_bytes()), bare.as_bytes());
        }
    }
}
