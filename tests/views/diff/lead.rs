//! What comes before the figures: configurations and events.

use tachy_format::AttrFlags;

use super::{pair, rows, sampled, text};
use crate::annotate::fixture::Program;
use crate::support::program::at;
use crate::support::recording::{Builder, event};

fn of_events(events: &[(&str, u64)]) -> Builder {
    let mut builder = sampled(Builder::with_events(events.iter().map(|(name, config)| event(name, *config))), &[]);
    for (index, (_, config)) in events.iter().enumerate() {
        builder.event = index;
        builder.sample(10, 10, &[at(if *config == 2 { "alloc" } else { "parse" })]);
    }
    builder
}

#[test]
fn configuration_comes_first() {
    let (mut old, mut new) = (of_events(&[("cpu-clock", 0)]), of_events(&[("cpu-clock", 0)]));
    assert!(text(&pair(&old, &new), "").starts_with("# Nothing differs that is known to change a measurement.\n"));
    for (builder, governor) in [(&mut old, "performance"), (&mut new, "powersave")] {
        builder.header.features.tags.extend([("cpu.governor", governor), ("run.id", governor)]);
    }
    let saved = pair(&old, &new);
    let expected = "\
# These differ, and can change a measurement:
#   cpu.governor
#     perf.data.old  performance
#     perf.data      powersave
#
# Data files:";
    assert!(text(&saved, "").starts_with(expected), "{}", text(&saved, ""));
    assert!(text(&saved, "--all").contains("#   run.id\n"));
    assert!(text(&saved, "--json").contains(r#""key":"cpu.governor""#));
}

#[test]
fn events_are_matched_in_any_order_and_the_others_named() {
    let old = of_events(&[("cpu-clock", 0), ("page-faults", 2), ("context-switches", 3)]);
    let saved = pair(&old, &of_events(&[("migrations", 4), ("faults", 2), ("task-clock", 1)]));
    assert_eq!(rows(&saved, ""), ["100.00% +0.00%~ parse", "", "100.00% +0.00%~ alloc"]);
    let text = text(&saved, "");
    for note in [
        "# 'cpu-clock' of perf.data.old and 'task-clock' of perf.data are compared, but their encodings differ",
        "# perf.data.old has samples of 'context-switches' and perf.data has none, so it is not compared.",
        "# perf.data has samples of 'migrations' and perf.data.old has none",
    ] {
        assert!(text.split("# Event").next().unwrap().contains(note), "{text}");
    }
    assert!(text.contains("event.cpu-clock.encoding") && !text.contains("event.faults"), "{text}");
    let nothing = pair(&old, &of_events(&[("migrations", 4)])).tachy("diff");
    assert!(nothing.code == Some(1) && nothing.stderr.ends_with("record them with the same -e\n"), "{nothing:?}");
    let wall = || of_events(&[("wall-clock", 0)]);
    assert_eq!([&old, &wall()].map(|other| pair(&wall(), other).tachy("diff").code), [Some(1), Some(0)]);
}

#[test]
fn one_name_with_two_definitions_is_said_to_be_so() {
    let mut user = event("cpu-clock", 0);
    user.attr.flags |= AttrFlags::EXCLUDE_KERNEL;
    let saved = pair(&of_events(&[("cpu-clock", 0)]), &sampled(Builder::with_events([user]), &[("parse", 1)]));
    assert!(text(&saved, "").contains("but their modes differ: all, and all but kernel."));
}

#[test]
fn a_program_under_another_name_gets_a_hint() {
    let mut program = Program::sum();
    let old = program.sampled(Builder::new(), &[("sum", 0, 1)]);
    std::fs::copy(&program.path, program.path.with_file_name("next")).unwrap();
    program.path.set_file_name("next");
    let saved = pair(&old, &program.sampled(Builder::new(), &[("sum", 0, 1)]));
    assert!(text(&saved, "").contains("# prog is only in perf.data.old and next only in perf.data; if they are one"));
    assert_eq!(rows(&saved, ""), ["100.00% +0.00%~ [.] sum"]);
}
