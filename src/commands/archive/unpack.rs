//! Unpacking an archive, which may come from anyone: all of it is checked before any of it is written.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use tachy_files::{Folder, PRIVATE, open_regular};
use tachy_format::starts_recording;
use tachy_render::printable;
use tachy_symbols::cache::{Cache, LINKS, linked_folder, parse_build_id};
use tar::EntryType;

use super::entries::{Budget, Entry, inside, walk};
use super::{INNER, SUFFIX, is_side_part};
use crate::commands::buildid_cache::cache;
use crate::notice::notice;

pub(super) fn run(path: Option<PathBuf>) -> Result<()> {
    let path = path.map_or_else(the_only_one_here, Ok)?;
    let file = open_regular(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let (cache, refusal) = (cache()?, || format!("{} was not unpacked", path.display()));
    let mut budget = Budget::of(&file)?;
    let outer = Contents::of(&file, &mut budget).with_context(refusal)?;
    let inner = outer.inner.as_ref().map(|file| Contents::of(file, &mut budget)).transpose().with_context(refusal)?;
    let builds = inner.as_ref().unwrap_or(&outer);
    if builds.links == 0 || inner.as_ref().is_some_and(|inner| outer.links > 0 || inner.inner.is_some()) {
        bail!("{} is not laid out as `tachy archive` and `perf archive` do it, so it was not unpacked", path.display());
    }
    builds.check(Member::is_of_build, "a build").with_context(refusal)?;
    if inner.is_some() {
        outer.check(Member::is_of_recording, "a recording").with_context(refusal)?;
        confirm_replacing(outer.files.keys())?;
    }
    let into = |folder: &Path| format!("cannot unpack {} into {}", path.display(), folder.display());
    builds.fill(&cache, outer.inner.as_ref().unwrap_or(&file)).with_context(|| into(cache.root()))?;
    let plural = if builds.links == 1 { "" } else { "s" };
    notice(format_args!("unpacked {} file{plural} into {}", builds.links, cache.root().display()));
    if inner.is_some() {
        outer.put_here(&file).with_context(|| into(Path::new("this folder")))?;
        outer.files.keys().for_each(|name| notice(format_args!("unpacked {}", name.display())));
    }
    Ok(())
}

fn the_only_one_here() -> Result<PathBuf> {
    let names = fs::read_dir(".")?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| name.starts_with("perf") && name.ends_with(SUFFIX)).collect();
    names.sort();
    match &names[..] {
        [only] => Ok(only.into()),
        [] => bail!("there is no perf*{SUFFIX} in this folder; name the archive after --unpack"),
        _ => bail!("there are several archives here ({}); name one after --unpack", names.join(", ")),
    }
}

/// What a sound archive has.
#[derive(Default)]
struct Contents {
    links: usize,
    /// Its files, but for the inner archive.
    files: BTreeMap<PathBuf, Member>,
    inner: Option<File>,
}

#[derive(Clone, Copy)]
struct Member {
    size: u64,
    mode: u32,
    is_recording: bool,
}

impl Member {
    fn is_of_build(&self, path: &Path) -> bool {
        path.iter().any(|name| parse_build_id(name.as_bytes()).is_some()) && !path.starts_with(LINKS)
    }

    /// Anything else might be a file that a shell or another program acts on.
    fn is_of_recording(&self, path: &Path) -> bool {
        (self.is_recording || is_side_part(path)) && !path.iter().any(|name| name.as_bytes().starts_with(b"."))
    }
}

fn target_of(entry: &Entry<'_, '_>) -> io::Result<PathBuf> {
    Ok(entry.link_name()?.unwrap_or_default().into_owned())
}

fn check_link(path: &Path, target: &Path) -> Result<()> {
    let is_sound = path.starts_with(LINKS) && path.iter().count() == 3 && linked_folder(target).is_some();
    ensure!(is_sound, "its link {} to {} is not one to a build in the cache", path.display(), target.display());
    Ok(())
}

impl Contents {
    fn of(file: &File, budget: &mut Budget) -> Result<Self> {
        let mut contents = Self::default();
        walk(file, |entry, path| {
            let (target, size) = (target_of(entry)?, entry.size());
            budget.spend(size)?;
            match entry.header().entry_type() {
                EntryType::Regular if path == Path::new(INNER) => {
                    io::copy(entry, contents.inner.insert(tempfile::tempfile()?))?;
                }
                EntryType::Regular => {
                    let member = Member { size, mode: entry.header().mode()?, is_recording: starts_recording(entry) };
                    contents.files.insert(path.into(), member);
                }
                // perf's cache has one file under several names.
                EntryType::Link => {
                    let lack = || format!("its link {} is to no earlier file", path.display());
                    let original = *contents.files.get(&inside(&target)?).with_context(lack)?;
                    budget.spend(original.size)?;
                    contents.files.insert(path.into(), Member { is_recording: false, ..original });
                }
                EntryType::Symlink => {
                    check_link(path, &target)?;
                    contents.links += 1;
                }
                EntryType::Directory => {}
                _ => bail!("{} in it is no file, folder or link", path.display()),
            }
            Ok(())
        })?;
        Ok(contents)
    }

    fn check(&self, belongs: fn(&Member, &Path) -> bool, whole: &str) -> Result<()> {
        let stray = self.files.iter().find(|(path, member)| !belongs(member, path));
        stray.map_or(Ok(()), |(path, _)| bail!("{} in it is no part of {whole}", path.display()))
    }

    /// The archive is read again, and its owner may have changed it since it was checked.
    fn checked(&self, path: &Path, size: u64) -> Result<&Member> {
        self.files
            .get(path)
            .filter(|member| member.size >= size)
            .context("it has changed meanwhile, or has a name twice")
    }

    fn fill(&self, cache: &Cache, file: &File) -> Result<()> {
        walk(file, |entry, path| {
            let target = target_of(entry)?;
            match entry.header().entry_type() {
                EntryType::Regular => cache.put_file(path, self.checked(path, entry.size())?.mode, entry)?,
                EntryType::Link => {
                    let original = Folder::open(cache.root())?.place(inside(&target)?, None)?.open_regular()?;
                    cache.put_file(path, self.checked(path, original.metadata()?.len())?.mode, original)?;
                }
                EntryType::Symlink => check_link(path, &target).and_then(|()| Ok(cache.put_link(path, &target)?))?,
                _ => {}
            }
            Ok(())
        })
    }

    /// perf keeps the folders that a recording was named with.
    fn put_here(&self, file: &File) -> Result<()> {
        let here = Folder::open(Path::new("."))?;
        walk(file, |entry, path| {
            if entry.header().entry_type().is_file() && path != Path::new(INNER) {
                self.checked(path, entry.size())?;
                let mut draft = here.place(path, Some(0o700))?.draft(PRIVATE)?;
                io::copy(entry, &mut draft.file)?;
                // Readers take that for the time of the recording.
                let time = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(entry.header().mtime()?));
                time.map_or(Ok(()), |time| draft.file.set_modified(time))?;
                draft.keep()?;
            }
            Ok(())
        })
    }
}

fn confirm_replacing<'a>(names: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    let there: Vec<_> = names.filter(|name| name.symlink_metadata().is_ok()).map(|it| it.to_string_lossy()).collect();
    if there.is_empty() {
        return Ok(());
    }
    let (there, mut answer) = (there.join(", "), String::new());
    _ = write!(io::stderr(), "tachy: replace {} in this folder? [y/N] ", printable(&there));
    io::stdin().read_line(&mut answer)?;
    ensure!(
        answer.trim_start().starts_with(['y', 'Y']),
        "nothing was unpacked; move {there} away, or unpack in another folder"
    );
    Ok(())
}
