//! How often to sample and what each sample carries, and the attribute that says so.

use tachy_events::Event;
use tachy_format::{Attr, AttrFlags as Flag, BranchSampleType as Branches, ReadFormat, SampleType as Field};

use super::support::Support;
use crate::host::sysctl;
use crate::{Error, Notice, Notify};

const DEFAULT_FREQUENCY: u64 = 4000;
/// The kernel's timers fire no more often, whatever period they are given.
const SHORTEST_TIMER_PERIOD_NS: u64 = 10_000;

/// How often to sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rate {
    /// Every hit of a tracepoint, and 4000 times a second otherwise.
    #[default]
    Default,
    /// This many times a second.
    Frequency(u64),
    /// As often as the kernel allows.
    MaxFrequency,
    /// Once in this many events.
    Period(u64),
}

/// Where call stacks come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallGraph {
    /// The kernel follows frame pointers, to this depth or to its own limit.
    FramePointers(Option<u16>),
    /// The CPU's last branch record holds the user frames.
    Lbr,
}

/// A privilege mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Programs.
    User,
    /// The kernel.
    Kernel,
}

/// How often to sample and what to record, for all events alike.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sampling {
    /// How often.
    pub rate: Rate,
    /// A frequency over the kernel's limit is an error, rather than lowered.
    pub strict_frequency: bool,
    /// Where call stacks come from.
    pub call_graph: Option<CallGraph>,
    /// Which of the latest branches samples carry; empty for none.
    pub branches: Branches,
    /// What samples carry besides address, task and time. `ADDR` also records data mappings.
    pub fields: Field,
    /// The clock for times, in place of the kernel's own.
    pub clock: Option<i32>,
    /// The one mode that every event counts in.
    pub only_mode: Option<Mode>,
    /// Record context switches.
    pub switch_events: bool,
    /// Record no build ids.
    pub omit_build_ids: bool,
}

impl Sampling {
    /// The frequency to use wherever one is, within the kernel's limit.
    pub(super) fn frequency(&self, notify: Notify<'_>) -> Result<u64, Error> {
        let limit = sysctl("perf_event_max_sample_rate").and_then(|limit| u64::try_from(limit).ok());
        let wanted = match self.rate {
            Rate::Period(_) => return Ok(0),
            Rate::Default => DEFAULT_FREQUENCY,
            Rate::Frequency(frequency) => frequency,
            Rate::MaxFrequency => limit.unwrap_or(DEFAULT_FREQUENCY),
        };
        let Some(limit) = limit.filter(|limit| wanted > *limit) else { return Ok(wanted) };
        if self.strict_frequency {
            let cause = format!("kernel.perf_event_max_sample_rate is {limit}");
            return Err(Error::refused(format!("sample at {wanted} Hz"), cause, "raise that, or use -F max"));
        }
        notify(Notice::FrequencyLowered { from: wanted, to: limit });
        Ok(limit)
    }

    /// The attribute that samples an event.
    pub(super) fn attr(&self, event: &Event, frequency: u64, support: &Support, notify: Notify<'_>) -> Attr {
        let mut attr = event.attr.clone();
        self.set_common(&mut attr, support);
        attr.sample_type |= self.fields;
        if self.fields.contains(Field::RAW) || event.tracepoint.is_some() {
            attr.sample_type |= Field::RAW | Field::CPU;
        }
        if self.fields.contains(Field::WEIGHT) && support.weight_struct && cfg!(target_arch = "x86_64") {
            attr.sample_type = (attr.sample_type - Field::WEIGHT) | Field::WEIGHT_STRUCT;
        }
        if let Some(mode) = self.only_mode {
            attr.flags.set(Flag::EXCLUDE_KERNEL, mode == Mode::User);
            attr.flags.set(Flag::EXCLUDE_USER, mode == Mode::Kernel);
        }
        self.set_rate(event, &mut attr, frequency, notify);
        self.set_stacks(event, &mut attr);
        attr
    }

    /// What all events that share rings must agree on.
    pub(super) fn set_common(&self, attr: &mut Attr, support: &Support) {
        attr.sample_type |= Field::IP | Field::TID | Field::TIME | (self.fields & Field::CPU);
        attr.flags |= Flag::SAMPLE_ID_ALL;
        attr.read_format = if support.lost_count { ReadFormat::ID | ReadFormat::LOST } else { ReadFormat::ID };
        if let Some(clock) = self.clock {
            attr.flags |= Flag::USE_CLOCKID;
            attr.clockid = clock;
        }
    }

    /// Makes an event report the names, births and mappings that samples are read by.
    pub(super) fn set_tracking(&self, attr: &mut Attr, support: &Support) {
        attr.flags |= Flag::MMAP | Flag::MMAP2 | Flag::COMM | Flag::COMM_EXEC | Flag::TASK;
        attr.flags.set(Flag::MMAP_DATA, self.fields.contains(Field::ADDR));
        attr.flags.set(Flag::KSYMBOL, support.kernel_symbols);
        attr.flags.set(Flag::BUILD_ID, support.build_ids && !self.omit_build_ids);
    }

    fn set_rate(&self, event: &Event, attr: &mut Attr, frequency: u64, notify: Notify<'_>) {
        attr.sample_period = match self.rate {
            Rate::Period(period) => period,
            Rate::Default if event.tracepoint.is_some() => 1,
            _ => {
                attr.flags |= Flag::FREQ;
                attr.sample_type |= Field::PERIOD;
                attr.sample_period = frequency;
                return;
            }
        };
        if attr.is_clock() {
            if attr.sample_period < SHORTEST_TIMER_PERIOD_NS {
                attr.sample_period = SHORTEST_TIMER_PERIOD_NS;
                notify(Notice::TimerPeriodRaised(event.name(), SHORTEST_TIMER_PERIOD_NS));
            }
        } else if attr.sample_period == 1 {
            // One hit of a tracepoint can count for many, such as nanoseconds of waiting.
            attr.sample_type |= if event.tracepoint.is_some() { Field::PERIOD } else { Field::empty() };
        } else if !event.is_hardware() && attr.sample_type.contains(Field::PERIOD) {
            notify(Notice::PeriodIgnored(event.name()));
        }
    }

    fn set_stacks(&self, event: &Event, attr: &mut Attr) {
        attr.branch_sample_type = self.branches;
        if let Some(call_graph) = self.call_graph {
            attr.sample_type |= Field::CALLCHAIN;
            // Newer kernels refuse a normal user's call chains unless they say this themselves.
            attr.flags.set(Flag::EXCLUDE_CALLCHAIN_KERNEL, attr.flags.contains(Flag::EXCLUDE_KERNEL));
            // The function tracer also fires in the page fault handler, where no user stack can be walked.
            let is_function_tracer = event.tracepoint.as_ref().is_some_and(|point| point.system == "ftrace");
            attr.flags.set(Flag::EXCLUDE_CALLCHAIN_USER, is_function_tracer);
            match call_graph {
                CallGraph::FramePointers(depth) => attr.sample_max_stack = depth.unwrap_or(0),
                CallGraph::Lbr => {
                    let brief = Branches::NO_CYCLES | Branches::NO_FLAGS;
                    attr.branch_sample_type = Branches::USER | Branches::CALL_STACK | Branches::HW_INDEX | brief;
                }
            }
        }
        attr.sample_type.set(Field::BRANCH_STACK, !attr.branch_sample_type.is_empty());
    }
}
