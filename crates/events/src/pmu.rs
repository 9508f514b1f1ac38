//! The machine's PMUs, as sysfs lists them or the built-in data stands them in.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tachy_cpus::Core;
use tachy_format::Attr;

use crate::format::WORDS;
use crate::{Format, parse_cpu_list};

/// The type of the first PMU that is only stood in. No kernel has this many, so opening it fails.
const FIRST_STAND_IN: u32 = 10_000;
/// The files beside an alias that say how to read it.
const COMPANIONS: [&str; 4] = [".scale", ".unit", ".per-pkg", ".snapshot"];

/// Something that counts events.
#[derive(Clone, Debug)]
pub struct Pmu {
    /// Its name, such as `cpu` or `armv8_pmuv3_0`.
    pub name: String,
    /// The number that selects it in an attribute.
    pub kind: u32,
    /// The list of CPUs whose own counters it is, where the machine could have several kinds of core.
    pub cpus: Option<String>,
    is_core: bool,
    /// `None` if it is only stood in.
    folder: Option<PathBuf>,
    formats: OnceLock<Vec<Format>>,
    aliases: OnceLock<Vec<String>>,
}

impl Pmu {
    fn read(name: String, folder: PathBuf) -> Option<Self> {
        let (kind, cpus) = (line(&folder.join("type"))?.parse().ok()?, line(&folder.join("cpus")));
        let is_core = name == "cpu" || cpus.is_some();
        Some(Self {
            name,
            kind,
            cpus,
            is_core,
            folder: Some(folder),
            formats: OnceLock::new(),
            aliases: OnceLock::new(),
        })
    }

    fn stand_in(name: &str, kind: u32, is_core: bool, formats: &[tachy_cpus::Format]) -> Self {
        let formats =
            Vec::from_iter(formats.iter().filter_map(|format| Format::parse(format.name, format.bits))).into();
        Self { name: name.into(), kind, cpus: None, is_core, folder: None, formats, aliases: Vec::new().into() }
    }

    /// Whether it counts a core's own events.
    pub fn is_core(&self) -> bool {
        self.is_core
    }

    /// Whether sysfs lists it. Otherwise it comes from the built-in data, so that its events can still be named.
    pub fn is_listed(&self) -> bool {
        self.folder.is_some()
    }

    /// The CPUs to open it on, if it serves a package or a device.
    pub fn cpumask(&self) -> Option<Vec<u32>> {
        parse_cpu_list(&self.file("cpumask")?)
    }

    /// What tells one version of a device's PMU from another.
    pub fn identifier(&self) -> Option<String> {
        self.file("identifier")
    }

    /// The names and values of its capabilities, in order.
    pub fn capabilities(&self) -> Vec<(String, String)> {
        let with_value = |name: String| self.file(&format!("caps/{name}")).map(|value| (name, value));
        self.names_in("caps").into_iter().filter_map(with_value).collect()
    }

    /// Its terms, in order of name.
    pub fn formats(&self) -> &[Format] {
        let read = |name: &String| Format::parse(name, &self.file(&format!("format/{name}"))?);
        self.formats.get_or_init(|| self.names_in("format").iter().filter_map(read).collect())
    }

    /// The names of the events that sysfs lists for it, in order.
    pub fn alias_names(&self) -> &[String] {
        let is_alias = |name: &String| !COMPANIONS.iter().any(|end| name.ends_with(end));
        self.aliases.get_or_init(|| self.names_in("events").into_iter().filter(is_alias).collect())
    }

    /// Whether `name` means it: with or without `uncore_`, and with or without the number of its box.
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let is_number = |suffix: &str| {
            let digits = suffix.strip_prefix('_').unwrap_or(suffix);
            // A few hexadecimal letters are more likely a word than an address.
            suffix.is_empty()
                || !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit() || digit == b'_')
                || digits.len() > 2 && suffix.starts_with('_') && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        // HiSilicon's names have two numbers, and tables put a comma for the first: `hisi_sccl,l3c`.
        let after = |own: &str| match name.split_once(',') {
            Some((outer, inner)) => Some(own.strip_prefix(outer)?.split_once('_')?.1.strip_prefix(inner)?.to_owned()),
            None => own.strip_prefix(name.strip_prefix("uncore_").unwrap_or(&name)).map(str::to_owned),
        };
        let is_in_number = |suffix: &str| {
            name.ends_with(|last: char| last.is_ascii_digit())
                && suffix.starts_with(|first: char| first.is_ascii_digit())
        };
        after(&self.short_name().to_ascii_lowercase())
            .is_some_and(|suffix| is_number(&suffix) && !is_in_number(&suffix))
    }

    /// Its name without the number that tells the copies of a device apart.
    pub fn family(&self) -> &str {
        let numbered = self.name.rsplit_once('_').filter(|(_, number)| !self.is_core && number.parse::<u32>().is_ok());
        numbered.map_or(&self.name, |(family, _)| family)
    }

    /// The terms that give an attribute's encoding, such as `event=0x2e,umask=0x41`.
    pub fn terms_of(&self, attr: &Attr) -> String {
        let (mut left, mut terms) = (attr.clone(), Vec::new());
        let words: Vec<_> = WORDS.iter().filter_map(|word| Format::whole_word(word)).collect();
        let mut formats: Vec<_> = self.formats().iter().collect();
        formats.sort_by_key(|format| format.position());
        for format in formats.iter().copied().chain(&words) {
            // Terms that share bits, as the off-core filter and the load latency do, cannot be told apart.
            let is_shared = formats.iter().any(|other| other.name != format.name && other.overlaps(format));
            let value = format.value(&left);
            if value != 0 && (!is_shared || words.contains(format)) {
                terms.push(format!("{}={value:#x}", format.name));
                format.replace(&mut left, 0);
            }
        }
        terms.join(",")
    }

    pub(crate) fn short_name(&self) -> &str {
        self.name.strip_prefix("uncore_").unwrap_or(&self.name)
    }

    pub(crate) fn file(&self, name: &str) -> Option<String> {
        line(&self.folder.as_ref()?.join(name))
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        self.folder.as_ref().map(|own| names(&own.join(folder))).unwrap_or_default()
    }
}

/// All PMUs of a machine.
#[derive(Clone, Debug, Default)]
pub struct Pmus(Vec<Pmu>);

impl Pmus {
    /// Reads the PMUs under a sysfs root, usually `/sys`. A root that lists none gives none.
    pub fn read(sysfs: &Path) -> Self {
        let devices = sysfs.join("bus/event_source/devices");
        let read = |name: String| Pmu::read(name.clone(), devices.join(name));
        let mut pmus: Vec<Pmu> = names(&devices).into_iter().filter_map(read).collect();
        pmus.sort_by_key(|pmu| pmu.kind);
        Self(pmus)
    }

    /// Replaces the cores' PMUs, which belong to another CPU than the one that is stood in.
    pub(crate) fn replace_cores(&mut self, cores: &[Core]) {
        let real = self.0.extract_if(.., |pmu| pmu.is_core).next();
        self.stand_in(cores);
        // An Arm core's type number is whichever the running kernel gave it.
        let is_arm = |pmu: &Pmu| pmu.is_core && pmu.name.starts_with("armv");
        if let Some((real, own)) = real.filter(is_arm).zip(self.0.iter_mut().find(|pmu| is_arm(pmu))) {
            own.kind = real.kind;
        }
    }

    /// Stands in the PMUs that these cores come with and that sysfs lacks.
    pub(crate) fn stand_in(&mut self, cores: &[Core]) {
        let mut kinds = FIRST_STAND_IN..;
        if self.cores().is_empty() {
            for (core, kind) in cores.iter().zip(std::iter::once(Attr::RAW).chain(&mut kinds)) {
                let name = if cores.len() == 1 && core.pmu.starts_with("cpu_") { "cpu" } else { core.pmu };
                self.0.push(Pmu::stand_in(name, kind, true, &core.formats()));
            }
        }
        for ((name, formats), kind) in cores.iter().take(1).flat_map(Core::other_pmus).zip(kinds) {
            if self.named(name).is_none() {
                self.0.push(Pmu::stand_in(name, kind, false, &formats));
            }
        }
    }

    /// Every PMU: those of sysfs by type number, then any that are stood in.
    pub fn all(&self) -> &[Pmu] {
        &self.0
    }

    /// The PMUs that sysfs lists.
    pub fn listed(&self) -> impl Iterator<Item = &Pmu> {
        self.0.iter().filter(|pmu| pmu.is_listed())
    }

    /// The PMU with a name.
    pub fn named(&self, name: &str) -> Option<&Pmu> {
        self.0.iter().find(|pmu| pmu.name.eq_ignore_ascii_case(name))
    }

    /// The PMUs of the cores: one for each kind of core.
    pub fn cores(&self) -> Vec<&Pmu> {
        self.0.iter().filter(|pmu| pmu.is_core).collect()
    }

    /// Whether sysfs lists a core's PMU. Most virtual machines have none.
    pub fn has_counters(&self) -> bool {
        self.listed().any(Pmu::is_core)
    }
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into()).collect();
    names.sort();
    names
}

fn line(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().into())
}
