//! From flags and a recording's header to a query and a layout. The defaults depend on what was recorded.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use regex_lite::Regex;
use tachy_analysis::Session;
use tachy_analysis::profile::{Callers, Direction, FrameKey, Grouping, Key, MeasureKind, Query, SortBy};
use tachy_format::{Attr, Header, Operation, SampleType};
use tachy_render::report::{Field, FieldKind, Hierarchy, Layout, TreeLayout, TreeStyle, TreeValue};

use super::columns::{Columns, take_fixed_columns};
use super::keys::KeyList;
use super::options::Options;
use crate::input::FilterOptions;

/// perf's, which finds system calls and page faults in old kernels.
const DEFAULT_PARENT: &str = "^sys_|^do_page_fault";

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
        let (history, defaults) = (uses_history(options, &recorded)?, &options.defaults);
        let branches = memory.is_none() && !history && uses_branches(options, &recorded)?;
        ensure!(
            !branches || !options.shape.restructures(),
            "--focus, --collapse, --fold-recursion and --group-by are about stacks, not branches; add --no-branch-stack"
        );
        let wants_children = options.children.unwrap_or(defaults.children.unwrap_or(true) && memory.is_none())
            && !(options.hierarchy || history)
            // It is a fact about the sample's own mapping, not about its callers'.
            && options.asked().all(|field| field.key() != Some(Key::DsoSize));
        let children = wants_children && recorded.chains && !branches;
        let style = tree_style(options, recorded.chains || history, branches)?;
        let (graph, configured) = (options.call_graph.unwrap_or_default(), defaults.call_graph);
        let direction = (options.inverted.then_some(Direction::Down).or(graph.direction))
            .or(configured.direction.filter(|_| !history))
            .unwrap_or(if wants_children { Direction::Down } else { Direction::Up });
        let frames = graph.frames.or(history.then_some(FrameKey::Address)).or(configured.frames);

        let usual = default_keys(usual, options, &recorded, (branches, memory.is_some()))?;
        let mut columns = Columns::new(options, &usual, children, session.events())?;
        let shows = |is_it: fn(FieldKind) -> bool| columns.shown.iter().any(|field| is_it(field.kind));
        let mut query = Query {
            keys: Vec::new(),
            filter: filter.for_recording(session.header())?,
            // Without their column, callers would be rows of zeros.
            children: children && shows(|kind| kind == FieldKind::Percent(MeasureKind::Total)),
            trees: style.map(|_| frames.unwrap_or(FrameKey::Function)),
            branches,
            branch_history: history,
            inline: options.inline.unwrap_or_else(|| session.has_stack_copies()),
            max_stack: options.max_stack.unwrap_or(usize::MAX),
            hide_unresolved: options.hide_unresolved,
            raw_trace: options.raw_trace,
            trace_fields: columns.trace_fields.clone(),
            averages: shows(|kind| matches!(kind, FieldKind::Average(_))),
            full_dso_paths: options.verbose,
            full_source_paths: options.full_source_paths,
            grouping: options.grouping.unwrap_or(defaults.grouping),
            ordering_member: options.ordering_member,
            keeps_empty: options.keeps_empty(),
            memory,
            shape: options.shape.clone(),
            ..Query::default()
        };
        query.time_quantum = options.time_quantum.unwrap_or(query.time_quantum);
        let order = columns.order(&mut query.keys);
        query.callers = callers(options, &query, recorded.chains || history, direction)?;
        check_group(&query, session.header())?;

        let percent_limit = options.percent_limit.or(defaults.percent_limit);
        let threshold = graph.threshold.or(options.percent_limit).or(configured.threshold).or(percent_limit);
        let trees = style.map(|style| TreeLayout {
            style,
            direction,
            threshold: threshold.unwrap_or(TreeLayout::default().threshold),
            limit: graph.limit.or(configured.limit).and_then(NonZeroUsize::new),
            value: graph.value.unwrap_or(TreeValue::Percent),
            skip_own_frame: options.fields.is_none() && query.keys.first() == Some(&Key::Symbol),
        });
        let fixed = take_fixed_columns(&mut columns.shown, &query, options);
        let layout = Layout {
            hierarchy: options
                .hierarchy
                .then(|| Hierarchy { levels: columns.level_ends(&query.keys), order: order.clone() }),
            fields: columns.shown,
            separator: options.separator.clone(),
            percent_limit: percent_limit.unwrap_or(0.0),
            relative: options.is_relative(),
            nanoseconds: options.nanoseconds,
            quiet: options.quiet,
            time_slices: filter.time.clone(),
            trees,
            threads: session.threads(),
            widths: options.widths.clone(),
            colour: options.colour.is_on(),
            borrows_trees: options.borrows_trees,
        };
        let keys = columns.sort.into_iter().filter(|field| field.key().is_some()).collect();
        Ok(Self { query, order, keys, layout, fixed })
    }
}

fn callers(options: &Options, query: &Query, has_stacks: bool, direction: Direction) -> Result<Callers> {
    let has_parent = query.keys.contains(&Key::Parent);
    if has_parent || options.absorbing.is_some() {
        ensure!(has_stacks, "-p, -x and --ignore-callees need call stacks, and the recording has none; record with -g");
        ensure!(!query.branches, "-p, -x and --ignore-callees are about stacks, not branches; add --no-branch-stack");
    }
    Ok(Callers {
        parent: has_parent
            .then(|| options.parent.clone().map_or_else(|| Regex::new(DEFAULT_PARENT), Ok))
            .transpose()?,
        // As in perf, it is the first that a tree would show.
        is_parent_outermost: direction == Direction::Down,
        needs_parent: options.needs_parent,
        absorbing: options.absorbing.clone(),
    })
}

fn check_group(query: &Query, header: &Header) -> Result<()> {
    let largest = match (query.grouping, header.features.groups.iter().map(|group| group.members).max()) {
        (Grouping::Together, None) => header.events().len(),
        (Grouping::Together | Grouping::Recorded, Some(members)) => members as usize,
        _ => 1,
    };
    let member = query.ordering_member;
    ensure!(member == 0 || largest > 1, "--group-sort-idx needs events side by side; add --group");
    ensure!(
        member == 0 || member < largest,
        "--group-sort-idx: no group has an event {member}; give 0 to {}",
        largest - 1
    );
    Ok(())
}

fn uses_history(options: &Options, recorded: &Recorded) -> Result<bool> {
    let history = options.asks_for_history();
    ensure!(
        !history || recorded.branches,
        "--branch-history needs branch stacks, and the recording has none; record with -b"
    );
    ensure!(
        !history || !options.asked().any(Field::needs_branches),
        "--branch-history has a row for each sampled place, not for each branch; leave out it or the keys of branches"
    );
    Ok(history)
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

/// `None` for no trees.
fn tree_style(options: &Options, has_stacks: bool, branches: bool) -> Result<Option<TreeStyle>> {
    let configured = options.defaults.call_graph.style;
    let Some(graph) = options.call_graph else {
        return Ok(configured.unwrap_or(Some(TreeStyle::Graph)).filter(|_| has_stacks && !branches));
    };
    let style = graph.style.unwrap_or(configured.flatten().or(Some(TreeStyle::Graph)));
    ensure!(style.is_none() || has_stacks, "-g needs call stacks, and the recording has none; record with -g");
    ensure!(style.is_none() || !branches, "-g shows the stacks of samples, not of branches; add --no-branch-stack");
    Ok(style)
}

fn default_keys(
    usual: &str,
    options: &Options,
    recorded: &Recorded,
    (branches, memory): (bool, bool),
) -> Result<KeyList> {
    KeyList::parse(match &options.defaults.sort {
        _ if memory => {
            "local_weight,mem,symbol,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,local_ins_lat,local_p_stage_cyc"
        }
        _ if options.asks_for_history() => "srcline,symbol,dso",
        _ if branches => "comm,dso_from,symbol_from,symbol_to,cycles",
        _ if recorded.only_tracepoints && options.raw_trace => "trace_fields",
        _ if recorded.only_tracepoints => "trace",
        Some(configured) => return Ok(configured.clone()),
        None => usual,
    })
}
