//! From addresses to sites, with each looked up once.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use hashbrown::HashMap;
use tachy_format::CpuMode;
use tachy_symbols::SourceFrame;
use tachy_tasks::{DsoId, Place, Thread};

use super::Query;
use super::flat_map::FlatMap;
use super::sites::{Known, Site, Sites, is_of_standard_library};
use crate::prefetch::AHEAD;
use crate::{Resolver, SpanCache, Symbol, growth};

/// Set in a looked-up number that is not a site, but the index of a list of sites.
const IS_LIST: u32 = 1 << 31;
/// Past this many addresses a worker waits for their files after all, since each splits the stacks that it is in.
const MAX_PUT_OFF: usize = 1 << 15;
const NOT_FOUND: u32 = u32::MAX;
/// Where in the tag of an [`Address`] its file is. Below are its mode and role.
const FILE_SHIFT: u32 = 5;

/// What an address is to a sample.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The sampled instruction, or an end of a branch: always one site, in the real function.
    Instruction = 1,
    /// A frame of the stack.
    Frame,
    /// A frame whose address is after its call.
    Return,
}

/// An offset, and what it is an offset in. The tag is never 0.
#[derive(Clone, Copy, Default, Eq)]
#[repr(Rust, packed(4))]
struct Address {
    offset: u64,
    tag: u32,
}

impl PartialEq for Address {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.offset ^ other.offset) | u64::from(self.tag ^ other.tag) == 0
    }
}

impl Hash for Address {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.offset, self.tag).hash(state);
    }
}

/// An address whose sites are wanted.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    key: Address,
    /// Its number in the batch.
    thread: u16,
    mode: CpuMode,
    role: Role,
    address: u64,
}

impl Wanted {
    #[inline]
    fn is_mapped(&self) -> bool {
        self.key.tag >> FILE_SHIFT != 0
    }

    #[inline]
    fn place<'t>(&self, resolver: &mut Resolver, thread: &'t Thread) -> Place<'t> {
        let Self { mode, address, .. } = *self;
        if self.is_mapped() { resolver.locate(thread, mode, address) } else { Place { mode, address, mapping: None } }
    }
}

/// One worker's way from addresses to sites.
pub(super) struct SiteCache<'a> {
    query: &'a Query,
    needs_symbols: bool,
    needs_offsets: bool,
    needs_lines: bool,
    /// A function is one site, wherever in it an address is.
    by_functions: bool,
    /// Code without a name has one site for each file. Stray values in stacks would otherwise make millions.
    by_file: Option<HashMap<(Option<DsoId>, CpuMode), u32>>,
    /// Addresses in functions, when the function is all that is asked.
    by_span: SpanCache,
    /// Every other address.
    by_address: FlatMap<Address, u32>,
    by_function: HashMap<Symbol, u32>,
    by_source: HashMap<(Option<u64>, Known), u32>,
    /// The sites of addresses that do not have exactly one. The first is empty.
    lists: Vec<Vec<u32>>,
    put_off: Vec<(u32, Wanted, Arc<Thread>)>,
    /// Room for [`pick`].
    picked: Vec<u32>,
    pub sites: Sites,
}

impl<'a> SiteCache<'a> {
    pub fn new(query: &'a Query) -> Self {
        let (needs_lines, needs_offsets, needs_symbols) =
            (query.needs_lines(), query.needs_offsets(), query.needs_symbols());
        let (by_span, by_address, by_function, by_source, sites) = Default::default();
        let lists = vec![Vec::new()];
        Self {
            query,
            needs_symbols,
            needs_offsets,
            needs_lines,
            by_functions: needs_symbols && !(needs_lines || needs_offsets || query.inline),
            by_file: (query.shape.unnamed_by_file && !(needs_lines || needs_offsets || query.inline))
                .then(HashMap::new),
            by_span,
            by_address,
            by_function,
            by_source,
            lists,
            put_off: Vec::new(),
            picked: Vec::new(),
            sites,
        }
    }

    #[inline(always)]
    pub fn want(&self, thread: u16, place: Place<'_>, role: Role) -> Wanted {
        let role = if self.needs_lines || self.query.inline { role } else { Role::Instruction };
        let tag = place.dso().map_or(0, |dso| dso.id.0 + 1) << FILE_SHIFT | (place.mode as u32) << 2 | role as u32;
        let needs_offset = self.needs_symbols && (place.mapping.is_some() || self.by_file.is_none());
        let key = Address { offset: if needs_offset { place.offset() } else { 0 }, tag };
        Wanted { key, thread, mode: place.mode, role, address: place.address }
    }

    /// Replaces `found` with a number for each address, which [`sites`](Self::sites) turns into its sites.
    pub fn find_all(
        &mut self,
        resolver: &mut Resolver,
        (wanted, threads): (&[Wanted], &[Arc<Thread>]),
        found: &mut Vec<u32>,
    ) {
        found.clear();
        found.resize(wanted.len(), NOT_FOUND);
        // Each table has a loop of its own, so that it is known beforehand where to look.
        let mut picked = std::mem::take(&mut self.picked);
        let key_of = |index: &u32| wanted[*index as usize].key;
        pick(&mut picked, wanted.iter().map(|wanted| self.has_span(wanted)));
        for (turn, index) in picked.iter().enumerate() {
            picked.get(turn + AHEAD).map(key_of).inspect(|later| self.by_span.prefetch(later.tag, later.offset));
            let Address { offset, tag } = key_of(index);
            found[*index as usize] = self.by_span.get(tag, offset).unwrap_or(NOT_FOUND);
        }
        pick(&mut picked, found.iter().map(|found| *found == NOT_FOUND));
        for (turn, index) in picked.iter().enumerate() {
            picked.get(turn + AHEAD).map(key_of).inspect(|later| self.by_address.prefetch(*later));
            let wanted = &wanted[*index as usize];
            let known = self.by_address.get(wanted.key);
            found[*index as usize] =
                known.unwrap_or_else(|| self.learn_or_put_off(resolver, wanted, &threads[usize::from(wanted.thread)]));
        }
        self.picked = picked;
    }

    /// The same for one place, which is never put off.
    #[inline]
    pub fn find(&mut self, resolver: &mut Resolver, thread: &Thread, place: Place<'_>, role: Role) -> u32 {
        // Only `find_all` goes by the thread's number.
        let wanted = &self.want(0, place, role);
        let known = self.in_span(wanted).or_else(|| self.by_address.get(wanted.key));
        known.unwrap_or_else(|| self.learn(resolver, wanted, thread, &place))
    }

    #[inline]
    fn in_span(&self, wanted: &Wanted) -> Option<u32> {
        self.has_span(wanted).then(|| self.by_span.get(wanted.key.tag, wanted.key.offset))?
    }

    /// Rather than wait for a file, gives an address a site of its own, which [`finish`](Self::finish) fills in.
    #[inline(never)]
    fn learn_or_put_off(&mut self, resolver: &mut Resolver, wanted: &Wanted, thread: &Arc<Thread>) -> u32 {
        // Another address of the same batch may have brought its function.
        if let Some(found) = self.in_span(wanted) {
            return found;
        }
        let place = &wanted.place(resolver, thread);
        let has_one_site = !self.query.hide_unresolved && !self.expands(wanted.role);
        if !(has_one_site && self.needs_symbols && self.put_off.len() < MAX_PUT_OFF && resolver.would_wait(place)) {
            return self.learn(resolver, wanted, thread, place);
        }
        let site = self.add(place, None, None);
        self.put_off.push((site, *wanted, thread.clone()));
        *self.by_address.get_or_insert_with(wanted.key, || site)
    }

    /// All the sites.
    pub fn finish(mut self, resolver: &mut Resolver) -> Sites {
        for (site, wanted, thread) in std::mem::take(&mut self.put_off) {
            let place = wanted.place(resolver, &thread);
            let found = self.look_up(resolver, &thread, &place, wanted.role);
            self.sites.all[site as usize] = self.sites.get(found).clone();
        }
        self.sites
    }

    fn learn(&mut self, resolver: &mut Resolver, wanted: &Wanted, thread: &Thread, place: &Place<'_>) -> u32 {
        let (key, found) = (wanted.key, self.look_up(resolver, thread, place, wanted.role));
        let is_whole_function = self.has_span(wanted)
            && self.sites(&found).first().is_some_and(|&site| self.sites.get(site).offset.is_none());
        match is_whole_function.then(|| resolver.span(thread, place, SpanCache::bounds(key.offset))).flatten() {
            Some(span) if span.contains(&{ key.offset }) => self.by_span.put(key.tag, span, found),
            _ => _ = self.by_address.get_or_insert_with(key, || found),
        }
        found
    }

    /// The sites of an address, outermost first. None if it is in no function and the query hides such places.
    #[inline]
    pub fn sites<'s>(&'s self, found: &'s u32) -> &'s [u32] {
        if found & IS_LIST == 0 { std::slice::from_ref(found) } else { &self.lists[(found & !IS_LIST) as usize] }
    }

    #[inline]
    fn has_span(&self, wanted: &Wanted) -> bool {
        self.by_functions & wanted.is_mapped()
    }

    /// Whether an address has a site for each function that is inlined there.
    fn expands(&self, role: Role) -> bool {
        self.query.inline && self.needs_symbols && role != Role::Instruction
    }

    fn look_up(&mut self, resolver: &mut Resolver, thread: &Thread, place: &Place<'_>, role: Role) -> u32 {
        let symbol = (self.needs_symbols && place.mapping.is_some()).then(|| resolver.symbol(thread, place)).flatten();
        if symbol.is_none() && self.query.hide_unresolved {
            return IS_LIST;
        }
        let expands = self.expands(role);
        if self.needs_lines || self.needs_offsets || expands {
            let source = if self.needs_lines || expands {
                resolver.source_frames(thread, place, role == Role::Return)
            } else {
                Vec::new()
            };
            return self.add_finely(resolver, place, symbol, &source, expands);
        }
        let Some(symbol) = symbol else { return self.add_unnamed(place) };
        self.by_function.get(&symbol).copied().unwrap_or_else(|| {
            let known = Known {
                symbol: Some(symbol),
                function: Some(resolver.shared_name(symbol)),
                is_inlined: false,
                line: None,
            };
            let site = self.add(place, None, Some(known));
            self.by_function.insert(symbol, site);
            site
        })
    }

    /// For queries that look inside functions. `source` is innermost first.
    fn add_finely(
        &mut self,
        resolver: &Resolver,
        place: &Place<'_>,
        symbol: Option<Symbol>,
        source: &[SourceFrame],
        expands: bool,
    ) -> u32 {
        let needs_lines = self.needs_lines;
        let line =
            |frame: Option<&SourceFrame>| Some((frame?.file.as_deref()?.into(), frame?.line?)).filter(|_| needs_lines);
        // Without a function or a line, only the offset can name the place.
        let keeps_offset = self.needs_offsets || symbol.is_none() || (needs_lines && line(source.first()).is_none());
        let own = source.iter().position(|frame| !is_of_standard_library(frame)).filter(|_| self.query.own_code);
        let (real, inlined) = source
            .split_last()
            .filter(|_| expands)
            .map_or((source.get(own.unwrap_or(0)), &[][..]), |(real, inlined)| (Some(real), inlined));
        let own_inlined =
            own.filter(|own| !expands && own + 1 < source.len()).and_then(|own| source[own].function.as_deref());
        let real = Known {
            symbol,
            function: own_inlined.map(Arc::from).or_else(|| symbol.map(|symbol| resolver.shared_name(symbol))),
            is_inlined: own_inlined.is_some(),
            line: line(real),
        };
        let inlined = inlined.iter().rev().map(|frame| {
            let function = Some(frame.function.as_deref().unwrap_or("??").into());
            Known { symbol, function, is_inlined: true, line: line(Some(frame)) }
        });
        let mut intern = |known: Known| {
            let key = (keeps_offset.then(|| place.offset()), known);
            // Without a symbol, the key does not say which file it is in.
            self.by_source.get(&key).copied().filter(|_| symbol.is_some()).unwrap_or_else(|| {
                let site = self.add(place, key.0, Some(key.1.clone()));
                self.by_source.insert(key, site);
                site
            })
        };
        match std::iter::once(real).chain(inlined).map(&mut intern).collect::<Vec<u32>>() {
            list if list.len() == 1 => list[0],
            list => {
                self.lists.push(list);
                (self.lists.len() - 1) as u32 | IS_LIST
            }
        }
    }

    fn add_unnamed(&mut self, place: &Place<'_>) -> u32 {
        let (key, next) = ((place.dso().map(|dso| dso.id), place.mode), self.sites.all.len() as u32);
        match self.by_file.as_mut().map(|known| *known.entry(key).or_insert(next)) {
            Some(known) if known != next => known,
            Some(_) => self.add(place, None, None),
            None => self.add(place, self.needs_symbols.then(|| place.offset()), None),
        }
    }

    fn add(&mut self, place: &Place<'_>, offset: Option<u64>, known: Option<Known>) -> u32 {
        let dso = place.dso().map(|dso| self.sites.dsos.entry(dso.id).or_insert_with(|| dso.clone()).id);
        growth::push(&mut self.sites.all, Site { dso, mode: place.mode, offset, known: known.map(Box::new) })
    }
}

/// Replaces `picked` with the indices of what is true, without a branch that could not be predicted.
#[inline]
fn pick(picked: &mut Vec<u32>, all: impl ExactSizeIterator<Item = bool>) {
    picked.resize(all.len(), 0);
    let count = all.zip(0..).fold(0, |count, (is_picked, index)| {
        picked[count] = index;
        count + usize::from(is_picked)
    });
    picked.truncate(count);
}

#[cfg(test)]
mod tests {
    use tachy_format::Label;

    use super::*;
    use crate::profile::Key;
    use crate::symbols::tests::{opening, thread_with};

    #[test]
    fn an_address_in_a_file_that_is_being_opened_is_named_at_the_end() {
        let (threads, query) = ([thread_with(&[])], Query { keys: vec![Key::Symbol], ..Query::default() });
        let place = threads[0].locate(CpuMode::User, Label::Blocked.address());
        let (mut resolver, mut cache) = (Resolver::new(opening(place.dso().unwrap())), SiteCache::new(&query));
        let (wanted, mut found) = ([cache.want(0, place, Role::Instruction); 2], Vec::new());
        cache.find_all(&mut resolver, (&wanted, &threads), &mut found);
        assert!(found[0] == found[1] && cache.sites.get(found[0]).function().is_none());
        assert_eq!(cache.finish(&mut resolver).get(found[0]).function().map(|name| &**name), Some("[blocked]"));
    }
}
