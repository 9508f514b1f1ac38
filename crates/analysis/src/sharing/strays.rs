//! Samples that an estimate gives to an access which their thread never made.
//!
//! Where two ways through the code meet, a sample goes to the one that ends in an access. A thread that came the other
//! way is now and then sampled there too, and a global variable's address needs no register that could show the mistake.

use hashbrown::{HashMap, HashSet};

use super::{Finder, Seen};
use crate::memory::Mechanism;
use crate::profile::Key;

/// Strays are about one in 200 of an access's samples. Threads that together have this many times fewer than its busiest
/// one cannot be told from them, and would explain little of its cost.
const FEWER: u64 = 20;

impl<'a> Finder<'a> {
    /// A line's samples, less those of each thread that has only what may be strays, and no hit of a watchpoint.
    pub(super) fn without_strays(&self, mut line: Vec<Seen<'a>>) -> Vec<Seen<'a>> {
        if !self.is_estimate {
            return line;
        }
        let (mut by_access, mut users) = (HashMap::<_, HashMap<i32, u64>>::new(), HashSet::new());
        for &Seen { counted, mechanism } in &line {
            if mechanism == Mechanism::Estimate {
                let code = [Key::SourceLine, Key::Symbol].map(|key| self.profile.access_cell(counted, key));
                let threads = by_access.entry((code, counted.access.address, counted.access.writes())).or_default();
                *threads.entry(self.thread(counted)).or_default() += counted.weight.samples;
            } else {
                users.insert(self.thread(counted));
            }
        }
        for threads in by_access.values() {
            let (most, all) = (threads.values().copied().max().unwrap_or(0), threads.values().sum::<u64>());
            let is_user = |samples: u64| samples == most || (all - most) * FEWER > most;
            users.extend(threads.iter().filter(|(_, samples)| is_user(**samples)).map(|(thread, _)| *thread));
        }
        line.retain(|seen| users.contains(&self.thread(seen.counted)));
        line
    }
}
