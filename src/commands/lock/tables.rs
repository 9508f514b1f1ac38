//! The flags that `lock`'s views share, and where their tables go.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tachy_analysis::RunError;
use tachy_sched::lock::{Field, Layout, Locks, Query};

use crate::commands::sched::reading::{Reading, choice, list};
use crate::exit::Exit;
use crate::flags::Action::{Path, Switch, Value};
use crate::flags::{Flag, Table, UsageError, flag, number, table};
use crate::input::{SYMBOL_FLAGS, SymbolOptions, standard_output};

pub(super) type Output = BufWriter<File>;

/// The flags that go before a subcommand or after it.
#[derive(Default)]
pub(super) struct Common {
    pub reading: Reading,
    pub destination: Destination,
    symbols: SymbolOptions,
}

#[derive(Default)]
pub(super) struct Destination {
    path: Option<PathBuf>,
    file: Option<File>,
    pub quiet: bool,
}

const DESTINATION_FLAGS: &[Flag<Destination>] = &[
    flag("output", Path("FILE", |o, path| o.path = Some(path)), "Write the table here [standard error, as in perf]"),
    flag("q quiet", Switch(|o| o.quiet = true), "Print no heading and no warnings"),
];

#[rustfmt::skip]
pub(super) const LAYOUT_FLAGS: &[Flag<Layout>] = &[
    flag("k key", Value("FIELD", |o, name| choice(name, &Field::NAMED).map(|key| o.key = key)), "The field to sort by"),
    flag("F field", Value("FIELDS", set_fields), "Columns, of acquired, contended, avg_wait, wait_total, wait_max and wait_min"),
    flag("E entries", Value("N", |o, text| number(text).map(|most| o.entries = Some(most))), "The most rows [all]"),
];

fn set_fields(layout: &mut Layout, text: &str) -> Result<()> {
    layout.fields.clear();
    for field in list(text, |name| choice(name, &Field::NAMED))? {
        layout.fields.extend((!layout.fields.contains(&field)).then_some(field));
    }
    Ok(())
}

impl Common {
    pub fn tables(&mut self) -> Vec<Box<dyn Table + '_>> {
        let own = [table(DESTINATION_FLAGS, &mut self.destination), table(SYMBOL_FLAGS, &mut self.symbols)];
        self.reading.tables().into_iter().chain(own).collect()
    }

    /// Creates the file of `--output`, before any long work.
    pub fn open_output(&mut self) -> Result<()> {
        let Some(path) = &self.destination.path else { return Ok(()) };
        if path == "-" {
            self.destination.file = Some(standard_output()?);
            return Ok(());
        }
        let identity = |path: &std::path::Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        let message = format!("--output {} is the recording; name another file", path.display());
        ensure!(identity(path).is_none_or(|it| Some(it) != identity(self.reading.input.path())), UsageError(message));
        crate::destination::refuse_recording(path)?;
        self.destination.file =
            Some(tachy_files::overwrite(path).with_context(|| format!("cannot write {}", path.display()))?);
        Ok(())
    }

    /// Reads the recording, and has `write` make text of it.
    pub fn show(mut self, query: &Query, write: impl FnOnce(&Locks, &mut Output) -> io::Result<()>) -> Result<Exit> {
        self.reading.input.quiet = self.destination.quiet;
        self.reading.run(&self.symbols, |session| {
            let (locks, outcome) = Locks::gather(session, query)?;
            let file = self.destination.file.map_or_else(usual_output, Ok);
            file.and_then(|file| write(&locks, &mut BufWriter::new(file))).map_err(RunError::Output)?;
            Ok(outcome)
        })
    }
}

/// Standard error, but on a terminal standard output, since that is what gets paged.
fn usual_output() -> io::Result<File> {
    match io::stderr().is_terminal() && io::stdout().is_terminal() {
        true => standard_output(),
        false => Ok(io::stderr().as_fd().try_clone_to_owned()?.into()),
    }
}
