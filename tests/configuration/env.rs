//! `tachy env`.

use serde_json::json;

use crate::support::{Folder, fails, stderr, succeeded, sysctl};
use crate::{PLAIN, configuration, env_json, output};

#[test]
fn a_recording_has_the_live_configuration() {
    let folder = Folder::new();
    succeeded(&mut folder.record(&format!("{PLAIN} true")));
    let (live, stored) = (configuration(&folder, ""), configuration(&folder, "-i perf.data"));
    assert_eq!(live["sysctl.kernel.perf_event_paranoid"], sysctl("perf_event_paranoid").to_string());
    assert_eq!(live["kernel.release"], output(&folder, "uname -r").trim());
    assert_eq!(live["process.nice"], output(&folder, "nice").trim());
    // The kernel lowers this one by itself, and a virtual machine's memory may grow.
    let is_steady = |key: &str| !key.ends_with("max_sample_rate") && key != "machine.memory_kb";
    for (key, value) in live.as_object().unwrap().iter().filter(|(key, _)| is_steady(key)) {
        assert_eq!(&stored[key], value, "{key}");
    }
    let lines = output(&folder, "\"$TACHY\" env").lines().filter(|line| !line.is_empty()).count();
    assert_eq!(lines, live.as_object().unwrap().len());
}

#[test]
fn an_attached_process_gives_its_own_settings() {
    let folder = Folder::new();
    let target = folder.start("exec nice -n 40 sh -c 'echo ready; exec sleep 600'");
    succeeded(&mut folder.record(&format!("{PLAIN} -p {} true", target.child.id())));
    assert_eq!(configuration(&folder, "perf.data")["process.nice"], "19");
}

#[test]
fn differences_are_ranked_by_what_they_can_change() {
    let folder = Folder::new();
    succeeded(&mut folder.record(&format!("{PLAIN} -c 10 --tag commit=1 -o a true")));
    succeeded(&mut folder.record(&format!("{PLAIN} -c 20 --tag commit=2 -o b true")));
    succeeded(&mut folder.record(&format!("{PLAIN} -c 10 --no-env -o bare true")));
    let found = env_json(&folder, "a b")["differences"].take();
    let found = found.as_array().unwrap();
    assert_eq!([&found[0]["key"], &found[0]["relevance"]], ["event.page-faults:u.sampling", "measurement"]);
    assert!(found.contains(&json!({"key": "tag.commit", "first": "1", "second": "2", "relevance": "label"})));

    let text = |arguments| output(&folder, &format!("\"$TACHY\" env {arguments}"));
    assert!(text("-i a -i b").starts_with("These differ, and can change a measurement:\n  event.page-faults:u."));
    assert!(!text("a b").contains("run.command_line") && text("a b --all").contains("run.command_line"));
    assert_eq!(text("a a"), "Nothing differs that is known to change a measurement.\n");
    assert!(text("a bare").starts_with("Of what both files store") && text("a bare").contains("Only one file stores"));
}

#[test]
fn a_cut_recording_says_what_it_lacks() {
    let folder = Folder::new();
    output(&folder, &format!("\"$TACHY\" record {PLAIN} -o - true >piped; \"$TACHY\" record {PLAIN} -o file true"));
    for (name, expected) in [("piped", "lacks the end of its run"), ("file", "cut")] {
        let result = folder.shell(&format!("head -c -100 {name} >short; \"$TACHY\" env short")).output().unwrap();
        assert!(result.status.code() == Some(3) && stderr(&result).contains(expected), "{result:?}");
        assert!(String::from_utf8_lossy(&result.stdout).contains("machine.arch"));
    }
}

#[test]
fn mistakes_are_explained() {
    let folder = Folder::new();
    succeeded(&mut folder.record(&format!("{PLAIN} --tag commit=1 -o a true")));
    for (arguments, code, text) in [
        ("absent", 1, "absent does not exist"),
        ("a workload", 1, "ELF"),
        ("a --get commit", 1, "did you mean `tag.commit`"),
        ("a a a", 129, "two to compare"),
        ("- -", 129, "standard input"),
        ("a a --get x", 129, "one recording"),
        ("--get x --json", 129, "--json"),
        ("--all", 129, "two recordings"),
    ] {
        fails(&mut folder.shell(&format!("\"$TACHY\" env {arguments}")), code, text);
    }
}
