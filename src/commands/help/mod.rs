//! `tachy help`.

mod completion;
mod man;
mod roff;
mod topic;
mod wanted;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::{COMMANDS, LACKING, compatibility, find, global, names};
use crate::exit::Exit;
use crate::flags::Action::{Path, Refused, Switch, Value};
use crate::flags::{self, Flag, Help, Table, Usage, UsageError, flag, flag_lines, table, word_list};
use crate::{invocation, terminal};

pub(crate) const USAGE: Usage =
    Usage { name: "help", operands: "[COMMAND [SUBCOMMAND]]", summary: "List the commands, or a command's flags" };

/// What to give in place of the list of commands.
#[derive(PartialEq)]
enum Task {
    All,
    Compatibility,
    ManPages(PathBuf),
    Script(&'static str),
    Complete,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Vec<Task>>] = &[
    flag("a all", Switch(|o| o.push(Task::All)), "Also list perf's commands that are not supported, and the flags before a command"),
    flag("compatibility", Switch(|o| o.push(Task::Compatibility)), "Compare every command and flag with perf 6.12's, in Markdown"),
    flag("man-pages", Path("DIR", |o, folder| o.push(Task::ManPages(folder))), "Write a man page for each command into this folder"),
    flag("completions", Value("bash|zsh|fish", |o, shell| completion::script(shell).map(|it| o.push(Task::Script(it)))), "Print the script that makes this shell complete command lines"),
    flag("complete", Switch(|o| o.push(Task::Complete)), "For those scripts: print what can complete the last of the words after --"),
    flag("m man", Switch(|_| ()), "Show the help that is built in, which is always done")
        .differs("the help is built in, and is shorter than a manual page"),
    flag("i info w web", Refused, "no Info or HTML manual is installed; leave the flag out"),
];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    if args.first().is_some_and(|first| first == "--list-cmds") {
        bail!(Help(word_list(names())));
    }
    let mut tasks = Vec::new();
    let words = flags::parse(&USAGE, args, &mut [table(FLAGS, &mut tasks)])?;
    tasks.dedup();
    let clash = "give only one of --all, --compatibility, --man-pages, --completions and --complete";
    ensure!(tasks.len() <= 1, UsageError(clash.into()));
    match (tasks.pop(), &words[..]) {
        (Some(Task::Complete), _) => terminal::print(&completion::answer(&words)?)?,
        (task @ (None | Some(Task::All)), []) => bail!(Help(overview(task.is_some()))),
        (None | Some(Task::All), [command, rest @ ..]) => return of_command(&command.to_string_lossy(), rest),
        (Some(_), [word, ..]) => {
            bail!(UsageError(format!("unexpected argument `{}`; the output covers every command", word.display())))
        }
        (Some(Task::Compatibility), []) => terminal::print(&compatibility::page()?)?,
        (Some(Task::ManPages(folder)), []) => man::write_pages(&folder)?,
        (Some(Task::Script(script)), []) => terminal::print(&completion::for_this_name(script)?)?,
    }
    Ok(Exit::SUCCESS)
}

fn of_command(name: &str, rest: &[OsString]) -> Result<Exit> {
    let (usage, run) = find(name, rest)?;
    // To a command that runs a program, any other word would be that program.
    let known = flags::subcommands(usage);
    let is_subcommand = |word: &OsString| known.iter().any(|known| word == &known[..]);
    let subcommands = if rest.first().is_some_and(is_subcommand) { rest } else { &[] };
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
