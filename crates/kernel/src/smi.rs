//! Stopping Intel's counters in system management mode, so that the cycles spent there can be worked out.

use std::path::PathBuf;

use crate::host::read_line;
use crate::{Error, Host};

const SETTING: &str = "bus/event_source/devices/cpu/freeze_on_smi";

/// Keeps the counters frozen during system management interrupts, until it is dropped.
#[derive(Debug)]
pub struct FrozenOnSmi {
    /// The setting, if it was off before.
    changed: Option<PathBuf>,
}

impl FrozenOnSmi {
    /// Switches the machine's setting on, unless it is.
    pub fn new(host: &Host<'_>) -> Result<Self, Error> {
        let (action, path) = ("measure system management interrupts", host.sysfs.join(SETTING));
        let missing =
            || Error::refused(action, format!("there is no {}", path.display()), "use a machine with Intel's counters");
        if read_line(&path).ok_or_else(missing)? != "0" {
            return Ok(Self { changed: None });
        }
        std::fs::write(&path, "1")
            .map_err(|cause| Error::refused(action, format!("{}: {cause}", path.display()), "run as root"))?;
        Ok(Self { changed: Some(path) })
    }
}

impl Drop for FrozenOnSmi {
    fn drop(&mut self) {
        // It was written a moment ago, and nothing else could be done.
        _ = self.changed.take().map(|path| std::fs::write(path, "0"));
    }
}
