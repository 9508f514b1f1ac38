//! A small recording with known shares, and a browser of it that needs no terminal.

use std::num::NonZeroUsize;

use tachy_analysis::Session;
use tachy_analysis::profile::{FrameKey, MeasureKind, Profile, Query, SortBy};
use tachy_format::Recording;
use tachy_render::report::{Field, Hierarchy, Layout, TreeLayout};
use tachy_tui::{Feed, Headless, Settings, Snapshot, browser, gathering};

use crate::support::program::{save, stack, start};
use crate::support::recording::{Builder, Saved, event};

/// Ten samples of `cpu-clock`, two of them in the thread `helper`, and one of `page-faults`.
pub fn builder() -> Builder {
    let mut builder = start(Builder::with_events([event("cpu-clock", 0), event("page-faults", 2)]));
    builder.thread(10, 11, "helper");
    add(&mut builder, 10, &[("main;eval;alloc", 4), ("main;eval;eval", 2), ("main;parse;alloc", 1), ("main;parse", 1)]);
    add(&mut builder, 11, &[("copy;lock", 2)]);
    builder.event = 1;
    add(&mut builder, 10, &[("main;copy", 1)]);
    builder
}

pub fn usual() -> Saved {
    save(&builder())
}

pub fn add(builder: &mut Builder, thread: i32, stacks: &[(&str, usize)]) {
    for (path, count) in stacks {
        (0..*count).for_each(|_| _ = builder.sample(10, thread, &stack(path)));
    }
}

pub fn recording(stacks: &[(&str, usize)]) -> Saved {
    let mut builder = start(Builder::new());
    add(&mut builder, 10, stacks);
    save(&builder)
}

/// What `report` shows by default.
pub fn snapshot(saved: &Saved) -> Snapshot {
    snapshot_of(saved, None)
}

/// The same, or with these levels what `report -H` shows.
pub fn snapshot_of(saved: &Saved, levels: Option<Vec<usize>>) -> Snapshot {
    let symbols =
        tachy_symbols::Settings { kallsyms: Some(saved.folder.path().join("kallsyms")), ..Default::default() };
    let session = Session::new(Recording::open(&saved.path).unwrap(), symbols, NonZeroUsize::MIN);
    let query = Query { children: levels.is_none(), trees: Some(FrameKey::Function), ..Query::default() };
    let (gathered, _) = Profile::build(session, gathering(&query)).unwrap();
    let fields = ["overhead_children", "overhead", "comm", "dso", "symbol"].map(|name| Field::named(name).unwrap());
    let hierarchy = levels.map(|levels| Hierarchy { levels, order: vec![SortBy::Measure(MeasureKind::Own)] });
    let layout = Layout { fields: fields.into(), trees: Some(TreeLayout::default()), hierarchy, ..Layout::default() };
    Snapshot::new(gathered.refine(query), [MeasureKind::Total, MeasureKind::Own].map(SortBy::Measure).into(), layout)
}

pub fn open_with(saved: &Saved, settings: Settings) -> (Feed, Headless) {
    let (feed, browser) = browser(settings);
    feed.show(snapshot(saved));
    (feed, Headless::new(browser, 80, 24))
}

pub fn open(saved: &Saved) -> Headless {
    open_with(saved, Settings::default()).1
}

/// With runs of spaces made single, and without what every row has.
pub fn plain(line: &str) -> String {
    line.split_whitespace().filter(|word| !["[kernel.kallsyms]", "[k]"].contains(word)).collect::<Vec<_>>().join(" ")
}

/// The lines between the headings and the keys.
pub fn rows(view: &mut Headless) -> Vec<String> {
    let mut lines = view.lines();
    lines.pop();
    let rows = lines.iter().skip_while(|line| !line.contains("Symbol")).skip(1);
    rows.filter(|line| !line.is_empty()).map(|line| plain(line)).collect()
}

/// The last word of each row.
pub fn names(view: &mut Headless) -> String {
    rows(view).iter().filter_map(|row| row.rsplit(' ').next()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn shows(view: &mut Headless, text: &str) {
    let screen = view.lines().join("\n");
    assert!(screen.contains(text), "no `{text}` in\n{screen}");
}
