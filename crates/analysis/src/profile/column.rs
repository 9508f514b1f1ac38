//! Turning sites and contexts into cells, each distinct cell once, in order.

use std::hash::Hash;
use std::sync::Arc;

use hashbrown::HashMap;
use tachy_tasks::Dso;

use super::collect::Context;
use super::sites::Site;
use super::{Cell, FrameKey, Key, Query};

/// Distinct values in order, and the rank of each site's or context's value among them.
pub(super) struct Ranked<T> {
    pub values: Vec<T>,
    pub ranks: Vec<u32>,
}

impl<T: Ord + Hash> Ranked<T> {
    /// For values that repeat a lot.
    pub fn new(all: impl Iterator<Item = T>) -> Self {
        let mut ids = HashMap::new();
        let intern = |value| {
            let next = ids.len() as u32;
            *ids.entry(value).or_insert(next)
        };
        let ids_in_order: Vec<u32> = all.map(intern).collect();
        let mut ranked = Self::by_sorting(ids.into_iter().collect());
        ranked.ranks = ids_in_order.into_iter().map(|id| ranked.ranks[id as usize]).collect();
        ranked
    }

    /// For values that seldom repeat, each with its index.
    pub fn by_sorting(mut all: Vec<(T, u32)>) -> Self {
        all.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let (mut values, mut ranks) = (Vec::with_capacity(all.len()), vec![0; all.len()]);
        for (value, index) in all {
            if values.last() != Some(&value) {
                values.push(value);
            }
            ranks[index as usize] = values.len() as u32 - 1;
        }
        Self { values, ranks }
    }
}

/// The cells of every key, and the labels of call trees.
pub(super) struct Columns {
    /// For each key of the query, by site or by context as [`Key::is_of_frame`] says.
    pub keys: Vec<Arc<Ranked<Cell>>>,
    /// The function of each site, and its line if frames are told apart by more than that.
    pub frames: Option<(Arc<Ranked<Cell>>, Option<Ranked<Cell>>)>,
}

struct Namer<'a> {
    query: &'a Query,
    sites: &'a [Site],
    dso_names: HashMap<tachy_tasks::DsoId, Arc<str>>,
    process_names: HashMap<i32, Arc<str>>,
}

impl Columns {
    pub fn new(query: &Query, sites: &[Site], contexts: &[Context]) -> Self {
        let namer = Namer::new(query, sites, contexts);
        let of_sites = |key| match key {
            Key::Symbol | Key::Address => {
                Ranked::by_sorting(sites.iter().map(|site| namer.of_site(site, key)).zip(0..).collect())
            }
            _ => Ranked::new(sites.iter().map(|site| namer.of_site(site, key))),
        };
        let of_contexts = |key| Ranked::new(contexts.iter().map(|context| namer.of_context(context, key)));
        let keys: Vec<_> = query
            .keys
            .iter()
            .map(|&key| Arc::new(if key.is_of_frame() { of_sites(key) } else { of_contexts(key) }))
            .collect();
        let frames = query.trees.map(|by| {
            let key = if by == FrameKey::Address { Key::Address } else { Key::Symbol };
            let asked = query.keys.iter().position(|asked| *asked == key);
            let functions = asked.map_or_else(|| Arc::new(of_sites(key)), |index| keys[index].clone());
            (functions, (by != FrameKey::Function).then(|| of_sites(Key::SourceLine)))
        });
        Self { keys, frames }
    }
}

impl<'a> Namer<'a> {
    fn new(query: &'a Query, sites: &'a [Site], contexts: &[Context]) -> Self {
        let mut dso_names = HashMap::new();
        for dso in sites.iter().filter_map(|site| site.dso.as_deref()) {
            let name = |dso: &Dso| {
                if query.full_dso_paths { dso.name.as_str().into() } else { dso.short_name.as_str().into() }
            };
            dso_names.entry(dso.id).or_insert_with(|| name(dso));
        }
        // A process is named for its main thread or, if that has no samples, its oldest.
        let threads = contexts
            .iter()
            .filter(|_| query.has(Key::Process))
            .filter_map(|context| Some((context.pid, &context.thread.as_ref()?.0)));
        let mut threads: Vec<_> =
            threads.map(|(pid, thread)| (thread.tid != pid, thread.tid, thread.latest_name(), pid)).collect();
        threads.sort_unstable();
        let process_names = threads.into_iter().rev().map(|(.., name, pid)| (pid, name)).collect();
        Self { query, sites, dso_names, process_names }
    }

    fn of_context(&self, context: &Context, key: Key) -> Cell {
        let thread = context.thread.as_ref().map(|thread| &thread.0);
        let flags = context.branch.map(|(_, flags)| flags);
        let cell = match key {
            Key::Comm => context.name.clone().or_else(|| Some(thread?.first_name())).map(Cell::Text),
            Key::Thread => thread.map(|thread| Cell::Task { id: thread.tid, name: thread.latest_name() }),
            Key::Process => {
                self.process_names.get(&context.pid).map(|name| Cell::Task { id: context.pid, name: name.clone() })
            }
            Key::Cpu => context.cpu.map(|cpu| Cell::Number(cpu.into())),
            Key::Time => context.time.map(Cell::Time),
            Key::Trace => context.trace.clone().map(Cell::Text),
            Key::Mispredicted => flags
                .filter(|flags| flags.predicted() || flags.mispredicted())
                .map(|flags| Cell::Flag(!flags.predicted())),
            Key::InTransaction => flags.map(|flags| Cell::Flag(flags.in_transaction())),
            Key::Aborted => flags.map(|flags| Cell::Flag(flags.aborted())),
            Key::Cycles => flags.filter(|flags| flags.cycles() != 0).map(|flags| Cell::Number(flags.cycles().into())),
            _ => context
                .branch
                .zip(key.of_branch_source())
                .map(|((site, _), key)| self.of_site(&self.sites[site as usize], key)),
        };
        cell.unwrap_or(Cell::Unknown)
    }

    fn of_site(&self, site: &Site, key: Key) -> Cell {
        let dso = site.dso.as_ref().map(|dso| self.dso_names[&dso.id].clone());
        let inside = site.offset.zip(site.symbol).map(|(offset, symbol)| offset.wrapping_sub(symbol.start));
        let source = site.line.as_ref().map(|(file, line)| {
            (if self.query.full_source_paths { file } else { file.rsplit('/').next().unwrap_or(file) }, line)
        });
        match (key, source, site.function().zip(dso.clone())) {
            (Key::Dso, ..) => dso.map_or(Cell::Unknown, Cell::Text),
            (Key::SourceFile, ..) => source.map_or(Cell::Unknown, |(file, _)| Cell::Text(file.into())),
            (Key::SourceLine, Some((file, line)), _) => Cell::Text(format!("{file}:{line}").into()),
            (.., Some((name, dso))) => Cell::Function {
                name: name.clone(),
                dso,
                start: site.symbol.filter(|_| site.inlined.is_none()).map(|symbol| symbol.start),
                offset: inside.filter(|_| key != Key::Symbol),
                mode: site.mode,
            },
            _ => Cell::Address { offset: site.offset.unwrap_or(0), dso, mode: site.mode },
        }
    }
}
