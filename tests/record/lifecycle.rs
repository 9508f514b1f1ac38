//! How the command starts, and how it and the recording end.

use std::os::unix::process::ExitStatusExt;

use crate::support::{FAULTS, Folder, fails, pages, stderr, succeeded};

#[test]
fn the_commands_end_is_passed_on() {
    let folder = Folder::new();
    fails(&mut folder.record("sh -c 'exit 42'"), 42, "wrote");
    let output = folder.record("sh -c 'kill -USR2 $$'").output().unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGUSR2));
    assert!(stderr(&output).contains("SIGUSR2"));
    assert_eq!(folder.read("perf.data").names().len(), 1);
}

#[test]
fn a_command_that_cannot_start_leaves_the_last_recording_alone() {
    let folder = Folder::new();
    succeeded(&mut folder.shell("echo earlier >perf.data; echo '#!/no/shell' >script; chmod +x script; touch plain"));
    for (command, code, text) in [
        ("no-such-command", 127, "command not found"),
        ("workload", 127, "put ./ before it"),
        ("'./workload split 1'", 127, "do not quote them as one"),
        ("./missing", 127, "No such file"),
        ("./plain", 126, "Permission denied"),
        ("/", 126, "Is a directory"),
        ("./script", 127, "interpreter"),
    ] {
        fails(&mut folder.record(command), code, text);
        assert_eq!(folder.text("perf.data"), "earlier\n");
        assert!(!folder.path("perf.data.old").exists());
    }
    assert_eq!(stderr(&folder.record("no-such-command").output().unwrap()).lines().count(), 1);
}

#[test]
fn a_signal_finishes_the_file_ends_the_command_and_is_raised_again() {
    let folder = Folder::new();
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let script = "./workload touch 50; trap \"echo ended; exit\" TERM; echo ready; while :; do sleep 0.02; done";
        let mut tachy = folder.start(&format!("exec \"$TACHY\" record -q {FAULTS} -o perf.data sh -c '{script}'"));
        succeeded(&mut folder.shell(&format!("kill -{signal} {}", tachy.child.id())));
        assert_eq!(tachy.child.wait().unwrap().signal(), Some(signal));
        assert_eq!(tachy.line(), "ended");
        assert_eq!(folder.read("perf.data").touched(), pages(0..50));
    }
}

#[test]
fn the_command_gets_default_signals_and_none_of_our_descriptors() {
    let folder = Folder::new();
    succeeded(
        &mut folder.shell("trap '' INT QUIT CHLD; exec \"$TACHY\" record grep '^Sig[BI]' /proc/self/status >signals"),
    );
    let masks: Vec<_> =
        folder.text("signals").lines().map(|line| u64::from_str_radix(&line[8..], 16).unwrap()).collect();
    // The C library keeps signals 32 and 33 for itself, and nohup's SIGHUP stays as it was.
    assert_eq!(masks.iter().map(|mask| mask & !(3 << 31 | 1)).collect::<Vec<_>>(), [0, 0]);
    succeeded(
        &mut folder.shell("exec 7</dev/null; ls /proc/self/fd >plain; \"$TACHY\" record ls /proc/self/fd >recorded"),
    );
    assert_eq!(folder.text("recorded"), folder.text("plain"));
}

#[test]
fn flags_after_the_command_are_its_own() {
    let folder = Folder::new();
    folder.recorded("-z -- printf '%s ' -g --help -o x");
    assert_eq!(folder.text("stdout"), "-g --help -o x ");
}

/// Some allocators switch huge pages off for their process, which a command would inherit and be slowed by.
#[test]
fn the_command_keeps_its_huge_pages() {
    let folder = Folder::new();
    succeeded(
        &mut folder.shell("grep THP /proc/self/status >own; \"$TACHY\" record -o p grep THP /proc/self/status >its"),
    );
    assert_eq!(folder.text("its"), folder.text("own"));
}
