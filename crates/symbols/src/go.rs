//! The table of functions that every Go program has for its own stack traces, even when it is stripped. Go 1.18 on.

use std::ops::Range;

use crate::bytes::Bytes;
use crate::elf::{Elf, symbols};
use crate::table::{Binding, Entry, TableBuilder};

const GO_1_18: u32 = 0xffff_fff0;
const GO_1_20: u32 = 0xffff_fff1;
/// Flags of a function.
const TOP_FRAME: u8 = 1;
const WRITES_SP: u8 = 2;

/// A function's frame at one address.
pub(crate) enum Frame {
    /// The bytes that the function has taken from the stack.
    Size(i64),
    Outermost,
    SwitchesStacks,
}

pub(crate) struct GoTable {
    /// The address that the functions' offsets count from.
    text: u64,
    /// The bytes in one step of an address.
    quantum: u64,
    /// Where a function's flags are in its description.
    flags_at: usize,
    count: usize,
    names: Bytes,
    values: Bytes,
    /// Each function's offset and that of its description, then the descriptions.
    functions: Bytes,
}

fn number(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

impl GoTable {
    pub fn of(image: &Elf) -> Option<Self> {
        let bytes =
            image.data(image.section(".gopclntab").or_else(|| image.section(".data.rel.ro.gopclntab"))?).ok()?;
        let flags_at = match (number(&bytes, 0)?, bytes.get(7)?) {
            (GO_1_18, 8) => 37,
            (GO_1_20, 8) => 41,
            _ => return None,
        };
        let word = |index: usize| Some(u64::from_le_bytes(*bytes.get(8 + 8 * index..)?.first_chunk()?));
        let part = |index| word(index).and_then(|at| bytes.slice(at, (bytes.len() as u64).checked_sub(at)?));
        // It is zero where it is left to a relocation.
        let text = word(2).filter(|text| *text != 0).or_else(|| symbols::value_of(image, "runtime.text"));
        let (text, functions) = (text.or_else(|| Some(image.section(".text")?.address))?, part(7)?);
        let count = usize::try_from(word(0)?).ok().filter(|count| *count < functions.len() / 8)?;
        Some(Self { text, quantum: bytes[6].into(), flags_at, count, names: part(3)?, values: part(6)?, functions })
    }

    /// Adds every function's name.
    pub fn add_to(&self, table: &mut TableBuilder) {
        let entry = |(addresses, description): (Range<u64>, &[u8])| {
            Some(Entry::sized(
                addresses.start,
                addresses.end.checked_sub(addresses.start)?,
                number(description, 4)?,
                Binding::Global,
            ))
        };
        table.add(self.names.clone(), (0..self.count).filter_map(|index| entry(self.function(index)?)));
    }

    /// The function at an address, and its frame there.
    pub fn frame_at(&self, address: u64) -> Option<(Range<u64>, Frame)> {
        let (pairs, offset) = (&self.functions.as_chunks::<8>().0[..self.count], address.checked_sub(self.text)?);
        let index = pairs.partition_point(|pair| number(pair, 0).is_some_and(|start| u64::from(start) <= offset));
        let (addresses, description) =
            self.function(index.checked_sub(1)?).filter(|(all, _)| all.contains(&address))?;
        let frame = match *description.get(self.flags_at)? {
            flags if flags & TOP_FRAME != 0 => Frame::Outermost,
            flags if flags & WRITES_SP != 0 => Frame::SwitchesStacks,
            // Linked-in C has no sizes here.
            _ => Frame::Size(self.value_at(number(description, 16).filter(|at| *at != 0)?, address - addresses.start)?),
        };
        Some((addresses, frame))
    }

    fn function(&self, index: usize) -> Option<(Range<u64>, &[u8])> {
        let address = |index: usize| self.text.checked_add(number(&self.functions, 8 * index)?.into());
        Some((
            address(index)?..address(index + 1)?,
            self.functions.get(number(&self.functions, 8 * index + 4)? as usize..)?,
        ))
    }

    /// A table of values is pairs of variable-length numbers: the change in the value, and how far that holds.
    fn value_at(&self, table: u32, offset: u64) -> Option<i64> {
        let mut input = gimli::EndianSlice::new(self.values.get(table as usize..)?, gimli::LittleEndian);
        let mut next = || u32::try_from(gimli::leb128::read::unsigned(&mut input).ok()?).ok();
        let (mut value, mut end) = (-1_i32, 0);
        while end <= offset {
            let change = next().filter(|change| *change != 0 || end == 0)?;
            value = value.wrapping_add((change >> 1) as i32 ^ -((change & 1) as i32));
            end += u64::from(next()?) * self.quantum;
        }
        Some(value.into())
    }
}
