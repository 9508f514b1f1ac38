//! The flame graph's keys.

use tachy_tui::Headless;

use super::fixture::{open, recording, shows, usual};

/// Each line's boxes, as their names and the columns that they start in.
fn boxes(view: &mut Headless) -> Vec<String> {
    let describe = |line: &String| {
        let starts = line.chars().enumerate().filter(|(_, letter)| *letter == '▏').map(|(column, _)| column);
        let names = line.split('▏').skip(1).map(|text| text.split(' ').next().unwrap_or_default());
        names.zip(starts).map(|(name, start)| format!("{name}@{start}")).collect::<Vec<_>>().join(" ")
    };
    view.lines().iter().filter(|line| line.contains('▏')).map(describe).collect()
}

#[test]
fn boxes_are_as_wide_as_their_shares_and_the_widest_come_first() {
    let mut view = open(&usual());
    let expected = ["all@0", "main@0 copy@64", "eval@0 parse@48 lock@64", "alloc@0 eval@32 alloc@48"];
    assert_eq!(boxes(view.press("g")), expected);
    assert_eq!(boxes(view.press("u"))[1], "alloc@0 eval@40 lock@56 parse@72");
    assert_eq!(boxes(view.press("u Tab")), ["all@0", "main@0", "copy@0"]);
}

#[test]
fn a_box_is_zoomed_into_and_out_of() {
    let mut view = open(&usual());
    assert_eq!(view.press("g Down Down Right").selection(), "▏parse");
    shows(&mut view, "20.00% (2 samples), 10.00% self");
    assert_eq!(boxes(view.press("Enter")), ["all@0", "main@0", "parse@0", "alloc@0"]);
    assert_eq!(view.press("Up Down").selection(), "▏parse");
    assert_eq!(boxes(view.press("Escape"))[1], "main@0 copy@64");
    assert_eq!(boxes(view.press(">")), ["all@0", "parse@0", "alloc@0"]);
}

#[test]
fn a_search_counts_each_sample_once_and_reaches_narrow_boxes() {
    let mut view = open(&usual());
    shows(view.press("g / eval Enter"), "found in 60.00%");
    shows(view.press("u"), "found in 60.00%");
    shows(view.press("/ nothing Enter"), "not found");

    let mut view = open(&recording(&[("main;eval", 499), ("main;parse;lock", 1)]));
    assert_eq!(boxes(view.press("g")).len(), 3);
    assert_eq!(view.press("/ lock Enter n").selection(), "▏lock");
    assert_eq!(view.press("Escape").selection(), "▏main");
}
