//! What is done differently from what was asked or is usual.

use std::fmt;
use std::path::PathBuf;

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
    /// tracefs was mounted here.
    MountedTracefs(PathBuf),
    /// This many of the user's threads may not be watched.
    ThreadsDenied(usize),
    /// The target started tasks faster than they could be attached to.
    AttachUnsettled,
    /// The kernel's addresses cannot be read.
    KernelAddressesHidden,
}

impl fmt::Display for Notice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimerInsteadOfCycles => {
                write!(out, "no hardware counter can sample cycles here, so the cpu-clock timer is used")
            }
            Self::UserModeOnly => write!(
                out,
                "sampling user mode only (:u); for the kernel too, run as root or set kernel.perf_event_paranoid=1"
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
            Self::MountedTracefs(path) => write!(out, "mounted tracefs at {}", path.display()),
            Self::ThreadsDenied(count) => {
                write!(out, "{count} of the user's threads may not be watched and are left out; run as root for all")
            }
            Self::AttachUnsettled => write!(
                out,
                "tasks kept starting while attaching, so one that a new task started may be missed; -a misses none"
            ),
            Self::KernelAddressesHidden => write!(
                out,
                "kernel samples will have no names, as /proc/kallsyms hides addresses; set kernel.kptr_restrict=0"
            ),
        }
    }
}
