//! Numbers and padding, without the cost of `write!`.

use std::fmt;
use std::io::Write;

use crate::printable;

const EACH_BYTE: u128 = u128::MAX / 0xff;

/// Appending to a buffer. Widths are in bytes, as in C.
pub(crate) trait Text {
    fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self;
    /// A name from a recording.
    fn untrusted(&mut self, name: &[u8]) -> &mut Self;
    /// For what is too rare to need speed.
    fn format(&mut self, text: fmt::Arguments<'_>) -> &mut Self;
    fn spaces(&mut self, count: usize) -> &mut Self;
    /// `%*s`.
    fn right(&mut self, width: usize, text: impl AsRef<[u8]>) -> &mut Self;
    /// `%*d`.
    fn decimal(&mut self, width: usize, number: impl itoa::Integer) -> &mut Self;
    /// `%*u`, and faster than [`decimal`](Self::decimal).
    fn unsigned(&mut self, width: usize, number: u64) -> &mut Self;
    /// `%0*u`.
    fn zero_padded(&mut self, width: usize, number: u64) -> &mut Self;
    /// `%x`.
    fn hex(&mut self, number: u64) -> &mut Self;
    /// `%16x`.
    fn hex_column(&mut self, number: u64) -> &mut Self;
    /// `%016x`.
    fn hex_word(&mut self, number: u64) -> &mut Self;
}

/// All sixteen digits, each in a byte.
#[inline]
pub(crate) fn hex_digits(number: u64) -> u128 {
    let half = |half: u32| {
        let spread = [(16, 0x0000_ffff_0000_ffff), (8, 0x00ff_00ff_00ff_00ff), (4, 0x0f0f_0f0f_0f0f_0f0f)];
        let nibbles = spread.into_iter().fold(u64::from(half), |bits, (shift, mask)| (bits | bits << shift) & mask);
        let ones = EACH_BYTE as u64;
        let letters = (nibbles + 6 * ones) >> 4 & ones;
        u128::from(nibbles + u64::from(b'0') * ones + u64::from(b'a' - b'0' - 10) * letters)
    };
    half((number >> 32) as u32) << 64 | half(number as u32)
}

#[inline]
fn leading_zero_digits(number: u64) -> u32 {
    (number | 1).leading_zeros() / 4
}

/// `%16x`.
#[inline]
pub(super) fn hex_column(number: u64) -> [u8; 16] {
    let unused = !(u128::MAX >> (8 * leading_zero_digits(number)));
    (hex_digits(number) ^ (unused & (u128::from(b'0' ^ b' ') * EACH_BYTE))).to_be_bytes()
}

/// A copy of a fixed size that is then cut is a few instructions, where one of a varying size is a call.
#[inline]
fn put_start<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N], length: usize) {
    let end = out.len() + length;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

/// A short piece of text that is often the same as last time, and what it was made of then.
#[derive(Clone, Copy)]
pub(super) struct Repeated<K> {
    key: Option<K>,
    text: [u8; 48],
    length: usize,
}

impl<K> Default for Repeated<K> {
    fn default() -> Self {
        Self { key: None, text: [0; _], length: 0 }
    }
}

impl<K: PartialEq> Repeated<K> {
    /// Appends what `write` does, which must depend on nothing but `key`.
    #[inline(always)]
    pub fn put(&mut self, key: K, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        if self.key.as_ref() == Some(&key) {
            return put_start(out, &self.text, self.length);
        }
        let start = out.len();
        write(out);
        self.length = out.len() - start;
        self.key = self.text.get_mut(..self.length).map(|text| text.copy_from_slice(&out[start..])).and(Some(key));
    }
}

#[inline]
fn fill(out: &mut Vec<u8>, byte: u8, count: usize) {
    if count <= 16 { put_start(out, &[byte; 16], count) } else { out.resize(out.len() + count, byte) }
}

/// All eight digits of a number below 10^8, each as its value in a byte. The divisions are done side by side.
#[inline]
fn decimal_digits(number: u64) -> u64 {
    let fours = (number / 10_000) << 32 | (number % 10_000);
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let twos = hundreds << 16 | (fours - 100 * hundreds);
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    tens << 8 | (twos - 10 * tens)
}

#[inline(always)]
fn put_padded(out: &mut Vec<u8>, width: usize, padding: u8, number: u64) -> &mut Vec<u8> {
    if number >= 100_000_000 {
        let mut digits = itoa::Buffer::new();
        let digits = digits.format(number);
        fill(out, padding, width.saturating_sub(digits.len()));
        return out.put(digits);
    }
    let digits = decimal_digits(number);
    let unused = (digits | 1).leading_zeros() as usize / 8;
    fill(out, padding, width.saturating_sub(8 - unused));
    put_start(out, &((digits | (u64::from(b'0') * EACH_BYTE as u64)) << (8 * unused)).to_be_bytes(), 8 - unused);
    out
}

impl Text for Vec<u8> {
    #[inline]
    fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.extend_from_slice(text.as_ref());
        self
    }

    fn untrusted(&mut self, name: &[u8]) -> &mut Self {
        self.put(&*printable(&String::from_utf8_lossy(name)))
    }

    fn format(&mut self, text: fmt::Arguments<'_>) -> &mut Self {
        // Writing to memory cannot fail.
        let _ = self.write_fmt(text);
        self
    }

    #[inline]
    fn spaces(&mut self, count: usize) -> &mut Self {
        fill(self, b' ', count);
        self
    }

    #[inline]
    fn right(&mut self, width: usize, text: impl AsRef<[u8]>) -> &mut Self {
        self.spaces(width.saturating_sub(text.as_ref().len())).put(text)
    }

    #[inline]
    fn decimal(&mut self, width: usize, number: impl itoa::Integer) -> &mut Self {
        self.right(width, itoa::Buffer::new().format(number))
    }

    #[inline]
    fn zero_padded(&mut self, width: usize, number: u64) -> &mut Self {
        put_padded(self, width, b'0', number)
    }

    #[inline]
    fn unsigned(&mut self, width: usize, number: u64) -> &mut Self {
        put_padded(self, width, b' ', number)
    }

    #[inline]
    fn hex(&mut self, number: u64) -> &mut Self {
        let unused = leading_zero_digits(number);
        put_start(self, &(hex_digits(number) << (8 * unused)).to_be_bytes(), 16 - unused as usize);
        self
    }

    #[inline]
    fn hex_column(&mut self, number: u64) -> &mut Self {
        self.put(hex_column(number))
    }

    #[inline]
    fn hex_word(&mut self, number: u64) -> &mut Self {
        self.put(hex_digits(number).to_be_bytes())
    }
}

/// C's `%#x`, which has no prefix for zero.
pub(crate) struct Hex(pub u64);

impl fmt::Display for Hex {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 { out.write_str("0") } else { write!(out, "{:#x}", self.0) }
    }
}

/// A page's size, in the largest unit of which it has at least two.
pub(crate) fn put_page_size(out: &mut Vec<u8>, size: u64) {
    let unit = [(30, "G"), (20, "M"), (10, "K")].into_iter().find(|(shift, _)| size >> shift > 1);
    let (shift, unit) = unit.unwrap_or((0, "B"));
    match size {
        0 => out.put("N/A"),
        _ => out.decimal(0, size >> shift).put(unit),
    };
}

/// A line of a hex dump, after its offset: up to `width` bytes in hex, and those bytes as text.
pub(crate) fn put_hex_row(out: &mut Vec<u8>, bytes: &[u8], width: usize) {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble & 15)];
    for &byte in bytes {
        out.put([b' ', digit(byte >> 4), digit(byte)]);
    }
    out.spaces(3 * (width - bytes.len()) + 2);
    out.extend(bytes.iter().map(|&byte| if (b' '..=b'~').contains(&byte) { byte } else { b'.' }));
    out.spaces(width - bytes.len()).put("\n");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_as_the_standard_library_has_them() {
        let patterns = [0, 1, 9, 10, 0x0123_4567_89ab_cdef, 0xfedc_ba98_7654_3210, u64::MAX];
        for number in patterns.into_iter().flat_map(|pattern| (0..64).map(move |shift| pattern >> shift)) {
            let mut out = Vec::new();
            out.hex(number).hex_column(number).hex_word(number).decimal(19, number).zero_padded(6, number);
            assert_eq!(out, format!("{number:x}{number:16x}{number:016x}{number:19}{number:06}").as_bytes());
        }
    }

    #[test]
    fn repeated_text_is_made_again_if_its_key_changes_or_it_is_long() {
        let (mut repeated, mut out, mut made) = (Repeated::default(), Vec::new(), Vec::new());
        let lengths = [3, 3, 48, 48, 49, 49, 3];
        for length in lengths {
            repeated.put(length, &mut out, |out| {
                made.push(length);
                out.extend(vec![length; length.into()]);
            });
        }
        assert_eq!(out, lengths.map(|length| vec![length; length.into()]).concat());
        assert_eq!(made, [3, 48, 49, 49, 3]);
    }

    #[test]
    fn every_group_of_four_digits_is_right_in_either_half() {
        for number in (0..10_000).flat_map(|four| [four, four * 10_000, four * 10_001, 99_995_000 + four]) {
            assert_eq!(Vec::new().unsigned(5, number), format!("{number:5}").as_bytes());
        }
    }
}
