//! perf map files: a hexadecimal address, a hexadecimal size and a name on each line.

use super::Load;

const MAX_LINE: usize = 1 << 20;

/// Reads the whole lines. Returns how many bytes those take, and what was wrong with any.
pub(super) fn parse(bytes: &[u8], loads: &mut Vec<Load>) -> (usize, Option<&'static str>) {
    let Some(end) = memchr::memrchr(b'\n', bytes) else {
        return if bytes.len() > MAX_LINE { (bytes.len(), Some("it has a line of over 1 MiB")) } else { (0, None) };
    };
    let mut problem = None;
    for line in bytes[..end].split(|byte| matches!(byte, b'\n' | b'\r')) {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        match function(line) {
            Some(load) => loads.push(load),
            None if line.is_empty() || line.starts_with(b"#") => {}
            None => {
                problem = Some(
                    "it has lines that are not `ADDRESS SIZE NAME` in plain text, with both numbers in hexadecimal",
                )
            }
        }
    }
    (end + 1, problem)
}

fn function(line: &[u8]) -> Option<Load> {
    let (address, rest) = number(line)?;
    let (size, name) = number(rest)?;
    Some(Load { address, size, name: name.into(), ..Load::default() })
}

/// The number that the text starts with, and what follows it.
fn number(text: &[u8]) -> Option<(u64, &[u8])> {
    let (word, rest) = text.split_at(text.iter().position(u8::is_ascii_whitespace)?);
    let digits = word.strip_prefix(b"0x").or_else(|| word.strip_prefix(b"0X")).unwrap_or(word);
    Some((u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?, rest.trim_ascii_start()))
}
