//! How often to sample and what each sample carries, and the attribute that says so.

use tachy_events::{Event, Pace, Stacks, Terms};
use tachy_format::{Attr, AttrFlags as Flag, BranchSampleType as Branches, ReadFormat, SampleType as Field};

use super::tagging::{SPE_FIELDS, fit_ibs_period, is_spe};
use crate::diagnosis::{Obstacle, Privilege};
use crate::error::is_denial;
use crate::opening::{Feature, Support};
use crate::{Error, Host, Notice, Notify};

/// PMUs that write a trace of control flow, in place of samples.
const TRACERS: [&str; 3] = ["intel_pt", "intel_bts", "cs_etm"];
pub(crate) const DEFAULT_FREQUENCY: u64 = 4000;
/// The most of a user stack that the kernel copies.
pub const LARGEST_COPY: u32 = 65528;
/// The kernel cuts a copy to what fills a record, and only then adds the registers at the interrupt, which wraps the
/// record's size. This leaves room for those, and for the largest payload, chain and branches.
const LARGEST_COPY_WITH_INTERRUPT_REGISTERS: u32 = 48 << 10;
/// The general registers and the instruction pointer, as `asm/perf_regs.h` numbers them.
pub const GENERAL_REGISTERS: u64 = if cfg!(target_arch = "x86_64") { 0xff_0fff } else { (1 << 33) - 1 };
/// All that makes an event report tasks and mappings.
pub(crate) const TRACKING: Flag = Flag::MMAP
    .union(Flag::MMAP2)
    .union(Flag::MMAP_DATA)
    .union(Flag::BUILD_ID)
    .union(Flag::COMM)
    .union(Flag::COMM_EXEC)
    .union(Flag::TASK)
    .union(Flag::NAMESPACES)
    .union(Flag::CGROUP)
    .union(Flag::KSYMBOL);
/// The kernel's timers fire no more often, whatever period they are given.
const SHORTEST_TIMER_PERIOD_NS: u64 = 10_000;

/// How often to sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rate {
    /// Every hit of a tracepoint or watchpoint, an imported event's own period, and 4000 times a second otherwise.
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
    /// As that, but a sample in the kernel gets its user frames in a later record, once the thread leaves the kernel.
    Deferred,
    /// The registers and this many bytes of the user stack are copied, to be unwound.
    Copy(u32),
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

impl Mode {
    pub(crate) fn apply(self, attr: &mut Attr) {
        attr.flags.set(Flag::EXCLUDE_KERNEL, self == Self::User);
        attr.flags.set(Flag::EXCLUDE_USER, self == Self::Kernel);
    }

    /// Fails if being the one mode of all events would make an event's name untrue.
    pub(crate) fn check(self, event: &Event, verb: &str) -> Result<(), Error> {
        let mut attr = event.attr.clone();
        self.apply(&mut attr);
        if !event.modifiers.names_modes() || attr.flags == event.attr.flags {
            return Ok(());
        }
        let flag = if self == Self::User { "--all-user" } else { "--all-kernel" };
        let cause = format!("its modifiers contradict {flag}");
        Err(Error::refused(format!("{verb} {}", event.name()), cause, "leave out one of them"))
    }
}

/// How often to sample and what to record, for all events alike.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sampling {
    /// How often.
    pub rate: Rate,
    /// The frequency of [`Rate::Default`], if it is not 4000.
    pub usual_frequency: Option<u64>,
    /// A frequency over the kernel's limit is an error, rather than lowered.
    pub strict_frequency: bool,
    /// Where call stacks come from.
    pub call_graph: Option<CallGraph>,
    /// Which of the latest branches samples carry; empty for none.
    pub branches: Branches,
    /// What samples carry besides address, task and time. `ADDR` also records data mappings.
    pub fields: Field,
    /// What they also carry where the kernel has it and this user may see it; what is left out gets a notice.
    pub welcome_fields: Field,
    /// Samples carry the general registers of user mode.
    pub registers: bool,
    /// The clock for times, in place of the kernel's own.
    pub clock: Option<i32>,
    /// The one mode that every event counts in.
    pub only_mode: Option<Mode>,
    /// Record context switches.
    pub switch_events: bool,
    /// Watch threads leave and take CPUs, to learn where they wait.
    pub waits: bool,
    /// Record data mappings, which perf needs to unwind copies of stacks.
    pub data_mappings: bool,
    /// Record no build ids.
    pub omit_build_ids: bool,
    /// The registers of user mode that samples carry, as a mask like [`GENERAL_REGISTERS`].
    pub user_registers: u64,
    /// The same for those at the interrupt.
    pub interrupt_registers: u64,
    /// The one mode whose frames are in call chains.
    pub chain_mode: Option<Mode>,
    /// Samples at a frequency do not carry their periods.
    pub omit_periods: bool,
    /// Events count, and take no samples.
    pub omit_samples: bool,
    /// Record the counts of each task that inherited an event, when it ends.
    pub thread_counts: bool,
    /// Counter values come with their enabled and running times.
    pub running_times: bool,
    /// Record which namespaces tasks are in.
    pub namespaces: bool,
    /// The reader is woken by every sample.
    pub is_unbuffered: bool,
    /// Events are started and paused by [`Session::switch`](crate::Session::switch).
    pub is_switched: bool,
    /// Tasks and mappings have an event and rings of their own, so that samples neither crowd them out nor share a
    /// count of losses with them.
    pub tracks_apart: bool,
}

impl Sampling {
    /// A frequency, or else the highest, within the kernel's limit.
    fn frequency(&self, host: &Host<'_>, wanted: Option<u64>, notify: Notify<'_>) -> Result<u64, Error> {
        let limit = host.sysctl("perf_event_max_sample_rate").and_then(|limit| u64::try_from(limit).ok());
        let wanted = wanted.or(limit).unwrap_or(DEFAULT_FREQUENCY);
        let Some(limit) = limit.filter(|limit| wanted > *limit) else { return Ok(wanted) };
        if self.strict_frequency {
            let cause = format!("kernel.perf_event_max_sample_rate is {limit}");
            return Err(Error::refused(format!("sample at {wanted} Hz"), cause, "raise that, or use -F max"));
        }
        notify(Notice::FrequencyLowered { from: wanted, to: limit });
        Ok(limit)
    }

    /// The attribute that samples an event.
    pub(super) fn attr(
        &self,
        host: &Host<'_>,
        event: &Event,
        support: &Support<'_>,
        notify: Notify<'_>,
    ) -> Result<Attr, Error> {
        let is_copied = matches!(self.call_graph_of(&event.terms), Some(CallGraph::Copy(_)));
        let has_depth = (is_copied && event.terms.max_stack.is_some())
            .then_some(("max-stack limits frame pointers, not copies", "use stack-size"));
        let extras = self.user_registers | self.interrupt_registers != 0 || self.fields.contains(Field::CGROUP);
        let is_traced = (is_spe(event) && (extras || self.omit_samples))
            .then_some(("SPE writes a trace, without registers, cgroups or counts", "leave out that flag"));
        if let Some((cause, fix)) = unrecordable(event).or(has_depth).or(is_traced) {
            return Err(Error::refused(format!("sample {}", event.name()), cause, fix));
        }
        let mut attr = event.attr.clone();
        self.set_common(&mut attr, support);
        attr.sample_type |= self.fields | self.allowed_fields(host, event, support, notify)?;
        if self.registers {
            attr.sample_regs_user = GENERAL_REGISTERS;
        }
        attr.sample_regs_user |= self.user_registers;
        attr.sample_regs_intr = self.interrupt_registers;
        attr.sample_type.set(Field::REGS_USER, attr.sample_regs_user != 0);
        attr.sample_type.set(Field::REGS_INTR, attr.sample_regs_intr != 0);
        attr.flags.set(Flag::INHERIT_STAT, self.thread_counts);
        if self.fields.contains(Field::RAW) || event.tracepoint.is_some() {
            attr.sample_type |= Field::RAW | Field::CPU;
        }
        if self.fields.contains(Field::WEIGHT) && support.has(Feature::WeightStruct) && cfg!(target_arch = "x86_64") {
            attr.sample_type = (attr.sample_type - Field::WEIGHT) | Field::WEIGHT_STRUCT;
        }
        self.only_mode.map_or(Ok(()), |mode| mode.check(event, "sample"))?;
        self.only_mode.inspect(|mode| mode.apply(&mut attr));
        self.set_stacks(event, &mut attr);
        if attr.sample_regs_intr != 0 && attr.sample_stack_user > LARGEST_COPY_WITH_INTERRUPT_REGISTERS {
            attr.sample_stack_user = LARGEST_COPY_WITH_INTERRUPT_REGISTERS;
            notify(Notice::CopiesGiveWayToRegisters(attr.sample_stack_user));
        }
        if is_spe(event) {
            self.fit_to_spe(host, event, &mut attr, notify)?;
        } else if self.omit_samples {
            attr.sample_period = 0;
        } else {
            self.set_rate(host, event, &mut attr, notify)?;
            fit_ibs_period(event, &mut attr, notify);
        }
        if self.omit_periods {
            attr.sample_type -= Field::PERIOD;
        }
        Ok(attr)
    }

    /// The welcome fields that can be had. Fails for one that was asked for and cannot.
    fn allowed_fields(
        &self,
        host: &Host<'_>,
        event: &Event,
        support: &Support<'_>,
        notify: Notify<'_>,
    ) -> Result<Field, Error> {
        let mut allowed = self.welcome_fields;
        let limited = [
            (Field::PHYS_ADDR, Feature::PhysicalAddresses, "physical addresses"),
            (Field::DATA_PAGE_SIZE | Field::CODE_PAGE_SIZE, Feature::PageSizes, "page sizes"),
        ];
        for (fields, feature, what) in limited {
            if !(self.fields | allowed).intersects(fields) {
                continue;
            }
            let Obstacle { cause, fix } = match support.try_out(feature) {
                _ if is_spe(event) && !SPE_FIELDS.intersects(fields) => {
                    Obstacle::new("SPE does not give them", "/proc/PID/smaps shows which mappings have huge pages")
                }
                Ok(()) => continue,
                Err(error) if is_denial(&error) => host.obstacle(Privilege::Kernel, &error),
                Err(_) => Obstacle::new("this kernel does not give them", "use Linux 5.11 or later"),
            };
            if self.fields.intersects(fields) {
                return Err(Error::refused(format!("record {what}"), cause, fix));
            }
            allowed -= fields;
            notify(Notice::FieldLeftOut { what, reason: format!("{cause}; {fix}") });
        }
        Ok(allowed)
    }

    /// What all events that share rings must agree on.
    pub(super) fn set_common(&self, attr: &mut Attr, support: &Support<'_>) {
        attr.sample_type |= Field::IP | Field::TID | Field::TIME | (self.fields & Field::CPU);
        attr.flags |= Flag::SAMPLE_ID_ALL;
        attr.wakeup = self.is_unbuffered.into();
        attr.read_format =
            if support.has(Feature::LostCount) { ReadFormat::ID | ReadFormat::LOST } else { ReadFormat::ID };
        if let Some(clock) = self.clock {
            attr.flags |= Flag::USE_CLOCKID;
            attr.clockid = clock;
        }
    }

    /// Makes an event report the names, births and mappings that samples are read by.
    pub(super) fn set_tracking(&self, attr: &mut Attr, support: &Support<'_>) {
        attr.flags |= Flag::MMAP | Flag::MMAP2 | Flag::COMM | Flag::COMM_EXEC | Flag::TASK;
        attr.flags.set(Flag::MMAP_DATA, self.data_mappings || self.fields.contains(Field::ADDR));
        attr.flags.set(Flag::DEFER_OUTPUT, self.call_graph == Some(CallGraph::Deferred));
        attr.flags.set(Flag::NAMESPACES, self.namespaces);
        attr.flags.set(Flag::CGROUP, self.fields.contains(Field::CGROUP));
        attr.flags.set(Flag::KSYMBOL, support.has(Feature::KernelSymbols));
        attr.flags.set(Flag::BUILD_ID, !self.omit_build_ids && support.has(Feature::BuildIds));
    }

    fn set_rate(&self, host: &Host<'_>, event: &Event, attr: &mut Attr, notify: Notify<'_>) -> Result<(), Error> {
        let every_hit = event.tracepoint.is_some() || attr.kind == Attr::BREAKPOINT;
        let pace = match (event.terms.pace, self.rate) {
            (Some(Pace::Period(period)), _) | (None, Rate::Period(period)) => Ok(period),
            (Some(Pace::Frequency(rate)), _) | (None, Rate::Frequency(rate)) => Err(Some(rate)),
            (None, Rate::MaxFrequency) => Err(None),
            (None, Rate::Default) => event
                .terms
                .usual_period
                .or(every_hit.then_some(1))
                .ok_or(self.usual_frequency.or(Some(DEFAULT_FREQUENCY))),
        };
        attr.sample_period = match pace {
            Ok(0) => return Ok(()),
            Ok(period) => period,
            Err(frequency) => {
                attr.flags |= Flag::FREQ;
                attr.sample_type |= Field::PERIOD;
                attr.sample_period = self.frequency(host, frequency, notify)?;
                return Ok(());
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
        Ok(())
    }

    fn copy_size(&self) -> u32 {
        if let Some(CallGraph::Copy(size)) = self.call_graph { size } else { LARGEST_COPY }
    }

    /// Makes samples carry the kernel's frames, and what is needed to unwind the rest.
    pub(super) fn copy_stacks(&self, attr: &mut Attr, size: Option<u32>) {
        attr.sample_type |= Field::CALLCHAIN | Field::REGS_USER | Field::STACK_USER;
        attr.flags |= Flag::EXCLUDE_CALLCHAIN_USER;
        attr.sample_regs_user |= GENERAL_REGISTERS;
        attr.sample_stack_user = size.unwrap_or(self.copy_size()).next_multiple_of(8).min(LARGEST_COPY);
    }

    /// How an event with these terms takes call stacks.
    pub fn call_graph_of(&self, terms: &Terms) -> Option<CallGraph> {
        match (terms.stacks, self.call_graph) {
            (Some(Stacks::None), _) => None,
            (Some(Stacks::Lbr), _) => Some(CallGraph::Lbr),
            (Some(Stacks::Dwarf), _) => Some(CallGraph::Copy(self.copy_size())),
            (None, None) if terms.stack_size.is_some() => Some(CallGraph::Copy(self.copy_size())),
            (Some(_), Some(CallGraph::Lbr | CallGraph::Copy(_)) | None) => Some(CallGraph::FramePointers(None)),
            (None, None) if terms.max_stack.is_some() => Some(CallGraph::FramePointers(None)),
            (_, call_graph) => call_graph,
        }
    }

    fn set_stacks(&self, event: &Event, attr: &mut Attr) {
        attr.branch_sample_type = event.terms.branches.unwrap_or(self.branches);
        // The function tracer also fires in the page fault handler, where no user stack can be walked. The kernel
        // wants to be told so even without call chains.
        let is_function_tracer = event.tracepoint.as_ref().is_some_and(|point| point.system == "ftrace");
        attr.flags |= if is_function_tracer { Flag::EXCLUDE_CALLCHAIN_USER } else { Flag::empty() };
        if let Some(call_graph) = self.call_graph_of(&event.terms) {
            attr.sample_type |= Field::CALLCHAIN;
            // Newer kernels refuse a normal user's call chains unless they say this themselves.
            let omits_kernel = attr.flags.contains(Flag::EXCLUDE_KERNEL) || self.chain_mode == Some(Mode::User);
            attr.flags.set(Flag::EXCLUDE_CALLCHAIN_KERNEL, omits_kernel);
            let omits_user = is_function_tracer || self.chain_mode == Some(Mode::Kernel);
            attr.flags.set(Flag::EXCLUDE_CALLCHAIN_USER, omits_user);
            match call_graph {
                CallGraph::FramePointers(depth) => attr.sample_max_stack = event.terms.max_stack.or(depth).unwrap_or(0),
                CallGraph::Deferred => attr.flags.set(Flag::DEFER_CALLCHAIN, !omits_user),
                CallGraph::Copy(_) | CallGraph::Lbr if omits_user => {}
                CallGraph::Copy(_) => self.copy_stacks(attr, event.terms.stack_size),
                CallGraph::Lbr => {
                    let brief = Branches::NO_CYCLES | Branches::NO_FLAGS;
                    attr.branch_sample_type = Branches::USER | Branches::CALL_STACK | Branches::HW_INDEX | brief;
                }
            }
        }
        attr.sample_type.set(Field::BRANCH_STACK, !attr.branch_sample_type.is_empty());
    }
}

/// Why an event, or one of its terms, cannot be recorded, and what to do instead.
fn unrecordable(event: &Event) -> Option<(&'static str, &'static str)> {
    let (terms, pmu) = (&event.terms, event.pmu.as_deref().unwrap_or_default());
    let has_two_uses = terms.stacks == Some(Stacks::Lbr) && terms.branches.is_some_and(|kinds| !kinds.is_empty());
    let cases = [
        (event.tool.is_some(), "only `tachy stat` works it out", "sample time with -e cpu-clock"),
        (
            terms.uses_hardware_trace || TRACERS.iter().any(|tracer| pmu.starts_with(tracer)),
            "hardware traces cannot be recorded",
            "sample cycles instead",
        ),
        (has_two_uses, "call-graph=lbr and branch_type need the same hardware", "leave one out"),
        (terms.overwrite == Some(true), "events share their buffers", "use --overwrite, which applies to all of them"),
        (terms.time == Some(false), "samples are put in order by their times", "leave out time=0"),
        (terms.max_events.is_some(), "nr is for tracers that print as they go", "leave it out"),
        (terms.per_core, "percore is about counts", "leave it out, or use `tachy stat`"),
    ];
    cases.into_iter().find(|(applies, ..)| *applies).map(|(_, cause, fix)| (cause, fix))
}
