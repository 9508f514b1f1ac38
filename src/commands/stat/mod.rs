//! `tachy stat`, `stat record` and `stat report`.

mod cgroups;
mod control;
mod display;
mod events;
mod launch;
mod live;
mod metrics;
mod options;
mod view;

use std::ffi::OsString;

use anyhow::Result;
use options::{FLAGS, Options};
use tachy_kernel::StartError;
use view::{VIEW_FLAGS, View};

use crate::exit::Exit;
use crate::flags::{self, Usage, table};
use crate::notice::notice;

pub(crate) const USAGE: Usage = Usage {
    name: "stat",
    operands: "[COMMAND...]",
    summary: "Count events; `stat record` saves the counts, and `stat report` prints them",
};

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut options, mut view) = (Options::default(), View::default());
    let command = flags::parse(&USAGE, args, &mut [table(FLAGS, &mut options), table(VIEW_FLAGS, &mut view)])?;
    options.command = command;
    live::count(&options, &view).or_else(|error| {
        let Some(failure) = error.downcast_ref::<StartError>() else { return Err(error) };
        notice(failure);
        Ok(Exit::Code(failure.exit_code()))
    })
}
