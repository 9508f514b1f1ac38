//! What a page asks of a recording. Each query takes a pass, since lines for every frame would cost far more.

use tachy_analysis::Filter;
use tachy_analysis::profile::{Detail, FrameKey, Grouping, Key, Query};
use tachy_analysis::shape::Shape;
use tachy_analysis::sharing::KEYS;
use tachy_format::Header;
use tachy_render::sharing::is_estimate;

/// Each sample's thread, time and stack, with the filters and the shape of `asked`.
pub fn stacks(asked: Query) -> Query {
    let Filter { dsos, symbols, symbol_part, .. } = &asked.filter;
    Query {
        keys: vec![Key::Process, Key::Thread],
        // This is what lets a caller be asked for by name.
        children: !dsos.is_empty() || !symbols.is_empty() || symbol_part.is_some(),
        trees: Some(FrameKey::Function),
        moments: true,
        grouping: Grouping::Apart,
        shape: Shape { unnamed_by_file: true, ..asked.shape },
        ..asked
    }
}

/// The source line of each sample that [`stacks`] may have.
pub fn lines(stacks: &Query) -> Query {
    Query {
        keys: vec![Key::Thread],
        filter: Filter { dsos: Vec::new(), symbols: Vec::new(), symbol_part: None, ..stacks.filter.clone() },
        children: false,
        trees: Some(FrameKey::SourceLine),
        max_stack: 0,
        inline: false,
        full_dso_paths: true,
        full_source_paths: true,
        shape: Shape { short_names: stacks.shape.short_names, unnamed_by_file: true, ..Shape::default() },
        ..stacks.clone()
    }
}

/// The accesses to memory, as `c2c report` asks for them.
pub fn accesses(stacks: &Query, header: &Header) -> Query {
    Query {
        keys: KEYS.into(),
        filter: stacks.filter.clone(),
        trees: crate::about::has_stacks(header).then_some(FrameKey::Function),
        accesses: Some(if is_estimate(header) { Detail::Timed } else { Detail::Timeless }),
        own_code: true,
        shape: Shape { unnamed_by_file: false, ..stacks.shape.clone() },
        hide_unresolved: stacks.hide_unresolved,
        full_dso_paths: stacks.full_dso_paths,
        full_source_paths: stacks.full_source_paths,
        ..Query::default()
    }
}
