//! `doctor`, and that failed opens say the same.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::Value;

use crate::support::{TACHY, User, assert_says, run, with_seccomp};

fn check(mut command: Command, id: &str) -> (String, String) {
    let report: Value = serde_json::from_str(&run(&mut command).out).unwrap();
    let check = report["checks"].as_array().unwrap().iter().find(|check| check["id"] == id).unwrap();
    let text = |key: &str| check[key].as_str().unwrap_or_default();
    (text("status").into(), format!("{}; {}", text("detail"), text("fix")))
}

#[test]
fn what_it_says_is_what_happens_and_nothing_is_changed() {
    let (user, mounts) =
        (User::here(), || std::fs::read_to_string("/proc/self/mounts").unwrap().matches("tracefs").count());
    let before = mounts();
    assert_says(
        &user.tachy("doctor").ok().out,
        &["ok Profiling your own programs", "`tachy profile PROGRAM` works here"],
    );
    assert_eq!((mounts(), std::fs::read_dir(user.path("")).unwrap().count()), (before, 0));
    for (id, args) in [("kernel_mode", "stat -e faults:k true"), ("hardware_counters", "stat -e cycles true")] {
        let ((status, reason), tried) = (check(user.command(TACHY, "doctor --json"), id), user.tachy(args));
        let has_failed = tried.code != Some(0) || tried.err.contains("<not supported>");
        assert_eq!(status == "no", has_failed, "{id}");
        assert!(!has_failed || tried.err.contains(&reason), "{reason} is not in {}", tried.err);
    }
}

#[test]
fn a_seccomp_filter_is_named_whatever_it_answers() {
    let user = User::here();
    let errors = [libc::EPERM, libc::ENOSYS, libc::EACCES].map(|errno| libc::SECCOMP_RET_ERRNO | errno as u32);
    for action in errors.into_iter().chain([libc::SECCOMP_RET_KILL_PROCESS]) {
        let filtered = |args| with_seccomp(user.command(TACHY, args), action);
        let (status, reason) = check(filtered("doctor --json"), "perf_events");
        assert_eq!((&status[..], run(&mut filtered("doctor")).code), ("no", Some(1)));
        assert_says(&reason, &["seccomp", "--cap-add PERFMON"]);
        for args in ["record -o perf.data true", "stat true"] {
            run(&mut filtered(args)).fails(&[&reason]);
        }
        assert_says(
            &run(&mut filtered("explain page-faults")).ok().out,
            &["Page faults", "cannot be opened", "seccomp"],
        );
    }
}

#[test]
fn a_filter_that_allows_events_is_not_blamed() {
    let user = User::here();
    let command = with_seccomp(user.command(TACHY, "doctor --json"), libc::SECCOMP_RET_ALLOW);
    assert_eq!(check(command, "perf_events").0, "ok");
}

#[test]
fn too_few_descriptors_are_found() {
    let user = User::here();
    let (status, reason) =
        check(user.command("sh", &format!("-c 'ulimit -n 64; exec \"$0\" doctor --json' {TACHY}")), "descriptors");
    assert_eq!(status, "limited");
    assert_says(&reason, &["the limit is 64", "prlimit --nofile"]);
}

#[test]
#[ignore = "needs root, setpriv, and kernel.perf_event_paranoid=2"]
fn root_a_normal_user_and_root_without_capabilities_are_told_apart() {
    let user = User::here();
    std::fs::set_permissions(user.path(""), PermissionsExt::from_mode(0o777)).unwrap();
    run(&mut user.command("cp", &format!("{TACHY} tachy"))).ok();
    let as_nobody = || {
        let mut command = user.command(user.path("tachy"), "doctor --json");
        command.uid(65534).gid(65534);
        command
    };
    for (id, level) in [("kernel_mode", "perf_event_paranoid=1"), ("system_wide", "perf_event_paranoid=0")] {
        assert_eq!(check(user.command(TACHY, "doctor --json"), id).0, "ok");
        let (status, reason) = check(as_nobody(), id);
        assert_eq!(status, "no");
        assert_says(&reason, &["kernel.perf_event_paranoid is 2", level]);
        let bare = user.command("setpriv", "--bounding-set -all --inh-caps -all ./tachy doctor --json");
        assert_says(&check(bare, id).1, &["root lacks CAP_PERFMON", "--cap-add PERFMON"]);
    }
    assert_eq!([check(as_nobody(), "perf_events").0, check(as_nobody(), "kernel_symbols").0], ["ok", "no"]);
}
