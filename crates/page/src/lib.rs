//! A profile as one HTML page.
//!
//! The page holds each event's stacks, and their samples by thread and slice of time. The scripts in `assets` add up
//! those that the reader selects.

mod about;
mod document;
mod event;
mod functions;
mod lines;
mod memory;
mod pack;
pub mod queries;
mod stacks;

use std::num::NonZeroU64;

pub use about::{Definition, Source};
use event::Event;
pub use memory::Memory;
use pack::Fineness;
use serde_json::{Value, json};
use tachy_analysis::diff::{Diff, Settings, Side};
use tachy_analysis::profile::Profile;

/// What a page of one recording has besides its stacks, and how it is shown.
#[derive(Default)]
pub struct Extras<'a> {
    /// The answer to [`queries::lines`].
    pub lines: Option<&'a Profile>,
    /// Why some code has no lines.
    pub line_warnings: Vec<String>,
    /// The memory views, if the samples have addresses of data.
    pub memory: Option<Memory<'a>>,
    /// Percentages are of the samples that pass the filters, not of all.
    pub relative: bool,
    /// The least length of a slice of time, in nanoseconds.
    pub time_quantum: Option<NonZeroU64>,
}

/// A page that is ready to be saved.
pub struct Page {
    /// The whole document.
    pub html: String,
    /// What was left out so that it fits. The page says this too.
    pub cuts: Vec<String>,
}

impl Page {
    /// The page of one recording.
    pub fn of_recording(source: &Source<'_>, extras: &Extras<'_>) -> Self {
        let events = Event::all(source, extras);
        let query = source.profile.query();
        let head = json!({
            "sources": [source.json()],
            "lineWarnings": extras.line_warnings,
            "opensOnMemory": query.memory.is_some(),
            "memory": extras.memory.as_ref().map(Memory::overview),
            "sharing": extras.memory.as_ref().map(Memory::sharing),
        });
        Self::new(&source.title(), head, &events, extras.time_quantum)
    }

    /// The page of what changed from one recording to another. `None` if they have samples of no event in common.
    pub fn of_difference(old: &Source<'_>, new: &Source<'_>) -> Option<Self> {
        let sides = [old, new].map(|source| Side::new(source.name.clone(), source.profile, source.summary, false));
        let diff = Diff::new(&sides, Settings::default());
        let events = Event::pairs([old, new], &diff);
        let head = json!({
            "sources": [old.json(), new.json()],
            "differences": tachy_render::configuration::differences_json(&diff.configurations[0]),
            "notes": diff.notes.iter().map(ToString::to_string).collect::<Value>(),
        });
        (!events.is_empty()).then(|| Self::new(&format!("{} → {}", old.name, new.name), head, &events, None))
    }

    fn new(title: &str, mut head: Value, events: &[Event], quantum: Option<NonZeroU64>) -> Self {
        head["title"] = title.into();
        let mut fineness = Fineness::finest(events, quantum);
        loop {
            let (data, cuts) = pack::pack(&head, events, fineness);
            let html = document::document(title, &data);
            match fineness.coarser(html.len()) {
                Some(coarser) => fineness = coarser,
                None => return Self { html, cuts },
            }
        }
    }
}
