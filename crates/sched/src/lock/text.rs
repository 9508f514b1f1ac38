//! The tables of `lock report`, `lock contention` and `lock info`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use tachy_render::printable;

use super::rows::Row;
use super::{Field, Grouping, Locks};

/// How a table is laid out.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The columns of numbers. The key is added, if it is not among them.
    pub fields: Vec<Field>,
    /// What rows are sorted by, the largest first.
    pub key: Field,
    /// The most rows.
    pub entries: Option<usize>,
    /// No heading.
    pub is_bare: bool,
    /// In a report, one row for all locks of a name.
    pub combines: bool,
    /// In a table of contention, what goes between cells, which are then not padded, and have times in nanoseconds.
    pub separator: Option<String>,
    /// In a table of callers, each one's stack.
    pub shows_stacks: bool,
}

impl Layout {
    /// Every row, with a heading.
    pub fn new(fields: Vec<Field>, key: Field) -> Self {
        Self { fields, key, entries: None, is_bare: false, combines: false, separator: None, shows_stacks: false }
    }

    fn columns(&self) -> impl Iterator<Item = Field> {
        self.fields.iter().copied().chain((!self.fields.contains(&self.key)).then_some(self.key))
    }

    fn cells(&self, text: impl Fn(Field) -> String) -> String {
        let cell = |field: Field| match &self.separator {
            Some(separator) => format!("{}{separator} ", text(field)),
            None => format!("{:>1$} ", text(field), if field.is_time() { 12 } else { 10 }),
        };
        self.columns().map(cell).collect()
    }

    fn headings(&self) -> String {
        self.cells(|field| field.heading().into())
    }

    fn figures(&self, row: &Row) -> String {
        self.cells(|field| match row.figures.get(field) {
            nanoseconds if field.is_time() && self.separator.is_none() => duration(nanoseconds),
            number => number.to_string(),
        })
    }

    fn arrange(&self, mut rows: Vec<Row>) -> Vec<Row> {
        rows.sort_by_key(|row| (Reverse(row.figures.get(self.key)), Reverse(row.figures.get(Field::Total))));
        rows.truncate(self.entries.unwrap_or(usize::MAX));
        rows
    }
}

fn duration(nanoseconds: u64) -> String {
    // In single precision, so that a figure that is half way rounds as it does in perf.
    let units: [(f32, &str); 5] = [(3600e9, "h "), (60e9, "m "), (1e9, "s "), (1e6, "ms"), (1e3, "us")];
    match units.into_iter().find(|(unit, _)| nanoseconds as f32 >= *unit) {
        Some((unit, name)) => format!("{:.2} {name}", nanoseconds as f32 / unit),
        None => format!("{nanoseconds} ns"),
    }
}

/// Locks without a name stay apart, since nothing says that they are of one class.
fn combined(rows: Vec<Row>) -> Vec<Row> {
    let mut by_name = BTreeMap::<_, Row>::new();
    for row in rows {
        let key = (row.name.clone(), row.name.is_empty().then_some(row.number));
        by_name.entry(key).and_modify(|first| first.figures.add(&row.figures)).or_insert(row);
    }
    by_name.into_values().collect()
}

impl Locks {
    fn thread_name(&self, tid: i32) -> String {
        self.rows.threads.get(&tid).map(|thread| printable(&thread.latest_name()).into_owned()).unwrap_or_default()
    }

    /// The rows that have something to show, with threads under their last names.
    fn named_rows(&self) -> Vec<Row> {
        let named = |row: &Row| match self.grouping {
            Grouping::Thread => Row { name: self.thread_name(row.number as i32), ..row.clone() },
            _ => row.clone(),
        };
        self.rows.all.iter().filter(|row| row.figures.acquired + row.figures.waits > 0).map(named).collect()
    }

    /// Writes `lock report`'s table.
    pub fn write_report(&self, layout: &Layout, out: &mut impl Write) -> io::Result<()> {
        if !layout.is_bare {
            writeln!(out, "{:>20} {}\n", "Name", layout.headings())?;
        }
        for row in layout.arrange(if layout.combines { combined(self.named_rows()) } else { self.named_rows() }) {
            let name = if row.name.chars().count() < 20 { row.name.clone() } else { format!("{:.16}...", row.name) };
            writeln!(out, "{name:>20} {}", layout.figures(&row))?;
        }
        out.flush()
    }

    /// Writes `lock contention`'s table.
    pub fn write_contention(&self, layout: &Layout, out: &mut impl Write) -> io::Result<()> {
        let has_stacks = layout.shows_stacks && self.grouping == Grouping::Caller;
        let separator = layout.separator.as_ref().map(|separator| format!("{separator} "));
        let (headings, width): (&[&str], _) = match self.grouping {
            Grouping::Caller => (&["type", "caller", "stacktrace"][..2 + usize::from(has_stacks)], 10),
            Grouping::Thread => (&["pid", "comm"], 10),
            Grouping::Lock => (&["address", "symbol", "type"], 16),
            Grouping::Cgroup => (&["cgroup"], 0),
        };
        match (&separator, headings) {
            _ if layout.is_bare => {}
            (Some(separator), _) => writeln!(out, "# output: {}{}", layout.headings(), headings.join(separator))?,
            (None, [first, second, ..]) => writeln!(out, "{}  {first:>width$}   {second}\n", layout.headings())?,
            (None, _) => writeln!(out, "{}  {}\n", layout.headings(), headings.concat())?,
        }
        for row in layout.arrange(self.named_rows()) {
            let Row { number, name, kind, .. } = &row;
            write!(out, "{}", layout.figures(&row))?;
            let stack = row.stack.iter().filter(|_| has_stacks);
            let Some(separator) = &separator else {
                match self.grouping {
                    Grouping::Caller => writeln!(out, "  {:>10}   {name}", kind.label())?,
                    Grouping::Thread => writeln!(out, "  {:10}   {name}", *number as i32)?,
                    Grouping::Lock => writeln!(out, "  {number:016x}   {name} ({})", kind.name())?,
                    Grouping::Cgroup => writeln!(out, "  {name}")?,
                }
                stack.into_iter().try_for_each(|(address, site)| writeln!(out, "\t\t\t{address:#x}  {site}"))?;
                continue;
            };
            // A thread chooses its own name, which must not add a column.
            let name = name.replace(separator.strip_suffix(' ').unwrap_or(separator), "_");
            let mut cells = match self.grouping {
                Grouping::Caller => vec![kind.label(), name],
                Grouping::Thread => vec![(*number as i32).to_string(), name],
                Grouping::Lock => vec![format!("{number:x}"), name, kind.name().into()],
                Grouping::Cgroup => vec![name],
            };
            let frames = Vec::from_iter(stack.map(|(address, site)| format!("{address:#x} {site}")));
            cells.extend(has_stacks.then(|| frames.join(": ")));
            writeln!(out, "{}", cells.join(separator))?;
        }
        out.flush()
    }

    /// Lists the threads that wanted locks.
    pub fn write_threads(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, " Thread ID: comm")?;
        self.rows.threads.keys().try_for_each(|tid| writeln!(out, "{tid:10}: {}", self.thread_name(*tid)))?;
        out.flush()
    }

    /// Lists the locks with their names.
    pub fn write_addresses(&self, out: &mut impl Write) -> io::Result<()> {
        let mut locks = Vec::from_iter(self.rows.all.iter().map(|row| (&row.name, row.number)));
        locks.sort();
        writeln!(out, "Address of instance: name of class")?;
        locks.into_iter().try_for_each(|(name, address)| writeln!(out, " {address:#x}: {name}"))?;
        out.flush()
    }
}
