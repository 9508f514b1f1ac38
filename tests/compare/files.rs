//! Comparing saved files, which are made here with known figures.

use std::fs::{self, File};
use std::time::Duration;

use tachy_counts::{Counter, Place, Reading, Round, Settings, Setup, StatWriter};
use tachy_format::{Attr, Features, Writer};

use crate::support::program::{self, stack};
use crate::support::recording::{Builder, Outcome, Saved, tachy};
use crate::{assert_fails, compare, json, measure};

/// A file of `stat record` with the one event `work`.
#[derive(Clone)]
struct Counts {
    runs: u64,
    /// Run N takes this many milliseconds and N more.
    milliseconds: u64,
    config: u64,
    /// The part of 100 ns in which the event, which counts 1000 in all of them, had a counter.
    running: u64,
    features: Features,
}

impl Counts {
    fn taking(milliseconds: u64) -> Self {
        Self { runs: 10, milliseconds, config: 2, running: 100, features: Features::default() }
    }

    fn save(self, place: &Saved, name: &str) {
        let attr = Attr { kind: Attr::SOFTWARE, config: self.config, ..Attr::default() };
        let setup =
            Setup { counters: vec![Counter { name: "work".into(), attr, ..Counter::default() }], ..Setup::default() };
        let file = File::create(place.folder.path().join(name)).unwrap();
        let writer = Writer::file(file, &StatWriter::header(&setup, self.features.clone()), None).unwrap();
        let mut writer = StatWriter::new(writer, &setup, &Settings::default()).unwrap();
        for run in 0..self.runs {
            let reading = Reading { value: 10 * self.running, enabled: 100, running: self.running };
            let (readings, time) = (
                [(Place { counter: 0, thread: 0, cpu: None }, reading)].into(),
                Duration::from_millis(self.milliseconds + run),
            );
            writer.write(&Round { readings, time, duration: time, ends_run: true, ..Round::default() }).unwrap();
        }
        writer.into_writer().finish(&StatWriter::header(&setup, self.features)).unwrap();
    }
}

fn with_counts(before: Counts, after: Counts) -> Saved {
    let place = Saved::new();
    before.save(&place, "a.data");
    after.save(&place, "b.data");
    place
}

/// The lines, with runs of spaces made single.
fn lines(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn runs_in_files_give_changes_with_intervals() {
    let place = with_counts(Counts::taking(1000), Counts { running: 50, ..Counts::taking(1200) });
    let outcome = compare(&place, &["a.data", "b.data", "--fail-above", "5%"]);
    assert_eq!(outcome.code, Some(1));
    for expected in [
        "wall-time 1.004 s 1.204 s +19.9% +19.5% to +20.3% slower",
        "work 1000 1000 0% 0% to 0% no difference found (estimate)",
        "Failed: a rise of at least 5% is established.",
    ] {
        assert!(lines(&outcome.stdout).contains(&expected.into()), "{expected} is not in\n{}", outcome.stdout);
    }
    let report = json(&compare(&place, &["a.data", "b.data", "--json"]));
    assert_eq!(measure(&report, "wall-time")["absolute"]["value"], 200e6);
    assert_eq!(report["sides"][1]["values"]["wall-time"][9], 1209e6);
    assert!(compare(&place, &["a.data", "b.data", "--fail-above=20%"]).success().contains("Passed, undecided"));
    assert!(compare(&place, &["a.data", "a.data"]).success().contains("No difference found between A and B"));
}

#[test]
fn differences_in_configuration_come_first_and_cannot_forge_output() {
    let on = |release: &str| Features { os_release: Some(release.into()), ..Features::default() };
    let after = Counts { config: 5, features: on("7|\x1b[2J\n# `x`"), ..Counts::taking(1000) };
    let place = with_counts(Counts { features: on("6.1"), ..Counts::taking(1000) }, after);
    let text = lines(&compare(&place, &["a.data", "b.data"]).success());
    assert!(text[0].starts_with("A and B were measured differently"), "{text:#?}");
    assert_eq!(
        text[3..5],
        [r"kernel.release 6.1 7|\x1b[2J\x0a# `x`", "event.work.encoding software config=0x2 software config=0x5"]
    );
    assert!(text.iter().any(|line| line.starts_with("work ") && line.ends_with("(defined differently)")));
    let gated = compare(&place, &["a.data", "b.data", "--measure=work", "--fail-above=5%"]);
    assert!(
        gated.code == Some(2) && !gated.stdout.contains("Passed") && gated.stderr.contains("not checked"),
        "{gated:?}"
    );
    let markdown = compare(&place, &["a.data", "b.data", "--markdown"]).success();
    assert!(markdown.contains(r"| `kernel.release` | `6.1` | `` 7\|\x1b[2J\x0a# `x` `` |"), "{markdown}");
    let report = json(&compare(&place, &["a.data", "b.data", "--json"]));
    assert_eq!(report["comparisons"][0]["differences"][0]["second"], "7|\x1b[2J\n# `x`");
}

#[test]
fn a_cut_file_never_fails_the_gate_or_passes_it() {
    let place = with_counts(Counts::taking(1000), Counts::taking(2000));
    let path = place.folder.path().join("b.data");
    let bytes = fs::read(&path).unwrap();
    let data_end = [40, 48].map(|at| u64::from_ne_bytes(bytes[at..at + 8].try_into().unwrap()) as usize).iter().sum();
    for length in (0..data_end).step_by(97) {
        fs::write(&path, &bytes[..length]).unwrap();
        let outcome = compare(&place, &["a.data", "b.data", "--fail-above=5%"]);
        let says_which = outcome.stderr.contains("b.data") || outcome.stdout.contains("\nb.data ");
        assert!(matches!(outcome.code, Some(2 | 3)) && says_which, "{length}: {outcome:?}");
    }
}

/// Folders `a` and `b` of recordings. In `b`, `eval` costs more and `lock` is gone, so the others' shares fall.
fn with_samples(runs: usize) -> Saved {
    let place = program::save(&Builder::new());
    for (side, costs) in
        [("a", [("parse", 50), ("eval", 20), ("lock", 10)]), ("b", [("parse", 50), ("eval", 70), ("lock", 0)])]
    {
        fs::create_dir(place.folder.path().join(side)).unwrap();
        for run in 0..runs {
            let mut builder = program::start(Builder::new());
            for (function, samples) in costs.into_iter().filter(|(_, samples)| *samples > 0) {
                (0..samples + run % 3).for_each(|_| _ = builder.sample(10, 10, &stack(function)));
            }
            fs::write(place.folder.path().join(format!("{side}/{run}.data")), builder.file().bytes()).unwrap();
        }
    }
    place
}

#[test]
fn functions_in_folders_of_recordings_are_judged_by_their_own_cost() {
    let place = with_samples(8);
    let report = json(&compare(&place, &["--functions", "--kallsyms=kallsyms", "--json", "a", "b"]));
    let functions = report["comparisons"][0]["functions"].as_array().unwrap().iter();
    let found: Vec<_> =
        functions.map(|function| ["name", "result"].map(|key| function[key].as_str().unwrap())).collect();
    let expected = [["eval [kernel]", "higher"], ["parse [kernel]", "no_difference_found"], ["lock [kernel]", "lower"]];
    assert_eq!((found, &measure(&report, "cpu-clock")["result"]), (expected.into(), &"higher".into()));
    let text = compare(&place, &["--functions", "--kallsyms=kallsyms", "a", "b"]).success();
    assert!(text.contains("2 of 3 changed") && text.contains("faster, only in A") && !text.contains("parse"), "{text}");
}

#[test]
fn one_recording_a_side_shows_changes_but_establishes_none() {
    let outcome =
        compare(&with_samples(1), &["--functions", "--kallsyms=kallsyms", "--fail-above=1%", "a/0.data", "b/0.data"]);
    assert_eq!(outcome.code, Some(2));
    assert!(
        lines(&outcome.stdout).iter().any(|line| line.ends_with("too few runs, +250.0% eval [kernel]")),
        "{outcome:?}"
    );
    assert!(!outcome.stdout.contains("slower"), "{outcome:?}");
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let place = with_samples(1);
    Counts::taking(1).save(&place, "counts");
    fs::create_dir(place.folder.path().join("empty")).unwrap();
    assert_fails(compare(&place, &["counts", "a"]), 2, "counts has counts and a/0.data has samples");
    assert_fails(compare(&place, &["counts", "counts", "--functions"]), 2, "--functions needs samples");
    assert_fails(compare(&place, &["counts", "missing.data"]), 2, "missing.data does not exist");
    assert_fails(compare(&place, &["a", "empty"]), 2, "no recording in it");
    assert_fails(compare(&place, &["counts", "true"]), 129, "`true` is not one");
    assert_fails(compare(&place, &["counts", "counts", "--warmup=3"]), 129, "saved files");
}

fn stat_record(place: &Saved, name: &str, args: &str) {
    let mut command = tachy();
    command.current_dir(place.folder.path()).args(["stat", "record", "-e", "faults", "-o", name]);
    Outcome::of(command.args(shlex::split(args).unwrap()));
}

#[test]
fn saved_runs_of_a_command_that_failed_stop_the_comparison() {
    let place = with_samples(1);
    stat_record(&place, "good.data", "-r2 true");
    for (args, ended) in [
        ("-r3 sh -c 'test -e once || ! touch once'", "exit status: 1"),
        ("sh -c 'kill -9 $$'", "signal: 9"),
        ("--timeout 10 sleep 60", "stopped by --timeout"),
    ] {
        stat_record(&place, "bad.data", args);
        assert_fails(compare(&place, &["good.data", "bad.data", "--fail-above=5%"]), 4, ended);
    }
    let mut samples = program::start(Builder::new());
    samples.header.features.tags.set("run.command_ended", "exit status: 7");
    samples.sample(10, 10, &stack("parse"));
    fs::write(place.folder.path().join("b/0.data"), samples.file().bytes()).unwrap();
    assert_fails(compare(&place, &["a", "b"]), 4, "b/0.data did not succeed (exit status: 7)");
}

#[test]
fn what_was_not_counted_is_not_taken_for_zero() {
    let place = Saved::new();
    stat_record(&place, "whole.data", "true");
    stat_record(&place, "never.data", "-D 60000 true");
    assert_fails(compare(&place, &["whole.data", "never.data"]), 2, "never.data has no finished run in which counting");
    stat_record(&place, "late.data", "-D 1 sleep 0.3");
    let report = json(&compare(&place, &["whole.data", "late.data", "--json"]));
    let mut differences = report["comparisons"][0]["differences"].as_array().unwrap().iter();
    assert_eq!(differences.find(|found| found["key"] == "asked.delay_ms").unwrap()["relevance"], "measurement");
    let mut asleep = std::process::Command::new("sh").args(["-c", "kill -STOP $$"]).spawn().unwrap();
    let pid = rustix::process::Pid::from_child(&asleep);
    rustix::process::waitpid(Some(pid), rustix::process::WaitOptions::UNTRACED).unwrap();
    // Its stop is reported just before it leaves the CPU.
    while fs::read_to_string(format!("/proc/{}/syscall", asleep.id())).is_ok_and(|call| call.starts_with("running")) {}
    stat_record(&place, "idle.data", &format!("-p {} true", asleep.id()));
    asleep.kill().and_then(|()| asleep.wait()).unwrap();
    let text = compare(&place, &["whole.data", "idle.data"]).success();
    assert!(text.contains("was not counted are left out") && !text.contains("\nfaults"), "{text}");
}

#[test]
fn the_conclusion_names_what_changed_when_the_deciding_measure_did_not() {
    let place = with_counts(Counts::taking(1000), Counts::taking(2000));
    let text = compare(&place, &["a.data", "b.data", "--measure=work"]).success();
    assert!(text.contains("B differs from A in wall-time, but no difference was found in work"), "{text}");
}
