//! What the user asked for.

use tachy_analysis::Filter;
use tachy_format::RecordKind;

use super::FieldChoice;

/// How to print a recording. The default is perf's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The fields of each type of event.
    pub fields: FieldChoice,
    /// Which samples are printed. Of other records, only the CPU is checked.
    pub filter: Filter,
    /// The records that are printed besides samples.
    pub shown: Shown,
    /// What times count from.
    pub times: Times,
    /// Nine decimals, not six.
    pub nanoseconds: bool,
    /// Narrow name and CPU columns.
    pub compact: bool,
    /// The sample's own address in place of its stack.
    pub hide_call_graph: bool,
    /// The most frames of a stack.
    pub max_stack: Option<usize>,
    /// A stack ends at a function with one of these names.
    pub stop_at: Vec<String>,
    /// The most stretches between branches whose instructions are printed.
    pub max_blocks: Option<usize>,
    /// A frame for each inlined function.
    pub inline: bool,
    /// Source files with their folders.
    pub full_source_path: bool,
    /// The kernel and its modules by their paths.
    pub show_kernel_path: bool,
    /// The kernel's path, if the user gave one.
    pub kernel_path: Option<String>,
}

/// What times count from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Times {
    /// The start of the recording's clock.
    #[default]
    Absolute,
    /// The first entry that is printed.
    SinceFirst,
    /// The entry before.
    SincePrevious,
}

bitflags::bitflags! {
    /// Kinds of record other than samples.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Shown: u16 {
        /// Names, forks and exits.
        const TASKS = 1 << 0;
        /// Mappings.
        const MAPPINGS = 1 << 1;
        /// Context switches.
        const SWITCHES = 1 << 2;
        /// Namespaces.
        const NAMESPACES = 1 << 3;
        /// The paths of cgroups.
        const CGROUPS = 1 << 4;
        /// Records that did not fit in a ring.
        const LOST = 1 << 5;
        /// The ends of the recorder's rounds. Everything is then printed in the file's order.
        const ROUNDS = 1 << 6;
        /// BPF programs, and other kernel code that is made at run time.
        const BPF = 1 << 7;
        /// Changes to kernel code, and kernel code that is made at run time.
        const TEXT_POKES = 1 << 8;
    }
}

impl Shown {
    pub(super) fn includes(self, kind: RecordKind) -> bool {
        self.intersects(match kind {
            RecordKind::COMM | RecordKind::FORK | RecordKind::EXIT => Self::TASKS,
            RecordKind::MMAP | RecordKind::MMAP2 => Self::MAPPINGS,
            RecordKind::SWITCH | RecordKind::SWITCH_CPU_WIDE => Self::SWITCHES,
            RecordKind::NAMESPACES => Self::NAMESPACES,
            RecordKind::CGROUP => Self::CGROUPS,
            RecordKind::LOST => Self::LOST,
            RecordKind::FINISHED_ROUND => Self::ROUNDS,
            RecordKind::BPF_EVENT => Self::BPF,
            RecordKind::TEXT_POKE => Self::TEXT_POKES,
            RecordKind::KSYMBOL => Self::BPF | Self::TEXT_POKES,
            _ => Self::empty(),
        })
    }
}
