//! Numbers, strings, records and Protocol Buffers, all little-endian.

/// Bytes in the making.
#[derive(Default)]
pub struct Bytes(pub Vec<u8>);

pub fn bytes() -> Bytes {
    Bytes::default()
}

impl Bytes {
    pub fn raw(mut self, more: impl AsRef<[u8]>) -> Self {
        self.0.extend_from_slice(more.as_ref());
        self
    }

    pub fn u16s(self, numbers: &[u16]) -> Self {
        numbers.iter().fold(self, |all, number| all.raw(number.to_le_bytes()))
    }

    pub fn u32s(self, numbers: &[u32]) -> Self {
        numbers.iter().fold(self, |all, number| all.raw(number.to_le_bytes()))
    }

    pub fn u64s(self, numbers: &[u64]) -> Self {
        numbers.iter().fold(self, |all, number| all.raw(number.to_le_bytes()))
    }

    /// These bytes, then zeros up to a size.
    pub fn filled(self, start: impl AsRef<[u8]>, size: usize) -> Self {
        let zeros = vec![0; size - start.as_ref().len()];
        self.raw(start).raw(zeros)
    }

    /// Text in a record.
    pub fn name(self, text: &str) -> Self {
        self.filled(text, (text.len() + 1).next_multiple_of(8))
    }

    /// Text in a header feature.
    pub fn string(self, text: &str) -> Self {
        let size = (text.len() + 1).next_multiple_of(64);
        self.u32s(&[size as u32]).filled(text, size)
    }

    pub fn varint(mut self, mut number: u64) -> Self {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.raw([number as u8])
    }

    /// A field of a message. As in the next two, one that has its default is left out.
    pub fn number_field(self, tag: u64, number: u64) -> Self {
        if number == 0 { self } else { self.varint(tag << 3).varint(number) }
    }

    pub fn fixed32_field(self, tag: u64, number: u32) -> Self {
        if number == 0 { self } else { self.varint(tag << 3 | 5).u32s(&[number]) }
    }

    pub fn bytes_field(self, tag: u64, value: impl AsRef<[u8]>) -> Self {
        let size = value.as_ref().len() as u64;
        if size == 0 { self } else { self.varint(tag << 3 | 2).varint(size).raw(value) }
    }

    /// The record that has these bytes as its body, padded to whole words.
    pub fn record(self, kind: u32, misc: u16) -> Vec<u8> {
        let size = self.0.len().next_multiple_of(8);
        bytes().u32s(&[kind]).u16s(&[misc, 8 + size as u16]).filled(self.0, size).0
    }

    /// The EVENT_UPDATE record that has these bytes as its value.
    pub fn update(self, kind: u64, id: u64) -> Vec<u8> {
        bytes().u64s(&[kind, id]).raw(self.0).record(EVENT_UPDATE, 0)
    }

    /// The note that has these bytes as its message, for the event with id 1.
    pub fn note(self, kind: u64) -> Vec<u8> {
        bytes().varint(self.0.len() as u64).raw(self.0).update(kind, 1)
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub const EVENT_UPDATE: u32 = 78;
pub const FEATURE_NOTE: u64 = 0x7461_6368_7901_0001;
pub const SYMBOLS_NOTE: u64 = 0x7461_6368_7901_0002;
pub const CODE_NOTE: u64 = 0x7461_6368_7901_0003;

/// The number in the `size` bytes at an offset.
pub fn number_at(bytes: &[u8], offset: usize, size: usize) -> u64 {
    bytes[offset..offset + size].iter().rfold(0, |number, byte| number << 8 | u64::from(*byte))
}

/// The kind and the body of each record of the file form.
pub fn records_of(file: &[u8]) -> Vec<(u32, &[u8])> {
    let mut rest = &file[number_at(file, 40, 8) as usize..][..number_at(file, 48, 8) as usize];
    let mut records = Vec::new();
    while !rest.is_empty() {
        let record;
        (record, rest) = rest.split_at(number_at(rest, 6, 2) as usize);
        records.push((number_at(record, 0, 4) as u32, &record[8..]));
    }
    records
}
