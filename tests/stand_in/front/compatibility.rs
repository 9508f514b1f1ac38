//! `docs/compatibility.md` is what the flag tables say, and those have all that perf has.

use std::collections::{BTreeMap, BTreeSet};

use super::run;
use crate::support::link::Linked;
use crate::support::recording::{Outcome, tachy};

const PAGE: &str = include_str!("../../../docs/compatibility.md");
const PERFS_NAMES: &str = include_str!("../../../src/flags/perf.txt");

#[test]
fn the_page_is_up_to_date() {
    let fresh = Outcome::of(tachy().args(["help", "--compatibility"]).env("PERF_CONFIG", "/dev/null")).success();
    assert!(fresh == PAGE, "run `cargo run -q -- help --compatibility > docs/compatibility.md`");
}

#[test]
fn every_flag_of_perfs_is_in_a_table_and_is_parsed_as_perf_parses_it() {
    let faults = rows("UNACCOUNTED");
    assert!(faults.is_empty(), "{faults:#?}");
}

/// The heading, names and reason of each row with this status.
fn rows(status: &str) -> Vec<(&'static str, Vec<&'static str>, &'static str)> {
    let rows_of = |section: &'static str| {
        let (heading, text) = section.split_once('\n').unwrap();
        let cells = text.lines().map(|line| line.trim_matches(['|', ' ']).splitn(3, " | ").collect::<Vec<_>>());
        let names = |cell: &'static str| cell.split('`').skip(1).step_by(2).collect();
        cells.filter(|cells| cells.get(1) == Some(&status)).map(move |cells| (heading, names(cells[0]), cells[2]))
    };
    PAGE.split("\n## ").skip(1).flat_map(rows_of).collect()
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let (folder, rows) = (tempfile::tempdir().unwrap(), rows("not supported"));
    assert!(rows.iter().any(|(_, names, _)| names.contains(&"ftrace")) && rows.len() > 20);
    for (heading, names, reason) in rows {
        let (command, names) = match heading {
            "Commands" => ("", names),
            "Flags before the command" => ("", names),
            command => (command, names.iter().flat_map(|names| names.split(' ')).collect()),
        };
        for name in names {
            // If it were accepted, the last flag would still keep the command from running.
            let line = format!("{command} {name} --no-such-flag");
            let outcome = Outcome::of(tachy().current_dir(&folder).args(line.split_whitespace()));
            let says = [name.rsplit(' ').next().unwrap(), "not supported", &reason.replace("\\|", "|")];
            let is_refused = outcome.code == Some(129) && says.iter().all(|text| outcome.stderr.contains(text));
            assert!(is_refused, "{line}: {outcome:?}");
        }
    }
}

/// Each command in tachy's list of perf's, with its own flags and its first parent's, as stock perf's help shows them.
fn listed() -> BTreeMap<String, BTreeSet<String>> {
    let text = PERFS_NAMES.replace("\n  ", " ").replace('~', "=").replace('!', "");
    let entries: Vec<_> =
        text.lines().filter(|line| !line.starts_with('#')).filter_map(|it| it.split_once(':')).collect();
    let name = |head: &str| head.split(" (").next().unwrap().to_owned();
    let with_parent = |&(head, flags): &(&str, &str)| {
        let parent = head.split(['(', ',', ')']).nth(1);
        let inherited = entries.iter().find(|(other, _)| Some(*other) == parent).map_or("", |(_, flags)| flags);
        (name(head), flags.split_whitespace().chain(inherited.split_whitespace()).map(Into::into).collect())
    };
    entries.iter().map(with_parent).collect()
}

/// A line of stock perf's help, in the notation of tachy's list.
fn flag_in(line: &str) -> Option<String> {
    let line = line.strip_prefix("        ").filter(|rest| rest.starts_with("--")).or(line.strip_prefix("    "))?;
    let line = line.starts_with('-').then(|| line.trim_start_matches('-').replacen(", --", ",", 1))?;
    let (names, rest) = line.split_at(line.find([' ', '[']).unwrap_or(line.len()));
    let takes_value = rest.starts_with(" <") || rest.starts_with(" ...");
    Some(format!(
        "{names}{}",
        if rest.starts_with('[') {
            "?"
        } else if takes_value {
            "="
        } else {
            ""
        }
    ))
}

#[test]
#[ignore = "needs stock perf"]
fn stock_perf_has_nothing_that_the_tables_lack() {
    let (stock, listed) = (Linked::stock(), listed());
    let words = |line: &str| run(&stock, line).stdout.split_whitespace().map(String::from).collect::<Vec<_>>();
    let lacking: Vec<_> =
        rows("not supported").into_iter().filter(|row| row.0 == "Commands").flat_map(|it| it.1).collect();
    let is_script = |command: &str| command == "archive";
    for command in words("perf --list-cmds") {
        assert!(listed.contains_key(&command), "{command}");
        let has_subcommands = !lacking.contains(&&command[..]) && !is_script(&command) && command != "help";
        for word in if has_subcommands { words(&format!("perf {command} --list-cmds")) } else { Vec::new() } {
            assert!(listed.contains_key(&format!("{command} {word}")), "{command} {word}");
        }
    }
    for flag in words("perf --list-opts") {
        assert!(PAGE.contains(&format!("{flag}`")), "{flag}");
    }
    // Debian's perf is built without these.
    let absent = ["gtk", "pfm-events=", "b,bpf-prog=", "bpf-counters", "bpf-attr-map="];
    for (command, flags) in &listed {
        // These set up their events before they read their flags, which are `record`'s.
        let records = command.ends_with(" record") && command != "stat record";
        if records || lacking.contains(&&command[..]) || is_script(command) {
            continue;
        }
        let stocks: BTreeSet<_> =
            run(&stock, &format!("perf {command} --help-all")).stderr.lines().filter_map(flag_in).collect();
        let is_odd = |flag: &&String| stocks.contains(*flag) || !absent.contains(&&flag[..]);
        let odd: Vec<_> = stocks.symmetric_difference(flags).filter(is_odd).collect();
        assert!(odd.is_empty(), "src/flags/perf.txt and stock perf disagree on these flags of `{command}`: {odd:?}");
    }
    assert_eq!(rows("UNACCOUNTED"), []);
}
