//! Turning sites and contexts into cells, each distinct cell once, in order.

use std::sync::Arc;

use hashbrown::HashMap;
use tachy_format::CpuMode;
use tachy_tasks::DsoId;

use super::cells::{Cells, RankedCells, Unnamed};
use super::context::Context;
use super::entries::LEFT_OUT;
use super::ranked::{Ranked, classes, count_of};
use super::sites::{Site, Sites};
use super::{Cell, FrameKey, Key, Query};
use crate::memory::DataTable;

/// The cells of one key.
pub(super) struct Column {
    pub cells: Arc<RankedCells>,
    /// The rank of each class of site or, unless [`Key::is_of_frame`], of context.
    pub by_class: Vec<u32>,
}

/// The cells of every key, and the labels of call trees.
pub(super) struct Columns {
    pub keys: Vec<Column>,
    /// A number for each site that is the same where all cells are, and that rises as they do.
    pub site_classes: Vec<u32>,
    /// The same for contexts.
    pub context_classes: Vec<u32>,
    pub frames: Option<FrameLabels>,
}

/// The function of each site, and its line if frames are told apart by more than that.
pub(super) type FrameLabels = (Arc<RankedCells>, Option<RankedCells>);

impl Columns {
    pub fn new(query: &Query, sites: &Sites, contexts: &[Context], data: &DataTable, line_size: u64) -> Self {
        let namer = Namer::new(query, sites, contexts);
        let of_contexts =
            |key| Ranked::by_key(contexts.iter().map(|context| namer.of_context(context, key)), |cell| cell);
        let cells_of = |&key: &Key| {
            let cells = match key {
                Key::Data(key) => key.cells(contexts.iter().map(|context| &context.access), data, line_size).into(),
                _ if key.is_of_frame() => namer.of_sites(key),
                _ => of_contexts(key).into(),
            };
            (key, Arc::new(cells))
        };
        let cells: Vec<(Key, Arc<RankedCells>)> = query.keys.iter().map(cells_of).collect();
        let frames = query.trees.map(|by| {
            let wanted = if by == FrameKey::Address { Key::Address } else { Key::Symbol };
            let asked = cells.iter().find(|(key, _)| *key == wanted).map(|(_, cells)| cells.clone());
            (
                asked.unwrap_or_else(|| Arc::new(namer.of_sites(wanted))),
                (by != FrameKey::Function).then(|| namer.of_sites(Key::SourceLine)),
            )
        });

        let has_cell = |(key, cell): &(Key, Cell)| {
            let known = cells.iter().find(|(asked, _)| asked == key).cloned();
            let (_, cells) = known.unwrap_or_else(|| cells_of(key));
            let rank = cells.values.rank_of(cell);
            (key.is_of_frame(), cells, rank)
        };
        let wanted: Vec<_> = query.only.iter().map(has_cell).collect();

        let ranks = |of_frame| {
            cells.iter().filter(move |(key, _)| key.is_of_frame() == of_frame).map(|(_, cells)| &cells.ranks[..])
        };
        let (mut site_classes, mut context_classes) =
            (classes(sites.all.len(), ranks(true)), classes(contexts.len(), ranks(false)));
        let column = |(key, cells): (Key, Arc<RankedCells>)| {
            let classes = if key.is_of_frame() { &site_classes } else { &context_classes };
            let mut by_class = vec![0; count_of(classes)];
            classes.iter().zip(&cells.ranks).for_each(|(&class, &rank)| by_class[class as usize] = rank);
            Column { cells, by_class }
        };
        let keys = cells.into_iter().map(column).collect();
        for (is_of_frame, cells, wanted) in wanted {
            let classes = if is_of_frame { &mut site_classes } else { &mut context_classes };
            let others = classes.iter_mut().zip(&cells.ranks).filter(|(_, rank)| Some(**rank) != wanted);
            others.for_each(|(class, _)| *class = LEFT_OUT);
        }
        Self { keys, site_classes, context_classes, frames }
    }
}

struct Namer<'a> {
    query: &'a Query,
    sites: &'a Sites,
    dso_names: HashMap<DsoId, Arc<str>>,
    process_names: HashMap<(Option<&'a str>, i32), Arc<str>>,
}

impl<'a> Namer<'a> {
    fn new(query: &'a Query, sites: &'a Sites, contexts: &'a [Context]) -> Self {
        let dsos =
            sites.dsos.iter().map(|(id, dso)| (*id, if query.full_dso_paths { &dso.name } else { &dso.short_name }));
        let dso_names = dsos.map(|(id, name)| (id, name.as_str().into())).collect();
        // A process is named for its main thread or, if that has no samples, its oldest.
        let threads = contexts
            .iter()
            .filter(|_| query.has(Key::Process) || query.only.iter().any(|(key, _)| *key == Key::Process))
            .filter_map(|context| {
                let (thread, process) = (&context.thread.as_ref()?.0, (context.machine.as_deref(), context.pid));
                Some((thread.tid != context.pid, thread.tid, context.task_name(thread.latest_name()), process))
            });
        let mut threads: Vec<_> = threads.collect();
        threads.sort_unstable();
        let process_names = threads.into_iter().rev().map(|(.., name, process)| (process, name)).collect();
        Self { query, sites, dso_names, process_names }
    }

    fn of_context(&self, context: &Context, key: Key) -> Cell {
        let thread = context.thread.as_ref().map(|thread| &thread.0);
        let flags = context.branch.map(|(_, flags)| flags);
        let cell = match key {
            Key::Comm => context.name.clone().or_else(|| Some(thread?.first_name())).map(Cell::Text),
            Key::Thread => {
                thread.map(|thread| Cell::Task { id: thread.tid, name: context.task_name(thread.latest_name()) })
            }
            Key::Process => {
                let name = self.process_names.get(&(context.machine.as_deref(), context.pid));
                name.map(|name| Cell::Task { id: context.pid, name: name.clone() })
            }
            Key::Cpu => context.cpu.map(|cpu| Cell::Number(cpu.into())),
            Key::Time => context.time.map(Cell::Time),
            Key::Trace => context.trace.clone().map(Cell::Text),
            _ if key.is_label() => context.labels.iter().find(|(own, _)| *own == key).map(|(_, cell)| cell.clone()),
            Key::Mispredicted => flags
                .filter(|flags| flags.predicted() || flags.mispredicted())
                .map(|flags| Cell::Flag(!flags.predicted())),
            Key::InTransaction => flags.map(|flags| Cell::Flag(flags.in_transaction())),
            Key::Aborted => flags.map(|flags| Cell::Flag(flags.aborted())),
            Key::Cycles => flags.filter(|flags| flags.cycles() != 0).map(|flags| Cell::Number(flags.cycles().into())),
            _ => context
                .branch
                .zip(key.of_branch_source())
                .map(|((site, _), key)| self.of_site(self.sites.get(site), key)),
        };
        cell.unwrap_or(Cell::Unknown)
    }

    fn dso_name(&self, dso: Option<DsoId>) -> Option<Arc<str>> {
        dso.map(|dso| self.dso_names[&dso].clone())
    }

    fn of_sites(&self, key: Key) -> RankedCells {
        let all = self.sites.all.iter();
        match key {
            Key::Dso => {
                let cell = |dso| self.dso_name(dso).map_or(Cell::Unknown, Cell::Text);
                Ranked::by_key(all.map(|site| site.dso), cell).into()
            }
            Key::Symbol | Key::Address => self.of_code(key),
            _ => Ranked::by_key(all.map(|site| self.of_site(site, key)), |cell| cell).into(),
        }
    }

    /// Functions, and after them addresses. Those can be a great many, so they are sorted as numbers.
    fn of_code(&self, key: Key) -> RankedCells {
        const MODES: [CpuMode; 6] = [
            CpuMode::Unknown,
            CpuMode::Kernel,
            CpuMode::User,
            CpuMode::Hypervisor,
            CpuMode::GuestKernel,
            CpuMode::GuestUser,
        ];
        let dsos = || self.dso_names.keys().copied().map(Some).chain([None]);
        let files = Ranked::by_key(dsos(), |dso| self.dso_name(dso));
        let file_ranks: HashMap<Option<DsoId>, u32> = dsos().zip(files.ranks).collect();
        let (mut named, mut unnamed) = (Vec::new(), Vec::with_capacity(self.sites.all.len()));
        for (site, index) in self.sites.all.iter().zip(0u32..) {
            if site.function().is_some() {
                named.push((self.of_site(site, key), index));
            } else {
                let file = site.dso.map_or(0, |_| file_ranks[&site.dso]);
                unnamed.push((site.offset.unwrap_or(0), file * MODES.len() as u32 + site.mode as u32, index));
            }
        }
        let Ranked { values, mut ranks } = Ranked::by_sorting(self.sites.all.len(), named);
        unnamed.sort_unstable_by_key(|(offset, ..)| *offset);
        unnamed.chunk_by_mut(|a, b| a.0 == b.0).for_each(|same| same.sort_unstable_by_key(|(_, place, _)| *place));
        for (same, rank) in unnamed.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).zip(values.len() as u32..) {
            same.iter().for_each(|(.., index)| ranks[*index as usize] = rank);
        }
        unnamed.dedup_by_key(|(offset, place, _)| (*offset, *place));
        let unpack = |(offset, place, _): (u64, u32, u32)| Unnamed {
            offset,
            file: place / MODES.len() as u32,
            mode: MODES[place as usize % MODES.len()],
        };
        RankedCells { values: Cells::new(values, unnamed.into_iter().map(unpack).collect(), files.values), ranks }
    }

    fn of_site(&self, site: &Site, key: Key) -> Cell {
        let (dso, known) = (self.dso_name(site.dso), site.known.as_deref());
        let source = known.and_then(|known| known.line.as_ref()).map(|(file, line)| {
            (if self.query.full_source_paths { file } else { file.rsplit('/').next().unwrap_or(file) }, line)
        });
        match (key, source, site.function().zip(known)) {
            (Key::Dso, ..) => dso.map_or(Cell::Unknown, Cell::Text),
            (Key::SymbolSize, ..) => {
                let size = known.and_then(|known| known.symbol).map(|symbol| symbol.size).filter(|size| *size > 0);
                size.map_or(Cell::Unknown, |size| Cell::Number(size.into()))
            }
            (Key::SourceFile, ..) => source.map_or(Cell::Unknown, |(file, _)| Cell::Text(file.into())),
            (Key::SourceLine, Some((file, line)), _) => Cell::Text(format!("{file}:{line}").into()),
            (.., Some((name, known))) => Cell::Function {
                name: name.clone(),
                dso: dso.unwrap_or_else(|| "[unknown]".into()),
                start: (!known.is_inlined).then(|| known.symbol.map_or(0, |symbol| symbol.start)),
                offset: site
                    .offset
                    .zip(known.symbol)
                    .filter(|_| key != Key::Symbol)
                    .map(|(offset, symbol)| offset.wrapping_sub(symbol.start)),
                mode: site.mode,
            },
            _ => Cell::Address { offset: site.offset.unwrap_or(0), dso, mode: site.mode },
        }
    }
}
