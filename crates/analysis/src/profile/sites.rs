//! Places in code, told apart only as finely as the query needs.

use std::sync::Arc;

use hashbrown::HashMap;
use tachy_format::CpuMode;
use tachy_symbols::SourceFrame;
use tachy_tasks::{Dso, DsoId};

use crate::{Filter, Symbol};

/// A place in code. Several can be equal, even those of one worker, and nothing may be ordered by their numbers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub dso: Option<DsoId>,
    pub mode: CpuMode,
    /// The offset in the file, where that tells sites apart.
    pub offset: Option<u64>,
    /// Apart, because the sites that there are most of have no function and no line.
    pub known: Option<Box<Known>>,
}

/// What symbols and debug information say of a site.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Known {
    pub symbol: Option<Symbol>,
    /// The inlined function's name, or else the symbol's.
    pub function: Option<Arc<str>>,
    pub is_inlined: bool,
    pub line: Option<(Arc<str>, u32)>,
}

impl Site {
    pub fn function(&self) -> Option<&Arc<str>> {
        self.known.as_ref()?.function.as_ref()
    }

    pub fn is_inlined(&self) -> bool {
        self.known.as_ref().is_some_and(|known| known.is_inlined)
    }
}

/// Sites by number, and the files that they are in.
#[derive(Default)]
pub(super) struct Sites {
    pub all: Vec<Site>,
    pub dsos: HashMap<DsoId, Arc<Dso>>,
    /// What merged recordings called each file, where that is not its name here.
    pub aliases: HashMap<DsoId, Vec<Arc<Dso>>>,
}

impl Sites {
    pub fn get(&self, site: u32) -> &Site {
        &self.all[site as usize]
    }

    pub fn without_sites(&self) -> Self {
        Self { all: Vec::new(), dsos: self.dsos.clone(), aliases: self.aliases.clone() }
    }

    /// Whether a stack, leaf first, ends in the function of a sample's own site or in what was inlined into that.
    pub fn is_innermost(&self, own: u32, stack: impl Iterator<Item = u32>) -> bool {
        let own = self.get(own);
        for frame in stack.map(|site| self.get(site)) {
            let is_same_place = own.function().is_some() || frame.offset == own.offset;
            if frame.dso == own.dso && frame.function() == own.function() && is_same_place {
                return true;
            }
            if !frame.is_inlined() {
                break;
            }
        }
        false
    }

    pub fn dso_of(&self, site: &Site) -> Option<&Dso> {
        site.dso.map(|id| &*self.dsos[&id])
    }

    /// A site's file, by each name that chooses it.
    pub fn names_of(&self, site: &Site) -> impl Iterator<Item = Option<&Dso>> {
        let aliases = site.dso.and_then(|id| self.aliases.get(&id)).into_iter().flatten();
        std::iter::once(self.dso_of(site)).chain(aliases.map(|dso| Some(&**dso)))
    }

    /// Whether a filter wants a site's file and function.
    pub fn passes(&self, site: &Site, filter: &Filter) -> bool {
        self.names_of(site).any(|dso| filter.allows_code(dso, site.function().map(|name| &**name)))
    }
}

/// Whether a frame's source is one of the headers or crates that come with a C, C++ or Rust compiler.
pub(super) fn is_of_standard_library(frame: &SourceFrame) -> bool {
    let places = ["/usr/include/", "/usr/lib/", "/include/c++/", "/rustc/", "/rustlib/src/rust/", "/rust/deps/"];
    frame.file.as_deref().is_some_and(|file| places.iter().any(|place| file.contains(place)))
}
