//! Which keys order a table's rows, and which columns it has.

use anyhow::Result;
use tachy_analysis::Events;
use tachy_analysis::profile::{Key, Query, SortBy, TraceField};
use tachy_render::report::{Field, FieldKind};

use super::keys::{KeyList, TraceFields};
use super::options::Options;

pub(super) struct Columns {
    /// The order of rows. It has every column.
    pub sort: Vec<Field>,
    /// It has every key of the order.
    pub shown: Vec<Field>,
    pub trace_fields: Vec<TraceField>,
    /// What each level of a hierarchy adds.
    levels: Vec<Vec<Field>>,
}

fn named(names: &str) -> impl Iterator<Item = Field> {
    names.split(',').filter_map(|name| Field::named(name).ok())
}

/// Each field once, where it first comes.
fn distinct(fields: impl IntoIterator<Item = Field>) -> Vec<Field> {
    let mut kept = Vec::new();
    for field in fields {
        if !kept.contains(&field) {
            kept.push(field);
        }
    }
    kept
}

impl Columns {
    /// `usual` has the keys for when no flag replaces them.
    pub fn new(options: &Options, usual: &KeyList, children: bool, events: &Events) -> Result<Self> {
        let replaces = |list: &Option<KeyList>| list.as_ref().is_some_and(|list| !list.adds);
        let when = |wanted: bool, names| named(names).filter(move |_| wanted);
        let own_columns = replaces(&options.fields);
        let wants_usual = !replaces(&options.sort) && (!own_columns || options.sort.is_some());

        let (mut traced, mut levels) =
            (TraceFields { events, are_raw: options.raw_trace, found: Vec::new() }, Vec::new());
        for list in wants_usual.then_some(usual).into_iter().chain(&options.sort) {
            levels.extend(traced.resolve(list)?);
        }
        levels.push(when(options.asks_for_parent(), "parent").collect());
        let given = options.fields.as_ref().map(|list| traced.resolve(list)).transpose()?.unwrap_or_default().concat();

        let keys = levels.concat();
        let overheads = || when(children && !own_columns, "overhead_children").chain(when(!own_columns, "overhead"));
        let sort: Vec<Field> = overheads().filter(|field| !keys.contains(field)).chain(keys.clone()).collect();
        let extras = when(options.modes, "overhead_sys,overhead_us")
            .chain(when(options.samples, "sample"))
            .chain(when(options.period, "period"));
        let shown = match own_columns {
            true => distinct(given.into_iter().chain(extras).chain(sort.clone())),
            false => distinct(overheads().chain(extras).chain(given).chain(sort.clone())),
        };
        let trace_fields = traced.found.into_iter().map(|(field, _)| field).collect();
        Ok(Self { sort: distinct(sort.into_iter().chain(shown.clone())), shown, trace_fields, levels })
    }

    /// The order of rows. Its keys are added to `keys`.
    pub fn order(&self, keys: &mut Vec<Key>) -> Vec<SortBy> {
        let step = |field: &Field| match field.kind {
            FieldKind::Percent(kind) | FieldKind::Count(kind) | FieldKind::Average(kind) => SortBy::Measure(kind),
            FieldKind::Key(key) => SortBy::Key(keys.iter().position(|known| *known == key).unwrap_or_else(|| {
                keys.push(key);
                keys.len() - 1
            })),
        };
        self.sort.iter().map(step).collect()
    }

    /// How many of the query's keys there are down to each level of a hierarchy.
    pub fn level_ends(&self, keys: &[Key]) -> Vec<usize> {
        let end = |field: &Field| Some(keys.iter().position(|key| Some(*key) == field.key())? + 1);
        let ends = self.levels.iter().filter_map(|level| level.iter().filter_map(end).max());
        let mut ends: Vec<usize> = ends.chain([keys.len()]).collect();
        ends.sort_unstable();
        ends.dedup();
        ends
    }
}

/// Takes out the columns that a filter leaves only one value for, and returns their names and values.
pub(super) fn take_fixed_columns(
    columns: &mut Vec<Field>,
    query: &Query,
    options: &Options,
) -> Vec<(&'static str, String)> {
    let only_value = |field: &Field| match (
        field.name,
        &query.filter.comms[..],
        &query.filter.dsos[..],
        &query.filter.symbols[..],
    ) {
        ("comm", [only], ..) => Some(only.clone()),
        ("dso", _, [only], _) | ("symbol", .., [only]) if !query.branches => Some(only.clone()),
        _ => None,
    };
    let mut fixed: Vec<_> = columns.iter().filter_map(|field| Some((field.name, only_value(field)?))).collect();
    if fixed.len() == columns.iter().filter(|field| field.key().is_some()).count()
        || options.fields.is_some()
        || options.hierarchy
    {
        fixed.clear();
    }
    columns.retain(|field| fixed.iter().all(|(name, _)| *name != field.name));
    fixed
}
