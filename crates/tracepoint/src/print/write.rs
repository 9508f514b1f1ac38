//! Appending numbers and lists to the output, without the cost of `std::fmt`.

pub(super) fn decimal(value: u64, out: &mut Vec<u8>) {
    out.extend(itoa::Buffer::new().format(value).as_bytes());
}

/// Octal digits for 3 bits each, hexadecimal for 4.
pub(super) fn digits(value: u64, digit_bits: u32, least: u32, out: &mut Vec<u8>) {
    let count = (u64::BITS - value.leading_zeros()).div_ceil(digit_bits).max(least);
    let digit = |place| (value >> (place * digit_bits)) as usize & ((1 << digit_bits) - 1);
    out.extend((0..count).rev().map(|place| b"0123456789abcdef"[digit(place)]));
}

/// At least `least` digits, which is at most 16.
pub(super) fn hex(value: u64, least: u32, out: &mut Vec<u8>) {
    digits(value, 4, least, out);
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
