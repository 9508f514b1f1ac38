//! What was counted in a region.

use std::fmt;

use tachy_kernel::RegionCount;

use super::Error;

/// What was counted in a region. It displays as a line for each event.
#[derive(Clone, Debug)]
pub struct Counts(Vec<Count>);

impl Counts {
    pub(super) fn new(counts: Vec<RegionCount>) -> Self {
        Self(counts.into_iter().map(Count).collect())
    }

    /// The count of an event, by the name that it was opened with or by its [`Count::name`].
    ///
    /// # Errors
    ///
    /// If no event of that name was opened.
    pub fn get(&self, name: &str) -> Result<&Count, Error> {
        let asked = self.iter().find(|count| *count.0.asked_name == *name);
        asked.or_else(|| self.iter().find(|count| count.name() == name)).ok_or_else(|| {
            let names: Vec<_> = self.iter().map(Count::name).collect();
            Error::new(format_args!("{name} was not opened; the events are {}", names.join(", ")))
        })
    }

    /// Every count, in the order in which the events were named.
    pub fn iter(&self) -> std::slice::Iter<'_, Count> {
        self.0.iter()
    }
}

impl<'a> IntoIterator for &'a Counts {
    type Item = &'a Count;
    type IntoIter = std::slice::Iter<'a, Count>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Count(RegionCount { name, value, coverage, .. })) in self.iter().enumerate() {
            out.write_str(if index == 0 { "" } else { "\n" })?;
            match value {
                Ok(value) if *coverage < 1.0 => {
                    let percent = (coverage * 1000.0).floor() / 10.0;
                    write!(out, "{value:>15}  {name}  (estimated from {percent:.1}% of the time)")
                }
                Ok(value) => write!(out, "{value:>15}  {name}"),
                Err(reason) => write!(out, "{:>15}  {name}  ({reason})", "<not counted>"),
            }?;
        }
        Ok(())
    }
}

/// What one event counted in a region. On a hybrid CPU, it is the sum over the kinds of core.
#[derive(Clone, Debug)]
pub struct Count(RegionCount);

impl Count {
    /// The event's name, with `:u` added if the kernel had to be left out.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// How often the event happened; for a clock, nanoseconds. It is an estimate if [`coverage`](Self::coverage) is
    /// below 1.
    ///
    /// # Errors
    ///
    /// If this machine cannot count the event, or it had no counter during the region.
    pub fn value(&self) -> Result<u64, Error> {
        self.0.value.clone().map_err(|reason| Error::new(format_args!("{} was not counted: {reason}", self.name())))
    }

    /// From 0 to 1, the share of the region's time on a CPU for which the event had a counter. When there are more
    /// events than counters they take turns, and each value is scaled up to the whole time.
    pub fn coverage(&self) -> f64 {
        self.0.coverage
    }
}
