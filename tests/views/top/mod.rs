//! `top`, on a program that the test starts.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::recording::{Outcome, tachy};

/// Far more than any test needs, even on a busy machine.
const MAX_UPDATES: &str = "600";

/// Ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

struct Phases {
    program: Running,
    _folder: tempfile::TempDir,
}

impl Phases {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (source, path) =
            (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/views/top/phases.c"), folder.path().join("phases"));
        Outcome::of(Command::new("cc").args(["-O0", "-g", source, "-o"]).arg(&path)).success();
        let mut program = Running(Command::new(path).stdout(Stdio::piped()).spawn().unwrap());
        BufReader::new(program.0.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        Self { program, _folder: folder }
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.program.0), signal).unwrap();
    }

    /// `top` and the text of each update that has a table.
    fn watch(&self, flags: &str) -> (Running, impl Iterator<Item = String> + use<>) {
        let mut command = tachy();
        command.args(["top", "-d", "0.1", "-e", "cpu-clock:u", "-F", "999", "--updates", MAX_UPDATES, "-p"]);
        command.arg(self.program.0.id().to_string()).args(flags.split_whitespace());
        let mut top = Running(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(top.0.stdout.take().unwrap()).lines().map(Result::unwrap).peekable();
        let updates = std::iter::from_fn(move || {
            let first = lines.next()?;
            let rest = std::iter::from_fn(|| lines.next_if(|line| !line.contains("Trust:")));
            Some([first].into_iter().chain(rest).collect::<Vec<_>>().join("\n"))
        });
        (top, updates.filter(|text| text.contains("# Samples:")))
    }
}

/// A function's samples, in a table of just those two columns.
fn samples(table: &str, function: &str) -> u64 {
    let row = table.lines().find(|line| line.ends_with(&format!("] {function}")));
    row.map_or(0, |row| row.split_whitespace().next().unwrap().parse().unwrap())
}

#[test]
fn old_samples_fade_by_an_eighth_until_they_are_gone() {
    let phases = Phases::start();
    let (mut top, mut updates) = phases.watch("--fields sample,sym -s sym");
    let first = updates.find(|table| samples(table, "early") >= 50).unwrap();
    assert!(first.starts_with("# cpu-clock:u at 999 Hz. Trust: ") && first.contains("timer precision"), "{first}");
    phases.signal(Signal::USR1);
    let mut before = samples(&updates.find(|table| samples(table, "late") > 0).unwrap(), "early");
    assert!(before > 0);
    while before > 0 {
        let now = samples(&updates.next().unwrap(), "early");
        assert!(now <= before && now.abs_diff(before * 7 / 8) <= 2, "{before} became {now}");
        before = now;
    }
    phases.signal(Signal::TERM);
    assert!(updates.last().unwrap().contains("what was watched has ended"));
    assert!(top.0.wait().unwrap().success());
}

#[test]
fn with_zero_each_update_stands_alone() {
    let phases = Phases::start();
    let (_top, mut updates) = phases.watch("-z --fields sample,sym -s sym");
    updates.find(|table| samples(table, "early") > 0).unwrap();
    phases.signal(Signal::USR1);
    updates.find(|table| samples(table, "late") > 0).unwrap();
    assert_eq!(samples(&updates.next().unwrap(), "early"), 0);
}

#[test]
fn stacks_are_shaped_and_rows_are_limited() {
    let phases = Phases::start();
    let table = phases.watch("--call-graph dwarf --focus main -E 1").1.find(|table| table.contains("early")).unwrap();
    let rows: Vec<&str> = table.lines().filter(|line| line.contains("[.]")).collect();
    assert!(matches!(rows[..], [row] if row.ends_with("main")) && !table.contains("_start"), "{table}");
}

#[test]
fn what_cannot_be_done_is_refused() {
    for (args, code, message) in [
        ("-p 2147483647", 1, "2147483647"),
        ("-d 0", 129, "0.1 to 3600"),
        ("--tui -E 5", 129, "for text"),
        ("-K -U", 129, "nothing to sample"),
        ("-p 2147483647 --dump-symtab", 129, "not supported"),
    ] {
        let outcome = Outcome::of(tachy().arg("top").args(args.split(' ')));
        assert!(outcome.code == Some(code) && outcome.stderr.contains(message), "{args}: {outcome:?}");
    }
}

#[test]
fn a_target_that_never_runs_holds_nothing_up() {
    let mut idle = Running(Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    writeln!(idle.0.stdin.as_ref().unwrap()).unwrap();
    BufReader::new(idle.0.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let top = |args: &str| Outcome::of(tachy().args(["top", "-p", &idle.0.id().to_string()]).args(args.split(' ')));
    let text = top("-d 0.1 --updates 1").success();
    assert!(text.contains("Trust:") && !text.contains("[.]"), "{text}");
    let outcome = top("-s symbl");
    assert!(outcome.code == Some(129) && outcome.stderr.contains("did you mean `symbol`"), "{outcome:?}");
}
