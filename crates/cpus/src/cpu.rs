//! From a CPU's identity to its kinds of core.

use std::path::Path;

use crate::data::{CORES, MODELS, hex};
use crate::{Core, CpuId, Vendor};

/// A CPU model.
#[derive(Clone, Debug, PartialEq)]
pub struct Cpu {
    /// Its identity, if there is one.
    pub id: Option<CpuId>,
    /// What people call it, such as `Intel Broadwell-EP`.
    pub name: &'static str,
    cores: Vec<Core>,
    /// Cores for which the kernel has more events, if the firmware gave their PMU a name of its own.
    named_cores: Vec<Core>,
}

impl Default for Cpu {
    fn default() -> Self {
        Self::of(None)
    }
}

impl Cpu {
    /// The model with an identity. One that is not known gets what its vendor's architecture guarantees.
    pub fn of(id: Option<&CpuId>) -> Self {
        let model = match id {
            Some(CpuId::X86 { vendor, family, model, .. }) => find(vendor, &family.to_string(), (*model).into()),
            Some(CpuId::Arm { midr }) => find("Arm", &format!("{:02X}", midr >> 24 & 0xff), midr >> 4 & 0xfff),
            Some(CpuId::Other(_)) | None => None,
        };
        Self::described(id.cloned(), model.unwrap_or("an unknown CPU: unknown"))
    }

    /// The Intel design that the kernel's driver names in a sysfs tree: for a tree that comes without a [`CpuId`].
    pub fn of_driver(sysfs: &Path) -> Option<Self> {
        let read = |pmu| std::fs::read_to_string(sysfs.join(format!("bus/event_source/devices/{pmu}/caps/pmu_name")));
        let driver = read("cpu").or_else(|_| read("cpu_core")).ok()?;
        Some(Self::described(None, MODELS.layers("drivers").get(driver.trim())?))
    }

    /// `model` is `NAME: CORE`, or `NAME: PMU=CORE...` for a hybrid.
    fn described(id: Option<CpuId>, model: &'static str) -> Self {
        let (name, cores) = model.split_once(": ").unwrap_or((model, "unknown"));
        let core = |word: &'static str| match word.split_once('=') {
            Some((pmu, section)) => Core::new(section, Some(pmu)),
            None => Core::new(word, None),
        };
        let cores: Vec<_> = cores.split(' ').map(core).collect();
        let named_cores = cores[0].data.under("named.").into_iter();
        let named_cores = named_cores.map(|(pmu, section)| Core::new(section, Some(pmu))).collect();
        Self { id, name, cores, named_cores }
    }

    /// One core of every description in the data, the stand-ins for unknown CPUs too.
    pub fn every_core() -> Vec<Core> {
        let described = CORES.sections().filter(|section| section.get("name").is_some());
        described.map(|section| Core::new(section.name, None)).collect()
    }

    /// A recent and common core of each vendor, to compare others with.
    pub fn typical_cores() -> Vec<Core> {
        MODELS.layers("typical").entries().map(|(_, section)| Core::new(section, None)).collect()
    }

    /// Its kinds of core, the biggest first. There is always at least one.
    pub fn cores(&self) -> &[Core] {
        &self.cores
    }

    /// The kind of core that a PMU counts on; `None` if that is not the name of a core's PMU.
    ///
    /// A hybrid CPU that shows a single `cpu` PMU, as in a virtual machine, is taken for its biggest core.
    pub fn core(&self, pmu_name: &str) -> Option<&Core> {
        let first = &self.cores[0];
        let is_x86_core = matches!(pmu_name, "cpu" | "cpu_core" | "cpu_atom" | "cpu_lowpower");
        let is_arm_core = pmu_name.starts_with("armv8_") || pmu_name.starts_with("armv9_");
        let is_first = match first.vendor {
            Vendor::Intel | Vendor::Amd => is_x86_core,
            Vendor::Arm => is_arm_core || pmu_name == "cpu",
            Vendor::Other => is_x86_core || is_arm_core,
        };
        let named = self.cores.iter().chain(&self.named_cores).find(|core| core.pmu == pmu_name);
        named.or(is_first.then_some(first))
    }
}

/// The line for a model, or else the vendor's line for models that are not listed.
fn find(vendor: &str, family: &str, model: u64) -> Option<&'static str> {
    let covers = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        (hex(first)..=hex(last)).contains(&Some(model))
    };
    let family = MODELS.layers(&format!("{vendor}-{family}"));
    let listed = family.entries().find(|(models, _)| models.split(' ').any(covers));
    listed.map(|(_, model)| model).or_else(|| MODELS.layers("vendors").get(vendor))
}
