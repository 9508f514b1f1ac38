//! Finding the tracepoints that a view pairs, and checking that they were recorded in full.

use tachy_analysis::Events;
use tachy_format::{Attr, SampleType};
use tachy_tracepoint::{EventFormat, FieldReader};

use crate::Error;

/// What samples may need to have, what that is called, and the flag that records it.
const NEEDS: [(SampleType, &str, &str); 5] = [
    (SampleType::RAW, "their fields", "-R"),
    (SampleType::TIME, "times", "-T"),
    (SampleType::CPU, "CPUs", "--sample-cpu"),
    (SampleType::CALLCHAIN, "call stacks", "-g"),
    (SampleType::CGROUP, "cgroups", "--all-cgroups"),
];

/// One of a recording's events.
pub(crate) struct Tracepoint<'a> {
    /// Its place among them.
    pub index: usize,
    pub attr: &'a Attr,
    pub format: &'a EventFormat,
    name: &'a str,
}

impl<'a> Tracepoint<'a> {
    /// The first event of this `system:name`; a second would repeat its samples.
    pub fn find(events: &'a Events, name: &'a str) -> Result<Option<Self>, Error> {
        for (index, event) in events.header().events().iter().enumerate() {
            let Some(format) = events.format(event) else {
                match events.print_problem(event).filter(|_| event.name.as_deref() == Some(name)) {
                    Some(problem) => return Err(Error::Format(name.into(), problem)),
                    None => continue,
                }
            };
            if name.split_once(':') != Some((format.system(), format.name())) {
                continue;
            }
            if event.attr.skips_occurrences() {
                return Err(Error::Sampled(name.into()));
            }
            let found = Self { index, attr: &event.attr, format, name };
            found.require(SampleType::RAW | SampleType::TIME)?;
            return Ok(Some(found));
        }
        Ok(None)
    }

    pub fn require(&self, needed: SampleType) -> Result<(), Error> {
        match NEEDS.into_iter().find(|(field, ..)| (needed - self.attr.sample_type).contains(*field)) {
            Some((_, what, flag)) => Err(Error::Lacks { event: self.name.into(), what, flag }),
            None => Ok(()),
        }
    }

    pub fn field(&self, name: &str) -> Result<FieldReader, Error> {
        self.format.reader(name).ok_or_else(|| Error::Format(self.name.into(), format!("it lacks the field {name}")))
    }
}
