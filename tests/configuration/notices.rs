//! What a recording keeps of the recorder's notices, and what readers pass on.

use std::process::Command;

use crate::support::{Folder, stderr, succeeded};
use crate::{PLAIN, configuration};

/// A script in which sysfs has a governor, and `./change` changes it.
fn with_governor(folder: &Folder, script: &str) -> Command {
    folder.shell(&format!(
        "cpus=sys/devices/system/cpu; mkdir -p $cpus; cp /$cpus/online $cpus
         first=$cpus/cpu$(sed 's/[-,].*//' $cpus/online)/cpufreq; mkdir -p $first
         echo performance >$first/scaling_governor
         echo \"./workload touch 500; echo powersave >$first/scaling_governor\" >change
         export SYSFS_PATH=$PWD/sys; {script}"
    ))
}

const CHANGE: &str = "cpu.governor changed during the run, from performance to powersave";

#[test]
fn a_changed_setting_is_told_to_the_recorder_and_to_readers() {
    let folder = Folder::new();
    for destination in ["-o made sh change", "-o - sh change >made"] {
        let record = format!("\"$TACHY\" record {PLAIN} -c 1 {destination}");
        assert!(stderr(&succeeded(&mut with_governor(&folder, &record))).contains(CHANGE));
        let found = configuration(&folder, "made");
        assert_eq!([&found["cpu.governor"], &found["changed.cpu.governor"]], ["performance", "powersave"]);
        for (reader, times) in [("report", 1), ("report --json", 1), ("script", 1), ("report -q", 0)] {
            let result = succeeded(&mut folder.shell(&format!("\"$TACHY\" {reader} -i made")));
            assert_eq!(
                stderr(&result).matches(&format!("when this was recorded: {CHANGE}")).count(),
                times,
                "{reader}"
            );
            assert!(!String::from_utf8_lossy(&result.stdout).contains("governor"), "{reader}");
        }
    }
}

#[test]
fn profile_says_it_once() {
    let folder = Folder::new();
    let messages = stderr(&succeeded(&mut with_governor(&folder, &format!("\"$TACHY\" profile {PLAIN} sh change"))));
    assert_eq!(messages.matches(CHANGE).count(), 1, "{messages}");
}

#[test]
fn notices_are_stored_even_if_not_printed_and_only_caveats_are_recalled() {
    let folder = Folder::new();
    let (recorded, messages) = folder.recorded("-q -F 100000000 true");
    let notices = recorded.header.features.tags.notices().collect::<Vec<_>>().join("\n");
    assert!(messages.is_empty() && notices.contains("not 100000000 Hz"), "{notices}");
    let recalled = stderr(&succeeded(&mut folder.shell("\"$TACHY\" report -i perf.data")));
    assert_eq!(recalled.contains("the cpu-clock timer is used"), recorded.names()[0].starts_with("cpu-clock"));
    assert!(!recalled.contains("100000000 Hz"), "{recalled}");
}
