//! `help --complete`, and the scripts that call it.

use super::pager::tmux::Tmux;
use crate::support::link::Linked;

/// The answer for a line that ends at the cursor, without descriptions.
fn answer(linked: &Linked, line: &str) -> String {
    let mut command = linked.command("perf");
    let output = command.args(["help", "--complete", "--"]).args(line.split(' ')).output().unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    let (first, rest) = text.split_once('\n').unwrap();
    let words = rest.lines().map(|line| line.split_once('\t').unwrap().0);
    first.split_whitespace().chain(words).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_line_is_read_as_its_command_would_read_it() {
    let linked = Linked::tachy();
    for (line, expected) in [
        ("rep", "words repair report"),
        ("ftr", "words"),
        ("--no-pa", "words --no-pager"),
        ("--buildid-dir ", "folders"),
        ("--buildid-dir record sch", "words sched"),
        ("sched ", "words latency map record script timehist"),
        ("sched -i map ti", "words timehist"),
        ("sched lat --so", "words --sort"),
        ("sched script --show-task", "words --show-task-events"),
        ("mem -t load rec", "words record"),
        ("bench ", "words sched"),
        ("bench sched ", "words messaging pipe"),
        ("bench sched pipe --lo", "words --loop"),
        ("script ", "words"),
        ("help sched l", "words latency"),
        ("help --completions ", "words bash fish zsh"),
        ("diff --stre", "words"),
        ("diff old.data ", "files"),
        ("diff old.data --htm", "words --html"),
        ("report --no-chi", "words --no-children"),
        ("report -i ", "files"),
        ("report --inp ", "files"),
        ("report --input=a", "files --input="),
        ("report -nia", "files -ni"),
        ("report --symfs ", "folders"),
        ("events import ", "folders"),
        ("list sw tr", "words tracepoint"),
        ("record --call-graph ", "words dwarf fp lbr"),
        ("record --call-graph=d", "words --call-graph=dwarf"),
        ("record --tag ", "words"),
        ("export --format f", "words firefox folded"),
        ("record -ge page-fau", "words page-faults"),
        ("stat -e {task-clock,page-fau", "words {task-clock,page-faults"),
        ("stat -M page_faults_p", "words page_faults_per_second"),
        ("explain page-fau", "words page-faults"),
        ("record ", "command 1"),
        ("record -F 99 -z ls -", "command 4"),
        ("record -o ls -- -", "command 4"),
        ("stat re", "command 1 record report"),
        ("stat -- re", "command 2"),
        ("stat record ls report -", "command 2"),
        ("trace -F -s ls ", "command 3"),
        ("nothing -", "words"),
        ("record -é", "words"),
    ] {
        assert_eq!(answer(&linked, line), expected, "{line}");
    }
}

/// What is typed before the tab key, and the line that results once `END` is typed too.
const TYPED: &[(&str, &str)] = &[
    ("NAME annot", "NAME annotate END"),
    ("NAME sched -i x timeh", "NAME sched -i x timehist END"),
    ("NAME report --no-chi", "NAME report --no-children END"),
    ("NAME report -i only", "NAME report -i only\\ one.data END"),
    ("NAME report --input=sing", "NAME report --input=single.data END"),
    ("NAME report --symfs s", "NAME report --symfs sub/END"),
    ("NAME record --call-graph=dw", "NAME record --call-graph=dwarf END"),
    ("NAME stat -e task-clock:u,page-fau", "NAME stat -e task-clock:u,page-faults END"),
    ("NAME --no-pager stat -e made:u", "NAME --no-pager stat -e made:up END"),
    ("NAME record --freq=99 unique-prog", "NAME record --freq=99 unique-program END"),
    ("NAME record --freq=99 -- unique-program sing", "NAME record --freq=99 -- unique-program single.data END"),
    ("NAME stat NAME doc", "NAME stat NAME doctor END"),
];

/// Types into a real shell. `setup` loads the script from where the manual says to put it.
fn completes(shell: &str, file: &str, setup: &str, start: &str) {
    let linked = Linked::tachy();
    linked.sh("ln -s $(readlink bin/perf) bin/tachy; ln -s /bin/true bin/unique-program; mkdir work; cd work
               mkdir -p sub/tracing/events/made/up; echo 7 > sub/tracing/events/made/up/id
               touch 'only one.data' single.data sub/tracing/events/header_page");
    for name in ["tachy", "perf"] {
        let file = file.replace("NAME", name);
        linked.sh(&format!("mkdir -p $(dirname {file}); {name} help --completions {shell} > {file}"));
    }
    let home = linked.path("").display().to_string();
    let script = format!(
        "unset XDG_DATA_HOME XDG_CONFIG_HOME ZDOTDIR; HOME={home} PATH={home}/bin:$PATH; export TRACEFS_PATH={home}/work/sub/tracing; {setup}\n{start}"
    );
    let tmux = Tmux::run(&linked.path("work"), &script);
    let for_perf = TYPED.iter().take(3).map(|pair| ("perf", pair));
    for (name, (typed, expected)) in TYPED.iter().map(|pair| ("tachy", pair)).chain(for_perf) {
        tmux.until("an empty prompt", |screen| screen.trim_end().ends_with("ready>"));
        tmux.command(&["send-keys", "-l", &(typed.replace("NAME", name) + "\tEND")]);
        tmux.shows("END");
        assert!(tmux.screen().contains(&expected.replace("NAME", name)), "{shell}: {}", tmux.screen());
        tmux.press("C-u");
    }
}

#[test]
#[ignore = "needs bash-completion and tmux"]
fn bash_completes() {
    let setup = "echo '. /usr/share/bash-completion/bash_completion; PS1=ready\\>' > ~/.bashrc";
    completes("bash", ".local/share/bash-completion/completions/NAME", setup, "bash");
}

#[test]
#[ignore = "needs zsh and tmux"]
fn zsh_completes() {
    let setup =
        "echo 'fpath=(~/.zfunc $fpath); autoload -U compinit; compinit -u -D; bindkey -e; PS1=ready\\>' > ~/.zshrc";
    completes("zsh", ".zfunc/_NAME", setup, "zsh -d");
}

#[test]
#[ignore = "needs fish and tmux"]
fn fish_completes() {
    // Without that folder, fish starts to read every man page in the background.
    let setup = "mkdir -p ~/.local/share/fish/generated_completions
                 echo 'set fish_autosuggestion_enabled 0; function fish_prompt; echo ready\\>; end' > ~/.config/fish/config.fish";
    completes("fish", ".config/fish/completions/NAME.fish", setup, "fish");
}
