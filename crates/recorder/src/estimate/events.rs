//! The events that an estimate opens, and what the file says of them.

use tachy_cpus::Definition;
use tachy_events::EventList;
use tachy_format::configuration::{event_prefixes, event_tags};
use tachy_format::event_name::{MEMORY_ESTIMATE, MEMORY_WATCH};
use tachy_format::{Event, Features, SampleType as Field};
use tachy_kernel::{Mode, Sampling, watchpoints};

use crate::Estimate;

/// The places of the two events, in the plan and in the file.
pub(crate) const TIMER: usize = 0;
pub(crate) const WATCH: usize = 1;
/// In a virtual machine, each thousand samples a second slow a thread by one or two hundredths.
const FREQUENCY: u64 = 999;

/// Watchpoints come and go, so an event that takes no samples keeps their place, and lends their hits its id.
pub(crate) fn list(estimate: Estimate) -> EventList {
    let stand_in = estimate.watches.then(|| format!("dummy/name={MEMORY_WATCH},period=1/"));
    [format!("cpu-clock/name={MEMORY_ESTIMATE}/")].into_iter().chain(stand_in).collect()
}

/// What the kernel is asked for, given what the user asked for.
pub(crate) fn sampling(asked: Sampling) -> Sampling {
    let made_up = Field::DATA_SRC | Field::RAW | Field::WEIGHT | Field::WEIGHT_STRUCT;
    Sampling {
        usual_frequency: Some(FREQUENCY),
        fields: (asked.fields - made_up) | Field::CPU | Field::PERIOD | Field::ADDR,
        registers: true,
        only_mode: Some(Mode::User),
        ..asked
    }
}

/// Turns the opened events into those of the file.
pub(crate) fn describe(events: &mut [Event], estimate: Estimate, keeps_registers: bool) {
    if estimate.watches {
        events[WATCH].attr = watchpoints::attr_like(&events[WATCH].attr);
    }
    for Event { attr, .. } in &mut events[..=if estimate.watches { WATCH } else { TIMER }] {
        attr.sample_type |= Field::DATA_SRC | Field::RAW;
        if !keeps_registers && !attr.sample_type.contains(Field::STACK_USER) {
            (attr.sample_type, attr.sample_regs_user) = (attr.sample_type - Field::REGS_USER, 0);
        }
    }
}

/// Makes the configuration tell of the file's events, rather than of those that were opened for them.
pub(crate) fn retag(events: &[Event], features: &mut Features) {
    let names = Vec::from_iter(events.iter().map(Event::display_name));
    for ((event, name), prefix) in events.iter().zip(&names).zip(event_prefixes(&names)) {
        if [MEMORY_ESTIMATE, MEMORY_WATCH].contains(&name.as_str()) {
            let tags = event_tags(&prefix, &event.attr, features);
            features.tags.extend(tags.iter());
            features.tags.extend(Definition::common(name).map(|it| (format!("{prefix}.definition"), it.summary)));
        }
    }
}
