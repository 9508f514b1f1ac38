//! Places in code, told apart only as finely as the query needs.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use tachy_format::CpuMode;
use tachy_symbols::SourceFrame;
use tachy_tasks::{Dso, Place, Thread};

use super::{FrameKey, Key, Query};
use crate::pipeline::lock;
use crate::{Resolver, Symbol};

/// A place in code. Its number depends on which worker met it first, so nothing may be ordered by that.
#[derive(Clone)]
pub(super) struct Site {
    pub dso: Option<Arc<Dso>>,
    pub mode: CpuMode,
    pub symbol: Option<Symbol>,
    /// The offset in the file, where that tells sites apart.
    pub offset: Option<u64>,
    pub inlined: Option<Arc<str>>,
    pub line: Option<(Arc<str>, u32)>,
    /// The name of `symbol`. It follows from the rest, and is filled in when the site is new.
    pub name: Option<Arc<str>>,
}

impl Site {
    fn identity(&self) -> impl Hash + Eq {
        (self.dso.as_ref().map(|dso| dso.id), self.mode, self.symbol, self.offset, &self.inlined, &self.line)
    }

    pub fn function(&self) -> Option<&Arc<str>> {
        self.inlined.as_ref().or(self.name.as_ref())
    }
}

/// The sites that any worker has met.
#[derive(Default)]
pub(super) struct SiteTable {
    sites: Vec<Site>,
    index: HashTable<(u32, u32)>,
    hasher: DefaultHashBuilder,
}

/// The table wants entropy in the top bits too.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl SiteTable {
    pub fn into_vec(self) -> Vec<Site> {
        self.sites
    }

    fn hash(&self, site: &Site) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        site.identity().hash(&mut hasher);
        hasher.finish() as u32
    }

    fn find(&self, site: &Site) -> Option<u32> {
        let hash = self.hash(site);
        let is_it = |&(id, known): &(u32, u32)| known == hash && self.sites[id as usize].identity() == site.identity();
        self.index.find(widen(hash), is_it).map(|entry| entry.0)
    }

    fn intern(&mut self, site: Site) -> u32 {
        self.find(&site).unwrap_or_else(|| {
            let (id, hash) = (self.sites.len() as u32, self.hash(&site));
            self.index.insert_unique(widen(hash), (id, hash), |entry| widen(entry.1));
            self.sites.push(site);
            id
        })
    }
}

/// What an address is to a sample.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// The sampled instruction, or an end of a branch: always one site, in the real function.
    Instruction,
    /// A frame of the stack.
    Frame,
    /// A frame whose address is after its call.
    Return,
}

/// The sites of one address, outermost first: `first` itself when `count` is 1, else a range of `SiteCache::chains`.
#[derive(Clone, Copy)]
struct Found {
    first: u32,
    count: u32,
}

/// One worker's way from addresses to sites.
pub(super) struct SiteCache<'a> {
    shared: &'a Mutex<SiteTable>,
    query: &'a Query,
    needs_symbols: bool,
    needs_offsets: bool,
    needs_lines: bool,
    /// By offset, and by file, mode and role in one word.
    known: HashMap<(u64, u64), Found>,
    functions: HashMap<Symbol, u32>,
    chains: Vec<u32>,
}

impl<'a> SiteCache<'a> {
    pub fn new(query: &'a Query, shared: &'a Mutex<SiteTable>) -> Self {
        let needs_lines = [Key::SourceLine, Key::SourceFile].into_iter().any(|key| query.asks_of_code(key))
            || matches!(query.trees, Some(FrameKey::SourceLine | FrameKey::Address));
        let needs_offsets = query.asks_of_code(Key::Address) || query.trees == Some(FrameKey::Address);
        let needs_symbols = needs_lines
            || needs_offsets
            || query.asks_of_code(Key::Symbol)
            || query.trees.is_some()
            || query.hide_unresolved
            || query.filter.needs_symbols();
        let (known, functions) = Default::default();
        Self { shared, query, needs_symbols, needs_offsets, needs_lines, known, functions, chains: Vec::new() }
    }

    /// The sites of a place, outermost first. None if it is in no function and the query hides such places.
    #[inline]
    pub fn sites(
        &mut self,
        resolver: &mut Resolver,
        thread: &Thread,
        place: &Place<'_>,
        role: Role,
    ) -> impl Iterator<Item = u32> {
        let role = if self.needs_lines || self.query.inline { role } else { Role::Instruction };
        let dso = place.dso().map_or(u32::MAX, |dso| dso.id.0);
        let key = (
            if self.needs_symbols { place.offset() } else { 0 },
            u64::from(dso) << 16 | (place.mode as u64) << 8 | role as u64,
        );
        let found = match self.known.get(&key) {
            Some(found) => *found,
            None => {
                let found = self.look_up(resolver, thread, place, role);
                self.known.insert(key, found);
                found
            }
        };
        let chains = &self.chains;
        (0..found.count)
            .map(move |index| if found.count == 1 { found.first } else { chains[(found.first + index) as usize] })
    }

    fn look_up(&mut self, resolver: &mut Resolver, thread: &Thread, place: &Place<'_>, role: Role) -> Found {
        let symbol = self.needs_symbols.then(|| resolver.symbol(thread, place)).flatten();
        if symbol.is_none() && self.query.hide_unresolved {
            return Found { first: 0, count: 0 };
        }
        let expands = self.query.inline && self.needs_symbols && role != Role::Instruction;
        let source = if self.needs_lines || expands {
            resolver.source_frames(thread, place, role == Role::Return)
        } else {
            Vec::new()
        };
        let line =
            |frame: &SourceFrame| Some((frame.file.as_deref()?.into(), frame.line?)).filter(|_| self.needs_lines);
        let innermost = source.first().and_then(line);
        // Without a function or a line, only the offset can name the place.
        let keeps_offset =
            self.needs_offsets || (self.needs_symbols && symbol.is_none()) || (self.needs_lines && innermost.is_none());
        let offset = keeps_offset.then(|| place.offset());
        let site = |inlined, line| Site {
            dso: place.dso().cloned(),
            mode: place.mode,
            symbol,
            offset,
            inlined,
            line,
            name: None,
        };

        let Some((real, inlined)) = source.split_last().filter(|(_, inlined)| expands && !inlined.is_empty()) else {
            let first = match symbol.filter(|_| offset.is_none() && innermost.is_none()) {
                Some(symbol) => {
                    *self.functions.entry(symbol).or_insert_with(|| intern(self.shared, resolver, site(None, None)))
                }
                None => intern(self.shared, resolver, site(None, innermost)),
            };
            return Found { first, count: 1 };
        };
        let inlined =
            inlined.iter().rev().map(|frame| site(Some(frame.function.as_deref().unwrap_or("??").into()), line(frame)));
        let sites: Vec<u32> = std::iter::once(site(None, line(real)))
            .chain(inlined)
            .map(|site| intern(self.shared, resolver, site))
            .collect();
        let first = self.chains.len() as u32;
        self.chains.extend(&sites);
        Found { first, count: sites.len() as u32 }
    }
}

fn intern(shared: &Mutex<SiteTable>, resolver: &Resolver, mut site: Site) -> u32 {
    if let Some(symbol) = &site.symbol {
        if let Some(id) = lock(shared).find(&site) {
            return id;
        }
        // Demangling is slow, so it is done outside the lock.
        site.name = Some(resolver.name(symbol).into());
    }
    lock(shared).intern(site)
}
