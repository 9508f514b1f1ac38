//! perf map files: a hexadecimal address, a hexadecimal size and a name on each line.

use super::Load;

const MAX_LINE: usize = 1 << 20;

/// Reads the whole lines, and notes in `problem` what was wrong with any. Returns how many bytes those take, or why no
/// more can be read.
pub(super) fn parse(
    bytes: &[u8],
    loads: &mut Vec<Load>,
    problem: &mut Option<&'static str>,
) -> Result<usize, &'static str> {
    let Some(end) = memchr::memrchr2(b'\n', b'\r', bytes) else {
        return if bytes.len() > MAX_LINE { Err("it has a line over the limit of 1 MiB") } else { Ok(0) };
    };
    for line in bytes[..end].split(|byte| matches!(byte, b'\n' | b'\r')) {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        match function(line) {
            Some(load) => loads.push(load),
            None if line.is_empty() || line.starts_with(b"#") => {}
            None => {
                *problem = Some(
                    "it has lines that are not `ADDRESS SIZE NAME` in plain text, with both numbers in hexadecimal",
                )
            }
        }
    }
    Ok(end + 1)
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
