//! What a recording says of the settings that it was made under. `docs/configuration.md` lists the keys.

mod cgroup;
mod cpu;
mod events;
mod hypervisor;
mod interference;
mod notices;
mod process;
mod secrets;
mod system;

use std::ffi::OsString;
use std::time::Instant;

use cgroup::Cgroups;
pub(crate) use cpu::ranges;
pub use events::Opened;
pub use interference::Interference;
pub use notices::NoticeLog;
use tachy_events::EventList;
use tachy_format::configuration::{DURATION, FORMAT, HAS_SETTINGS};
use tachy_format::{Features, Tags};

use crate::{Host, Subject, Target};

/// What goes into a recording besides what is always there.
#[derive(Clone, Debug, Default)]
pub struct Tagging {
    /// The user's own keys and values.
    pub tags: Tags,
    /// The environment variables to store.
    pub variables: Vec<String>,
    /// Leave the machine's settings out.
    pub omit_settings: bool,
}

/// The configuration of a run.
///
/// [`read`](Self::read) it before measuring starts, [`describe`](Self::describe) the run before the file is begun, and
/// [`conclude`](Self::conclude) it before the file is finished.
#[derive(Debug)]
pub struct Configuration {
    /// The settings at the start, and where to look for them again.
    settings: Option<(Tags, Places)>,
    run: Tags,
    target: Target,
    start: Instant,
}

const OWN_THREAD: &str = "thread-self";

#[derive(Debug)]
struct Places {
    /// A folder of procfs: the target's, or else our own, whose settings a command inherits.
    process: String,
    cgroups: Cgroups,
}

impl Places {
    fn of(host: &Host<'_>, target: &Target) -> Self {
        let first = match &target.subject {
            Subject::Tasks { processes, threads } => processes.iter().chain(threads).next(),
            _ => None,
        };
        // Another of our threads may be bound to one CPU just now, to try an event out.
        let process = first.map_or_else(|| OWN_THREAD.into(), i32::to_string);
        Self { cgroups: Cgroups::of(host, &process), process }
    }

    fn settings(&self, host: &Host<'_>) -> Tags {
        let mut found = Found::default();
        system::read_kernel(host, &mut found);
        cpu::read(host, &mut found);
        system::read_memory(host, &mut found);
        system::read_sysctls(host, &mut found);
        self.cgroups.read(&mut found);
        process::read(&host.procfs.join(&self.process), &mut found);
        found.0
    }
}

/// Settings, of which any may be missing or unreadable.
#[derive(Default)]
struct Found(Tags);

impl Found {
    fn add(&mut self, key: &str, value: Option<impl Into<String>>) {
        self.0.extend(value.map(|value| (key, value)));
    }
}

impl Configuration {
    /// Reads the machine's settings, and notes the time.
    pub fn read(host: &Host<'_>, tagging: &Tagging, target: &Target) -> Self {
        let places = (!tagging.omit_settings).then(|| Places::of(host, target));
        let mut run = Found::default();
        run.0.set(FORMAT.0, FORMAT.1);
        run.0.set(HAS_SETTINGS, if places.is_some() { "yes" } else { "no" });
        run.0.extend(tagging.tags.iter().map(|(key, value)| (format!("tag.{key}"), value)));
        for name in &tagging.variables {
            let value = std::env::var_os(name).map(|value| secrets::mask_urls(&value.to_string_lossy()));
            run.0.set(format!("env.{name}"), value.unwrap_or_else(|| "(not set)".into()));
        }
        run.0.set("run.started", format!("{:.0}", jiff::Timestamp::now()));
        if let Some(places) = &places {
            system::read_moment(host, &mut run);
            run.add("run.cgroup", places.cgroups.name());
        }
        Self {
            settings: places.map(|places| (places.settings(host), places)),
            run: run.0,
            target: target.clone(),
            start: Instant::now(),
        }
    }

    /// The settings that a command launched now would run under.
    pub fn of_machine(host: &Host<'_>) -> Tags {
        Places::of(host, &Target::default()).settings(host)
    }

    /// The settings, the user's tags and the time: all that does not depend on events.
    pub fn tags(&self) -> Tags {
        self.settings.iter().flat_map(|(settings, _)| settings.iter()).chain(self.run.iter()).collect()
    }

    /// Notes the events and the command as the user gave them.
    pub fn with_request(mut self, events: &EventList, command: &[OsString]) -> Self {
        let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
        let command = shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_else(|_| words.join(" "));
        let events = if events.is_empty() { "the default".into() } else { Vec::from_iter(events.texts()).join(",") };
        self.run.set("asked.events", events);
        self.run.extend((!words.is_empty()).then_some(("asked.command", command)));
        self.run.set("asked.target", events::target(&self.target));
        self
    }

    /// Notes something else that the user asked for, as `asked.KEY`.
    pub fn add_request(&mut self, key: &str, value: impl Into<String>) {
        self.run.set(format!("asked.{key}"), value);
    }

    /// Sets the features that depend on a recording's events. The others [describe](crate::machine::describe) the machine
    /// already.
    pub fn describe(&self, host: &Host<'_>, events: &[Opened<'_>], notices: &NoticeLog, features: &mut Features) {
        let mut tags = self.tags();
        tags.extend(events::tags(host.catalogue(), events, features).iter());
        notices.add_to(&mut tags);
        features.tags = tags;
        // It takes listing every block of memory, and only physical addresses need it.
        if events.iter().any(Opened::has_physical_addresses) {
            features.memory_topology = crate::machine::memory_topology(host);
        }
    }

    /// Adds later notices and the settings that have changed, which [`Tags::changes`] then gives.
    pub fn conclude(&self, host: &Host<'_>, notices: &NoticeLog, tags: &mut Tags) {
        notices.add_to(tags);
        if let Some((at_start, places)) = &self.settings {
            let changed = places.settings(host).changed_since(at_start);
            // The recorder changes its own priority and CPUs, but only after a command has inherited them.
            let is_own = |key: &str| places.process == OWN_THREAD && key.starts_with("process.");
            tags.extend(
                changed.iter().filter(|(key, _)| !is_own(key)).map(|(key, value)| (format!("changed.{key}"), value)),
            );
        }
        tags.set(DURATION, format!("{:.3}", self.start.elapsed().as_secs_f64()));
    }
}

/// The entries of a folder, in order.
fn entries(folder: &std::path::Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

fn on_or_off(is_on: bool) -> &'static str {
    if is_on { "on" } else { "off" }
}
