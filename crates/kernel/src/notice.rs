//! What is done differently from what was asked or is usual.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

/// Receives each [`Notice`] as it arises.
pub type Notify<'a> = &'a mut dyn FnMut(Notice);

/// Something that the user should know of how events were opened. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// The default event is a timer, since no hardware counter can sample.
    TimerInsteadOfCycles,
    /// `:u` was added to events.
    UserModeOnly,
    /// This event happens only in the kernel, which it leaves out.
    NeverInUserMode(String),
    /// This event's PMU cannot count in guests.
    HostOnly(String),
    /// The frequency was over the kernel's limit.
    FrequencyLowered {
        /// What was asked for.
        from: u64,
        /// The limit.
        to: u64,
    },
    /// This timer's period was below the kernel's least, in nanoseconds.
    TimerPeriodRaised(String, u64),
    /// The kernel samples every occurrence of this event, because samples carry their period.
    PeriodIgnored(String),
    /// The kernel cannot follow new tasks while samples carry counter values.
    CountersNotInherited,
    /// Rings have this many bytes, fewer than usual, to fit the limit on locked memory.
    RingsShrunk(usize),
    /// Copies of stacks have this many bytes, fewer than were asked for, to fit in the rings.
    CopiesShortened(u32),
    /// The same, to fit in a record with the registers at the interrupt.
    CopiesGiveWayToRegisters(u32),
    /// The kernel may take a uprobe from one process when a related one ends.
    UprobesMayMiss,
    /// The kernel may not report the count of a thread that ends with a related one's events.
    ThreadCountsMayMiss,
    /// These CPUs came online, and had no events.
    CpusCameOnline(String),
    /// CPUs went offline, which ended their events.
    CpusWentOffline {
        /// Which.
        cpus: String,
        /// How long into the run the first did.
        after: Duration,
    },
    /// tracefs was mounted here.
    MountedTracefs(PathBuf),
    /// This many of the user's threads may not be watched.
    ThreadsDenied(usize),
    /// The target started tasks faster than they could be attached to.
    AttachUnsettled,
    /// The kernel's addresses cannot be read, for this cause and with this fix.
    KernelAddressesHidden(String),
    /// This counted event happens only in the kernel, which it leaves out.
    AlwaysZero(String),
    /// This event's PMU cannot tell tasks or cgroups apart.
    CountsEveryone(String),
    /// The kernel, not the hardware, leaves out this event's other modes.
    FilteredInSoftware(String),
    /// This event's PMU cannot leave out a hypervisor.
    HypervisorKept(String),
    /// This event's call stacks lack the index of the newest branch.
    NoBranchIndex(String),
    /// A group had events of several PMUs.
    Regrouped,
    /// A weak group was split, for this reason.
    GroupSplit(String),
    /// An event was put in a group with the leader that it needs.
    LeaderAdded {
        /// The leader.
        leader: String,
        /// The event.
        event: String,
    },
    /// An event asked for the best precision and has none, though the CPU offers it.
    Imprecise {
        /// The event.
        event: String,
        /// The cause and the fix.
        reason: String,
    },
    /// Another program holds the counter for an event's best precision.
    PrecisionLowered {
        /// The event.
        event: String,
        /// The highest level that opens.
        from: u8,
        /// The highest that runs.
        to: u8,
    },
    /// Another program holds the counter that a precise event needs, and its level stays.
    CounterTaken {
        /// The event.
        event: String,
        /// It named its level, so `:P` might do better.
        could_step_down: bool,
    },
    /// An event was off its counter for part of a recording.
    Contended {
        /// The event.
        event: String,
        /// How much of the time it was on.
        percent: u8,
        /// The recording's other events may be the reason.
        may_be_own: bool,
    },
    /// This pinned event was taken off its counter for good.
    PinnedEventLost(String),
    /// The hardware cannot take this event's period, and gets the nearest that it can.
    PeriodAdjusted(String, u64),
    /// SPE's trace lacks stretches or operations.
    TraceLost {
        /// Times that it did not fit in its buffer.
        overflows: u64,
        /// Buffers that lack operations which were picked while another was followed.
        collisions: u64,
    },
    /// Samples lack something that they would usually carry.
    FieldLeftOut {
        /// What they lack, in the plural.
        what: &'static str,
        /// The cause and the fix.
        reason: String,
    },
}

impl fmt::Display for Notice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimerInsteadOfCycles => {
                write!(out, "no hardware counter can sample cycles here, so the cpu-clock timer is used")
            }
            Self::UserModeOnly => write!(
                out,
                "measuring user mode only (:u); for the kernel too, run as root or set kernel.perf_event_paranoid=1"
            ),
            Self::NeverInUserMode(event) => {
                write!(out, "{event} happens only in the kernel and will get no samples; try --switch-events")
            }
            Self::HostOnly(event) => write!(out, "{event} leaves out virtual machines, which its PMU cannot count"),
            Self::FrequencyLowered { from, to } => {
                write!(out, "sampling at {to} Hz, not {from} Hz; raise kernel.perf_event_max_sample_rate for more")
            }
            Self::TimerPeriodRaised(event, period) => {
                write!(out, "sampling {event} every {period} ns, the shortest period that the kernel's timer has")
            }
            Self::PeriodIgnored(event) => {
                write!(out, "with -P the kernel samples every {event} whatever -c says; leave out -P for fewer")
            }
            Self::CountersNotInherited => write!(
                out,
                "new threads and children are not sampled, as this kernel cannot follow them with :S; use -a or drop :S"
            ),
            Self::RingsShrunk(bytes) => write!(
                out,
                "buffers are cut to {} KiB to fit the limit on locked memory; raise `ulimit -l` if samples are lost",
                bytes >> 10
            ),
            Self::CopiesShortened(bytes) => {
                write!(out, "copies of stacks are cut to {} KiB to fit in the buffers; raise -m for more", bytes >> 10)
            }
            Self::CopiesGiveWayToRegisters(bytes) => write!(
                out,
                "copies of stacks are cut to {} KiB to fit in a record with --intr-regs; leave that out for more",
                bytes >> 10
            ),
            Self::UprobesMayMiss => write!(
                out,
                "this kernel may miss uprobes' hits in processes that the target's children start; use -a, or Linux 6.12"
            ),
            Self::ThreadCountsMayMiss => write!(
                out,
                "this kernel may lose the counts of threads that the target's children start; record a child itself"
            ),
            Self::CpusCameOnline(cpus) => write!(
                out,
                "warning: CPU {cpus} came online during the run, and what ran there is missing; bring CPUs online first"
            ),
            Self::CpusWentOffline { cpus, after } => write!(
                out,
                "warning: CPU {cpus} went offline {:.1} s into the run, and anything that ran there later is missing; \
                 keep CPUs online, or measure a command or -p",
                after.as_secs_f64()
            ),
            Self::MountedTracefs(path) => write!(out, "mounted tracefs at {}", path.display()),
            Self::ThreadsDenied(count) => {
                write!(out, "{count} of the user's threads may not be watched and are left out; run as root for all")
            }
            Self::AttachUnsettled => write!(
                out,
                "tasks kept starting while attaching, so one that a new task started may be missed; -a misses none"
            ),
            Self::KernelAddressesHidden(reason) => write!(out, "kernel samples will have no names: {reason}"),
            Self::AlwaysZero(event) => write!(out, "{event} happens only in the kernel, so it will count 0"),
            Self::CountsEveryone(event) => {
                write!(out, "{event} is counted outside the cores, for everything that runs and not only the target")
            }
            Self::FilteredInSoftware(event) => {
                write!(out, "IBS cannot leave out a mode, so the kernel drops those samples of {event} (swfilt)")
            }
            Self::HypervisorKept(event) => {
                write!(out, "{event} counts in any hypervisor too, which its PMU cannot leave out")
            }
            Self::NoBranchIndex(event) => {
                write!(out, "call stacks of {event} lack the hardware's index, so perf cannot stitch them")
            }
            Self::Regrouped => write!(out, "a group can have only one PMU, so events were regrouped by PMU"),
            Self::GroupSplit(cause) => write!(out, "a weak group was split: {cause}"),
            Self::LeaderAdded { leader, event } => {
                write!(out, "added {leader}, which {event} needs as its group's leader")
            }
            Self::Imprecise { event, reason } => write!(out, "{event} is not precise: {reason}"),
            Self::PrecisionLowered { event, from, to } => {
                let level = |level: &u8| {
                    if *level == 0 { "no precision".into() } else { format!(":{}", "p".repeat((*level).into())) }
                };
                write!(out, "another program holds the counter for {}, so {event} takes {}", level(from), level(to))
            }
            Self::CounterTaken { event, could_step_down } => {
                let fix = if *could_step_down { "use :P to step down, or stop" } else { "stop" };
                write!(
                    out,
                    "warning: another program holds the counter that {event} needs, so samples will be missed; {fix} that program"
                )
            }
            Self::Contended { event, percent, may_be_own } => {
                let cause = match may_be_own {
                    true => "there are more events than counters; record fewer at once",
                    false => "another program took it; `tachy doctor` helps to find which",
                };
                write!(
                    out,
                    "warning: {event} had a counter for only {percent}% of the time, and missed the rest: {cause}"
                )
            }
            Self::PeriodAdjusted(event, period) => {
                write!(out, "sampling {event} once in {period}, the nearest period that its hardware takes")
            }
            Self::TraceLost { overflows, collisions } => write!(
                out,
                "warning: SPE overflowed its buffer {overflows} times, and dropped colliding operations in {collisions} \
                 buffers; each counts as one lost sample, though it may be many; record with a larger -c or -m"
            ),
            Self::FieldLeftOut { what, reason } => write!(out, "{what} are left out: {reason}"),
            Self::PinnedEventLost(event) => {
                write!(out, "warning: {event} lost its counter to another pinned event, and stopped; leave out :D")
            }
        }
    }
}
