//! One sampled run of a command.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tachy_kernel::{Host, Tagging};
use tachy_recorder::{Ending, Output, Settings};
use tachy_render::compare::Caveats;
use tempfile::TempDir;

use super::functions::Sampled;
use super::launch::{Command, Interrupted, Launcher};
use super::sentence;
use crate::input::{Input, SymbolOptions};

/// Samples each run into a temporary file.
pub(super) struct Sampling {
    folder: TempDir,
    symbols: tachy_symbols::Settings,
}

impl Sampling {
    pub fn new(symbols: &SymbolOptions) -> Result<Self> {
        let folder = tachy_files::temporary_folder().context("cannot make a temporary folder; set TMPDIR")?;
        let mut symbols = symbols.settings()?;
        if symbols.kallsyms.is_none() && symbols.vmlinux.is_none() {
            symbols.kallsyms = copy_kallsyms(folder.path());
        }
        Ok(Self { folder, symbols })
    }

    /// Runs a command under the default sampling event.
    pub fn record(
        &self,
        host: &Host<'_>,
        launcher: &Launcher,
        command: &Command,
        caveats: &mut Caveats,
    ) -> Result<Sampled> {
        let path = self.folder.path().join("perf.data");
        let settings = Settings {
            command: command.words.clone(),
            streams: Some(launcher.streams.clone()),
            tagging: Tagging { omit_settings: true, ..Tagging::default() },
            omit_symbols: true,
            ..Settings::default()
        };
        launcher.reset()?;
        let notify = &mut |notice| caveats.note(sentence(notice));
        let summary =
            match tachy_recorder::record(host, &settings, Output::open(&path)?, Some(&launcher.signals), notify) {
                Err(tachy_recorder::Error::Start(error)) => return Err(command.not_started(&error)),
                result => result?,
            };
        match summary.ending {
            Ending::Signal(signal) => bail!(Interrupted(signal)),
            Ending::Command(status) => launcher.check(command, status)?,
            Ending::TargetEnded | Ending::Full => {}
        }
        if summary.command_escaped {
            caveats.note("Some samples are missing: the kernel stops sampling at a setuid or unreadable program.");
        }
        let mut input = Input::at(path).forced(true);
        let recording = input.open()?;
        Sampled::read(input.session_of(recording, self.symbols.clone()), &input, true, caveats)
    }
}

/// The kernel takes longer to list its symbols than many commands run, so it is asked once. `None` if it hides them.
fn copy_kallsyms(folder: &Path) -> Option<PathBuf> {
    let (path, mut lines) = (folder.join("kallsyms"), BufReader::new(File::open("/proc/kallsyms").ok()?));
    // Addresses are hidden all or none, and the first few may be zero anyway.
    let mut start = lines.fill_buf().ok()?.split(|byte| *byte == b'\n');
    start.find(|line| line.iter().take_while(|byte| **byte != b' ').any(|digit| *digit != b'0'))?;
    let mut copy = tachy_files::Place::of(&path).ok()?.create(tachy_files::PRIVATE).ok()?;
    io::copy(&mut lines, &mut copy).ok().map(|_| path)
}
