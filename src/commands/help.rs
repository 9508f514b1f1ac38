//! `tachy help`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use super::{COMMANDS, LACKING, compatibility, find, global, names};
use crate::exit::Exit;
use crate::flags::Action::{Refused, Switch};
use crate::flags::{self, Flag, Help, Table, Usage, flag, flag_lines, table, word_list};
use crate::{invocation, terminal};

pub(crate) const USAGE: Usage =
    Usage { name: "help", operands: "[COMMAND [SUBCOMMAND]]", summary: "List the commands, or a command's flags" };

#[derive(Default)]
struct Options {
    all: bool,
    compatibility: bool,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Options>] = &[
    flag("a all", Switch(|o| o.all = true), "Also list perf's commands that are not supported, and the flags before a command"),
    flag("compatibility", Switch(|o| o.compatibility = true), "Compare every command and flag with perf 6.12's, in Markdown"),
    flag("m man", Switch(|_| ()), "Show the help that is built in, which is always done")
        .differs("the help is built in, and is shorter than a manual page"),
    flag("i info w web", Refused, "no Info or HTML manual is installed; leave the flag out"),
];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    if args.first().is_some_and(|first| first == "--list-cmds") {
        bail!(Help(word_list(names())));
    }
    let mut options = Options::default();
    let words = flags::parse(&USAGE, args, &mut [table(FLAGS, &mut options)])?;
    if options.compatibility {
        return terminal::print(&compatibility::page()?).map(|()| Exit::SUCCESS);
    }
    let Some((command, subcommands)) = words.split_first() else { bail!(Help(overview(options.all))) };
    let (usage, run) = find(&command.to_string_lossy(), subcommands)?;
    // To a command that runs a program, any other word would be that program.
    let known = flags::subcommands(usage);
    let is_subcommand = |word: &OsString| word.to_str().is_some_and(|word| known.contains(&word));
    let subcommands = if subcommands.first().is_some_and(is_subcommand) { subcommands } else { &[] };
    let is_nested = usage.name == "bench";
    run(subcommands.iter().take(1 + usize::from(is_nested)).cloned().chain(["--help".into()]).collect())
}

fn overview(all: bool) -> String {
    let lead = match invocation::is_perf() {
        true => "This is tachy, standing in for perf: a profiler for Linux that reads and writes perf.data.",
        false => "A profiler for Linux that reads and writes perf.data.",
    };
    let commands: String =
        COMMANDS.iter().map(|(usage, _)| format!("  {:15}{}\n", usage.name, usage.summary)).collect();
    let mut text = format!("{lead}\n\nUsage: tachy COMMAND [FLAGS]\n\n{commands}\n");
    if all {
        text += "Not supported:\n\n";
        text.extend(LACKING.iter().map(|(name, reason)| format!("  {name:15}{reason}\n")));
        let flags = (global::FLAGS, &mut global::Global::default()).describe();
        text += &format!("\nBefore the command:\n\n{}\n", flag_lines(flags.iter()));
    }
    text + "Start with `tachy profile PROGRAM`. `tachy COMMAND --help` lists a command's flags.\n"
}
