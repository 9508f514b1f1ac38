//! A made-up machine, and made-up counts on it.

use std::fs;
use std::time::Duration;

use tachy_counters::Conditions;
use tachy_counts::{Counter, Family, Place, Reading, Round, Setup, Tally};
use tachy_events::{Catalogue, Event, Group, Sources};
use tachy_metrics::{Chosen, Evaluator, Library, Machine, Plan, Sharing, Value};
use tempfile::TempDir;

pub const SKYLAKE: &str = "GenuineIntel-6-55-4";
pub const SAPPHIRE_RAPIDS: &str = "GenuineIntel-6-8F-8";
pub const ALDER_LAKE: &str = "GenuineIntel-6-97-2";
pub const ZEN_4: &str = "AuthenticAMD-25-11-1";
/// How long every run takes.
pub const NANOSECONDS: u64 = 2_000_000_000;

pub struct MadeUp {
    folder: TempDir,
    cpuid: String,
}

impl MadeUp {
    /// One core with two threads, and no PMU in sysfs.
    pub fn new(cpuid: &str) -> Self {
        let made_up = Self { folder: TempDir::new().unwrap(), cpuid: cpuid.into() };
        for file in ["online", "present", "cpu0/topology/thread_siblings_list", "cpu1/topology/thread_siblings_list"] {
            made_up.write(&format!("sys/devices/system/cpu/{file}"), "0-1");
        }
        (0..2).for_each(|cpu| {
            made_up.write(&format!("sys/devices/system/cpu/cpu{cpu}/topology/core_siblings_list"), "0-1")
        });
        made_up
    }

    pub fn write(&self, file: &str, text: &str) {
        let path = self.folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn add_pmu(&self, name: &str, files: &[(&str, &str)]) {
        files.iter().for_each(|(file, text)| self.write(&format!("sys/bus/event_source/devices/{name}/{file}"), text));
    }

    pub fn import(&self, list: serde_json::Value) {
        self.write("table/metrics.json", &list.to_string());
        let (root, cpu) = (self.folder.path(), tachy_cpus::CpuId::parse(&self.cpuid).unwrap());
        tachy_tables::import(&root.join("table"), &root.join("store"), Some(&cpu), &|_| Ok(())).unwrap();
    }

    pub fn sources(&self) -> Sources {
        let under = |name| Some(self.folder.path().join(name));
        Sources { sysfs: under("sys"), cpuid: Some(self.cpuid.clone()), tables: under("store") }
    }

    pub fn catalogue(&self) -> Catalogue {
        Catalogue::new(&self.sources()).unwrap()
    }

    pub fn machine(&self) -> Machine {
        Machine { sysfs: Some(self.folder.path().join("sys")), watched_cpus: Vec::new() }
    }

    pub fn plan_with(&self, names: &str, conditions: &Conditions, sharing: Sharing) -> Plan {
        let catalogue = self.catalogue();
        let library = Library::new(&catalogue).unwrap();
        let metrics: Vec<_> = names.split(',').flat_map(|name| library.select(name).unwrap()).collect();
        library.plan(&metrics, &self.machine(), conditions, sharing)
    }

    pub fn plan(&self, names: &str) -> Plan {
        self.plan_with(names, &Conditions::default(), Sharing::Merged)
    }

    /// The values that metrics have if each event counts what `count` says.
    pub fn measure(&self, names: &str, count: impl Fn(&str) -> u64) -> Vec<Value> {
        let plan = self.plan(names);
        assert!(plan.left_out.is_empty(), "{:?}", plan.left_out);
        let stored = Chosen::from_stored(&plan.chosen.to_stored()).unwrap();
        self.evaluate(&plan.groups, stored, &Tally::default(), |name| Reading::whole(count(name), NANOSECONDS))
    }

    pub fn evaluate(
        &self,
        groups: &[Group],
        chosen: Chosen,
        tally: &Tally,
        read: impl Fn(&str) -> Reading,
    ) -> Vec<Value> {
        let setup = setup(groups);
        let reading =
            |(counter, event): (usize, &Counter)| (Place { counter, thread: 0, cpu: None }, read(&event.name));
        let round = Round { readings: setup.counters.iter().enumerate().map(reading).collect(), ..Round::default() };
        let evaluator = Evaluator::new(&setup, self.catalogue().cpu().clone(), chosen, tally.scale);
        evaluator.evaluate(&tally.totals(&setup, &round), Duration::from_nanos(NANOSECONDS))
    }
}

pub fn setup(groups: &[Group]) -> Setup {
    let events: Vec<_> = groups.iter().flat_map(|group| group.events.iter().enumerate()).collect();
    let counter = |(member, event): &(usize, &Event)| {
        let has_copies = events.iter().any(|(_, other)| other.is_copy_of(event) && other.pmu != event.pmu);
        Counter {
            name: event.name_with_pmu(),
            attr: event.attr.clone(),
            unit: event.unit.clone(),
            cgroup: event.cgroup.clone(),
            pmu: event.pmu.clone(),
            family: has_copies.then(|| Family { name: event.family_name(), is_hybrid: event.is_hardware() }),
            tool: event.tool,
            is_member: *member > 0,
            metric_id: event.terms.metric_id.clone(),
            ..Counter::default()
        }
    };
    Setup { counters: events.iter().map(counter).collect(), ..Setup::default() }
}

/// The names of the events, with braces round each group.
pub fn layout(plan: &Plan) -> String {
    let names = |group: &Group| group.events.iter().map(Event::name).collect::<Vec<_>>().join(",");
    plan.groups.iter().map(|group| format!("{{{}}}", names(group))).collect()
}

/// Each value as a table would have it.
pub fn shown(values: &[Value]) -> Vec<String> {
    let number = |value: &Value| value.number.map_or("-".into(), |number| format!("{number:.*}", value.decimals));
    values.iter().map(|value| format!("{} {}", number(value), value.label)).collect()
}
