//! Which cache lines are worth watching, by where the timer's samples fall.

use hashbrown::HashMap;
use tachy_kernel::Task;

use super::Sighting;

pub(super) const LINE: u64 = 64;
/// What a store just before a sample counts for, in samples.
const STORE_WEIGHT: f64 = 0.25;
/// A scan of an array samples each line once, and that is no sign of sharing.
const LEAST_WEIGHT: f64 = 1.5;
/// In nanoseconds: how often weights and visits are halved, and how long a line stays a suspect and a thread active.
const HALF_LIFE: u64 = 500_000_000;
const LINE_LIFE: u64 = 250_000_000;
const THREAD_LIFE: u64 = 2_000_000_000;
const MAX_USERS: usize = 8;

#[derive(Default)]
struct Line {
    /// Its recent samples.
    weight: f64,
    visits: f64,
    seen: u64,
    /// The last address that was sampled in it.
    address: u64,
    /// The threads that were sampled on it, the latest last.
    users: Vec<i32>,
}

/// A line to watch.
pub(super) struct Suspect {
    pub pid: i32,
    /// An address that was sampled in it.
    pub address: u64,
    pub users: Vec<i32>,
}

#[derive(Default)]
pub(super) struct Suspects {
    /// By process and first address.
    lines: HashMap<(i32, u64), Line>,
    /// When each thread of each process was last sampled.
    threads: HashMap<i32, HashMap<i32, u64>>,
    halved: u64,
}

impl Suspects {
    pub fn add(&mut self, sighting: &Sighting) {
        let (Task { pid, tid }, time) = (sighting.task, sighting.time);
        self.threads.entry(pid).or_default().insert(tid, time);
        let stores = sighting.stores.iter().map(|address| (*address, STORE_WEIGHT));
        for (address, weight) in stores.chain(sighting.address.map(|address| (address, 1.0))) {
            let line = self.lines.entry((pid, address & !(LINE - 1))).or_default();
            (line.weight, line.seen, line.address) = (line.weight + weight, time, address);
            line.users.retain(|user| *user != tid);
            line.users.push(tid);
            line.users.drain(..line.users.len().saturating_sub(MAX_USERS));
        }
        if time >= self.halved.saturating_add(HALF_LIFE) {
            self.age(time);
        }
    }

    fn age(&mut self, now: u64) {
        self.halved = now;
        self.lines.retain(|_, line| {
            (line.weight, line.visits) = (line.weight / 2.0, line.visits / 2.0);
            line.weight > STORE_WEIGHT
        });
        self.threads.retain(|_, threads| {
            threads.retain(|_, seen| now.saturating_sub(*seen) < THREAD_LIFE);
            !threads.is_empty()
        });
    }

    /// The line whose turn it is. Lines get turns by the square root of their cost, so that cheaper ones get some.
    pub fn next(&mut self, now: u64) -> Option<Suspect> {
        let has_threads = |pid| self.threads.get(pid).is_some_and(|threads| threads.len() > 1);
        let suspects = self.lines.iter_mut().filter(|((pid, _), line)| {
            line.weight >= LEAST_WEIGHT && now.saturating_sub(line.seen) < LINE_LIFE && has_threads(pid)
        });
        let claim = |line: &Line| line.weight / (1.0 + line.visits).powi(2);
        let ((pid, _), line) = suspects.max_by(|(_, a), (_, b)| claim(a).total_cmp(&claim(b)))?;
        line.visits += 1.0;
        Some(Suspect { pid: *pid, address: line.address, users: line.users.clone() })
    }

    /// The threads of a process that have run lately.
    pub fn threads(&self, pid: i32) -> impl Iterator<Item = i32> {
        self.threads.get(&pid).into_iter().flat_map(|threads| threads.keys().copied())
    }

    /// When a thread was last sampled, if that was lately.
    pub fn last_seen(&self, Task { pid, tid }: Task) -> Option<u64> {
        self.threads.get(&pid)?.get(&tid).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn see(suspects: &mut Suspects, (pid, tid): (i32, i32), address: Option<u64>, times: usize) {
        let sighting = Sighting { task: Task { pid, tid }, time: 1, period: 1, address, stores: Vec::new() };
        (0..times).for_each(|_| suspects.add(&sighting));
    }

    #[test]
    fn the_costliest_line_comes_first_and_others_get_turns() {
        let mut suspects = Suspects::default();
        see(&mut suspects, (1, 1), Some(0x1008), 90);
        see(&mut suspects, (1, 1), Some(0x2000), 12);
        see(&mut suspects, (1, 1), Some(0x3000), 1);
        see(&mut suspects, (5, 5), Some(0x4000), 500);
        assert!(suspects.next(2).is_none(), "each process has one thread");
        see(&mut suspects, (1, 2), None, 1);
        let turns = Vec::from_iter((0..40).map(|_| suspects.next(2).unwrap().address));
        assert_eq!(turns[..3], [0x1008, 0x1008, 0x2000]);
        assert!(turns.iter().all(|address| *address < 0x3000));
        assert!(suspects.next(1 + LINE_LIFE).is_none());
    }
}
