//! Running `tachy` so that a hang or a runaway allocation ends it.

use std::process::{Command, Stdio};

use crate::recording::{Outcome, Saved};

/// Runs it in the recording's folder, with this much memory to write to and a minute of CPU time.
pub fn capped(saved: &Saved, mebibytes: usize, args: &str) -> Outcome {
    let script = format!("ulimit -d {} && ulimit -t 60 && exec \"$0\" {args}", mebibytes << 10);
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_tachy")]).current_dir(&saved.folder).stdin(Stdio::null());
    Outcome::of(command.env("HOME", saved.folder.path()).env_remove("DEBUGINFOD_URLS"))
}
