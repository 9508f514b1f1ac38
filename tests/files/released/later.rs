//! What a later version wrote is never misread in silence.

use super::frozen::bytes::{SYMBOLS_NOTE, bytes};
use super::frozen::{counts, samples};
use super::samples::Form;
use super::{run, tables};

#[test]
fn a_later_recording_is_refused() {
    for (mut recording, commands) in [
        (
            samples::wall(),
            &["report", "script", "env perf.data", "repair -o copy.data", "inject -i perf.data -o copy.data"][..],
        ),
        (counts::runs(&[1], false), &["stat report", "compare perf.data perf.data"]),
    ] {
        recording.tags[0].1[0] = ("recorder.format", "2");
        for form in [Form::File, Form::Unfinished, Form::Pipe] {
            let saved = form.of(&recording);
            for command in commands {
                let outcome = run(&saved, command);
                let message = "perf.data has version \"2\" of tachy's format, and this tachy knows only version 1";
                assert!(
                    outcome.stderr.contains(message) && outcome.stdout.is_empty(),
                    "{form:?} {command}: {outcome:?}"
                );
                assert_eq!(outcome.code, Some(if command.starts_with("compare") { 2 } else { 1 }));
            }
        }
    }
}

#[test]
fn a_later_directory_is_refused() {
    let saved = Form::Directory.of(&samples::wall());
    let mut main = std::fs::read(saved.path.join("data")).unwrap();
    // The version is the feature before the tags, which begin with the number of their PMUs and of the first's pairs.
    let version = bytes().u64s(&[1]).u32s(&[7, 4]).0;
    let offset = main.windows(version.len()).rposition(|window| window == version).unwrap();
    main[offset] = 2;
    std::fs::write(saved.path.join("data"), main).unwrap();
    let outcome = run(&saved, "report");
    assert!(outcome.code == Some(1) && outcome.stderr.contains("version \"2\" of the directory form"), "{outcome:?}");
}

#[test]
fn notes_of_a_later_layout_are_missed_aloud() {
    let mut recording = samples::wall();
    recording.records.push(bytes().raw("anything").note(SYMBOLS_NOTE + 0x1_0000));
    let outcome = run(&Form::File.of(&recording), "report");
    assert!(outcome.code == Some(3) && outcome.stderr.contains("has notes of a later tachy"), "{outcome:?}");
}

#[test]
fn additions_within_a_version_are_passed_over() {
    let mut recording = samples::off_cpu();
    let stacks = run(&Form::File.of(&recording), "export --format folded").success();
    let piece =
        bytes().number_field(1, 0x1200).number_field(2, 0x100).bytes_field(4, "_ZN3app5parseEv").number_field(9, 1);
    let names = bytes().bytes_field(1, "/gone/app").bytes_field(3, samples::APP_ID).bytes_field(8, piece);
    recording.records.insert(2, names.bytes_field(99, "a new field").note(SYMBOLS_NOTE));
    recording.records.insert(2, bytes().raw("a new kind").note(SYMBOLS_NOTE + 0x10));
    recording.tags.push(("tachy/v1/new", vec![("new.key", "1")]));
    assert_eq!(run(&Form::File.of(&recording), "export --format folded").success(), stacks);
}

#[test]
fn a_later_index_of_tables_is_refused_whatever_its_shape() {
    let outcome = run(&tables::stored(r#"{"version": 2, "tables": {"mine": 1}}"#), "explain l2_rqsts.old");
    assert!(outcome.code == Some(1) && outcome.stderr.contains("a later tachy wrote it"), "{outcome:?}");
}
