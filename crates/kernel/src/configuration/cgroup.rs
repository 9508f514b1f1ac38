//! The limits that a process's cgroups put on it, in either version of the hierarchy.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Found;
use crate::Host;
use crate::host::read_line;

/// Version 1 writes "no limit" as the most whole pages that 63 bits can count.
const UNLIMITED: f64 = (1u64 << 62) as f64;

/// A process's folder for one controller, then its ancestors, whose limits hold too.
#[derive(Debug, Default)]
struct Lineage(Vec<PathBuf>);

/// A process's cgroups.
#[derive(Debug, Default)]
pub(super) struct Cgroups {
    name: Option<String>,
    cpu: Lineage,
    memory: Lineage,
    tasks: Lineage,
}

impl Cgroups {
    pub fn of(host: &Host<'_>, process: &str) -> Self {
        let (list, root) = (read_line(host.procfs.join(process).join("cgroup")), host.sysfs.join("fs/cgroup"));
        let lines =
            || list.iter().flat_map(|list| list.lines()).filter_map(|line| line.split_once(':')?.1.split_once(':'));
        let find = |controller: &str| {
            let own = lines().find(|(controllers, _)| controllers.split(',').any(|name| name == controller));
            let unified =
                || lines().find(|(controllers, _)| controllers.is_empty()).map(|(_, path)| (root.clone(), path));
            own.map(|(_, path)| (root.join(controller), path)).or_else(unified)
        };
        let lineage = |controller| find(controller).map(|(root, path)| Lineage::new(&root, path)).unwrap_or_default();
        let name = find("cpu").map(|(_, path)| path.into());
        Self { name, cpu: lineage("cpu"), memory: lineage("memory"), tasks: lineage("pids") }
    }

    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The longest that it or any ancestor has been stopped by a CPU limit.
    pub fn throttled_time(&self) -> Option<Duration> {
        let of_folder = |folder: &PathBuf| {
            read_line(folder.join("cpu.stat"))?.lines().find_map(|line| match line.split_once(' ')? {
                ("throttled_usec", time) => time.parse().ok().map(Duration::from_micros),
                ("throttled_time", time) => time.parse().ok().map(Duration::from_nanos),
                _ => None,
            })
        };
        self.cpu.0.iter().filter_map(of_folder).max()
    }

    pub fn read(&self, found: &mut Found) {
        found.add("cgroup.cpu_limit", self.cpu.tightest(cpu_limit));
        let own = |file| read_line(self.cpu.0.first()?.join(file));
        found.add("cgroup.cpu_weight", own("cpu.weight"));
        found.add("cgroup.cpu_shares", own("cpu.shares"));
        let memory = |folder: &Path| limit(folder, "memory.max").or_else(|| limit(folder, "memory.limit_in_bytes"));
        found.add("cgroup.memory_limit", self.memory.tightest(memory));
        found.add("cgroup.memory_high", self.memory.tightest(|folder| limit(folder, "memory.high")));
        found.add("cgroup.task_limit", self.tasks.tightest(|folder| limit(folder, "pids.max")));
    }
}

impl Lineage {
    fn new(root: &Path, path: &str) -> Self {
        // A cgroup outside this namespace cannot be seen. A container may have its own mounted in place of the root.
        if path.starts_with("/..") {
            return Self::default();
        }
        let folders = Path::new(path.trim_start_matches('/')).ancestors().map(|path| root.join(path));
        Self(folders.filter(|folder| folder.is_dir()).collect())
    }

    /// The least of the limits, or `none`. Nothing is said of a cgroup that is gone.
    fn tightest(&self, limit: impl Fn(&Path) -> Option<f64>) -> Option<String> {
        let least = self.0.iter().filter_map(|folder| limit(folder)).reduce(f64::min);
        self.0.first()?.is_dir().then(|| least.map_or_else(|| "none".into(), |least| least.to_string()))
    }
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number| (0.0..UNLIMITED).contains(number))
}

fn limit(folder: &Path, file: &str) -> Option<f64> {
    number(&read_line(folder.join(file))?)
}

/// In CPUs.
fn cpu_limit(folder: &Path) -> Option<f64> {
    match read_line(folder.join("cpu.max")) {
        Some(line) => line.split_once(' ').and_then(|(quota, period)| Some(number(quota)? / number(period)?)),
        None => Some(limit(folder, "cpu.cfs_quota_us")? / limit(folder, "cpu.cfs_period_us")?),
    }
}
