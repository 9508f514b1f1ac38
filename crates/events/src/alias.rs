//! Events that a PMU has by name. The kernel's own list wins, then imported tables, then the built-in data.

use std::collections::HashSet;

use tachy_cpus::Addition;
use tachy_tables::TableEvent;

use crate::{Catalogue, Error, Pmu, Unit};

/// Where an encoding came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// The kernel's interface, which is the same everywhere.
    #[default]
    Interface,
    /// The user wrote it out.
    Written,
    /// tachy's data on the CPU.
    BuiltIn,
    /// The running kernel's list.
    Sysfs,
    /// An imported table.
    Imported,
    /// tracefs.
    Tracefs,
    /// A recording.
    Recording,
}

/// A name for some of a PMU's terms.
#[derive(Clone, Debug)]
pub struct Alias<'a> {
    /// Its name.
    pub name: String,
    /// The PMU that counts it.
    pub pmu: &'a Pmu,
    /// Such as `event=0xcd,umask=0x1,ldlat=3`.
    pub terms: String,
    /// Where those came from.
    pub origin: Origin,
    /// How its count is to be read.
    pub unit: Unit,
    /// What an imported table says of it.
    pub imported: Option<TableEvent>,
}

impl<'a> Alias<'a> {
    pub(crate) fn in_sysfs(pmu: &'a Pmu, name: &str) -> Option<Self> {
        let name = pmu.alias_names().iter().find(|own| own.eq_ignore_ascii_case(name))?;
        let file = |end: &str| pmu.file(&format!("events/{name}{end}"));
        let unit = Unit {
            name: file(".unit").unwrap_or_default(),
            scale: file(".scale").and_then(|scale| scale.parse().ok()),
            per_package: file(".per-pkg").is_some(),
            snapshot: file(".snapshot").is_some(),
        };
        Some(Self { name: name.clone(), pmu, terms: file("")?, origin: Origin::Sysfs, unit, imported: None })
    }

    fn in_table(pmu: &'a Pmu, event: &TableEvent) -> Option<Self> {
        let is_own = event.pmu.as_ref().map_or(pmu.is_core(), |name| pmu.answers_to(name));
        if !is_own || !event.suits(|| pmu.identifier()) {
            return None;
        }
        let text = event.scale_unit.as_deref().unwrap_or_default();
        let split = |at| Some((text.get(..at)?.parse().ok()?, &text[at..]));
        let (scale, name) = (1..=text.len()).rev().find_map(split).unzip();
        let unit = Unit { name: name.unwrap_or(text).into(), scale, per_package: event.per_package, snapshot: false };
        let (name, terms) = (event.name.clone(), event.terms.clone());
        Some(Self { name, pmu, terms, origin: Origin::Imported, unit, imported: Some(event.clone()) })
    }

    fn built_in(pmu: &'a Pmu, addition: &Addition<'_>) -> Self {
        let unit = Unit { scale: addition.scale, ..Unit::default() };
        let (name, terms) = (addition.name.into(), addition.terms.into());
        Self { name, pmu, terms, origin: Origin::BuiltIn, unit, imported: None }
    }
}

impl Catalogue {
    /// Every named event of every PMU, but for the generic ones.
    pub fn aliases(&self) -> Result<Vec<Alias<'_>>, Error> {
        let imported = self.tables()?.events()?;
        let mut all = Vec::new();
        for pmu in self.pmus().all() {
            let in_sysfs = pmu.alias_names().iter().filter_map(|name| Alias::in_sysfs(pmu, name));
            let in_tables = imported.iter().filter_map(|event| Alias::in_table(pmu, event));
            let built_in = self.additions(pmu).into_iter().map(|addition| Alias::built_in(pmu, &addition));
            let mut seen = HashSet::new();
            all.extend(
                in_sysfs.chain(in_tables).chain(built_in).filter(|alias| seen.insert(alias.name.to_lowercase())),
            );
        }
        Ok(all)
    }

    /// The alias with a name on each of these PMUs that has it.
    pub(crate) fn aliases_named<'a>(&'a self, pmus: &[&'a Pmu], name: &str) -> Result<Vec<Alias<'a>>, Error> {
        let in_sysfs: Vec<_> = pmus.iter().map(|pmu| Alias::in_sysfs(pmu, name)).collect();
        let imported =
            if in_sysfs.iter().all(Option::is_some) { Vec::new() } else { self.tables()?.events_named(name)? };
        let best = |(pmu, in_sysfs): (&&'a Pmu, Option<Alias<'a>>)| {
            let built_in = || self.additions(pmu).into_iter().find(|addition| addition.name.eq_ignore_ascii_case(name));
            in_sysfs
                .or_else(|| imported.iter().find_map(|event| Alias::in_table(pmu, event)))
                .or_else(|| Some(Alias::built_in(pmu, &built_in()?)))
        };
        Ok(pmus.iter().zip(in_sysfs).filter_map(best).collect())
    }

    /// What an imported table says of a PMU's event, even if sysfs gives its encoding.
    pub(crate) fn imported(&self, pmu: &Pmu, name: &str) -> Option<TableEvent> {
        self.tables().ok()?.events_named(name).ok()?.iter().find_map(|event| Alias::in_table(pmu, event)?.imported)
    }

    pub(crate) fn additions(&self, pmu: &Pmu) -> Vec<Addition<'_>> {
        let (core, other) = match self.cpu().core(&pmu.name) {
            Some(core) => (core, None),
            None if self.cpu().cores()[0].has_other_pmu(&pmu.name) => (&self.cpu().cores()[0], Some(&pmu.name[..])),
            None => return Vec::new(),
        };
        core.additions().into_iter().filter(|addition| addition.pmu == other).collect()
    }
}
