//! Running the examples that are marked `run`, each page's in order in a folder of its own.

use std::path::Path;
use std::process::{Command, Stdio};

use regex_lite::Regex;

use super::command_lines::{Invocation, Tables, arguments, commands};
use super::pages::{Example, Page, assert_none, root};
use crate::support::link::Linked;
use crate::support::recording::Outcome;

/// The other programs that an example may run.
const TOOLS: [&str; 6] = ["cc", "ln", "mkdir", "head", "grep", "echo"];
/// These watch the whole machine, or need root for anything.
const NEVER_RUN: [&str; 6] = ["top", "trace", "sched", "lock", "probe", "bench"];
/// The flags that a command which measures may have, since none of them chooses a target.
const HARMLESS: [&str; 14] = [
    "-e",
    "-F",
    "-g",
    "-o",
    "-r",
    "-q",
    "-M",
    "-x,",
    "--call-graph",
    "--html",
    "--off-cpu",
    "--software",
    "--tag",
    "--wall",
];

/// An example may measure only a program that it starts.
fn is_safe(tables: &mut Tables, line: &str) -> bool {
    let is_own_target = |tables: &mut Tables, Invocation { command, flags, operands }: &Invocation| {
        let is_local = |operand: &String| operand.starts_with("./") && operand != "./";
        !command.first().is_some_and(|first| NEVER_RUN.contains(&&first[..]))
            && (command.is_empty()
                || !tables.runs_program(command)
                || operands.first().is_some_and(is_local) && flags.iter().all(|flag| HARMLESS.contains(&&flag[..])))
    };
    let hides_command = line.replace("$(command -v tachy)", "").contains(['`', '(']);
    !hides_command
        && commands(line).iter().all(|words| match arguments(words) {
            Some(rest) if rest.len() + 1 == words.len() => tables.read(rest).is_ok_and(|it| is_own_target(tables, &it)),
            _ => TOOLS.contains(&&words[0][..]),
        })
}

/// What is the same in every run, on every machine.
struct Shape {
    masks: [(Regex, &'static str); 5],
    /// From these on, a line tells of the machine or of chance.
    unsteady: Regex,
}

impl Shape {
    fn new() -> Self {
        let masks = [
            (r"(cpu_\w+/)?\b(cpu-clock|cycles)\b[:/]?[upP]*", "EVENT"),
            (r":u\b", ""),
            (r"(/[\w.-]+){2,}", "PATH"),
            (r"[+-]?\b([0-9a-f]{40}|0x[0-9a-f]+|\d[\d.,]*K?)\b( ([mµun]?s|[KMG]iB)\b)?%?~?", "N"),
            (r"\.{3,}|-{3,}|\s+", " "),
        ];
        let unsteady = Regex::new(r"[;,] | \(|  (slower|faster|no difference)").unwrap();
        Self { masks: masks.map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask)), unsteady }
    }

    fn of(&self, text: &str) -> String {
        let masked = self.masks.iter().fold(text.to_owned(), |text, (it, mask)| it.replace_all(&text, *mask).into());
        format!(" {}", masked.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// The lines that a page shows and the output lacks. Lines may have been broken elsewhere.
    fn missing<'a>(&self, shown: &'a [String], output: &str) -> Vec<&'a String> {
        let output = if shown.is_empty() { String::new() } else { self.of(output) };
        let steady = |line: &str| self.of(self.unsteady.split(line).next().unwrap_or_default());
        shown.iter().filter(|line| !output.contains(steady(line).trim_end())).collect()
    }
}

/// What is wrong with a page's examples. `./app` is at first a quick build of `examples/app.c`.
fn faults_of(page: &Page, app: &Path) -> Vec<String> {
    let (home, shape, mut tables) = (Linked::tachy(), Shape::new(), Tables::default());
    std::fs::rename(home.path("bin/perf"), home.path("bin/tachy")).unwrap();
    std::fs::create_dir_all(home.path(".local/bin")).unwrap();
    std::os::unix::fs::symlink(root().join("examples"), home.path("examples")).unwrap();
    std::fs::hard_link(app, home.path("app")).unwrap();
    let mut faults = Vec::new();
    for Example { line, output } in page.blocks.iter().filter(|block| block.is_runnable).flat_map(|it| it.examples()) {
        assert!(is_safe(&mut tables, &line), "{}: this may not be marked `run`: {line}", page.path.display());
        // Output goes to a file, since `record` would send its recording into a pipe.
        let log = std::fs::File::create(home.path("output")).unwrap();
        let mut shell = home.command("bash");
        shell.args(["-o", "pipefail", "-ec", &format!("PATH=~/.local/bin:$PATH; {line}")]);
        ["PERF_CONFIG", "PERF_BUILDID_DIR", "XDG_DATA_HOME", "DEBUGINFOD_URLS"]
            .iter()
            .for_each(|it| _ = shell.env_remove(it));
        shell.env("PERF_CONFIG_NOSYSTEM", "1").stdin(Stdio::null()).stderr(log.try_clone().unwrap()).stdout(log);
        let (status, printed) = (shell.status().unwrap(), std::fs::read_to_string(home.path("output")).unwrap());
        let missing = shape.missing(&output, &printed);
        if !status.success() || !missing.is_empty() {
            faults.push(format!(
                "{}: {line}
{status}, and no {missing:#?} in:
{printed}",
                page.path.display()
            ));
        }
    }
    faults
}

#[test]
fn examples_succeed_and_print_what_is_shown() {
    let folder = tempfile::tempdir().unwrap();
    let app = folder.path().join("app");
    let mut compile = Command::new("cc");
    Outcome::of(compile.args(["-O2", "-g", "-DROUNDS=5", "-o"]).arg(&app).arg(root().join("examples/app.c"))).success();
    let pages = Vec::from_iter(Page::all().into_iter().filter(|page| page.blocks.iter().any(|it| it.is_runnable)));
    assert!(pages.len() > 10, "only {} pages have examples to run", pages.len());
    // The tour takes as long as all the others.
    let (tour, others): (Vec<_>, Vec<_>) = pages.iter().partition(|page| page.path.ends_with("tour.md"));
    let run = |pages: Vec<&Page>| Vec::from_iter(pages.into_iter().flat_map(|page| faults_of(page, &app)));
    assert_none(std::thread::scope(|scope| {
        let tour = scope.spawn(|| run(tour));
        [run(others), tour.join().unwrap()].concat()
    }));
}

#[test]
fn nothing_that_watches_other_programs_can_be_run() {
    let mut tables = Tables::default();
    for line in [
        "tachy record",
        "tachy record -g -o ./x",
        "tachy record -a ./app",
        "tachy stat -C 0 ./app",
        "tachy stat record -p 1 ./app",
        "tachy mem record",
        "tachy top",
        "tachy sched record ./app",
        "sudo tachy record ./app",
        "tachy list && tachy trace ./app",
        "sh -c 'tachy top'",
        "head $(tachy stat -a)",
    ] {
        assert!(!is_safe(&mut tables, line), "{line}");
    }
    assert!(is_safe(&mut tables, "tachy record -g -o - ./app -a | tachy report -i -"));
}

#[test]
fn output_may_differ_in_its_figures_but_not_in_its_words() {
    let shown = ["12 samples of cpu-clock:ppp; by timer", "...", " 60.5%  1.2 ms  parse", "# Overhead  Symbol"]
        .map(String::from);
    let output = "1,003 samples of\ncycles:Pu; exact\n# Children  Symbol\n  7.25%  3 s  parse\n";
    assert_eq!(Shape::new().missing(&shown, output), [&shown[3]]);
}
