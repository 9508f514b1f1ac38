//! Taking the terminal and giving it back.

use rustix::process::{Pid, Signal, kill_process};
use tachy_tui::{Settings, browser};

use super::fixture::{builder, snapshot, usual};
use super::tmux::{Tmux, wait_until};

/// `report`, which leaves its process id in a file.
const REPORT: &str = "sh -c 'echo $$ > pid; exec tachy report --kallsyms kallsyms'";
const FIRST_ROW: &str = "80.00% 0.00% app";

fn pid(tmux: &Tmux) -> i32 {
    tmux.file("pid").trim().parse().unwrap()
}

#[test]
#[ignore = "needs tmux"]
fn quitting_and_signals_restore_the_terminal() {
    let saved = usual();
    for key in ["q", "C-c"] {
        Tmux::run(saved.folder.path(), REPORT).shows(FIRST_ROW).press(key).ends_with(0).lacks("Children");
    }
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let tmux = Tmux::run(saved.folder.path(), REPORT);
        kill_process(Pid::from_raw(pid(tmux.shows(FIRST_ROW))).unwrap(), signal).unwrap();
        tmux.ends_with(128 + signal.as_raw());
    }
}

#[test]
#[ignore = "needs tmux"]
fn it_is_suspended_and_resumed() {
    let saved = usual();
    let script = format!("set -m; {REPORT}; [ \"$(stty -g)\" = \"$before\" ] && echo as before; read line; fg");
    let tmux = Tmux::run(saved.folder.path(), &script);
    tmux.shows(FIRST_ROW).press("C-z").shows("as before").assert_given_back();
    tmux.press("Enter").shows(FIRST_ROW).press("g").shows("Flame graph").press("q q").ends_with(0);
}

#[test]
#[ignore = "needs tmux"]
fn it_ends_with_its_terminal_though_no_signal_comes() {
    let saved = usual();
    let tmux = Tmux::run(saved.folder.path(), &format!("trap '' HUP; {REPORT}"));
    let process = format!("/proc/{}", pid(tmux.shows(FIRST_ROW)));
    drop(tmux);
    wait_until(|| "it is still running".into(), || !std::path::Path::new(&process).exists());
}

#[test]
#[ignore = "needs tmux"]
fn a_panic_in_any_thread_is_printed_on_the_restored_screen() {
    let saved = usual();
    if std::env::var_os("TACHY_TEST_PANICS").is_some() {
        let (feed, browser) = browser(Settings { is_live: true, ..Settings::default() });
        feed.show(snapshot(&saved));
        std::thread::spawn(move || panic!("on {:?}", feed.requests.recv()));
        return drop(browser.run());
    }
    let program = std::env::current_exe().unwrap();
    let script =
        format!("TACHY_TEST_PANICS=1 '{}' --ignored --nocapture a_panic_in_any_thread; true", program.display());
    Tmux::run(saved.folder.path(), &script).shows(FIRST_ROW).press("z").ends_with(0).shows("on Ok(Zero(true))");
}

#[test]
#[ignore = "needs tmux"]
fn keys_come_from_the_terminal_when_the_recording_is_piped() {
    let saved = usual();
    std::fs::write(saved.folder.path().join("piped"), builder().pipe().bytes()).unwrap();
    let run = |writer: &str| Tmux::run(saved.folder.path(), &format!("{writer} | tachy report --kallsyms kallsyms"));
    run("cat piped").shows(FIRST_ROW).press("End Up t").shows("thread helper").press("q").ends_with(0);

    // The shell has a handler, so that only the writer is ended.
    let tmux = run("trap : INT; sh -c 'cat piped; echo > written; exec sleep 600'");
    wait_until(|| "nothing was written".into(), || saved.folder.path().join("written").exists());
    tmux.shows("Reading until the pipe is closed").press("C-c").shows(FIRST_ROW).press("q").ends_with(0);
}

#[test]
#[ignore = "needs tmux"]
fn it_can_be_left_while_it_is_reading() {
    let saved = usual();
    Tmux::run(saved.folder.path(), "mkfifo silent; tachy report -i silent").shows("Reading").press("q").ends_with(0);
}

#[test]
#[ignore = "needs tmux"]
fn errors_and_warnings_are_printed_afterwards_with_the_usual_status() {
    let saved = usual();
    Tmux::run(saved.folder.path(), "tachy report -i missing").ends_with(1).shows("missing does not exist");

    let bytes = builder().pipe().bytes();
    std::fs::write(&saved.path, &bytes[..bytes.len() - 10]).unwrap();
    let tmux = Tmux::run(saved.folder.path(), REPORT);
    tmux.shows("(w)").press("w").shows("Trust and warnings").shows("perf.data is");
    tmux.press("q q").ends_with(3).shows("tachy: warning: perf.data is");
}
