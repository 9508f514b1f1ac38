//! Bounds-checked reading and writing of integers and strings in either byte order.

/// The byte order of the machine that made a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// Least significant byte first.
    Little,
    /// Most significant byte first.
    Big,
}

impl ByteOrder {
    /// This machine's order.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

impl Default for ByteOrder {
    fn default() -> Self {
        Self::NATIVE
    }
}

/// A structure is shorter than its own fields say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is shorter than its fields say")]
pub struct Malformed;

pub(crate) type Parsed<T> = Result<T, Malformed>;

/// Strings in header features are padded to this many bytes.
const STRING_ALIGNMENT: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    rest: &'a [u8],
    pub order: ByteOrder,
}

pub(crate) struct Encoder<'a> {
    pub out: &'a mut Vec<u8>,
    pub order: ByteOrder,
}

macro_rules! integers {
    ($($int:ident),*) => {$(
        impl Cursor<'_> {
            #[inline]
            pub fn $int(&mut self) -> Parsed<$int> {
                let (bytes, rest) = self.rest.split_first_chunk().ok_or(Malformed)?;
                self.rest = rest;
                Ok(match self.order {
                    ByteOrder::Little => $int::from_le_bytes(*bytes),
                    ByteOrder::Big => $int::from_be_bytes(*bytes),
                })
            }
        }

        impl Encoder<'_> {
            pub fn $int(&mut self, value: $int) -> &mut Self {
                match self.order {
                    ByteOrder::Little => self.bytes(&value.to_le_bytes()),
                    ByteOrder::Big => self.bytes(&value.to_be_bytes()),
                }
            }
        }
    )*};
}

integers!(u8, u16, u32, i32, u64);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8], order: ByteOrder) -> Self {
        Self { rest: bytes, order }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn take(&mut self, length: u64) -> Parsed<&'a [u8]> {
        let length = usize::try_from(length).map_err(|_| Malformed)?;
        self.rest.split_off(..length).ok_or(Malformed)
    }

    /// The next `length` bytes, as a cursor of their own.
    pub fn section(&mut self, length: u64) -> Parsed<Self> {
        Ok(Self::new(self.take(length)?, self.order))
    }

    #[inline]
    pub fn words(&mut self, count: u64) -> Parsed<Words<'a>> {
        Ok(Words::new(self.take(count.checked_mul(8).ok_or(Malformed)?)?, self.order))
    }

    /// A word that is there only when `present`.
    #[inline]
    pub fn u64_if(&mut self, present: bool) -> Parsed<Option<u64>> {
        if present { self.u64().map(Some) } else { Ok(None) }
    }

    /// The bytes up to the next NUL, or all that are left; the NUL is consumed.
    pub fn c_string(&mut self) -> &'a [u8] {
        let text = until_nul(self.rest);
        self.rest = self.rest.get(text.len() + 1..).unwrap_or_default();
        text
    }

    /// A header feature's string: a length, then padded text.
    pub fn string(&mut self) -> Parsed<String> {
        Ok(text(until_nul(self.sized_bytes()?)))
    }

    /// Bytes after their 32-bit count.
    pub fn sized_bytes(&mut self) -> Parsed<&'a [u8]> {
        let length = self.u32()?;
        self.take(length.into())
    }

    /// Reads `count` items. Each consumes input, so the count cannot size an allocation.
    pub fn repeat<T>(&mut self, count: u64, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        if count > self.rest.len() as u64 {
            return Err(Malformed);
        }
        (0..count).map(|_| item(self)).collect()
    }

    /// Items after their 32-bit count.
    pub fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let count = self.u32()?;
        self.repeat(count.into(), item)
    }

    /// Items after their 64-bit count.
    pub fn long_list<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let count = self.u64()?;
        self.repeat(count, item)
    }

    /// Items up to the end.
    pub fn until_end<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        std::iter::from_fn(|| (!self.rest.is_empty()).then(|| item(self))).collect()
    }
}

impl<'a> Encoder<'a> {
    pub fn new(out: &'a mut Vec<u8>, order: ByteOrder) -> Self {
        Self { out, order }
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.out.extend_from_slice(bytes);
        self
    }

    pub fn words(&mut self, words: impl IntoIterator<Item = u64>) -> &mut Self {
        for word in words {
            self.u64(word);
        }
        self
    }

    pub fn u64_if(&mut self, present: bool, value: u64) -> &mut Self {
        if present { self.u64(value) } else { self }
    }

    /// Exactly `width` bytes: `bytes`, cut or padded with zeros.
    pub fn fixed(&mut self, bytes: &[u8], width: usize) -> &mut Self {
        let end = self.out.len() + width;
        self.bytes(bytes).out.resize(end, 0);
        self
    }

    /// Text and its NUL, padded to a multiple of `alignment`.
    pub fn c_string(&mut self, text: &[u8], alignment: usize) -> &mut Self {
        self.fixed(text, (text.len() + 1).next_multiple_of(alignment))
    }

    pub fn string(&mut self, text: &str) -> &mut Self {
        self.u32((text.len() + 1).next_multiple_of(STRING_ALIGNMENT) as u32).c_string(text.as_bytes(), STRING_ALIGNMENT)
    }

    pub fn each<T>(&mut self, items: &[T], item: impl for<'e> Fn(&'e mut Self, &T) -> &'e mut Self) -> &mut Self {
        items.iter().fold(self, item)
    }

    pub fn list<T>(&mut self, items: &[T], item: impl for<'e> Fn(&'e mut Self, &T) -> &'e mut Self) -> &mut Self {
        self.u32(items.len() as u32).each(items, item)
    }

    pub fn long_list<T>(&mut self, items: &[T], item: impl for<'e> Fn(&'e mut Self, &T) -> &'e mut Self) -> &mut Self {
        self.u64(items.len() as u64).each(items, item)
    }
}

pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Moves C bit-fields of these widths between the top of a word, where big-endian compilers start, and the bottom.
pub(crate) fn mirror_bit_fields(word: u64, widths: impl IntoIterator<Item = u32>, from_top: bool) -> u64 {
    let (mut mirrored, mut low) = (0, 0);
    for width in widths {
        let high = 64 - low - width;
        let (from, to) = if from_top { (high, low) } else { (low, high) };
        mirrored |= ((word >> from) & ((1 << width) - 1)) << to;
        low += width;
    }
    mirrored
}

/// A borrowed array of 64-bit words, unaligned and in the recording's byte order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Words<'a> {
    words: &'a [[u8; 8]],
    order: ByteOrder,
}

impl<'a> Words<'a> {
    /// Views `bytes` as words; a partial word at the end is left out.
    #[inline]
    pub fn new(bytes: &'a [u8], order: ByteOrder) -> Self {
        Self { words: bytes.as_chunks().0, order }
    }

    /// The number of words.
    #[inline]
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The word at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<u64> {
        self.words.get(index).map(|word| decode(*word, self.order))
    }

    /// The words in order.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + use<'a> {
        let order = self.order;
        self.words.iter().map(move |word| decode(*word, order))
    }

    pub(crate) fn order(&self) -> ByteOrder {
        self.order
    }
}

#[inline]
fn decode(word: [u8; 8], order: ByteOrder) -> u64 {
    match order {
        ByteOrder::Little => u64::from_le_bytes(word),
        ByteOrder::Big => u64::from_be_bytes(word),
    }
}
