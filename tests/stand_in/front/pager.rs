//! The pager: on a bare terminal in the first tier, and with less in tmux in the second.

#[allow(dead_code)]
#[path = "../../views/tui/tmux.rs"]
pub mod tmux;

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsRawFd, FromRawFd};
use std::process::Stdio;

use rustix::termios::{Winsize, tcsetwinsize};
use tmux::Tmux;

use super::{run, with_recordings};
use crate::support::link::Linked;
use crate::support::program::{at, save, start};
use crate::support::recording::{Builder, Saved};

/// Both ends of a terminal of 70 columns.
fn new_terminal() -> (File, File) {
    let master = File::options().read(true).write(true).open("/dev/ptmx").unwrap();
    tcsetwinsize(&master, Winsize { ws_row: 24, ws_col: 70, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    // SAFETY: these calls take no memory, and the new descriptor has no other owner.
    let terminal = unsafe {
        assert_eq!(libc::unlockpt(master.as_raw_fd()), 0);
        let fd = libc::ioctl(master.as_raw_fd(), libc::TIOCGPTPEER, libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC);
        assert!(fd >= 0);
        File::from_raw_fd(fd)
    };
    (master, terminal)
}

/// Runs a command line on a terminal, whose `PAGER` marks each line, and gives all that it showed.
fn on_terminal(linked: &Linked, line: &str) -> String {
    let (mut master, terminal) = new_terminal();
    let mut child = (linked.command("sh").args(["-c", &format!("{line}; echo status $?")]))
        .envs([("PAGER", "sed 's/^/paged:/'"), ("TERM", "xterm"), ("PERF_CONFIG_NOSYSTEM", "1")])
        .env_remove("PERF_PAGER")
        .env_remove("LESS")
        .stdin(Stdio::null())
        .stdout(terminal.try_clone().unwrap())
        .stderr(terminal)
        .spawn()
        .unwrap();
    let mut shown = Vec::new();
    // The read fails once nothing has the terminal open.
    _ = master.read_to_end(&mut shown);
    child.wait().unwrap();
    String::from_utf8_lossy(&shown).replace("\r\n", "\n")
}

#[test]
fn flags_variables_and_keys_choose_the_pager() {
    let linked = with_recordings();
    for (line, start) in [
        ("perf script --kallsyms kallsyms", "paged:app"),
        ("perf record --help", "paged:Record"),
        ("perf --no-pager script --kallsyms kallsyms", "app"),
        ("perf script --kallsyms kallsyms | cat", "app"),
        ("PERF_PAGER= perf script --kallsyms kallsyms", "app"),
        ("perf evlist", "cpu-clock"),
        ("perf -p evlist", "paged:cpu-clock"),
        ("PERF_PAGER='echo $LESS' perf -p evlist", "FRSX\n"),
        ("LESS=i PERF_PAGER='echo $LESS' perf -p evlist", "i\n"),
        ("perf config pager.script=off; perf script --kallsyms kallsyms", "app"),
        ("perf config pager.evlist=on 'core.pager=echo core'; perf evlist", "core\n"),
        ("perf config 'pager.evlist=echo own'; perf evlist", "own\n"),
        ("PERF_PAGER='echo variable' perf evlist", "variable\n"),
    ] {
        let shown = on_terminal(&linked, line);
        assert!(shown.starts_with(start) && shown.ends_with("status 0\n"), "{line}: {shown}");
    }
}

#[test]
fn the_pager_ends_before_warnings_and_the_prompt() {
    let linked = with_recordings();
    let shown = on_terminal(&linked, "PAGER='cat >/dev/null; sleep 0.2; echo quit' perf report --stdio");
    assert!(shown.starts_with("quit\ntachy: Warning: ") && shown.ends_with("\nstatus 0\n"), "{shown}");
    let failed = on_terminal(&linked, "PAGER='echo started' perf script -i missing");
    assert!(failed.starts_with("tachy: missing does not exist") && failed.ends_with("status 1\n"), "{failed}");
    let lost = on_terminal(&linked, "PAGER=no-such-pager perf script");
    assert!(lost.contains("cannot run the pager `no-such-pager`") && lost.ends_with("status 1\n"), "{lost}");
}

#[test]
fn paged_text_has_the_terminals_width() {
    let linked = Linked::tachy();
    let [paged, direct] = ["", "--no-pager"].map(|flag| on_terminal(&linked, &format!("perf {flag} list --pmus")));
    assert!(paged.starts_with("paged:") && paged.replace("paged:", "") == direct, "{paged}{direct}");
    assert_ne!(direct, run(&linked, "perf list --pmus; echo status 0").stdout);
}

/// More samples than the pipes hold.
fn long() -> Saved {
    let mut builder = start(Builder::new());
    (0..5000).for_each(|_| _ = builder.sample(10, 10, &[at("parse"), at("main")]));
    save(&builder)
}

#[test]
fn quitting_early_is_quiet() {
    let saved = long();
    let line = format!("cd {}; PAGER='head -c 3' perf script --kallsyms kallsyms", saved.folder.path().display());
    assert_eq!(on_terminal(&Linked::tachy(), &line), "appstatus 0\n");
}

#[test]
#[ignore = "needs tmux and less"]
fn less_has_the_terminal_until_it_is_quit() {
    let saved = long();
    let script = "unset PERF_PAGER LESS; trap : INT; PAGER=less tachy script --kallsyms kallsyms";
    let tmux = Tmux::run(saved.folder.path(), script);
    tmux.shows("parse").until("less's prompt", |screen| screen.trim_end().ends_with("\n:"));
    tmux.press("C-c").press("G").shows("(END)").lacks("status").press("q").ends_with(0);
    Tmux::run(saved.folder.path(), "unset PERF_PAGER LESS; PAGER=less tachy -p evlist").shows("cpu-clock").ends_with(0);
}
