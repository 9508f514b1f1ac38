//! What a recording's keys mean: its whole configuration, and how two configurations differ.
//!
//! `docs/configuration.md` lists the keys.

mod differences;
mod events;
mod machine;

pub use differences::{Difference, Relevance, differences};
pub use events::{event_prefixes, event_tags};

use crate::{Header, ReadError, Recording, Tags};

/// The key, and its value, that say which version of tachy's additions a recording has. A later version that an earlier
/// reader would misread has another value, under the same key and in the same place.
pub const FORMAT: (&str, &str) = ("recorder.format", "1");
/// The key that says whether the machine's settings were stored: `yes` or `no`.
pub const HAS_SETTINGS: &str = "recorder.settings";
/// The key that is written last, with whatever changed during the run.
pub const DURATION: &str = "run.seconds";
/// The key that says how the command ended, if it did not succeed.
pub const COMMAND_ENDED: &str = "run.command_ended";
/// The section of the notices that bear on reading the results.
pub const CAVEATS: &str = "notice.caveat";

/// A setting that was not the same at the end of a run as at its start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The setting.
    pub key: String,
    /// Its value at the start, if it had one.
    pub from: Option<String>,
    /// Its value at the end.
    pub to: String,
}

impl std::fmt::Display for Change {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { key, from, to } = self;
        write!(out, "{key} changed during the run, from {} to {to}", from.as_deref().unwrap_or("nothing"))
    }
}

impl Tags {
    /// The settings that changed during the run.
    pub fn changes(&self) -> impl Iterator<Item = Change> {
        self.section("changed").map(|(key, to)| Change {
            key: key.into(),
            from: self.get(key).map(Into::into),
            to: to.into(),
        })
    }

    /// The kernel's limit on the frames of a call chain, for an event that sets none.
    pub fn depth_limit(&self) -> usize {
        self.get("sysctl.kernel.perf_event_max_stack").and_then(|limit| limit.parse().ok()).unwrap_or(127)
    }

    /// What the recorder said of the defaults that it changed.
    pub fn notices(&self) -> impl Iterator<Item = &str> {
        self.section("notice").map(|(_, text)| text)
    }

    /// What a reader of the results must know: the notices that bear on them, then the settings that changed.
    pub fn caveats(&self) -> impl Iterator<Item = String> {
        self.section(CAVEATS).map(|(_, text)| text.into()).chain(self.changes().map(|change| change.to_string()))
    }
}

impl Header {
    /// What the header features and the events say of the machine and the run, then the tags. Stock perf's files
    /// have the first part, under the same keys.
    pub fn configuration(&self) -> Tags {
        let features = &self.features;
        let mut all = machine::tags(features);
        // A recording's own tags also tell of events that could not be opened, and outlast `perf inject`.
        if features.tags.section("event").next().is_none() {
            let names: Vec<_> = self.events().iter().map(|event| event.display_name()).collect();
            for (prefix, event) in event_prefixes(&names).iter().zip(self.events()) {
                all.extend(event_tags(prefix, &event.attr, features).iter());
            }
        }
        all.extend(features.tags.iter());
        all
    }
}

impl Recording {
    /// Reads on to the end if the last tags are there, as in a pipe, so that the header has them all.
    pub fn read_last_tags(&mut self) -> Result<(), ReadError> {
        let is_waiting = |tags: &Tags| tags.get(HAS_SETTINGS).is_some() && tags.get(DURATION).is_none();
        while is_waiting(&self.header().features.tags) && self.next_chunk()?.is_some() {}
        Ok(())
    }
}
