//! Events and groups, resolved but not yet opened.

use tachy_cpus::Code;
use tachy_format::{Attr, AttrFlags};

use crate::{Modifiers, Origin, Pmu, Terms, Tracepoint};

/// A generic event names its PMU in the upper half of `config`.
pub(crate) const PMU_TYPE_SHIFT: u32 = 32;

/// A figure that the measuring program works out, rather than the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// `duration_time`: the time that passed.
    Duration,
    /// `user_time`: CPU time in user mode.
    UserTime,
    /// `system_time`: CPU time in the kernel.
    SystemTime,
}

/// How an event's count is to be read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unit {
    /// What a scaled count is in, such as `Joules`; empty for a plain number.
    pub name: String,
    /// What a count is multiplied by.
    pub scale: Option<f64>,
    /// Every CPU of a package reads the same counter.
    pub per_package: bool,
    /// A reading is a level, not a running total.
    pub snapshot: bool,
}

/// An event that the user named.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    /// Its encoding and what its modifiers set; nothing about sampling.
    pub attr: Attr,
    /// Its modifiers.
    pub modifiers: Modifiers,
    /// The tracepoint that it is.
    pub tracepoint: Option<Tracepoint>,
    /// The cgroup that it is limited to.
    pub cgroup: Option<String>,
    /// The kernel's filter on a tracepoint's fields.
    pub filter: Option<String>,
    /// The settings that it makes for itself.
    pub terms: Terms,
    /// The PMU that counts it, where sysfs or the built-in data has one.
    pub pmu: Option<String>,
    /// What it is, if the kernel does not count it.
    pub tool: Option<Tool>,
    /// How its count is to be read.
    pub unit: Unit,
    /// The counters that an imported table allows it, as written there: `0,1,2,3` or `Fixed counter 1`.
    pub counters: Option<String>,
    /// The same for precise sampling.
    pub precise_counters: Option<String>,
    /// For a recording's generic event, the code that the recording's kernel used.
    pub recorded_code: Option<Code>,
    /// For a recording's event, what the recording says that it counts.
    pub recorded_summary: Option<String>,
    pub(crate) base_name: String,
    /// The modifiers that show in its name, which leaves out its group's.
    pub(crate) letters: String,
    /// It is one kind of core's copy, so its name shows the PMU.
    pub(crate) shows_pmu: bool,
    /// `name=` gave its name.
    pub(crate) is_renamed: bool,
    /// The alias that its encoding started from.
    pub(crate) alias: Option<String>,
    /// That alias's terms.
    pub(crate) alias_terms: Option<String>,
    /// A term changed the alias's code.
    pub(crate) is_altered: bool,
    pub(crate) origin: Origin,
    pub(crate) is_core: bool,
    pub(crate) is_uncore: bool,
    pub(crate) was_regrouped: bool,
}

impl Event {
    /// The name as perf prints it: `cycles:u`, or `cpu_core/cycles/u` on one kind of core.
    pub fn name(&self) -> String {
        let Self { base_name, letters, .. } = self;
        match (self.pmu.as_ref().filter(|_| self.shows_pmu && !self.is_renamed), base_name.split_once('/')) {
            (Some(pmu), None) => format!("{pmu}/{base_name}/{letters}"),
            (Some(pmu), Some((head, terms))) if head.eq_ignore_ascii_case("cpu") || head.starts_with("cpu_") => {
                format!("{pmu}/{terms}{letters}")
            }
            (Some(pmu), Some((name, "/"))) => format!("{pmu}/{name}/{letters}"),
            (Some(pmu), Some((name, terms))) => format!("{pmu}/{name},{terms}{letters}"),
            (None, _) if letters.is_empty() || base_name.ends_with('/') => format!("{base_name}{letters}"),
            (None, _) => format!("{base_name}:{letters}"),
        }
    }

    /// A name that tells the copies of a wildcard apart: `uncore_imc_0/cas_count_read/`, `clockticks [uncore_imc_0]`.
    pub fn name_with_pmu(&self) -> String {
        let name = self.name();
        let is_copy = !self.is_core && !self.is_renamed && self.attr.has_dynamic_kind();
        match (self.pmu.as_ref().filter(|_| is_copy), name.split_once('/')) {
            (Some(pmu), Some((head, terms)))
                if !self.alias.as_ref().is_some_and(|alias| alias.eq_ignore_ascii_case(head)) =>
            {
                format!("{pmu}/{terms}")
            }
            (Some(pmu), _) => format!("{name} [{pmu}]"),
            (None, _) => name,
        }
    }

    /// The name without modifiers or a PMU that was added: the same for the copies of a wildcard or a hybrid event.
    pub fn base_name(&self) -> &str {
        &self.base_name
    }

    /// The name of the sum of its copies.
    pub fn family_name(&self) -> String {
        Self { shows_pmu: false, ..self.clone() }.name()
    }

    /// Whether the same text gave both.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        (&self.base_name, &self.letters) == (&other.base_name, &other.letters)
    }

    /// The `cpu-clock` timer, with this event's modifiers and terms.
    pub fn as_timer(&self) -> Self {
        let attr = Attr { kind: Attr::SOFTWARE, config: 0, ..self.attr.clone() };
        Self { attr, base_name: "cpu-clock".into(), pmu: None, is_core: false, alias: None, ..self.clone() }
    }

    /// The PMU's name for it, if it was named by one.
    pub fn alias(&self) -> Option<&str> {
        self.alias.as_deref()
    }

    /// The terms that its alias stands for, if the user's own changed none of them.
    pub fn alias_terms(&self) -> Option<&str> {
        self.alias_terms.as_deref().filter(|_| self.origin != Origin::Written)
    }

    /// Where its attribute came from.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// Whether a core's hardware counter counts it.
    pub fn is_hardware(&self) -> bool {
        self.is_core || matches!(self.attr.kind, Attr::HARDWARE | Attr::HW_CACHE | Attr::RAW)
    }

    /// Whether its PMU serves a package or a device, so that it counts only system-wide, on [`Group::cpus`].
    pub fn is_uncore(&self) -> bool {
        self.is_uncore
    }

    /// Whether it was written in a group with events of another PMU, and so was parted from them.
    pub fn was_regrouped(&self) -> bool {
        self.was_regrouped
    }

    /// Limits it to user mode, and adds `u` to its name.
    pub fn limit_to_user_mode(&mut self) {
        self.attr.flags |= AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_HV;
        self.letters.push('u');
    }

    pub(crate) fn new(kind: u32, config: u64, origin: Origin) -> Self {
        Self { attr: Attr { kind, config, ..Attr::default() }, origin, ..Self::default() }
    }

    /// Notes which PMU counts it.
    pub(crate) fn counted_by(mut self, pmu: Option<&Pmu>) -> Self {
        self.pmu = pmu.map(|pmu| pmu.name.clone());
        self.is_core = pmu.is_some_and(Pmu::is_core);
        self.is_uncore = pmu.is_some_and(|pmu| !pmu.is_core() && pmu.cpumask().is_some() && !is_tracer(&pmu.name));
        self
    }
}

/// These have a `cpumask`, and yet follow tasks and may join any group.
fn is_tracer(pmu: &str) -> bool {
    pmu.starts_with("arm_spe") || pmu == "cs_etm"
}

/// Events that are on the counters together or not at all. A lone event is a group of one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    /// The name before its braces.
    pub name: Option<String>,
    /// The leader, then the other members.
    pub events: Vec<Event>,
    /// The only CPUs that can count it.
    pub cpus: Option<Vec<u32>>,
    /// `:W`: it may be split if it does not fit.
    pub is_weak: bool,
}
