//! Where threads wait.

use crate::folder::Folder;
use crate::support::{built, has_calls, recursion};

const PARTS: [&str; 3] = ["spin_for", "long_sleep", "short_sleep"];

/// Compares the screen and the report with the times that the program measured itself, near 30%, 50% and 20%.
fn assert_wall_shares(folder: &Folder, (screen, messages): (String, String), points: f64) {
    let line = messages.lines().find_map(|line| line.strip_prefix("spent ")).unwrap();
    let spent: Vec<f64> = line.split(' ').map(|seconds| seconds.parse().unwrap()).collect();
    let report = folder.report_json("-g none -s sym");
    for (part, seconds) in PARTS.iter().zip(&spent) {
        let expected = 100.0 * seconds / spent.iter().sum::<f64>();
        let row = report["events"][0]["rows"].as_array().unwrap().iter().find(|row| row["symbol"] == *part);
        let found = row.unwrap_or_else(|| panic!("no {part} in {report}"))["overhead_children"].as_f64().unwrap();
        assert!((found - expected).abs() < points, "{part}: {found}%, not {expected}%\n{screen}");
        assert!(screen.contains(part), "{screen}");
    }
}

#[test]
fn wall_time_is_split_as_it_was_spent() {
    let folder = built();
    assert_wall_shares(&folder, folder.run("\"$TACHY\" profile --wall ./w wall 2000"), 5.0);
}

#[test]
#[ignore = "needs root, and kernel.perf_event_paranoid=2"]
fn a_normal_user_gets_the_same_split_labelled_as_sampled() {
    for (mode, points) in [("wall", 5.0), ("quick-wall", 10.0)] {
        let folder = built();
        assert_wall_shares(&folder, folder.run_as_nobody(&format!("$TACHY profile --wall ./w {mode} 2000")), points);
        assert!(folder.stacks("perf.data").through("[blocked,sampled]").count() > 0);
        assert_eq!(folder.report_json("")["trust"]["waits_sampled"], true);
    }
}

/// The seconds of an event of `--off-cpu` in a function.
fn seconds_in(folder: &Folder, event: &str, function: &str) -> f64 {
    let report = folder.report_json("-g none -s sym");
    let event = report["events"].as_array().unwrap().iter().find(|it| it["name"] == event);
    let row = event.and_then(|event| event["rows"].as_array()?.iter().find(|row| row["symbol"] == function));
    let share = row.map_or(0.0, |row| row["overhead_children"].as_f64().unwrap() / 100.0);
    share * event.map_or(0.0, |event| event["period"].as_f64().unwrap() / 1e9)
}

#[test]
fn blocked_time_is_apart_from_time_spent_waiting_for_a_cpu() {
    let folder = built();
    let one_cpu = "taskset -c $(taskset -cp $$ | sed 's/.*[ ,-]//')";
    let workload = format!("{one_cpu} sh -c './w spin 400 & ./w spin 400; wait; ./w wall 1000'");
    folder.recorded(&format!("--off-cpu --call-graph dwarf -F 499 {workload}"));
    let (runnable, blocked) =
        (seconds_in(&folder, "runnable-time", "spin"), seconds_in(&folder, "offcpu-time", "spin"));
    assert!(runnable > 0.5 && blocked < 0.05, "{runnable} s runnable, {blocked} s blocked");
    let asleep = seconds_in(&folder, "offcpu-time", "long_sleep");
    assert!((0.4..0.7).contains(&asleep), "{asleep} s");
}

#[test]
fn a_deep_stack_that_blocked_before_sampling_began_is_found() {
    let folder = built();
    let calls = format!("long_sleep sleep_through {} main", recursion(600));
    for delay in [0, 300] {
        let stacks = folder.sampled(&format!("--wall --call-graph dwarf -D {delay} sh -c './w deep-sleep 1300; true'"));
        let seconds = stacks.with(|frames| has_calls(frames, &calls)).seconds();
        assert!(seconds > 0.7, "{seconds} s with -D {delay}");
    }
}
