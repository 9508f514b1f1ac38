//! Probes that are kept in perf's build-id cache, to be added again by name without debug information.
//!
//! A build's `probes` file has a line `#GROUP:EVENT=PROBE`, or `%...` for a marker, and then that event's definitions.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tachy_symbols::cache::{Build, Cache, Cached, LINKS};
use tachy_symbols::{Loader, RecordedKernel};

use crate::pattern::Glob;
use crate::target::Kind;
use crate::{Definition, Error, Filter, Place, Point, Search, Subject, Target};

const KERNEL: &str = "[kernel.kallsyms]";
const MAX_SIZE: u64 = 16 << 20;

/// One cached probe or marker.
struct Entry {
    /// Its first line, with the `#` or `%`.
    heading: String,
    lines: Vec<String>,
}

impl Entry {
    fn definitions(&self) -> impl Iterator<Item = Definition> {
        self.lines.iter().filter_map(|line| Definition::parse(line.as_bytes()))
    }

    fn is_among(&self, filter: &Filter) -> bool {
        self.definitions().any(|it| filter.accepts(&[&it.name.name, &it.name.to_string()]))
    }
}

/// A build id in hexadecimal.
fn hex(id: &[u8]) -> String {
    id.iter().take(20).map(|byte| format!("{byte:02x}")).collect()
}

fn list_of(root: &Path, id: &[u8]) -> PathBuf {
    let id = hex(id);
    let (first, rest) = id.split_at(id.len().min(2));
    root.join(LINKS).join(first).join(rest).join("probes")
}

fn read(list: &Path) -> Vec<Entry> {
    let (mut text, mut entries) = (String::new(), Vec::<Entry>::new());
    _ = tachy_files::open_regular(list).and_then(|file| file.take(MAX_SIZE).read_to_string(&mut text));
    for line in text.lines() {
        match entries.last_mut() {
            _ if line.starts_with(['#', '%']) => entries.push(Entry { heading: line.into(), lines: Vec::new() }),
            last => last.into_iter().for_each(|entry| entry.lines.push(line.into())),
        }
    }
    entries
}

fn write(root: &Path, id: &[u8], entries: &[Entry]) -> io::Result<()> {
    let lines = entries.iter().flat_map(|entry| std::iter::once(&entry.heading).chain(&entry.lines));
    let (cache, text) = (Cache::at(root.into()), String::from_iter(lines.flat_map(|line| [line, "\n"])));
    let folder = cache.folder(&id[..id.len().min(20)]).ok_or(io::ErrorKind::NotFound)?;
    cache.put_file(&folder.join("probes"), tachy_files::PRIVATE, text.as_bytes())
}

fn unwritable(root: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::refused(format!("cannot write the cache {}: {error}", root.display()), "set PERF_BUILDID_DIR")
}

fn builds(search: &Search) -> Vec<Cached> {
    search.settings.build_id_cache.clone().and_then(|root| Cache::at(root).list().ok()).unwrap_or_default()
}

fn build_id(target: &Target) -> Option<Vec<u8>> {
    match &target.kind {
        Kind::Program(path) => tachy_symbols::build_id_of(path).ok()?,
        Kind::Kernel(_) | Kind::Module(_) => tachy_symbols::running_kernel_build_id(),
    }
}

/// Keeps an event, in place of any of its name. `probe` is what made it, without a name.
pub fn keep(target: &Target, probe: &str, event: &[Definition]) -> Result<(), Error> {
    let settings = &target.search.settings;
    let root = settings.build_id_cache.as_ref().ok_or_else(|| Error::refused("there is no cache", "set HOME"))?;
    let anonymous =
        || Error::refused(format!("{} has no build id to cache it by", target.title()), "link it with --build-id");
    let (id, Some(first)) = (build_id(target).ok_or_else(anonymous)?, event.first()) else { return Ok(()) };
    let build = match target.path() {
        Some(path) => {
            let build = tachy_files::open_regular(path).and_then(|file| Build::of_file(path, &file, settings));
            build.map_err(unwritable(root))?.ok_or_else(anonymous)?
        }
        None => {
            let running = RecordedKernel { build_id: Some(id.clone()), ..RecordedKernel::default() };
            Loader::new(settings.clone(), running).find_build(Path::new(KERNEL), &id)?
        }
    };
    Cache::at(root.clone()).add(&build).map_err(unwritable(root))?;
    let (list, heading) = (list_of(root, &id), format!("#{}={}", first.name, probe.replace(char::is_control, " ")));
    let mut entries = read(&list);
    entries.retain(|entry| entry.definitions().all(|it| it.name != first.name));
    entries.push(Entry { heading, lines: event.iter().map(Definition::line).collect::<Result<_, _>>()? });
    write(root, &id, &entries).map_err(unwritable(root))
}

/// The definitions of a target's cached probes whose names match.
pub(crate) fn recall(target: &Target, group: Option<&str>, name: &str) -> Vec<Definition> {
    let list =
        target.search.settings.build_id_cache.as_ref().zip(build_id(target)).map(|(root, id)| list_of(root, &id));
    let is = |pattern: &str, text: &str| Glob::new(pattern).is_some_and(|glob| glob.matches(text));
    let entries = list.as_deref().map(read).unwrap_or_default();
    let all = entries.iter().filter(|entry| entry.heading.starts_with('#')).flat_map(Entry::definitions);
    let wanted = all.filter(|it| is(name, &it.name.name) && group.is_none_or(|group| is(group, &it.name.system)));
    // The build may have moved since, and the cache must not aim a probe at another file.
    let aimed = |mut definition: Definition| {
        match (&mut definition.place, target.path()) {
            (Place::File { path, .. }, Some(own)) => *path = own.into(),
            (Place::Kernel(_), None) => {}
            _ => return None,
        }
        Some(definition)
    };
    wanted.filter_map(aimed).collect()
}

/// The cached builds, still in their places, that have a marker or a cached probe. `@FILE` or `@BUILD_ID` chooses one.
pub fn subjects_offering(point: &Point, search: &Search) -> Vec<Subject> {
    let subject =
        |build: Cached| if build.path == Path::new(KERNEL) { Subject::Kernel } else { Subject::Program(build.path) };
    let mut builds = builds(search).into_iter().filter(Cached::is_current);
    if let Some(chosen) = point.marked_file() {
        let by_id = builds.find(|build| chosen.len() >= 4 && hex(&build.id).starts_with(chosen));
        return vec![by_id.map_or_else(|| Subject::Program(chosen.into()), subject)];
    }
    let mut search = search.clone();
    search.settings.debuginfod_urls.clear();
    builds.map(subject).filter(|it| Target::open(it, &search).is_ok_and(|target| target.offers(point))).collect()
}

/// The markers of the cached programs that are still in their places: each one's name as an event, and its file.
pub fn markers(search: &Search) -> BTreeSet<(String, PathBuf)> {
    let mut search = search.clone();
    search.settings.debuginfod_urls.clear();
    let of_build = |build: Cached| {
        let binary = Target::open(&Subject::Program(build.path.clone()), &search).ok().and_then(|target| target.binary);
        let markers = binary.map(|binary| binary.markers()).unwrap_or_default();
        markers.into_iter().map(move |marker| (format!("sdt_{}:{}", marker.provider, marker.name), build.path.clone()))
    };
    builds(&search)
        .into_iter()
        .filter(|build| build.path.is_absolute() && build.is_current())
        .flat_map(of_build)
        .collect()
}

/// Each build's path and id, with those of its cached probes that a filter accepts.
pub fn list(search: &Search, filter: &Filter) -> Vec<(PathBuf, String, Vec<String>)> {
    let Some(root) = &search.settings.build_id_cache else { return Vec::new() };
    let listed = builds(search).into_iter().map(|build| {
        let entries = read(&list_of(root, &build.id)).into_iter().filter(|entry| entry.is_among(filter));
        (build.path, hex(&build.id), Vec::from_iter(entries.map(|entry| entry.heading[1..].to_owned())))
    });
    listed.filter(|(_, _, probes)| !probes.is_empty()).collect()
}

/// Removes the cached probes that a filter accepts.
pub fn forget(search: &Search, filter: &Filter) -> Result<(), Error> {
    let Some(root) = &search.settings.build_id_cache else { return Ok(()) };
    for Cached { id, .. } in builds(search) {
        let list = list_of(root, &id);
        let (gone, kept): (Vec<_>, Vec<_>) = read(&list).into_iter().partition(|entry| entry.is_among(filter));
        if !gone.is_empty() {
            write(root, &id, &kept).map_err(unwritable(root))?;
        }
    }
    Ok(())
}
