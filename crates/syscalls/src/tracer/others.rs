//! Page faults, and events other than calls.

use std::fmt::{self, Write};

use tachy_analysis::Item;
use tachy_format::Sample;
use tachy_render::printable;

use super::Tracer;
use crate::print::{Who, write_fields};

impl Tracer {
    pub(super) fn take_fault(&mut self, item: &Item<'_>, sample: &Sample<'_>, word: &'static str) -> fmt::Result {
        *self.count(item.thread, sample).faults.entry(word).or_default() += 1;
        if !self.begin_event(item, sample, Some(Some(0)))? {
            return Ok(());
        }
        self.lines.text.push_str(word);
        self.code.write_fault(item.thread, sample, self.source.attr(item.event), &mut self.lines.text)?;
        self.conclude(item.thread)
    }

    pub(super) fn take_other(&mut self, item: &Item<'_>, sample: &Sample<'_>) -> fmt::Result {
        self.count(item.thread, sample);
        if !self.begin_event(item, sample, self.has_calls().then_some(None))? {
            return Ok(());
        }
        write!(self.lines.text, "{}(", printable(&self.source.names[item.event]))?;
        match self.source.format(item.event) {
            Some(format) if self.settings.style.kernel_text => {
                self.code.write_kernel_text(item.thread, format, sample.raw, &mut self.lines.text);
            }
            Some(format) => write_fields(format, sample.raw, self.source.abi, &mut self.lines)?,
            None => {}
        }
        self.lines.text.push_str(")\n");
        self.conclude(item.thread)
    }

    /// Starts a sample's line, and returns true, unless it is not to be shown.
    fn begin_event(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        duration: Option<Option<u64>>,
    ) -> Result<bool, fmt::Error> {
        if self.settings.omits_lines || !self.load_stack(item, sample, true) {
            return Ok(false);
        }
        let name = &self.source.names[item.event];
        if let Some((_, limit)) = self.settings.event_limits.iter().find(|(limited, _)| limited == name) {
            let shown = self.shown_of.entry(item.event).or_default();
            if *shown >= *limit {
                return Ok(false);
            }
            *shown += 1;
        }
        self.print_unfinished(u64::MAX)?;
        self.lines.begin(sample.time, duration, &Who::of(item.thread)).map(|()| true)
    }
}
