//! Reading recordings of samples.

use serde_json::json;

use super::frozen::forms::Recording;
use super::frozen::samples;
use super::{json, lines, run};
use crate::recording::Saved;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    File,
    Unfinished,
    Pipe,
    Directory,
}

impl Form {
    pub fn of(self, recording: &Recording) -> Saved {
        match self {
            Self::File => Saved::from_bytes(&recording.file()),
            Self::Unfinished => Saved::from_bytes(&recording.unfinished()),
            Self::Pipe => Saved::from_bytes(&recording.pipe()),
            Self::Directory => {
                let saved = Saved::new();
                std::fs::create_dir(&saved.path).unwrap();
                recording.directory().iter().for_each(|(name, it)| std::fs::write(saved.path.join(name), it).unwrap());
                saved
            }
        }
    }

    pub fn status(self) -> Option<i32> {
        Some(if self == Self::Unfinished { 3 } else { 0 })
    }
}

fn in_every_form(recording: Recording, check: impl Fn(Form, &Saved)) {
    for is_compressed in [false, true] {
        for form in [Form::File, Form::Unfinished, Form::Pipe, Form::Directory] {
            println!("{form:?}, compressed: {is_compressed}");
            check(form, &form.of(&Recording { is_compressed, ..recording.clone() }));
        }
    }
}

fn wall_stacks(has_late_names: bool) -> Vec<String> {
    let stacks = [
        ("_start;main;app::parse", 1),
        ("_start;main;app::parse;inflate", 2),
        ("[truncated];app::parse", 3 + 4 + 5 + 6 + 7),
        ("_start;main;schedule;[blocked]", 8),
        ("_start;main;schedule;[runnable]", 9),
        ("_start;main;schedule;[blocked,sampled]", 10),
        ("_start;main;schedule;[runnable,sampled]", 11),
        ("_start;main;JS:first", 12),
        ("_start;main;JS:second", 13),
        (if has_late_names { "_start;main;JS:late" } else { "_start;main;[JIT]_tid_7" }, 14),
    ];
    sorted(stacks.map(|(stack, milliseconds)| format!("app;{stack} {milliseconds}000000")).into())
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

#[test]
fn every_stack_has_its_names_marks_and_weight() {
    in_every_form(samples::wall(), |form, saved| {
        let folded = run(saved, "export --format folded");
        assert_eq!(folded.code, form.status(), "{}", folded.stderr);
        assert_eq!(sorted(lines(&folded.stdout)), wall_stacks(matches!(form, Form::File | Form::Directory)));
    });
}

#[test]
fn the_trust_summary_has_what_the_recorder_knew() {
    in_every_form(samples::wall(), |form, saved| {
        let outcome = run(saved, "report --json");
        let (report, is_finished) = (json(&outcome), form != Form::Unfinished);
        let trust = &report["trust"];
        assert_eq!(trust["stacks"], json!({ "all": 14, "whole": 9, "joined": 1, "truncated": 5, "broken": 0 }));
        assert_eq!((&trust["samples"], &trust["waits_sampled"]), (&json!(14), &json!(true)));
        assert_eq!(
            (&report["complete"], trust["stolen_share"].as_f64()),
            (&json!(is_finished), is_finished.then_some(0.25))
        );
        assert!(outcome.stderr.contains("a timer stood in"), "{}", outcome.stderr);
        assert_eq!(outcome.stderr.contains("from performance to powersave"), is_finished, "{}", outcome.stderr);
    });
}

#[test]
fn the_configuration_comes_back_as_it_was_given() {
    in_every_form(samples::wall(), |form, saved| {
        let outcome = run(saved, "env --json perf.data");
        let keys = &json(&outcome)["configuration"];
        assert_eq!(outcome.code, form.status(), "{}", outcome.stderr);
        for (key, value) in [
            ("machine.hostname", "oslo"),
            ("kernel.release", "6.12.0-frozen"),
            ("recorder.version", "tachy 0.1.0"),
            ("run.command_line", "tachy ./app"),
            ("cpu.governor", "performance"),
            ("tag.commit", "1a2b3c"),
            ("tag.a=b", "ø\\\n\x1b"),
            ("branches", "32"),
        ] {
            assert_eq!(keys[key], value, "{key}");
        }
        assert_eq!(keys["run.seconds"].as_str(), (form != Form::Unfinished).then_some("1.500"));
    });
}

#[test]
fn a_pipes_long_value_is_put_together() {
    let mut recording = samples::wall();
    recording.last_tags.push(("tachy/v1/tag", vec![("tag.long", "first, "), (r"\+tag.long", "second")]));
    assert_eq!(run(&Form::Pipe.of(&recording), "env perf.data --get tag.long").success(), "first, second\n");
}

#[test]
fn kept_names_have_their_files_and_offsets() {
    let text = run(&Form::File.of(&samples::wall()), "script -F ip,sym,symoff,dso").success();
    let second = ["500210 inflate+0x10 (/gone/libold.so)", "401210 app::parse()+0x30 (/gone/app)"];
    assert_eq!(lines(&text)[3..5], second);
}

#[test]
fn copies_keep_everything() {
    for (form, command) in [(Form::Unfinished, "repair"), (Form::File, "inject -z"), (Form::Pipe, "inject")] {
        let saved = form.of(&samples::wall());
        run(&saved, &format!("{command} -i perf.data -o copy.data")).success();
        let folded = run(&saved, "export --format folded -i copy.data").stdout;
        assert_eq!(sorted(lines(&folded)), wall_stacks(form == Form::File), "{command}");
        assert_eq!(run(&saved, "env copy.data --get recorder.format").stdout, "1\n", "{command}");
    }
}

#[test]
fn waits_are_events_of_their_own() {
    let saved = Form::File.of(&samples::off_cpu());
    let stacks = |event| sorted(lines(&run(&saved, &format!("export --format folded -e {event}")).success()));
    assert_eq!(stacks("cpu-clock"), ["app;_start;main;app::parse 1000000"]);
    assert_eq!(stacks("offcpu-time"), ["app;[truncated] 10000000", "app;_start;main 30000000"]);
    assert_eq!(stacks("runnable-time"), ["app;_start;main;app::parse 5000000"]);
}

#[test]
fn an_estimate_has_its_accesses_and_objects() {
    let saved = Form::File.of(&samples::estimate());
    let (memory, sharing) = (json(&run(&saved, "mem report --json")), json(&run(&saved, "c2c report --json")));
    assert_eq!((&memory["estimate"], &sharing["estimate"]), (&json!(true), &json!(true)));
    let data = &memory["events"][0]["data"][0];
    assert!(data.to_string().contains("make_pair (app.c:48) < main"), "{data}");
    assert_eq!(data["cost"], 16_000_000);
    assert_eq!(sharing["lines"][0]["verdict"], "false-sharing");
    let accesses = sharing["lines"][0]["accesses"].as_array().unwrap().iter();
    let accesses =
        Vec::from_iter(accesses.map(|it| ["offset", "size", "reads", "writes"].map(|key| it[key].as_u64().unwrap())));
    assert_eq!(accesses, [[0, 8, 0, 8], [8, 4, 8, 8]]);
}
