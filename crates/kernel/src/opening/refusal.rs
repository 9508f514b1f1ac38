//! Saying why an event does not open, and what the user can do about it.

use std::io;

use tachy_events::Event;
use tachy_format::{Attr, AttrFlags, SampleType};

use super::Opener;
use super::isolate::Part;
use super::remedy::{IBS_OP, MODES};
use crate::Error;
use crate::diagnosis::{Obstacle, Privilege};
use crate::error::{errno, is_denial};

const USE_TIMER: &str = "sample time with -e cpu-clock instead";

/// Why an event does not open.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    part: Part,
    /// The machine has no way to do this with the event, so a command that has others may go on without it.
    is_absent: bool,
    action: String,
    obstacle: Obstacle,
}

impl Refusal {
    pub(super) fn absent(event: &Event, attr: &Attr, cause: String) -> Self {
        let obstacle = Obstacle::new(cause, "`tachy list` marks the events that cannot be opened here");
        Self { part: Part::Event, is_absent: true, action: action(Part::Event, &event.name(), attr), obstacle }
    }

    pub(super) fn of_filter(event: &Event) -> Self {
        let cause = format!("the kernel does not accept {:?}", event.filter.as_deref().unwrap_or_default());
        let file = event.tracepoint.as_ref().map(|point| format!("events/{}/{}/format", point.system, point.name));
        let fix =
            format!("compare fields with values, as in pid == 1; tracefs lists them in {}", file.unwrap_or_default());
        Self {
            part: Part::Rest,
            is_absent: false,
            action: format!("filter {}", event.name()),
            obstacle: Obstacle::new(cause, fix),
        }
    }

    pub fn is_absent(&self) -> bool {
        self.is_absent
    }

    pub(super) fn is_of_group(&self) -> bool {
        self.part == Part::Group
    }

    pub fn obstacle(&self) -> &Obstacle {
        &self.obstacle
    }

    /// The cause, and then the fix.
    pub fn reason(&self) -> String {
        format!("{}; {}", self.obstacle.cause, self.obstacle.fix)
    }

    pub fn into_error(self) -> Error {
        self.obstacle.to(self.action)
    }
}

impl Opener<'_> {
    /// The refusal of an attribute whose `part` made it fail with `error`.
    pub(super) fn refusal(
        &self,
        part: Part,
        is_absent: bool,
        event: &Event,
        attr: &Attr,
        error: &io::Error,
    ) -> Refusal {
        Refusal {
            part,
            is_absent,
            action: action(part, &event.name(), attr),
            obstacle: self.obstacle(part, event, attr, error),
        }
    }

    fn obstacle(&self, part: Part, event: &Event, attr: &Attr, error: &io::Error) -> Obstacle {
        let watches_kernel = attr.kind == Attr::BREAKPOINT && attr.config1.cast_signed() < 0;
        // The function tracer takes as much to count as other tracepoints do to show their fields.
        let is_tracer = event.tracepoint.as_ref().is_some_and(|it| it.system == "ftrace" && it.name == "function");
        if is_denial(error) {
            let privilege = match part {
                _ if watches_kernel => Privilege::KernelWatchpoints,
                _ if is_tracer => Privilege::TracepointFields,
                Part::Payload | Part::Rest if attr.kind == Attr::TRACEPOINT => Privilege::TracepointFields,
                _ if matches!(event.pmu.as_deref(), Some("kprobe" | "uprobe")) => Privilege::Probes,
                _ => Privilege::Kernel,
            };
            return self.host.obstacle(privilege, error);
        }
        let (has_counters, is_sampled) = (self.host.pmus().has_counters(), attr.sample_period != 0);
        let pmu = event.pmu.as_deref().unwrap_or("its PMU");
        let lacks_pmu = self.host.pmus().named(pmu).is_some_and(|pmu| !pmu.is_listed());
        let other_stacks = if attr.has_branch_call_stack() { "use --call-graph fp" } else { "leave out -b and -j" };
        let no_counters = |instead: &str| {
            let Obstacle { cause, fix } = self.host.without_counters();
            Obstacle::new(cause, if instead.is_empty() { fix } else { instead.into() })
        };
        let (cause, fix): (String, &str) = match (part, errno(error)) {
            (_, libc::EMFILE | libc::ENFILE) if is_sampled => return self.host.without_descriptors(),
            (_, libc::EMFILE | libc::ENFILE) => return self.host.without_descriptors_to_count(),
            (_, libc::EBUSY) => ("another program has the PMU to itself".into(), "stop that program"),
            (_, libc::ENOSPC) if attr.kind == Attr::BREAKPOINT => {
                ("all of the CPU's watchpoint registers, usually four, are in use".into(), "watch fewer addresses")
            }
            (_, libc::E2BIG) => {
                let word = if attr.config4 == 0 { "config3" } else { "config4" };
                (format!("this kernel has no {word}"), "leave out the terms that set it, or use a newer kernel")
            }
            (_, libc::EINTR) if attr.kind == Attr::TRACEPOINT => (
                "ftrace is using that uprobe".into(),
                "stop the tracer, or write 0 to the event's `enable` file in tracefs",
            ),
            (_, libc::ENOSYS) if attr.sample_type.contains(SampleType::STACK_USER) => {
                ("this kernel cannot copy user stacks".into(), "use --call-graph fp")
            }
            (Part::Event | Part::Excludes, libc::EINVAL)
                if watches_kernel && attr.flags.contains(AttrFlags::EXCLUDE_KERNEL) =>
            {
                (
                    "the address is the kernel's, and kernel mode is left out".into(),
                    "run as root, without the modifier u",
                )
            }
            (Part::Event, _) if attr.kind == Attr::BREAKPOINT => (
                "the CPU cannot watch that".into(),
                "use a length of 1, 2, 4 or 8 at an address that is a multiple of it; on x86, use rw for r",
            ),
            (Part::Event, _) if (event.is_hardware() || lacks_pmu) && !has_counters => {
                return no_counters(if is_sampled { USE_TIMER } else { "" });
            }
            (Part::Event, _) if lacks_pmu => {
                (format!("this kernel has no {pmu} PMU"), "`tachy list --pmus` shows those it has")
            }
            (Part::Event, libc::ENOENT | libc::EINVAL | libc::EOPNOTSUPP) if event.is_hardware() => {
                ("this CPU has no such event".into(), "`tachy list` shows those it has, such as cycles")
            }
            (Part::Event, _) => {
                (format!("{pmu} refuses its encoding: {error}"), "check its terms with `tachy explain`")
            }
            (Part::Excludes, _) => return self.about_excludes(event, attr),
            (Part::OneTask, _) => {
                let pmu = if event.is_hardware() { IBS_OP } else { pmu };
                (format!("{pmu} watches only whole CPUs here"), "add -a")
            }
            (Part::Counting, _) => (format!("{pmu} only samples"), "use it with `tachy record`"),
            (Part::Sampling, libc::EOPNOTSUPP) if event.is_hardware() => {
                ("its counter cannot interrupt".into(), USE_TIMER)
            }
            (Part::Sampling, _) if !event.is_hardware() && attr.has_dynamic_kind() && !pmu.starts_with("ibs_") => (
                format!("{pmu} only counts"),
                "use `tachy stat`, or read it with each sample of a timer, as in -e '{cpu-clock,EVENT}:S'",
            ),
            (Part::Sampling, _) if event.is_hardware() && self.planner().leader_for(event, false).is_some() => {
                ("a top-down share is only counted".into(), "read it with each sample, as in -e '{cycles,EVENT}:S'")
            }
            (Part::Sampling, _) => ("the kernel refuses that rate".into(), "choose another with -F or -c"),
            (Part::Modifiers, _) => (format!("{pmu} refuses the modifier D or e"), "leave it out"),
            (Part::Precision, _) if !is_sampled => {
                ("precision belongs to samples, and counting takes none".into(), "leave out p")
            }
            (Part::Precision, _) => ("its PMU does not have it".into(), "use :P for the best that there is"),
            (Part::CallChain, libc::EOVERFLOW) => {
                let limit = self.host.sysctl("perf_event_max_stack").unwrap_or_default();
                (format!("kernel.perf_event_max_stack is {limit}"), "raise that, or ask for less depth")
            }
            (Part::Branches, _) if !has_counters => return no_counters(other_stacks),
            (Part::Branches, _) if !event.is_hardware() => ("only hardware events have them".into(), "use -e cycles"),
            (Part::Branches, _) => ("this CPU does not record that kind of branch".into(), other_stacks),
            (Part::Source, libc::ENODATA) => ("it needs mem-loads-aux before it in its group".into(), "add that"),
            (Part::Clock, _) => ("the kernel does not offer it for this event".into(), "use -k monotonic"),
            (Part::Group, _) => (
                "the kernel cannot have them on the counters together".into(),
                "split the group, or add :W after its braces to have it split",
            ),
            (Part::Rest, _) if (attr.sample_regs_intr | attr.sample_regs_user) & !crate::GENERAL_REGISTERS != 0 => {
                ("it does not give vector registers".into(), "name only those of `--intr-regs=?`")
            }
            _ => (error.to_string(), "try with fewer options"),
        };
        Obstacle::new(cause, fix)
    }

    fn about_excludes(&self, event: &Event, attr: &Attr) -> Obstacle {
        let pmu = if attr.precise_ip() > 0 && self.goes_to_ibs(event) { Some(IBS_OP) } else { event.pmu.as_deref() };
        let pmu = pmu.unwrap_or("its PMU");
        if attr.flags.intersects(MODES) && !self.support.has(super::Feature::KernelMode) {
            let Obstacle { cause, fix } =
                self.host.obstacle(Privilege::Kernel, &io::Error::from_raw_os_error(libc::EACCES));
            return Obstacle::new(format!("{pmu} cannot leave out the kernel, as it must while {cause}"), fix);
        }
        Obstacle::new(
            format!("{pmu} cannot leave out a mode, guests or idle time"),
            "leave out the modifiers u, k, h, G, H and I",
        )
    }
}

fn action(part: Part, name: &str, attr: &Attr) -> String {
    let verb = if attr.sample_period == 0 { "count" } else { "sample" };
    match part {
        Part::Precision => format!("{verb} {name} at that precision"),
        Part::CallChain => format!("record call chains for {name}"),
        Part::Branches if attr.has_branch_call_stack() => format!("record LBR call stacks for {name}"),
        Part::Branches => format!("record branches for {name}"),
        Part::Payload => format!("record the fields of {name}"),
        Part::Source => format!("record data sources for {name}"),
        Part::PhysicalAddress => "record physical addresses".into(),
        Part::Clock => format!("time {name} by clock {}", attr.clockid),
        Part::Group => format!("add {name} to its group"),
        _ => format!("{verb} {name}"),
    }
}
