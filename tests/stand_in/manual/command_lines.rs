//! Reading examples with the real flag tables, without running them.
//!
//! tachy is given one flag at a time, never an operand, and then `--help --no-such-flag`. Either the first of those
//! ends the command, or it is the flag's value and the second does. So whatever a page says, nothing is measured.

use std::collections::HashMap;

use super::pages::{Page, assert_none, root};
use crate::support::recording::{Outcome, tachy};

/// A use of tachy.
#[derive(Debug, Default, PartialEq)]
pub struct Invocation {
    /// With its subcommand.
    pub command: Vec<String>,
    pub flags: Vec<String>,
    pub operands: Vec<String>,
}

/// tachy's answers so far.
#[derive(Default)]
pub struct Tables(HashMap<Vec<String>, Outcome>);

/// The words of each command in a line of shell, without redirections.
pub fn commands(line: &str) -> Vec<Vec<String>> {
    let words = shlex::split(&line.replace("; ", " ; ")).unwrap_or_else(|| panic!("a quotation has no end: {line}"));
    let commands = words.split(|word| ["|", "||", "&&", "&", ";"].contains(&&word[..]));
    let plain = |words: &[String]| Vec::from_iter(words.iter().take_while(|it| !it.starts_with(['<', '>'])).cloned());
    commands.map(plain).filter(|words| !words.is_empty()).collect()
}

/// What follows the program's name, if the command is tachy.
pub fn arguments(words: &[String]) -> Option<&[String]> {
    match words {
        [first, rest @ ..] if first == "sudo" || first.contains('=') => arguments(rest),
        [first, _, rest @ ..] if first == "ssh" || first == "taskset" => arguments(rest),
        [first, rest @ ..] if first == "perf" || first.rsplit('/').next() == Some("tachy") => Some(rest),
        _ => None,
    }
}

impl Tables {
    fn ask(&mut self, command: &[String], more: &[&str]) -> &Outcome {
        let args = command.iter().cloned().chain(more.iter().map(|word| word.to_string())).collect();
        self.0.entry(args).or_insert_with_key(|args| Outcome::of(tachy().env("PERF_CONFIG", "/dev/null").args(args)))
    }

    fn has_subcommand(&mut self, command: &[String], word: &str) -> bool {
        command.len() < 2 && self.ask(command, &["--list-cmds"]).stdout.split_whitespace().any(|known| known == word)
    }

    fn takes_value(&mut self, command: &[String], flag: &str) -> Result<bool, String> {
        match self.ask(command, &[flag, "--help", "--no-such-flag"]) {
            Outcome { code: Some(0), .. } => Ok(false),
            Outcome { stderr, .. } if stderr.contains("no-such-flag") => Ok(true),
            Outcome { stderr, .. } => Err(stderr.trim().into()),
        }
    }

    /// Whether the first operand starts the command line of another program.
    pub fn runs_program(&mut self, command: &[String]) -> bool {
        let usage = |line: &str| line.starts_with("Usage:") && line.contains("COMMAND...");
        self.ask(command, &["--help"]).stdout.lines().any(usage)
    }

    /// Reads tachy's arguments. A command in capitals stands for any.
    pub fn read(&mut self, arguments: &[String]) -> Result<Invocation, String> {
        let (mut read, mut words) = (Invocation::default(), arguments.iter().cloned());
        while let Some(word) = words.next() {
            match &word[..] {
                "-h" | "--help" | "--version" | "--list-cmds" => break,
                "--" => read.operands.extend(words.by_ref()),
                flag if flag.starts_with('-') && flag != "-" => {
                    if self.takes_value(&read.command, flag)? {
                        words.next();
                    }
                    read.flags.push(word);
                }
                _ if read.operands.is_empty() && self.has_subcommand(&read.command, &word) => read.command.push(word),
                _ if read.command.is_empty() && word == word.to_uppercase() => break,
                _ if read.command.is_empty() => return Err(format!("`{word}` is not a command")),
                _ if self.runs_program(&read.command) => read.operands.extend([word].into_iter().chain(words.by_ref())),
                _ => read.operands.push(word),
            }
        }
        Ok(read)
    }
}

/// The packages and targets that a cargo command names, which must exist.
fn check_cargo(words: &[String]) -> Result<(), String> {
    let words = words.split(|word| word == "--").next().unwrap_or_default();
    let value = |flag| words.windows(2).find(move |pair| pair[0] == flag).map(|pair| &pair[1]);
    let package = value("-p").and_then(|name| name.strip_prefix("tachy-"));
    let package = package.map_or(root().into(), |name| root().join("crates").join(name));
    let targets = [("--test", "tests"), ("--bench", "benches"), ("--example", "examples")];
    let paths = targets.into_iter().filter_map(|(flag, folder)| Some(package.join(folder).join(value(flag)?)));
    let exists = |path: &std::path::PathBuf| path.join("main.rs").exists() || path.with_extension("rs").exists();
    let missing = paths.filter(|path| !exists(path)).chain(Some(package.clone()).filter(|path| !path.exists())).next();
    missing.map_or(Ok(()), |path| Err(format!("there is no {}", path.display())))
}

/// Whether the command is one that can be checked, or what is wrong with it.
fn check(tables: &mut Tables, words: &[String]) -> Result<bool, String> {
    match (arguments(words), words.iter().position(|word| !word.contains('=')).map(|first| &words[first..])) {
        (Some(arguments), _) => tables.read(arguments).map(|_| true),
        (_, Some([program, rest @ ..])) if program == "cargo" => check_cargo(rest).map(|()| true),
        (_, Some([script, ..])) if script.starts_with("tools/") || script.starts_with(".ci/") => {
            root().join(script).exists().then_some(true).ok_or(format!("there is no {script}"))
        }
        _ => Ok(false),
    }
}

#[test]
fn every_command_line_is_one_that_would_be_taken() {
    let (mut tables, mut faults, mut checked) = (Tables::default(), Vec::new(), 0);
    for page in Page::all() {
        let mut check_line = |line: &str| {
            let verdicts = commands(line).into_iter().map(|words| check(&mut tables, &words));
            let count = verdicts.map(|verdict| verdict.map(usize::from)).sum::<Result<usize, _>>();
            count.map_err(|fault| faults.push(format!("{}: {line}: {fault}", page.path.display()))).unwrap_or(1)
        };
        let spans = page.prose.split('`').skip(1).step_by(2).map(|span| span.replace("\\|", "|").replace('\n', " "));
        let spans =
            spans.filter(|span| ["tachy ", "sudo tachy ", "cargo ", "tools/"].iter().any(|it| span.starts_with(it)));
        // These are not commands: the program's version, and a folder of Linux's.
        let spans = spans.filter(|span| !span.starts_with("tachy 0.") && !span.starts_with("tools/perf"));
        checked += spans.map(|span| check_line(&span)).sum::<usize>();
        let mut unexplained = Vec::new();
        for block in &page.blocks {
            let examples = block.examples();
            let count: usize = examples.iter().map(|example| check_line(&example.line)).sum();
            checked += count;
            if count == 0 && !block.is_runnable && examples.iter().all(|example| !example.line.contains(" # ")) {
                unexplained.extend(examples.into_iter().take(1).map(|example| example.line));
            }
        }
        let fault = |line| {
            format!(
                "{}: {line}: nothing here is checked; mark it `run`, or say in a comment what it needs",
                page.path.display()
            )
        };
        faults.extend(unexplained.into_iter().map(fault));
    }
    assert!(checked > 150, "only {checked} commands were found");
    assert_none(faults);
}

#[test]
fn mistakes_are_found() {
    let mut tables = Tables::default();
    let mut verdict = |line: &str| check(&mut tables, &commands(line)[0]);
    for line in [
        "tachy recrod ./app",
        "sudo tachy record -o x --no-such-thing ./app",
        "tachy report --gtk",
        "tachy stat record --topdwn ./app",
        "tachy env a.data --gett x",
        "cargo test --test no_such_test",
        "cargo test -p tachy-nothing",
        "tools/nothing --help",
    ] {
        assert!(verdict(line).is_err(), "{line}");
    }
    assert_eq!(verdict("tachy record -o --odd-name ./app --its-flag"), Ok(true));
}
