//! `stat record`: saving rounds as they come.

use std::io;
use std::path::Path;

use anyhow::Result;
use tachy_counts::{Round, Settings, Setup, StatWriter};
use tachy_format::configuration::COMMAND_ENDED;
use tachy_format::{Features, Header};
use tachy_kernel::{Configuration, CountPlan, Host, NoticeLog, Stop, Tagging, Target, machine};
use tachy_recorder::{Error, Output, Undo};

use super::options::Options;
use crate::notice::warning;

/// A recording of counts, from before its events are known to its end.
pub(super) struct Saver<'a> {
    host: &'a Host<'a>,
    notices: &'a NoticeLog,
    configuration: Configuration,
    name: String,
    /// Until it has begun, the output and the machine's features.
    output: Option<Output>,
    features: Features,
    started: Option<(StatWriter, Header)>,
    undo: Option<Undo>,
    /// How the command ended in the first run that did not succeed.
    command_ended: Option<String>,
}

impl<'a> Saver<'a> {
    pub fn new(
        host: &'a Host<'a>,
        path: &Path,
        tagging: &Tagging,
        options: &Options,
        target: &Target,
        notices: &'a NoticeLog,
    ) -> Result<Self> {
        let output = if path == "-" { Output::stdout() } else { Output::open(path) }?;
        let mut configuration =
            Configuration::read(host, tagging, target).with_request(&options.events, &options.command);
        options.metrics.describe(&mut configuration, !options.events.is_empty());
        match options.schedule.delay {
            delay if delay.is_zero() => {}
            std::time::Duration::MAX => configuration.add_request("delay_ms", "-1"),
            delay => configuration.add_request("delay_ms", delay.as_millis().to_string()),
        }
        options.schedule.rounds.inspect(|count| configuration.add_request("interval_count", count.to_string()));
        let mut features = machine::describe(host);
        features.version = Some(concat!("tachy ", env!("CARGO_PKG_VERSION")).into());
        features.command_line = std::env::args_os().map(|word| word.to_string_lossy().into()).collect();
        let name = output.name().into();
        Ok(Self {
            host,
            notices,
            configuration,
            name,
            output: Some(output),
            features,
            started: None,
            undo: None,
            command_ended: None,
        })
    }

    pub fn features(&self) -> &Features {
        &self.features
    }

    pub fn is_stdout(&self) -> bool {
        self.output.as_ref().is_some_and(Output::is_stdout)
    }

    /// Writes all that comes before the first round, unless an earlier run has.
    pub fn begin(&mut self, plan: &CountPlan, setup: &Setup, settings: &Settings) -> Result<()> {
        let Some(output) = self.output.take() else { return Ok(()) };
        let mut features = std::mem::take(&mut self.features);
        self.configuration.describe(self.host, &plan.opened(), self.notices, &mut features);
        let header = if output.is_stream() { StatWriter::pipe_header } else { StatWriter::header }(setup, features);
        let (mut writer, undo) = output.start(&header, None)?;
        writer.make_recoverable(&header).map_err(|cause| self.failure(cause))?;
        let writer = StatWriter::new(writer, setup, settings).map_err(|cause| self.failure(cause))?;
        (self.started, self.undo) = (Some((writer, header)), Some(undo));
        Ok(())
    }

    /// The command has started, so the earlier recording need not be put back.
    pub fn keep(&mut self) {
        self.undo.take().into_iter().for_each(Undo::keep);
    }

    pub fn write(&mut self, round: &Round) -> Result<()> {
        let written = self.started.iter_mut().try_for_each(|(writer, _)| writer.write(round));
        Ok(written.map_err(|cause| self.failure(cause))?)
    }

    /// Notes how a run's command ended, unless it succeeded: what it did then says nothing of its speed.
    pub fn note_end(&mut self, stop: Stop, has_timeout: bool) {
        let text = match stop {
            Stop::Command(status) if status.success() => return,
            Stop::Command(status) => status.to_string(),
            Stop::Done if has_timeout => "stopped by --timeout".into(),
            Stop::Done => "stopped by --control".into(),
            Stop::Signal(signal) => format!("interrupted by signal {signal}"),
        };
        self.command_ended.get_or_insert(text);
    }

    pub fn finish(mut self, quiet: bool) -> Result<()> {
        let Some((writer, mut header)) = self.started.take() else { return Ok(()) };
        self.configuration.conclude(self.host, self.notices, &mut header.features.tags);
        header.features.tags.extend(self.command_ended.take().map(|text| (COMMAND_ENDED, text)));
        header.features.tags.changes().filter(|_| !quiet).for_each(warning);
        Ok(writer.into_writer().finish(&header).map_err(|cause| self.failure(cause))?)
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::Write { name: self.name.clone(), cause }
    }
}
