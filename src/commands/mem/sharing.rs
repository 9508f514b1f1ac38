//! `tachy c2c report`.

use std::ffi::OsString;

use anyhow::{Result, bail, ensure};
use tachy_analysis::profile::{Detail, FrameKey, Profile, Query};
use tachy_analysis::sharing::{Apart, Count, KEYS, Question, Sharing};
use tachy_format::SampleType;
use tachy_render::sharing::{Layout, is_estimate, sharing_json, sharing_text};
use tachy_render::trust::trust_text;

use super::report::check_recorded;
use crate::commands::report::interactive::{Start, browse};
use crate::commands::report::{CallGraph, Request, warnings};
use crate::exit::Exit;
use crate::flags::Action::{Optional, Refused, Switch, Toggle, Value};
use crate::flags::{self, Flag, Usage, UsageError, flag, table};
use crate::input::{FILTER_FLAGS, FilterOptions, INPUT_FLAGS, Input, SHAPE_FLAGS, SYMBOL_FLAGS, SymbolOptions};
use crate::terminal;

const USAGE: Usage =
    Usage { name: "c2c report", operands: "", summary: "Show the cache lines that threads contend for, and why" };

/// A way to rank lines: its word, its name, and what it counts.
type Rank = (&'static str, &'static str, &'static [Count]);

const MODIFIED: Rank = ("tot", "Total HITMs", &[Count::LocalModified, Count::RemoteModified]);
const PEERS: Rank = ("peer", "Peer Snoop", &[Count::LocalPeer, Count::RemotePeer]);
const RANKS: [Rank; 4] = [
    MODIFIED,
    ("lcl", "Local HITMs", &[Count::LocalModified]),
    ("rmt", "Remote HITMs", &[Count::RemoteModified]),
    PEERS,
];

#[derive(Default)]
struct Options {
    json: bool,
    is_interactive: bool,
    rank: Option<Rank>,
    apart: Option<Apart>,
    wants_all: bool,
    doubles_lines: bool,
    stacks: Option<bool>,
    has_offsets: bool,
    only_totals: bool,
    omits_source: bool,
    full_names: bool,
    node_detail: u8,
    quiet: bool,
    verbose: bool,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Options>] = &[
    flag("stdio", Switch(|o| o.is_interactive = false), "Print text, which is the default"),
    flag("tui", Switch(|o| o.is_interactive = true), "Browse the lines"),
    flag("json", Switch(|o| o.json = true), "Print JSON"),
    flag("d display", Value("tot|lcl|rmt|peer", set_rank), "Rank lines by loads of changed lines, all, local or remote, or by loads from peers [tot; on Arm, peer]"),
    flag("c coalesce", Value("pid,tid,iaddr,dso", set_apart), "What tells a line's accesses apart, besides their offsets [iaddr; in an estimate, the source line]"),
    flag("show-all", Switch(|o| o.wants_all = true), "Leave out no contended line or access"),
    flag("double-cl", Switch(|o| o.doubles_lines = true), "Take two neighbouring lines as one, since prefetchers may"),
    flag::<Options>("g call-graph", Optional("HOW", set_stacks), "Show each access's call stack, by function or address, or none [if recorded]")
        .differs("an access's costliest stack is listed, not drawn as a tree, so the words for a tree's shape change nothing"),
    flag("no-call-graph", Switch(|o| o.stacks = Some(false)), "Show no call stacks"),
    flag("stats", Switch(|o| o.only_totals = true), "Show only the summary counts"),
    flag("no-source", Toggle(|o, on| o.omits_source = on), "Leave out source lines"),
    flag("full-symbols", Switch(|o| o.full_names = true), "Cut no name short"),
    flag("N node-info", Switch(|o| o.node_detail = o.node_detail.saturating_add(1)), "Add each node's share of an access; twice, its CPUs"),
    flag("q quiet", Switch(|o| o.quiet = true), "Warn only of damage"),
    flag("v verbose", Switch(|o| o.verbose = true), "Show whole paths, and name every missing file"),
    flag("stitch-lbr", Refused, "it guesses a stack's outer frames from an earlier sample, and a wrong guess cannot be told from a right one; --call-graph dwarf records whole stacks"),
];

fn set_rank(options: &mut Options, text: &str) -> Result<()> {
    options.rank = RANKS.into_iter().find(|(word, ..)| word.eq_ignore_ascii_case(text.trim()));
    ensure!(options.rank.is_some(), "give tot, lcl, rmt or peer, not `{text}`");
    Ok(())
}

fn set_apart(options: &mut Options, text: &str) -> Result<()> {
    let apart = options.apart.insert(Apart::default());
    for word in text.split(',') {
        match word.trim().to_ascii_lowercase().as_str() {
            "pid" => apart.process = true,
            "tid" => apart.thread = true,
            "iaddr" => apart.instruction = true,
            "dso" => apart.file = true,
            "offset" => {}
            _ => bail!("give any of pid, tid, iaddr and dso, not `{word}`"),
        }
    }
    Ok(())
}

fn set_stacks(options: &mut Options, text: Option<&str>) -> Result<()> {
    let graph = CallGraph::parse(text.unwrap_or_default())?;
    ensure!(!graph.has_branches, "an access's stack has no branches; `tachy report --branch-history` shows those");
    options.stacks = Some(graph.style != Some(None));
    options.has_offsets = graph.frames.is_some_and(|frames| frames != FrameKey::Function);
    Ok(())
}

pub(super) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut input, mut symbols, mut filter, mut options) = <(Input, SymbolOptions, FilterOptions, Options)>::default();
    let mut shape = Default::default();
    flags::parse(
        &USAGE,
        args,
        &mut [
            table(INPUT_FLAGS, &mut input),
            table(FLAGS, &mut options),
            table(FILTER_FLAGS, &mut filter),
            table(SHAPE_FLAGS, &mut shape),
            table(SYMBOL_FLAGS, &mut symbols),
        ],
    )?;
    (input.quiet, input.verbose) = (options.quiet, options.verbose);
    if options.is_interactive
        && (options.json || options.only_totals || options.stacks.is_some() || input.path() == "-")
    {
        return Err(
            UsageError("--tui reads a file, and takes none of --json, --stats and -g; use --stdio".into()).into()
        );
    }
    let symbols =
        if options.json || options.full_names { symbols } else { symbols.shortened_for(&filter.filter, &shape) };
    let session = input.session(&symbols)?;
    let header = session.header().clone();
    check_recorded(&header, &input.name(), "c2c")?;
    let has_stacks = header.events().iter().any(|event| event.attr.sample_type.contains(SampleType::CALLCHAIN));
    ensure!(
        has_stacks || options.stacks != Some(true),
        "-g needs call stacks, and the recording has none; record with -g"
    );
    let is_estimate = is_estimate(&header);
    ensure!(
        !is_estimate || options.rank.is_none() && options.node_detail == 0,
        "-d and -N are about what hardware measures, and {} is an estimate; leave them out",
        input.name()
    );
    let layout = options.layout(Layout::usual(&header, terminal::width()));
    if options.is_interactive {
        let mut request = Request::parse(&USAGE, Vec::new(), None)?;
        (request.options.shape, request.options.verbose) = (shape, options.verbose);
        let settings =
            tachy_tui::Settings { start: Start::Sharing, sharing: Some(layout), ..request.options.browser_settings() };
        return browse(Request { input, symbols, filter, ..request }, settings, None);
    }
    let query = Query {
        keys: KEYS.into(),
        filter: filter.for_recording(&header)?,
        trees: options.stacks.unwrap_or(has_stacks).then_some(if options.has_offsets {
            FrameKey::Address
        } else {
            FrameKey::Function
        }),
        accesses: Some(if is_estimate { Detail::Timed } else { Detail::Timeless }),
        own_code: true,
        shape,
        full_dso_paths: options.verbose,
        full_source_paths: options.verbose,
        ..Query::default()
    };
    let (profile, summary) = Profile::build(session, query).map_err(|error| input.failure(error))?;

    let (question, width) = (layout.question, layout.width);
    let (sharing, shortfalls) = (Sharing::new(&profile, question), profile.shortfalls(&summary));
    terminal::print(&if options.json {
        sharing_json(&profile, &summary, &warnings(&input, &summary, &shortfalls), &sharing, &layout)
    } else {
        let trust = (!options.quiet).then(|| format!("\n{}", trust_text(&profile.trust(&summary), width)));
        sharing_text(&profile, &sharing, &layout) + &trust.unwrap_or_default()
    })?;
    Ok(input.conclude(&summary, shortfalls))
}

impl Options {
    fn layout(&self, usual: Layout) -> Layout {
        let (by_peers, rank_name, rank) = match self.rank {
            Some((word, name, rank)) => (word == PEERS.0, name, rank),
            None => (usual.by_peers, usual.rank_name, usual.question.rank),
        };
        let question = Question {
            line_size: usual.question.line_size << u8::from(self.doubles_lines),
            rank,
            wants_all: self.wants_all,
            apart: self.apart.unwrap_or(usual.question.apart),
        };
        let Self { only_totals, omits_source, full_names, node_detail, .. } = *self;
        Layout { question, rank_name, by_peers, only_totals, omits_source, full_names, node_detail, ..usual }
    }
}
