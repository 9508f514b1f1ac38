//! The lower levels of a hierarchy, which the rows of its first level open into.

use std::collections::HashMap;
use std::sync::Arc;

use tachy_analysis::profile::{Cell, Key, Profile, Row, Weight};
use tachy_render::report::{Hierarchy, cell_text};

use super::branches::Branch;
use super::listing::{Listing, identity, place_of};
use crate::canvas::has_text;
use crate::question::Answer;

pub(crate) struct Nested {
    /// The profile with every key, and how many of those there are down to each level.
    lowest: Arc<Profile>,
    levels: Vec<usize>,
    /// Its rows, by their table and the identity of their first level's cells.
    rows: HashMap<(usize, u64), Vec<Row>>,
}

impl Nested {
    /// The first level of a table, with the rest under it.
    pub fn under(Answer { profile: lowest, mut fields, .. }: Answer, hierarchy: &Hierarchy) -> Answer {
        let (first, mut rows) = (hierarchy.levels[0], HashMap::<_, Vec<Row>>::new());
        for (index, table) in lowest.tables().iter().enumerate() {
            for &row in &table.rows {
                rows.entry((index, identity((0..first).map(|key| lowest.cell(row, key))))).or_default().push(row);
            }
        }
        let profile = hierarchy.level(&lowest, first);
        fields.retain(|field| field.key().is_none_or(|key| profile.query().keys.contains(&key)));
        let nested = Self { lowest, levels: hierarchy.levels.clone(), rows };
        Answer { profile: Arc::new(profile), fields, nested: Some(Arc::new(nested)) }
    }

    fn rows_under(&self, listing: &Listing, top: Row) -> &[Row] {
        let (table, _) = place_of(&listing.profile, listing.choice.event);
        let cells = (0..self.levels[0]).map(|key| listing.profile.cell(top, key));
        self.rows.get(&(table, identity(cells))).map_or(&[], Vec::as_slice)
    }

    fn text(&self, row: Row, key: usize) -> String {
        cell_text(self.lowest.cell(row, key), self.lowest.query().keys[key]).trim_start().into()
    }

    fn is_found(&self, rows: &[Row], search: &str) -> bool {
        let keys = 0..self.lowest.query().keys.len();
        search.is_empty() || rows.iter().any(|&row| keys.clone().any(|key| has_text(&self.text(row, key), search)))
    }

    /// Whether the search finds anything in a row of the first level, or under it.
    pub fn has_match(&self, listing: &Listing, top: Row) -> bool {
        self.is_found(self.rows_under(listing, top), &listing.choice.search)
    }

    /// What a row of the listing opens into, in preorder.
    pub fn branches(&self, listing: &Listing, index: usize) -> Vec<Branch> {
        let mut branches = Vec::new();
        let mut rows = self.rows_under(listing, listing.rows[index]).to_vec();
        self.add_level(listing, &mut rows, (1, listing.ids[index]), &mut branches);
        branches
    }

    /// Recursion goes no deeper than the keys of `--sort`.
    fn add_level(&self, listing: &Listing, rows: &mut [Row], (level, above): (usize, u64), branches: &mut Vec<Branch>) {
        let (Some(&end), Some(totals), profile) = (self.levels.get(level), listing.totals, &*self.lowest) else {
            return;
        };
        let keys = self.levels[level - 1]..end;
        let cells = |row: Row| keys.clone().map(move |key| profile.cell(row, key));
        rows.sort_by(|a, b| cells(*a).cmp(cells(*b)));
        let sum = |rows: &[Row]| rows.iter().map(|&row| profile.measure(row, totals.event).own).sum::<Weight>();
        let mut groups: Vec<_> = rows.chunk_by_mut(|a, b| cells(*a).eq(cells(*b))).map(|it| (sum(it), it)).collect();
        groups.sort_by_key(|(weight, _)| std::cmp::Reverse(weight.period));
        for (weight, group) in groups {
            let (row, percent, place) = (group[0], weight.percent_of(listing.whole(&totals)), branches.len());
            if percent < listing.choice.percent_limit || !self.is_found(group, &listing.choice.search) {
                continue;
            }
            let function = keys.clone().find(|&key| matches!(profile.query().keys[key], Key::Symbol | Key::Address));
            let id = identity([above, identity(cells(row))]);
            branches.push(Branch {
                id,
                code: function.map(|key| Cell::clone(profile.cell(row, key))),
                label: keys.clone().map(|key| self.text(row, key)).collect::<Vec<_>>().join("  "),
                figure: Some((format!("{percent:.2}%"), percent)),
                indent: level - 1,
                end: 0,
                starts_open: false,
            });
            self.add_level(listing, group, (level + 1, id), branches);
            branches[place].end = branches.len();
        }
    }
}
