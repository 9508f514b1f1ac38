//! Low limits on open files and locked memory. Root would raise the one, and is not held to the other.

use super::{Account, HITS, trust, with_stress};
use crate::privileges::{as_nobody, shared_folder};
use crate::support::{stderr, succeeded};

#[test]
#[ignore = "needs root, and kernel.perf_event_paranoid=2"]
fn few_descriptors_give_a_whole_recording_or_name_the_limit() {
    let folder = with_stress(shared_folder());
    let needed = 2 * std::thread::available_parallelism().unwrap().get();
    let mut outcomes = Vec::new();
    for limit in (needed + 8..needed + 30).step_by(2) {
        let script = format!("ulimit -n {limit}; ./tachy record {HITS} --call-graph dwarf,4096 ./stress libraries 40");
        let output = as_nobody(&folder, &script).output().unwrap();
        let messages = stderr(&output);
        outcomes.push(output.status.success());
        if output.status.success() {
            Account::of_file(&folder).assert_is(40, &messages);
            assert!(messages.contains("100% of stacks whole") && !messages.contains("warning"), "{limit}: {messages}");
            // The names must come from the recording.
            succeeded(&mut folder.shell("rm copy*.so"));
            let names = succeeded(&mut folder.shell("./tachy script -f -G -F ip,sym")).stdout;
            assert_eq!(String::from_utf8_lossy(&names).matches(" hit\n").count(), 40, "{limit}: {messages}");
        } else {
            assert!(messages.contains(&format!("the limit is {limit}")), "{limit}: {messages}");
        }
    }
    assert!(outcomes.is_sorted() && outcomes.first() < outcomes.last(), "{outcomes:?}");
}

#[test]
#[ignore = "needs root, and kernel.perf_event_paranoid=2"]
fn too_many_threads_for_the_descriptors_are_refused() {
    let folder = with_stress(shared_folder());
    // `stat` can open every event here, and would then have too few left to see whether its target lives.
    for command in ["record", "stat"] {
        let script = format!(
            "rm -f fifo; mkfifo fifo; ./stress threads 50 wait >fifo & exec <fifo; read ready; ulimit -n 60; \
             ./tachy {command} -e faults -p $! true; status=$?; kill $!; exit $status"
        );
        let output = as_nobody(&folder, &script).output().unwrap();
        assert!(output.status.code() == Some(1) && stderr(&output).contains("the limit is 60"), "{}", stderr(&output));
        assert!(!stderr(&output).contains("dummy"), "{}", stderr(&output));
    }
}

#[test]
#[ignore = "needs root, and kernel.perf_event_paranoid=2"]
fn without_locked_memory_samples_share_their_rings_and_still_add_up() {
    let folder = with_stress(shared_folder());
    // The kernel's allowance for each user is shared by all their processes, so this is not the other tests' user.
    let record = |flags: &str| {
        let mut command =
            as_nobody(&folder, &format!("ulimit -l 0; ./tachy record {HITS} {flags} ./stress flood 40000"));
        stderr(&succeeded(std::os::unix::process::CommandExt::uid(&mut command, 65533)))
    };
    for flags in ["", "--call-graph dwarf"] {
        let messages = record(flags);
        let account = Account::of_file(&folder);
        assert!(account.written + account.lost == 40000 && account.written > 0, "{account:?}: {messages}");
        assert!(trust(&folder)["lost"].as_u64().unwrap() > account.lost, "the lost mappings must be told too");
    }
}
