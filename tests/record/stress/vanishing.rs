//! Targets and files that go away while they are used.

use std::io::Read;
use std::process::Stdio;

use super::{HITS, account_for, folder};
use crate::support::{stderr, succeeded};

#[test]
fn a_target_may_end_at_any_moment_of_attaching() {
    let folder = folder();
    for milliseconds in [0, 5, 10, 20, 30, 45, 60, 90] {
        for command in ["record -e '{cpu-clock,faults}:u'", "stat -e '{cpu-clock,faults}:u'"] {
            let target = folder.start(&format!("exec ./stress dying {milliseconds}"));
            let script = format!("\"$TACHY\" {command} -p {} >stdout", target.child.id());
            let output = folder.shell(&script).output().unwrap();
            let messages = stderr(&output);
            match output.status.code() {
                Some(0) if command.starts_with("record") => _ = folder.read("perf.data"),
                Some(0) => assert!(messages.contains(" faults"), "{messages}"),
                code => assert!(code == Some(1) && messages.contains("the target has already ended"), "{messages}"),
            }
        }
    }
}

#[test]
fn libraries_may_shrink_while_they_are_recorded() {
    let (account, _) = account_for(&folder(), "--call-graph dwarf,4096", "shrinking 40");
    assert_eq!(account.lost, 0);
}

#[test]
fn a_program_may_shrink_while_a_reader_has_it_open() {
    let folder = folder();
    // There is more text than a pipe holds, so the reader is still at work when the file is cut.
    folder.recorded(&format!("{HITS} -g --no-symbols sh -c './stress hits 8000; ./stress threads 10'"));
    let mut script = folder.shell("exec \"$TACHY\" script -F ip,sym,symoff,dso,srcline");
    let mut tachy = script.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    tachy.stdout.as_mut().unwrap().read_exact(&mut [0; 4096]).unwrap();
    succeeded(&mut folder.shell(": >stress"));
    let output = tachy.wait_with_output().unwrap();
    assert!(output.status.success(), "{}: {}", output.status, stderr(&output));
    assert!(stderr(&output).contains("/stress changed while it was read"), "{}", stderr(&output));
}
