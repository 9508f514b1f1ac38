//! The kernel's lists of probes.

mod definition;
mod temporary;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use tachy_events::{Tracefs, Tracepoint};
use tachy_kernel::{Notify, Signals, find_or_mount_tracefs};

pub use self::definition::{Definition, Place};
pub use self::temporary::Temporary;
use crate::Error;

const KPROBES: &str = "kprobe_events";
const UPROBES: &str = "uprobe_events";

/// The probes that tracefs holds.
#[derive(Clone)]
pub struct Registry(Tracefs);

impl Registry {
    /// Finds tracefs, or mounts it.
    pub fn open(notify: Notify<'_>) -> Result<Self, Error> {
        let is_root = rustix::process::geteuid().is_root();
        let registry =
            Self(find_or_mount_tracefs(notify).map_err(|it| if is_root { it.into() } else { Error::Forbidden })?);
        match fs::read_dir(registry.0.root().join("events")) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(Error::Forbidden),
            _ => Ok(registry),
        }
    }

    /// Every kprobe, then every uprobe.
    pub fn list(&self) -> Result<Vec<Definition>, Error> {
        let mut all = Vec::new();
        for list in [KPROBES, UPROBES] {
            match fs::read(self.0.root().join(list)) {
                Ok(text) => all.extend(text.split(|byte| *byte == b'\n').filter_map(Definition::parse)),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(unusable(list, &error)),
            }
        }
        Ok(all)
    }

    /// Whether there is a tracepoint of this name, be it a probe or not.
    pub fn has(&self, Tracepoint { system, name }: &Tracepoint) -> bool {
        self.0.root().join("events").join(system).join(name).exists()
    }

    /// Adds them all, or none. Their names must be new.
    pub fn add(&self, definitions: &[Definition]) -> Result<(), Error> {
        // Ctrl-C takes effect once the work is whole.
        let _signals = Signals::hold()?;
        for (done, definition) in definitions.iter().enumerate() {
            if let Err(error) = self.add_one(definition) {
                definitions[..done].chunk_by(|a, b| a.name == b.name).for_each(|event| _ = self.remove(&event[0]));
                return Err(error);
            }
        }
        Ok(())
    }

    fn add_one(&self, definition: &Definition) -> Result<(), Error> {
        // A path that a command cannot hold goes by a descriptor instead.
        let (mut definition, mut _kept_open) = (definition.clone(), None);
        if let Place::File { path, .. } = &mut definition.place
            && definition::plain_path(path).is_none()
        {
            let file = tachy_files::open_regular(path)
                .map_err(|error| Error::refused(format!("{}: {error}", path.display()), "correct the path"))?;
            *path = format!("/proc/self/fd/{}", file.as_raw_fd()).into();
            _kept_open = Some(file);
        }
        let line = definition.line()?;
        self.append_to(&definition)?.write_all(format!("{line}\n").as_bytes()).map_err(|error| {
            let cause = self.logged_cause(&line).unwrap_or_else(|| error.to_string());
            let fix = match error.raw_os_error() {
                Some(libc::EPERM | libc::EACCES) => "run as root, on a kernel that is not locked down",
                Some(libc::EEXIST) => "choose another name, as in GROUP:EVENT=FUNCTION",
                _ => "change the probe's place or its arguments",
            };
            Error::refused(format!("the kernel refused `{line}` ({cause})"), fix)
        })
    }

    /// Removes all the probes of this one's event.
    pub fn remove(&self, definition: &Definition) -> Result<(), Error> {
        match self.append_to(definition)?.write_all(definition.removal()?.as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                let is_busy = error.kind() == io::ErrorKind::ResourceBusy;
                let cause = if is_busy { "it is in use".into() } else { error.to_string() };
                Err(Error::refused(format!("cannot remove {}: {cause}", definition.name), "stop what uses it first"))
            }
            _ => Ok(()),
        }
    }

    fn list_of(&self, definition: &Definition) -> PathBuf {
        self.0.root().join(list_name(definition))
    }

    /// Appending matters: opening the file to overwrite it removes everyone's probes.
    fn append_to(&self, definition: &Definition) -> Result<File, Error> {
        let opened = OpenOptions::new().append(true).open(self.list_of(definition));
        opened.map_err(|error| unusable(list_name(definition), &error))
    }

    /// The kernel logs its reason on the line before the command.
    fn logged_cause(&self, command: &str) -> Option<String> {
        let log = self.0.read("error_log").ok()?;
        let (before, _) = log.rsplit_once(&format!("\n  Command: {command}\n"))?;
        Some(before.lines().last()?.split_once("error: ")?.1.into())
    }
}

fn list_name(definition: &Definition) -> &'static str {
    if matches!(definition.place, Place::File { .. }) { UPROBES } else { KPROBES }
}

fn unusable(list: &str, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => Error::refused(
            format!("this kernel has no {}s", list.trim_end_matches("_events")),
            format!("use one with CONFIG_{}", list.to_uppercase()),
        ),
        io::ErrorKind::PermissionDenied if !rustix::process::geteuid().is_root() => Error::Forbidden,
        _ => Error::refused(
            format!("{list} in tracefs: {error}"),
            "it must be writable, on a kernel that is not locked down",
        ),
    }
}
