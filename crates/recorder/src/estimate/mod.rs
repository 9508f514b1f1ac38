//! Working out which access a timer's sample waited for, or a watchpoint caught, and its address.

pub(crate) mod events;
mod rewind;
mod site;
mod sites;

use std::sync::mpsc::Sender;

use site::{Candidate, Trigger};
use sites::Sites;
use tachy_format::{Attr, CpuMode, DataSource, Operation, Sample};
use tachy_kernel::Task;
use tachy_kernel::watchpoints::WORD;
use tachy_tasks::Thread;
use tachy_unwind::{Arch, Files, Registers, sampled_state};

use crate::watching::Sighting;

/// How far above the stack pointer an address is taken for the thread's own.
const OWN_STACK: u64 = 16 << 10;

/// What a sample becomes.
pub(crate) struct Recovered {
    pub ip: u64,
    pub address: u64,
    pub source: DataSource,
    /// The width in bytes; then 1 if the address and width are only those of the watched word.
    pub raw: [u8; 4],
}

/// The timer's samples so far.
#[derive(Default)]
struct Tally {
    all: u64,
    undecoded: u64,
    accesses: u64,
    unaddressed: u64,
}

pub(crate) struct Estimator {
    arch: Option<Arch>,
    operations: Operation,
    sites: Sites,
    /// Tells the watcher of each of the timer's samples.
    sightings: Option<Sender<Sighting>>,
    tally: Tally,
}

impl Estimator {
    pub fn new(arch: Option<Arch>, operations: Operation, sightings: Option<Sender<Sighting>>) -> Self {
        Self { arch, operations, sites: Sites::default(), sightings, tally: Tally::default() }
    }

    fn registers(&self, sample: &Sample<'_>, attr: &Attr) -> Option<Registers> {
        let (registers, _) = sampled_state(self.arch?, attr, sample)?;
        (sample.mode() == CpuMode::User).then_some(registers)
    }

    /// The access that a timer's sample came just after.
    pub fn of_tick(&mut self, sample: &Sample<'_>, attr: &Attr, thread: &Thread, files: &mut impl Files) -> Recovered {
        let registers = self.registers(sample, attr);
        let site = registers.and_then(|_| self.sites.find(Trigger::Timer, thread, sample.ip, files));
        let mut recovered = Recovered { ip: sample.ip, address: 0, source: DataSource::UNKNOWN, raw: [0; 4] };
        let task = Task { pid: sample.pid, tid: sample.tid };
        let (time, period) = (sample.time.unwrap_or(0), sample.period);
        let mut sighting = Sighting { task, time, period, address: None, stores: Vec::new() };
        self.tally.all += 1;
        self.tally.undecoded += u64::from(site.is_none());
        if let Some((site, registers)) = site.zip(registers) {
            let bias = sample.ip.wrapping_sub(site.address);
            let candidate = site.candidates.first();
            let address = candidate.and_then(|candidate| candidate.address(&registers, bias));
            if let Some(candidate) = candidate.filter(|it| self.operations.intersects(it.operation())) {
                recovered = Recovered::exact(candidate, bias, address.unwrap_or(0));
                self.tally.accesses += 1;
                self.tally.unaddressed += u64::from(address.is_none());
            }
            if self.sightings.is_some() {
                let sp = self.arch.and_then(|arch| registers.get(arch.sp())).unwrap_or(0);
                // Another thread that uses this one's stack is sampled there itself.
                let may_be_shared = |address: &u64| address.abs_diff(sp) > OWN_STACK;
                sighting.address = address.filter(may_be_shared);
                sighting.stores = site.recent_stores(&registers, bias).filter(may_be_shared).collect();
            }
        }
        // The watcher may have ended.
        self.sightings.iter().zip([sighting]).for_each(|(watcher, sighting)| _ = watcher.send(sighting));
        recovered
    }

    /// The access that hit a watchpoint. The sample's address is that of the watched word.
    pub fn of_hit(&mut self, sample: &Sample<'_>, attr: &Attr, thread: &Thread, files: &mut impl Files) -> Recovered {
        let word = sample.addr;
        let mut best =
            Recovered { ip: sample.ip, address: word, source: DataSource::UNKNOWN, raw: [WORD as u8, 1, 0, 0] };
        let Some(registers) = self.registers(sample, attr) else { return best };
        let Some(site) = self.sites.find(Trigger::Watchpoint, thread, sample.ip, files) else { return best };
        let bias = sample.ip.wrapping_sub(site.address);
        for candidate in &site.candidates {
            let width = u64::from(candidate.access.width);
            // A string instruction has moved on by the time of its trap.
            match candidate.address(&registers, bias).filter(|_| width > 0 && !candidate.access.is_repeated) {
                Some(address) if address < word.saturating_add(WORD) && word < address.saturating_add(width) => {
                    return Recovered::exact(candidate, bias, address);
                }
                None if best.source == DataSource::UNKNOWN => {
                    best = Recovered { raw: best.raw, ..Recovered::exact(candidate, bias, word) };
                }
                _ => {}
            }
        }
        best
    }

    /// The tags that say how much could not be worked out.
    pub fn shares(&self) -> [(&'static str, String); 2] {
        let Tally { all, undecoded, accesses, unaddressed } = self.tally;
        let share = |part: u64, whole: u64| format!("{:.4}", part as f64 / whole.max(1) as f64);
        [(tachy_trust::UNDECODED, share(undecoded, all)), (tachy_trust::UNADDRESSED, share(unaddressed, accesses))]
    }
}

impl Recovered {
    fn exact(candidate: &Candidate, bias: u64, address: u64) -> Self {
        Self {
            ip: candidate.at.wrapping_add(bias),
            address,
            source: DataSource::of(candidate.operation(), candidate.access.is_locked),
            raw: [candidate.access.width.try_into().unwrap_or(u8::MAX), 0, 0, 0],
        }
    }
}
