//! Which recordings share their threads and their clock.

use std::sync::Arc;

use tachy_format::Header;

/// One boot of one host.
struct Machine {
    host: String,
    boot: Option<String>,
    label: Arc<str>,
    /// What is added to its times, so that its timelines start with the first machine's.
    delay: Option<u64>,
}

#[derive(Default)]
pub(super) struct Machines {
    all: Vec<Machine>,
    start: Option<u64>,
}

impl Machines {
    /// The label of a recording's machine, and what to add to its samples' times.
    pub fn add(&mut self, name: &str, header: &Header, sample_times: Option<(u64, u64)>) -> (Arc<str>, u64) {
        let features = &header.features;
        let (host, boot) = (features.hostname.as_deref().unwrap_or(name), features.tags.get("run.boot_id"));
        let is_same =
            |known: &Machine| known.host == host && known.boot.as_deref().zip(boot).is_none_or(|(a, b)| a == b);
        let index = self.all.iter().position(is_same).unwrap_or_else(|| {
            let label = match self.all.iter().filter(|known| known.host == host).count() {
                0 => host.into(),
                earlier => format!("{host}#{}", earlier + 1).into(),
            };
            self.all.push(Machine { host: host.into(), boot: boot.map(String::from), label, delay: None });
            self.all.len() - 1
        });
        let machine = &mut self.all[index];
        if let Some((first, _)) = sample_times {
            machine.delay.get_or_insert(self.start.get_or_insert(first).wrapping_sub(first));
        }
        (machine.label.clone(), machine.delay.unwrap_or(0))
    }

    pub fn are_several(&self) -> bool {
        self.all.len() > 1
    }
}
