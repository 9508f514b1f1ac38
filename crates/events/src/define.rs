//! What an event comes to on the hardware, and what it counts.

use tachy_cpus::{Aspect, Code, Core, Cpu, Definition, GENERIC_EVENTS, SOFTWARE_EVENTS, Vendor, cache_event};
use tachy_format::Attr;
use tachy_tables::TableEvent;

use crate::event::PMU_TYPE_SHIFT;
use crate::{Alias, Catalogue, Event, Origin, Pmu, generic};

/// Arm's common events, which sysfs lists if and only if the core has them.
const ARM_COMMON: std::ops::Range<u64> = 0x1..0x40;

/// The kernels whose codes the built-in data has.
const OLD_KERNEL: (u32, u32) = (6, 1);
const USUAL_KERNEL: (u32, u32) = (6, 12);

/// What a core's counter is programmed with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    /// The raw code.
    pub code: Code,
    /// Where that is known from.
    pub origin: Origin,
}

impl Catalogue {
    /// The kind of core that counts an event, if one does.
    pub fn core_of(&self, event: &Event) -> Option<&Core> {
        match &event.pmu {
            Some(pmu) => self.cpu().core(pmu),
            None => self.cpu().cores().first().filter(|_| event.is_hardware()),
        }
    }

    /// The event that a recording has under a name, counted by the PMU that the recording gives for its type.
    pub fn recorded_event(&self, name: &str, attr: &Attr, pmu: Option<&str>) -> Event {
        let is_same = |event: &Event| {
            let mask = if generic_name(attr).is_some() { u32::MAX.into() } else { u64::MAX };
            (event.attr.config ^ attr.config) & mask == 0
                && generic_name(&event.attr) == generic_name(attr)
                && (pmu.is_none() || event.pmu.as_deref() == pmu || self.pmus().cores().len() == 1 && event.is_core)
        };
        let known = self.resolve(name).into_iter().flatten().flat_map(|group| group.events).find(is_same);
        let mut event = known.unwrap_or_else(|| Event {
            pmu: pmu.map(Into::into),
            is_core: pmu.is_some_and(|pmu| self.cpu().core(pmu).is_some()),
            alias: name.split('/').nth(1).filter(|alias| !alias.contains(['=', ','])).map(Into::into),
            ..Event::default()
        });
        (event.attr, event.origin, event.is_renamed) = (attr.clone(), Origin::Recording, true);
        (event.base_name, event.letters) = (name.into(), String::new());
        event
    }

    /// The code of a core's event. For a generic one the kernel's own map wins, where sysfs shows it.
    pub fn encoding(&self, event: &Event) -> Option<Encoding> {
        let core = self.core_of(event)?;
        let Some(name) = generic_name(&event.attr) else {
            let code = Code { config: event.attr.config, config1: event.attr.config1 };
            return Some(Encoding { code, origin: event.origin });
        };
        if let Some(code) = event.recorded_code {
            return Some(Encoding { code, origin: Origin::Recording });
        }
        if let Some(code) = self.has_old_kernel().then(|| core.code_in_linux_6_1(&name)).flatten() {
            return code.map(|code| Encoding { code, origin: Origin::BuiltIn });
        }
        let mut choices = core.choices(&name).into_iter().filter_map(|mapping| mapping.code);
        let built_in = |code| Encoding { code, origin: Origin::BuiltIn };
        match self.pmu_with_list(event) {
            Some(pmu) if core.vendor == Vendor::Arm => {
                choices.find(|code| self.arm_has(pmu, code.config)).map(built_in)
            }
            Some(pmu) if event.attr.kind == Attr::HARDWARE => {
                let mut names = generic::aliases_of(&name).into_iter().chain([name]);
                let code = names.find_map(|name| self.code_in_sysfs(pmu, &name))?;
                Some(Encoding { code, origin: Origin::Sysfs })
            }
            _ => choices.next().map(built_in),
        }
    }

    /// Whether it is for a recording whose kernel is taken to have the codes of Linux 6.1, not those of 6.12.
    pub fn has_old_kernel(&self) -> bool {
        self.recorded_kernel.is_some_and(|release| release <= OLD_KERNEL)
    }

    /// Why a built-in event is not to be opened here: the kernel would take its code, and count nothing.
    pub fn absence(&self, event: &Event) -> Option<String> {
        let (pmu, core) =
            (self.pmu_with_list(event).filter(|_| event.origin == Origin::BuiltIn)?, self.core_of(event)?);
        let is_absent = match core.vendor {
            Vendor::Arm => !self.arm_has(pmu, event.attr.config),
            // Event 0 is the kernel's name for a fixed counter, and it lists those that it knows.
            Vendor::Intel => event.attr.config & 0xff == 0,
            Vendor::Amd | Vendor::Other => false,
        };
        is_absent.then(|| format!("the kernel does not list it for {}, as it would if it could count it", pmu.name))
    }

    /// The names that count the same as an event does, on its core.
    pub fn synonyms(&self, event: &Event) -> Vec<String> {
        let known = self.encoding(event).and_then(|encoding| self.core_of(event)?.identify(encoding.code));
        let mut names = known.map(|(_, names)| names).unwrap_or_default();
        // These were matched by their usual codes.
        let is_recoded = |name: &String| self.core_of(event).is_some_and(|core| core.code_in_linux_6_1(name).is_some());
        names.retain(|name| !(self.has_old_kernel() && is_recoded(name)));
        names.extend(self.imported_with_code(event).into_iter().map(|imported| imported.name));
        names
    }

    /// What an event counts; `None` if nothing is known but its encoding.
    pub fn define(&self, event: &Event) -> Option<Definition> {
        let mut definition = self.define_by_code(event);
        if let Some(summary) = &event.recorded_summary {
            definition.get_or_insert_default().summary = summary.clone();
        }
        definition.iter_mut().for_each(|definition| definition.traps.extend(self.doubt_of_kernel(event)));
        definition
    }

    /// A warning for a recording whose kernel lies between two that gave a name different codes.
    fn doubt_of_kernel(&self, event: &Event) -> Option<String> {
        let (major, minor) = self.recorded_kernel.filter(|release| OLD_KERNEL < *release && *release < USUAL_KERNEL)?;
        self.core_of(event).filter(|_| event.recorded_code.is_none())?.code_in_linux_6_1(&event.generic_name()?)?;
        Some(format!(
            "Its code changed between Linux 6.1 and 6.12, so the recording's {major}.{minor} may have either."
        ))
    }

    fn define_by_code(&self, event: &Event) -> Option<Definition> {
        if let Some((name, _)) = generic::TOOLS.iter().find(|(_, tool)| event.tool == Some(*tool)) {
            return Definition::common(name);
        }
        match event.attr.kind {
            Attr::SOFTWARE => Definition::common(SOFTWARE_EVENTS.get(usize::try_from(event.attr.config).ok()?)?),
            Attr::TRACEPOINT => {
                let common = Definition::common("tracepoint")?;
                let own =
                    self.tracefs.as_ref().zip(event.tracepoint.as_ref()).map(|(tracefs, point)| tracefs.summary(point));
                Some(Definition { summary: own.unwrap_or(common.summary), ..common })
            }
            Attr::BREAKPOINT => Definition::common("watchpoint"),
            Attr::HARDWARE | Attr::HW_CACHE => self.define_generic(event),
            _ => self.define_coded(event),
        }
    }

    fn define_generic(&self, event: &Event) -> Option<Definition> {
        let (name, unknown) = (generic_name(&event.attr)?, Cpu::default());
        let core = self.core_of(event).unwrap_or(&unknown.cores()[0]);
        let usual = core.event(&name)?;
        let Some(Encoding { code, .. }) = self.encoding(event) else {
            let summary = format!("Nothing here: this kernel lists no such event for {}", core.name);
            let detail = Some(format!("Where it has one: {}.", usual.definition.summary));
            return Some(usual.code.map_or(usual.definition, |_| Definition {
                summary,
                detail,
                ..Definition::default()
            }));
        };
        let with_code = |core: &Core| core.choices(&name).into_iter().find(|mapping| mapping.code == Some(code));
        let own = with_code(core).map(|mapping| mapping.definition);
        Some(own.or_else(|| Some(core.identify(code)?.0)).unwrap_or_else(|| {
            // An older kernel gives a new core the codes of its forerunner.
            let kin = Cpu::every_core().into_iter().filter(|other| other.vendor == core.vendor && other.is_known);
            let borrowed = kin.into_iter().find_map(|other| Some((with_code(&other)?.definition, other.name)));
            let Some((mut definition, kin)) = borrowed else {
                let summary =
                    format!("Event {:#x}, which this kernel uses for {name}; its meaning is not known", code.config);
                return Definition { summary, ..Definition::default() };
            };
            definition
                .traps
                .push(format!("This is what the code counts on {kin}. It is not documented for {}.", core.name));
            definition
        }))
    }

    fn define_coded(&self, event: &Event) -> Option<Definition> {
        let alias = event.alias.as_deref().filter(|_| !event.is_altered);
        let pmu = event.pmu.as_deref().and_then(|name| self.pmus().named(name));
        let named = pmu.zip(alias);
        let addition = || {
            let (pmu, alias) = named?;
            let addition = self.additions(pmu).into_iter().find(|addition| addition.name == alias)?;
            Some(addition.definition())
        };
        let identified = || Some(self.core_of(event)?.identify(self.encoding(event)?.code)?.0);
        let kind = event.pmu.as_deref().map(|name| name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_'));
        let common = |alias: &str| Definition::common(&format!("{}/{alias}", kind?));
        let imported = || named.and_then(|(pmu, alias)| self.imported(pmu, alias)).map(vendors_definition);
        if event.origin == Origin::Imported && alias.is_some() {
            return imported();
        }
        let by_code = || self.imported_with_code(event).into_iter().next().map(vendors_definition);
        addition()
            .or_else(|| common(alias?))
            .or_else(identified)
            .or_else(imported)
            .or_else(by_code)
            .or_else(|| common(""))
    }

    /// For an event that has only a code, the imported ones that have the same; those still advised come first.
    fn imported_with_code(&self, event: &Event) -> Vec<TableEvent> {
        let is_nameless = matches!(event.origin, Origin::Written | Origin::Recording) && event.generic_name().is_none();
        let Some(pmu) = event.pmu.as_ref().filter(|_| is_nameless) else { return Vec::new() };
        let words = |attr: &Attr| (attr.config, attr.config1, attr.config2);
        let is_same = |alias: &Alias<'_>| {
            alias.pmu.name == *pmu && self.event_of(alias).is_ok_and(|named| words(&named.attr) == words(&event.attr))
        };
        let aliases = self.aliases().unwrap_or_default().into_iter().filter(|alias| alias.imported.is_some());
        let mut found: Vec<_> = aliases.filter(is_same).filter_map(|alias| alias.imported).collect();
        found.sort_by_key(|imported| imported.is_deprecated);
        found
    }

    /// The event's PMU, if sysfs lists events for it.
    fn pmu_with_list(&self, event: &Event) -> Option<&Pmu> {
        self.pmus().named(event.pmu.as_deref()?).filter(|pmu| !pmu.alias_names().is_empty())
    }

    fn code_in_sysfs(&self, pmu: &Pmu, name: &str) -> Option<Code> {
        let attr = self.event_of(&Alias::in_sysfs(pmu, name)?).ok()?.attr;
        Some(Code { config: attr.config, config1: attr.config1 })
    }

    fn arm_has(&self, pmu: &Pmu, config: u64) -> bool {
        let is_listed = |name: &String| self.code_in_sysfs(pmu, name).is_some_and(|code| code.config == config);
        !ARM_COMMON.contains(&config) || pmu.alias_names().iter().any(is_listed)
    }
}

impl Event {
    /// The usual name of the generic or cache event that it is.
    pub fn generic_name(&self) -> Option<String> {
        generic_name(&self.attr)
    }
}

fn generic_name(attr: &Attr) -> Option<String> {
    match attr.kind {
        Attr::HARDWARE => {
            GENERIC_EVENTS.get((attr.config % (1 << PMU_TYPE_SHIFT)) as usize).map(|name| name.to_string())
        }
        Attr::HW_CACHE => cache_event(attr.config),
        _ => None,
    }
}

impl Alias<'_> {
    /// The vendor's definition, if it came from a table.
    pub fn imported_definition(&self) -> Option<Definition> {
        self.imported.clone().map(vendors_definition)
    }
}

fn vendors_definition(event: TableEvent) -> Definition {
    let stage = event.is_speculative.map(|is| if is { "speculative work is counted too" } else { "retired work only" });
    let traps = [
        event.errata.map(|errata| format!("The vendor lists hardware errata that affect it: {errata}.")),
        event.is_deprecated.then(|| "The vendor has deprecated it.".into()),
    ];
    let summary = if event.summary.is_empty() { "The vendor's table does not describe it" } else { &event.summary };
    Definition {
        summary: summary.trim_end_matches('.').into(),
        detail: event.description,
        aspects: stage.map(|stage| (Aspect::Stage, stage.into())).into_iter().collect(),
        traps: traps.into_iter().flatten().collect(),
    }
}
