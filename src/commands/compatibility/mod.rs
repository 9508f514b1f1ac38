//! `docs/compatibility.md`: every command and flag of perf 6.12, beside tachy's flag tables.

mod differences;
mod verdict;

use anyhow::Result;
use verdict::{Row, Verdict, judge, of_flag};

use super::global::{self, Global};
use crate::config::Config;
use crate::flags::{Description, PerfCommand, Table, dashed};

const WIDTH: usize = 120;

const INTRODUCTION: &str = "\
# Compatibility with perf 6.12

This page is generated from the flag tables. To rewrite it, run
`cargo run -q -- help --compatibility > docs/compatibility.md`. [Standing in for perf](drop-in.md) has the rules that all
commands share.

| Status | Meaning |
|---|---|
| same | it is typed as in perf, and does the same job; where a command's output differs, that holds for all its flags |
| differs | it works, with the difference that is given |
| not supported | it is refused by name, with this reason and status 129 |

tachy's own commands and flags are not listed; `tachy help` has them.
";

/// The whole page, in Markdown.
pub(super) fn page() -> Result<String> {
    // A command may read the file before its flags, and a mistake there must not pass for a refusal.
    Config::load()?;
    let judged: Vec<_> = PerfCommand::all().map(|command| (command, judge(command))).collect();
    let commands: Vec<Row> = judged.iter().map(|(it, (verdict, _))| (it.name.into(), verdict.clone())).collect();
    let mut page = format!("{INTRODUCTION}\n## Commands\n{}", listing("Command", &commands));
    page += &format!("\n## Flags before the command\n{}", listing("Flags", &global_rows()));
    let rows_of =
        |command: &PerfCommand| judged.iter().find(|(it, _)| it.name == command.name).map(|(_, it)| &it.1[..]);
    for (command, (_, rows)) in judged.iter().filter(|(_, (_, rows))| !rows.is_empty()) {
        let parents: Vec<_> = command.parents().filter(|it| rows_of(it).is_some_and(|rows| !rows.is_empty())).collect();
        let is_own = |row: &&Row| !parents.iter().filter_map(rows_of).any(|rows| rows.contains(row));
        page += &format!("\n## {}\n", command.name);
        if !parents.is_empty() {
            let names: Vec<_> = parents.iter().map(|parent| format!("`{}`", parent.name)).collect();
            page += &format!("\nIt has the flags of {}.\n", names.join(" and "));
        }
        page += &listing("Flags", &rows.iter().filter(is_own).cloned().collect::<Vec<_>>());
    }
    Ok(page)
}

fn global_rows() -> Vec<Row> {
    let commands = ["-h --help", "-v --version", "-vv", "--list-cmds", "--list-opts"];
    let typed = |flag: &Description| flag.names.iter().map(|name| dashed(name)).collect::<Vec<_>>().join(" ");
    let flags = (global::FLAGS, &mut Global::default()).describe();
    let flags = flags.iter().map(|flag| (typed(flag), of_flag(flag)));
    commands.into_iter().map(|name| (name.into(), Verdict::Same)).chain(flags).collect()
}

/// A paragraph of the rows that are the same, and a table of the rest, with one line for each reason.
fn listing(heading: &str, rows: &[Row]) -> String {
    let names = |verdict: &Verdict| -> Vec<String> {
        rows.iter().filter(|(_, own)| own == verdict).map(|(name, _)| format!("`{name}`")).collect()
    };
    let mut lines: Vec<(&str, String)> = Vec::new();
    for (_, verdict) in rows {
        let (status, reason) = match verdict {
            Verdict::Same => continue,
            Verdict::Differs(reason) => ("differs", reason),
            Verdict::NotSupported(reason) => ("not supported", reason),
            Verdict::Fault(reason) => ("UNACCOUNTED", reason),
        };
        let line = (status, format!("| {} | {status} | {} |\n", names(verdict).join(", "), reason.replace('|', "\\|")));
        lines.extend((!lines.contains(&line)).then_some(line));
    }
    lines.sort_by_key(|(status, _)| *status);
    let mut text = wrapped_list("Same:", &names(&Verdict::Same));
    if !lines.is_empty() {
        text += &format!("\n| {heading} | Status | Reason |\n|---|---|---|\n");
        text.extend(lines.into_iter().map(|(_, line)| line));
    }
    text
}

fn wrapped_list(lead: &str, items: &[String]) -> String {
    let (mut text, mut column) = (format!("\n{lead}"), lead.len());
    for (index, item) in items.iter().enumerate() {
        let wraps = column + item.len() + 2 > WIDTH;
        column = if wraps { 0 } else { column + 1 } + item.len() + 1;
        text.extend([if wraps { "\n" } else { " " }, item, if index + 1 < items.len() { "," } else { ".\n" }]);
    }
    if items.is_empty() { String::new() } else { text }
}
