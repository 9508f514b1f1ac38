//! A simulated kernel with its sysfs and sysctls, and its users.

use std::fs;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use tachy_events::Sources;
use tachy_format::{Attr, AttrFlags as Flag};
use tachy_kernel::{
    CountPlan, CountRequest, Host, PerfEventOpen, Place, Plan, Request, Sampling, Scope, Subject, Target,
};
use tempfile::TempDir;

use crate::kernel::Kernel;
use crate::rules::{ATOM, IBS, Linux, MSR, Model, SPE};

pub const SYSTEM: Subject = Subject::Cpus(None);
const LOADS: (&str, &str) = ("mem-loads", "event=0xcd,umask=0x1,ldlat=3");
const STORES: (&str, &str) = ("mem-stores", "event=0xcd,umask=0x2");
const SKYLAKE_EVENTS: [(&str, &str); 4] = [
    ("cache-misses", "event=0x2e,umask=0x41"),
    ("branch-instructions", "event=0xc4"),
    LOADS,
    ("mem-stores", "event=0xd0,umask=0x82"),
];
const ATOM_ACCESSES: [(&str, &str); 2] =
    [("mem-loads", "event=0xd0,umask=0x5,ldlat=3"), ("mem-stores", "event=0xd0,umask=0x6")];
const SPE_FORMATS: [(&str, &str); 6] = [
    ("ts_enable", "config:0"),
    ("pa_enable", "config:1"),
    ("jitter", "config:16"),
    ("load_filter", "config:33"),
    ("store_filter", "config:34"),
    ("min_latency", "config2:0-11"),
];
const GOLDEN_COVE_EVENTS: [(&str, &str); 9] = [
    ("cpu-cycles", "event=0x3c"),
    ("instructions", "event=0xc0"),
    ("branch-misses", "event=0xc5"),
    ("slots", "event=0x00,umask=0x4"),
    ("topdown-retiring", "event=0x00,umask=0x80"),
    ("topdown-fe-bound", "event=0x00,umask=0x82"),
    LOADS,
    STORES,
    ("mem-loads-aux", "event=0x03,umask=0x82"),
];

pub struct Machine {
    pub kernel: Kernel,
    root: TempDir,
    cpuid: &'static str,
}

/// A plan, with what was said while making it.
pub struct Sampler {
    pub plan: Plan,
    pub notices: String,
}

impl Sampler {
    pub fn attr(&self) -> &Attr {
        &self.plan.events()[0].attr
    }

    /// Each event's name and precision, but for the dummy.
    pub fn events(&self) -> Vec<(&str, u8)> {
        let asked = self.plan.events().iter().filter(|event| event.event.is_some());
        asked.map(|event| (&event.name[..], event.attr.precise_ip())).collect()
    }
}

impl Machine {
    pub fn new(model: Model) -> Self {
        Self::for_user(model, true)
    }

    pub fn for_user(model: Model, is_privileged: bool) -> Self {
        let cpuid = match model {
            Model::Nehalem => "GenuineIntel-6-1A-5",
            Model::SandyBridge => "GenuineIntel-6-2D-7",
            Model::IceLake => "GenuineIntel-6-6A-6",
            Model::LunarLake => "GenuineIntel-6-BD-1",
            Model::Zen3(_) => "AuthenticAMD-25-1-1",
            Model::Zen5(_) => "AuthenticAMD-26-2-1",
            Model::NeoverseN1 => "0x00000000413fd0c1",
            Model::Skylake | Model::VirtualSkylake => "GenuineIntel-6-55-4",
            Model::SapphireRapids => "GenuineIntel-6-8F-8",
            Model::AlderLake => "GenuineIntel-6-97-2",
            Model::Zen4(_) => "AuthenticAMD-25-11-1",
        };
        let machine = Self { kernel: Kernel::new(model, is_privileged), root: TempDir::new().unwrap(), cpuid };
        machine.write("sys/devices/system/cpu/online", "0-3");
        machine.write("proc/sys/kernel/perf_event_paranoid", "2");
        let core = |name, kind, events: &[(&str, &str)]| {
            machine.add_pmu(
                name,
                kind,
                &[("event", "config:0-7"), ("umask", "config:8-15"), ("ldlat", "config1:0-15")],
                events,
            )
        };
        machine.add_pmu("msr", MSR, &[("event", "config:0-63")], &[("tsc", "event=0x00")]);
        match model {
            Model::SapphireRapids => core("cpu", 4, &GOLDEN_COVE_EVENTS[..]),
            Model::AlderLake | Model::LunarLake => {
                core("cpu_core", 4, &GOLDEN_COVE_EVENTS[..if model == Model::AlderLake { 9 } else { 8 }]);
                core("cpu_atom", ATOM, &[&GOLDEN_COVE_EVENTS[..3], &ATOM_ACCESSES].concat());
                machine.write("sys/bus/event_source/devices/cpu_core/cpus", "0-1");
                machine.write("sys/bus/event_source/devices/cpu_atom/cpus", "2-3");
            }
            Model::Nehalem => core("cpu", 4, &[("mem-loads", "event=0x0b,umask=0x10,ldlat=3")]),
            Model::SandyBridge => core("cpu", 4, &[LOADS, STORES]),
            Model::Skylake | Model::VirtualSkylake | Model::IceLake => {
                core("cpu", 4, &[&GOLDEN_COVE_EVENTS[..3], &SKYLAKE_EVENTS].concat())
            }
            Model::Zen3(linux) | Model::Zen4(linux) | Model::Zen5(linux) => {
                core("cpu", 4, &[]);
                let formats = [
                    (("cnt_ctl", "config:19"), true),
                    (("l3missonly", "config:16"), !matches!(model, Model::Zen3(_))),
                    (("swfilt", "config2:0"), linux == Linux::V7_2),
                    (("ldlat", "config1:0-11"), model == Model::Zen5(Linux::V7_2)),
                ];
                let formats =
                    Vec::from_iter(formats.into_iter().filter_map(|(format, is_there)| is_there.then_some(format)));
                machine.add_pmu("ibs_op", IBS, &formats, &[]);
            }
            Model::NeoverseN1 => {
                machine.add_pmu("arm_spe_0", SPE, &SPE_FORMATS, &[]);
                machine.write("sys/bus/event_source/devices/arm_spe_0/cpumask", "0-3");
                machine.write("sys/bus/event_source/devices/arm_spe_0/caps/min_interval", "1024");
            }
        }
        machine
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }

    fn add_pmu(&self, name: &str, kind: u32, formats: &[(&str, &str)], events: &[(&str, &str)]) {
        let write = |file: &str, text: &str| self.write(&format!("sys/bus/event_source/devices/{name}/{file}"), text);
        write("type", &kind.to_string());
        formats.iter().for_each(|(term, bits)| write(&format!("format/{term}"), bits));
        events.iter().for_each(|(event, terms)| write(&format!("events/{event}"), terms));
    }

    pub fn host(&self) -> Host<'_> {
        let sources =
            Sources { sysfs: Some(self.root.path().join("sys")), cpuid: Some(self.cpuid.into()), tables: None };
        Host::new(&sources, &self.root.path().join("proc"), &self.kernel).unwrap()
    }

    pub fn try_sample(&self, events: &str, subject: Subject, sampling: &Sampling) -> Result<Sampler, String> {
        let (host, target, mut notices) = (self.host(), &Target { subject, ..Target::default() }, String::new());
        let groups = if events.is_empty() { Vec::new() } else { host.catalogue().resolve(events).unwrap() };
        let request =
            Request { groups, default_cgroup: None, sampling, target, delayed: false, cycles_may_fall_back: false };
        let plan = Plan::negotiate(&host, request, &mut |notice| notices += &format!("{notice}\n"));
        Ok(Sampler { plan: plan.map_err(|error| error.to_string())?, notices })
    }

    #[track_caller]
    pub fn sample(&self, events: &str, subject: Subject) -> Sampler {
        self.try_sample(events, subject, &Sampling::default()).unwrap()
    }

    #[track_caller]
    pub fn refusal(&self, events: &str, subject: Subject) -> String {
        self.try_sample(events, subject, &Sampling::default()).err().expect("it opened")
    }

    pub fn count(&self, events: &str) -> Result<(CountPlan, String), String> {
        let (host, mut notices) = (self.host(), String::new());
        let groups = host.catalogue().resolve(events).unwrap();
        let request = CountRequest { groups, target: &Target::default(), delayed: true, only_mode: None };
        let plan = CountPlan::negotiate(&host, request, &mut |notice| notices += &format!("{notice}\n"));
        Ok((plan.map_err(|error| error.to_string())?, notices))
    }

    /// Starts an event on every CPU, for the task or for everything.
    pub fn start(&self, attr: &Attr, scope: Scope<'_>) -> Vec<OwnedFd> {
        let attr = Attr { flags: attr.flags - Flag::DISABLED, ..attr.clone() };
        (0..4).map(|cpu| self.kernel.open(&attr, Place { scope, cpu: Some(cpu), leader: None }).unwrap()).collect()
    }

    /// Lets the task run for 10 ms on each CPU, and gives the milliseconds that each user had a counter, on all CPUs.
    pub fn run<const N: usize>(&self, users: [&[OwnedFd]; N]) -> [u64; N] {
        let running = |user: &[OwnedFd]| user.iter().map(|fd| self.kernel.times(fd.as_fd()).1).sum::<u64>();
        let before = users.map(running);
        (0..4).for_each(|cpu| self.kernel.keep_busy(Some(cpu), Duration::from_millis(10)));
        std::array::from_fn(|user| (running(users[user]) - before[user]) / 1_000_000)
    }
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} is not all in: {text}");
}
