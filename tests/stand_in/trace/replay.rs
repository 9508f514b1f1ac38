//! `trace -i` on recordings made by hand, and the command line.

use tachy_format::Record;

use super::made::*;
use super::{squeezed, without_times};
use crate::support::recording::{Builder, Outcome, tachy};

const ENOENT: i64 = -2;
const EBADF: i64 = -9;

/// A thread blocks while another fails twice and is woken.
fn two_threads() -> Calls {
    let mut calls = Calls::new();
    calls.0.fork(10, 10, 11);
    calls.enter(11, READ, &[0, 0x100, 8]).open(10, "/gone", 0, ENOENT).call(10, CLOSE, &[7], EBADF);
    calls.wakeup(10, 11, "app").exit(11, READ, 8).call(10, CLOSE, &[0], 0).enter(10, EXIT_GROUP, &[3]);
    calls
}

#[test]
fn lines_have_perfs_layout() {
    let expected = r#"
     0.000 (         ): app/11 read(fd: 0, buf: 0x100, count: 8)                                  ...
     1.000 ( 2.000 ms): app/10 open(filename: "/gone", flags: RDONLY)                                = -1 ENOENT (No such file or directory)
     4.000 ( 1.000 ms): app/10 close(fd: 7)                                                          = -1 EBADF (Bad file descriptor)
     6.000 (         ): app/10 sched:sched_wakeup(pid: 11 (app), comm: "app")
     0.000 ( 7.000 ms): app/11  ... [continued]: read())                                             = 8
     8.000 ( 1.000 ms): app/10 close(fd: 0)                                                          = 0
    10.000 (         ): app/10 exit_group(error_code: 3)                                             = ?
"#;
    assert_eq!(two_threads().trace(""), expected[1..]);
    assert!(two_threads().trace("-T --no-comm").starts_with("  1002.000 (         ): 11 read("));
    assert!(two_threads().trace("--libtraceevent_print").contains("sched:sched_wakeup(in its own words)"));
    assert!(two_threads().trace("--print-sample").starts_with("raw_syscalls:sys_enter   1002.000 app 10/11 [0]\n"));
}

#[test]
fn filters_choose_lines() {
    let calls = two_threads();
    for (flags, expected) in [
        ("-e close,OPEN", "open close close"),
        ("-e clo* -e exit_group", "close close exit_group"),
        ("-e !close,open", "read exit_group"),
        ("-e string", "open"),
        ("-e sched:*", "sched:sched_wakeup"),
        ("--failure", "open close sched:sched_wakeup"),
        ("--syscalls --duration 1.5", "open read"),
        ("-t 11", "read"),
        ("--filter-pids 11 --max-events 2", "open close"),
        ("--filter-pids 10", ""),
        ("-C 1", ""),
        ("--switch-on sched:sched_wakeup", "read close exit_group"),
        ("-t 10 --switch-off sched:sched_wakeup --show-on-off-events", "open close sched:sched_wakeup"),
    ] {
        let text = calls.trace(flags).replace("(         ): ", "").replace(" ... [continued]: ", "");
        let names = text.lines().filter_map(|line| line.split_once("app/")?.1[3..].split('(').next());
        assert_eq!(Vec::from_iter(names).join(" "), expected, "{flags}");
    }
}

#[test]
fn the_summary_counts_each_call_once() {
    let mut calls = Calls::new();
    calls.call(10, CLOSE, &[7], EBADF).enter(10, CLOSE, &[0]).wakeup(10, 1, "x").wakeup(10, 1, "x").exit(10, CLOSE, 0);
    calls.enter(10, FORK, &[]).0.fork(10, 20, 20);
    calls.exit(20, FORK, 0).exit(10, FORK, 20).call(20, GETPID, &[], 20).0.exit(20, 20);
    let text = calls.trace("--errno-summary");
    let rows = squeezed(&text).into_iter().filter(|line| !line.is_empty() && !line.starts_with(['(', '-', 's']));
    let expected = [
        "Summary of events:",
        "app (20), 3 events, 27.3%",
        "getpid 1 0 1.000 1.000 1.000 1.000 0.00%",
        "app (10), 8 events, 72.7%",
        "close 2 1 4.000 1.000 2.000 3.000 50.00%",
        "EBADF: 1",
        "fork 1 0 3.000 3.000 3.000 3.000 0.00%",
    ];
    assert_eq!(Vec::from_iter(rows), expected);
    assert_eq!(calls.trace("-S --errno-summary"), calls.trace("") + &text);
    assert_eq!(calls.trace("-s"), text.replace("\t\t\t\tEBADF: 1\n", ""));
}

#[test]
fn a_descriptor_has_its_path_only_while_that_is_sure() {
    let mut calls = Calls::new();
    let write = |calls: &mut Calls, tid, fd| _ = calls.call(tid, WRITE, &[fd], 0);
    calls.open(10, "/kept", 0, 3).open(10, "/cloexec", libc::O_CLOEXEC, 4).call(10, DUP2, &[4, 5], 5);
    calls.0.fork(10, 10, 11).fork(10, 20, 20);
    write(&mut calls, 11, 3);
    calls.call(11, CLOSE, &[3], 0);
    write(&mut calls, 10, 3);
    calls.enter(20, EXECVE, &[]).0.exec(20, "new");
    calls.exit(20, EXECVE, 0);
    (3..=5).for_each(|fd| write(&mut calls, 20, fd));
    calls.0.record((10, 10), Record::Lost { id: 100, count: 9 });
    write(&mut calls, 10, 4);
    let expected = [
        "app/11 write(fd: 3</kept>) = 0",
        "app/10 write(fd: 3) = 0",
        "new/20 write(fd: 3</kept>) = 0",
        "new/20 write(fd: 4) = 0",
        "new/20 write(fd: 5</cloexec>) = 0",
        "LOST 9 events!",
        "app/10 write(fd: 4) = 0",
    ];
    assert_eq!(without_times(&calls.trace("-e write")), expected);
    assert!(calls.0.file().tachy("trace -i perf.data").stderr.contains("9 samples or other records were lost"));
}

#[test]
fn a_string_is_shown_only_for_its_own_call() {
    let (mut calls, on_stack) = (Calls::new(), [STACK + 2]);
    calls.stack(10, OPEN, &on_stack, b"..before\0.......").call(10, OPEN, &on_stack, 3);
    calls.enter(10, OPEN, &on_stack).stack(10, OPEN, &on_stack, b"..after\n\0.......").exit(10, OPEN, 3);
    calls.enter(10, OPEN, &on_stack).stack(10, OPEN, &on_stack, b"..has no end....").exit(10, OPEN, 3);
    calls.path(10, 1, "earlier").enter(10, OPEN, &[1]).path(10, 2, "another").exit(10, OPEN, 3);
    calls.enter(10, OPEN, &[1]).call(11, GETPID, &[], 10).path(10, 1, "late").exit(10, OPEN, 3);
    let text = calls.trace("");
    let names = Vec::from_iter(text.lines().filter_map(|line| line.split_once("filename: ")?.1.split(',').next()));
    assert_eq!(names, [r#""before""#, r#""after\x0a""#, "0x7002", "0x1", "0x1", r#""late""#]);
    assert!(calls.0.file().tachy("trace -i perf.data").stderr.contains("2 strings could not be read"));
}

#[test]
fn numbers_are_those_of_the_process_and_its_machine() {
    let mut calls = Calls::new();
    calls.0.mapping(10, "[vdso]", 0x7fff_0000_0000..0x7fff_0000_1000, 0);
    calls.call(10, 20, &[1], 0).enter(10, EXECVE, &[]).0.exec(10, "old").mapping(
        10,
        "[vdso]",
        0xf7f0_0000..0xf7f0_1000,
        0,
    );
    calls.exit(10, 11, 0).call(10, 20, &[1], 0);
    assert_eq!(
        without_times(&calls.trace("")),
        ["app/10 writev(fd: 1) = 0", "old/10 execve() = 0", "old/10 getpid() = 0"]
    );

    let mut calls = Calls::new();
    calls.enter(10, 139, &[]).exit(10, -1, 0).0.header.features.arch = Some("aarch64".into());
    assert_eq!(without_times(&calls.trace("")), ["app/10 rt_sigreturn() = 0"]);
    calls.0.header.features.arch = Some("s390x".into());
    let said = calls.0.file().tachy("trace -i perf.data").stderr;
    assert!(said.contains("syscall_139(arg0: 0,") && said.contains("shown by number"), "{said}");
}

#[test]
fn calls_that_never_return_are_still_shown() {
    let mut calls = Calls::new();
    calls.0.fork(10, 10, 11).fork(10, 20, 20);
    calls.enter(10, READ, &[0]).enter(11, EXECVE, &[]).0.exit(10, 10).exec(10, "new");
    calls.exit(10, EXECVE, 0).enter(20, READ, &[1]);
    let expected = [
        "app/10 read(fd: 0) = ?",
        "app/11 execve() ...",
        "new/10 ... [continued]: execve()) = 0",
        "app/20 read(fd: 1) ...",
    ];
    assert_eq!(without_times(&calls.trace("")), expected);
}

#[test]
fn faults_have_their_places_and_stacks() {
    let mut calls = Calls::new();
    calls.0.mapping(10, "/no/app", 0x1000..0x2000, 0);
    calls.fault(10, &[0x1010], 0x1800).fault(10, &[0x1010, 0x1020, 0x5000], 0x9000);
    let expected = ["app/10 minfault [0x1010] => 0x9000 (?.)", "[0x1010] (/no/app)", "[0x1020] (/no/app)"];
    assert_eq!(without_times(&calls.trace("-F min --min-stack 2 --max-stack 2")), expected);
    assert!(calls.trace("").contains("=> /no/app@0x800 (x.)") && calls.trace("-s").contains(", 2 minfaults\n"));
}

#[test]
fn the_config_changes_the_layout_and_an_earlier_output_is_kept() {
    let saved = two_threads().0.file();
    let path = |name| saved.folder.path().join(name);
    let config = "[trace]\nshow_timestamp = no\nshow_duration = no\nshow_arg_names = no\nshow_prefix = yes\nargs_alignment = 0\n";
    std::fs::write(path("config"), config).unwrap();
    std::fs::write(path("lines"), "earlier").unwrap();
    let mut trace = tachy();
    trace.current_dir(saved.folder.path()).env("PERF_CONFIG", path("config"));
    Outcome::of(trace.args("trace -i perf.data -e open -o lines".split(' '))).success();
    let [new, old] = ["lines", "lines.old"].map(|name| std::fs::read_to_string(path(name)).unwrap());
    assert_eq!(
        [&*new, &*old],
        ["app/10 open(\"/gone\", O_RDONLY, 0) = -1 ENOENT (No such file or directory)\n", "earlier"]
    );
}

#[test]
fn mistakes_are_named() {
    let saved = two_threads().0.file();
    for (flags, code, said) in [
        ("-i perf.data -e opne", 1, "`opne` is no system call"),
        ("-i perf.data -e read,,open", 129, "empty name"),
        ("-i perf.data --sched", 1, "sched:sched_stat_runtime"),
        ("-i perf.data -D 5", 129, "--delay cannot go with -i"),
        ("-i perf.data --no-inherit", 129, "--no-inherit cannot go with -i"),
        ("-i perf.data -o perf.data", 129, "perf.data is a recording"),
        ("record -c 3 true", 129, "needs every call"),
        ("-i perf.data true", 129, "takes no command"),
        ("-i perf.data -o no/such/folder", 1, "cannot write no/such/folder"),
        ("--duration nan true", 129, "not milliseconds"),
        ("-F true", 129, "put `--` before it"),
        ("-e read --filter fd==1 true", 129, "syscalls:sys_enter_NAME"),
        ("--force-btf true", 129, "BPF"),
        ("-s record true", 129, "shows nothing"),
    ] {
        let outcome = saved.tachy(&format!("trace {flags}"));
        assert!(outcome.code == Some(code) && outcome.stderr.contains(said), "{flags}: {outcome:?}");
    }
    assert!(Builder::new().file().tachy("trace -i perf.data").stderr.contains("has no system calls"));
    let cut = Calls::new().cut_entry(10).0.file().tachy("trace -i perf.data");
    assert_eq!(cut.code, Some(3), "{cut:?}");
}

#[test]
fn a_dash_is_standard_output() {
    let saved = two_threads().0.file();
    let text = saved.tachy("trace -i perf.data -o -").success();
    assert!(text.contains("read(") && saved.tachy("trace -i perf.data").stderr.contains(&text), "{text}");
}

#[test]
fn a_recording_that_lacks_calls_or_stacks_says_so() {
    let shown = |change: fn(&mut tachy_format::Attr), flags: &str| {
        let mut calls = Calls::new().0;
        let mut events = calls.header.events().to_vec();
        events.iter_mut().for_each(|event| change(&mut event.attr));
        calls.header = tachy_format::Header::new(events, calls.header.features.clone());
        calls.file().tachy(&format!("trace -i perf.data {flags}"))
    };
    let sampled = shown(|attr| attr.sample_period = 3, "");
    assert!(
        sampled.code == Some(1) && sampled.stderr.contains("only some hits of raw_syscalls:sys_enter"),
        "{sampled:?}"
    );
    let bare = shown(|attr| attr.sample_type -= tachy_format::SampleType::CALLCHAIN, "--min-stack 2");
    assert!(bare.code == Some(0) && bare.stderr.contains("has no call stacks"), "{bare:?}");
}
