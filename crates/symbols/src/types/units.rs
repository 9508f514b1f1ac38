//! A binary's units, wherever they are kept. Each is opened when something in it is first wanted.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use addr2line::SplitDwarfLoad;
use gimli::{AttributeValue, DebugTypeSignature, UnitHeader, UnitOffset, UnitRef, UnitType};

use super::outline::Outline;
use crate::Unavailable;
use crate::dwarf::{self, Detail, Reader, SplitUnits};
use crate::elf::Elf;
use crate::search::Search;

type Dwarf = Arc<gimli::Dwarf<Reader>>;

/// Where a debugging information entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Die {
    pub unit: usize,
    pub offset: UnitOffset,
}

/// An open unit. For a skeleton, the split unit that it stands for.
pub(super) struct Unit {
    pub number: usize,
    dwarf: Dwarf,
    unit: gimli::Unit<Reader>,
    outline: OnceLock<Outline>,
}

impl Unit {
    pub fn get(&self) -> UnitRef<'_, Reader> {
        self.unit.unit_ref(&self.dwarf)
    }

    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::of(self))
    }
}

struct Slot {
    dwarf: Dwarf,
    header: UnitHeader<Reader>,
    opened: Option<Option<Arc<Unit>>>,
}

pub(super) struct Sources {
    slots: Vec<Slot>,
    /// The slots of the file's own `.debug_info`, and of its supplement's. Each is in order of offset.
    own: Range<usize>,
    supplement: Range<usize>,
    signatures: HashMap<DebugTypeSignature, Die>,
    split_units: SplitUnits,
    /// Which unit has which code, by address.
    code: Option<Vec<(Range<u64>, usize)>>,
}

impl Sources {
    pub fn load(file: &Elf, search: &Search) -> Result<Self, Unavailable> {
        let dwarf = Arc::new(dwarf::with_supplement(file, search, Detail::Variables)?.0);
        let split_units = SplitUnits::new(&file.path, Detail::Variables);
        let signatures = HashMap::new();
        let mut sources = Self { slots: Vec::new(), own: 0..0, supplement: 0..0, signatures, split_units, code: None };
        sources.own = sources.add(&dwarf, dwarf.units().map_while(Result::ok));
        if let Some(supplement) = &dwarf.sup {
            sources.supplement = sources.add(supplement, supplement.units().map_while(Result::ok));
        }
        sources.add(&dwarf, dwarf.type_units().map_while(Result::ok));
        Ok(sources)
    }

    fn add(&mut self, dwarf: &Dwarf, headers: impl Iterator<Item = UnitHeader<Reader>>) -> Range<usize> {
        let first = self.slots.len();
        for header in headers {
            if let UnitType::Type { type_signature, type_offset }
            | UnitType::SplitType { type_signature, type_offset } = header.type_()
            {
                self.signatures.entry(type_signature).or_insert(Die { unit: self.slots.len(), offset: type_offset });
            }
            self.slots.push(Slot { dwarf: dwarf.clone(), header, opened: None });
        }
        first..self.slots.len()
    }

    fn slot_with(&self, among: Range<usize>, offset: usize) -> Option<usize> {
        let before = self.slots[among.clone()].partition_point(|slot| slot.header.offset().0 <= offset);
        Some(among.start + before.checked_sub(1)?)
    }

    /// From `.debug_aranges`, and for the units that it leaves out, from their first entries.
    fn list_code(&self) -> Vec<(Range<u64>, usize)> {
        let Some(Slot { dwarf, .. }) = self.slots[self.own.clone()].first() else { return Vec::new() };
        let (mut code, mut is_listed) = (Vec::new(), vec![false; self.own.end]);
        let mut headers = dwarf.debug_aranges.headers();
        while let Ok(Some(header)) = headers.next() {
            let Some(number) = self.slot_with(self.own.clone(), header.debug_info_offset().0) else { continue };
            for range in header.entries().map_while(Result::ok).map(|entry| entry.range()) {
                code.push((range.begin..range.end, number));
                is_listed[number] = true;
            }
        }
        for number in self.own.clone().filter(|&number| !is_listed[number]) {
            let ranges = dwarf.unit(self.slots[number].header.clone()).and_then(|unit| dwarf.unit_ranges(&unit));
            let ranges = ranges.unwrap_or_default().map_while(Result::ok).take(super::entries::MAX_RANGES);
            code.extend(ranges.map(|range| (range.begin..range.end, number)));
        }
        code.retain(|(range, _)| is_kept_code(range));
        code.sort_by_key(|(range, _)| range.start);
        code
    }
}

/// Linkers move what they discard to address 0 or 1.
pub(super) fn is_kept_code(range: &Range<u64>) -> bool {
    range.start > 1 && !range.is_empty()
}

/// The last of the sorted ranges that starts at or before an address, if it covers that.
pub(super) fn covering<T: Copy>(sorted: &[(Range<u64>, T)], address: u64) -> Option<T> {
    let (range, value) = &sorted[sorted.partition_point(|(range, _)| range.start <= address).checked_sub(1)?];
    range.contains(&address).then_some(*value)
}

pub(super) struct Units<'a> {
    pub sources: &'a mut Sources,
    pub search: &'a Search,
}

impl Units<'_> {
    pub fn open(&mut self, number: usize) -> Option<Arc<Unit>> {
        if self.sources.slots.get(number)?.opened.is_none() {
            self.sources.slots[number].opened = Some(self.read(number).map(Arc::new));
        }
        self.sources.slots[number].opened.clone()?
    }

    fn read(&mut self, number: usize) -> Option<Unit> {
        let Slot { dwarf, header, .. } = &self.sources.slots[number];
        let (mut dwarf, mut unit) = (dwarf.clone(), dwarf.unit(header.clone()).ok()?);
        if let Some(dwo_id) = unit.dwo_id.filter(|_| self.sources.own.contains(&number)) {
            let path = unit.dwo_name().ok()?.and_then(|name| dwarf.attr_string(&unit, name).ok());
            let wanted = SplitDwarfLoad { dwo_id, comp_dir: unit.comp_dir.clone(), path, parent: dwarf };
            dwarf = self.sources.split_units.find(&wanted, self.search)?;
            let is_code = |header: &UnitHeader<Reader>| !matches!(header.type_(), UnitType::SplitType { .. });
            let (code, types): (Vec<_>, Vec<_>) = dwarf.units().map_while(Result::ok).partition(is_code);
            self.sources.add(&dwarf, types.into_iter().chain(dwarf.type_units().map_while(Result::ok)));
            let skeleton = std::mem::replace(&mut unit, dwarf.unit(code.into_iter().next()?).ok()?);
            unit.copy_relocated_attributes(&skeleton);
        }
        unit.line_program = None;
        Some(Unit { number, dwarf, unit, outline: OnceLock::new() })
    }

    /// How many there are so far. Opening a split unit may add those of its types.
    pub fn count(&self) -> usize {
        self.sources.slots.len()
    }

    /// The entry that an attribute of one in `unit` refers to.
    pub fn follow(&self, unit: &Unit, reference: AttributeValue<Reader>) -> Option<Die> {
        let Sources { own, supplement, slots, signatures, .. } = &*self.sources;
        let (among, offset) = match reference {
            AttributeValue::UnitRef(offset) => return Some(Die { unit: unit.number, offset }),
            AttributeValue::DebugTypesRef(signature) => return signatures.get(&signature).copied(),
            AttributeValue::DebugInfoRef(offset) if unit.dwarf.file_type == gimli::DwarfFileType::Dwo => {
                return Some(Die { unit: unit.number, offset: offset.to_unit_offset(&unit.unit.header)? });
            }
            AttributeValue::DebugInfoRef(offset) if !supplement.contains(&unit.number) => (own, offset),
            AttributeValue::DebugInfoRef(offset) | AttributeValue::DebugInfoRefSup(offset) => (supplement, offset),
            _ => return None,
        };
        let number = self.sources.slot_with(among.clone(), offset.0)?;
        Some(Die { unit: number, offset: offset.to_unit_offset(&slots[number].header)? })
    }

    /// A unit with its line program. For a split unit, that is its skeleton.
    pub fn with_lines(&self, number: usize) -> Option<(Dwarf, gimli::Unit<Reader>)> {
        let Slot { dwarf, header, .. } = self.sources.slots.get(number)?;
        Some((dwarf.clone(), dwarf.unit(header.clone()).ok()?))
    }

    /// The number of the unit that has the code at an address.
    pub fn unit_at(&mut self, address: u64) -> Option<usize> {
        if self.sources.code.is_none() {
            self.sources.code = Some(self.sources.list_code());
        }
        covering(self.sources.code.as_ref()?, address)
    }

    /// The function that has the code at an address, unless its unit has lines but no variables.
    pub fn function_at(&mut self, address: u64) -> Option<Die> {
        let unit = self.unit_at(address).and_then(|number| self.open(number))?;
        let mut tags = (1..).map_while(|code| unit.unit.abbreviations.get(code)).map(gimli::Abbreviation::tag);
        tags.find(|tag| matches!(*tag, gimli::DW_TAG_formal_parameter | gimli::DW_TAG_variable))?;
        Some(Die { unit: unit.number, offset: covering(&unit.outline().functions, address)? })
    }

    /// Told by the abbreviations, so that no entry need be read.
    pub fn have_types(&mut self) -> bool {
        let is_typed = |abbreviation: &gimli::Abbreviation| {
            matches!(abbreviation.tag(), gimli::DW_TAG_formal_parameter | gimli::DW_TAG_variable)
                && abbreviation.attributes().iter().any(|attribute| attribute.name() == gimli::DW_AT_type)
        };
        (0..self.count()).any(|number| {
            self.open(number)
                .is_some_and(|unit| (1..).map_while(|code| unit.unit.abbreviations.get(code)).any(is_typed))
        })
    }
}
