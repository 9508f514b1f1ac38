//! Whole stacks from programs without frame pointers.

use tachy_format::SampleType;

use crate::folder::Folder;
use crate::support::{DWARF, OPTIMISED, Stacks, TRUNCATED, built, built_with, has_calls, recursion, variable};

/// Checks the stacks of one of the workload's modes.
pub fn check_mode(mode: &str, stacks: &Stacks, what: &str) {
    let what = format!("{what}, {mode}");
    let (leaf, calls) = match mode {
        "deep" => ("spin", format!("spin {} main", recursion(200))),
        "tiny" => ("frameless", "frameless framed resized aligned tiny main".into()),
        "library" => ("library", "library main".into()),
        "sort" => ("compare", "compare * sort main".into()),
        "signal" => ("spin", "spin handler * interrupted main".into()),
        _ => ("spin", format!("spin {} in_thread", recursion(5))),
    };
    stacks.assert_whole(&what);
    stacks.with(|frames| frames.iter().any(|it| it == leaf)).assert_share(0.99, &what, |it| has_calls(it, &calls));
    if mode == "tiny" {
        // No caller is skipped in a prologue or an epilogue.
        let order = ["frameless", "framed", "resized", "aligned", "tiny", "main"];
        for (index, function) in order[..5].iter().enumerate() {
            let own = stacks.whole().with(|frames| frames[0] == *function);
            assert_eq!(own.with(|frames| !has_calls(frames, &order[index..].join(" "))).0, [], "{what}");
        }
    }
}

pub const MODES: [&str; 6] = ["deep", "tiny", "library", "sort", "signal", "thread"];

fn check_build(compiler: &str) {
    let folder = built_with(compiler);
    MODES.iter().for_each(|mode| check_mode(mode, &folder.sampled(&format!("{DWARF} ./w {mode} 500")), compiler));
}

#[test]
fn c_stacks_are_whole() {
    check_build(OPTIMISED);
}

#[test]
fn stacks_are_whole_from_debug_frame() {
    check_build(&format!("{OPTIMISED} -g -fno-asynchronous-unwind-tables -fno-unwind-tables"));
}

#[test]
fn stacks_are_whole_from_frame_pointers_without_tables() {
    check_build("cc -O2 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables");
}

#[test]
#[ignore = "needs g++, lld and a static C library"]
fn stacks_are_whole_for_cpp_lld_and_static_builds() {
    check_build("g++ -O2 -x c++ -fuse-ld=lld");
    check_build(&format!("{OPTIMISED} -static"));
}

#[test]
fn rust_stacks_are_whole() {
    let folder = Folder::new();
    folder.run(&format!("rustc --edition=2024 -O {}/examples/split.rs", env!("CARGO_MANIFEST_DIR")));
    let stacks = folder.sampled(&format!("{DWARF} ./split"));
    stacks.assert_whole("Rust");
    stacks.through("::thirty").assert_share(0.99, "Rust", |frames| has_calls(frames, "split::thirty split::forty"));
}

#[test]
fn copies_reach_the_file_only_on_request_and_are_unwound_from_there() {
    let folder = built();
    let (recorded, _) = folder.recorded(&format!("{DWARF} ./w sort 200"));
    assert!(!recorded.attr().sample_type.intersects(SampleType::STACK_USER | SampleType::REGS_USER));
    assert!(recorded.samples().all(|sample| sample.user_stack.area.is_empty()));

    check_mode("signal", &folder.sampled(&format!("{DWARF} --raw-stacks ./w signal 200")), "raw");
    assert!(folder.read("perf.data").samples().any(|sample| sample.user_stack.filled > 0));
}

#[test]
fn a_stack_that_is_deeper_than_its_copy_is_joined_and_counted() {
    let folder = built();
    for (mode, calls) in [
        ("huge", format!("spin {} main", recursion(1000))),
        ("signal-stack", "spin handler * interrupted_elsewhere main".into()),
    ] {
        let stacks = folder.sampled(&format!("{DWARF} -F 199 ./w {mode} 2500")).through("spin");
        stacks.whole().assert_share(1.0, mode, |frames| has_calls(frames, &calls));
        let counts = &folder.report_json("-g none")["trust"]["stacks"];
        assert_eq!(counts["joined"], stacks.whole().count(), "{counts}");
    }
}

#[test]
fn two_ways_of_equal_depth_are_never_mixed_up() {
    let folder = built();
    // A slow CPU needs longer to reach the second way, and a fast one may not be sampled in the brief one.
    for (mode, times) in [("slow-ways", [1500, 3000, 6000]), ("quick-ways", [1500; 3]), ("brief-way", [700; 3])] {
        let has_both_ways = times.into_iter().any(|time| {
            let stacks = folder.sampled(&format!("{DWARF} ./w {mode} {time}"));
            for (leaf, wrong) in [("left_leaf", "right"), ("right_leaf", "left")] {
                assert_eq!(stacks.through(leaf).with(|frames| has_calls(frames, wrong)).count(), 0, "{mode}");
            }
            stacks.through("right_leaf").count() > 0
        });
        assert!(has_both_ways, "{mode}");
    }
}

#[test]
fn a_cut_stack_says_so_in_every_view() {
    let folder = built_with("cc -O2 -fno-omit-frame-pointer");
    for flags in ["-g -e cpu-clock:u -F 499".into(), format!("{DWARF} --raw-stacks --call-graph dwarf,4096")] {
        let stacks = folder.sampled(&format!("{flags} ./w deep 200")).through("spin");
        stacks.assert_share(1.0, &flags, |frames| frames.last().unwrap() == TRUNCATED);
        for view in ["graph,callee", "graph,caller", "fractal", "flat", "folded", "none --children"] {
            let (text, _) = folder.run(&format!("\"$TACHY\" report -g {view}"));
            let (comments, body): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with('#'));
            assert!(comments.concat().contains("of stacks end in [truncated]"), "{text}");
            assert!(body.concat().contains(TRUNCATED), "{view}: {text}");
        }
    }
}

#[test]
fn deferred_chains_are_read_and_counted_or_refused() {
    let folder = built_with("cc -O0");
    let output = folder.record("--call-graph fp,defer -e cpu-clock ./w thread 200").output().unwrap();
    let messages = crate::folder::stderr(&output);
    if !output.status.success() {
        return assert!(messages.contains("defer"), "{messages}");
    }
    let calls = format!("spin {} in_thread", recursion(5));
    folder.stacks("perf.data").through("spin").assert_share(0.95, "deferred", |frames| has_calls(frames, &calls));
    let trust = &folder.report_json("")["trust"];
    assert_eq!(trust["stacks"]["all"], trust["samples"]);
}

#[test]
#[ignore = "needs gdb"]
fn frames_are_those_that_gdb_finds() {
    let folder = built_with(&format!("{OPTIMISED} -static"));
    let print = "python f = gdb.newest_frame()\nwhile f: print('pc', f.pc()); f = f.older()";
    std::fs::write(folder.path("commands"), format!("{}\nend\n", print.replacen("python ", "python\n", 1))).unwrap();
    let stop = "-ex 'handle SIGUSR1 nostop' -ex 'set backtrace past-main' -ex 'break *test_point' -ex run";
    let (text, _) = folder.run(&format!("gdb -nx -batch {stop} -x commands --args ./w point 0"));
    let theirs: Vec<u64> =
        text.lines().filter_map(|it| it.strip_prefix("pc ")?.split(' ').next()?.parse().ok()).collect();

    let (recorded, _) = folder.recorded("--call-graph dwarf -e page-faults:u -c 1 ./w point 0");
    let chains: Vec<Vec<_>> = recorded.samples().map(|sample| sample.callchain.iter().skip(1).collect()).collect();
    let is_alike = |ours: &Vec<u64>| {
        // A return address is written as one inside its call.
        ours.len() == theirs.len()
            && ours.iter().zip(&theirs).skip(1).all(|(ours, theirs)| theirs.wrapping_sub(*ours) <= 1)
    };
    assert!(theirs.len() > 10 && chains.iter().any(is_alike), "{theirs:x?} {:x?}", chains.last());
}

#[test]
#[ignore = "needs stock perf"]
fn perf_reads_our_chains_and_we_unwind_its_copies() {
    let folder = built();
    let perf = variable("TACHY_PERF_6_12");
    for mode in ["tiny", "sort", "thread"] {
        let ours = folder.sampled(&format!("{DWARF} ./w {mode} 300"));
        let (text, messages) = folder.run(&format!("{perf} script --no-inline -F period,ip,sym"));
        check_mode(mode, &Stacks::parse(&text), "read by perf");
        assert_eq!((Stacks::parse(&text).count(), messages.as_str()), (ours.count(), ""));

        folder.run(&format!("{perf} record -N -o theirs.data --call-graph dwarf -e cpu-clock:u -F 499 ./w {mode} 300"));
        let (text, _) = folder.run("\"$TACHY\" script --no-inline -i theirs.data -F period,ip,sym");
        check_mode(mode, &Stacks::parse(&text), "recorded by perf");
    }
}
