//! Tables whose rows are nested by their keys.

use std::fmt::Write as _;
use std::io::{self, Write};

use hashbrown::{HashMap, HashSet};
use tachy_analysis::profile::{Cell, Profile, Row, Table};

use super::columns::{Column, columns, write_row};
use super::table::write_tree;
use super::{Hierarchy, Layout, first_cells};

/// How much further in each level is.
const INDENT: usize = 3;

/// A profile, and the coarser ones that its upper levels are.
pub(super) struct Levels<'a> {
    upper: Vec<Profile>,
    lowest: &'a Profile,
}

/// One level of one table.
struct Level<'a> {
    profile: &'a Profile,
    table: &'a Table,
    figures: Vec<Column>,
    /// The columns of the keys that it adds.
    keys: Vec<Column>,
    /// The rows that are shown, by the cells of the row above them.
    rows: HashMap<Vec<&'a Cell>, Vec<Row>>,
}

impl<'a> Levels<'a> {
    pub fn new(lowest: &'a Profile, hierarchy: &Hierarchy) -> Self {
        let upper = &hierarchy.levels[..hierarchy.levels.len().saturating_sub(1)];
        Self { upper: upper.iter().map(|&keys| hierarchy.level(lowest, keys)).collect(), lowest }
    }

    /// Writes the headings and rows of the table with this index.
    pub fn write(&self, out: &mut dyn Write, table: usize, layout: &Layout) -> io::Result<()> {
        let (mut levels, mut above) = (Vec::new(), 0);
        for profile in self.upper.iter().chain([self.lowest]) {
            levels.push(self.level(profile, table, above, layout));
            above = profile.query().keys.len();
        }
        // The fields of other tracepoints are no level of this table.
        let lowest = levels.iter().rposition(|level| !level.keys.is_empty()).unwrap_or(0);
        let shown = |level: &Level<'_>, index: usize| !level.keys.is_empty() || index == lowest;
        let depths: Vec<usize> =
            (0..=levels.len()).map(|end| (0..end).filter(|&index| shown(&levels[index], index)).count()).collect();
        let deepest = depths[lowest];
        if !layout.quiet {
            out.write_all(headings(&levels, deepest, layout).as_bytes())?;
        }
        let mut open = vec![levels[0].below(&[]).iter()];
        while let Some(rows) = open.last_mut() {
            let Some(&row) = rows.next() else {
                open.pop();
                continue;
            };
            let (index, mut text) = (open.len() - 1, String::new());
            let level = &levels[index];
            if shown(level, index) {
                level.write_row(&mut text, row, (depths[index], deepest), layout).map_err(io::Error::other)?;
            }
            match levels.get(index + 1).map(|next| next.below(&first_cells(level.profile, row, level.key_count()))) {
                Some([]) => {
                    let figures: usize = level.figures.iter().map(|column| column.width + 2).sum();
                    let indent = if layout.separator.is_none() { (deepest + depths[index] + 1) * INDENT } else { 0 };
                    text += &format!("{:1$}no entry >= {2:.2}%\n", "", indent + figures + 2, layout.percent_limit);
                }
                Some(rows) => open.push(rows.iter()),
                None => write_tree(&mut text, level.profile, level.table, row, layout).map_err(io::Error::other)?,
            }
            out.write_all(text.as_bytes())?;
        }
        Ok(())
    }

    /// `above` is the number of keys that the level before has.
    fn level<'p>(&'p self, profile: &'p Profile, index: usize, above: usize, layout: &Layout) -> Level<'p> {
        let (table, keys) = (&profile.tables()[index], &profile.query().keys);
        // The lowest level may have been cut to a screenful.
        let kept: HashSet<_> =
            self.lowest.tables()[index].rows.iter().map(|&row| first_cells(self.lowest, row, keys.len())).collect();
        let mut shown = layout.shown_rows(profile, table, &table.events).into_owned();
        shown.retain(|&row| kept.contains(&first_cells(profile, row, keys.len())));
        let mut rows = HashMap::<_, Vec<Row>>::new();
        shown.iter().for_each(|&row| rows.entry(first_cells(profile, row, above)).or_default().push(row));
        let (figures, mut own): (Vec<_>, Vec<_>) =
            columns(profile, table, &shown, layout).into_iter().partition(|column| column.field.key().is_none());
        own.retain(|column| column.field.key().is_some_and(|key| keys[above..].contains(&key)));
        Level { profile, table, figures, keys: own, rows }
    }
}

impl<'a> Level<'a> {
    fn key_count(&self) -> usize {
        self.profile.query().keys.len()
    }

    fn below(&self, cells: &[&'a Cell]) -> &[Row] {
        self.rows.get(cells).map_or(&[], Vec::as_slice)
    }

    fn write_row(
        &self,
        text: &mut String,
        row: Row,
        (depth, deepest): (usize, usize),
        layout: &Layout,
    ) -> std::fmt::Result {
        write!(text, "{:1$}", "", depth * INDENT)?;
        write_row(text, self.profile, self.table, &self.figures, row, layout)?;
        match &layout.separator {
            Some(separator) => text.push_str(separator),
            None => write!(text, "{:1$}", "", deepest * INDENT)?,
        }
        write_row(text, self.profile, self.table, &self.keys, row, layout)?;
        text.write_char('\n')
    }
}

fn headings(levels: &[Level<'_>], deepest: usize, layout: &Layout) -> String {
    let (figures, separator) = (&levels[0].figures, layout.separator.as_deref().unwrap_or("  "));
    let levels = || levels.iter().map(|level| &level.keys).filter(|keys| !keys.is_empty());
    let name = |keys: &Vec<Column>| keys.iter().map(|column| column.heading.trim()).collect::<Vec<_>>().join("+");
    let keys = levels().map(name).collect::<Vec<_>>().join(" / ");
    let names: String = figures.iter().map(|column| column.padded_heading(layout) + separator).collect();
    if layout.separator.is_some() {
        return format!("# {names}{keys}\n");
    }
    let width = |columns: &[Column], gap| columns.iter().map(|it| it.width + gap).sum::<usize>().saturating_sub(gap);
    let widest = levels().zip(0..).map(|(keys, depth)| depth * INDENT + width(keys, 1)).fold(keys.len(), usize::max);
    let (indent, dots) = (deepest * INDENT, |count| ".".repeat(count));
    format!("# {:indent$}{names}{keys}\n# {}  {}\n#\n", "", dots(indent + width(figures, 2)), dots(widest))
}
