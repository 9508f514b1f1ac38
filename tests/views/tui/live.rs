//! A browser that is fed again and again.

use tachy_tui::{Ending, Request, Settings};

use super::fixture::{names, open_with, plain, recording, rows, shows, snapshot};

const BEFORE: &[(&str, usize)] = &[("main;eval;alloc", 3), ("main;parse;copy", 1)];
const AFTER: &[(&str, usize)] = &[("main;eval;alloc", 1), ("main;parse;copy", 3), ("main;parse;lock", 4)];

fn live() -> Settings {
    Settings { is_live: true, ..Settings::default() }
}

#[test]
fn the_selection_open_rows_search_and_zoom_outlast_an_update() {
    let (feed, mut view) = open_with(&recording(BEFORE), live());
    assert_eq!(plain(&view.press("t / a Enter End + Down Down").selection()), "25.00% copy");
    feed.show(snapshot(&recording(AFTER)));
    assert_eq!(plain(&view.selection()), "37.50% copy");
    assert_eq!(rows(&mut view)[1..4], ["- 87.50% 0.00% app parse", "- calls", "50.00% lock"]);
    shows(&mut view, "thread app > search `a`");
}

#[test]
fn the_flame_graph_keeps_its_stack() {
    let (feed, mut view) = open_with(&recording(BEFORE), live());
    view.press("g Down Down Enter Down");
    feed.show(snapshot(&recording(AFTER)));
    assert_eq!(view.selection(), "▏alloc");
    shows(&mut view, "12.50% (1 sample)");
    assert!(!view.lines().concat().contains("parse"));
}

#[test]
fn requests_reach_the_feed_and_a_frozen_view_stays() {
    let (feed, mut view) = open_with(&recording(BEFORE), live());
    shows(view.press("z f"), "frozen");
    feed.show(snapshot(&recording(AFTER)));
    assert_eq!(names(&mut view), "main eval alloc parse copy");
    view.press("f");
    let requests: Vec<_> = feed.requests.try_iter().collect();
    assert_eq!(requests, [Request::Zero(true), Request::Freeze(true), Request::Freeze(false)]);
    drop(feed);
    view.lines();
    assert_eq!(view.ending, Some(Ending::Closed));
}
