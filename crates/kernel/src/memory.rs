//! Choosing the events that sample loads and stores on this machine.

use std::fmt;

use tachy_events::Pmu;
use tachy_format::{Operation, SampleType as Field};

use crate::diagnosis::Obstacle;
use crate::opening::Opener;
use crate::{Error, Host, Plan, Request, Sampling, Target};

/// perf's threshold in cycles, which leaves out most loads that hit L1 or L2.
const USUAL_MIN_LATENCY: u32 = 30;
/// IBS takes a threshold of 1 to 16 steps of this many cycles.
const IBS_LATENCY_STEP: u32 = 128;
const SMALL_CORES_LOADS: u64 = 0x5d0;
const BOTH: Operation = Operation::LOAD.union(Operation::STORE);

/// Hardware that says where an access went and how long it took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mechanism {
    /// Intel's precise event-based sampling.
    Pebs,
    /// AMD's instruction-based sampling.
    Ibs,
    /// Arm's statistical profiling extension.
    Spe,
}

impl fmt::Display for Mechanism {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Pebs => "PEBS",
            Self::Ibs => "IBS",
            Self::Spe => "SPE",
        })
    }
}

/// Which accesses to sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryRequest {
    /// Loads, stores or both; `None` is all that the hardware offers.
    pub operations: Option<Operation>,
    /// Only loads that take this many cycles; `None` is the mechanism's usual threshold.
    pub min_latency: Option<u32>,
    /// Only accesses that miss L3.
    pub l3_misses_only: bool,
}

/// The hardware that this user can sample a target's accesses with.
#[derive(Clone, Debug)]
pub struct MemorySampling<'a> {
    /// Its kind.
    pub mechanism: Mechanism,
    pmus: Vec<&'a Pmu>,
    cores: Vec<&'a Pmu>,
}

impl<'a> MemorySampling<'a> {
    /// Finds the hardware and tries it out. The inner error says why there is none to use; the outer, why the target
    /// cannot be sampled in any way.
    pub fn find(host: &'a Host<'a>, target: &Target) -> Result<Result<Self, Error>, Error> {
        let opener = Opener::new(host)?;
        host.cpus_of(target)?;
        if target.is_cpu_wide() {
            opener.support.require_whole_cpus()?;
        }
        let listed = |mechanism, is_it: fn(&Pmu) -> bool| {
            let pmus: Vec<_> = host.pmus().listed().filter(|pmu| is_it(pmu)).collect();
            (!pmus.is_empty()).then(|| Self { mechanism, pmus, cores: host.pmus().cores() })
        };
        let found = listed(Mechanism::Ibs, |pmu| pmu.name == "ibs_op")
            .or_else(|| listed(Mechanism::Spe, |pmu| pmu.name.starts_with("arm_spe")))
            .or_else(|| listed(Mechanism::Pebs, |pmu| has_event(pmu, "mem-loads") && has_term(pmu, "ldlat")));
        Ok(found.ok_or_else(|| absence(host).to("sample memory")).and_then(|found| found.tried(host, target)))
    }

    /// Has samples carry all that reports of memory use, as far as it is allowed.
    pub fn add_fields(sampling: &mut Sampling) {
        sampling.fields |= Field::ADDR | Field::DATA_SRC | Field::WEIGHT | Field::CPU;
        sampling.welcome_fields |= Field::PHYS_ADDR | Field::DATA_PAGE_SIZE;
    }

    /// The accesses that it can sample.
    pub fn operations(&self) -> Operation {
        let lacks_stores =
            self.mechanism == Mechanism::Pebs && !self.pmus.iter().any(|pmu| has_event(pmu, "mem-stores"));
        if lacks_stores { Operation::LOAD } else { BOTH }
    }

    /// The cores' PMUs that cannot sample accesses though others can.
    pub fn cores_left_out(&self) -> Vec<&str> {
        let lacks =
            |core: &&&Pmu| self.mechanism == Mechanism::Pebs && self.pmus.iter().all(|pmu| pmu.kind != core.kind);
        self.cores.iter().filter(lacks).map(|core| &core.name[..]).collect()
    }

    /// The events for a request on a target, as `-e` takes them. Their names give any threshold.
    pub fn events(&self, host: &Host<'_>, request: MemoryRequest, target: &Target) -> Result<Vec<String>, Error> {
        let operations = request.operations.unwrap_or(self.operations());
        if !self.operations().contains(operations) {
            return Err(Error::refused("sample stores", "this CPU samples only loads", "use -t load, or --software"));
        }
        if request.min_latency.is_some() && !operations.contains(Operation::LOAD) {
            return Err(Error::refused("set a latency threshold", "it applies only to loads", "leave out --ldlat"));
        }
        if request.l3_misses_only && !self.pmus.iter().all(|pmu| has_term(pmu, "l3missonly")) {
            let cause = "that needs IBS on Zen 4 or later";
            return Err(Error::refused("sample only L3 misses", cause, "leave out --l3missonly"));
        }
        let (watched, mut events) = (host.cpus_of(target)?, Vec::new());
        let is_watched = |pmu: &&&Pmu| {
            let own = host.catalogue.cpus_of(pmu);
            own.is_none_or(|own| own.iter().any(|cpu| watched.contains(cpu)))
        };
        for pmu in self.pmus.iter().filter(is_watched) {
            match self.mechanism {
                Mechanism::Pebs => events.extend(pebs_events(host, pmu, operations, request)?),
                Mechanism::Ibs => events.push(ibs_event(pmu, operations, request)?),
                Mechanism::Spe => events.push(spe_event(pmu, operations, request)?),
            }
        }
        if events.is_empty() {
            let cause = format!("none of the CPUs that are watched has {} for that", self.mechanism);
            return Err(Error::refused("sample memory", cause, "`tachy list --pmus` shows which do"));
        }
        Ok(events)
    }

    fn tried(self, host: &Host<'_>, target: &Target) -> Result<Self, Error> {
        let groups = host.catalogue.resolve(&self.events(host, MemoryRequest::default(), target)?.join(","))?;
        let sampling = &mut Sampling::default();
        Self::add_fields(sampling);
        let request =
            Request { groups, default_cgroup: None, sampling, target, delayed: false, cycles_may_fall_back: false };
        let plan = Plan::negotiate(host, request, &mut |_| ())?;
        // A guest lists these events and counts them even if its host offers no PEBS, and then they have no addresses.
        if self.mechanism == Mechanism::Pebs && plan.events().iter().all(|event| event.attr.precise_ip() == 0) {
            let fix = "use a machine that is not virtual, or a hypervisor that passes PEBS through";
            return Err(Error::refused("sample memory", "the kernel has no precise sampling (PEBS) here", fix));
        }
        Ok(self)
    }
}

fn has_event(pmu: &Pmu, name: &str) -> bool {
    pmu.alias_names().iter().any(|alias| alias == name)
}

fn has_term(pmu: &Pmu, name: &str) -> bool {
    pmu.formats().iter().any(|format| format.name == name)
}

fn absence(host: &Host<'_>) -> Obstacle {
    if !host.pmus().has_counters() {
        return host.without_counters();
    }
    Obstacle::new(
        "the kernel offers none of PEBS load latency, IBS and SPE here",
        "most hypervisors hide them; on Arm, SPE needs the arm_spe_pmu module, and on some cores kpti=off",
    )
}

fn threshold(request: MemoryRequest, most: u32) -> Result<u32, Error> {
    match request.min_latency.unwrap_or(USUAL_MIN_LATENCY) {
        cycles if cycles <= most => Ok(cycles),
        cycles => {
            let cause = format!("this CPU's is at most {most} cycles");
            Err(Error::refused(format!("set a latency threshold of {cycles}"), cause, "lower --ldlat"))
        }
    }
}

fn pebs_events(
    host: &Host<'_>,
    pmu: &Pmu,
    operations: Operation,
    request: MemoryRequest,
) -> Result<Vec<String>, Error> {
    let (name, mut events) = (&pmu.name, Vec::new());
    if operations.contains(Operation::LOAD) {
        // On small cores the best precision needs the first counter, which the stores take.
        let groups = host.catalogue.resolve(&format!("{name}/mem-loads/"))?;
        let is_small =
            groups.iter().flat_map(|group| &group.events).any(|event| event.attr.config == SMALL_CORES_LOADS);
        let precision = if is_small && operations == BOTH { "pp" } else { "P" };
        let loads = format!("{name}/mem-loads,ldlat={}/{precision}", threshold(request, u16::MAX.into())?);
        events.push(if has_event(pmu, "mem-loads-aux") { format!("{{{name}/mem-loads-aux/,{loads}}}") } else { loads });
    }
    if operations.contains(Operation::STORE) && has_event(pmu, "mem-stores") {
        events.push(format!("{name}/mem-stores/P"));
    }
    Ok(events)
}

fn ibs_event(pmu: &Pmu, operations: Operation, request: MemoryRequest) -> Result<String, Error> {
    let mut terms = Vec::from_iter(request.l3_misses_only.then(|| "l3missonly=1".to_string()));
    let action = "set a latency threshold";
    match request.min_latency.filter(|cycles| *cycles > 0) {
        Some(_) if !has_term(pmu, "ldlat") => {
            return Err(Error::refused(action, "IBS has one from Zen 5 and Linux 6.15 on", "leave out --ldlat"));
        }
        Some(cycles) if cycles % IBS_LATENCY_STEP != 0 || cycles > 16 * IBS_LATENCY_STEP => {
            return Err(Error::refused(action, "IBS takes multiples of 128, up to 2048", "give --ldlat one of those"));
        }
        Some(_) if request.operations == Some(BOTH) => {
            return Err(Error::refused(action, "with one, IBS samples no stores", "use -t load"));
        }
        Some(cycles) => terms.push(format!("ldlat={cycles}")),
        None if operations != BOTH => {
            let fix = "record both, and choose with `tachy mem report -t`";
            return Err(Error::refused("sample only loads or only stores", "IBS picks ops of every kind", fix));
        }
        None => {}
    }
    Ok(format!("{}/{}/", pmu.name, terms.join(",")))
}

fn spe_event(pmu: &Pmu, operations: Operation, request: MemoryRequest) -> Result<String, Error> {
    let [loads, stores] = [Operation::LOAD, Operation::STORE].map(|kind| u8::from(operations.contains(kind)));
    let mut terms = format!("ts_enable=1,jitter=1,load_filter={loads},store_filter={stores}");
    if operations.contains(Operation::LOAD) {
        // Some cores have a field of 16 bits, where most have 12.
        let field = pmu.formats().iter().find(|format| format.name == "min_latency");
        let most = field.map_or(0, |field| u32::try_from(field.maximum()).unwrap_or(u32::MAX));
        terms += &format!(",min_latency={}", threshold(request, most)?);
    }
    Ok(format!("{}/{terms}/", pmu.name))
}
