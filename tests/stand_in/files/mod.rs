//! The commands that copy, convert and pack recordings, and the build-id cache.

mod archive;
mod cache;
mod guards;
mod inject;
mod jit;
mod json;
mod names;
mod runtimes;
mod stock_perf;

use std::fs;

use crate::support::link::Linked;
use crate::support::recording::{Outcome, Saved};

const PROGRAM: &str = "\
#include <time.h>
__attribute__((noinline)) void busy_leaf(void) {
  for (volatile int count = 0; count < 100000; count++) {}
}
int main(void) {
  while (clock() < CLOCKS_PER_SEC / 20) busy_leaf();
}
";

/// A home with the program `app` in it.
fn with_program() -> Linked {
    let home = Linked::tachy();
    fs::write(home.path("app.c"), PROGRAM).unwrap();
    home.sh("cc -g -O0 -Wl,--build-id=sha1 -o app app.c");
    home
}

/// A home with this recording as `perf.data`.
fn with_recording(saved: &Saved) -> Linked {
    let home = Linked::tachy();
    fs::rename(&saved.path, home.path("perf.data")).unwrap();
    home
}

fn attempt(home: &Linked, line: &str) -> Outcome {
    Outcome::of(home.command("sh").args(["-c", line]).stdin(std::process::Stdio::null()))
}

/// Runs a line that must end with this status and say this.
#[track_caller]
fn fails(home: &Linked, line: &str, status: i32, message: &str) {
    let outcome = attempt(home, line);
    assert!(outcome.code == Some(status) && outcome.stderr.contains(message), "{line}: {outcome:?}");
}

fn build_id(home: &Linked, file: &str) -> String {
    home.sh(&format!("perf buildid-list -i {file}")).trim().into()
}

#[test]
fn kallsyms_agrees_with_the_kernels_list_or_says_that_it_is_hidden() {
    let (home, list) = (Linked::tachy(), fs::read_to_string("/proc/kallsyms").unwrap());
    let address = list.lines().find_map(|line| line.strip_suffix(" T schedule")).unwrap();
    match u64::from_str_radix(address, 16).unwrap() {
        0 => fails(&home, "perf kallsyms schedule", 1, "hid its addresses"),
        address => {
            let text = home.sh("perf kallsyms schedule no_such_symbol");
            assert!(text.starts_with(&format!("schedule: [kernel] [kernel.kallsyms] {address:#x}-0x")), "{text}");
            assert!(text.ends_with(")\nno_such_symbol: not found\n"), "{text}");
        }
    }
    fails(&home, "perf kallsyms", 129, "name a symbol");
}
