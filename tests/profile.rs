//! `profile` and `report` on real programs whose split of time is known.

mod support {
    pub mod recording;
    pub mod vm;
}

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use support::recording::{Outcome, Saved, tachy};
use support::vm::Vm;

const C_SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/workloads/split.c");
const RUST_SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/split.rs");
const OPTIMISED: &str = "-O2 -g";
const NOBODY: u32 = 65534;

/// A folder with the program `split` in it.
fn build(compiler: &str, flags: &str, source: &str) -> Saved {
    let saved = Saved::new();
    let mut compile = Command::new(compiler);
    Outcome::of(compile.args(flags.split(' ')).arg(source).arg("-o").arg(saved.folder.path().join("split"))).success();
    saved
}

/// Each function's own and total percentage, from the lists on `profile`'s screen.
fn shares(screen: &str, function: &str) -> (f64, f64) {
    let rows = screen.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let row = rows.into_iter().find(|row| row.len() == 4 && row[1].ends_with('%') && row[2] == function);
    let percent = |index: usize| {
        row.as_ref().unwrap_or_else(|| panic!("no {function} in {screen}"))[index]
            .trim_end_matches('%')
            .parse()
            .unwrap()
    };
    (percent(0), percent(1))
}

/// Checks shares against four standard errors of sampling, plus two points for start-up and a busy machine.
#[track_caller]
fn assert_split(screen: &str, prefix: &str, has_callers: bool) {
    let samples =
        screen.split(" samples of ").next().and_then(|start| start.split_whitespace().last()?.parse::<f64>().ok());
    let samples = samples.unwrap_or_else(|| panic!("{screen}"));
    assert!(samples > 200.0, "{screen}");
    let assert_near = |found: f64, expected: f64| {
        let allowed = 2.0 + 4.0 * (expected * (100.0 - expected) / samples).sqrt();
        assert!((found - expected).abs() <= allowed, "{found} is not within {allowed:.1} of {expected}:\n{screen}");
    };
    for (function, expected) in [("sixty", 60.0), ("thirty", 30.0), ("ten", 10.0)] {
        assert_near(shares(screen, &format!("{prefix}{function}")).0, expected);
    }
    if has_callers {
        assert_near(shares(screen, &format!("{prefix}forty")).1, 40.0);
        assert!(screen.contains(&format!("{prefix}thirty < {prefix}forty < ")), "{screen}");
    }
    assert_eq!(screen.contains("stacks stop before"), !has_callers, "{screen}");
}

/// Profiles as the current user and, if that is root, as a normal user too.
fn check(saved: &Saved, prefix: &str) {
    assert_split(&saved.tachy("profile ./split").success(), prefix, true);
    if rustix::process::geteuid().is_root() {
        let folder = saved.folder.path();
        fs::remove_file(&saved.path).unwrap();
        fs::set_permissions(folder, Permissions::from_mode(0o777)).unwrap();
        // The build folder may be out of that user's reach. Copied by another process, so that no test forks while it is open.
        Outcome::of(Command::new("cp").arg(env!("CARGO_BIN_EXE_tachy")).arg(folder)).success();
        let mut profile = Command::new(folder.join("tachy"));
        profile.args(["profile", "./split"]).current_dir(folder).uid(NOBODY).gid(NOBODY).env("HOME", folder);
        assert_split(&Outcome::of(&mut profile).success(), prefix, true);
    }
}

#[test]
fn a_c_program_is_split_as_it_ran() {
    check(&build("cc", OPTIMISED, C_SOURCE), "");
}

#[test]
fn a_rust_program_is_split_as_it_ran() {
    check(&build("rustc", "--edition=2024 -O", RUST_SOURCE), "split::");
}

#[test]
#[ignore = "needs g++"]
fn a_cpp_program_is_split_as_it_ran() {
    check(&build("g++", &format!("{OPTIMISED} -x c++"), C_SOURCE), "split::");
}

#[test]
fn chains_of_missing_frame_pointers_give_own_time_and_are_doubted() {
    let saved = build("cc", "-O2 -fomit-frame-pointer", C_SOURCE);
    assert_split(&saved.tachy("profile --call-graph fp ./split").success(), "", false);
}

#[test]
#[ignore = "needs pmu-vm and a cross compiler"]
fn cycles_are_split_as_they_ran_in_vm() {
    // An emulated CPU's cycles and interrupts go on while the other has its turn, so one is used, at a steady rate.
    let script = "echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent; taskset 1 tachy profile split 20000";
    let screen = Vm::new("").compile("tests/workloads/split.c", OPTIMISED).run(script);
    assert!(screen.contains(" samples of cycles"), "{screen}");
    assert_split(&screen, "", true);
}

#[test]
fn the_screen_is_one_screen_and_the_exit_code_is_the_programs() {
    let saved = build("cc", OPTIMISED, C_SOURCE);
    let outcome =
        Outcome::of(tachy().current_dir(saved.folder.path()).args(["profile", "sh", "-c", "./split 150000; exit 7"]));
    assert_eq!(outcome.code, Some(7), "{outcome:?}");
    assert!(
        outcome.stdout.lines().count() <= 32 && outcome.stdout.lines().all(|line| line.len() <= 100),
        "{outcome:?}"
    );
    assert!(saved.tachy("report --stats").samples() > 0);
    assert_eq!(saved.tachy("profile ./absent").code, Some(127));
    assert_eq!(saved.tachy("profile").code, Some(129));
    assert_eq!(saved.tachy("profile -o /dev/null true").code, Some(129));
}

#[test]
fn what_would_leave_no_one_recording_to_show_is_refused() {
    for (flag, reason) in [("-n", "needs samples"), ("--timestamp-filename", "--timestamp-filename, use")] {
        let outcome = Saved::new().tachy(&format!("profile {flag} true"));
        assert!(outcome.code == Some(129) && outcome.stderr.contains(reason), "{outcome:?}");
    }
}

#[test]
fn lines_and_inlined_functions_come_from_debug_information() {
    let saved = build("cc", OPTIMISED, C_SOURCE);
    saved.tachy("profile ./split 30000").success();
    let rows = |args: &str| {
        let json: Value =
            serde_json::from_str(&saved.tachy(&format!("report --json -g none {args}")).success()).unwrap();
        json["events"][0]["rows"].as_array().unwrap().clone()
    };
    let source = fs::read_to_string(C_SOURCE).unwrap();
    let loop_line = 1 + source.lines().position(|line| line.contains("step < steps")).unwrap();
    assert_eq!(rows("--no-children -s srcline")[0]["srcline"], format!("split.c:{loop_line}"));
    assert_eq!(rows("--no-children -s srcfile --full-source-path")[0]["srcfile"], C_SOURCE);
    let churn = &rows("--inline -s sym -S churn")[0];
    assert!(churn["symbol_inlined"] == true && churn["overhead_children"].as_f64().unwrap() > 80.0, "{churn}");
    assert!(rows("-s sym -S churn").is_empty());
}

#[test]
fn a_rebuilt_program_is_named_and_not_used() {
    let saved = build("cc", &format!("{OPTIMISED} -Wl,--build-id"), C_SOURCE);
    saved.tachy("profile --no-symbols ./split 30000").success();
    let (program, copy) = (saved.folder.path().canonicalize().unwrap().join("split"), saved.folder.path().join("root"));
    let kept = copy.join(program.strip_prefix(Path::new("/")).unwrap());
    fs::create_dir_all(kept.parent().unwrap()).unwrap();
    fs::rename(&program, kept).unwrap();
    fs::rename(build("cc", "-O1 -Wl,--build-id", C_SOURCE).folder.path().join("split"), &program).unwrap();

    let outcome = saved.tachy("report");
    assert!(outcome.stderr.contains(&format!("{}: not used, because its build id", program.display())), "{outcome:?}");
    assert!(!outcome.success().contains("sixty"));
    assert!(saved.tachy("report --symfs root").success().contains("[.] sixty"));
}

#[test]
fn callers_with_equal_totals_are_all_listed_and_wrappers_are_not() {
    let source = Saved::from_bytes(
        b"#include <sys/mman.h>
        void touch(void) { char *pages = mmap(0, 1 << 24, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            madvise(pages, 1 << 24, MADV_NOHUGEPAGE); for (int at = 0; at < 1 << 24; at += 4096) pages[at] = 1; }
        void parse(void) { touch(); } void render(void) { touch(); } void run(void) { parse(); render(); }
        void wrapper(void) { run(); } int main(void) { wrapper(); return 0; }",
    );
    let saved = build("cc", "-O0 -x c", source.path.to_str().unwrap());
    let screen = saved.tachy("profile --call-graph fp -e page-faults -c 1 ./split").success();
    let by_total = screen.split("by total").nth(1).unwrap().split("\n\n").next().unwrap();
    let mut listed: Vec<&str> =
        by_total.lines().skip(1).take(4).map(|line| line.split_whitespace().nth(2).unwrap()).collect();
    listed.sort_unstable();
    assert_eq!(listed, ["parse", "render", "run", "touch"], "{screen}");
}

#[test]
#[ignore = "needs g++"]
fn cpp_functions_have_their_parameters_and_can_be_chosen_without() {
    let saved = build("g++", &format!("{OPTIMISED} -x c++"), C_SOURCE);
    saved.tachy("profile ./split 30000").success();
    let names = |flags: &str| {
        saved.tachy(&format!("report -q -g none -F sym -S split::sixty {flags}")).success().trim().to_string()
    };
    assert_eq!(names(""), "[.] split::sixty(unsigned long)");
    assert_eq!(names("--no-parameters"), "[.] split::sixty");
}
