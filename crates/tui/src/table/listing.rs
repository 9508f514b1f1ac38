//! The rows that a table shows, in their order.

use std::cmp::Reverse;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::fast::FixedState;
use tachy_analysis::profile::{Cell, EventTotals, Key, MeasureKind, Profile, Row, Table, Weight};
use tachy_format::CpuMode;
use tachy_render::report::{Field, FieldKind, average, heading_text, key_text, table_notes};
use unicode_width::UnicodeWidthStr;

use super::Nested;
use crate::background::Same;
use crate::canvas::has_text;
use crate::feed::Snapshot;
use crate::question::Answer;

/// Columns are as wide as they need to be for this many rows from the top.
const ROWS_MEASURED: usize = 500;
const PERCENT_WIDTH: usize = "100.00%".len();

/// What chooses and orders rows without changing their figures.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Choice {
    /// The event whose table is shown, and whose figures count in a group.
    pub event: Option<usize>,
    /// A column, and whether its order is reversed.
    pub sort: Option<(Field, bool)>,
    pub search: String,
    pub percent_limit: f64,
    pub relative: bool,
    pub hides_kernel: bool,
    pub hides_user: bool,
}

pub(crate) struct Column {
    pub field: Field,
    /// For a figure, its event.
    pub totals: Option<EventTotals>,
    pub heading: String,
    pub width: usize,
}

pub(crate) struct Listing {
    pub profile: Arc<Profile>,
    table: usize,
    /// The chosen event's; `None` if there are no samples.
    pub totals: Option<EventTotals>,
    pub choice: Choice,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    /// For each row, a number that it keeps from one profile to the next.
    pub ids: Vec<u64>,
    pub notes: Vec<String>,
    pub nested: Option<Arc<Nested>>,
    nanoseconds: bool,
}

/// A number that is the same for equal values.
pub(crate) fn identity(parts: impl IntoIterator<Item: Hash>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    parts.into_iter().for_each(|part| part.hash(&mut hasher));
    hasher.finish()
}

/// The table that has an event, or else the first, and the event's place in it.
pub(crate) fn place_of(profile: &Profile, event: Option<usize>) -> (usize, usize) {
    let member = |table: &Table| table.events.iter().position(|totals| Some(totals.event) == event);
    profile.tables().iter().enumerate().find_map(|(index, table)| Some((index, member(table)?))).unwrap_or_default()
}

pub(crate) fn mode_of(code: &Cell) -> Option<CpuMode> {
    if let Cell::Function { mode, .. } | Cell::Address { mode, .. } = code { Some(*mode) } else { None }
}

impl Listing {
    pub fn new(snapshot: &Snapshot, answer: &Same<Answer>, choice: &Choice) -> Self {
        let (profile, (table, member)) = (answer.profile.clone(), place_of(&answer.profile, choice.event));
        let totals = profile.tables().get(table).map(|table| table.events[member]);
        let (columns, rows, ids, notes) = Default::default();
        let (choice, nanoseconds) = (choice.clone(), snapshot.layout.nanoseconds);
        let mut listing = Self {
            profile,
            table,
            totals,
            choice,
            columns,
            rows,
            ids,
            notes,
            nested: answer.nested.clone(),
            nanoseconds,
        };
        if let (Some(table), Some(totals)) = (answer.profile.tables().get(table), totals) {
            listing.rows = table.rows.iter().copied().filter(|&row| listing.shows(row, &answer.fields)).collect();
            listing.sort(totals.event, member > 0);
            let cells = |row| (0..answer.profile.query().keys.len()).map(move |key| answer.profile.cell(row, key));
            listing.ids = listing.rows.iter().map(|&row| identity(cells(row))).collect();
            let asked_width = |field: &Field| {
                let place = snapshot.layout.fields.iter().position(|known| known == field)?;
                snapshot.layout.widths.get(place).copied().filter(|width| *width > 0)
            };
            listing.columns = answer.fields.iter().flat_map(|it| listing.columns_of(it, asked_width(it))).collect();
            let tally = snapshot.summary.as_ref().map(|summary| summary.tally.clone()).unwrap_or_default();
            listing.notes = table_notes(&answer.profile, table, &tally);
        }
        listing
    }

    /// There must be samples.
    pub fn table(&self) -> &Table {
        &self.profile.tables()[self.table]
    }

    /// What an event's percentages are of.
    pub fn whole(&self, totals: &EventTotals) -> Weight {
        if self.choice.relative { totals.matched } else { totals.all }
    }

    pub fn cell(&self, row: Row, key: Key) -> Option<&Cell> {
        self.profile.query().keys.iter().position(|known| *known == key).map(|key| self.profile.cell(row, key))
    }

    /// A row's function, or its address if it is in none.
    pub fn code(&self, row: Row) -> Option<&Cell> {
        self.cell(row, Key::Symbol).or_else(|| self.cell(row, Key::Address))
    }

    /// A row's text in a column, and its percentage if it is one.
    pub fn text(&self, row: Row, column: &Column) -> (String, Option<f64>) {
        match (column.field.kind, &column.totals) {
            (FieldKind::Percent(MeasureKind::Total), _) if !self.profile.query().children => ("N/A".into(), None),
            (FieldKind::Percent(kind), Some(totals)) => {
                let period = self.profile.figure(row, totals.event, kind);
                let percent = Weight { period, samples: 0 }.percent_of(self.whole(totals));
                (format!("{percent:.2}%"), Some(percent))
            }
            (FieldKind::Count(kind), Some(totals)) => (self.profile.figure(row, totals.event, kind).to_string(), None),
            (FieldKind::Average(kind), Some(totals)) => {
                (format!("{:.1}", average(&self.profile, row, totals.event, kind)), None)
            }
            _ => (self.key_text(row, &column.field), None),
        }
    }

    fn key_text(&self, row: Row, field: &Field) -> String {
        key_text(&self.profile, self.table(), row, field, self.nanoseconds)
    }

    fn shows(&self, row: Row, fields: &[Field]) -> bool {
        let Choice { search, percent_limit, hides_kernel, hides_user, .. } = &self.choice;
        let reaches_limit = |totals: &EventTotals| {
            self.profile.measure(row, totals.event).total.percent_of(self.whole(totals)) >= *percent_limit
        };
        let is_hidden = |code| match mode_of(code) {
            Some(CpuMode::Kernel) => *hides_kernel,
            Some(CpuMode::User) => *hides_user,
            _ => false,
        };
        let is_found = || match self.code(row) {
            Some(Cell::Function { name, .. }) if !self.profile.query().branches => has_text(name, search),
            Some(Cell::Address { offset, .. }) if !self.profile.query().branches => {
                has_text(&format!("{offset:#018x}"), search)
            }
            _ => fields.iter().any(|field| has_text(&self.key_text(row, field), search)),
        };
        (*percent_limit == 0.0 || self.table().events.iter().any(reaches_limit))
            && !((*hides_kernel || *hides_user) && self.code(row).is_some_and(is_hidden))
            && (search.is_empty() || self.nested.as_ref().map_or_else(is_found, |nested| nested.has_match(self, row)))
    }

    /// Rows that are equal in the chosen column stay in the profile's order.
    fn sort(&mut self, event: usize, is_later_member: bool) {
        let (profile, rows) = (&self.profile, &mut self.rows);
        let by_event = is_later_member.then_some((FieldKind::Count(MeasureKind::Total), false));
        match self.choice.sort.map(|(field, is_reversed)| (field.kind, is_reversed)).or(by_event) {
            Some((FieldKind::Percent(kind) | FieldKind::Count(kind) | FieldKind::Average(kind), is_reversed)) => {
                let flip = if is_reversed { 0 } else { u64::MAX };
                rows.sort_by_cached_key(|&row| profile.figure(row, event, kind) ^ flip);
            }
            Some((FieldKind::Key(key), is_reversed)) => {
                match profile.query().keys.iter().position(|known| *known == key) {
                    Some(key) if is_reversed => rows.sort_by_cached_key(|&row| Reverse(profile.cell(row, key))),
                    Some(key) => rows.sort_by_cached_key(|&row| profile.cell(row, key)),
                    None => {}
                }
            }
            None => {}
        }
    }

    /// A figure has a column for each event of a group.
    fn columns_of(&self, field: &Field, asked_width: Option<usize>) -> Vec<Column> {
        let events = &self.table().events;
        let column = |(member, totals): (usize, Option<EventTotals>)| {
            let number = if totals.is_some() && events.len() > 1 { format!(" {member}") } else { String::new() };
            let is_sorted = |(sorted, _): &(Field, bool)| {
                sorted == field && totals.is_none_or(|totals| Some(totals.event) == self.totals.map(|it| it.event))
            };
            let mark = match self.choice.sort.filter(is_sorted) {
                Some((_, is_reversed)) if is_reversed == totals.is_none() => "▼",
                Some(_) => "▲",
                None => "",
            };
            let heading = format!("{}{number}{mark}", heading_text(&self.profile, self.table(), field));
            let mut column = Column { field: *field, totals, width: heading.width(), heading };
            let widths = self.rows.iter().take(ROWS_MEASURED).map(|&row| self.text(row, &column).0.width());
            column.width = match field.kind {
                FieldKind::Percent(_) => column.width.max(PERCENT_WIDTH),
                _ => widths.fold(column.width, usize::max),
            };
            // A figure is never cut.
            column.width = asked_width.map_or(column.width, |it| it.max(totals.map_or(0, |_| column.width)));
            column
        };
        match field.key() {
            Some(key @ Key::TraceField(_))
                if self.rows.iter().all(|&it| self.cell(it, key) == Some(&Cell::Unknown)) =>
            {
                Vec::new()
            }
            Some(_) => vec![column((0, None))],
            None => events.iter().copied().map(Some).enumerate().map(column).collect(),
        }
    }

    /// The name that the kernel has as a file, if it has a row.
    pub fn kernel(&self) -> Option<Cell> {
        let is_kernel = |name: &str| name.starts_with("[kernel.") || name.contains("vmlinux");
        let files = self.rows.iter().filter_map(|&row| self.file(row));
        files.take(100 * ROWS_MEASURED).find(|name| is_kernel(name)).cloned().map(Cell::Text)
    }

    pub fn file(&self, row: Row) -> Option<&Arc<str>> {
        self.cell(row, Key::Dso).or_else(|| self.code(row)).and_then(file_of)
    }
}

/// The file that a cell is, or that its code is in.
pub(crate) fn file_of(cell: &Cell) -> Option<&Arc<str>> {
    match cell {
        Cell::Text(name) | Cell::Function { dso: name, .. } | Cell::Address { dso: Some(name), .. } => Some(name),
        _ => None,
    }
}
