//! Finding the function of a cell, as the terminal view does.

use std::num::NonZeroUsize;

use tachy_analysis::Session;
use tachy_analysis::annotate::{Annotator, Function, Options, Warning};
use tachy_analysis::profile::{Cell, Key, Profile, Query};
use tachy_analysis::shape::{GroupBy, Shape};
use tachy_format::Recording;
use tachy_render::annotate::function_name;

use super::fixture::{Program, SUM};
use crate::support::recording::Builder;

#[test]
fn rows_and_calls_lead_to_their_functions() {
    let program =
        Program::build("sum.c", format!("{SUM}int start(void) {{ return main(0, 0) + 1; }}"), "-O1 -g -fno-inline");
    let mut builder = program.start(Builder::new());
    let (sum, start) = (program.instructions("sum"), program.instructions("start")[1]);
    sum.iter().for_each(|&address| _ = builder.sample(10, 10, &[address, start]));
    let saved = builder.thread(10, 11, "other").sample(10, 11, &[sum[0]]).file();
    let session = Session::new(Recording::open(&saved.path).unwrap(), Default::default(), NonZeroUsize::MIN);
    let query = Query { keys: vec![Key::Comm, Key::Address], children: true, inline: true, ..Query::default() };
    let (first, summary) = Profile::build(session, query.clone()).unwrap();
    let by_function = Query { keys: vec![Key::Symbol], ..query };
    let (profile, mut annotator) = (first.refine(by_function.clone()), Annotator::new(&summary, Options::default()));

    let cells = || profile.tables()[0].rows.iter().map(|&row| profile.cell(row, 0));
    let row = |name: &str| cells().find(|cell| function_name(cell) == name).expect(name);
    let found = |profile: &Profile, cell: &Cell| {
        let function = Function::find(profile, cell).unwrap();
        (function_name(&function.cell), function.total.get(0).samples as usize)
    };
    assert_eq!(found(&profile, row("sum")), ("sum".into(), sum.len() + 1));
    assert_eq!(found(&profile, row("weigh")), ("sum".into(), sum.len() + 1));
    let zoomed = first.refine(Query { only: vec![(Key::Comm, Cell::Text("other".into()))], ..by_function.clone() });
    assert_eq!(found(&zoomed, row("sum")), ("sum".into(), 1));
    let shape = Shape { group_by: Some(GroupBy::Library), ..Shape::default() };
    let grouped = first.refine(Query { shape, ..by_function });
    let way_in = Function::find(&grouped, grouped.cell(grouped.tables()[0].rows[0], 0)).unwrap();
    assert_eq!(function_name(&way_in.cell), "start");
    assert!(annotator.annotate(&grouped, &way_in).warnings.contains(&Warning::Collapsed));

    // `start` is only a caller, and `main` is in no stack.
    let mut cell = row("start").clone();
    for expected in [("main".into(), 0), ("sum".into(), sum.len() + 1)] {
        let annotation = annotator.annotate(&profile, &Function::find(&profile, &cell).unwrap());
        cell = annotation.instructions().find_map(|(_, instruction)| instruction.callee.clone()).unwrap();
        assert_eq!(found(&profile, &cell), expected);
    }
}
