//! The cache and the files that a recording names.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use tachy_format::Header;
use tachy_render::inspect::write_build_ids;
use tachy_rewrite::used_files;
use tachy_symbols::cache::Cache;
use tachy_symbols::{Loader, RecordedKernel, Settings, own_vdso_build_id};

use super::place::NOWHERE;
use crate::exit::Exit;
use crate::input::{Input, SymbolOptions, output_failure, standard_output};

/// What finds the files of this recording.
pub(crate) fn loader_for(header: &Header, settings: Settings) -> Loader {
    let features = &header.features;
    let build_id = features.build_ids.iter().find(|it| it.path == b"[kernel.kallsyms]").map(|it| it.id.clone());
    let (release, arch) = (features.os_release.clone(), features.arch.clone());
    Loader::new(settings, RecordedKernel { build_id, release, arch, reference: None })
}

/// Copies every file that a finished recording lists, and that is still there, into the cache.
pub(crate) fn keep_files_of(recording: &Path) -> Result<()> {
    let recording = Input::at(recording.into()).forced(true).open()?;
    let listed = recording.header().features.build_ids.iter();
    keep(recording.header(), listed.map(|entry| (&entry.path[..], &entry.id[..])))
}

/// Copies this machine's vdso into the cache.
pub(crate) fn keep_vdso() -> Result<()> {
    keep(&Header::default(), own_vdso_build_id().iter().map(|id| (&b"[vdso]"[..], &id[..])))
}

fn keep<'a>(header: &Header, files: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Result<()> {
    let settings = Settings { debuginfod_urls: Vec::new(), ..Settings::from_environment() };
    let Some(root) = settings.build_id_cache.clone().filter(|root| root != Path::new(NOWHERE)) else { return Ok(()) };
    let (cache, loader) = (Cache::at(root), loader_for(header, settings));
    let mut builds = files
        .filter(|(_, id)| !cache.has(id))
        .flat_map(|(path, id)| loader.find_build(OsStr::from_bytes(path).as_ref(), id));
    let added = builds.try_for_each(|build| cache.add(&build));
    added.with_context(|| format!("cannot add to the build-id cache {}", cache.root().display()))
}

/// Lists the builds that a recording names and the cache lacks.
pub(super) fn print_missing(mut input: Input, cache: &Cache) -> Result<Exit> {
    let session = input.session(&SymbolOptions::default())?;
    let listed = session.header().features.build_ids.iter().map(|it| (it.path.clone(), it.id.clone()));
    let mut files: BTreeSet<_> = listed.collect();
    let mut damage = session.recording().damage().to_vec();
    // A pipe has most of its ids in its mappings, and so may a file without a list.
    if files.is_empty() || session.recording().data_section().is_none() {
        let (used, summary) = used_files(session).map_err(|error| input.failure(error))?;
        files.extend(used.into_iter().filter_map(|file| Some((file.path, file.build_id?))));
        damage = summary.damage;
    }
    files.retain(|(_, id)| !cache.has(id));
    write_build_ids(&mut standard_output()?, &files).map_err(output_failure)?;
    Ok(input.conclude_damage(&damage))
}
