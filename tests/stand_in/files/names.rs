//! Names that a recording chose stay text in every output.

use std::fs;

use super::attempt;
use crate::support::link::Linked;
use crate::support::recording::{Builder, event};

/// Escapes for a terminal in both their forms, a change of direction, markup, and separators.
const NASTY: &str = "\x1b[2J\u{9b}2J\x07\u{202e}</script><evil a=\"'&;,";

fn home() -> Linked {
    let lines = format!("{NASTY}\rforged\nforged");
    let (home, mut builder) = (Linked::tachy(), Builder::with_events([event(&format!("event{lines}"), 0)]));
    let features = &mut builder.header.features;
    for text in [&mut features.hostname, &mut features.os_release, &mut features.cpu_description] {
        *text = Some(lines.clone());
    }
    features.tags.set("tag.note", &lines);
    builder.thread(1, 1, &lines).mapping(1, &format!("/absent/{lines}"), 0x1000..0x2000, 0);
    builder.mapping(1, "//anon", 0x9000..0xa000, 0).sample(1, 1, &[0x9000, 0x1010]).sample(1, 1, &[0x1000, 0x9010]);
    fs::write(home.path("perf.data"), builder.file().bytes()).unwrap();
    home.sh("mkdir tmp; cp perf.data perf.data.old");
    fs::write(home.path("tmp/perf-1.map"), format!("9000 100 function{NASTY}\n")).unwrap();
    home
}

#[test]
fn no_output_passes_on_a_control_character_or_a_line_break() {
    let home = home();
    let with_symbols = "report --stdio --header;report -t ,;report --json;report -T -s pid,srcline;report -D;report --mmaps;\
        script --header --show-mmap-events --show-task-events;diff;diff -t ,;diff --json;annotate --stdio;\
        export --format folded;export --format svg;export --format speedscope;data convert --to-json -;report --html -";
    let others = "evlist -v;env perf.data;env --json perf.data;explain -i perf.data;\
        buildid-list -H;archive;inject -v -b -o copy;compare perf.data perf.data.old;script --per-event-dump";
    let commands = with_symbols.split(';').map(|it| format!("{it} --symfs .")).chain(others.split(';').map(Into::into));
    for command in commands {
        let outcome = attempt(&home, &format!("perf {command}"));
        let text = outcome.stdout + &outcome.stderr;
        assert!(matches!(outcome.code, Some(0 | 1 | 3)) && text.contains("2J"), "{command}: {text}");
        let unsafe_part =
            ["\x1b", "\u{9b}", "\x07", "\u{202e}", "\r", "\nforged"].into_iter().find(|it| text.contains(it));
        assert_eq!(unsafe_part, None, "{command}: {text:?}");
    }
}

#[test]
fn no_name_adds_an_element_a_frame_or_a_column() {
    let home = home();
    for command in ["report --html -", "diff --html -", "export --format svg"] {
        assert!(!home.sh(&format!("perf {command} --symfs .")).contains("<evil"), "{command}");
    }
    let count = |command: &str, separator: char| {
        let text = home.sh(&format!("perf {command} --symfs ."));
        Vec::from_iter(text.lines().filter(|line| !line.is_empty()).map(|line| line.split(separator).count()))
    };
    assert_eq!(count("export --format folded", ';'), [3, 3]);
    assert_eq!(count("report -q -t , --no-children -g none -s comm,dso,sym", ','), [4, 4]);
}

#[test]
fn a_suggested_command_has_its_file_name_quoted() {
    let home = Linked::tachy();
    let advice = attempt(&home, "perf compare 'a;b.data' c.data").stderr;
    assert!(advice.contains("-o 'a;b.data' COMMAND"), "{advice}");
}
