//! Recently seen stretches of functions, so that most addresses are named without being looked up or remembered.

use std::ops::Range;

use super::address_index::Address;

/// A slot serves one aligned piece of code of this size. Few functions are smaller.
const PIECE: u64 = 64;
const SLOT_BITS: u32 = 18;

/// A span's first offset, its tag, its length and its site. Plain zeros, so that unused pages are never touched.
type Slot = (u64, u32, u32, u32);

/// A later span takes the slot of an earlier one, so this never grows.
pub(super) struct SpanCache {
    slots: Vec<Slot>,
}

impl Default for SpanCache {
    fn default() -> Self {
        Self { slots: vec![(0, 0, 0, 0); 1 << SLOT_BITS] }
    }
}

/// Pieces that are next to each other get slots that are too, so hot code shares cache lines here as well.
#[inline]
fn slot_of(Address { offset, tag }: Address) -> usize {
    let region = (offset / PIECE / 64) ^ u64::from(tag) << 40;
    let scattered = region.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS);
    (scattered ^ (offset / PIECE % 64)) as usize
}

impl SpanCache {
    /// The offsets that the slot of this one can serve.
    pub fn piece(offset: u64) -> Range<u64> {
        let start = offset - offset % PIECE;
        start..start.saturating_add(PIECE)
    }

    /// Brings these addresses' slots into the cache. No load waits for another, so they all overlap.
    pub fn warm(&self, addresses: impl Iterator<Item = Address>) {
        std::hint::black_box(addresses.fold(0, |sum, address| sum ^ self.slots[slot_of(address)].1));
    }

    #[inline]
    pub fn get(&self, address: Address) -> Option<u32> {
        let (start, tag, length, site) = self.slots[slot_of(address)];
        (tag == address.tag && address.offset.wrapping_sub(start) < length.into()).then_some(site)
    }

    /// Whether another function has the slot for this very piece. The two should not take it from each other in turn.
    pub fn has_piece(&self, address: Address) -> bool {
        let (start, tag, ..) = self.slots[slot_of(address)];
        tag == address.tag && start / PIECE == address.offset / PIECE
    }

    /// `span` is within the [`piece`](Self::piece) of `address`.
    pub fn put(&mut self, address: Address, span: Range<u64>, site: u32) {
        self.slots[slot_of(address)] = (span.start, address.tag, (span.end - span.start) as u32, site);
    }
}
