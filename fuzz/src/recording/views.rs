//! A recording through the pipeline, and on to text.

use std::fs::File;
use std::io::sink;
use std::num::NonZeroUsize;

use tachy_analysis::memory::Overview;
use tachy_analysis::profile::{Detail, FrameKey, Grouping, Key, Profile, Query};
use tachy_analysis::sharing::{self, Count, Question, Sharing};
use tachy_analysis::task_tree::TaskTree;
use tachy_analysis::{Session, Summary, repair, repaired_header};
use tachy_format::{Operation, Recording, Writer};
use tachy_render::report::{self, Field, Layout, TreeLayout};
use tachy_render::script::{Options, Script, Shown};
use tachy_render::{dump, inspect, memory};

use super::super::{Scratch, Target, isolated};
use super::seeds;

/// A recording, then a byte that chooses what is done with it.
pub const ANALYSIS: Target = Target {
    name: "analysis",
    run: |bytes| {
        let Some((view, bytes)) = bytes.split_last() else { return false };
        let summary = VIEWS[usize::from(*view) % VIEWS.len()](&Scratch::with(bytes));
        summary.is_some_and(|summary| {
            _ = (summary.trust().lines(), summary.symbol_shortfalls(), summary.record_shortfalls());
            !summary.is_incomplete()
        })
    },
    seeds: || {
        let with_views = |bytes: Vec<u8>| (0..VIEWS.len() as u8).map(move |view| [&bytes[..], &[view]].concat());
        seeds::programs().into_iter().flat_map(with_views).collect()
    },
};

const VIEWS: [fn(&Scratch) -> Option<Summary>; 12] = [
    |file| {
        let query = Query { children: true, trees: Some(FrameKey::Function), inline: true, ..Query::default() };
        table(file, "overhead_children overhead comm dso symbol", query)
    },
    |file| {
        let query = Query { grouping: Grouping::Together, averages: true, ..Query::default() };
        table(file, "overhead_sys period weight1 tid cpu socket time trace symoff srcline cgroup dso_size", query)
    },
    |file| {
        table(file, "overhead symbol_from symbol_to mispredict cycles", Query { branches: true, ..Query::default() })
    },
    |file| {
        let query = Query { memory: Some(Operation::empty()), ..Query::default() };
        table(file, "overhead weight mem snoop tlb symbol_daddr dso_daddr dcacheline data_page data_node", query)
    },
    |file| {
        let (profile, summary) = accesses(file, &[Key::SourceLine, Key::Symbol], Detail::Timeless)?;
        for overview in Overview::all(&profile, Operation::empty(), 10) {
            memory::overview_text(&profile, &overview, memory::Limits { rows: 10, percent: 0.0, width: 100 });
        }
        Some(summary)
    },
    |file| {
        let (profile, summary) = accesses(file, &sharing::KEYS, Detail::Timed)?;
        let question = Question { line_size: 64, rank: &[Count::Records], wants_all: true, apart: Default::default() };
        Sharing::new(&profile, question);
        Some(summary)
    },
    |file| script(file, ""),
    |file| script(file, "+misc,+addr,+data_src,+weight,+iregs,+uregs,+brstacksym,+phys_addr,+data_page_size,+srcline"),
    |file| Some(dump::write_dump(session(file)?, nowhere()).unwrap()),
    |file| {
        let session = session(file)?;
        let events = session.events().clone();
        let (tree, summary) = TaskTree::build(session).unwrap();
        inspect::write_stats(&mut sink(), &events, &summary.tally, true).unwrap();
        inspect::write_tasks(&mut sink(), &tree, true).unwrap();
        Some(summary)
    },
    |file| {
        let session = session(file)?;
        let events = session.events().clone();
        let (all, summary) = tachy_analysis::blocks::blocks(session, &Default::default()).unwrap();
        all.iter().for_each(|blocks| report::write_blocks(&mut sink(), &events, blocks, 0.0, false).unwrap());
        Some(summary)
    },
    repaired,
];

fn session(file: &Scratch) -> Option<Session> {
    Some(Session::new(Recording::from_file(file.reopen()).ok()?, isolated(), NonZeroUsize::MIN))
}

fn nowhere() -> File {
    File::options().write(true).open("/dev/null").unwrap()
}

fn table(file: &Scratch, names: &str, query: Query) -> Option<Summary> {
    let fields = Vec::from_iter(names.split(' ').map(|name| Field::named(name).unwrap()));
    let query = Query { keys: fields.iter().filter_map(Field::key).collect(), ..query };
    let layout = Layout { fields, trees: query.trees.map(|_| TreeLayout::default()), ..Layout::default() };
    let (profile, summary) = Profile::build(session(file)?, query).unwrap();
    _ = (profile.shortfalls(&summary), profile.trust(&summary).lines());
    report::write_text(&mut sink(), &profile, &summary.tally, &layout).unwrap();
    Some(summary)
}

fn accesses(file: &Scratch, keys: &[Key], detail: Detail) -> Option<(Profile, Summary)> {
    let query = Query { keys: keys.into(), accesses: Some(detail), own_code: true, ..Query::default() };
    Some(Profile::build(session(file)?, query).unwrap())
}

/// With the extra fields, if the recording has them.
fn script(file: &Scratch, extra: &str) -> Option<Summary> {
    let mut options = Options { shown: Shown::all() - Shown::ROUNDS, ..Options::default() };
    let plain = options.clone();
    if !extra.is_empty() {
        options.fields.apply(extra).unwrap();
    }
    let script = Script::new(session(file)?, options).ok().or_else(|| Script::new(session(file)?, plain).ok())?;
    Some(script.write(nowhere(), Vec::new()).unwrap().summary)
}

/// Whatever is repaired is whole, and has the samples that it is said to have.
fn repaired(file: &Scratch) -> Option<Summary> {
    let (session, copy) =
        (Session::new(Recording::salvage(&file.path()).ok()?, isolated(), NonZeroUsize::MIN), Scratch::with(&[]));
    let writer = Writer::file(copy.reopen(), &repaired_header(session.header()), None).ok()?;
    let repaired = repair(session, writer).ok()?;
    let found = super::common::read_path(&copy.path()).unwrap();
    // A later version's notes are copied for it to read.
    let is_damaged = found.damage.iter().any(|damage| damage.is_loss() && *damage != tachy_format::Damage::LaterNotes);
    assert_eq!((found.samples().count() as u64, is_damaged), (repaired.samples, false));
    Some(repaired.summary)
}
