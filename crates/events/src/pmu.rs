//! The machine's PMUs, as sysfs lists them.

use std::fs;
use std::path::{Path, PathBuf};

/// Something that counts events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pmu {
    /// Its name, such as `cpu` or `armv8_pmuv3_0`.
    pub name: String,
    /// The number that selects it in an attribute.
    pub kind: u32,
    /// The list of CPUs whose own counters it is, where the machine could have several kinds of core.
    pub cpus: Option<String>,
    folder: PathBuf,
}

impl Pmu {
    /// The names and values of its capabilities, in order.
    pub fn capabilities(&self) -> Vec<(String, String)> {
        entries(&self.folder.join("caps")).into_iter().filter_map(|(name, path)| Some((name, line(&path)?))).collect()
    }
}

/// All PMUs of a machine.
#[derive(Clone, Debug, Default)]
pub struct Pmus(Vec<Pmu>);

impl Pmus {
    /// Reads the PMUs under a sysfs root, usually `/sys`. A root that lists none gives none.
    pub fn read(sysfs: &Path) -> Self {
        let pmu = |(name, folder): (String, PathBuf)| {
            Some(Pmu {
                name,
                kind: line(&folder.join("type"))?.parse().ok()?,
                cpus: line(&folder.join("cpus")),
                folder,
            })
        };
        let mut pmus: Vec<Pmu> = entries(&sysfs.join("bus/event_source/devices")).into_iter().filter_map(pmu).collect();
        pmus.sort_by_key(|pmu| pmu.kind);
        Self(pmus)
    }

    /// Every PMU, by type number.
    pub fn all(&self) -> &[Pmu] {
        &self.0
    }

    /// The PMUs of the cores: none in most virtual machines, and one for each kind of core on a hybrid CPU.
    pub fn cores(&self) -> Vec<&Pmu> {
        self.0.iter().filter(|pmu| pmu.name == "cpu" || pmu.cpus.is_some()).collect()
    }
}

fn entries(folder: &Path) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries.map(|entry| (entry.file_name().to_string_lossy().into(), entry.path())).collect();
    entries.sort();
    entries
}

fn line(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().into())
}
