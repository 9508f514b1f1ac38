//! Which files of different recordings are the same file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashMap;
use tachy_format::Header;
use tachy_tasks::{Dso, DsoId, DsoKind};

use crate::profile::sites::{Site, Sites};
use crate::symbols::BuildIds;

/// The digits of a build id that tell builds of one name apart, unless they are the same too.
const SHORT_SUFFIX: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Identity {
    /// Without the zeros that old recordings pad it with.
    BuildId(Box<[u8]>),
    /// A file that has none, and what the recorder made of its contents.
    Fingerprint(Box<[u8]>, u32),
    /// A kernel whose build id was not recorded.
    Release(Option<String>),
    /// Anything else of which that is so.
    Path(DsoKind, Box<[u8]>),
}

struct Build {
    identity: Identity,
    /// One for each path that it had. It goes by the first.
    names: Vec<Dso>,
    /// Where the first recording had it, if it is a kernel.
    kernel_anchor: Option<u64>,
}

/// The distinct files so far. Their numbers are their indices.
#[derive(Default)]
pub(super) struct Builds {
    all: Vec<Build>,
    numbers: HashMap<Identity, usize>,
}

/// For each file of one recording, its new number and what to add to its addresses.
pub(super) struct Renumbering(HashMap<DsoId, (DsoId, u64)>);

impl Renumbering {
    pub fn site(&self, site: &Site) -> Site {
        let Some((dso, shift)) = site.dso.map(|dso| self.0[&dso]) else { return site.clone() };
        let mut known = site.known.clone();
        if let Some(symbol) = known.as_mut().and_then(|known| known.symbol.as_mut()) {
            symbol.start = symbol.start.wrapping_add(shift);
        }
        Site { dso: Some(dso), offset: site.offset.map(|offset| offset.wrapping_add(shift)), known, ..*site }
    }
}

/// A file without the symbols that its recording kept.
fn named_like(dso: &Dso, id: DsoId, build_id: Option<&[u8]>, suffix: &str) -> Dso {
    Dso {
        id,
        kind: dso.kind,
        path: dso.path.clone(),
        name: format!("{}{suffix}", dso.name),
        short_name: format!("{}{suffix}", dso.short_name),
        build_id: build_id.map(Box::from),
        inode: (0, 0),
        listed: Default::default(),
    }
}

impl Identity {
    fn of(dso: &Dso, build_id: Option<&[u8]>, header: &Header) -> Self {
        match (build_id, dso.kind, dso.listed.kept()) {
            (Some(id), ..) => Self::BuildId(id[..id.iter().rposition(|&byte| byte != 0).map_or(0, |at| at + 1)].into()),
            (None, DsoKind::File, Some(kept)) => Self::Fingerprint(dso.path.clone(), kept.fingerprint),
            (None, DsoKind::Kernel, _) => Self::Release(header.features.os_release.clone()),
            _ => Self::Path(dso.kind, dso.path.clone()),
        }
    }

    /// What follows its name where another build has that too.
    fn suffix(&self, digits: usize) -> String {
        match self {
            Self::BuildId(id) => id.iter().take(digits / 2).fold("@".into(), |text, byte| format!("{text}{byte:02x}")),
            Self::Fingerprint(_, fingerprint) => format!("@{fingerprint:08x}"),
            Self::Release(Some(release)) => format!("@{release}"),
            Self::Release(None) | Self::Path(..) => String::new(),
        }
    }
}

impl Builds {
    /// Takes in the files of a recording.
    pub fn add(&mut self, sites: &Sites, header: &Header, kernel_anchor: Option<u64>) -> Renumbering {
        let in_order: BTreeMap<_, _> = sites.dsos.iter().collect();
        let mut build_ids = BuildIds::default();
        let renumber = |(&old, dso): (&DsoId, &Arc<Dso>)| {
            let build_id = build_ids.of(dso, Some(header));
            let own_anchor = kernel_anchor.filter(|_| dso.kind == DsoKind::Kernel);
            let number = *self.numbers.entry(Identity::of(dso, build_id, header)).or_insert_with_key(|identity| {
                self.all.push(Build { identity: identity.clone(), names: Vec::new(), kernel_anchor: own_anchor });
                self.all.len() - 1
            });
            let (build, id) = (&mut self.all[number], DsoId(number as u32));
            if build.names.iter().all(|known| known.path != dso.path) {
                build.names.push(named_like(dso, id, build_id, ""));
            }
            (old, (id, build.kernel_anchor.zip(own_anchor).map_or(0, |(first, own)| first.wrapping_sub(own))))
        };
        Renumbering(in_order.into_iter().map(renumber).collect())
    }

    /// These sites, with their files named so that different builds can be told apart.
    pub fn finish(self, mut all: Vec<Site>) -> Sites {
        let stand_ins = self.stand_ins();
        all.iter_mut().filter_map(|site| site.dso.as_mut()).for_each(|dso| *dso = stand_ins[dso.0 as usize]);
        let used = || self.all.iter().zip(&stand_ins).filter(|(build, id)| build.names[0].id == **id);
        let mut namesakes = HashMap::<&str, Vec<&Identity>>::new();
        used().for_each(|(build, _)| namesakes.entry(&build.names[0].short_name).or_default().push(&build.identity));
        let digits = |all: &[&Identity]| {
            let mut seen = BTreeSet::new();
            let mut short = all.iter().map(|it| it.suffix(SHORT_SUFFIX)).filter(|suffix| !suffix.is_empty());
            if short.all(|suffix| seen.insert(suffix)) { SHORT_SUFFIX } else { usize::MAX }
        };
        let digits: HashMap<&str, usize> =
            namesakes.iter().filter(|(_, all)| all.len() > 1).map(|(name, all)| (*name, digits(all))).collect();

        let mut sites = Sites { all, ..Sites::default() };
        for (Build { identity, names, .. }, &id) in used() {
            let suffix = digits.get(&*names[0].short_name).map(|&digits| identity.suffix(digits)).unwrap_or_default();
            let copy = |dso: &Dso, suffix| Arc::new(named_like(dso, id, dso.build_id.as_deref(), suffix));
            sites.dsos.insert(id, copy(&names[0], &suffix));
            sites.aliases.insert(id, names[usize::from(suffix.is_empty())..].iter().map(|dso| copy(dso, "")).collect());
        }
        sites
    }

    /// The build that each counts as. perf lists build ids only for some files, so one without is taken for the build
    /// that other recordings have at its path, if they agree.
    fn stand_ins(&self) -> Vec<DsoId> {
        let mut at_path = HashMap::<&[u8], Vec<DsoId>>::new();
        let known = self.all.iter().filter(|build| matches!(build.identity, Identity::BuildId(_)));
        known.flat_map(|build| &build.names).for_each(|dso| at_path.entry(&dso.path).or_default().push(dso.id));
        let stand_in = |build: &Build| match (&build.identity, at_path.get(&*build.names[0].path).map(Vec::as_slice)) {
            (Identity::Path(..), Some([only])) => *only,
            _ => build.names[0].id,
        };
        self.all.iter().map(stand_in).collect()
    }
}
