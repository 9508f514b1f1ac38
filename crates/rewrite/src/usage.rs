//! Which mappings samples use: by their address, stack, branches or data.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use tachy_analysis::{Batch, Delivery, Frame, Resolver, RunError, Session, StackReader, Summary, Symbols, Worker};
use tachy_format::{CpuMode, Header, SampleType};
use tachy_tasks::{Dso, DsoId, DsoKind, Mapping, Place, Thread};

/// One worker's way to the mappings that samples use.
pub(crate) struct Usage {
    resolver: Resolver,
    stacks: StackReader,
    frames: Vec<Frame>,
}

/// The first use in a batch of one of a thread's mappings.
pub(crate) struct Use {
    /// The index of the sample in the batch.
    pub item: usize,
    mode: CpuMode,
    address: u64,
}

impl Use {
    pub fn place<'a>(&self, thread: &'a Thread) -> Place<'a> {
        locate(thread, self.mode, self.address)
    }
}

/// Recordings often state too short a range for the kernel's image.
fn locate(thread: &Thread, mode: CpuMode, address: u64) -> Place<'_> {
    let place = thread.locate(mode, address);
    Place { mapping: place.mapping.or_else(|| thread.kernel_image().filter(|_| mode == CpuMode::Kernel)), ..place }
}

impl Usage {
    pub fn new(symbols: &Arc<Symbols>, header: &Header) -> Self {
        Self { resolver: Resolver::new(symbols.clone()), stacks: StackReader::new(header), frames: Vec::new() }
    }

    /// In the order of the samples.
    pub fn of(&mut self, batch: &Batch) -> Vec<Use> {
        self.resolver.follow(batch.header());
        let (mut uses, mut seen) = (Vec::new(), HashSet::<(*const Thread, *const Mapping)>::new());
        for (index, item) in batch.items().enumerate() {
            let Some(sample) = batch.header().event_of(item.record).and_then(|_| item.sample()) else { continue };
            let (attr, thread) = (&batch.header().events()[item.event].attr, &**item.thread);
            self.stacks.load((&item, &sample, attr), &mut self.resolver, usize::MAX, &mut self.frames);
            let stack = self.frames.iter().map(|frame| locate(thread, frame.mode, frame.address));
            let data = attr.sample_type.contains(SampleType::ADDR).then_some(sample.addr);
            let others = sample.branches.iter().flat_map(|branch| [branch.from, branch.to]).chain(data);
            let places = [locate(thread, sample.mode(), sample.ip)].into_iter().chain(stack);
            for Place { mode, address, mapping } in places.chain(others.map(|address| thread.locate_any(address))) {
                if mapping.is_some_and(|mapping| seen.insert((thread, mapping))) {
                    uses.push(Use { item: index, mode, address });
                }
            }
        }
        uses
    }
}

/// A program, library, module or kernel that samples use.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UsedFile {
    /// Its path as recorded, or a name such as `[vdso]`.
    pub path: Vec<u8>,
    /// Its build id, if the recording has it.
    pub build_id: Option<Vec<u8>>,
}

struct Collector {
    usage: Usage,
    files: HashMap<DsoId, Arc<Dso>>,
    header: Arc<Header>,
}

impl Worker for Collector {
    fn process(&mut self, batch: &Batch) {
        self.header = batch.header().clone();
        let items: Vec<_> = batch.items().collect();
        let uses = self.usage.of(batch);
        let code = uses.iter().filter_map(|used| used.place(items[used.item].thread).mapping);
        // A program's variables are named from it too, but not every file that is mapped is a program.
        let files = code.filter(|it| !it.is_data || it.dso.build_id.is_some()).map(|mapping| &mapping.dso);
        self.files.extend(files.map(|dso| (dso.id, dso.clone())));
    }
}

/// The files that a reader of the recording needs, and what the pass saw.
pub fn used_files(session: Session) -> Result<(BTreeSet<UsedFile>, Summary), RunError> {
    let (symbols, header) = (session.symbols().clone(), session.header().clone());
    let collector =
        || Collector { usage: Usage::new(&symbols, &header), files: HashMap::new(), header: header.clone() };
    // A pipe's build ids may come after its last sample.
    let (workers, summary) = session.run(Delivery { all_records: true, ..Delivery::default() }, collector)?;
    let lists = workers.iter().map(|worker| &worker.header.features.build_ids[..]);
    let listed = lists.max_by_key(|list| list.len()).unwrap_or_default();
    let by_path: HashMap<&[u8], &[u8]> = listed.iter().map(|entry| (&entry.path[..], &entry.id[..])).collect();
    let is_file =
        |dso: &&Arc<Dso>| matches!(dso.kind, DsoKind::File | DsoKind::Vdso | DsoKind::Kernel | DsoKind::Module);
    let mut files: BTreeSet<_> = (workers.iter().flat_map(|worker| worker.files.values()).filter(is_file))
        .map(|dso| UsedFile {
            path: dso.path.to_vec(),
            build_id: dso.build_id.as_deref().or_else(|| by_path.get(&*dso.path).copied()).map(<[u8]>::to_vec),
        })
        .collect();
    // Hardware trace may lead anywhere.
    if header.has_trace() {
        files
            .extend(listed.iter().map(|entry| UsedFile { path: entry.path.clone(), build_id: Some(entry.id.clone()) }));
    }
    Ok((files, summary))
}
