//! Source lines that are looked up after the pass, and only in the files that cost enough to be shown.
//!
//! Every program makes a few accesses in the loader and the C library, whose debug information can take longer to read
//! than the recording.

use std::sync::{Arc, Mutex};

use hashbrown::{HashMap, HashSet};
use tachy_format::Operation;
use tachy_symbols::Binary;
use tachy_tasks::DsoId;

use super::gathered::Shares;
use super::sites::{Known, Site, is_of_standard_library};
use super::{Key, Profile, Query, Weight, assemble, read};
use crate::memory::Cost;
use crate::pipeline::lock;
use crate::{RunError, Session, Summary};

impl Profile {
    /// As [`build`](Self::build), for [`Overview::down_to`](crate::memory::Overview::down_to) with the same kinds and
    /// percentage. Code that cannot reach that percentage may lack its source line.
    pub fn build_down_to(
        session: Session,
        query: Query,
        kinds: Operation,
        least_percent: f64,
    ) -> Result<(Self, Summary), RunError> {
        // What a filter or a shape leaves is known only once the lines are.
        if least_percent == 0.0 || !query.allows_all() || query.needs_stacks() {
            return Self::build(session, query);
        }
        let keys = query.keys.iter().map(|&key| if key == Key::SourceLine { Key::Address } else { key }).collect();
        let (events, symbols, data) = (session.events().clone(), session.symbols().clone(), Mutex::default());
        let threads = session.threads().get();
        let (mut shares, summary) = read(session, &Query { keys, ..query.clone() }, &data)?;

        let files = costly_files(&shares, kinds, least_percent);
        let sites = Arc::get_mut(&mut shares.sites).expect("nothing shares them yet");
        let mut by_file = HashMap::<DsoId, Vec<&mut Site>>::new();
        for site in &mut sites.all {
            if let Some(dso) = site.dso.filter(|dso| files.contains(dso)) {
                by_file.entry(dso).or_default().push(site);
            }
        }
        // Each file comes again without sites, so that its types are read while its lines are.
        let jobs = by_file.into_iter().flat_map(|(dso, sites)| [(dso, Some(sites)), (dso, None)]);
        let waiting = Mutex::new(jobs);
        let work = || {
            for (dso, sites) in std::iter::from_fn(|| lock(&waiting).next()) {
                symbols.with_code(dso, |binary| match (binary, sites) {
                    (Ok(binary), Some(sites)) => sites.into_iter().for_each(|it| add_line(it, binary, query.own_code)),
                    (Ok(binary), None) => _ = binary.has_types(),
                    (Err(_), _) => {}
                });
            }
        };
        std::thread::scope(|scope| (0..threads.min(2 * files.len())).for_each(|_| _ = scope.spawn(work)));
        drop(waiting);
        let data = std::mem::take(&mut *lock(&data));
        Ok((assemble::profile(query, events, shares, symbols, data), summary))
    }
}

/// The files whose code has this percentage of some event's accesses, by any measure of their cost.
fn costly_files(shares: &Shares, kinds: Operation, least_percent: f64) -> HashSet<DsoId> {
    let mut costly = HashSet::new();
    for cost in [Cost::Latency, Cost::Events, Cost::Samples] {
        let (mut wholes, mut parts) = (HashMap::<u32, Weight>::new(), HashMap::<_, Weight>::new());
        for share in &shares.each {
            for counted in share.accesses.iter().flat_map(|list| &list.all).filter(|it| it.access.is_among(kinds)) {
                let (dso, weight) = (shares.sites.get(share.first_site + counted.site).dso, cost.of(counted));
                *wholes.entry(counted.event).or_default() += weight;
                *parts.entry((counted.event, dso)).or_default() += weight;
            }
        }
        let large = parts.into_iter().filter(|((event, _), weight)| weight.percent_of(wholes[event]) >= least_percent);
        costly.extend(large.filter_map(|((_, dso), _)| dso));
    }
    costly
}

fn add_line(site: &mut Site, binary: &Binary, own_code: bool) {
    let (Some(offset), Some(known)) = (site.offset, site.known.as_deref_mut()) else { return };
    let frames = binary.source_frames(offset);
    let own = frames.iter().position(|frame| !is_of_standard_library(frame)).filter(|_| own_code);
    let Known { function, is_inlined, line, .. } = known;
    *line = frames.get(own.unwrap_or(0)).and_then(|frame| Some((frame.file.as_deref()?.into(), frame.line?)));
    if let Some(name) = own.filter(|own| own + 1 < frames.len()).and_then(|own| frames[own].function.as_deref()) {
        (*function, *is_inlined) = (Some(name.into()), true);
    }
}
