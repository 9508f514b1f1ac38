//! The facts about a machine that formulas name with `#`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tachy_events::{Catalogue, parse_cpu_list};

/// The machine that metrics are measured on. A fact is read when a formula names it.
#[derive(Clone, Debug)]
pub struct Machine {
    /// Where sysfs is; `None` for a machine that is somewhere else, of which nothing is known.
    pub sysfs: Option<PathBuf>,
    /// The CPUs on which everything is counted; none when tasks are followed.
    pub watched_cpus: Vec<u32>,
}

impl Machine {
    /// The value of a literal, or why it has none.
    pub(crate) fn literal(&self, name: &str, catalogue: &Catalogue) -> Result<f64, String> {
        let distinct = |file| {
            let lists: Option<HashSet<_>> = self.cpus("online")?.iter().map(|cpu| self.sharers(*cpu, file)).collect();
            Some(lists?.len() as f64)
        };
        let value = match name {
            _ if self.sysfs.is_none() => None,
            "#smt_on" => Some(f64::from(self.has_smt())),
            "#core_wide" => Some(f64::from(self.watches_whole_cores())),
            "#num_cpus" => self.cpus("present").and_then(|cpus| Some(f64::from(*cpus.last()?) + 1.0)),
            "#num_cpus_online" => self.cpus("online").map(|cpus| cpus.len() as f64),
            "#num_cores" => distinct("thread_siblings_list"),
            "#num_dies" => distinct("die_cpus_list").or_else(|| distinct("core_siblings_list")),
            "#num_packages" => distinct("core_siblings_list"),
            "#has_pmem" => self.sysfs.as_ref().map(|root| root.join("firmware/acpi/tables/NFIT").exists().into()),
            "#slots" => slots(catalogue),
            "#system_tsc_freq" => self.tsc_frequency(),
            _ => return Err(format!("its formula has {name}, which is no fact that tachy knows")),
        };
        value.ok_or_else(|| format!("its formula has {name}, which this machine does not tell"))
    }

    fn read(&self, file: &str) -> Option<String> {
        line(&self.sysfs.as_ref()?.join("devices/system/cpu").join(file))
    }

    fn cpus(&self, file: &str) -> Option<Vec<u32>> {
        parse_cpu_list(&self.read(file)?)
    }

    fn sharers(&self, cpu: u32, file: &str) -> Option<Vec<u32>> {
        self.cpus(&format!("cpu{cpu}/topology/{file}"))
    }

    fn has_smt(&self) -> bool {
        let has_sibling = || self.sharers(0, "thread_siblings_list").is_some_and(|cpus| cpus.len() > 1);
        self.read("smt/active").map_or_else(has_sibling, |active| active == "1")
    }

    fn watches_whole_cores(&self) -> bool {
        let siblings = |cpu: &u32| self.sharers(*cpu, "thread_siblings_list").unwrap_or_default();
        let watched = &self.watched_cpus;
        !watched.is_empty() && watched.iter().flat_map(siblings).all(|cpu| watched.contains(&cpu))
    }

    /// In hertz. A CPU that does not report it runs the TSC at the rate in its name.
    fn tsc_frequency(&self) -> Option<f64> {
        let of_kernel = || Some(self.read("cpu0/tsc_freq_khz")?.parse::<f64>().ok()? * 1e3);
        let in_name = || {
            let text = std::fs::read_to_string("/proc/cpuinfo").ok()?;
            let name = text.lines().find(|line| line.starts_with("model name"))?;
            Some(name.rsplit_once('@')?.1.trim().strip_suffix("GHz")?.parse::<f64>().ok()? * 1e9)
        };
        of_kernel().or_else(reported_tsc_frequency).or_else(in_name)
    }
}

/// The slots in a cycle of an Arm core. Cores that do not say give 0.
fn slots(catalogue: &Catalogue) -> Option<f64> {
    let [pmu] = catalogue.pmus().cores()[..] else { return None };
    let (_, text) = pmu.capabilities().into_iter().find(|(name, _)| name == "slots")?;
    let slots = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16));
    slots.ok().filter(|slots| *slots > 0).map(f64::from)
}

#[cfg(target_arch = "x86_64")]
fn reported_tsc_frequency() -> Option<f64> {
    use std::arch::x86_64::__cpuid;

    const TSC_LEAF: u32 = 0x15;
    let leaf = (__cpuid(0).eax >= TSC_LEAF).then(|| __cpuid(TSC_LEAF))?;
    Some(f64::from(leaf.ecx) * f64::from(leaf.ebx) / f64::from(leaf.eax)).filter(|hertz| hertz.is_normal())
}

#[cfg(not(target_arch = "x86_64"))]
fn reported_tsc_frequency() -> Option<f64> {
    None
}

fn line(path: &Path) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.trim().into())
}
