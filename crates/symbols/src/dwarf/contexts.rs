//! Which units addr2line is given.
//!
//! It reads the start of each unit that it has, and keeps its abbreviations: 30 MiB for the C library. So a unit is
//! given alone where `.debug_aranges` leaves no doubt and it refers to no other. Any other address takes the whole file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use addr2line::Context;
use gimli::{DebugInfoOffset, Reader as _, Section};

use super::Reader;
use crate::bytes::Bytes;

type Sections = gimli::Dwarf<Reader>;
type Spans = Vec<(Range<u64>, Option<DebugInfoOffset>)>;

pub(super) struct Contexts {
    sections: Sections,
    file: Bytes,
    /// In order and apart, each with its unit unless several claim it.
    spans: Spans,
    /// Every unit is in `.debug_aranges`, so other addresses have none.
    is_complete: bool,
    alone: HashMap<DebugInfoOffset, Option<Context<Reader>>>,
    whole: Option<gimli::Result<Context<Reader>>>,
}

impl Contexts {
    pub fn new(sections: Sections, file: Bytes) -> Self {
        let (spans, is_complete) = sections.sup.is_none().then(|| spans(&sections).ok()).flatten().unwrap_or_default();
        // That has read the header of every unit, and few of them will be asked about.
        file.release();
        Self { sections, file, spans, is_complete, alone: HashMap::new(), whole: None }
    }

    /// `None` if no unit has the address.
    pub fn at(&mut self, address: u64) -> gimli::Result<Option<&Context<Reader>>> {
        let next = self.spans.get(self.spans.partition_point(|(span, _)| span.end <= address));
        let unit = match next.filter(|(span, _)| span.contains(&address)) {
            None if self.is_complete => return Ok(None),
            found => found.and_then(|(_, unit)| *unit),
        };
        if let Some(unit) = unit
            && let Some(context) = self.alone.entry(unit).or_insert_with(|| alone(&self.sections, unit))
        {
            return Ok(Some(context));
        }
        let whole = self.whole.get_or_insert_with(|| {
            let mut sections = copy(&self.sections);
            sections.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
            Context::from_dwarf(sections).inspect(|_| self.file.release())
        });
        whole.as_ref().map(Some).map_err(|error| *error)
    }
}

#[allow(deprecated, reason = "gimli has no other way to copy loaded sections")]
fn copy(sections: &Sections) -> Sections {
    sections.borrow(Clone::clone)
}

/// Also says whether every unit is listed.
fn spans(sections: &Sections) -> gimli::Result<(Spans, bool)> {
    let (mut all, mut listed) = (Spans::new(), HashSet::new());
    for header in sections.debug_aranges.headers() {
        let header = header?;
        listed.insert(header.debug_info_offset());
        for entry in header.entries() {
            let range = entry?.range();
            all.extend((range.begin < range.end).then(|| (range.begin..range.end, Some(header.debug_info_offset()))));
        }
    }
    all.sort_unstable_by_key(|(span, _)| span.start);
    all.dedup_by(|(next, next_unit), (span, unit)| {
        let overlaps = next.start < span.end;
        if overlaps {
            (span.end, *unit) = (span.end.max(next.end), unit.filter(|_| unit == next_unit));
        }
        overlaps
    });
    let is_listed = |unit: gimli::UnitHeader<Reader>| unit.debug_info_offset().is_some_and(|at| listed.contains(&at));
    Ok((all, sections.units().all(|unit| unit.is_ok_and(is_listed))))
}

fn alone(sections: &Sections, unit: DebugInfoOffset) -> Option<Context<Reader>> {
    let header = sections.debug_info.header_from_offset(unit).ok()?;
    // Before version 3, only `.debug_aranges` may say that a unit has code in several places.
    if header.version() < 3
        || refers_to_others(sections.debug_abbrev.reader().clone(), header.debug_abbrev_offset().0).ok()?
    {
        return None;
    }
    let (mut own, mut info) = (copy(sections), sections.debug_info.reader().clone());
    info.skip(unit.0).ok()?;
    own.debug_info = info.split(header.length_including_self()).ok()?.into();
    // Its offsets are those of the whole file.
    own.debug_aranges = info.split(0).ok()?.into();
    Context::from_dwarf(own).ok()
}

/// Whether the abbreviations at an offset allow a reference to another unit. gimli cannot list them.
fn refers_to_others(mut abbreviations: Reader, offset: usize) -> gimli::Result<bool> {
    abbreviations.skip(offset)?;
    while abbreviations.read_uleb128()? != 0 {
        let _tag_and_children = (abbreviations.read_uleb128()?, abbreviations.read_u8()?);
        loop {
            match (abbreviations.read_uleb128()?, gimli::DwForm(abbreviations.read_uleb128_u16()?)) {
                (0, _) => break,
                (_, gimli::DW_FORM_ref_addr | gimli::DW_FORM_indirect) => return Ok(true),
                (_, gimli::DW_FORM_implicit_const) => abbreviations.skip_leb128()?,
                _ => {}
            }
        }
    }
    Ok(false)
}
