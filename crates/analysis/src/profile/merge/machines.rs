//! Which recordings share their threads and their clock.

use std::sync::Arc;

use hashbrown::HashMap;
use tachy_format::Header;

use super::notes::Notes;
use crate::Shortfall;

/// A wait may be written this many nanoseconds late, and so into the next file of a series.
const LATEST_WAIT: u64 = 500_000_000;

/// Those of the first sample and the last.
type Times = (u64, u64);

/// One boot of one host.
struct Machine {
    host: String,
    boot: Option<String>,
    label: Arc<str>,
    /// What is added to its times, so that its timelines start with the first machine's.
    delay: Option<u64>,
    /// By the id of their first event, which no two runs on one boot share: recordings' names, and their samples' times.
    runs: HashMap<u64, Vec<(String, Times)>>,
}

#[derive(Default)]
pub(super) struct Machines {
    all: Vec<Machine>,
    start: Option<u64>,
}

impl Machines {
    /// The label of a recording's machine, and what to add to its samples' times.
    pub fn add(
        &mut self,
        name: &str,
        header: &Header,
        sample_times: Option<Times>,
        notes: &mut Notes,
    ) -> (Arc<str>, u64) {
        let features = &header.features;
        let (host, boot) = (features.hostname.as_deref().unwrap_or(name), features.tags.get("run.boot_id"));
        let is_same =
            |known: &Machine| known.host == host && known.boot.as_deref().zip(boot).is_none_or(|(a, b)| a == b);
        let index = self.all.iter().position(is_same).unwrap_or_else(|| {
            let label = match self.all.iter().filter(|known| known.host == host).count() {
                0 => host.into(),
                earlier => format!("{host}#{}", earlier + 1).into(),
            };
            self.all.push(Machine {
                host: host.into(),
                boot: boot.map(String::from),
                label,
                delay: None,
                runs: HashMap::new(),
            });
            self.all.len() - 1
        });
        let machine = &mut self.all[index];
        if let Some((first, _)) = sample_times {
            machine.delay.get_or_insert(self.start.get_or_insert(first).wrapping_sub(first));
        }
        if let (Some(times), Some(id), Some(_)) = (sample_times, header.first_id(), boot) {
            let lateness = if features.tags.get(tachy_trust::WAITS).is_some() { LATEST_WAIT } else { 0 };
            let parts = machine.runs.entry(id).or_default();
            if let Some((earlier, _)) = parts.iter().find(|(_, other)| overlap(times, *other, lateness)) {
                let text =
                    format!("it overlaps {earlier} of the same run, so samples count twice; give only one of them");
                notes.note(name, Shortfall::Unlike(text));
            }
            parts.push((name.into(), times));
        }
        (machine.label.clone(), machine.delay.unwrap_or(0))
    }

    pub fn are_several(&self) -> bool {
        self.all.len() > 1
    }
}

/// Whether a tenth of the shorter is in both. The files of a plain series may overlap a little, with no sample in common.
fn overlap((first, last): Times, (other_first, other_last): Times, lateness: u64) -> bool {
    let shorter = last.saturating_sub(first).min(other_last.saturating_sub(other_first));
    (first, last) == (other_first, other_last)
        || last
            .min(other_last)
            .checked_sub(first.max(other_first))
            .is_some_and(|common| common >= shorter / 10 + lateness)
}
