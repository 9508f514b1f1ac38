//! Reading a recording for a page, which takes several passes.

use std::fs::File;
use std::io::{self, IsTerminal, Read as _, Seek};
use std::os::unix::fs::FileTypeExt;

use anyhow::{Context, Result, anyhow};
use tachy_analysis::profile::{Profile, Query};
use tachy_analysis::{Session, Shortfall, Summary};
use tachy_counters::{Conditions, Planner};
use tachy_events::{Catalogue, Sources};
use tachy_format::{Header, Recording, Tags};
use tachy_guide::explain::{self, Explainer};
use tachy_page::{Definition, Source, queries};

use crate::commands::report::options::Options;
use crate::commands::report::plan::Plan;
use crate::commands::report::warnings;
use crate::exit::Exit;
use crate::input::{FilterOptions, Input, SymbolOptions};

pub(super) struct Passes<'a> {
    pub input: &'a mut Input,
    symbols: &'a SymbolOptions,
    filter: &'a FilterOptions,
    options: &'a Options,
    /// All that came through a pipe, which can be read only once.
    copy: Option<File>,
}

/// What the first pass found.
pub(super) struct Read {
    pub profile: Profile,
    pub summary: Summary,
    shortfalls: Vec<Shortfall>,
    configuration: Tags,
}

impl<'a> Passes<'a> {
    pub fn new(
        input: &'a mut Input,
        symbols: &'a SymbolOptions,
        filter: &'a FilterOptions,
        options: &'a Options,
    ) -> Result<Self> {
        let failure = format!("{} cannot be copied to a temporary file; set TMPDIR, or save it first", input.name());
        let mut copy = copy_of_pipe(input).context(failure)?;
        // Test runners and CI leave an empty pipe on standard input.
        if input.path.is_none() && copy.take_if(|copy| copy.metadata().is_ok_and(|it| it.len() == 0)).is_some() {
            input.path = Some("perf.data".into());
        }
        Ok(Self { input, symbols, filter, options, copy })
    }

    fn session(&mut self) -> Result<Session> {
        let Some(mut copy) = self.copy.as_ref() else { return self.input.session(self.symbols) };
        copy.rewind()?;
        let recording =
            Recording::from_file(copy.try_clone()?).map_err(|error| anyhow!("{} {error}", self.input.name()))?;
        Ok(self.input.session_of(recording, self.symbols.settings()?))
    }

    pub fn read_stacks(&mut self) -> Result<Read> {
        let mut recording = self.session()?.into_recording();
        let name = self.input.name();
        self.input.require_samples(recording.header())?;
        recording.read_last_tags().map_err(|error| anyhow!("{name} cannot be read: {error}"))?;
        let configuration = recording.header().configuration();

        let session = self.options.prepare(self.session()?)?;
        let query = queries::stacks(Plan::new(self.options, self.filter, &session)?.query);
        let (profile, summary) = self.input.gather(session, query, self.filter)?;
        let configuration = if summary.is_merged() { profile.events().header().configuration() } else { configuration };
        Ok(Read { shortfalls: profile.shortfalls(&summary), profile, summary, configuration })
    }

    /// Another pass over the same events.
    pub fn again(&mut self, query: Query) -> Result<(Profile, Summary)> {
        let session = self.options.prepare(self.session()?)?;
        self.input.gather(session, query, self.filter)
    }

    /// A pass in which hardware trace gives each access once.
    pub fn of_accesses(&mut self, query: Query) -> Result<(Profile, Summary)> {
        let session = self.session()?;
        self.input.gather(session, query, self.filter)
    }
}

fn copy_of_pipe(input: &Input) -> io::Result<Option<File>> {
    let mut pipe: Box<dyn io::Read> = match input.path() {
        path if path == "-" && !io::stdin().is_terminal() => Box::new(io::stdin()),
        path if path.metadata().is_ok_and(|it| it.file_type().is_fifo()) => Box::new(tachy_files::open_named(path)?),
        _ => return Ok(None),
    };
    // What is no recording may never end, and its start is enough to say so.
    let (mut copy, mut start) = (tempfile::tempfile()?, Vec::new());
    pipe.by_ref().take(128).read_to_end(&mut start)?;
    io::copy(&mut &start[..], &mut copy)?;
    if tachy_format::starts_recording(&start[..]) {
        io::copy(&mut pipe, &mut copy)?;
    }
    Ok(Some(copy))
}

impl Read {
    pub fn source(&self, input: &Input) -> Source<'_> {
        let file_name = input.path().file_name().filter(|_| input.path() != "-" && !input.are_several());
        Source {
            name: file_name.map_or_else(|| input.title(), |name| name.to_string_lossy().into()),
            profile: &self.profile,
            summary: &self.summary,
            warnings: warnings(input, &self.summary, &self.shortfalls),
            configuration: self.configuration.clone(),
            definitions: definitions(self.profile.events().header()),
        }
    }

    pub fn has_warnings(&self, input: &Input) -> bool {
        !self.summary.caveats.is_empty() || !warnings(input, &self.summary, &self.shortfalls).is_empty()
    }

    /// Warns of what is missing, and gives the exit status.
    pub fn conclude(self, input: &Input) -> Exit {
        // The process is about to end, and freeing a large profile takes time.
        std::mem::forget(self.profile);
        input.conclude(&self.summary, self.shortfalls)
    }
}

/// What `tachy explain -i` says of each event.
fn definitions(header: &Header) -> Vec<Definition> {
    let mut catalogue = Catalogue::of_cpu(explain::recorded_cpu(header).as_ref(), Sources::from_environment().tables);
    catalogue.recorded_kernel = explain::recorded_kernel(header);
    let explainer =
        Explainer { catalogue: &catalogue, planner: Planner::new(&catalogue, Conditions::default()), prober: None };
    let all = header.events();
    let indices = (0..all.len()).filter(|index| !all[*index].attr.is_dummy() || all.len() == 1);
    let define = |(event, recorded)| Definition {
        event,
        fields: explainer.explain(&[recorded]).iter().flat_map(explain::fields).collect(),
    };
    indices.zip(explain::recorded_events(header, &catalogue)).map(define).collect()
}
