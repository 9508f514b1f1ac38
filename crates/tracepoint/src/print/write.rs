//! Appending numbers and lists to the output, without the cost of `std::fmt`.

/// A copy of a fixed size that is then cut is a few instructions, where one of a varying size is a call.
#[inline]
pub(super) fn start_of<const N: usize>(bytes: &[u8; N], length: usize, out: &mut Vec<u8>) {
    let end = out.len() + length;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

#[inline]
pub(super) fn decimal(value: u64, out: &mut Vec<u8>) {
    if value >= 100_000_000 {
        return out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
    }
    let (mut digits, mut count, mut rest) = (0u64, 0, value);
    while count == 0 || rest > 0 {
        (digits, count, rest) = (digits << 8 | (u64::from(b'0') + rest % 10), count + 1, rest / 10);
    }
    start_of(&digits.to_le_bytes(), count, out);
}

pub(super) fn octal(value: u64, out: &mut Vec<u8>) {
    let count = (u64::BITS - value.leading_zeros()).div_ceil(3).max(1);
    out.extend((0..count).rev().map(|place| b'0' + (value >> (3 * place) & 7) as u8));
}

/// At least `least` digits, which is 1 to 16.
#[inline]
pub(super) fn hex(value: u64, least: u32, out: &mut Vec<u8>) {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    let count = (u64::BITS - value.leading_zeros()).div_ceil(4).max(least);
    // Each digit gets a byte, and all become characters at once.
    let characters = |half: u32| {
        let steps = [(16, 0x0000_ffff_0000_ffff), (8, 0x00ff_00ff_00ff_00ff), (4, 0x0f * EACH_BYTE)];
        let digits = steps.into_iter().fold(u64::from(half), |bits, (shift, mask)| (bits | bits << shift) & mask);
        let letters = (digits + 6 * EACH_BYTE) >> 4 & EACH_BYTE;
        u128::from(digits + u64::from(b'0') * EACH_BYTE + u64::from(b'a' - b'0' - 10) * letters)
    };
    let leading = value << (4 * (16 - count));
    let all = characters((leading >> 32) as u32) << 64 | characters(leading as u32);
    start_of(&all.to_be_bytes(), count as usize, out);
}

pub(super) fn prefixed_hex(value: u64, out: &mut Vec<u8>) {
    out.extend(b"0x");
    hex(value, 1, out);
}

pub(super) fn hex_bytes<'a>(bytes: impl IntoIterator<Item = &'a u8>, separator: &str, out: &mut Vec<u8>) {
    joined(bytes, separator, out, |byte, out| hex((*byte).into(), 2, out));
}

pub(super) fn joined<T>(
    items: impl IntoIterator<Item = T>,
    separator: &str,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.extend(separator.as_bytes());
        }
        write(item, out);
    }
}

/// Puts `count` copies of `byte` before what was written from `position` on.
pub(super) fn insert(position: usize, byte: u8, count: usize, out: &mut Vec<u8>) {
    if count > 0 {
        out.resize(out.len() + count, byte);
        out[position..].rotate_right(count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_as_the_standard_library_has_them() {
        let patterns = [0, 99_999_999, 100_000_000, 0x0123_4567_89ab_cdef, 0xfedc_ba98_7654_3210, u64::MAX];
        for value in patterns.into_iter().flat_map(|pattern| (0..64).map(move |shift| pattern >> shift)) {
            let mut out = Vec::new();
            decimal(value, &mut out);
            octal(value, &mut out);
            hex(value, 1, &mut out);
            hex(value, 8, &mut out);
            assert_eq!(out, format!("{value}{value:o}{value:x}{value:08x}").as_bytes());
        }
    }
}
