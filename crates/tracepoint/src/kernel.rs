//! What is known of the kernel that made a recording.

use std::collections::HashMap;

/// Shared by all the formats of one blob.
#[derive(Debug)]
pub(crate) struct Kernel {
    pub big_endian: bool,
    /// The size of a `long` and of a pointer: 4 or 8.
    pub long_size: u8,
    /// Constant strings by their address, for events that record only a pointer.
    pub strings: HashMap<u64, String>,
}

impl Kernel {
    /// Reads an unsigned number of at most 8 bytes.
    #[inline]
    pub fn number(&self, bytes: &[u8]) -> u64 {
        let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        match (self.big_endian, bytes) {
            (true, _) => bytes.iter().fold(0, append),
            (false, &[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]).into(),
            (false, _) => bytes.try_into().map_or_else(|_| bytes.iter().rev().fold(0, append), u64::from_le_bytes),
        }
    }

    /// Reads the `size` bytes at `offset`, if they are all there.
    #[inline]
    pub fn number_at(&self, bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
        Some(self.number(bytes.get(offset..)?.get(..size)?))
    }
}

/// Parses tracefs's `printk_formats`, whose lines are `0xADDRESS : "escaped text"`.
pub(crate) fn parse_strings(printk_formats: &str) -> HashMap<u64, String> {
    let parse_line = |line: &str| {
        let (address, text) = line.split_once(':')?;
        let address = u64::from_str_radix(address.trim().trim_start_matches("0x"), 16).ok()?;
        let text = text.trim().strip_prefix('"')?.strip_suffix('"')?;
        let text = text.strip_suffix("\\n").unwrap_or(text);
        Some((address, text.replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\"")))
    };
    printk_formats.lines().filter_map(parse_line).collect()
}
