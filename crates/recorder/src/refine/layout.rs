//! The events as the file has them, which differs from what the kernel was asked for where stacks are copied.

use tachy_format::event_name::{RUNNABLE_TIME, WALL_CLOCK};
use tachy_format::{Attr, AttrFlags as Flag, Event, SampleType as Field, UNWOUND_DEPTH};
use tachy_unwind::has_copies;

use crate::{Settings, Waiting, estimate};

const CPU_CLOCK: u64 = 0;
const DUMMY: u64 = 9;

/// The file's events. Those that were opened keep their places.
pub(crate) fn file_events(mut events: Vec<Event>, waits: Option<usize>, settings: &Settings) -> Vec<Event> {
    let keeps_registers = settings.sampling.user_registers != 0;
    for (index, event) in
        events.iter_mut().enumerate().filter(|(index, _)| !settings.raw_stacks || Some(*index) == waits)
    {
        if has_copies(&event.attr) {
            as_unwound(&mut event.attr, keeps_registers && Some(index) != waits);
        }
    }
    settings.estimate.into_iter().for_each(|asked| estimate::events::describe(&mut events, asked, keeps_registers));
    let Some(waits) = waits else { return events };
    let attr = &mut events[waits].attr;
    if settings.waiting == Some(Waiting::Together) {
        (attr.config, attr.sample_max_stack, attr.sample_type) = (DUMMY, 0, attr.sample_type - Field::CALLCHAIN);
        events[waits].name = Some("dummy".into());
        events[0].name = Some(WALL_CLOCK.into());
        events[0].attr.sample_type |= Field::PERIOD;
        return events;
    }
    // A clock, so that any reader takes its periods for nanoseconds.
    (attr.config, attr.sample_type) = (CPU_CLOCK, attr.sample_type | Field::PERIOD | Field::CALLCHAIN);
    as_unwound(attr, false);
    let attr = Attr { flags: attr.flags - Flag::CONTEXT_SWITCH, ..attr.clone() };
    let id = events.iter().flat_map(|event| &event.ids).max().map_or(1, |highest| highest + 1);
    events.push(Event { attr, ids: vec![id], name: Some(RUNNABLE_TIME.into()) });
    events
}

/// With registers and a copy still in the attribute, perf would add frames of its own.
fn as_unwound(attr: &mut Attr, keeps_registers: bool) {
    attr.sample_type -= Field::STACK_USER;
    if !keeps_registers {
        (attr.sample_type, attr.sample_regs_user) = (attr.sample_type - Field::REGS_USER, 0);
    }
    attr.flags -= Flag::EXCLUDE_CALLCHAIN_USER;
    (attr.sample_stack_user, attr.sample_max_stack) = (0, UNWOUND_DEPTH);
}
