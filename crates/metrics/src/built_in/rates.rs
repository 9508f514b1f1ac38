//! The rates that `stat` prints beside counts.

/// How a rate is printed beside a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    /// Two decimals.
    Ratio,
    /// A fraction, shown out of a hundred.
    Percent,
    /// Three decimals.
    Fine,
    /// Three decimals, after K, M or G has been taken out.
    PerSecond,
}

/// A rate of generic events.
#[derive(Debug)]
pub(crate) struct Rate {
    /// What `-M` calls it.
    pub name: &'static str,
    pub group: &'static str,
    /// The event on whose line it is printed.
    pub beside: &'static str,
    /// The words after the number. They are perf's, since scripts find them in CSV and JSON.
    pub label: &'static str,
    pub style: Style,
    /// Clocks count nanoseconds, and `duration_time` seconds.
    pub formula: &'static str,
    pub meaning: &'static str,
}

/// The clock that rates divide by. `cpu-clock` stands in where it is the one counted.
pub(crate) const CLOCK: &str = "task-clock";

/// For every event that has no rate of its own, which the formula calls by the name in `beside`.
pub(crate) static ANY_EVENT: Rate = Rate {
    name: "per_second",
    group: "",
    beside: "count",
    label: "/sec",
    style: Style::PerSecond,
    formula: r"1e9 * count / task\-clock",
    meaning: "Events for each second of CPU time.",
};

pub(crate) static RATES: &[Rate] = &[
    Rate {
        name: "CPUs_utilized",
        group: "Software",
        beside: CLOCK,
        label: "CPUs utilized",
        style: Style::Fine,
        formula: r"task\-clock / (1e9 * duration_time)",
        meaning: "CPU time over elapsed time: how many CPUs were in use, on average. Counted on whole CPUs (-a, -C), \
                  the clock also runs while they idle, so this is just their number.",
    },
    Rate {
        name: "cs_per_second",
        group: "Software",
        beside: "context-switches",
        label: "/sec",
        style: Style::PerSecond,
        formula: r"1e9 * context\-switches / task\-clock",
        meaning: "Context switches for each second of CPU time, not of elapsed time.",
    },
    Rate {
        name: "migrations_per_second",
        group: "Software",
        beside: "cpu-migrations",
        label: "/sec",
        style: Style::PerSecond,
        formula: r"1e9 * cpu\-migrations / task\-clock",
        meaning: "Moves to another CPU for each second of CPU time, not of elapsed time.",
    },
    Rate {
        name: "page_faults_per_second",
        group: "Software",
        beside: "page-faults",
        label: "/sec",
        style: Style::PerSecond,
        formula: r"1e9 * page\-faults / task\-clock",
        meaning: "Page faults for each second of CPU time, not of elapsed time.",
    },
    Rate {
        name: "cycles_frequency",
        group: "Execution",
        beside: "cycles",
        label: "GHz",
        style: Style::Fine,
        formula: r"cycles / task\-clock",
        meaning: "Cycles for each nanosecond of CPU time: the average clock rate. It is lower than the real rate if a \
                  mode is excluded or the CPUs idled, since the clock runs on while cycles are not counted.",
    },
    Rate {
        name: "insn_per_cycle",
        group: "Execution",
        beside: "instructions",
        label: "insn per cycle",
        style: Style::Ratio,
        formula: "instructions / cycles",
        meaning: "Instructions completed in an average cycle. More is not always faster: a spin loop scores well, and \
                  one vector instruction does the work of many.",
    },
    Rate {
        name: "stalled_cycles_per_instruction",
        group: "Stalls",
        beside: "instructions",
        label: "stalled cycles per insn",
        style: Style::Ratio,
        formula: concat!(
            r"(stalled\-cycles\-backend if has_event(stalled\-cycles\-frontend) < 1 else ",
            r"stalled\-cycles\-frontend if has_event(stalled\-cycles\-backend) < 1 else ",
            r"max(stalled\-cycles\-frontend, stalled\-cycles\-backend)) / instructions"
        ),
        meaning: "Stalled cycles for each instruction. A cycle can be stalled at both ends, so the larger count is \
                  used, not the sum.",
    },
    Rate {
        name: "frontend_cycles_idle",
        group: "Stalls",
        beside: "stalled-cycles-frontend",
        label: "frontend cycles idle",
        style: Style::Percent,
        formula: r"stalled\-cycles\-frontend / cycles",
        meaning: "The share of cycles in which the front end passed on no work. On some CPUs a full back end causes \
                  that too.",
    },
    Rate {
        name: "backend_cycles_idle",
        group: "Stalls",
        beside: "stalled-cycles-backend",
        label: "backend cycles idle",
        style: Style::Percent,
        formula: r"stalled\-cycles\-backend / cycles",
        meaning: "The share of cycles in which the back end was stalled. CPUs define that differently.",
    },
    Rate {
        name: "branch_frequency",
        group: "Branches",
        beside: "branches",
        label: "/sec",
        style: Style::PerSecond,
        formula: r"1e9 * branches / task\-clock",
        meaning: "Branches for each second of CPU time.",
    },
    Rate {
        name: "branch_miss_rate",
        group: "Branches",
        beside: "branch-misses",
        label: "of all branches",
        style: Style::Percent,
        formula: r"branch\-misses / branches",
        meaning: "The share of branches that were predicted wrongly.",
    },
    Rate {
        name: "cache_miss_rate",
        group: "Caches",
        beside: "cache-misses",
        label: "of all cache refs",
        style: Style::Percent,
        formula: r"cache\-misses / cache\-references",
        meaning: "The share of cache references that missed. Which cache depends on the vendor: the last level on \
                  Intel, the second on AMD, and the first-level data cache on Arm.",
    },
    Rate {
        name: "l1d_miss_rate",
        group: "Caches",
        beside: "L1-dcache-load-misses",
        label: "of all L1-dcache accesses",
        style: Style::Percent,
        formula: r"L1\-dcache\-load\-misses / L1\-dcache\-loads",
        meaning: "Misses of the first-level data cache, as a share of loads from it.",
    },
    Rate {
        name: "l1i_miss_rate",
        group: "Caches",
        beside: "L1-icache-load-misses",
        label: "of all L1-icache accesses",
        style: Style::Percent,
        formula: r"L1\-icache\-load\-misses / L1\-icache\-loads",
        meaning: "Misses of the first-level instruction cache, as a share of fetches from it.",
    },
    Rate {
        name: "llc_miss_rate",
        group: "Caches",
        beside: "LLC-load-misses",
        label: "of all LL-cache accesses",
        style: Style::Percent,
        formula: r"LLC\-load\-misses / LLC\-loads",
        meaning: "Misses of the last-level cache, as a share of the loads that got that far.",
    },
    Rate {
        name: "dtlb_miss_rate",
        group: "Caches",
        beside: "dTLB-load-misses",
        label: "of all dTLB cache accesses",
        style: Style::Percent,
        formula: r"dTLB\-load\-misses / dTLB\-loads",
        meaning: "Loads whose address translation was not cached, as a share of look-ups.",
    },
    Rate {
        name: "itlb_miss_rate",
        group: "Caches",
        beside: "iTLB-load-misses",
        label: "of all iTLB cache accesses",
        style: Style::Percent,
        formula: r"iTLB\-load\-misses / iTLB\-loads",
        meaning: "Instruction fetches whose address translation was not cached, as a share of look-ups.",
    },
];
