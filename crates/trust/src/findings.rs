//! The summary in words.

use tachy_format::Cut;

use crate::{Precision, Trust, Unnamed};

/// A smaller share of time or of frames changes no conclusion.
const NOTABLE: f64 = 0.05;
/// The share of stacks that may be cut, as some always are while programs start and end.
const NOTABLE_CUT: f64 = 0.02;
/// Below this many samples, a share of a half is uncertain by more than five points.
const FEW_SAMPLES: u64 = 400;
const MAX_UNNAMED_CAUSES: usize = 3;

/// What a [`Finding`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Lost,
    Throttled,
    Stolen,
    HeldBack,
    UnseenKernel,
    BriefTasks,
    Stacks,
    Names,
    Precision,
    FewSamples,
    SampledWaits,
    Memory,
}

impl Kind {
    /// Its name in JSON.
    pub fn id(self) -> &'static str {
        match self {
            Self::Lost => "lost",
            Self::Throttled => "throttled",
            Self::Stolen => "stolen",
            Self::HeldBack => "held_back",
            Self::UnseenKernel => "unseen_kernel",
            Self::BriefTasks => "brief_tasks",
            Self::Stacks => "stacks",
            Self::Names => "names",
            Self::Precision => "precision",
            Self::FewSamples => "few_samples",
            Self::SampledWaits => "sampled_waits",
            Self::Memory => "memory",
        }
    }
}

/// A shortfall and its fix. File names in it are as they were recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// What it is about.
    pub kind: Kind,
    /// What is wrong.
    pub problem: String,
    /// What to do.
    pub fix: String,
}

fn finding(kind: Kind, problem: String, fix: &str) -> Finding {
    Finding { kind, problem, fix: fix.into() }
}

/// Rounded down, so that 100% means all.
fn percent_of(part: u64, all: u64) -> String {
    if part == all { "100%".into() } else { format!("{:.1}%", (1000.0 * part as f64 / all as f64).floor() / 10.0) }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

impl Trust {
    /// One line of figures, then an indented one for each shortfall.
    pub fn lines(&self) -> Vec<String> {
        let findings = self.findings().into_iter().map(|Finding { problem, fix, .. }| format!("  {problem}; {fix}"));
        [self.headline()].into_iter().chain(findings).collect()
    }

    fn headline(&self) -> String {
        let lost = if self.lost == 0 { "none".into() } else { self.lost.to_string() };
        let mut parts =
            vec![format!("{} sample{}, {lost} lost", self.samples, if self.samples == 1 { "" } else { "s" })];
        if let Some(stacks) = self.stacks.as_ref().filter(|stacks| stacks.all > 0) {
            let joined = if stacks.joined > 0 { format!(" ({} joined)", stacks.joined) } else { String::new() };
            parts.push(format!("{} of stacks whole{joined}", percent_of(stacks.whole(), stacks.all)));
        }
        if let Some(names) = self.names.as_ref().filter(|names| names.frames > 0) {
            parts.push(format!("{} of frames named", percent_of(names.named(), names.frames)));
        }
        parts.extend(match self.precision {
            Precision::Software => None,
            Precision::Timer if self.is_memory_estimate => Some("accesses estimated from a timer".into()),
            Precision::Timer => Some("timer precision".into()),
            Precision::Hardware { exact, .. } => Some(format!("{:.0}% of addresses exact", (100.0 * exact).floor())),
        });
        format!("Trust: {}", parts.join("; "))
    }

    /// The shortfalls that are large enough to matter.
    pub fn findings(&self) -> Vec<Finding> {
        [self.of_records(), self.of_time(), self.of_stacks(), self.of_names(), self.of_memory(), self.of_method()]
            .concat()
    }

    fn of_records(&self) -> Vec<Finding> {
        let mut all = Vec::new();
        if self.lost > 0 {
            let at_least = if self.lost_is_lower_bound { "at least " } else { "" };
            let share = percent(self.lost as f64 / (self.lost as f64 + self.samples as f64));
            let (cause, fix) = match self.dropped {
                _ if self.is_lost_by_collision => {
                    ("when precise events collided in the hardware".into(), "sample fewer precise events at once")
                }
                0 => ("when buffers filled up".into(), "raise -m, sample less often, or copy less of each stack"),
                dropped => (
                    format!("of which the recorder dropped {dropped} for being behind"),
                    "sample less often, or write to a faster place",
                ),
            };
            all.push(finding(Kind::Lost, format!("lost {at_least}{} records ({share}) {cause}", self.lost), fix));
        } else if self.lost_is_lower_bound {
            let problem = "the last records may be lost, which this kernel does not count".into();
            all.push(finding(Kind::Lost, problem, "raise -m, or sample less often"));
        }
        if let count @ 1.. = self.lost_side_band {
            let problem =
                format!("lost {count} records of tasks and mappings, so samples may have wrong names or none");
            all.push(finding(Kind::Lost, problem, "raise -m"));
        }
        if let (count @ 1.., nanoseconds) = (self.throttling.count, self.throttling.nanoseconds) {
            let time = nanoseconds as f64 / 1e6;
            let problem = format!("throttled: the kernel paused sampling {count} times, for {time:.1} ms in all");
            all.push(finding(
                Kind::Throttled,
                problem,
                "lower -F, raise -c, or raise kernel.perf_event_max_sample_rate",
            ));
        }
        all
    }

    fn of_time(&self) -> Vec<Finding> {
        let causes = [
            (
                Kind::Stolen,
                self.stolen,
                "of the machine's busy time was stolen by the hypervisor",
                "measure on a quieter host, or on dedicated CPUs",
            ),
            (
                Kind::HeldBack,
                self.held_back,
                "of the run was held back by a cgroup's CPU limit",
                "raise cpu.max, or see who waits with --wall",
            ),
            (
                Kind::UnseenKernel,
                self.unseen_in_kernel,
                "of the CPU time was in the kernel, unseen",
                match self.is_memory_estimate {
                    true => "an estimate covers only user mode, so see `tachy record` for that time",
                    false => "sample the kernel too, as root or with kernel.perf_event_paranoid=1",
                },
            ),
            (
                Kind::BriefTasks,
                self.in_brief_tasks,
                "of the CPU time may be missed or misplaced, as many threads or processes lived for under two samples",
                "raise -F, or sample whole CPUs with -a",
            ),
        ];
        let notable = |(kind, share, what, fix): (Kind, Option<f64>, &str, &str)| {
            share
                .filter(|share| *share >= NOTABLE)
                .map(|share| finding(kind, format!("{} {what}", percent(share)), fix))
        };
        causes.into_iter().filter_map(notable).collect()
    }

    fn of_stacks(&self) -> Vec<Finding> {
        let Some(stacks) = &self.stacks else { return Vec::new() };
        let share = |count: u64| count as f64 / stacks.all.max(1) as f64;
        let of_cut = |why: Cut| {
            let (cause, fix) = match why {
                Cut::BeyondCopy => (
                    "their callers are beyond the copy of the stack",
                    "copies can be of up to 64 KiB; past that, read stacks from the leaf, with report -g callee",
                ),
                Cut::NoRule => (
                    "a function has no unwind table or frame pointer, or its file is missing, or Go switched stacks",
                    "give report the file with --symfs, build it with unwind tables, run a JIT with frame pointers, or \
                     for Go use --call-graph fp",
                ),
                Cut::Shortened => {
                    ("the recorder was behind, and shortened them", "sample less often, or write to a faster place")
                }
                Cut::DepthLimit => (
                    "they are as deep as could be recorded",
                    "use --call-graph dwarf, or raise kernel.perf_event_max_stack and any depth that was given",
                ),
                Cut::Missing if self.are_waits_sampled => {
                    ("their user frames could not be had", "record as root, or launch the program under tachy")
                }
                Cut::Missing => ("they were taken as a program started or ended", "run it for longer"),
            };
            let (count, least) = (stacks.cut(why), if why == Cut::Shortened { f64::MIN_POSITIVE } else { NOTABLE_CUT });
            let problem = format!("{} of stacks end in [truncated]: {cause}", percent(share(count)));
            (share(count) >= least).then(|| finding(Kind::Stacks, problem, fix))
        };
        let broken = (share(stacks.broken) >= NOTABLE).then(|| {
            let file = stacks.broken_in.as_deref().unwrap_or("unknown code");
            let problem = format!(
                "{} of stacks stop before their thread's start, most of them in {file}",
                percent(share(stacks.broken))
            );
            finding(Kind::Stacks, problem, "use --call-graph dwarf, which needs no frame pointers")
        });
        Cut::ALL.into_iter().filter_map(of_cut).chain(broken).collect()
    }

    fn of_names(&self) -> Vec<Finding> {
        let Some(names) = &self.names else { return Vec::new() };
        let of_cause = |(why, share, is_of_leaves): (&Unnamed, f64, bool)| {
            let (place, fix) = match why {
                Unnamed::Stripped(file) => {
                    (format!("in {file}"), "install its debug symbols, set DEBUGINFOD_URLS, or build it unstripped")
                }
                Unnamed::Missing(file) => (
                    format!("in {file}, which cannot be read"),
                    "give a folder with that build in it to report's --symfs",
                ),
                Unnamed::Generated(advice) => ("in generated code".into(), *advice),
                Unnamed::Kernel => {
                    ("in the kernel".into(), "record as root with kernel.kptr_restrict below 2, or give --kallsyms")
                }
                Unnamed::Unmapped => ("in no known mapping".into(), "raise -m if records were lost, or record as root"),
            };
            let what = if is_of_leaves { "samples" } else { "frames" };
            // A hint about a run time is wanted as soon as its code shows at all.
            let least = if matches!(why, Unnamed::Generated(_)) { NOTABLE / 5.0 } else { NOTABLE };
            (share >= least)
                .then(|| finding(Kind::Names, format!("{} of {what} have no name, {place}", percent(share)), fix))
        };
        let python = names.has_bare_python.then(|| {
            finding(
                Kind::Names,
                "Python functions show only as the interpreter".into(),
                "run Python 3.12 or later with -X perf",
            )
        });
        names.causes().into_iter().filter_map(of_cause).take(MAX_UNNAMED_CAUSES).chain(python).collect()
    }

    fn of_memory(&self) -> Vec<Finding> {
        let causes = [
            (
                self.undecoded,
                "of samples are in code that could not be decoded, so their accesses are not known",
                "generated code needs the hardware's sampling; other code needs its file, with symbols or unwind tables",
            ),
            (
                self.unaddressed,
                "of accesses have no address: they overwrote their own pointer, or are to thread-local data",
                "go by their source lines and types, or use a machine with PEBS, IBS or SPE",
            ),
        ];
        let shares = causes.into_iter().filter_map(|(share, what, fix)| {
            Some(finding(Kind::Memory, format!("{} {what}", percent(share.filter(|it| *it >= NOTABLE)?)), fix))
        });
        let problems = self.memory_problems.iter().map(|(problem, fix)| finding(Kind::Memory, problem.clone(), fix));
        shares.chain(problems).collect()
    }

    fn of_method(&self) -> Vec<Finding> {
        let skid = matches!(self.precision, Precision::Hardware { could_be_better: true, .. })
            .then(|| finding(Kind::Precision, "samples may land some instructions late".into(), "add :P to the event"));
        let few = self.estimates.filter(|count| (1..FEW_SAMPLES).contains(count)).map(|count| {
            // Two standard errors of a share of a half.
            let error = (100.0 / (count as f64).sqrt()).min(100.0);
            finding(
                Kind::FewSamples,
                format!("too few samples: sampled shares may be off by {error:.0} points"),
                "run for longer, or raise -F",
            )
        });
        let sampled = self.are_waits_sampled.then(|| {
            let problem = "the stacks of waits are sampled, so short waits are shared out by estimate".into();
            finding(Kind::SampledWaits, problem, "run as root, or set kernel.perf_event_paranoid=1, for every one")
        });
        [skid, few, sampled].into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Names, Stacks};

    fn healthy() -> Trust {
        let (mut stacks, mut names) = (Stacks::default(), Names::default());
        (0..1000).for_each(|index| stacks.count((index == 0).then_some(Cut::BeyondCopy), false));
        (names.frames, names.leaves) = (5000, 1000);
        names.add_unnamed(Unnamed::Stripped("/usr/lib/libc.so.6".into()), 1000, 0);
        let (stacks, names, precision) = (Some(stacks), Some(names), Precision::Timer);
        Trust { samples: 1000, estimates: Some(1000), stolen: Some(0.01), stacks, names, precision, ..Trust::default() }
    }

    #[test]
    fn all_is_well_in_one_line() {
        let line = "Trust: 1000 samples, none lost; 99.9% of stacks whole; 80.0% of frames named; timer precision";
        assert_eq!(healthy().lines(), [line]);
    }

    #[test]
    fn each_shortfall_has_a_line_with_its_fix() {
        type Change = fn(&mut Trust);
        let cases: [(Change, &str); 10] = [
            (|trust| trust.lost_side_band = 7, "lost 7 records of tasks and mappings, so samples may have wrong names"),
            (|trust| trust.lost = 250, "lost 250 records (20.0%) when buffers filled up; raise -m"),
            (
                |trust| trust.stolen = Some(0.3),
                "30.0% of the machine's busy time was stolen by the hypervisor; measure",
            ),
            (
                |trust| trust.held_back = Some(0.5),
                "50.0% of the run was held back by a cgroup's CPU limit; raise cpu.max",
            ),
            (|trust| trust.unseen_in_kernel = Some(0.4), "40.0% of the CPU time was in the kernel, unseen; sample"),
            (|trust| trust.undecoded = Some(0.5), "50.0% of samples are in code that could not be decoded"),
            (|trust| trust.unaddressed = Some(0.9), "90.0% of accesses have no address"),
            (|trust| trust.estimates = Some(25), "too few samples: sampled shares may be off by 20 points; run for"),
            (
                |trust| trust.stacks.as_mut().unwrap().count(Some(Cut::Shortened), false),
                "0.1% of stacks end in [truncated]: the recorder",
            ),
            (
                |trust| trust.names.as_mut().unwrap().add_unnamed(Unnamed::Generated("add -x"), 90, 90),
                "9.0% of samples have no name, in generated code; add -x",
            ),
        ];
        for (change, start) in cases {
            let mut trust = healthy();
            change(&mut trust);
            assert!(matches!(&trust.lines()[..], [_, line] if line.trim().starts_with(start)), "{:?}", trust.lines());
        }
    }
}
