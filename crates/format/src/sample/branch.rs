//! Branch stacks.

use crate::attr::BranchSampleType;
use crate::bytes::{ByteOrder, Cursor, Encoder, Malformed, Parsed, Words, mirror_bit_fields};

const WORDS_PER_BRANCH: usize = 3;
const FLAG_WIDTHS: [u32; 10] = [1, 1, 1, 1, 16, 4, 2, 4, 3, 31];

/// The branches before a sample, newest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BranchStack<'a> {
    /// Three words a branch: from, to and flags.
    pub entries: Words<'a>,
    /// The newest branch's place in the hardware's ring.
    pub hw_index: Option<u64>,
    /// A word of event counts for each branch, where they were asked for.
    pub counters: Words<'a>,
}

/// One taken branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    /// The branch instruction.
    pub from: u64,
    /// Its target.
    pub to: u64,
    /// What the hardware said of it.
    pub flags: BranchFlags,
}

/// What the hardware said of a branch, in the bit order of a little-endian machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BranchFlags(pub u64);

impl BranchFlags {
    /// The target was mispredicted. A CPU that does not tell sets neither this nor [`predicted`](Self::predicted).
    pub fn mispredicted(self) -> bool {
        self.0 & 1 != 0
    }

    /// The target was predicted.
    pub fn predicted(self) -> bool {
        self.0 & 2 != 0
    }

    /// It ran inside a transaction.
    pub fn in_transaction(self) -> bool {
        self.0 & 4 != 0
    }

    /// It aborted a transaction.
    pub fn aborted(self) -> bool {
        self.0 & 8 != 0
    }

    /// Cycles since the branch before; 0 when not measured.
    pub fn cycles(self) -> u16 {
        (self.0 >> 4) as u16
    }

    /// The kernel's `PERF_BR_*` number; 15 means that [`extended_kind`](Self::extended_kind) has it.
    pub fn kind(self) -> u8 {
        (self.0 >> 20) as u8 & 0xf
    }

    /// The kernel's `PERF_BR_SPEC_*` number.
    pub fn speculation(self) -> u8 {
        (self.0 >> 24) as u8 & 3
    }

    /// The kernel's `PERF_BR_NEW_*` number.
    pub fn extended_kind(self) -> u8 {
        (self.0 >> 26) as u8 & 0xf
    }

    /// The kernel's `PERF_BR_PRIV_*` number.
    pub fn privilege(self) -> u8 {
        (self.0 >> 30) as u8 & 7
    }
}

impl<'a> BranchStack<'a> {
    pub(super) fn parse(input: &mut Cursor<'a>, wanted: BranchSampleType) -> Parsed<Self> {
        let count = input.u64()?;
        let hw_index = input.u64_if(wanted.contains(BranchSampleType::HW_INDEX))?;
        let entries = input.words(count.checked_mul(WORDS_PER_BRANCH as u64).ok_or(Malformed)?)?;
        let counters = if wanted.contains(BranchSampleType::COUNTERS) { input.words(count)? } else { Words::default() };
        Ok(Self { entries, hw_index, counters })
    }

    pub(super) fn encode(&self, wanted: BranchSampleType, out: &mut Encoder<'_>) {
        out.u64(self.len() as u64)
            .u64_if(wanted.contains(BranchSampleType::HW_INDEX), self.hw_index.unwrap_or(u64::MAX));
        for Branch { from, to, flags } in self.iter() {
            let flags = order_flags(flags.0, out.order, false);
            out.words([from, to, flags]);
        }
        if wanted.contains(BranchSampleType::COUNTERS) {
            out.words((0..self.len()).map(|index| self.counters.get(index).unwrap_or(0)));
        }
    }

    /// The number of branches.
    pub fn len(&self) -> usize {
        self.entries.len() / WORDS_PER_BRANCH
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The branches, newest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Branch> + ExactSizeIterator + use<'a> {
        let entries = self.entries;
        (0..self.len()).map(move |index| {
            let word = |field| entries.get(index * WORDS_PER_BRANCH + field).unwrap_or(0);
            Branch { from: word(0), to: word(1), flags: BranchFlags(order_flags(word(2), entries.order(), true)) }
        })
    }
}

fn order_flags(word: u64, order: ByteOrder, reading: bool) -> u64 {
    match order {
        ByteOrder::Little => word,
        ByteOrder::Big => mirror_bit_fields(word, FLAG_WIDTHS, reading),
    }
}
