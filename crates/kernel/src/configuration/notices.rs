//! Keeping what the user was told during a run, for whoever reads its recording.

use std::cell::RefCell;

use tachy_format::Tags;
use tachy_format::configuration::CAVEATS;

use crate::{Notice, Notify};

/// The notices of a run, for its recording.
#[derive(Debug, Default)]
pub struct NoticeLog {
    caveats: RefCell<Vec<String>>,
    others: RefCell<Vec<String>>,
}

impl NoticeLog {
    /// Passes each notice on to `notify`, and keeps its text.
    pub fn keeping<'a>(&'a self, notify: Notify<'a>) -> impl FnMut(Notice) + 'a {
        move |notice| {
            keep(if bears_on_reading(&notice) { &self.caveats } else { &self.others }, &notice.to_string());
            notify(notice);
        }
    }

    /// Keeps something else that a reader of the results must know. The caller tells the user.
    pub fn add_caveat(&self, text: &str) {
        keep(&self.caveats, text);
    }

    pub(super) fn add_to(&self, tags: &mut Tags) {
        for (section, texts) in [(CAVEATS, &self.caveats), ("notice", &self.others)] {
            tags.extend((1..).zip(texts.borrow().iter()).map(|(number, text)| (format!("{section}.{number}"), text)));
        }
    }
}

/// Repeated runs repeat their notices.
fn keep(texts: &RefCell<Vec<String>>, text: &str) {
    let (mut texts, text) = (texts.borrow_mut(), text.trim_start_matches("warning: "));
    if !texts.iter().any(|known| known == text) {
        texts.push(text.into());
    }
}

/// The others leave the results as they are, or show in them: as `:u` in a name, or as a warning of the reader's own.
fn bears_on_reading(notice: &Notice) -> bool {
    !matches!(
        notice,
        Notice::UserModeOnly
            | Notice::FrequencyLowered { .. }
            | Notice::TimerPeriodRaised(..)
            | Notice::PeriodAdjusted(..)
            | Notice::PeriodIgnored(_)
            | Notice::RingsShrunk(_)
            | Notice::CopiesShortened(_)
            | Notice::CopiesGiveWayToRegisters(_)
            | Notice::MountedTracefs(_)
            | Notice::KernelAddressesHidden(_)
            | Notice::FilteredInSoftware(_)
            | Notice::NoBranchIndex(_)
            | Notice::Regrouped
            | Notice::LeaderAdded { .. }
    )
}
