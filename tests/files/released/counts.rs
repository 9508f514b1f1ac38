//! Reading and writing the files of `stat record`.

use serde_json::Value;
use tachy_counts::{StatFile, StatWriter};
use tachy_format::{Recording, Writer};

use super::frozen::bytes::{EVENT_UPDATE, number_at, records_of};
use super::frozen::counts::{METRIC, STAT_NOTE, intervals, runs};
use super::samples::Form;
use super::{json, lines, run};
use crate::recording::Saved;

#[test]
fn runs_have_their_counts_estimates_reasons_and_metrics() {
    for form in [Form::File, Form::Unfinished, Form::Pipe] {
        let outcome = run(&form.of(&runs(&[100, 300], form == Form::Pipe)), "stat report");
        let table = lines(&outcome.stderr);
        assert_eq!(outcome.code, form.status(), "{table:#?}");
        for start in [
            "Performance counter stats for './app' (2 runs):",
            "200 page-faults",
            "1000 cycles",
            "<not supported> branches",
            "1.500000000 seconds user",
            "0.250000000 seconds sys",
            "8192 KiB peak memory",
        ] {
            assert!(table.iter().any(|line| line.starts_with(start)), "{form:?}: no {start:?} in {table:#?}");
        }
        for part in ["( +- 50.00% )", "(50.00%)", "50.0 pairs fault_rate", "this CPU has no such event", "a caveat"] {
            assert!(table.iter().any(|line| line.contains(part)), "{form:?}: no {part:?} in {table:#?}");
        }
    }
}

#[test]
fn intervals_have_their_places_units_and_cgroups() {
    let outcome = run(&Form::File.of(&intervals()), "stat report -x,");
    let rows = outcome.stderr.lines().filter(|line| line.contains(",web,"));
    let rows = rows.map(|line| line.trim().split(',').take(6).collect::<Vec<_>>().join(" "));
    let expected = [
        "1.000000000 S0-D0-CLS4 1 100  cpu_atom/instructions/",
        "1.000000000 S0-D0-CLS6 1 5.00 MiB llc/occupancy/",
        "1.000000000 S0-D0-CLS6 1 300  cpu_atom/instructions/",
        "2.000000000 S0-D0-CLS4 1 100  cpu_atom/instructions/",
        "2.000000000 S0-D0-CLS6 1 4.00 MiB llc/occupancy/",
        "2.000000000 S0-D0-CLS6 1 300  cpu_atom/instructions/",
    ];
    assert_eq!(Vec::from_iter(rows), expected, "{outcome:?}");
}

#[test]
fn saved_runs_are_compared() {
    let saved = Form::File.of(&runs(&[100; 12], false));
    std::fs::write(saved.folder.path().join("new.data"), runs(&[125; 12], false).file()).unwrap();
    let comparison = json(&run(&saved, "compare --json --measure page-faults perf.data new.data"));
    let measures = comparison["comparisons"][0]["measures"].as_array().unwrap();
    let medians = |name| {
        let measure = measures.iter().find(|measure| measure["name"] == name).unwrap();
        ["before", "after"].map(|side| measure[side].as_f64().unwrap())
    };
    assert_eq!(["page-faults", "wall-time", "peak-memory"].map(medians), [[100.0, 125.0], [2e9; 2], [8_388_608.0; 2]]);
    assert_eq!(comparison["comparisons"][0]["result"], "higher");
}

#[test]
fn counts_are_still_written_so() {
    for frozen in [runs(&[100, 300], false), intervals()] {
        let (saved, copy) = (Form::File.of(&frozen), Saved::new());
        let mut file = StatFile::open(Recording::open(&saved.path).unwrap()).unwrap();
        let mut features = file.header().features.clone();
        features.tags = super::writer::tags(&[]);
        let mut header = StatWriter::header(file.setup(), features);
        let mut writer = Writer::file(std::fs::File::create(&copy.path).unwrap(), &header, None).unwrap();
        writer.make_recoverable(&header).unwrap();
        let mut writer = StatWriter::new(writer, file.setup(), file.settings()).unwrap();
        while let Some(round) = file.next_round().unwrap() {
            writer.write(&round).unwrap();
        }
        header.features.tags.extend(super::writer::LAST_TAGS);
        writer.into_writer().finish(&header).unwrap();
        super::writer::assert_same(&copy.bytes(), &frozen.file());
    }
}

#[test]
fn a_metric_is_still_stored_with_these_members() {
    let saved = Saved::new();
    run(&saved, "stat record -M page_faults_per_second -o perf.data true").success();
    let file = saved.bytes();
    let notes = records_of(&file)
        .into_iter()
        .filter(|(kind, body)| *kind == EVENT_UPDATE && number_at(body, 0, 8) == STAT_NOTE);
    let mut notes = notes
        .map(|(_, body)| serde_json::from_slice::<Value>(body[16..].split(|byte| *byte == 0).next().unwrap()).unwrap());
    let (stored, frozen) = (notes.find(|note| note["note"] == "metric").unwrap(), METRIC.parse::<Value>().unwrap());
    for (key, value) in frozen.as_object().unwrap() {
        let now = stored["metric"].get(key).unwrap_or_else(|| panic!("no {key} in {stored}"));
        assert!(
            now.is_null() || value.is_null() || std::mem::discriminant(now) == std::mem::discriminant(value),
            "{key}"
        );
    }
    assert_eq!(run(&saved, "env perf.data --get recorder.format").success(), "1\n");
}
