//! A query's samples one at a time, with the names, filters and shape that its profile would have.

use std::sync::{Arc, Mutex};

use tachy_format::{Header, Sample, SampleType};
use tachy_tasks::{Dso, Thread};
use tachy_trust::Trust;

use super::context::trace_text;
use super::reshape::{Marker, Renamer, own_site};
use super::site_cache::{Role, SiteCache};
use super::sites::Sites;
use super::{Key, Query, unnamed};
use crate::memory::{Access, DataTable, Field, Locator, Needs, Region};
use crate::pipeline::lock;
use crate::shape::{Marks, Move};
use crate::symbols::BuildIds;
use crate::{Batch, Events, Frame, Item, Resolver, Session, StackReader, Summary, Symbols};

/// A reader starts afresh once it knows this many places, since stray addresses are without number.
const MAX_SITES: usize = 1 << 17;

/// A place in code, as the query shows it.
#[derive(Clone, Copy, Debug)]
pub struct NamedFrame<'a> {
    /// Its function, or what the shape calls it.
    pub function: Option<&'a str>,
    /// The offset in its file, if it has no such name.
    pub offset: Option<u64>,
    /// Its file.
    pub dso: Option<&'a Dso>,
    /// That file's build id.
    pub build_id: Option<&'a [u8]>,
    /// Its source file and line, if the query asks for lines.
    pub line: Option<(&'a str, u32)>,
}

/// A sample that passes the query's filters. `F` is what its reader makes of a [`NamedFrame`].
pub struct NamedSample<'a, F> {
    /// Its fields.
    pub sample: &'a Sample<'a>,
    /// The index of its event.
    pub event: usize,
    /// Its thread.
    pub thread: &'a Thread,
    /// The code that it counts for.
    pub own: &'a F,
    /// Its stack, leaf first, as in a [`StackTree`](super::StackTree).
    pub stack: Vec<F>,
    /// A tracepoint's text, if the query has that key.
    pub trace: Option<Arc<str>>,
    /// What it touched, if its event records data addresses.
    pub access: Option<(Access, Region, Option<Field>)>,
}

/// What the readers of one recording share.
pub struct SampleTables {
    query: Query,
    events: Arc<Events>,
    symbols: Arc<Symbols>,
    data: Mutex<DataTable>,
    named: Mutex<tachy_trust::Names>,
}

impl SampleTables {
    /// For the samples of a session.
    pub fn new(query: Query, session: &Session) -> Self {
        let (data, named) = Default::default();
        Self { query, events: session.events().clone(), symbols: session.symbols().clone(), data, named }
    }

    /// How far the samples can be trusted, once every reader has been dropped.
    pub fn trust(&self, summary: &Summary) -> Trust {
        Trust { names: Some(lock(&self.named).clone()), ..summary.trust() }
    }
}

/// What is known of each site, by its number.
struct Shown<'a, F> {
    cache: SiteCache<'a>,
    renamer: Renamer,
    marker: Marker,
    renamed: Sites,
    marks: Vec<Marks>,
    passes: Vec<bool>,
    /// How often it was a frame, and how often the sampled address.
    counts: Vec<(u64, u64)>,
    frames: Vec<F>,
    build_ids: BuildIds,
}

impl<'a, F> Shown<'a, F> {
    fn new(tables: &'a SampleTables) -> Self {
        let (renamer, marker, renamed, marks, passes, counts, frames, build_ids) = Default::default();
        let cache = SiteCache::new(&tables.query);
        Self { cache, renamer, marker, renamed, marks, passes, counts, frames, build_ids }
    }

    /// Takes in the sites that the cache has added.
    fn catch_up(&mut self, query: &Query, header: &Header, make: fn(NamedFrame<'_>) -> F) {
        let sites = &self.cache.sites;
        for old in &sites.all[self.frames.len()..] {
            let (new, dso) = (self.renamer.rename(&query.shape, sites, old), sites.dso_of(old));
            self.marks.push(self.marker.marks(&query.shape, sites, old, &new));
            self.passes.push(sites.passes(&new, &query.filter));
            self.counts.push((0, 0));
            self.frames.push(make(NamedFrame {
                function: new.function().map(|name| &**name),
                offset: new.offset.filter(|_| new.function().is_none()),
                dso,
                build_id: dso.and_then(|dso| self.build_ids.of(dso, Some(header))),
                line: new.known.as_ref().and_then(|known| known.line.as_ref()).map(|(file, line)| (&**file, *line)),
            }));
            self.renamed.all.push(new);
        }
    }

    /// Applies the shape and the filter to a sample's sites, outermost first, and returns the one that it counts for.
    fn reshape(&self, query: &Query, own: u32, recorded: &[u32], kept: &mut Vec<u32>) -> Option<u32> {
        kept.clear();
        for &site in recorded {
            match query.shape.step(self.marks[site as usize], kept.iter().rev().map(|&it| self.marks[it as usize])) {
                Move::Push => kept.push(site),
                Move::Pop(count) => kept.truncate(kept.len() - count),
            }
        }
        let was_innermost = || self.cache.sites.is_innermost(own, recorded.iter().rev().copied());
        let own = own_site(&query.shape, own, was_innermost, kept.iter().rev().copied(), &self.marks, &self.renamed)?;
        let passes = |site: &u32| self.passes[*site as usize];
        if !(passes(&own) || query.children && kept.iter().any(passes)) {
            return None;
        }
        if !self.renamed.is_innermost(own, kept.iter().rev().copied()) {
            kept.push(own);
        }
        Some(own)
    }
}

/// One worker's way to named samples.
pub struct SampleReader<'a, F> {
    tables: &'a SampleTables,
    make: fn(NamedFrame<'_>) -> F,
    resolver: Resolver,
    reader: StackReader,
    locator: Locator<'a>,
    shown: Shown<'a, F>,
    frames: Vec<Frame>,
    recorded: Vec<u32>,
    kept: Vec<u32>,
}

impl<'a, F> SampleReader<'a, F> {
    /// `make` is called once for each distinct frame, or a few times in a long recording.
    pub fn new(tables: &'a SampleTables, make: fn(NamedFrame<'_>) -> F) -> Self {
        let (header, (frames, recorded, kept)) = (tables.events.header(), Default::default());
        let (resolver, reader) = (Resolver::new(tables.symbols.clone()), StackReader::new(header));
        let locator = Locator::new(&tables.data, header, Needs::Fields);
        Self { tables, make, resolver, reader, locator, shown: Shown::new(tables), frames, recorded, kept }
    }

    /// Gives `take` each sample of a batch that passes the filters, unless `event` is another than its own.
    pub fn read(&mut self, batch: &Batch, event: Option<usize>, mut take: impl FnMut(NamedSample<'_, F>))
    where
        F: Clone,
    {
        let (query, header) = (&self.tables.query, batch.header());
        self.resolver.follow(header);
        self.locator.follow(header);
        if self.shown.frames.len() > MAX_SITES {
            self.forget();
        }
        for item in batch.items() {
            let is_wanted = event.is_none_or(|event| event == item.event) && query.filter.allows_thread(item.thread);
            let sample = item.sample().filter(|sample| is_wanted && query.filter.covers(sample.time, sample.cpu));
            let Some((own, sample)) = sample.and_then(|it| Some((self.find_sites(&item, &it, header)?, it))) else {
                continue;
            };
            let (thread, event, frames) = (&**item.thread, &header.events()[item.event], &self.shown.frames);
            let format = self.tables.events.format(event).filter(|_| query.has(Key::Trace));
            let access = event.attr.sample_type.intersects(SampleType::ADDR | SampleType::DATA_SRC).then(|| {
                let access = self.locator.access(&sample, item.event, thread, &mut self.resolver);
                let data = lock(&self.tables.data);
                (access, data.regions.get(access.region).clone(), data.fields.get(access.field).clone())
            });
            take(NamedSample {
                sample: &sample,
                event: item.event,
                thread,
                own: &frames[own as usize],
                stack: self.kept.iter().rev().map(|&site| frames[site as usize].clone()).collect(),
                trace: format.map(|format| trace_text(query, format, sample.raw, thread, &mut self.resolver)),
                access,
            });
        }
    }

    /// Leaves a sample's stack in `kept`, and returns its own site if it counts.
    fn find_sites(&mut self, item: &Item<'_>, sample: &Sample<'_>, header: &Header) -> Option<u32> {
        let Self { tables, resolver, shown, frames, recorded, .. } = self;
        let (query, thread, cache) = (&tables.query, &**item.thread, &mut shown.cache);
        self.reader.load((item, sample, &header.events()[item.event].attr), resolver, query.max_stack, frames);
        recorded.clear();
        for frame in frames.iter().rev() {
            let role = if frame.is_return { Role::Return } else { Role::Frame };
            let place = resolver.locate(thread, frame.mode, frame.address);
            let found = cache.find(resolver, thread, place, role);
            recorded.extend_from_slice(cache.sites(&found));
        }
        let place = resolver.locate(thread, sample.mode(), sample.ip);
        let found = cache.find(resolver, thread, place, Role::Instruction);
        let own = *cache.sites(&found).first()?;
        shown.catch_up(query, header, self.make);
        recorded.iter().for_each(|&site| shown.counts[site as usize].0 += 1);
        let (as_frame, as_leaf) = &mut shown.counts[own as usize];
        (*as_frame, *as_leaf) = (*as_frame + u64::from(recorded.is_empty()), *as_leaf + 1);
        shown.reshape(query, own, recorded, &mut self.kept)
    }

    /// Lets the sites go, once they have been counted.
    fn forget(&mut self) {
        let Shown { cache, counts, .. } = std::mem::replace(&mut self.shown, Shown::new(self.tables));
        unnamed::add(
            &mut lock(&self.tables.named),
            &cache.sites,
            cache.sites.all.iter().zip(counts),
            Some(&self.tables.symbols),
        );
    }
}

impl<F> Drop for SampleReader<'_, F> {
    fn drop(&mut self) {
        self.forget();
    }
}
