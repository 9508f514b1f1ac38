//! The flags of `report`.

use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use tachy_analysis::Session;
use tachy_analysis::profile::{Direction, Grouping};
use tachy_analysis::shape::Shape;
use tachy_format::Operation;
use tachy_render::report::{Field, FieldError, TreeStyle};

use super::call_graph::CallGraph;
use crate::flags::Action::{Optional, Path, Refused, Switch, Toggle, Value};
use crate::flags::{Flag, UsageError, flag, number, suggestion};
use crate::input::{FilterOptions, Itrace};

/// What is shown.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum View {
    #[default]
    Profile,
    Header,
    Stats,
    Dump,
}

/// A list of keys or columns.
pub(crate) struct FieldList {
    pub fields: Vec<Field>,
    /// It began with `+`, so it adds to the defaults.
    pub adds: bool,
}

#[derive(Default)]
pub(crate) struct Options {
    pub view: View,
    has_two_views: bool,
    pub json: bool,
    pub html: Option<PathBuf>,
    /// `--tui` or `--stdio`.
    pub interactive: Option<bool>,
    pub header: bool,
    pub full_header: bool,
    pub quiet: bool,
    pub verbose: bool,
    pub sort: Option<FieldList>,
    pub fields: Option<FieldList>,
    pub children: Option<bool>,
    pub call_graph: Option<CallGraph>,
    pub inverted: bool,
    pub branches: Option<bool>,
    /// The kinds of access that count; with none, all do.
    pub memory: Option<Operation>,
    pub inline: Option<bool>,
    pub max_stack: Option<usize>,
    pub grouping: Grouping,
    pub samples: bool,
    pub period: bool,
    pub modes: bool,
    pub separator: Option<String>,
    pub percent_limit: Option<f64>,
    pub relative: bool,
    pub hide_unresolved: bool,
    pub nanoseconds: bool,
    pub time_quantum: Option<NonZeroU64>,
    pub raw_trace: bool,
    pub full_source_paths: bool,
    pub dsos: Vec<String>,
    pub symbol_part: Option<String>,
    pub shape: Shape,
    pub itrace: Itrace,
}

pub(super) const FLAGS: &[Flag<Options>] = &[
    flag("tui", Switch(|o| o.interactive = Some(true)), "Browse the profile, which is the default in a terminal"),
    flag("stdio", Switch(|o| o.interactive = Some(false)), "Print text, which is the default elsewhere"),
    flag("html", Path("FILE", |o, path| o.html = Some(path)), "Write a page that works offline"),
    flag("json", Switch(|o| o.json = true), "Print JSON"),
    flag(
        "s sort",
        Value("KEYS", |o, text| set(&mut o.sort, field_list(text))),
        "What tells rows apart [comm,dso,symbol]",
    ),
    flag(
        "F fields",
        Value("FIELDS", |o, text| set(&mut o.fields, field_list(text))),
        "The columns: keys, overhead, sample, period...",
    ),
    flag("children", Toggle(|o, on| o.children = Some(on)), "Count in each row what it called [on; --no-children]"),
    flag(
        "g call-graph",
        Optional("HOW", |o, text| set(&mut o.call_graph, CallGraph::parse(text.unwrap_or("caller")))),
        "graph|fractal|flat|folded|none, least percent, most branches, caller|callee, function|srcline|address, percent|period|count",
    ),
    flag("G inverted", Switch(|o| o.inverted = true), "Grow call trees from callers down"),
    flag(
        "inline",
        Toggle(|o, on| o.inline = Some(on)),
        "Give inlined functions frames of their own [with copied stacks]",
    ),
    flag(
        "max-stack",
        Value("N", |o, text| set(&mut o.max_stack, number(text))),
        "Use only the N innermost frames of a stack",
    ),
    flag(
        "b branch-stack",
        Toggle(|o, on| o.branches = Some(on)),
        "Count branches, not samples [if recorded; --no-branch-stack]",
    ),
    flag("mem-mode", Switch(|o| o.memory = Some(Operation::empty())), "Count accesses to memory, each by its latency"),
    flag(
        "group",
        Toggle(|o, on| o.grouping = if on { Grouping::Together } else { Grouping::Apart }),
        "Show all events side by side [recorded groups; --no-group]",
    ),
    flag("n show-nr-samples", Toggle(|o, on| o.samples = on), "Add a column of sample counts"),
    flag("show-total-period", Toggle(|o, on| o.period = on), "Add a column of event counts"),
    flag("show-cpu-utilization", Toggle(|o, on| o.modes = on), "Add columns for kernel and user mode"),
    flag(
        "t field-separator",
        Value("TEXT", |o, text| set(&mut o.separator, separator(text))),
        "Put this between columns, unpadded",
    ),
    flag(
        "percent-limit",
        Value("PERCENT", |o, text| set(&mut o.percent_limit, percentage(text))),
        "Leave out smaller rows and branches",
    ),
    flag(
        "percentage",
        Value("HOW", set_percentage),
        "absolute (of all samples) or relative (of those that pass the filters)",
    ),
    flag("U hide-unresolved", Toggle(|o, on| o.hide_unresolved = on), "Leave out code that is in no known function"),
    flag(
        "symbol-filter",
        Value("TEXT", |o, text| set(&mut o.symbol_part, Ok(text.into()))),
        "Only functions whose name has this in it",
    ),
    flag("d", Value("FILES", add_dsos), "Short for --dsos"),
    flag(
        "time-quantum",
        Value("TIME", |o, text| set(&mut o.time_quantum, duration(text))),
        "The slices of --sort time, in s, ms, us or ns [100ms]",
    ),
    flag("ns", Toggle(|o, on| o.nanoseconds = on), "Show times in nanoseconds"),
    flag("raw-trace", Toggle(|o, on| o.raw_trace = on), "Show a tracepoint's fields, not the kernel's text"),
    flag("full-source-path", Toggle(|o, on| o.full_source_paths = on), "Show source files with their folders"),
    flag("header", Toggle(|o, on| o.header = on), "Begin with the recording's header"),
    flag("header-only", Switch(|o| o.show(View::Header)), "Show only the header"),
    flag(
        "I show-info",
        Switch(|o| (o.header, o.full_header) = (true, true)),
        "Show the header with topology and caches",
    ),
    flag("stats", Switch(|o| o.show(View::Stats)), "Count the records of each kind"),
    flag("D dump-raw-trace", Switch(|o| o.show(View::Dump)), "Show every record, as bytes and decoded"),
    flag("q quiet", Switch(|o| o.quiet = true), "Print no headings, and warn only of damage"),
    flag("v verbose", Switch(|o| o.verbose = true), "Show whole paths, and name every missing file"),
    flag("skip-empty", Switch(|_| ()), "Leave out events without samples, which is always done"),
];

pub(super) const REFUSED: &[Flag<()>] = &[
    flag("gtk samples stdio-color", Refused, "use --tui, --html, or the plain text of --stdio"),
    flag(
        "H hierarchy w column-widths pretty group-sort-idx no-skip-empty",
        Refused,
        "shape the table with --sort, --fields and -t, or use --json",
    ),
    flag(
        "p parent x exclude-other ignore-callees show-ref-call-graph",
        Refused,
        "to see one caller's share, use -S NAME",
    ),
    flag("branch-history total-cycles stitch-lbr", Refused, "branch histories are not decoded"),
    flag(
        "source asm-raw M disassembler-style prefix prefix-strip percent-type objdump",
        Refused,
        "use `tachy annotate`",
    ),
    flag(
        "addr2line m modules ignore-vmlinux demangle-kernel",
        Refused,
        "symbols are found in process; see --symfs, --kallsyms and --vmlinux",
    ),
    flag("tasks mmaps T threads", Refused, "use `tachy script --show-task-events --show-mmap-events`, or --sort tid"),
    flag("socket-filter switch-on switch-off show-on-off-events", Refused, "choose samples with --cpu and --time"),
    flag("disable-order", Refused, "records are always put in time order"),
];

impl Options {
    fn show(&mut self, view: View) {
        self.has_two_views |= ![View::Profile, view].contains(&self.view);
        self.view = view;
    }

    /// Whether a flag was given that means nothing outside `report`'s own views.
    pub fn shapes_table(&self) -> bool {
        let lists = self.sort.is_some() || self.fields.is_some();
        let stacks =
            self.children.is_some() || self.call_graph.is_some() || self.inline.is_some() || self.max_stack.is_some();
        let columns = self.period || self.modes || self.separator.is_some() || self.grouping != Grouping::default();
        let others = self.inverted || self.branches.is_some() || self.memory.is_some() || self.relative || self.header;
        let cells = self.raw_trace || self.time_quantum.is_some() || self.nanoseconds;
        lists || stacks || columns || cells || others || self.itrace.is_given() || self.view != View::Profile
    }

    /// Whether to browse rather than print. Flags that only make sense of text choose text.
    pub fn is_interactive(&self) -> bool {
        let prints = self.json || self.header || self.separator.is_some() || self.view != View::Profile;
        self.interactive.unwrap_or_else(|| !prints && crate::terminal::is_interactive())
    }

    /// Chooses the events that hardware trace gives: each access once for a report of memory, and otherwise as perf does.
    pub fn prepare(&self, session: Session) -> Result<Session> {
        self.itrace.prepare(session, self.is_about_memory())
    }

    /// The keys and columns that were asked for.
    pub fn asked(&self) -> impl Iterator<Item = &Field> {
        [&self.sort, &self.fields].into_iter().flatten().flat_map(|list| &list.fields)
    }

    /// Whether it is accesses to memory that are counted.
    pub fn is_about_memory(&self) -> bool {
        self.memory.is_some() || self.asked().any(Field::needs_memory)
    }

    /// Asks for the table of `perf mem report`, with these keys added.
    pub fn use_for_memory(&mut self, kinds: Operation, keys: &[&str], separator: Option<String>) -> Result<()> {
        (self.memory, self.samples) = (Some(kinds), true);
        self.separator = separator.or(self.separator.take());
        let usual = match keys {
            ["type", ..] => Some("mem,snoop,tlb"),
            // Stores have no latency.
            _ if kinds == Operation::STORE => Some("mem,symbol,dso,symbol_daddr,dso_daddr,tlb,locked"),
            [] => None,
            _ => Some("local_weight,mem,symbol,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked"),
        };
        if let (None, Some(usual)) = (&self.sort, usual) {
            self.sort = Some(field_list(usual)?);
        }
        if let Some(sort) = &mut self.sort {
            sort.fields.extend(keys.iter().filter_map(|key| Field::named(key).ok()));
        }
        Ok(())
    }

    /// Refuses flags that the chosen view would have to ignore.
    pub fn check(&self, filter: &FilterOptions) -> Result<(), UsageError> {
        let refuse = |message: &str| Err(UsageError(message.into()));
        let graph = self.call_graph.unwrap_or_default();
        match self.view {
            _ if self.has_two_views => refuse("give only one of --header-only, --stats and -D; --header goes with any"),
            _ if self.html.is_some() && self.interactive.is_some() => {
                refuse("give only one of --html, --tui and --stdio")
            }
            _ if (self.html.is_some() || self.interactive == Some(true))
                && (self.json || self.header || self.separator.is_some() || self.view != View::Profile) =>
            {
                refuse("--json, --header, --stats, -D and -t are for text; leave out them, or --html and --tui")
            }
            View::Dump if self.json => refuse("-D has no JSON form; leave out --json"),
            View::Header | View::Stats | View::Dump if !filter.filter.allows_all() || filter.time.is_some() => refuse(
                "--header-only, --stats and -D cover the whole recording; leave out the filters, or use `tachy script`",
            ),
            View::Header | View::Stats | View::Dump if self.shape != Shape::default() => {
                refuse("--header-only, --stats and -D show no stacks; leave out the flags that change those")
            }
            _ if self.inverted && graph.direction == Some(Direction::Up) => {
                refuse("-G means `caller` order; leave out it or `callee`")
            }
            _ if self.json && matches!(graph.style, Some(TreeStyle::Flat | TreeStyle::Folded)) => {
                refuse("JSON has trees, not flat or folded stacks; leave out --json or that word")
            }
            _ if self.json && self.separator.is_some() => {
                refuse("-t separates columns of text; leave out -t or --json")
            }
            _ => Ok(()),
        }
    }
}

fn set<T>(option: &mut Option<T>, value: Result<T>) -> Result<()> {
    *option = Some(value?);
    Ok(())
}

fn add_dsos(options: &mut Options, text: &str) -> Result<()> {
    options.dsos.push(text.into());
    Ok(())
}

fn field_list(text: &str) -> Result<FieldList> {
    let names = text.trim_start_matches('+').split([',', ' ']).filter(|name| !name.is_empty());
    let known = || Field::all().iter().map(|field| field.name);
    let field = |name: &str| match Field::named(name) {
        Ok(field) => Ok(field),
        Err(FieldError::Unsupported(name)) => bail!("perf's key `{name}` is not supported"),
        Err(FieldError::Unknown) => {
            bail!(
                "`{name}` is not a key{}; the keys are {}",
                suggestion(name, known()),
                known().collect::<Vec<_>>().join(", ")
            )
        }
    };
    let fields = names.map(field).collect::<Result<Vec<_>>>()?;
    ensure!(!fields.is_empty(), "the list is empty");
    Ok(FieldList { fields, adds: text.starts_with('+') })
}

pub(crate) fn separator(text: &str) -> Result<String> {
    ensure!(
        !text.is_empty() && !text.contains('.'),
        "it must not be empty or have a `.`, which stands in for it inside names"
    );
    Ok(if text == "\\t" { "\t".into() } else { text.into() })
}

pub(super) fn percentage(text: &str) -> Result<f64> {
    let percent: f64 = number(text.strip_suffix('%').unwrap_or(text))?;
    ensure!((0.0..=100.0).contains(&percent), "`{text}` is not between 0 and 100");
    Ok(percent)
}

fn set_percentage(options: &mut Options, text: &str) -> Result<()> {
    ensure!(matches!(text, "absolute" | "relative"), "give `absolute` or `relative`, not `{text}`");
    options.relative = text == "relative";
    Ok(())
}

fn duration(text: &str) -> Result<NonZeroU64> {
    let units = [("ns", 1), ("us", 1000), ("ms", 1_000_000), ("s", 1_000_000_000)];
    let nanoseconds = units
        .into_iter()
        .find_map(|(unit, size)| text.strip_suffix(unit)?.trim().parse::<u64>().ok()?.checked_mul(size));
    nanoseconds
        .and_then(NonZeroU64::new)
        .with_context(|| format!("`{text}` is not a time; write a whole number and s, ms, us or ns"))
}
