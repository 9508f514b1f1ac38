//! The numbers of header features.

/// A header feature's bit number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FeatureId(pub u8);

macro_rules! features {
    ($($number:literal $name:ident)*) => {
        impl FeatureId {
            $(#[doc = concat!("Feature ", $number, ".")] pub const $name: Self = Self($number);)*

            /// The name, if this feature is known.
            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($number => Some(stringify!($name)),)*
                    _ => None,
                }
            }
        }
    };
}

features! {
    1 TRACING_DATA
    2 BUILD_ID
    3 HOSTNAME
    4 OSRELEASE
    5 VERSION
    6 ARCH
    7 NRCPUS
    8 CPUDESC
    9 CPUID
    10 TOTAL_MEM
    11 CMDLINE
    12 EVENT_DESC
    13 CPU_TOPOLOGY
    14 NUMA_TOPOLOGY
    15 BRANCH_STACK
    16 PMU_MAPPINGS
    17 GROUP_DESC
    18 AUXTRACE
    19 STAT
    20 CACHE
    21 SAMPLE_TIME
    22 MEM_TOPOLOGY
    23 CLOCKID
    24 DIR_FORMAT
    25 BPF_PROG_INFO
    26 BPF_BTF
    27 COMPRESSED
    28 CPU_PMU_CAPS
    29 CLOCK_DATA
    30 HYBRID_TOPOLOGY
    31 PMU_CAPS
    32 CPU_DOMAIN_INFO
    33 E_MACHINE
    34 CLN_SIZE
    128 SIMPLEPERF_FILE
    129 SIMPLEPERF_META_INFO
    130 SIMPLEPERF_DEBUG_UNWIND
    131 SIMPLEPERF_DEBUG_UNWIND_FILE
    132 SIMPLEPERF_FILE2
    133 SIMPLEPERF_ETM_BRANCH_LIST
    134 SIMPLEPERF_INIT_MAP
}

impl std::fmt::Display for FeatureId {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.name() {
            Some(name) => out.write_str(name),
            None => write!(out, "{}", self.0),
        }
    }
}
