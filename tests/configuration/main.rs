//! The configuration in recordings, and `tachy env`.

mod env;
mod notices;
mod stock_perf;
#[allow(dead_code)]
#[path = "../record/support.rs"]
mod support;
mod tags;

use serde_json::Value;
use support::{Folder, succeeded};

/// An event that every user can sample, without a notice.
const PLAIN: &str = "-e page-faults:u";

fn output(folder: &Folder, script: &str) -> String {
    String::from_utf8(succeeded(&mut folder.shell(script)).stdout).unwrap()
}

fn env_json(folder: &Folder, arguments: &str) -> Value {
    serde_json::from_str(&output(folder, &format!("\"$TACHY\" env --json {arguments}"))).unwrap()
}

fn configuration(folder: &Folder, arguments: &str) -> Value {
    env_json(folder, arguments)["configuration"].take()
}
