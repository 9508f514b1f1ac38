//! Catching the threads that touch suspect cache lines, with watchpoints that move from line to line on a budget.

mod suspects;

use std::io;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use hashbrown::HashMap;
use suspects::{LINE, Suspect, Suspects};
use tachy_format::{Attr, ByteOrder, Event, RawRecord};
use tachy_kernel::machine::time_on;
use tachy_kernel::watchpoints::{self, SLOTS, WORD, Watchpoints};
use tachy_kernel::{Host, Task};

/// How often the watchpoints may move.
const TURN: Duration = Duration::from_millis(12);
/// How long a thread runs with them.
const STAY: Duration = Duration::from_millis(1);
/// The share of that time that may be lost: on Zen 4, any watchpoint halves the speed of a loop of stores.
const STAY_COST: f64 = 0.5;
/// The hits that each word gets in each thread and turn: enough for a load and a store of two fields.
const HITS: u16 = 4;
/// The share of the target's CPU time that watching may cost, and in nanoseconds what it starts with and may save up.
const BUDGET: f64 = 0.01;
const ALLOWANCE: f64 = 5e6;
/// What a hit costs its thread in a virtual machine, in nanoseconds.
const HIT_COST: f64 = 15e3;
/// The threads that are aimed at a line at once, and that have a ring at all.
const MAX_AIMED: usize = 16;
const MAX_THREADS: usize = 48;
/// After this many turns without a hit in threads that were sampled on the line, watchpoints are taken not to work.
const SILENT_TURNS: u64 = 8;
/// Where a sample's id is.
const ID: std::ops::Range<usize> = 8..16;

/// One of the timer's samples.
pub(crate) struct Sighting {
    pub task: Task,
    pub time: u64,
    /// The nanoseconds that it stands for.
    pub period: u64,
    /// The data that it waited for.
    pub address: Option<u64>,
    /// Where the stores just before it went.
    pub stores: Vec<u64>,
}

struct Watched {
    points: Watchpoints,
    /// When it was last aimed, and whether it had been sampled on that line.
    aimed: u64,
    is_user: bool,
}

pub(crate) struct Watcher<'a> {
    host: &'a Host<'a>,
    attr: Attr,
    /// What the file knows hits by.
    id: u64,
    sightings: Receiver<Sighting>,
    suspects: Suspects,
    watched: HashMap<Task, Watched>,
    /// The line that is being visited, and those of its words that are still to be watched.
    visit: Option<(Suspect, Vec<u64>)>,
    /// The nanoseconds that may still be spent.
    credit: f64,
    moved: u64,
    turns: u64,
    hits: u64,
    failure: Option<tachy_kernel::Error>,
}

impl<'a> Watcher<'a> {
    /// Its hits will look like samples of `stand_in`.
    pub fn new(host: &'a Host<'a>, stand_in: &Event, sightings: Receiver<Sighting>) -> Self {
        Self {
            host,
            attr: watchpoints::attr_like(&stand_in.attr),
            id: stand_in.ids.first().copied().unwrap_or(0),
            sightings,
            suspects: Suspects::default(),
            watched: HashMap::new(),
            visit: None,
            credit: ALLOWANCE,
            moved: 0,
            turns: 0,
            hits: 0,
            failure: None,
        }
    }

    /// Gives `take` the hits so far.
    pub fn drain(&mut self, mut take: impl FnMut(RawRecord<'_>) -> io::Result<()>) -> io::Result<()> {
        let mut bytes = Vec::new();
        for watched in self.watched.values_mut() {
            watched.points.drain(|hit| {
                let start = bytes.len();
                bytes.extend(hit.bytes());
                bytes[start..].get_mut(ID).into_iter().for_each(|id| id.copy_from_slice(&self.id.to_ne_bytes()));
                (self.hits, self.credit) = (self.hits + 1, self.credit - HIT_COST);
            });
        }
        RawRecord::all(&bytes, ByteOrder::NATIVE).try_for_each(&mut take)
    }

    /// Moves the watchpoints on, if it is time and the budget allows. Call it just after the hits were taken.
    pub fn advance(&mut self) {
        // The recorder's own threads would be caught catching themselves.
        for sighting in self.sightings.try_iter().filter(|it| it.task.pid != std::process::id() as i32) {
            self.credit = (self.credit + BUDGET * sighting.period as f64).min(ALLOWANCE);
            self.suspects.add(&sighting);
        }
        let now = time_on(self.attr.clockid).unwrap_or(0);
        let own_time = || time_on(libc::CLOCK_THREAD_CPUTIME_ID).unwrap_or(0);
        let before = own_time();
        let is_due = self.credit > 0.0 && now.saturating_sub(self.moved) >= TURN.as_nanos() as u64 * 3 / 4;
        if !is_due && self.watched.values().all(|watched| watched.points.armed() == 0) {
            return;
        }
        self.release_those_that_ran();
        if is_due {
            self.moved = now;
            self.take_turn(now);
        }
        // For some of that, the target's CPUs were interrupted too.
        self.credit -= 1.5 * own_time().saturating_sub(before) as f64;
    }

    /// How long the watchpoints can be left alone.
    pub fn longest_wait(&self) -> Duration {
        let since_turn = time_on(self.attr.clockid).unwrap_or(0).saturating_sub(self.moved);
        let is_armed = self.watched.values().any(|watched| watched.points.armed() > 0);
        if is_armed && since_turn < TURN.as_nanos() as u64 { STAY } else { TURN }
    }

    /// Debug registers that are in use slow a thread even if nothing hits them.
    fn release_those_that_ran(&mut self) {
        let mut has_user_run = false;
        for watched in self.watched.values_mut().filter(|watched| watched.points.armed() > 0) {
            let time = watched.points.time_watched();
            if time >= STAY.as_nanos() as u64 * 3 / 4 {
                watched.points.release();
                self.credit -= STAY_COST * time as f64;
                has_user_run |= watched.is_user;
            }
        }
        self.turns += u64::from(has_user_run);
    }

    fn take_turn(&mut self, now: u64) {
        self.watched.retain(|task, _| self.suspects.last_seen(*task).is_some());
        if let Some((suspect, mut words)) = self.visit.take().or_else(|| self.suspects.next(now).map(with_words)) {
            let mut covered = SLOTS;
            for (task, is_user) in self.choose_threads(&suspect) {
                match self.aim(task, &words[..SLOTS.min(words.len())], is_user, now) {
                    Ok(armed) => covered = covered.min(armed.unwrap_or(SLOTS)),
                    Err(error) => self.failure = Some(error),
                }
            }
            words.drain(..covered.min(words.len()));
            self.visit = (!words.is_empty()).then_some((suspect, words));
        }
        let is_done = |(task, watched): (&Task, &Watched)| watched.aimed != now && !self.is_waiting(*task, watched);
        let done = Vec::from_iter(self.watched.iter().filter(|it| is_done(*it)).map(|(task, _)| *task));
        for task in done {
            self.watched.entry(task).and_modify(|watched| watched.points.release());
        }
    }

    /// Whether a thread is one of many more than there are CPUs, and has not run since it was aimed.
    fn is_waiting(&self, task: Task, watched: &Watched) -> bool {
        self.suspects.threads(task.pid).nth(2 * self.host.online_cpus().len()).is_some()
            && watched.points.armed() > 0
            && self.suspects.last_seen(task) < Some(watched.aimed)
    }

    /// Those that were sampled on the line, then the process's others in turn, each with which of the two it is.
    fn choose_threads(&self, suspect: &Suspect) -> Vec<(Task, bool)> {
        let threads = self.suspects.threads(suspect.pid);
        let mut all = Vec::from_iter(threads.map(|tid| (Task { pid: suspect.pid, tid }, suspect.users.contains(&tid))));
        all.retain(|(task, is_user)| {
            self.watched.get(task).is_none_or(|it| !self.is_waiting(*task, it) || *is_user && !it.is_user)
        });
        fastrand::shuffle(&mut all);
        all.sort_by_key(|(_, is_user)| !is_user);
        all.truncate(MAX_AIMED);
        all
    }

    /// Returns how many of the words are watched, unless the thread has ended or there is no room for it.
    fn aim(
        &mut self,
        task: Task,
        words: &[u64],
        is_user: bool,
        now: u64,
    ) -> Result<Option<usize>, tachy_kernel::Error> {
        if !self.watched.contains_key(&task) {
            if self.watched.len() >= MAX_THREADS {
                let spare = self
                    .watched
                    .iter()
                    .filter(|(task, it)| it.aimed != now && (!self.is_waiting(**task, it) || is_user && !it.is_user));
                let Some((&oldest, _)) = spare.min_by_key(|(_, watched)| watched.aimed) else { return Ok(None) };
                self.watched.remove(&oldest);
            }
            let Some(points) = Watchpoints::open(self.host, &self.attr, task.tid)? else { return Ok(None) };
            self.watched.insert(task, Watched { points, aimed: now, is_user });
        }
        let Some(watched) = self.watched.get_mut(&task) else { return Ok(None) };
        (watched.aimed, watched.is_user) = (now, is_user);
        watched.points.aim(self.host, &self.attr, words, HITS)?;
        Ok(Some(watched.points.armed()).filter(|armed| *armed > 0))
    }

    /// Stops watching. The hits so far can still be taken.
    pub fn stop(&mut self) {
        self.watched.values_mut().for_each(|watched| watched.points.release());
    }

    /// What kept watchpoints from working, and its fix.
    pub fn problem(&self) -> Option<(String, String)> {
        let (cause, fix) = match &self.failure {
            Some(tachy_kernel::Error::Refused { cause, fix, .. }) => (cause.clone(), fix.clone()),
            _ if self.hits == 0 && self.turns >= SILENT_TURNS => {
                ("none was ever hit".into(), "if a hypervisor ignores them, record on another machine".into())
            }
            _ => return None,
        };
        let extent = if self.hits == 0 { "" } else { " in some threads" };
        Some((format!("watchpoints could not confirm sharing{extent}: {cause}"), fix))
    }
}

/// A line with its words, those of the half that was sampled first.
fn with_words(suspect: Suspect) -> (Suspect, Vec<u64>) {
    let half = suspect.address & !(LINE / 2 - 1);
    (suspect, (0..LINE / WORD).map(|index| half ^ (index * WORD)).collect())
}
