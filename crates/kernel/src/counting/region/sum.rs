//! From the readings at a region's two ends to one count for each name.

use std::sync::Arc;

use tachy_counts::Reading;
use tachy_events::{Event, Tool};
use tachy_format::AttrFlags;

use crate::CountPlan;

/// The copies of a hybrid CPU's event are read one after another, so their times never add up exactly.
const SAME_TIME: f64 = 0.99;

/// What one event counted in a region.
#[derive(Clone, Debug)]
pub struct RegionCount {
    /// Its name, with any modifier that was added.
    pub name: Arc<str>,
    /// The same without that modifier.
    pub asked_name: Arc<str>,
    /// The count, or the cause and the fix of there being none.
    pub value: Result<u64, Arc<str>>,
    /// The share of the region's time on a CPU that the count rests on. Below 1, it has been scaled up.
    pub coverage: f64,
}

/// The counters that one name gave: one, or one for each kind of core.
#[derive(Debug)]
pub(super) struct Sum {
    name: Arc<str>,
    asked_name: Arc<str>,
    pub tool: Option<Tool>,
    scale: Option<f64>,
    pmus: Vec<Option<String>>,
    /// Those that this machine can count, by their places in the plan.
    parts: Vec<usize>,
    unsupported: Option<Arc<str>>,
    /// How many CPUs have none of the parts. Time there cannot be told from time without a counter.
    blind_cpus: usize,
}

impl Sum {
    pub fn all_of(plan: &CountPlan) -> Vec<Self> {
        let mut sums = Vec::<Self>::new();
        for (index, (counter, event)) in plan.counters().iter().zip(plan.events()).enumerate() {
            let name = counter.family.as_ref().map_or(&counter.name, |family| &family.name);
            let lacks_it =
                |sum: &Self| counter.family.is_some() && *sum.name == *name && !sum.pmus.contains(&event.pmu);
            let place = sums.iter().position(lacks_it).unwrap_or_else(|| {
                sums.push(Self::new(name, event, plan.cpus.len()));
                sums.len() - 1
            });
            let sum = &mut sums[place];
            sum.pmus.push(event.pmu.clone());
            if let Some(group) = plan.groups.iter().find(|group| group.members.contains(&index)) {
                sum.parts.push(index);
                sum.blind_cpus = sum.blind_cpus.saturating_sub(group.cpus.len());
            }
            sum.unsupported = sum.unsupported.take().or_else(|| counter.unsupported.as_deref().map(Into::into));
        }
        sums
    }

    fn new(name: &str, event: &Event, cpus: usize) -> Self {
        let was_limited = !event.modifiers.names_modes() && event.attr.flags.contains(AttrFlags::EXCLUDE_KERNEL);
        let asked_name = name.strip_suffix('u').filter(|_| was_limited).map_or(name, |name| name.trim_end_matches(':'));
        Self {
            name: name.into(),
            asked_name: asked_name.into(),
            tool: event.tool,
            scale: event.unit.scale.filter(|_| event.unit.name.is_empty()),
            pmus: Vec::new(),
            parts: Vec::new(),
            unsupported: None,
            blind_cpus: cpus,
        }
    }

    /// What the user should know of a count that only some kinds of core make.
    pub fn caveat(&self) -> Option<String> {
        let (name, is_partial) = (&self.name, self.blind_cpus > 0 && !self.parts.is_empty());
        is_partial.then(|| {
            format!(
                "{name} is counted on only some kinds of core, and is never scaled, even if it shares a counter; \
                 keep the thread on those cores with taskset"
            )
        })
    }

    pub fn with_value(&self, value: Result<u64, Arc<str>>, coverage: f64) -> RegionCount {
        RegionCount { name: self.name.clone(), asked_name: self.asked_name.clone(), value, coverage }
    }

    /// The count between two sets of readings, which are at most `elapsed` nanoseconds apart.
    pub fn between(&self, [first, last]: [&[Option<Reading>]; 2], elapsed: u64) -> RegionCount {
        let missing = |reason: Arc<str>| self.with_value(Err(reason), 0.0);
        if let Some(reason) = self.unsupported.as_ref().filter(|_| self.parts.is_empty()) {
            return missing(reason.clone());
        }
        let Some(ends) = self.parts.iter().map(|part| first[*part].zip(last[*part])).collect::<Option<Vec<_>>>() else {
            return missing("it lost its counter to another pinned event; leave out :D".into());
        };
        let counted: u64 = ends.iter().map(|(first, last)| last.value.saturating_sub(first.value)).sum();
        let coverage = if self.blind_cpus > 0 { 1.0 } else { coverage(&ends, elapsed) };
        if coverage == 0.0 {
            let reason = "other events had the counters for the whole region; count fewer at once, or a longer region";
            return missing(reason.into());
        }
        let factor = self.scale.unwrap_or(1.0) / coverage;
        self.with_value(Ok(if factor == 1.0 { counted } else { (counted as f64 * factor).round() as u64 }), coverage)
    }
}

/// A direct reading's two times may lag, but equally, so the time off the counter is always exact.
fn coverage(ends: &[(Reading, Reading)], elapsed: u64) -> f64 {
    let off = |reading: &Reading| reading.enabled.saturating_sub(reading.running);
    let times_off: Vec<_> = ends.iter().map(|(first, last)| off(last).saturating_sub(off(first))).collect();
    if times_off.contains(&0) {
        return 1.0;
    }
    let times_enabled = ends.iter().map(|(first, last)| last.enabled.saturating_sub(first.enabled).min(elapsed));
    let whole = times_enabled.chain(times_off.iter().copied()).max().unwrap_or_default();
    let share = times_off.iter().map(|off| whole - off).sum::<u64>() as f64 / whole as f64;
    match ends {
        _ if ends.iter().all(|(first, last)| first.running == last.running) => 0.0,
        [_, _, ..] if share >= SAME_TIME => 1.0,
        _ => share,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The count of an event whose copies each went from nothing to a value, an enabled time and a running time.
    fn count(copies: &[(u64, u64, u64)], blind_cpus: usize, elapsed: u64) -> (Option<u64>, f64) {
        let sum = Sum { parts: (0..copies.len()).collect(), ..Sum::new("cycles", &Event::default(), blind_cpus) };
        let first = vec![Some(Reading::default()); copies.len()];
        let last = copies.iter().map(|&(value, enabled, running)| Some(Reading { value, enabled, running }));
        let count = sum.between([&first, &last.collect::<Vec<_>>()], elapsed);
        (count.value.ok(), count.coverage)
    }

    #[test]
    fn a_shared_counter_is_scaled() {
        assert_eq!(count(&[(50, 400, 100)], 0, 1000), (Some(200), 0.25));
        assert_eq!(count(&[(0, 400, 0)], 0, 1000), (None, 0.0));
    }

    #[test]
    fn times_that_lag_do_not_change_a_count() {
        assert_eq!(count(&[(50, 0, 0)], 0, 1000), (Some(50), 1.0));
        assert_eq!(count(&[(50, 9000, 8500)], 0, 1000), (Some(100), 0.5));
    }

    #[test]
    fn time_on_another_kind_of_core_is_not_scaled() {
        assert_eq!(count(&[(50, 1000, 300), (70, 998, 695)], 0, 1000), (Some(120), 1.0));
        assert_eq!(count(&[(50, 0, 0), (0, 1000, 0)], 0, 1000), (Some(50), 1.0));
        assert_eq!(count(&[(50, 1000, 300)], 4, 1000), (Some(50), 1.0));
        assert_eq!(count(&[(50, 1000, 250), (70, 1000, 250)], 0, 1000), (Some(240), 0.5));
    }
}
