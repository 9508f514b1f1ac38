//! Keeping untrusted names harmless.

use std::borrow::Cow;
use std::fmt::Write;

/// `text` with control characters, and those that reorder a line, written as `\x1b` or `\u{202e}`, so that a name from
/// a recording can neither drive a terminal nor forge a line.
#[inline]
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte)) {
        text.into()
    } else {
        escaped(text)
    }
}

fn escaped(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        // Writing to a string cannot fail.
        let _ = match c {
            _ if !is_unsafe(c) => escaped.write_char(c),
            '\0'..='\x7f' => write!(escaped, "\\x{:02x}", u32::from(c)),
            _ => write!(escaped, "{}", c.escape_unicode()),
        };
    }
    escaped.into()
}

pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
