//! From flags and a recording's header to a query and a layout. The defaults depend on what was recorded.

use anyhow::{Result, ensure};
use tachy_analysis::Session;
use tachy_analysis::profile::{Direction, Key, MeasureKind, Query, SortBy};
use tachy_format::{Attr, Header, Operation, SampleType};
use tachy_render::report::{Field, FieldKind, Layout, TreeLayout};

use super::call_graph::CallGraph;
use super::options::{FieldList, Options};
use crate::input::FilterOptions;

/// The percentage under which a branch of a call tree is left out.
const DEFAULT_THRESHOLD: f64 = 0.5;

pub(crate) struct Plan {
    pub query: Query,
    pub order: Vec<SortBy>,
    /// The fields that tell rows apart.
    pub keys: Vec<Field>,
    pub layout: Layout,
    /// Columns that a filter leaves only one value for, which go above the table instead.
    pub fixed: Vec<(&'static str, String)>,
}

/// What the recording has to work with.
struct Recorded {
    chains: bool,
    addresses: bool,
    branches: bool,
    /// Branch stacks are what it is about, rather than a way to get call stacks.
    mainly_branches: bool,
    only_tracepoints: bool,
}

impl Recorded {
    fn new(header: &Header) -> Self {
        let attrs = || header.events().iter().map(|event| &event.attr);
        let has = |field| attrs().any(|attr| attr.sample_type.contains(field));
        let branches = has(SampleType::BRANCH_STACK);
        let for_stacks = has(SampleType::STACK_USER) || attrs().any(Attr::has_branch_call_stack);
        Self {
            chains: has(SampleType::CALLCHAIN),
            addresses: has(SampleType::ADDR) || has(SampleType::DATA_SRC),
            branches,
            mainly_branches: branches && header.features.branch_stack && !for_stacks,
            only_tracepoints: attrs().any(|attr| attr.kind == Attr::TRACEPOINT)
                && attrs().all(|attr| attr.kind == Attr::TRACEPOINT),
        }
    }
}

fn named(names: &str) -> impl Iterator<Item = Field> {
    names.split(',').filter_map(|name| Field::named(name).ok())
}

/// Each field once, where it first comes.
fn distinct(fields: impl IntoIterator<Item = Field>) -> Vec<Field> {
    let mut kept = Vec::new();
    for field in fields {
        if !kept.contains(&field) {
            kept.push(field);
        }
    }
    kept
}

impl Plan {
    pub fn new(options: &Options, filter: &FilterOptions, session: &Session) -> Result<Self> {
        Self::with_keys("comm,dso,symbol", options, filter, session)
    }

    /// As in perf, threads are not told apart.
    pub fn for_top(options: &Options, filter: &FilterOptions, session: &Session) -> Result<Self> {
        ensure!(!options.is_about_memory(), "top does not sample memory; use `tachy mem record`");
        Self::with_keys("dso,symbol", options, filter, session)
    }

    fn with_keys(usual: &'static str, options: &Options, filter: &FilterOptions, session: &Session) -> Result<Self> {
        let recorded = Recorded::new(session.header());
        let memory = accesses_counted(options, &recorded)?;
        let branches = memory.is_none() && uses_branches(options, &recorded)?;
        let children = options.children.unwrap_or(memory.is_none()) && recorded.chains && !branches;
        ensure!(
            !branches || !options.shape.restructures(),
            "--focus, --collapse, --fold-recursion and --group-by are about stacks, not branches; add --no-branch-stack"
        );
        let graph = call_graph(options, &recorded, branches)?;

        let (sort, mut columns) =
            sort_and_columns(options, default_keys(usual, &recorded, branches, memory.is_some()), children);
        let keys: Vec<Field> = sort.iter().filter(|field| field.key().is_some()).copied().collect();
        let mut query = Query {
            keys: Vec::new(),
            filter: filter.for_recording(session.header())?,
            // Without their column, callers would be rows of zeros.
            children: children && columns.iter().any(|field| field.kind == FieldKind::Percent(MeasureKind::Total)),
            trees: graph.style.map(|_| graph.frames),
            branches,
            inline: options.inline.unwrap_or_else(|| session.has_stack_copies()),
            max_stack: options.max_stack.unwrap_or(usize::MAX),
            hide_unresolved: options.hide_unresolved,
            raw_trace: options.raw_trace,
            full_dso_paths: options.verbose,
            full_source_paths: options.full_source_paths,
            grouping: options.grouping,
            memory,
            shape: options.shape.clone(),
            ..Query::default()
        };
        query.time_quantum = options.time_quantum.unwrap_or(query.time_quantum);
        let order = sort.iter().map(|field| step(field, &mut query.keys)).collect();
        let fixed = take_fixed_columns(&mut columns, &query, options);

        let towards_callees =
            options.inverted || (options.children.unwrap_or(memory.is_none()) && graph.direction.is_none());
        let direction = if towards_callees { Direction::Down } else { graph.direction.unwrap_or(Direction::Up) };
        let trees = graph.style.map(|style| TreeLayout {
            style,
            direction,
            threshold: graph.threshold.or(options.percent_limit).unwrap_or(DEFAULT_THRESHOLD),
            limit: graph.limit,
            value: graph.value,
            skip_own_frame: options.fields.is_none() && query.keys.first() == Some(&Key::Symbol),
        });
        let layout = Layout {
            fields: columns,
            separator: options.separator.clone(),
            percent_limit: options.percent_limit.unwrap_or(0.0),
            relative: options.relative,
            nanoseconds: options.nanoseconds,
            quiet: options.quiet,
            time_slices: filter.time.clone(),
            trees,
            threads: session.threads(),
        };
        Ok(Self { query, order, keys, layout, fixed })
    }
}

/// The kinds of access that count, if the report is about memory.
fn accesses_counted(options: &Options, recorded: &Recorded) -> Result<Option<Operation>> {
    let memory = options.is_about_memory().then(|| options.memory.unwrap_or_default());
    let has_branches = options.branches == Some(true) || options.asked().any(Field::needs_branches);
    ensure!(
        memory.is_none() || recorded.addresses,
        "the recording has no data addresses; record with `tachy mem record`"
    );
    ensure!(memory.is_none() || !has_branches, "a report is of accesses to memory or of branches; ask for one of them");
    Ok(memory)
}

fn uses_branches(options: &Options, recorded: &Recorded) -> Result<bool> {
    let branch_key = options.asked().find(|field| field.needs_branches()).map(|field| field.name);
    let branches = options.branches.unwrap_or(recorded.mainly_branches || branch_key.is_some());
    let flag = branch_key.map_or("-b".into(), |key| format!("the key `{key}`"));
    ensure!(!branches || recorded.branches, "{flag} needs branch stacks, and the recording has none; record with -b");
    ensure!(branches || branch_key.is_none(), "{flag} is about branches; leave out --no-branch-stack");
    Ok(branches)
}

fn call_graph(options: &Options, recorded: &Recorded, branches: bool) -> Result<CallGraph> {
    let Some(graph) = options.call_graph else {
        let default = CallGraph::default();
        return Ok(CallGraph { style: default.style.filter(|_| recorded.chains && !branches), ..default });
    };
    ensure!(
        graph.style.is_none() || recorded.chains,
        "-g needs call stacks, and the recording has none; record with -g"
    );
    ensure!(
        graph.style.is_none() || !branches,
        "-g shows the stacks of samples, not of branches; add --no-branch-stack"
    );
    Ok(graph)
}

fn default_keys(usual: &'static str, recorded: &Recorded, branches: bool, memory: bool) -> &'static str {
    match () {
        _ if memory => {
            "local_weight,mem,symbol,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,local_ins_lat,local_p_stage_cyc"
        }
        _ if branches => "comm,dso_from,symbol_from,symbol_to,cycles",
        _ if recorded.only_tracepoints => "trace",
        _ => usual,
    }
}

/// The order of rows and the columns. Each gets what only the other names.
fn sort_and_columns(options: &Options, default_keys: &'static str, children: bool) -> (Vec<Field>, Vec<Field>) {
    let replaces = |list: &Option<FieldList>| list.as_ref().is_some_and(|list| !list.adds);
    let given = |list: &Option<FieldList>| list.as_ref().map(|list| list.fields.clone()).unwrap_or_default();
    let when = |wanted: bool, names| named(names).filter(move |_| wanted);
    let (own_columns, sort_given) = (replaces(&options.fields), given(&options.sort));

    let overheads = || when(children && !own_columns, "overhead_children").chain(when(!own_columns, "overhead"));
    let wants_default_keys = !replaces(&options.sort) && (!own_columns || options.sort.is_some());
    let sort: Vec<Field> = overheads()
        .filter(|field| !sort_given.contains(field))
        .chain(when(wants_default_keys, default_keys))
        .chain(sort_given.clone())
        .collect();
    let extras = when(options.modes, "overhead_sys,overhead_us")
        .chain(when(options.samples, "sample"))
        .chain(when(options.period, "period"));
    let columns = match own_columns {
        true => distinct(given(&options.fields).into_iter().chain(extras).chain(sort.clone())),
        false => distinct(overheads().chain(extras).chain(given(&options.fields)).chain(sort.clone())),
    };
    (distinct(sort.into_iter().chain(columns.clone())), columns)
}

fn step(field: &Field, keys: &mut Vec<Key>) -> SortBy {
    match field.kind {
        FieldKind::Percent(kind) | FieldKind::Count(kind) => SortBy::Measure(kind),
        FieldKind::Key(key) => SortBy::Key(keys.iter().position(|known| *known == key).unwrap_or_else(|| {
            keys.push(key);
            keys.len() - 1
        })),
    }
}

fn take_fixed_columns(columns: &mut Vec<Field>, query: &Query, options: &Options) -> Vec<(&'static str, String)> {
    let only_value = |field: &Field| match (
        field.name,
        &query.filter.comms[..],
        &query.filter.dsos[..],
        &query.filter.symbols[..],
    ) {
        ("comm", [only], ..) => Some(only.clone()),
        ("dso", _, [only], _) | ("symbol", .., [only]) if !query.branches => Some(only.clone()),
        _ => None,
    };
    let mut fixed: Vec<_> = columns.iter().filter_map(|field| Some((field.name, only_value(field)?))).collect();
    if fixed.len() == columns.iter().filter(|field| field.key().is_some()).count() || options.fields.is_some() {
        fixed.clear();
    }
    columns.retain(|field| fixed.iter().all(|(name, _)| *name != field.name));
    fixed
}
