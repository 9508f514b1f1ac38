//! The header of the file form: attributes, ids and features, each at its own offset.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::framer::Extent;
use super::{Damage, DataSection, OpenError};
use crate::attr::Attr;
use crate::bytes::{ByteOrder, Cursor, Parsed, Words};
use crate::features::FeatureId;
use crate::header::{Event, FILE_HEADER_SIZE, Header};
use crate::note::Note;
use crate::record::RawRecord;

/// Limits, far above what real recordings have: every tracepoint of a kernel is a few thousand events.
pub(super) const MAX_EVENTS: usize = 65_536;
const MAX_ATTR_ENTRY_SIZE: u64 = 4096;
const MAX_IDS_SIZE: u64 = 64 << 20;
/// A feature is held twice while it is decoded.
const MAX_FEATURES_SIZE: u64 = 100 << 20;

/// The size of the header before it had features.
const FEATURELESS_HEADER_SIZE: u64 = 72;
/// The most that a table of features takes. perf leaves unused entries in it for features that it failed to write.
const MAX_TABLE_SIZE: u64 = 256 * 16;
const CUT_IN_HEADER: OpenError = OpenError::BadHeader("it ends within its header");

#[derive(Clone, Copy)]
struct Section {
    offset: u64,
    size: u64,
}

impl Section {
    fn parse(input: &mut Cursor<'_>) -> Parsed<Self> {
        Ok(Self { offset: input.u64()?, size: input.u64()? })
    }
}

struct Sections<'a> {
    file: &'a File,
    length: u64,
    order: ByteOrder,
}

impl Sections<'_> {
    fn has(&self, section: Section) -> bool {
        section.size == 0 || section.offset.checked_add(section.size).is_some_and(|end| end <= self.length)
    }

    /// The offset and size that are stored at `offset`.
    fn entry(&self, offset: u64) -> io::Result<Option<Section>> {
        let bytes = self.read(Section { offset, size: 16 })?;
        Ok(bytes.and_then(|bytes| Section::parse(&mut Cursor::new(&bytes, self.order)).ok()))
    }

    /// The section's bytes, or `None` if the file does not have them all.
    fn read(&self, section: Section) -> io::Result<Option<Vec<u8>>> {
        if !self.has(section) {
            return Ok(None);
        }
        let mut bytes = vec![0; section.size as usize];
        self.file.read_exact_at(&mut bytes, section.offset)?;
        Ok(Some(bytes))
    }
}

struct FixedPart {
    attr_entry_size: u64,
    attrs: Section,
    data: Section,
    features: Vec<FeatureId>,
}

impl FixedPart {
    fn parse(mut input: Cursor<'_>) -> Parsed<Self> {
        let (_magic, _size, attr_entry_size) = (input.u64()?, input.u64()?, input.u64()?);
        let (attrs, data, _event_types) = (Section::parse(&mut input)?, Section::parse(&mut input)?, input.take(16)?);
        let mut bitmap: Vec<u64> = Words::new(input.rest(), input.order).iter().collect();
        // The bitmap is made of C longs. Every recording has a host name, which tells a 32-bit machine's halves apart.
        let hostname = 1 << FeatureId::HOSTNAME.0;
        if input.order == ByteOrder::Big
            && bitmap.first().is_some_and(|low| low & hostname == 0 && low >> 32 & hostname != 0)
        {
            bitmap.iter_mut().for_each(|word| *word = word.rotate_left(32));
        }
        let is_set = |bit: &u8| bitmap.get(usize::from(bit / 64)).is_some_and(|word| word >> (bit % 64) & 1 != 0);
        Ok(Self { attr_entry_size, attrs, data, features: (0..=u8::MAX).filter(is_set).map(FeatureId).collect() })
    }
}

/// Reads everything but the records.
pub(super) fn read(
    file: &File,
    header_size: u64,
    header: &mut Header,
) -> Result<(DataSection, Extent, Vec<Damage>), OpenError> {
    let order = header.byte_order;
    if header_size != FEATURELESS_HEADER_SIZE && header_size < FILE_HEADER_SIZE {
        return Err(OpenError::BadHeader("its header has an impossible size"));
    }
    let sections = Sections { file, length: file.metadata()?.len(), order };
    let fixed = sections.read(Section { offset: 0, size: header_size.min(FILE_HEADER_SIZE) })?.ok_or(CUT_IN_HEADER)?;
    let fixed = FixedPart::parse(Cursor::new(&fixed, order)).map_err(|_| CUT_IN_HEADER)?;
    let data = DataSection { offset: fixed.data.offset, size: fixed.data.size };
    if data.offset < FEATURELESS_HEADER_SIZE
        || data.offset.checked_add(data.size).is_none_or(|end| end > i64::MAX as u64)
    {
        return Err(OpenError::BadHeader("its records are at an impossible offset"));
    }

    read_events(&sections, &fixed, header)?;
    // A finished file with no records has its table of features where they would be. That is no record's header.
    let is_table = |first: Section| (data.offset..=data.offset + MAX_TABLE_SIZE).contains(&first.offset);
    // What the length alone shows, for those who read no further. Reading the records makes it exact.
    let present = sections.length.saturating_sub(data.offset);
    // tachy keeps the size current, and lists the features only once they are written.
    let starts_with_note = || {
        let first = sections.read(Section { offset: data.offset, size: present.min(u16::MAX.into()) })?;
        io::Result::Ok(first.is_some_and(|bytes| RawRecord::first(&bytes, order).is_some_and(Note::is_in)))
    };
    if data.size == 0 && !sections.entry(data.offset)?.is_some_and(is_table)
        || fixed.features.is_empty() && starts_with_note()?
    {
        return Ok((data, Extent::Unfinished, vec![Damage::Unfinished { whole: present, partial: 0 }]));
    }
    // The features come after the records, so a file whose records are not all there has none.
    let damage = match sections.has(fixed.data) {
        true => read_features(&sections, &fixed, header)?,
        false => vec![Damage::Cut { missing: data.size - present, expected: data.size }],
    };
    Ok((data, Extent::Stated(data.size), damage))
}

fn read_events(sections: &Sections<'_>, fixed: &FixedPart, header: &mut Header) -> Result<(), OpenError> {
    const BAD_ATTRS: OpenError = OpenError::BadHeader("its list of events is impossible");
    let entry_size = fixed.attr_entry_size;
    if !(80..=MAX_ATTR_ENTRY_SIZE).contains(&entry_size) {
        return Err(BAD_ATTRS);
    }
    if fixed.attrs.size / entry_size > MAX_EVENTS as u64 {
        return Err(OpenError::OverLimit("more than 65,536 events"));
    }
    const CUT_IN_ATTRS: OpenError = OpenError::BadHeader("it ends within its list of events");
    if !sections.has(fixed.attrs) {
        return Err(CUT_IN_ATTRS);
    }
    let mut entries = Vec::new();
    for index in 0..fixed.attrs.size / entry_size {
        let entry = Section { offset: fixed.attrs.offset + index * entry_size, size: entry_size };
        let entry = sections.read(entry)?.ok_or(CUT_IN_ATTRS)?;
        entries.push(parse_entry(Cursor::new(&entry, sections.order), sections).map_err(|_| BAD_ATTRS)?);
    }
    if entries.iter().map(|(_, ids)| ids.size).fold(0, u64::saturating_add) > MAX_IDS_SIZE {
        return Err(OpenError::OverLimit("more than 8 million event ids"));
    }
    for (attr, ids) in entries {
        let ids = sections.read(ids)?.ok_or(OpenError::BadHeader("its event ids are missing"))?;
        header.add_event(Event { attr, ids: Words::new(&ids, sections.order).iter().collect(), name: None });
    }
    Ok(())
}

/// An attribute and where its ids are. That ends the entry, unless it follows an attribute that states a smaller size.
fn parse_entry(entry: Cursor<'_>, sections: &Sections<'_>) -> Parsed<(Attr, Section)> {
    let (mut by_entry, mut by_attr) = (entry, entry);
    let filled = (Attr::parse_sized(&mut by_entry, entry.rest().len() as u64 - 16)?, Section::parse(&mut by_entry)?);
    let stated = Attr::parse(&mut by_attr).and_then(|attr| Ok((attr, Section::parse(&mut by_attr)?)));
    let has_ids =
        |(_, ids): &(Attr, Section)| ids.size > 0 && ids.offset >= FEATURELESS_HEADER_SIZE && sections.has(*ids);
    Ok(stated.ok().filter(|stated| !has_ids(&filled) && has_ids(stated)).unwrap_or(filled))
}

fn read_features(sections: &Sections<'_>, fixed: &FixedPart, header: &mut Header) -> io::Result<Vec<Damage>> {
    let table = fixed.data.offset + fixed.data.size;
    let (mut damage, mut budget) = (Vec::new(), MAX_FEATURES_SIZE);
    for (index, &id) in fixed.features.iter().enumerate() {
        let section = sections.entry(table + 16 * index as u64)?;
        let bytes = section.filter(|section| section.size <= budget).map(|section| sections.read(section));
        // The first feature that a cut takes starts about where the file ends, or before. Others are just wrong.
        let is_cut = |section: Section| {
            section.size <= MAX_FEATURES_SIZE && (table..=sections.length + MAX_TABLE_SIZE).contains(&section.offset)
        };
        match bytes.transpose()?.flatten() {
            Some(bytes) => {
                budget -= bytes.len() as u64;
                damage.extend(header.take_feature(id, &bytes));
            }
            None if section.is_some_and(|section| sections.has(section)) => damage.push(Damage::FeatureOverLimit(id)),
            None if section.is_none_or(is_cut) => {
                let expected = fixed.features.len();
                damage.push(Damage::FeaturesCut { missing: expected - index, expected });
                break;
            }
            None => damage.push(Damage::BadFeature(id)),
        }
    }
    Ok(damage)
}
