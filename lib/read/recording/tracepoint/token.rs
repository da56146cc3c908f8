//! Splits the C of a format's last line into tokens.

use bstr::ByteSlice;

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Number(i64),
    /// What is between the quotes, with its backslashes.
    Text(&'a [u8]),
    Word(&'a [u8]),
    Sign(&'a [u8]),
}

pub fn split(mut rest: &[u8]) -> Vec<Token<'_>> {
    const PAIRS: [&[u8]; 9] = [b"->", b"<<", b">>", b"<=", b">=", b"==", b"!=", b"&&", b"||"];
    let mut tokens = Vec::new();
    loop {
        rest = rest.trim_ascii_start();
        let word = &rest
            [..rest.iter().take_while(|&&it| it.is_ascii_alphanumeric() || it == b'_').count()];
        let (token, len) = match rest {
            [] => return tokens,
            [b'"', text @ ..] => {
                let len = text_len(text);
                (Token::Text(&text[..len]), len + 2)
            }
            [b'\'', letter, b'\'', ..] => (Token::Number((*letter).into()), 3),
            _ if !word.is_empty() => {
                (number(word).map_or(Token::Word(word), Token::Number), word.len())
            }
            _ => {
                let len = if PAIRS.iter().any(|pair| rest.starts_with(pair)) { 2 } else { 1 };
                (Token::Sign(&rest[..len]), len)
            }
        };
        tokens.push(token);
        rest = rest.get(len..).unwrap_or_default();
    }
}

/// Splits a list at the commas that are not in brackets.
pub fn items<'a, 'b>(tokens: &'b [Token<'a>]) -> impl Iterator<Item = &'b [Token<'a>]> {
    let mut depth = 0isize;
    tokens.split(move |token| {
        match token {
            Token::Sign(b"(" | b"{") => depth += 1,
            Token::Sign(b")" | b"}") => depth -= 1,
            _ => {}
        }
        depth == 0 && *token == Token::Sign(b",")
    })
}

fn text_len(text: &[u8]) -> usize {
    let mut at = 0;
    while at < text.len() && text[at] != b'"' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

fn number(word: &[u8]) -> Option<i64> {
    let digits = word.to_str().ok()?.trim_end_matches(['u', 'U', 'l', 'L']);
    let parsed = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    parsed.ok().map(u64::cast_signed)
}
