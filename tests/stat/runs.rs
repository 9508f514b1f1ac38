//! When counting starts and stops.

use std::os::unix::process::ExitStatusExt;

use crate::support::{Folder, SAY, fails, stderr, succeeded};
use crate::{assert_near, count, fields, printed, rows, stat};

#[test]
fn the_commands_ending_is_passed_on() {
    let folder = Folder::new();
    let output = stat(&folder, "sh -c 'exit 7'").output().unwrap();
    assert!(output.status.code() == Some(7) && stderr(&output).contains("seconds time elapsed"));
    assert_eq!(stat(&folder, "sh -c 'kill -KILL $$'").output().unwrap().status.signal(), Some(libc::SIGKILL));
    fails(&mut stat(&folder, "./absent"), 127, "cannot run");
    let fails_once = stat(&folder, "-r 3 sh -c '[ -e ran ] || { touch ran; exit 4; }'").output().unwrap();
    assert!(fails_once.status.code() == Some(4) && stderr(&fails_once).contains("in run 1"));
}

#[test]
fn a_signal_ends_the_command_and_the_counts_are_still_printed() {
    let output = stat(&Folder::new(), "-r 0 -e faults:u sh -c 'kill -INT $PPID; exec sleep 100'").output().unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGINT));
    assert_eq!(stderr(&output).matches("seconds time elapsed").count(), 1);
}

#[test]
fn repeats_give_a_mean_and_leave_out_what_runs_around_them() {
    let folder = Folder::new();
    std::fs::write(folder.path("pages"), "0").unwrap();
    let command = "sh -c 'read n <pages; exec ./workload touch $n'";
    let base = count(&folder, &format!("-e faults:u {command}"));
    let around = "--pre 'echo $(($(cat pages) + 1000)) >pages' --post './workload touch 5000; echo >>posts'";
    let rows = rows(&folder, &format!("-r 3 {around} -e faults:u {command}"));
    assert_near(rows[0][0].parse().unwrap(), base + 2000.0);
    let error = 100.0 * (1000.0 / 3f64.sqrt()) / (base + 2000.0);
    assert!((rows[0][3].trim_end_matches('%').parse::<f64>().unwrap() - error).abs() < 0.5, "{rows:?}");
    assert_eq!(folder.text("posts"), "\n\n\n");
    fails(&mut stat(&folder, "--pre false touch ran"), 1, "--pre: `false` ended");
    assert!(!folder.path("ran").exists());
}

#[test]
fn the_runs_before_a_failure_are_printed_and_saved() {
    let folder = Folder::new();
    fails(&mut stat(&folder, "record -r 5 -e faults:u --pre '[ ! -e ran ]' sh -c 'touch ran; exit 3'"), 1, "--pre");
    let report = printed(&folder, "report");
    assert!(report.contains("faults:u") && report.contains("ended with exit status: 3 in run 1"), "{report}");
}

#[test]
fn intervals_add_up_to_the_summary() {
    let rows = rows(&Folder::new(), "-I 10 --summary -e faults:u ./workload late 100");
    let (summary, intervals) = rows.split_last().unwrap();
    let sum: u64 = intervals.iter().filter_map(|row| row[1].parse::<u64>().ok()).sum();
    assert_eq!([&summary[0], &summary[1]], ["summary", &sum.to_string()]);
    assert!(intervals.len() > 1 && intervals.is_sorted_by_key(|row| row[0].parse::<f64>().unwrap()));
}

#[test]
fn a_timeout_ends_the_command_and_a_count_of_intervals_lets_it_finish() {
    let folder = Folder::new();
    assert!(count(&folder, "--timeout 50 -e duration_time sh -c 'exec sleep 100'") >= 50e6);
    let running = folder.start("echo ready; exec sleep 100");
    assert_eq!(rows(&folder, &format!("-I 5 --interval-count 3 -e faults:u -p {}", running.child.id())).len(), 3);
    assert_eq!(rows(&folder, "-I 5 --interval-count 1 -e faults:u sh -c 'sleep 0.2; touch done'").len(), 1);
    assert!(folder.path("done").exists());
}

#[test]
fn what_happens_in_a_delay_is_not_counted() {
    let folder = Folder::new();
    let table = printed(&folder, "-D 100000 -e faults:u ./workload touch 100");
    assert!(table.contains("<not counted>") && table.contains("ran while counting was on"), "{table}");
    let until_counted = "sh -c 'until grep -q \";[1-9][0-9]*;;faults\" counts; do sleep 0.01; done'";
    succeeded(&mut stat(&folder, &format!("-D 20 -I 10 --timeout 20000 -x';' -o counts -e faults:u {until_counted}")));
    assert!(fields(&folder.text("counts")).iter().any(|row| row[1].parse::<u64>().is_ok_and(|faults| faults > 0)));
}

#[test]
fn a_controller_switches_counting_on_and_off() {
    let folder = Folder::new();
    let script = "./workload touch 9000; say enable; ./workload touch $1; say disable; say ping; ./workload touch 9000";
    std::fs::write(folder.path("script"), [SAY, script].concat()).unwrap();
    succeeded(&mut folder.shell("mkfifo ctl ack"));
    let faults = |control, pages| {
        count(&folder, &format!("-D -1 --control {control} -e faults:u sh script {pages} 3<>ctl 4<>ack"))
    };
    let added = faults("fifo:ctl,ack", 4000) - faults("fd:3,4", 0);
    assert!((3700.0..4300.0).contains(&added), "{added}");
    assert_eq!(folder.text("acks"), "ack\n\0".repeat(6));
    let messages = printed(
        &folder,
        "--control fifo:ctl,ack sh -c 'echo jump >ctl; head -c 5 ack; echo stop >ctl; exec sleep 100'",
    );
    assert!(messages.contains("`jump` did nothing"), "{messages}");
}

#[test]
fn a_controller_switches_and_lists_single_events() {
    let folder = Folder::new();
    let script = "say enable minor-faults; ./workload touch 500; say evlist; \
                  say disable absent; say disable minor-faults:u; ./workload touch 9000";
    std::fs::write(folder.path("script"), [SAY, script].concat()).unwrap();
    succeeded(&mut folder.shell("mkfifo ctl ack"));
    let messages =
        printed(&folder, "-x';' -o counts -D -1 --control fifo:ctl,ack -e faults:u,minor-faults:u sh script");
    assert!(messages.starts_with("faults:u\nminor-faults:u\n") && messages.contains("no event `absent`"), "{messages}");
    let rows = crate::fields(&folder.text("counts"));
    assert!(rows[0][0] == "<not counted>" && (500..2000).contains(&rows[1][0].parse::<u32>().unwrap()), "{rows:?}");
}

#[test]
fn the_command_keeps_its_limit_on_open_files() {
    let folder = Folder::new();
    succeeded(&mut folder.shell("ulimit -Sn 200; \"$TACHY\" stat --pre 'ulimit -Sn' sh -c 'ulimit -Sn' >limits"));
    assert_eq!(folder.text("limits"), "200\n200\n");
}

#[test]
fn metrics_alone_are_never_a_blank_answer() {
    let messages = printed(&Folder::new(), "--metric-only -x, -e faults:u true");
    assert!(messages.contains("no metric comes of these events"), "{messages}");
}

#[test]
fn an_interrupted_run_is_left_out_of_the_means() {
    let folder = Folder::new();
    let third_is_cut = "sh -c 'echo >>runs; test $(wc -l <runs) -lt 3 || { kill -INT $PPID; exec sleep 100; }'";
    let live = stderr(&stat(&folder, &format!("record -o counts -r 5 -e faults:u {third_is_cut}")).output().unwrap());
    assert!(live.contains("(2 runs)") && live.contains("interrupted is left out"), "{live}");
    assert!(printed(&folder, "report -i counts").contains("(2 runs)"));
}
