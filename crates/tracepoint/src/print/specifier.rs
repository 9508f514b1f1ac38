//! The syntax of one `%` conversion.

use super::Compiled;

#[derive(Debug)]
pub(super) struct Specifier<'a> {
    pub flags: Flags,
    pub width: Amount,
    pub precision: Amount,
    /// The size of an integer, from the length modifier.
    pub size: u8,
    pub letter: u8,
    /// The letters and digits after `%p`.
    pub extension: &'a [u8],
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Flags {
    pub left: bool,
    pub zero: bool,
    pub alternate: bool,
    pub positive_sign: Option<u8>,
}

/// A width or a precision.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Amount {
    Absent,
    Fixed(u16),
    /// `*`.
    Argument,
}

impl<'a> Specifier<'a> {
    /// Takes what follows a `%` from the front of `rest`.
    pub fn take(rest: &mut &'a [u8], long_size: u8) -> Compiled<Self> {
        let flags = take_while(rest, |byte| b"-+ #0".contains(byte));
        let flags = Flags {
            left: flags.contains(&b'-'),
            zero: flags.contains(&b'0'),
            alternate: flags.contains(&b'#'),
            positive_sign: [b'+', b' '].into_iter().find(|sign| flags.contains(sign)),
        };
        let width = Amount::take(rest).unwrap_or(Amount::Absent);
        let has_precision = !take_while(rest, |byte| *byte == b'.').is_empty();
        let precision = if has_precision { Amount::take(rest).unwrap_or(Amount::Fixed(0)) } else { Amount::Absent };
        let size = match take_while(rest, |byte| b"hlLzZtj".contains(byte)) {
            b"" => 4,
            b"hh" => 1,
            b"h" => 2,
            b"l" | b"z" | b"Z" | b"t" => long_size,
            _ => 8,
        };
        let letter = *rest.split_off_first().ok_or("ends inside a conversion")?;
        if !b"diuxXocsp".contains(&letter) {
            return Err(format!("has the unknown conversion %{}", letter.escape_ascii()));
        }
        let extension = take_while(rest, |byte| letter == b'p' && byte.is_ascii_alphanumeric());
        Ok(Specifier { flags, width, precision, size, letter, extension })
    }

    pub fn argument_count(&self) -> usize {
        1 + usize::from(self.width == Amount::Argument) + usize::from(self.precision == Amount::Argument)
    }
}

impl Amount {
    fn take(rest: &mut &[u8]) -> Option<Amount> {
        if let [b'*', after @ ..] = *rest {
            *rest = after;
            return Some(Amount::Argument);
        }
        let digits = take_while(rest, u8::is_ascii_digit).iter().map(|digit| u16::from(digit - b'0'));
        digits.reduce(|amount, digit| amount.saturating_mul(10).saturating_add(digit)).map(Amount::Fixed)
    }
}

pub(super) fn take_while<'a>(rest: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let (taken, after) = rest.split_at(rest.iter().position(|byte| !wanted(byte)).unwrap_or(rest.len()));
    *rest = after;
    taken
}
