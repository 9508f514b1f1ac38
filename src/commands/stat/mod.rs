//! `tachy stat`, `stat record` and `stat report`.

mod cgroups;
mod display;
mod events;
mod figures;
mod launch;
mod live;
mod metrics;
mod options;
mod report;
mod runs;
mod saver;
mod view;

use std::ffi::OsString;

use anyhow::Result;
use options::{FLAGS, Options};
pub(super) use report::script;
use tachy_kernel::StartError;
use view::{VIEW_FLAGS, View};

use super::record;
use crate::exit::Exit;
use crate::flags::{self, Usage, table};
use crate::notice::notice;
use crate::tag_flags::{TAG_FLAGS, TagOptions};

pub(crate) const USAGE: Usage = Usage {
    name: "stat",
    operands: "[COMMAND...]",
    summary: "Count events; `stat record` saves the counts, and `stat report` prints them",
};

const RECORD_USAGE: Usage =
    Usage { name: "stat record", operands: "[COMMAND...]", summary: "Count events, and save the counts in perf.data" };

pub(crate) fn run(mut args: Vec<OsString>) -> Result<Exit> {
    let (mut options, mut view) = (Options::default(), View::configured()?);
    let command = flags::parse(&USAGE, args.clone(), &mut [table(FLAGS, &mut options), table(VIEW_FLAGS, &mut view)])?;
    options.command = command;
    let at = args.len() - options.command.len();
    // As in perf, flags may come before the word, and three letters of it are enough.
    let word = options.command.first().and_then(|word| word.to_str()).filter(|word| word.len() >= 3);
    let word = word.filter(|_| at == 0 || args[at - 1] != "--");
    if word.is_some_and(|word| "report".starts_with(word)) {
        args.remove(at);
        return report::run(args);
    }
    let mut saving = None;
    if word.is_some_and(|word| "record".starts_with(word)) {
        let (text_output, mut tags) = (view.output.take(), TagOptions::default());
        let command = flags::parse(
            &RECORD_USAGE,
            args.split_off(at + 1),
            &mut [table(FLAGS, &mut options), table(VIEW_FLAGS, &mut view), table(TAG_FLAGS, &mut tags)],
        )?;
        options.command = command;
        let path = std::mem::replace(&mut view.output, text_output).unwrap_or_else(record::default_output);
        saving = Some((path, tags.into_tagging()?));
    }
    let _probes = super::probe::place(&mut options.events, &options.command, view.quiet)?;
    live::count(&options, &view, saving).or_else(|error| {
        let Some(failure) = error.downcast_ref::<StartError>() else { return Err(error) };
        notice(failure);
        Ok(Exit::Code(failure.exit_code()))
    })
}
