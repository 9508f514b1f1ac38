//! Making any text fit to be a PMU's capability, which perf prints as it is and ends at a NUL.

/// Capabilities whose values perf acts on, whichever PMU has them.
const RESERVED_KEYS: [&str; 3] = ["branches", "branch_counter_nr", "branch_counter_width"];

fn by_number(c: char) -> String {
    format!("\\x{:02x}", u32::from(c))
}

pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\\' => escaped.push_str("\\\\"),
            '\n' => escaped.push_str("\\n"),
            _ if c.is_control() => escaped.push_str(&by_number(c)),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// perf joins a key and its value with `=`, and splits them there again.
pub(super) fn escape_key(key: &str) -> String {
    match key.strip_prefix('b') {
        Some(rest) if RESERVED_KEYS.contains(&key) => by_number('b') + rest,
        _ => escape(key).replace('=', &by_number('=')),
    }
}

/// A backslash that starts no escape stands for itself.
pub(super) fn unescape(mut escaped: &str) -> String {
    let mut text = String::with_capacity(escaped.len());
    while let Some((plain, rest)) = escaped.split_once('\\') {
        let number = || u8::from_str_radix(rest.strip_prefix('x')?.get(..2)?, 16).ok();
        let (c, length) = match rest.chars().next() {
            Some('\\') => ('\\', 1),
            Some('n') => ('\n', 1),
            _ => number().map_or(('\\', 0), |number| (number.into(), 3)),
        };
        text.push_str(plain);
        text.push(c);
        escaped = &rest[length..];
    }
    text + escaped
}
