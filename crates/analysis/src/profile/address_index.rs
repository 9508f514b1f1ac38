//! A table from addresses to numbers, made for lookups that miss the processor's caches.
//!
//! A large profile has hundreds of thousands of addresses, and one lookup after another spends its time waiting for
//! memory. Here a lookup touches one place, and a whole batch's places can be fetched at once beforehand.

use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;

const FIRST_CAPACITY: usize = 1 << 10;

/// An offset, and what it is an offset in. The tag is never 0.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(Rust, packed(4))]
pub(super) struct Address {
    pub offset: u64,
    pub tag: u32,
}

pub(super) struct AddressIndex {
    /// A power of two of them, at most three quarters in use; a free one has tag 0.
    slots: Vec<(Address, u32)>,
    used: usize,
    hasher: DefaultHashBuilder,
}

impl Default for AddressIndex {
    fn default() -> Self {
        Self { slots: vec![Default::default(); FIRST_CAPACITY], used: 0, hasher: DefaultHashBuilder::default() }
    }
}

impl AddressIndex {
    /// From the hash's top bits, so that growing keeps the slots in order and so reads and writes them in sequence.
    #[inline]
    fn home(&self, address: Address) -> usize {
        (self.hasher.hash_one(address) >> (64 - self.slots.len().trailing_zeros())) as usize
    }

    /// The slot that has the address, or the free one where it would go.
    #[inline]
    fn slot(&self, address: Address) -> usize {
        let mut index = self.home(address);
        while self.slots[index].0 != address && self.slots[index].0.tag != 0 {
            index = (index + 1) & (self.slots.len() - 1);
        }
        index
    }

    /// Brings these addresses' slots into the cache. No load waits for another, so they all overlap.
    pub fn warm(&self, addresses: impl Iterator<Item = Address>) {
        std::hint::black_box(addresses.fold(0, |sum, address| sum ^ self.slots[self.home(address)].1));
    }

    #[inline]
    pub fn get(&self, address: Address) -> Option<u32> {
        let (found, value) = self.slots[self.slot(address)];
        (found.tag != 0).then_some(value)
    }

    /// Adds an address that is not there yet.
    pub fn insert(&mut self, address: Address, value: u32) {
        self.used += 1;
        if self.used > self.slots.len() / 4 * 3 {
            let larger = vec![Default::default(); 2 * self.slots.len()];
            for entry in std::mem::replace(&mut self.slots, larger).into_iter().filter(|entry| entry.0.tag != 0) {
                let slot = self.slot(entry.0);
                self.slots[slot] = entry;
            }
        }
        let slot = self.slot(address);
        self.slots[slot] = (address, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_every_address_as_it_grows() {
        let address = |number: u32| Address { offset: u64::from(number / 2) << 20, tag: 1 + number % 2 };
        let mut index = AddressIndex::default();
        (0..10_000).for_each(|number| index.insert(address(number), number));
        assert!((0..20_000).all(|number| index.get(address(number)) == (number < 10_000).then_some(number)));
    }
}
