//! Tracing real programs, against strace and stock perf.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use regex_lite::Regex;

use super::without_times;
use crate::support::link::{Linked, required};
use crate::support::recording::Outcome;

/// How often a thread that joins another has to wait differs from run to run.
const RACY_CALL: &str = "futex";

fn with_program(name: &str, flags: &str) -> Linked {
    assert!(rustix::process::geteuid().is_root(), "this test needs root");
    let linked = Linked::tachy();
    linked.sh(&format!("cc -w {flags} {}/tests/stand_in/trace/{name}.c -o {name}", env!("CARGO_MANIFEST_DIR")));
    linked
}

/// Runs a command line where tracefs may be mounted without that being left behind.
fn run(linked: &Linked, line: &str) -> Outcome {
    Outcome::of(linked.command("unshare").args(["-m", "sh", "-c", line]))
}

fn read(linked: &Linked, name: &str) -> String {
    std::fs::read_to_string(linked.path(name)).unwrap()
}

/// Each thread's calls as name, arguments and result, with the threads in the order of their first calls.
fn calls(text: &str, line: &str) -> Vec<Vec<[String; 3]>> {
    let (line, mut threads) = (Regex::new(line).unwrap(), Vec::<(String, Vec<[String; 3]>)>::new());
    for found in text.lines().filter_map(|text| line.captures(text)) {
        let part = |name| found.name(name).map_or("", |part| part.as_str()).to_string();
        if threads.iter().all(|(tid, _)| *tid != found["tid"]) {
            threads.push((part("tid"), Vec::new()));
        }
        let (_, thread) = threads.iter_mut().find(|(tid, _)| *tid == found["tid"]).unwrap();
        match (found.name("resumed"), thread.last_mut()) {
            (None, _) => thread.push([part("name"), part("arguments"), part("result")]),
            // strace prints the arguments from the first that the call writes to only when it returns.
            (Some(_), Some([_, arguments, result])) => {
                *arguments += &part("arguments");
                *result = part("result");
            }
            (Some(_), None) => {}
        }
    }
    let is_kept = |call: &[String; 3]| call[0] != RACY_CALL && call[0] != "execve";
    threads.into_iter().map(|(_, thread)| thread.into_iter().filter(is_kept).collect()).collect()
}

/// The calls and errors of each row of any summary, added up by name.
fn counts(text: &str, row: &str) -> BTreeMap<String, (u64, u64)> {
    let mut all = BTreeMap::<String, (u64, u64)>::new();
    for found in Regex::new(row).unwrap().captures_iter(text).filter(|it| !["total", RACY_CALL].contains(&&it["name"]))
    {
        let [calls, errors] =
            ["calls", "errors"].map(|name| found.name(name).map_or(0, |it| it.as_str().parse().unwrap()));
        let sums = all.entry(found["name"].into()).or_default();
        *sums = (sums.0 + calls, sums.1 + errors);
    }
    all
}

const OUR_ROW: &str = r"(?m)^   (?<name>\w+) +(?<calls>\d+) +(?<errors>\d+) ";

#[test]
#[ignore = "needs root and strace"]
fn calls_arguments_results_and_counts_agree_with_strace() {
    let linked = with_program("known", "-pthread");
    assert_eq!(run(&linked, "strace -f -C -o theirs ./known").code, Some(7), "install strace");
    assert_eq!(run(&linked, "perf trace -S -o ours ./known").code, Some(7));
    let (ours, theirs) = (read(&linked, "ours"), read(&linked, "theirs"));
    let their_row = r"(?m)^ *[\d.]+ +[\d.]+ +\d+ +(?<calls>\d+) +(?<errors>\d+)? *(?<name>[a-z]\w*)$";
    assert_eq!(counts(&ours, OUR_ROW), counts(&theirs, their_row));

    let ours = calls(
        &ours,
        r"/(?<tid>\d+) (?<resumed> ... \[continued\]: )?(?<name>\w+)\((?<arguments>.*)\) +(= (?<result>.*)|...)$",
    );
    let theirs = calls(
        &theirs,
        r"^(?<tid>\d+) +(?<resumed><... )?(?<name>\w+)[( ](?<arguments>.*)(\) += (?<result>.*)|<unfinished ...>)$",
    );
    let names = |threads: &[Vec<[String; 3]>]| {
        Vec::from_iter(threads.iter().map(|calls| Vec::from_iter(calls.iter().map(|call| call[0].clone()))))
    };
    assert_eq!(names(&ours), names(&theirs));
    assert!(ours.len() == 3 && ours[0].len() > 40);

    // Strings, names of constants, and numbers that are not addresses.
    let (path, token) =
        (Regex::new("<[^>]*>").unwrap(), Regex::new(r#""[^"]*"|\b[A-Z][A-Z_\d]{2,}\b|-?\b\d+\b"#).unwrap());
    let has_ids = ["set_tid_address", "getpid", "getppid", "kill", "clone", "clone3", "wait4"];
    let mut strings = 0;
    for ([name, arguments, result], [_, their_arguments, their_result]) in
        ours.iter().flatten().zip(theirs.iter().flatten())
    {
        let is_id = has_ids.contains(&&name[..]);
        assert!(
            is_id || result.starts_with("0x") && their_result.starts_with("0x") || result == their_result,
            "{name}: {result}"
        );
        // strace spells out what these point to, or has names for their numbers.
        if is_id || ["rseq", "rt_sigaction", "rt_sigreturn"].contains(&&name[..]) {
            continue;
        }
        for word in token.find_iter(&path.replace_all(arguments, "")).map(|word| word.as_str()) {
            strings += usize::from(word.starts_with('"'));
            let word = match word {
                "LOCAL" => "UNIX",
                "0" => word,
                _ => word.trim_start_matches('0'),
            };
            assert!(their_arguments.contains(word), "{name}: {word} of ({arguments}) is not in ({their_arguments})");
        }
    }
    assert!(strings >= 12, "{strings}");
}

#[test]
#[ignore = "needs root and stock perf"]
fn recordings_are_read_both_ways_and_counts_agree_with_perf() {
    // `trace -i` of perf 6.12 crashes, on its own files too.
    let (linked, stock) = (with_program("known", "-pthread"), required("TACHY_PERF_6_1"));
    for recorder in ["perf", &stock] {
        assert_eq!(run(&linked, &format!("{recorder} trace record -o calls.data ./known")).code, Some(7));
        let [mut ours, mut theirs] = ["perf", &stock]
            .map(|reader| counts(&run(&linked, &format!("{reader} trace -s -i calls.data")).stderr, OUR_ROW));
        // perf counts a child's return too, and passes over returns that have no number.
        assert_eq!((ours.remove("clone"), theirs.remove("clone")), (Some((1, 0)), Some((2, 0))));
        for counts in [&mut ours, &mut theirs] {
            counts.retain(|name, _| !["clone3", "rt_sigreturn", "execve"].contains(&&name[..]));
        }
        assert_eq!((ours["lseek"], &ours), ((2, 1), &theirs));
        let lines = run(&linked, "perf trace -i calls.data -e lseek").stderr;
        assert_eq!(lines.contains("lseek(fd: 3<data.txt>, offset: -2, whence: END)"), recorder == "perf", "{lines}");
    }
}

#[test]
#[ignore = "needs root"]
#[cfg(target_arch = "x86_64")]
fn calls_made_the_32_bit_way_have_their_own_names() {
    for width in ["-m32", "-m64"] {
        let outcome = run(
            &with_program("narrow", &format!("{width} -static -nostdlib")),
            "perf trace -e getpid,writev,exit ./narrow",
        );
        let names = Regex::new(r"narrow/\d+ (\w+)\(").unwrap();
        assert_eq!(
            Vec::from_iter(names.captures_iter(&outcome.stderr).map(|it| it[1].to_string())),
            ["getpid", "exit"]
        );
        assert!(outcome.code == Some(5) && outcome.stderr.contains("exit(error_code: 5)"), "{outcome:?}");
    }
}

#[test]
#[ignore = "needs root"]
fn a_running_process_is_shown_as_it_goes_with_the_descriptors_that_it_had() {
    let linked = with_program("known", "-pthread");
    let mut target =
        linked.command("./known").arg("wait").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    target.stdout.take().unwrap().read_exact(&mut [0; 6]).unwrap();
    let mut trace = linked.command("unshare");
    trace.args(["-m", "perf", "trace", "-e", "write", "--max-events", "1", "-p", &target.id().to_string()]);
    let mut trace = trace.stderr(Stdio::piped()).spawn().unwrap();
    while trace.try_wait().unwrap().is_none() {
        target.stdin.as_ref().unwrap().write_all(b".").unwrap();
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    let line =
        BufReader::new(trace.stderr.take().unwrap()).lines().map(Result::unwrap).find(|line| line.contains("write("));
    assert!(line.as_ref().unwrap().contains("write(fd: 3</dev/null>, buf: 0x"), "{line:?}");
    assert!(trace.wait().unwrap().success() && target.try_wait().unwrap().is_none());
    drop(target.stdin.take());
    assert!(target.wait().unwrap().success());
}

#[test]
#[ignore = "needs root"]
fn stacks_other_events_and_arguments_are_shown() {
    let linked = with_program("known", "-pthread");
    let text = run(&linked, "perf trace -e lseek,sched:sched_process_fork/nr=1/ --max-stack 2 ./known").stderr;
    let lines = without_times(&text);
    let at = lines.iter().position(|line| line.contains(" lseek(")).unwrap();
    assert!(lines[at + 2].starts_with("main (") && lines[at + 3].contains(" lseek("), "{text}");
    assert_eq!(text.matches("sched:sched_process_fork(").count(), 1, "{text}");

    // Without kprobes, a copy of the stack does not reach past so many arguments.
    let text = run(&linked, "perf trace -e openat,write cat $(yes -- -u | head -3000) known 2>&1 >copy").stdout;
    let last = text.lines().rfind(|line| line.contains("openat(")).unwrap();
    assert!(last.contains(r#"filename: "known""#), "{last}");
}

#[test]
#[ignore = "needs root"]
fn losses_endings_and_missing_rights_are_told() {
    let linked = with_program("known", "-pthread");
    let flooded = run(&linked, "perf trace -s -m 1 ./known flood 100000");
    assert!(flooded.code == Some(0) && flooded.stderr.contains("events were lost"), "{flooded:?}");
    let cut = run(&linked, "perf trace -e getppid ./known flood 1000000000000 2>&1 | grep -m 1 -c getppid");
    assert_eq!(cut.success(), "1\n");
    assert_eq!(run(&linked, "perf trace ./nowhere").code, Some(127));
    let mistyped = run(&linked, "perf trace -e opne true");
    assert!(mistyped.code == Some(129) && mistyped.stderr.contains("did you mean `open`"), "{mistyped:?}");
    let denied =
        run(&linked, "setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/3 trace true 3<bin/perf");
    assert!(denied.code == Some(1) && denied.stderr.contains("run as root"), "{denied:?}");
}
