//! The kinds of record.

/// A record's type number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordKind(pub u32);

macro_rules! kinds {
    ($($number:literal $name:ident $doc:literal)*) => {
        impl RecordKind {
            $(#[doc = $doc] pub const $name: Self = Self($number);)*

            /// The name without `PERF_RECORD_`, if this kind is known.
            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($number => Some(stringify!($name)),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    1 MMAP "A mapping."
    2 LOST "Records did not fit in a ring."
    3 COMM "A thread's new name."
    4 EXIT "A thread ended."
    5 THROTTLE "The kernel paused an event that fired too often."
    6 UNTHROTTLE "The kernel resumed an event."
    7 FORK "A new thread or process."
    8 READ "A task's counter values."
    9 SAMPLE "A sample."
    10 MMAP2 "A mapping, with its file's identity."
    11 AUX "New hardware trace."
    12 ITRACE_START "Hardware tracing began for a task."
    13 LOST_SAMPLES "Samples were lost."
    14 SWITCH "A context switch, seen from the task."
    15 SWITCH_CPU_WIDE "A context switch, seen from the CPU."
    16 NAMESPACES "A task's namespaces."
    17 KSYMBOL "Kernel code was made or removed."
    18 BPF_EVENT "A BPF program was loaded or unloaded."
    19 CGROUP "A cgroup's path."
    20 TEXT_POKE "Kernel code was patched."
    21 AUX_OUTPUT_HW_ID "An event's id in the hardware trace."
    22 CALLCHAIN_DEFERRED "The user frames of earlier samples."
    64 ATTR "An event, in a pipe."
    65 EVENT_TYPE "An event's name, in an old pipe."
    66 TRACING_DATA "Tracepoint formats follow the record."
    67 BUILD_ID "A file's build id."
    68 FINISHED_ROUND "The recorder has been through every ring."
    69 ID_INDEX "The CPU and thread of each event id."
    70 AUXTRACE_INFO "How to decode the hardware trace."
    71 AUXTRACE "Hardware trace follows the record."
    72 AUXTRACE_ERROR "The hardware trace could not be decoded."
    73 THREAD_MAP "The threads that were measured."
    74 CPU_MAP "The CPUs that were measured."
    75 STAT_CONFIG "Settings of a counting run."
    76 STAT "A count."
    77 STAT_ROUND "The end of an interval of counts."
    78 EVENT_UPDATE "An event's name, unit, scale or CPUs."
    79 TIME_CONV "How the cycle counter converts to time."
    80 FEATURE "A header feature, in a pipe."
    81 COMPRESSED "A piece of the zstd stream."
    82 FINISHED_INIT "The records made up before measuring end here."
    83 COMPRESSED2 "A padded piece of the zstd stream."
    84 BPF_METADATA "Facts about a BPF program."
    85 SCHEDSTAT_CPU "A CPU's scheduler statistics."
    86 SCHEDSTAT_DOMAIN "A scheduling domain's statistics."
    32769 SIMPLEPERF_KERNEL_SYMBOL "simpleperf's copy of kallsyms."
    32770 SIMPLEPERF_DSO "A file, in old simpleperf recordings."
    32771 SIMPLEPERF_SYMBOL "A symbol, in old simpleperf recordings."
    32772 SIMPLEPERF_SPLIT "A piece of a simpleperf record of over 64 KiB."
    32773 SIMPLEPERF_SPLIT_END "The pieces end here."
    32774 SIMPLEPERF_EVENT_ID "Ids of events that simpleperf opened late."
    32775 SIMPLEPERF_CALLCHAIN "A call chain kept for debugging simpleperf's unwinder."
    32776 SIMPLEPERF_UNWINDING_RESULT "Why simpleperf's unwinder stopped."
    32777 SIMPLEPERF_TRACING_DATA "Tracepoint formats, inside the record."
    32778 SIMPLEPERF_DEBUG "simpleperf's note on itself."
}

impl RecordKind {
    /// Whether the kernel defines this kind. Only such records have a trailer and a time.
    #[inline]
    pub fn is_from_kernel(self) -> bool {
        self.0 < Self::ATTR.0
    }

    /// Whether simpleperf defines this kind. These keep the upper half of their size in `misc`.
    #[inline]
    pub(crate) fn is_simpleperf(self) -> bool {
        (Self::SIMPLEPERF_KERNEL_SYMBOL.0..=Self::SIMPLEPERF_DEBUG.0).contains(&self.0)
    }
}
