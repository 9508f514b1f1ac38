//! Noticing CPUs that run without their events.
//!
//! An event of a whole CPU ends for good when that goes offline, and nothing says so. A task's event on one CPU
//! outlasts that, and can be opened while the CPU is offline.

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use tachy_format::{Attr, ReadFormat};

use crate::configuration::ranges;
use crate::host::read_line;
use crate::opening::dummy;
use crate::{Host, Notice, Place, Subject, Target, descriptors};

/// More than the coarsest clock that the kernel times events by.
const CLOCK_SLACK: Duration = Duration::from_millis(20);

/// Watches the CPUs come and go during a run.
#[derive(Default)]
pub struct Hotplug {
    /// The CPUs that have events, if any other would run part of the target unseen.
    covered: Option<Vec<u32>>,
    /// For each CPU whose events would end with it, when it was first watched, and an idle one that would end too.
    sentinels: BTreeMap<u32, (Instant, Option<OwnedFd>)>,
    online: Vec<u32>,
    arrived: BTreeSet<u32>,
    /// How long into the run each went offline.
    departed: BTreeMap<u32, Duration>,
}

impl Hotplug {
    /// Starts watching a target that has events on each of these CPUs; on none, if they follow their tasks anywhere.
    pub(crate) fn start(host: &Host<'_>, target: &Target, cpus: &[u32]) -> Self {
        let attr = Attr { sample_period: 0, read_format: ReadFormat::TOTAL_TIME_ENABLED, ..dummy() };
        let sentinel = |&cpu: &u32| {
            let event = host.open(&attr, Place::whole_cpu(cpu)).ok();
            (cpu, (Instant::now(), event))
        };
        let mut sentinels = BTreeMap::from_iter(cpus.iter().filter(|_| target.is_cpu_wide()).map(sentinel));
        // The list of online CPUs alone still shows all but the briefest absence.
        if !sentinels.is_empty() && !descriptors::has_spare() {
            sentinels.values_mut().for_each(|(_, event)| *event = None);
        }
        let is_chosen = cpus.is_empty() || matches!(target.subject, Subject::Cpus(Some(_)));
        Self {
            covered: (!is_chosen).then(|| cpus.into()),
            sentinels,
            online: host.online_cpus.clone(),
            ..Self::default()
        }
    }

    /// Whether the machine has a CPU that could come and go again unseen, unless [`look`](Self::look) is called often.
    pub(crate) fn expects_arrivals(&self, host: &Host<'_>) -> bool {
        self.covered.as_ref().is_some_and(|covered| host.listed_cpus("present").iter().any(|it| !covered.contains(it)))
    }

    /// Reads which CPUs are online. It disturbs none of them unless that has changed.
    pub fn look(&mut self, host: &Host<'_>) {
        if self.covered.is_none() && self.sentinels.is_empty() {
            return;
        }
        let online = host.listed_cpus("online");
        if online.is_empty() || online == self.online {
            return;
        }
        let is_new = |cpu: &&u32| self.covered.as_ref().is_some_and(|covered| !covered.contains(cpu));
        self.arrived.extend(online.iter().filter(is_new));
        self.online = online;
        self.ask_sentinels(host);
    }

    /// Looks for the last time, and also finds the CPUs that left and came back between two looks.
    pub fn conclude(&mut self, host: &Host<'_>) {
        self.look(host);
        self.ask_sentinels(host);
    }

    fn ask_sentinels(&mut self, host: &Host<'_>) {
        self.sentinels.retain(|cpu, (since, event)| {
            let (elapsed, event) = (since.elapsed(), event.as_ref());
            let enabled = || host.kernel.read(event?.as_fd(), 2).ok()?.get(1).copied().map(Duration::from_nanos);
            let stopped = enabled().filter(|time| *time + CLOCK_SLACK < elapsed && enabled() == Some(*time));
            let departure = stopped.or((!self.online.contains(cpu)).then_some(elapsed));
            self.departed.extend(departure.map(|time| (*cpu, time)));
            departure.is_none()
        });
    }

    /// What has been missed so far.
    pub fn notices(&self) -> Vec<Notice> {
        let departed = self.departed.values().min().map(|after| Notice::CpusWentOffline {
            cpus: ranges(&Vec::from_iter(self.departed.keys().copied())),
            after: *after,
        });
        let arrived = Vec::from_iter(self.arrived.iter().copied());
        departed.into_iter().chain((!arrived.is_empty()).then(|| Notice::CpusCameOnline(ranges(&arrived)))).collect()
    }
}

/// The CPUs that are offline and may come back. Sibling threads that are switched off as a whole seldom do.
pub(crate) fn dormant_cpus(host: &Host<'_>) -> Vec<u32> {
    let smt = read_line(host.sysfs.join("devices/system/cpu/smt/control"));
    let mut cpus = host.listed_cpus("present");
    cpus.retain(|cpu| !host.online_cpus.contains(cpu) && !matches!(smt.as_deref(), Some("off" | "forceoff")));
    cpus
}
