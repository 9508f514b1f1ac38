//! Symbols that the recording itself keeps.

use hashbrown::HashMap;
use tachy_format::Header;
use tachy_format::features::{EmbeddedSpace, EmbeddedSymbol};
use tachy_tasks::Place;

pub(super) struct Embedded {
    space: EmbeddedSpace,
    /// By address.
    pub symbols: Vec<EmbeddedSymbol>,
}

impl Embedded {
    /// The tables of every file, by path. A damaged feature gives none, so the files are reported as missing.
    pub fn all(header: &Header) -> HashMap<String, Self> {
        let files =
            header.features.embedded_files().unwrap_or_default().into_iter().filter(|file| !file.symbols.is_empty());
        files
            .map(|mut file| {
                file.symbols.sort_by_key(|symbol| symbol.address);
                (file.path, Self { space: file.space, symbols: file.symbols })
            })
            .collect()
    }

    /// The index of the symbol at `place`, and how far into it that is.
    pub fn find(&self, place: &Place<'_>) -> Option<(usize, u64)> {
        let address = match self.space {
            EmbeddedSpace::Absolute => place.address,
            EmbeddedSpace::FromFileOffset(bias) => place.offset().wrapping_add(bias),
            EmbeddedSpace::FromMappingStart(bias) => {
                place.address.wrapping_sub(place.mapping?.start).wrapping_add(bias)
            }
        };
        let index = self.symbols.partition_point(|symbol| symbol.address <= address).checked_sub(1)?;
        let inside = address - self.symbols[index].address;
        (inside < self.symbols[index].size.into()).then_some((index, inside))
    }
}
