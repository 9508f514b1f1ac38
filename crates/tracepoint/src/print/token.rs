//! Splits a print format into its format string and C tokens.

use super::Compiled;
use crate::ctype::Int;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    Number(&'a str),
    /// What is between double quotes, still escaped.
    String(&'a str),
    /// What is between single quotes, still escaped.
    Char(&'a str),
    Mark(&'a str),
}

const DOUBLE_MARKS: [&str; 9] = ["->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];

/// The format string, unescaped, and the text of the arguments with their leading comma.
///
/// The kernel puts quotes around the format without escaping those inside it. So a quote ends the format only before a
/// comma or the end.
pub(super) fn split_format_string(print_fmt: &str) -> Compiled<(Vec<u8>, &str)> {
    let mut rest = print_fmt.strip_prefix('"').ok_or("does not start with a string")?;
    let mut format = Vec::new();
    loop {
        let (part, after) = quoted(rest, b'"')?;
        format.extend(unescape(part));
        let next = after.trim_start();
        if next.is_empty() || next.starts_with(',') {
            return Ok((format, next));
        }
        rest = match next.strip_prefix('"') {
            Some(adjacent) if !adjacent.is_empty() && !adjacent.starts_with(',') => adjacent,
            _ => {
                format.push(b'"');
                after
            }
        };
    }
}

pub(super) fn tokenize(text: &str) -> Compiled<Vec<Token<'_>>> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let word = || rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
        let (kind, (text, after)): (fn(_) -> _, _) = match first {
            '"' => (Token::String, quoted(&rest[1..], b'"')?),
            '\'' => (Token::Char, quoted(&rest[1..], b'\'')?),
            '0'..='9' => (Token::Number, word()),
            _ if is_word(first) => (Token::Word, word()),
            _ if DOUBLE_MARKS.iter().any(|mark| rest.starts_with(mark)) => (Token::Mark, rest.split_at(2)),
            _ => (Token::Mark, rest.split_at(first.len_utf8())),
        };
        tokens.push(kind(text));
        rest = after.trim_start();
    }
    Ok(tokens)
}

/// What comes before and after the closing quote.
fn quoted(text: &str, quote: u8) -> Compiled<(&str, &str)> {
    let mut bytes = text.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        if byte == quote {
            return Ok((&text[..index], &text[index + 1..]));
        }
        if byte == b'\\' {
            bytes.next();
        }
    }
    Err("has a quote that is never closed".into())
}

pub(super) fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = text.bytes().peekable();
    let mut plain = Vec::new();
    while let Some(byte) = bytes.next() {
        let escaped = if byte == b'\\' { bytes.next() } else { None };
        let mut code = |first: u8, radix: u8| {
            let digit = |byte: &u8| char::from(*byte).to_digit(radix.into());
            let digits = std::iter::from_fn(|| digit(&bytes.next_if(|byte| digit(byte).is_some())?));
            digits.take(2).fold(first, |code, digit| code.wrapping_mul(radix) | digit as u8)
        };
        plain.push(match escaped {
            None => byte,
            Some(b'n') => b'\n',
            Some(b't') => b'\t',
            Some(b'r') => b'\r',
            Some(b'x') => code(0, 16),
            Some(digit @ b'0'..=b'7') => code(digit - b'0', 8),
            Some(other) => other,
        });
    }
    plain
}

/// An integer literal's value, and the first type that C allows it and that holds it.
pub(super) fn integer(text: &str, long_size: u8) -> Option<(u64, Int)> {
    let text = text.to_ascii_lowercase();
    let (digits, suffix) = text.split_at(text.trim_end_matches(['u', 'l']).len());
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let value = u64::from_str_radix(digits, radix).ok()?;
    let least_size = [4, long_size].get(suffix.matches('l').count()).copied().unwrap_or(8);
    let unsigned = suffix.contains('u');
    let allowed = |int: &Int| int.size >= least_size && if int.signed { !unsigned } else { unsigned || radix != 10 };
    let holds = |int: &Int| value >> (8 * int.size - u8::from(int.signed)) == 0;
    let narrower = [Int::INT, Int::unsigned(4), Int::signed(8)].into_iter().filter(allowed).find(holds);
    Some((value, narrower.unwrap_or(Int::unsigned(8))))
}

/// The length of the tokens before the first `,`, `;` or closing bracket that is not nested.
pub(super) fn item_length(tokens: &[Token]) -> usize {
    let mut depth = 0usize;
    let ends_item = |token: &Token| {
        match token {
            Token::Mark("," | ";" | ")" | "]" | "}") if depth == 0 => return true,
            Token::Mark("(" | "[" | "{") => depth += 1,
            Token::Mark(")" | "]" | "}") => depth -= 1,
            _ => {}
        }
        false
    };
    tokens.iter().position(ends_item).unwrap_or(tokens.len())
}
