//! `tachy stat`, on the real kernel and on files that are made by hand.

mod counts;
mod files;
mod flags;
mod layouts;
mod machine;
mod runs;
mod stock_perf;
#[allow(dead_code)]
#[path = "../record/support.rs"]
mod support;

use std::process::Command;

use support::{Folder, stderr, succeeded};

/// `tachy stat` with arguments in shell syntax, and a standard output that is no pipe.
fn stat(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.shell(&format!("exec \"$TACHY\" stat {arguments} >stdout"));
    command.env("LC_ALL", "C");
    command
}

/// What `stat` prints on standard error.
#[track_caller]
fn printed(folder: &Folder, arguments: &str) -> String {
    stderr(&succeeded(&mut stat(folder, arguments)))
}

fn fields(text: &str) -> Vec<Vec<String>> {
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split(';').map(Into::into).collect()).collect()
}

/// The fields of each line of `stat -x`.
#[track_caller]
fn rows(folder: &Folder, arguments: &str) -> Vec<Vec<String>> {
    fields(&printed(folder, &format!("-x';' {arguments}")))
}

/// The count on the first line.
#[track_caller]
fn count(folder: &Folder, arguments: &str) -> f64 {
    rows(folder, arguments)[0][0].parse().unwrap()
}

/// Starting a program takes a few faults more or fewer from run to run.
#[track_caller]
fn assert_near(got: f64, wanted: f64) {
    assert!((got - wanted).abs() <= 12.0, "{got} is not near {wanted}");
}
