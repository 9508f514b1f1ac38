//! Reading more than one recording.

use std::collections::HashMap;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail, ensure};
use tachy_analysis::profile::{Merger, Profile, Query};
use tachy_analysis::{Filter, Session, Summary};
use tachy_symbols::Settings;

use super::{FilterOptions, Input, Itrace, SymbolOptions, standard_input};
use crate::flags::UsageError;

/// How the recordings after the first are read.
pub(super) struct Merging {
    settings: Settings,
    itrace: Itrace,
    is_about_memory: bool,
    /// One of them is a pipe.
    is_once_only: bool,
    has_been_read: AtomicBool,
}

impl Input {
    pub(super) fn add_path(&mut self, path: PathBuf) {
        match self.path {
            None => self.path = Some(path),
            Some(_) => self.more.push(path),
        }
    }

    pub fn are_several(&self) -> bool {
        !self.more.is_empty()
    }

    /// Every recording's path.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(self.path()).chain(self.more.iter().map(PathBuf::as_path))
    }

    /// What to call all the recordings.
    pub fn title(&self) -> String {
        match &self.more[..] {
            [] => self.name(),
            [second] => format!("{} and {}", self.name(), self.part(second).name()),
            more => format!("{} and {} more", self.name(), more.len()),
        }
    }

    /// Says that the command reads every `-i`, and how. Fails now for a recording that is missing or is named twice.
    pub fn allow_several(&mut self, symbols: &SymbolOptions, itrace: Itrace, is_about_memory: bool) -> Result<()> {
        if !self.are_several() {
            return Ok(());
        }
        let (mut seen, mut is_once_only) = (HashMap::new(), false);
        for (index, path) in self.paths().enumerate() {
            let found = if path == "-" { standard_input().and_then(|file| file.metadata()) } else { path.metadata() };
            let Ok(file) = found else { return self.part(path).open().map(drop) };
            if let Some(earlier) = seen.insert((file.dev(), file.ino()), path) {
                let (earlier, path) = (earlier.display(), path.display());
                bail!(UsageError(format!("-i {earlier} and -i {path} are one recording, which would count twice")));
            }
            is_once_only |= index > 0 && (path == "-" || file.file_type().is_fifo());
        }
        let (settings, has_been_read) = (symbols.settings()?, AtomicBool::new(false));
        self.merging = Some(Merging { settings, itrace, is_about_memory, is_once_only, has_been_read });
        Ok(())
    }

    fn part(&self, path: &Path) -> Self {
        let Self { verbose, quiet, jobs, is_forced, .. } = *self;
        Self { verbose, quiet, jobs, is_forced, is_one_of_several: self.are_several(), ..Self::at(path.into()) }
    }

    /// Gives `read` each recording in turn, with its filter. One is open at a time, starting with `first`.
    pub fn read_each(
        &self,
        first: Session,
        filter: &FilterOptions,
        mut read: impl FnMut(Self, Session, Filter) -> Result<()>,
    ) -> Result<()> {
        let mut take = |input: Self, session: Session| {
            input.require_samples(session.header())?;
            let own = filter.for_recording(session.header());
            let own = if self.are_several() { own.context(input.name())? } else { own? };
            read(input, session, own)
        };
        take(self.part(self.path()), first)?;
        let Some(merging) = &self.merging else { return Ok(()) };
        ensure!(
            !(merging.has_been_read.swap(true, Ordering::Relaxed) && merging.is_once_only),
            "this view reads the recordings more than once, which a pipe cannot be; save that to a file first"
        );
        for path in &self.more {
            let mut input = self.part(path);
            let recording = input.open()?;
            let session = input.session_of(recording, merging.settings.clone());
            let session = merging.itrace.prepare(session, merging.is_about_memory).context(input.name())?;
            take(input, session)?;
        }
        Ok(())
    }

    /// Answers a query about the recording that [`session`](Self::session) gave, merged with any others.
    pub fn gather(&self, first: Session, query: Query, filter: &FilterOptions) -> Result<(Profile, Summary)> {
        if !self.are_several() {
            return Profile::build(first, query).map_err(|error| self.failure(error));
        }
        ensure!(
            query.accesses.is_none(),
            "an address means something only in its own recording, so the views of memory need a single -i"
        );
        // A view may have narrowed the filter, so only the times, CPUs and switches are each recording's own.
        let (shared, mut merger) = (query.filter.clone(), Merger::new(query));
        self.read_each(first, filter, |input, session, Filter { times, cpus, switches, .. }| {
            merger
                .add(&input.name(), session, Filter { times, cpus, switches, ..shared.clone() })
                .map_err(|error| input.failure(error))
        })?;
        Ok(merger.finish())
    }
}
