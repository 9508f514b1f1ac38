//! From records to lines.

mod calls;
mod others;
mod tasks;

use std::collections::BTreeSet;
use std::fmt::{self, Write};
use std::sync::Arc;

use calls::Pending;
use hashbrown::HashMap;
use tachy_analysis::{Batch, Item, Resolver, Session, StackReader};
use tachy_format::Sample;
use tachy_render::printable;
use tachy_tasks::Thread;

use crate::decode::{Abi, Call};
use crate::follow::{Arguments, Literals, Names, Processes};
use crate::print::{Code, Lines, Tally, Who, write_summary};
use crate::source::{Role, Source};
use crate::{Descriptors, Settings, is_same_event};

/// What a trace could not show.
#[derive(Clone, Debug, Default)]
pub struct Gaps {
    /// Strings of calls that were shown as addresses.
    pub unread_strings: u64,
    /// Strings that were shown with `?`, as they were when the command started.
    pub unsure_strings: u64,
    /// Samples of calls that were shorter than their format.
    pub malformed: u64,
    /// The recording is of a kind of machine whose calls have no names here.
    pub is_foreign: bool,
    /// It ended at the most events that were wanted.
    pub is_cut_short: bool,
}

/// What is known of one thread.
struct Caller {
    tally: Tally,
    pending: Option<Pending>,
    /// The call of a copy of the stack that came just before its entry.
    copied: Option<Call>,
    /// It has begun another program, and is yet to return there.
    is_in_exec: bool,
}

/// Turns the batches of a [`Session`], which must come in order and with all records, into text.
pub struct Tracer {
    settings: Settings,
    source: Arc<Source>,
    callers: HashMap<i32, Caller>,
    /// Those of threads that have ended, if there is to be a summary.
    tallies: Vec<Tally>,
    /// The start and thread of each pending call that is to be shown and has no line yet.
    unprinted: BTreeSet<(u64, i32)>,
    processes: Processes,
    /// `None` once mappings may have been missed.
    literals: Option<Literals>,
    arguments: Arguments,
    code: Code,
    lines: Lines,
    /// The window of `--switch-on` and `--switch-off` is open.
    is_on: bool,
    /// How many events have been shown, in all and of each that has a limit.
    shown: u64,
    shown_of: HashMap<usize, u64>,
    read_strings: u64,
    gaps: Gaps,
}

impl Tracer {
    /// A tracer for this session's records.
    pub fn new(session: &Session, settings: Settings, mut descriptors: Descriptors) -> Self {
        let arguments = match &mut descriptors {
            Descriptors::Live(survey) => std::mem::take(&mut survey.arguments),
            _ => Arguments::default(),
        };
        let (resolver, stacks) = (Resolver::new(session.symbols().clone()), StackReader::new(session.header()));
        Self {
            source: Arc::new(Source::new(session.header().clone(), &settings)),
            callers: HashMap::new(),
            tallies: Vec::new(),
            unprinted: BTreeSet::new(),
            processes: Processes::new(descriptors),
            literals: Some(Literals::default()),
            arguments,
            code: Code { resolver, stacks, frames: Vec::new() },
            lines: Lines { text: String::new(), style: settings.style.clone(), names: Names::default(), origin: None },
            is_on: settings.window.on.is_none(),
            shown: 0,
            shown_of: HashMap::new(),
            read_strings: 0,
            gaps: Gaps::default(),
            settings,
        }
    }

    /// Whether the recording has both the entries and the returns of calls.
    pub fn has_calls(&self) -> bool {
        let roles = || self.source.roles.iter();
        roles().any(|role| matches!(role, Role::Enter { .. })) && roles().any(|role| matches!(role, Role::Exit { .. }))
    }

    /// Whether as many events have been shown as were wanted.
    pub fn is_done(&self) -> bool {
        self.settings.most_events.is_some_and(|most| self.shown >= most.get())
    }

    /// Takes in the next batch, and returns the lines that it completes.
    pub fn take(&mut self, batch: &Batch) -> String {
        self.code.resolver.follow(batch.header());
        if !Arc::ptr_eq(self.source.events.header(), batch.header()) {
            self.source = Arc::new(Source::new(batch.header().clone(), &self.settings));
        }
        let source = self.source.clone();
        for item in batch.items() {
            // Writing to a string cannot fail.
            _ = match item.sample() {
                _ if self.is_done() => break,
                Some(sample) => self.take_sample(&source, batch, &item, &sample),
                None => self.take_record(&item),
            };
        }
        std::mem::take(&mut self.lines.text)
    }

    /// The calls that are still under way and the summary, and what could not be shown.
    pub fn finish(mut self) -> (String, Gaps) {
        _ = self.write_ending();
        self.gaps.is_foreign = self.source.abi == Abi::Other && self.has_calls();
        self.gaps.is_cut_short = self.is_done();
        (self.lines.text, self.gaps)
    }

    fn write_ending(&mut self) -> fmt::Result {
        if !self.is_done() {
            self.print_unfinished(u64::MAX)?;
        }
        if self.settings.summary {
            self.tallies.extend(self.callers.drain().map(|(_, caller)| caller.tally));
            write_summary(std::mem::take(&mut self.tallies), &self.settings, &mut self.lines.text)?;
        }
        if self.settings.tool_stats {
            let (read, looked_up) = (self.read_strings, self.processes.looked_up);
            writeln!(self.lines.text, "Stats:\n  vfs_getname : {read}\n  proc_getname: {looked_up}")?;
        }
        Ok(())
    }

    fn take_sample(&mut self, source: &Source, batch: &Batch, item: &Item<'_>, sample: &Sample<'_>) -> fmt::Result {
        let (Some(role), thread) = (source.roles.get(item.event), &**item.thread) else { return Ok(()) };
        if self.settings.left_out.contains(&thread.pid) {
            return Ok(());
        }
        // What is not shown still changes the descriptors of its process.
        let is_shown = self.is_in_window(&source.names[item.event]) && self.is_selected(thread, sample);
        if is_shown && self.settings.style.samples && !matches!(role, Role::Ignored) {
            let (event, time) = (printable(&source.names[item.event]), sample.time.unwrap_or(0) as f64 / 1e6);
            let (name, cpu) = (printable(&thread.name), sample.cpu.map_or(-1, i64::from));
            writeln!(self.lines.text, "{event:>22} {time:10.3} {name} {}/{} [{cpu}]", sample.pid, sample.tid)?;
        }
        match role {
            Role::Enter { .. } => self.enter(batch, item, sample, is_shown),
            Role::Exit { number, result } => {
                match [number, result].map(|field| source.number(item.event, field, sample)) {
                    [Some(number), Some(result)] => return self.leave(item, sample, (number, result), is_shown),
                    _ => self.gaps.malformed += 1,
                }
                Ok(())
            }
            Role::Memory { .. } => {
                self.take_copy(item, sample);
                Ok(())
            }
            Role::Path { text, pointer } => {
                let pointer = pointer.as_ref().and_then(|pointer| source.number(item.event, pointer, sample));
                self.take_path(thread, source.value(item.event, text, sample), pointer);
                Ok(())
            }
            Role::Runtime { nanoseconds } if is_shown => {
                let tally = self.count(thread, sample);
                let more = source.number(item.event, nanoseconds, sample).unwrap_or(0);
                tally.runtime = tally.runtime.saturating_add(more as u64);
                Ok(())
            }
            Role::Fault(word) if is_shown => self.take_fault(item, sample, word),
            Role::Other if is_shown => self.take_other(item, sample),
            _ => Ok(()),
        }
    }

    fn is_selected(&self, thread: &Thread, sample: &Sample<'_>) -> bool {
        let (Settings { processes, threads, cpus, left_out, .. }, tid) = (&self.settings, &thread.identity.tid);
        (processes.len() + threads.len() == 0 || processes.contains(&thread.pid) || threads.contains(tid))
            && (cpus.is_empty() || sample.cpu.is_some_and(|cpu| cpus.contains(&cpu)))
            && !left_out.contains(tid)
    }

    fn is_in_window(&mut self, event: &str) -> bool {
        let window = &self.settings.window;
        if if self.is_on { &window.off } else { &window.on }.as_ref().is_some_and(|name| is_same_event(name, event)) {
            self.is_on = !self.is_on;
            return window.shows_switches;
        }
        self.is_on
    }

    fn caller(&mut self, thread: &Thread) -> &mut Caller {
        self.callers.entry(thread.identity.tid).or_insert_with(|| Caller {
            tally: Tally::new(Who::of(thread)),
            pending: None,
            copied: None,
            is_in_exec: false,
        })
    }

    /// Counts a sample that is shown, or would be but for a filter on its outcome.
    fn count(&mut self, thread: &Thread, sample: &Sample<'_>) -> &mut Tally {
        self.lines.origin = self.lines.origin.or(sample.time);
        let tally = &mut self.caller(thread).tally;
        (tally.events, tally.who) = (tally.events + 1, Who::of(thread));
        tally
    }

    /// Loads a sample's stack, and says whether that is deep enough to be shown.
    fn load_stack(&mut self, item: &Item<'_>, sample: &Sample<'_>, keeps_kernel: bool) -> bool {
        self.code.load_stack(item, sample, self.source.attr(item.event), keeps_kernel);
        self.code.frames.len() >= self.settings.least_frames
    }

    /// Ends an event's line with the stack that was loaded.
    fn conclude(&mut self, thread: &Thread) -> fmt::Result {
        self.shown += 1;
        self.code.write_stack(thread, self.settings.most_frames, &mut self.lines.text)
    }
}
