//! Pausing: `--control`, and the ranges of `-D`.

use tachy_format::RecordKind;

use crate::support::{FAULTS, Folder, Recorded, SAY, pages};

/// Records a script that may use [`SAY`].
fn controlled(folder: &Folder, flags: &str, script: &str) -> (Recorded, String) {
    std::fs::write(folder.path("script"), [SAY, script].concat()).unwrap();
    folder.shell("rm -f acks ctl ack; mkfifo ctl ack").status().unwrap();
    folder.recorded(&format!("{flags} sh script 3<>ctl 4<>ack"))
}

#[test]
fn only_what_happens_while_events_are_on_is_sampled() {
    let folder = Folder::new();
    let script = "./workload touch 7; say enable; ./workload touch 20; say disable; say ping; ./workload touch 9";
    let (recorded, messages) = controlled(&folder, &format!("{FAULTS} -D -1 --control fifo:ctl,ack"), script);
    assert_eq!((recorded.touched(), folder.text("acks")), (pages(0..20), "ack\n\0".repeat(3)));
    assert_eq!(messages.matches("Events disabled").count(), 2, "{messages}");

    // Mappings are reported during a pause too.
    let script = "say disable; ./workload touch 7; say enable; say stop; exec sleep 100";
    let (recorded, _) = controlled(&folder, &format!("{FAULTS} --control fd:3,4"), script);
    assert!(recorded.touched().is_empty() && recorded.samples().count() > 0);
    assert!(recorded.mappings().any(|mapping| mapping.path.ends_with(b"/workload")));
}

#[test]
fn events_are_switched_and_listed_by_name() {
    let script =
        "say enable minor-faults; ./workload touch 20; say enable absent; say evlist -F; say jump; say snapshot";
    let flags = format!("{FAULTS} -e minor-faults:u -D -1 --control fifo:ctl,ack");
    let (recorded, messages) = controlled(&Folder::new(), &flags, script);
    assert_eq!(recorded.touched(), pages(0..20));
    assert!(recorded.samples().all(|sample| recorded.header.events()[1].ids.contains(&sample.id)));
    for text in
        ["no event `absent`", "\npage-faults:u: sample_period=1\n", "`jump` did nothing", "`snapshot` did nothing"]
    {
        assert!(messages.contains(text), "{messages}");
    }
}

#[test]
fn a_snapshot_or_an_event_starts_another_file() {
    let folder = Folder::new();
    folder.shell("mkfifo ctl").status().unwrap();
    let await_file = "until ls perf.data.2* >/dev/null 2>&1; do sleep 0.02; done";
    // The watchpoint is on the 31st page.
    for (flags, cause) in [
        ("--switch-output --control fifo:ctl", "./workload touch 31; echo snapshot >ctl"),
        ("--switch-output-event mem:0x20001e0000:w:u", "./workload touch 31"),
    ] {
        let record = format!("\"$TACHY\" record -q {FAULTS} {flags} -o perf.data");
        let script =
            format!("rm -f perf.data*; {record} sh -c '{cause}; {await_file}; ./workload touch 5'; ls perf.data*");
        let names = String::from_utf8(folder.shell(&script).output().unwrap().stdout).unwrap();
        let touched = Vec::from_iter(names.lines().map(|name| folder.read(name).touched()));
        assert_eq!(touched, [pages(0..31), pages(0..5)], "{flags}");
    }
}

#[test]
fn sampling_keeps_to_its_ranges_and_ends_with_the_last() {
    let (recorded, messages) = Folder::new().recorded("-e cpu-clock -D 0-150,450-600 ./workload split 100000");
    let times = Vec::from_iter(recorded.samples().map(|sample| sample.time.unwrap()));
    assert!(times.windows(2).any(|pair| pair[1] - pair[0] > 150_000_000), "{messages}");
    assert_eq!((messages.matches("Events disabled").count(), messages.matches("Events enabled").count()), (2, 1));
    assert_eq!(recorded.header.features.tags.get("asked.delay_ms"), Some("0-150,450-600"));
}

#[test]
fn a_wait_is_counted_only_while_events_are_on() {
    let script = "sleep 100 & echo $! >sleeper; sleep 0.1; date +%s%N >times; say enable; sleep 0.2; say disable; sleep 0.1; say enable; \
                  sleep 0.2; say disable; date +%s%N >>times; sleep 0.2; kill $(cat sleeper)";
    let folder = Folder::new();
    let (recorded, _) = controlled(&folder, "--off-cpu -e dummy:u -D -1 --control fifo:ctl,ack", script);
    let sleeper: i32 = folder.text("sleeper").trim().parse().unwrap();
    let times = Vec::from_iter(folder.text("times").lines().map(|time| time.parse::<u64>().unwrap()));
    let waited: u64 = recorded.samples().filter(|sample| sample.tid == sleeper).map(|sample| sample.period).sum();
    assert!((400_000_000..times[1] - times[0] - 100_000_000).contains(&waited), "{waited}");
    assert_eq!(recorded.count(RecordKind::SWITCH), 0);
}

#[test]
fn the_start_is_announced_to_those_who_wait_for_it() {
    let folder = Folder::new();
    let await_start = "sh -c 'until grep -q \"perf record has started\" log; do sleep 0.01; done' 2>log";
    for command in ["record", "mem record --software"] {
        let script = format!("timeout 60 \"$TACHY\" {command} -vvv -o perf.data {await_start}");
        assert!(folder.shell(&script).status().unwrap().success(), "{command}");
    }
    assert!(!folder.recorded("-vv true").1.contains("has started"));
}
