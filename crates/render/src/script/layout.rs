//! From the fields that were chosen and what the samples have, to what is printed for each event.

use std::sync::Arc;

use tachy_analysis::Events;
use tachy_format::{Attr, AttrFlags, BranchSampleType, Event, Form, SampleType};

use super::Options;
use super::fields::{Chosen, EventType, Fields};
use super::registers::Architecture;
use crate::printable;

const BRANCH_INSTRUCTIONS: u32 = 4;
const PAGE_FAULTS: [u64; 3] = [2, 5, 6];
const BPF_OUTPUT: u64 = 10;

/// Fields, what a sample needs for them, perf's name for that, and the flag that records it.
const NEEDS: &[(Fields, SampleType, &str, &str)] = &[
    (Fields::IP, SampleType::IP, "IP", ""),
    (Fields::ADDR, SampleType::ADDR, "ADDR", "-d"),
    (Fields::DATA_SRC, SampleType::DATA_SRC, "DATA_SRC", "-d"),
    (Fields::WEIGHT, SampleType::WEIGHT.union(SampleType::WEIGHT_STRUCT), "WEIGHT", "-W"),
    (Fields::PID.union(Fields::TID), SampleType::TID, "TID", ""),
    (Fields::TIME.union(Fields::TOD), SampleType::TIME, "TIME", "-T"),
    (Fields::CPU, SampleType::CPU, "CPU", "--sample-cpu"),
    (Fields::IREGS, SampleType::REGS_INTR, "IREGS", "--intr-regs"),
    (Fields::UREGS, SampleType::REGS_USER, "UREGS", "--user-regs"),
    (Fields::PHYS_ADDR, SampleType::PHYS_ADDR, "PHYS_ADDR", "--phys-data"),
    (Fields::DATA_PAGE_SIZE, SampleType::DATA_PAGE_SIZE, "DATA_PAGE_SIZE", "--data-page-size"),
    (Fields::CODE_PAGE_SIZE, SampleType::CODE_PAGE_SIZE, "CODE_PAGE_SIZE", "--code-page-size"),
    (Fields::INS_LAT.union(Fields::RETIRE_LAT), SampleType::WEIGHT_STRUCT, "WEIGHT_STRUCT", "-W"),
    (Fields::PATH, SampleType::BRANCH_STACK, "BRANCH_STACK", "-b"),
    (Fields::CGROUP, SampleType::CGROUP, "CGROUP", "--all-cgroups"),
];

/// Why the chosen fields cannot be printed.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LayoutError {
    /// The samples lack a field that was asked for. Other programs match the first two sentences.
    #[error(
        "Samples for '{event}' event do not have {attribute} attribute set. Cannot print '{field}' field. Leave it out of -F{}.",
        if .flag.is_empty() { String::new() } else { format!(", or record with {}", .flag) }
    )]
    Absent {
        /// The event.
        event: String,
        /// perf's name for what its samples lack.
        attribute: &'static str,
        /// The field.
        field: &'static str,
        /// The flag of `record` that adds it, if there is one.
        flag: &'static str,
    },
    /// The first field is only printed as part of the second.
    #[error("the field `{0}` is printed with `{1}`; add that to -F")]
    Alone(&'static str, &'static str),
    /// Some branches were left out, so the way from one to the next is not known.
    #[error("the instructions between branches are known only if every branch was recorded; record with -b")]
    FilteredBranches,
    /// The wall clock is not known.
    #[error("the field `tod` needs the wall clock, which is not in the recording; record with -k CLOCK_MONOTONIC")]
    NoClock,
    /// There are counts in place of samples.
    #[error(
        "the recording is from `stat record`, and has counts in place of samples; read it with `tachy stat report`"
    )]
    Counts,
}

/// A field that is left out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the samples of {events} have nothing for the field `{field}`, so it is left out")]
pub struct Remark {
    /// The user asked for it; otherwise it is only one of the usual ones.
    pub is_named: bool,
    field: &'static str,
    events: String,
}

/// How one event's samples are printed.
pub(super) struct EventLayout {
    pub fields: Fields,
    /// No field was chosen, so not even an empty line is printed.
    pub is_hidden: bool,
    /// The `event` field, padded.
    pub label: String,
    /// Frames have lines of their own.
    pub has_stack: bool,
    /// `addr` is followed by its symbol and file.
    pub names_address: bool,
    /// Each sample is one branch, from `ip` to `addr`.
    pub is_branch: bool,
    pub has_weight_parts: bool,
}

pub(super) struct Layout {
    pub events: Arc<Events>,
    pub by_event: Vec<EventLayout>,
    pub architecture: Architecture,
    pub remarks: Vec<Remark>,
    /// The first. The layout can be used despite it, which events that join a pipe late need.
    pub error: Option<LayoutError>,
}

impl Layout {
    pub fn new(events: Arc<Events>, options: &Options) -> Self {
        let header = events.header().clone();
        let architecture = Architecture::of(&header);
        let error = header.features.stat.then_some(LayoutError::Counts);
        let mut layout = Self { events, by_event: Vec::new(), architecture, remarks: Vec::new(), error };
        let by_type = EventType::ALL.map(|kind| layout.fields_of_type(kind, options));
        let names: Vec<String> = header.events().iter().map(|event| layout.events.name(event)).collect();
        let names: Vec<_> = names.iter().map(|name| printable(name)).collect();
        let width = names.iter().map(|name| name.len()).max().unwrap_or(0);
        for (event, name) in header.events().iter().zip(&names) {
            let label = format!("{}{name}: ", " ".repeat(width - name.len()));
            let fields = by_type[EventType::of(&event.attr) as usize];
            layout.by_event.push(EventLayout::new(&event.attr, fields, label, options));
        }
        layout.remark_on_unused(options);
        layout
    }

    /// Whether any event has one of these fields.
    pub fn prints(&self, fields: Fields) -> bool {
        self.by_event.iter().any(|event| event.fields.intersects(fields))
    }

    /// As in perf, the first event of a type decides for all of them.
    fn fields_of_type(&mut self, kind: EventType, options: &Options) -> Fields {
        let (header, chosen) = (self.events.header().clone(), options.fields.of(kind));
        let mut of_type = header.events().iter().filter(|event| EventType::of(&event.attr) == kind);
        let is_pipe = header.form() == Form::Pipe;
        let Some(first) = of_type.clone().find(|event| !event.attr.is_dummy()) else {
            // A dummy has no samples, but the other records that it carries have its fields.
            return chosen.fields;
        };
        let mut fields = self.prune(first, chosen);
        if fields.contains(Fields::DSOFF) {
            fields |= Fields::DSO;
        }
        if fields.is_empty() || options.hide_call_graph {
            return fields;
        }
        if is_pipe {
            let so_far = header.events().iter().take_while(|&event| !std::ptr::eq(event, first)).chain([first]);
            if may_have_stacks(so_far.map(|event| event.attr.sample_type).collect()) {
                fields |= (Fields::IP | Fields::SYM) - chosen.removed;
            }
        } else if kind == EventType::Tracepoint
            && !chosen.is_changed
            && of_type.any(|event| event.attr.sample_type.contains(SampleType::CALLCHAIN))
        {
            fields |= Fields::LOCATION;
        }
        fields
    }

    fn prune(&mut self, event: &Event, chosen: Chosen) -> Fields {
        let mut fields = chosen.fields;
        for &(needing, needed, attribute, flag) in NEEDS {
            let absent = fields & needing;
            if absent.is_empty() || event.attr.sample_type.intersects(needed) {
                continue;
            }
            let (event, field) = (self.events.name(event), absent.name());
            if chosen.required.intersects(absent) {
                let field = (chosen.required & absent).name();
                self.error.get_or_insert(LayoutError::Absent { event, attribute, field, flag });
            } else {
                self.remarks.push(Remark { is_named: chosen.named.intersects(absent), field, events: event });
            }
            fields -= absent;
        }
        for (part, whole) in [(Fields::SYMOFF, Fields::SYM), (Fields::SRCLINE, Fields::IP)] {
            if chosen.named.contains(part) && !fields.contains(whole) {
                self.error.get_or_insert(LayoutError::Alone(part.name(), whole.name()));
            }
        }
        if chosen.named.contains(Fields::BRCNTR) && !chosen.fields.intersects(Fields::PATH) {
            self.error.get_or_insert(LayoutError::Alone(Fields::BRCNTR.name(), Fields::PATH.name()));
        }
        if fields.intersects(Fields::PATH) && !event.attr.branch_sample_type.contains(BranchSampleType::ANY) {
            self.error.get_or_insert(LayoutError::FilteredBranches);
        }
        let has_counters = |event: &Event| event.attr.branch_sample_type.contains(BranchSampleType::COUNTERS);
        if fields.contains(Fields::BRCNTR) && !self.events.header().events().iter().any(has_counters) {
            let (event, attribute) = (self.events.name(event), "BRANCH_COUNTERS");
            self.error.get_or_insert(LayoutError::Absent { event, attribute, field: "brcntr", flag: "-j any,counter" });
        }
        if fields.contains(Fields::TOD) && self.events.header().features.clock.is_none() {
            self.error.get_or_insert(LayoutError::NoClock);
        }
        fields
    }

    /// Some fields print nothing for an event that lacks them, which is only a surprise if all events do.
    fn remark_on_unused(&mut self, options: &Options) {
        let named: Fields = EventType::ALL.into_iter().map(|kind| options.fields.of(kind).named).collect();
        let unused = named & (Fields::BRANCHES | Fields::TRACE | Fields::BPF_OUTPUT);
        for field in unused.iter().filter(|&field| !self.prints(field)).collect::<Vec<_>>() {
            self.remarks.push(Remark { is_named: true, field: field.name(), events: "this recording".into() });
        }
    }
}

fn may_have_stacks(recorded: SampleType) -> bool {
    recorded.intersects(SampleType::CALLCHAIN | SampleType::BRANCH_STACK)
        || recorded.contains(SampleType::REGS_USER | SampleType::STACK_USER)
}

impl EventLayout {
    fn new(attr: &Attr, mut fields: Fields, label: String, options: &Options) -> Self {
        let has = |field| attr.sample_type.contains(field);
        let is_software = |configs: &[u64]| attr.kind == Attr::SOFTWARE && configs.contains(&attr.config);
        let is_branch = attr.kind == Attr::HARDWARE
            && attr.config as u32 == BRANCH_INSTRUCTIONS
            && attr.sample_period == 1
            && !attr.flags.contains(AttrFlags::FREQ);
        let is_hidden = fields.is_empty();
        if is_branch && has(SampleType::ADDR) && !options.fields.of(EventType::Hardware).is_changed {
            fields |= Fields::ADDR;
        }
        let lacking = [
            (Fields::BRANCHES, has(SampleType::BRANCH_STACK)),
            (Fields::BPF_OUTPUT, is_software(&[BPF_OUTPUT])),
            (Fields::TRACE, has(SampleType::RAW)),
            (Fields::TIME | Fields::TOD, has(SampleType::TIME)),
        ];
        fields -= lacking.into_iter().filter(|(_, is_there)| !is_there).map(|(fields, _)| fields).collect();
        Self {
            fields,
            label,
            is_hidden,
            has_stack: fields.contains(Fields::IP) && has(SampleType::CALLCHAIN) && !options.hide_call_graph,
            names_address: is_branch || is_software(&PAGE_FAULTS),
            is_branch,
            has_weight_parts: !has(SampleType::WEIGHT),
        }
    }
}
