//! The global offset table, through which position-independent code reaches variables and functions.

use std::sync::OnceLock;

use crate::disassembly::Slots;
pub(super) use crate::disassembly::Target as Slot;
use crate::elf::Elf;

#[derive(Default)]
pub(in crate::types) struct Got {
    relocated: OnceLock<Slots>,
}

impl Got {
    /// `None` if the address is not in the table.
    pub(super) fn slot(&self, image: &Elf, address: u64) -> Option<Slot> {
        image.section(".got").filter(|table| (table.address..table.end()).contains(&address))?;
        let as_linked = || Some(Slot::Address(image.number(image.loaded_from(address)?.get(..8)?)));
        self.relocated.get_or_init(|| Slots::of(image)).get(address).cloned().or_else(as_linked)
    }
}
