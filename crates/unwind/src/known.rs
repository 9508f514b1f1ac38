//! The rules for the addresses that have been met.

use std::collections::BTreeMap;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;
use tachy_symbols::unwind::{Rules, rules_in_generated};
use tachy_tasks::{DsoId, DsoKind, Place, Thread};

use crate::{Arch, Files};

/// How much generated code is read in search of a return.
const CODE_AHEAD: usize = 8 << 10;

/// A file, an offset in it, and whether a call returns there.
pub(crate) type Key = (DsoId, u64, bool);

#[derive(Default)]
pub(crate) struct KnownRules {
    /// Thousands of addresses have each, so these few stay in the processor's cache.
    distinct: IndexSet<Rules, DefaultHashBuilder>,
    /// Indices into those.
    by_address: HashMap<Key, u32>,
    /// The same for the rows of files' tables, by their ends, with their starts. Most of a function is one row.
    by_row: BTreeMap<(DsoId, u64), (u64, u32)>,
}

impl KnownRules {
    /// How many addresses or rules it holds.
    pub fn size(&self) -> usize {
        self.by_address.len().max(self.distinct.len())
    }

    pub fn forget(&mut self, is_stale: impl Fn(DsoId) -> bool) {
        self.by_address.retain(|(dso, ..), _| !is_stale(*dso));
        self.by_row.retain(|(dso, _), _| !is_stale(*dso));
    }

    /// The rules at a place, which is within the call if `key` is of a return.
    #[inline]
    pub fn at(&mut self, arch: Arch, thread: &Thread, place: &Place<'_>, key: Key, files: &mut impl Files) -> &Rules {
        let index = self.by_address.get(&key).copied().unwrap_or_else(|| self.learn(arch, thread, place, key, files));
        &self.distinct[index as usize]
    }

    #[cold]
    fn learn(&mut self, arch: Arch, thread: &Thread, place: &Place<'_>, key: Key, files: &mut impl Files) -> u32 {
        let in_row = self.in_row(thread, place, files);
        let index =
            in_row.unwrap_or_else(|| self.distinct.insert_full(rules_at(arch, thread, place, key, files)).0 as u32);
        self.by_address.insert(key, index);
        index
    }

    fn in_row(&mut self, thread: &Thread, place: &Place<'_>, files: &mut impl Files) -> Option<u32> {
        let dso = place.dso().filter(|dso| !matches!(dso.kind, DsoKind::Generated | DsoKind::Jit))?.id;
        let offset = place.offset();
        match self.by_row.range((dso, offset.checked_add(1)?)..).next() {
            Some((&(file, _), &(start, index))) if file == dso && start <= offset => Some(index),
            _ => {
                let (row, rules) = files.binary(thread, place)?.unwind_row(offset)?;
                let index = self.distinct.insert_full(rules).0 as u32;
                self.by_row.insert((dso, row.end), (row.start, index));
                Some(index)
            }
        }
    }
}

fn rules_at(
    arch: Arch,
    thread: &Thread,
    place: &Place<'_>,
    (_, offset, is_return): Key,
    files: &mut impl Files,
) -> Rules {
    let Some(dso) = place.dso() else { return Rules::Unknown };
    match dso.kind {
        DsoKind::Generated | DsoKind::Jit => {
            let (start, function) = dso.listed.function(place.offset()).unwrap_or((place.offset(), Default::default()));
            let mut next = vec![0; CODE_AHEAD];
            let count = files.read_code(thread, place.address + u64::from(is_return), &mut next);
            rules_in_generated(
                arch,
                &function.unwind_table,
                [&function.code, &next[..count]],
                offset - start,
                is_return,
            )
        }
        // Without the file, nothing says whether a function has a frame.
        _ => files.binary(thread, place).map_or(Rules::Unknown, |binary| binary.unwind_rules(offset, is_return)),
    }
}
