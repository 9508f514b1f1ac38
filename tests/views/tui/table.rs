//! The table's keys.

use tachy_tui::Ending;

use super::fixture::{builder, names, open, plain, recording, rows, shows, usual};
use crate::support::program::{self, rename, save};

#[test]
fn the_rows_are_those_of_the_text() {
    let saved = usual();
    let text = program::rows(&saved, "-g graph,100");
    let expected: Vec<String> =
        text.iter().filter(|row| row.contains("[k]")).take(6).map(|row| format!("+ {}", plain(row))).collect();
    assert_eq!(rows(&mut open(&saved)), expected);
    assert_eq!(expected[1], "+ 60.00% 20.00% app eval");
}

#[test]
fn without_a_terminal_it_prints_and_tui_is_refused() {
    let saved = usual();
    assert_eq!(saved.tachy("report").success(), saved.tachy("report --stdio").success());
    for command in ["report --tui", "annotate --tui"] {
        let refused = saved.tachy(command);
        assert!(refused.code == Some(1) && refused.stderr.contains("needs a terminal"), "{refused:?}");
    }
    assert_eq!(saved.tachy("report --tui -g folded").code, Some(129));
}

#[test]
fn a_row_opens_into_callees_and_callers() {
    let mut view = open(&usual());
    let opened = ["- 60.00% 20.00% app eval", "- calls", "40.00% alloc", "- called by", "40.00% main", "+ 20.00% eval"];
    assert_eq!(rows(view.press("Down +"))[1..7], opened);
    view.press("C Down e");
    let whole = ["- called by", "- 40.00% eval", "40.00% main", "- 10.00% parse", "10.00% main"];
    assert_eq!(rows(&mut view)[3..8], whole);
    assert_eq!(plain(&view.press("Down Down +").selection()), "+ 40.00% eval");
    assert_eq!(rows(view.press("c")).len(), 6);
    assert_eq!(plain(&view.press("E End").selection()), "20.00% main");
    assert_eq!(rows(view.press("C")).len(), 6);
}

#[test]
fn zooms_nest_and_come_off_in_turn() {
    let mut view = open(&usual());
    assert_eq!(rows(view.press("End Up Up t")), ["+ 20.00% 0.00% helper copy", "+ 20.00% 20.00% helper lock"]);
    shows(&mut view, "2 of 10 samples");
    assert_eq!(rows(view.press("F Z")), ["+ 100.00% 0.00% helper copy"]);
    shows(&mut view, "thread helper > function copy");
    assert_eq!(names(view.press("Escape")), "copy lock");
    assert_eq!(rows(view.press("Left")).len(), 6);
    assert_eq!(plain(&view.selection()), "+ 20.00% 0.00% helper copy");
    shows(view.press("k"), "file [kernel.kallsyms]");
    assert!(!view.press("d").lines().concat().contains("file ["));
}

#[test]
fn rows_are_searched_sorted_and_limited() {
    let mut view = open(&usual());
    assert_eq!(names(view.press("/ al")), "eval alloc");
    assert_eq!(names(view.press("l Enter")), "alloc");
    assert_eq!(names(view.press("/ x Escape")), "alloc");
    shows(view.press("/ AL Enter"), "No row matches");
    assert_eq!(names(view.press("/ Enter o 2")), "alloc eval lock parse main copy");
    assert_eq!(names(view.press("o 5 o 5")), "parse main lock eval copy alloc");
    assert_eq!(names(view.press("o 0 L 50 Enter")), "main eval alloc");
    shows(view.press("L 200 Enter"), "not a percentage");
    shows(view.press("K"), "No row matches");
}

#[test]
fn columns_come_and_go() {
    let mut view = open(&usual());
    assert_eq!(rows(view.press("A"))[0], "+ 50.00% app alloc");
    assert_eq!(rows(view.press("T"))[0], "+ 50.00% 10:app alloc");
    shows(view.press("t"), "thread 10:app");
    assert_eq!(rows(view.press("Right Right"))[0], "+ alloc");
}

#[test]
fn tab_changes_the_event_and_digits_sort_a_group() {
    let mut view = open(&usual());
    assert_eq!(names(view.press("Tab")), "main copy");
    shows(&mut view, "page-faults: 1 sample (event 2 of 2)");
    shows(view.press("BTab 1"), "Digits sort by the events of a group");

    let mut grouped = builder();
    grouped.header.features.groups.push(tachy_format::features::Group { name: "both".into(), leader: 0, members: 2 });
    let mut view = open(&save(&grouped));
    assert_eq!(rows(view.resize(120, 24).press("1"))[1], "+ 0.00% 100.00% 0.00% 100.00% app copy");
    shows(view.press("2"), "no event of that number");
}

#[test]
fn stacks_are_reshaped_by_keys() {
    let saved = recording(&[("main;parse;parse;alloc", 2), ("main;eval;copy", 1)]);
    rename(&saved, ["app::main", "app::io::read<A>", "app::io::read<B>", "std::new<A>", "std::new<B>", "lock"]);
    let mut view = open(&saved);
    assert_eq!(names(view.press("Down >")), "app::io::read<A> std::new<A>");
    assert_eq!(names(view.press("Escape N")), "app::main app::io::read std::new");
    assert_eq!(rows(view.press("R Home e"))[1..4], ["- calls", "- 100.00% app::io::read", "100.00% std::new"]);
    assert_eq!(names(view.press("C G")), "app std");
    assert_eq!(names(view.press("G")), "app app::io std");
    assert_eq!(rows(view.press("G G <")), ["+ 100.00% 100.00% app app::main"]);
}

#[test]
fn keys_that_do_nothing_say_so_and_escape_asks_before_quitting() {
    let mut view = open(&usual());
    for (key, answer) in [("r", "no scripts"), ("s", "-i"), ("S", "--cpu"), ("M", "mem record"), ("y", "? lists")] {
        shows(view.press(key), answer);
    }
    shows(view.press("Enter"), "Zoom into thread app");
    shows(view.press("Escape Escape"), "Quit?");
    assert_eq!(view.press("n ? q").ending, None);
    assert_eq!(view.press("Escape y").ending, Some(Ending::Quit));
}

#[test]
fn no_size_or_name_breaks_a_view() {
    let saved = usual();
    rename(
        &saved,
        [
            "\x1b[2J",
            "</script>;'\"",
            "関数の名前がとても長い::e\u{301}\u{202e}x",
            &"long::".repeat(500),
            "é",
            "\u{200b}",
        ],
    );
    let mut view = open(&saved);
    shows(&mut view, "\\x1b[2J");
    shows(&mut view, "</script>;'\"");
    for (width, height) in [(0, 0), (1, 1), (2, 7), (9, 3), (41, 6), (200, 9)] {
        view.resize(width, height).press("E NPage End PPage Enter Down q Right Right Right Right Right Left C Home");
        view.press("g End Right Enter / 名 Enter n Escape Escape g ? End q w q");
        assert!(!view.lines().concat().contains(['\x1b', '\u{202e}']));
        view.press("/ Enter");
        assert_eq!(view.ending, None);
    }
}

#[test]
fn a_deep_stack_is_walked_to_its_end() {
    let mut view = open(&recording(&[(&format!("main;{}alloc", "eval;parse;".repeat(2000)), 1)]));
    assert_eq!(plain(&view.press("/ main Enter e End").selection()), "100.00% alloc");
    shows(view.press("g End"), "depth 4002");
}

#[test]
fn a_hierarchy_opens_level_by_level() {
    let (feed, browser) = tachy_tui::browser(tachy_tui::Settings { hides_headings: true, ..Default::default() });
    feed.show(super::fixture::snapshot_of(&usual(), Some(vec![1, 2, 3])));
    let mut view = tachy_tui::Headless::new(browser, 80, 24);
    let mut after = |keys| {
        view.press(keys);
        view.lines()
            .iter()
            .filter(|line| line.contains('%'))
            .map(|line| super::fixture::plain(line))
            .collect::<Vec<_>>()
    };
    assert_eq!(after("+"), ["- N/A 80.00% app", "+ 80.00%", "+ N/A 20.00% helper"]);
    assert_eq!(after("E")[2..5], ["50.00% alloc", "20.00% eval", "10.00% parse"]);
}
