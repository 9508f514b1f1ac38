//! One pass over a recording.

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;

use tachy_format::hardware::{Derivation, DerivedRecording};
use tachy_format::{Attr, Header, Recording};
use tachy_symbols::Settings;
use tachy_tracepoint::{EventFormat, TracingData};

use crate::pipeline::{self, Delivery, Worker};
use crate::progress::Progress;
use crate::shortfall::Summary;
use crate::symbols::Symbols;

/// Why a pass ended early.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// The recording could not be read.
    #[error("{0}")]
    Input(io::Error),
    /// A worker could not write.
    #[error("{0}")]
    Output(io::Error),
}

/// A recording's events, with their names and tracepoint formats.
#[derive(Debug)]
pub struct Events {
    header: Arc<Header>,
    tracing: Option<Result<TracingData, String>>,
}

impl Events {
    /// The events of this header.
    pub fn new(header: Arc<Header>) -> Self {
        let parse = |bytes| TracingData::parse(bytes).map_err(|error| error.to_string());
        Self { tracing: header.features.tracing_data.as_deref().map(parse), header }
    }

    /// The format of a tracepoint event.
    pub fn format(&self, event: &tachy_format::Event) -> Option<&EventFormat> {
        let tracing = self.tracing.as_ref()?.as_ref().ok()?;
        tracing.format(event.attr.config).filter(|_| event.attr.kind == Attr::TRACEPOINT)
    }

    /// The name to show: the recorded one, else the tracepoint's, else what follows from the encoding.
    pub fn name(&self, event: &tachy_format::Event) -> String {
        match (&event.name, self.format(event)) {
            (None, Some(format)) => format!("{}:{}", format.system(), format.name()),
            _ => event.display_name(),
        }
    }

    /// The header that they are from.
    pub fn header(&self) -> &Arc<Header> {
        &self.header
    }

    /// Why this tracepoint event's samples cannot be printed as the kernel would print them.
    pub fn print_problem(&self, event: &tachy_format::Event) -> Option<String> {
        match (self.format(event), &self.tracing) {
            _ if event.attr.kind != Attr::TRACEPOINT => None,
            (Some(format), _) => format.print_problem().map(ToString::to_string),
            (None, Some(Err(error))) => Some(format!("the recording's tracepoint formats are damaged ({error})")),
            (None, _) => Some("the recording has no usable format for it, so its fields cannot be shown".into()),
        }
    }
}

/// A recording, and what is needed to make sense of its samples.
pub struct Session {
    recording: Recording,
    derivation: Derivation,
    events: Arc<Events>,
    symbols: Arc<Symbols>,
    threads: NonZeroUsize,
    progress: Progress,
}

impl Session {
    /// Prepares a pass that uses `threads` workers.
    pub fn new(recording: Recording, settings: Settings, threads: NonZeroUsize) -> Self {
        let derivation = Derivation::default();
        // What is salvaged is copied as it was written.
        let header =
            if recording.is_salvaged() { recording.header().clone() } else { derivation.header(recording.header()) };
        let symbols = Arc::new(Symbols::new(settings, header.clone()));
        let progress = Progress::new(&recording);
        Self { recording, derivation, events: Arc::new(Events::new(header)), symbols, threads, progress }
    }

    /// Chooses what is worked out from an SPE trace and from raw IBS registers.
    pub fn with_derivation(self, derivation: Derivation) -> Self {
        let events = Arc::new(Events::new(derivation.header(self.recording.header())));
        Self { derivation, events, ..self }
    }

    /// The header, as far as it is known before the first sample, with the events and fields that are worked out.
    pub fn header(&self) -> &Arc<Header> {
        self.events.header()
    }

    /// The recording, for what it says of its own layout.
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// The recording, for a reader of something other than samples.
    pub fn into_recording(self) -> Recording {
        self.recording
    }

    /// The events' names and formats.
    pub fn events(&self) -> &Arc<Events> {
        &self.events
    }

    /// The symbols, which each worker reaches through a [`Resolver`](crate::Resolver) of its own.
    pub fn symbols(&self) -> &Arc<Symbols> {
        &self.symbols
    }

    /// Whether samples have copies of their stacks, for which perf shows inlined functions unless it is told not to.
    pub fn has_stack_copies(&self) -> bool {
        self.header().events().iter().any(|event| tachy_unwind::has_copies(&event.attr))
    }

    /// The number of workers.
    pub fn threads(&self) -> NonZeroUsize {
        self.threads
    }

    /// How far [`run`](Self::run) has come.
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    /// Runs every record through workers made by `worker`, and returns them.
    pub fn run<W: Worker>(self, delivery: Delivery, worker: impl FnMut() -> W) -> Result<(Vec<W>, Summary), RunError> {
        let mut workers: Vec<W> = std::iter::repeat_with(worker).take(self.threads.get()).collect();
        let (events, derivation) = match delivery.as_written {
            true => (Arc::new(Events::new(self.recording.header().clone())), None),
            false => (self.events, Some(self.derivation)),
        };
        let (recording, symbols) = (DerivedRecording::new(self.recording, derivation), self.symbols);
        let (tally, end) =
            pipeline::run(recording, events.header().clone(), delivery, symbols.clone(), &self.progress, &mut workers)?;
        let caveats = end.tags.caveats().collect();
        Ok((workers, Summary { tally, damage: end.damage, caveats, tags: end.tags, events, symbols }))
    }
}
