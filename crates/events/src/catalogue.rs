//! The events that a machine has, and what they are composed from.

use std::path::PathBuf;
use std::sync::OnceLock;

use tachy_cpus::{Cpu, CpuId};
use tachy_tables::Tables;

use crate::{Error, Pmus, Tracefs, Tracepoint};

/// What a [`Catalogue`] is composed from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// A sysfs tree that stands in for `/sys`.
    pub sysfs: Option<PathBuf>,
    /// A CPU that stands in for the running one, such as `GenuineIntel-6-4F-1`.
    pub cpuid: Option<String>,
    /// The folder of imported tables.
    pub tables: Option<PathBuf>,
}

impl Sources {
    /// This machine and user, or the machine that `SYSFS_PATH` and `PERF_CPUID` stand in.
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let cpuid = variable("PERF_CPUID").map(|id| id.to_string_lossy().into());
        let chosen = variable("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let data = chosen.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
        Self {
            sysfs: variable("SYSFS_PATH").map(Into::into),
            cpuid,
            tables: data.map(|data| data.join("tachy/events")),
        }
    }

    /// Where sysfs is.
    pub fn sysfs_root(&self) -> PathBuf {
        self.sysfs.clone().unwrap_or_else(|| "/sys".into())
    }
}

/// The events that can be named on a machine. Each layer is read when a name first needs it.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    /// Where tracepoints are looked up. Without it, naming one gives [`Error::NoTracefs`].
    pub tracefs: Option<Tracefs>,
    /// The kernel cannot aim a generic event at one kind of core, so a hybrid CPU gets one event, not a copy for each.
    pub lacks_core_choice: bool,
    /// The major and minor number of a recording's kernel, which cannot be asked for its codes.
    pub recorded_kernel: Option<(u32, u32)>,
    /// The tracepoints that were made for probes, by the text that names each.
    pub(crate) placed: Vec<(String, Tracepoint)>,
    pmus: Pmus,
    cpu: Cpu,
    store: Option<PathBuf>,
    tables: OnceLock<Result<Tables, tachy_tables::Error>>,
}

impl Catalogue {
    /// Composes the catalogue of a machine.
    pub fn new(sources: &Sources) -> Result<Self, Error> {
        let root = sources.sysfs_root();
        if sources.sysfs.is_some() && !root.is_dir() {
            return Err(Error::Sysfs(root));
        }
        let mut pmus = Pmus::read(&root);
        let cpu = match &sources.cpuid {
            Some(text) => Cpu::of(Some(&CpuId::parse(text).map_err(|_| Error::CpuId(text.clone()))?)),
            None => {
                let of_tree = sources.sysfs.as_deref().and_then(Cpu::of_driver);
                of_tree.unwrap_or_else(|| Cpu::of(CpuId::running(&root).as_ref()))
            }
        };
        if sources.cpuid.is_some() && sources.sysfs.is_none() {
            pmus.replace_cores(cpu.cores());
        }
        // A virtual machine is not hybrid, whatever it runs on.
        pmus.stand_in(if sources.cpuid.is_some() { cpu.cores() } else { &cpu.cores()[..1] });
        Ok(Self { pmus, cpu, store: sources.tables.clone(), ..Self::default() })
    }

    /// The catalogue of a CPU that is somewhere else: the built-in data, and what was imported into `tables`.
    pub fn of_cpu(id: Option<&CpuId>, tables: Option<PathBuf>) -> Self {
        let (cpu, mut pmus) = (Cpu::of(id), Pmus::default());
        pmus.stand_in(cpu.cores());
        Self { pmus, cpu, store: tables, ..Self::default() }
    }

    /// The machine's PMUs.
    pub fn pmus(&self) -> &Pmus {
        &self.pmus
    }

    /// The CPU that it is for.
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    /// What was imported for that CPU.
    pub fn tables(&self) -> Result<&Tables, Error> {
        let open =
            || self.store.as_ref().map_or(Ok(Tables::default()), |store| Tables::open(store, self.cpu.id.as_ref()));
        self.tables.get_or_init(open).as_ref().map_err(|error| error.clone().into())
    }
}
