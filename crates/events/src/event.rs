//! Events and groups, resolved but not yet opened.

use tachy_format::{Attr, AttrFlags};

use crate::{Modifiers, Pmu, Terms, Tracepoint};

/// A generic event names its PMU in the upper half of `config`.
const PMU_TYPE_SHIFT: u32 = 32;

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
    pub(crate) base_name: String,
    /// The modifiers that show in its name, which leaves out its group's.
    pub(crate) letters: String,
    pub(crate) pmu_name: Option<String>,
}

impl Event {
    /// The name as perf prints it: `cycles:u`, or `cpu_core/cycles/u` on one kind of core.
    pub fn name(&self) -> String {
        let Self { base_name, letters, .. } = self;
        match &self.pmu_name {
            Some(pmu) => format!("{pmu}/{base_name}/{letters}"),
            None if letters.is_empty() => base_name.clone(),
            None => format!("{base_name}:{letters}"),
        }
    }

    /// The name without modifiers or a PMU that was added: the same for the copies of a wildcard or a hybrid event.
    pub fn base_name(&self) -> &str {
        &self.base_name
    }

    /// Whether a core's hardware counter counts it.
    pub fn is_hardware(&self) -> bool {
        self.pmu_name.is_some() || matches!(self.attr.kind, Attr::HARDWARE | Attr::HW_CACHE | Attr::RAW)
    }

    /// Limits it to user mode, and adds `u` to its name.
    pub fn limit_to_user_mode(&mut self) {
        self.attr.flags |= AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_HV;
        self.letters.push('u');
    }

    fn on_pmu(&self, pmu: &Pmu) -> Self {
        let mut event = self.clone();
        match self.attr.kind {
            Attr::RAW => event.attr.kind = pmu.kind,
            Attr::HARDWARE | Attr::HW_CACHE => event.attr.config |= u64::from(pmu.kind) << PMU_TYPE_SHIFT,
            _ => return event,
        }
        event.pmu_name = Some(pmu.name.clone());
        event.pmu = Some(pmu.name.clone());
        event
    }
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

impl Group {
    /// A copy for each kind of core, if the group has a hardware event and there are several kinds.
    pub(crate) fn for_each_core(self, cores: &[&Pmu]) -> Vec<Self> {
        if cores.len() < 2 || !self.events.iter().any(Event::is_hardware) {
            return vec![self];
        }
        let copy = |pmu: &&Pmu| Self {
            name: self.name.clone(),
            events: self.events.iter().map(|event| event.on_pmu(pmu)).collect(),
            cpus: pmu.cpus.as_deref().and_then(crate::parse_cpu_list),
            is_weak: self.is_weak,
        };
        cores.iter().map(copy).collect()
    }
}
