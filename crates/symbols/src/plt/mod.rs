//! Names PLT stubs, by decoding which GOT slot each jumps through and finding that slot's relocation.

mod decode;

use std::ops::Range;
use std::sync::OnceLock;

use object::elf;

use crate::bytes::string_at;
use crate::elf::symbols::SymbolSection;
use crate::elf::{Elf, Section, relocations};

const SECTIONS: [&str; 5] = [".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"];

/// The stubs are decoded when an address first falls among them, since that reads the relocations.
#[derive(Default)]
pub(crate) struct Plt {
    sections: Vec<Range<u64>>,
    stubs: OnceLock<Vec<Stub>>,
}

pub(crate) struct Stub {
    pub addresses: Range<u64>,
    pub file_offset: u64,
    pub target: Target,
    slot: Option<u64>,
}

pub(crate) enum Target {
    /// Not a stub, but other code in that section, such as the header.
    Section(&'static str),
    Import(Box<[u8]>),
    /// Whatever the IFUNC resolver at this address picks.
    Resolver(u64),
    Unknown,
}

impl Plt {
    pub fn new(image: &Elf) -> Self {
        Self { sections: sections(image).map(|(_, plt)| plt.address..plt.end()).collect(), stubs: OnceLock::new() }
    }

    pub fn find(&self, image: &Elf, address: u64) -> Option<(u32, &Stub)> {
        self.sections.iter().find(|section| section.contains(&address))?;
        let stubs = self.stubs.get_or_init(|| stubs(image));
        let index = stubs.partition_point(|stub| stub.addresses.start <= address).checked_sub(1)?;
        Some((index as u32, &stubs[index])).filter(|(_, stub)| stub.addresses.contains(&address))
    }

    pub fn overlaps(&self, addresses: &Range<u64>) -> bool {
        self.sections.iter().any(|section| section.start < addresses.end && addresses.start < section.end)
    }

    pub fn get(&self, index: u32) -> Option<&Stub> {
        self.stubs.get()?.get(index as usize)
    }
}

fn sections(image: &Elf) -> impl Iterator<Item = (&'static str, &Section)> {
    SECTIONS
        .into_iter()
        .filter_map(|name| Some((name, image.section(name)?)))
        .filter(|(_, plt)| plt.has(elf::SHF_EXECINSTR) && plt.address.checked_add(plt.size).is_some())
}

fn stubs(image: &Elf) -> Vec<Stub> {
    let mut stubs = Vec::new();
    for (name, section) in sections(image) {
        let Ok(code) = image.data(section) else { continue };
        let mut add = |bytes: Range<usize>, slot: Option<u64>| {
            let (start, end) = (bytes.start as u64, bytes.end as u64);
            let target = if slot.is_some() { Target::Unknown } else { Target::Section(name) };
            let addresses = section.address + start..section.address + end;
            stubs.extend((start < end).then_some(Stub {
                addresses,
                file_offset: section.offset + start,
                target,
                slot,
            }));
        };
        let mut covered = 0;
        for jump in decode::jumps(image, section, &code) {
            add(covered..jump.bytes.start, None);
            covered = jump.bytes.end;
            add(jump.bytes, Some(jump.slot));
        }
        add(covered..code.len(), None);
    }
    stubs.sort_by_key(|stub| stub.slot);
    let mut tables: Vec<_> = image.sections.iter().filter(|s| s.holds_relocations() && s.has(elf::SHF_ALLOC)).collect();
    // `.rela.dyn` can be megabytes long, and is seldom needed.
    tables.sort_by_key(|table| table.size);
    for table in tables {
        if stubs.iter().any(|stub| matches!(stub.target, Target::Unknown)) {
            find_targets(image, table, &mut stubs);
        }
    }
    stubs.sort_by_key(|stub| stub.addresses.start);
    stubs
}

/// `stubs` is sorted by slot. Those that a damaged table leaves without a target are named by their offset.
fn find_targets(image: &Elf, table: &Section, stubs: &mut [Stub]) {
    let symbols = image.sections.get(table.link).and_then(|symbols| SymbolSection::new(image, symbols).ok());
    let import = |index: u32| {
        let symbols = symbols.as_ref()?;
        let name = string_at(&symbols.strings, symbols.get(index as usize)?.name);
        (!name.is_empty()).then(|| Target::Import(name.into()))
    };
    let _ = relocations::for_each(image, table, |entry| {
        let Ok(index) = stubs.binary_search_by_key(&Some(entry.r_offset), |stub| stub.slot) else { return };
        let target = match entry.r_sym {
            0 if table.kind == elf::SHT_RELA => Some(Target::Resolver(entry.r_addend as u64)),
            0 => word_at(image, entry.r_offset).map(|address| Target::Resolver(image.code_address(address))),
            index => import(index),
        };
        stubs[index].target = target.unwrap_or(Target::Unknown);
    });
}

fn word_at(image: &Elf, address: u64) -> Option<u64> {
    let offset = image.segments.iter().find_map(|segment| {
        segment.offset.checked_add(address.checked_sub(segment.address).filter(|&at| at < segment.file_size)?)
    })?;
    Some(image.number(&image.bytes.slice(offset, image.word_size())?))
}
