//! Unpacking an archive, which may come from anyone: all of it is checked before any of it is written.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bzip2::bufread::MultiBzDecoder;
use tachy_render::printable;
use tachy_symbols::cache::{LINKS, linked_folder};
use tachy_symbols::open_regular;
use tar::{Archive, Entry, EntryType};

use super::{INNER, SUFFIX};
use crate::commands::buildid_cache::cache;
use crate::notice::notice;

/// The most that may come before an entry's contents. Long names are read into memory.
const MAX_HEADER_SIZE: u64 = 1 << 20;

pub(super) fn run(path: Option<PathBuf>) -> Result<()> {
    let path = path.map_or_else(the_only_one_here, Ok)?;
    let file = open_regular(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let (cache, refusal) = (cache()?, || format!("{} was not unpacked", path.display()));
    let contents = Contents::of(&file).with_context(refusal)?;
    let inner = contents.inner.as_ref().map(Contents::of).transpose().with_context(refusal)?;
    let builds = inner.as_ref().unwrap_or(&contents).links;
    if builds == 0 || inner.is_some() && contents.links > 0 {
        bail!("{} is not laid out as `tachy archive` and `perf archive` do it, so it was not unpacked", path.display());
    }
    if inner.is_some() {
        confirm_replacing(&contents.names)?;
    }
    let into = |folder: &Path| format!("cannot unpack {} into {}", path.display(), folder.display());
    extract(contents.inner.as_ref().unwrap_or(&file), cache.root()).with_context(|| into(cache.root()))?;
    notice(format_args!(
        "unpacked {builds} file{} into {}",
        if builds == 1 { "" } else { "s" },
        cache.root().display()
    ));
    if inner.is_some() {
        extract(&file, Path::new(".")).with_context(|| into(Path::new("this folder")))?;
        contents.names.iter().for_each(|name| notice(format_args!("unpacked {}", name.display())));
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

/// Reads as much as its allowance, which its owner renews.
struct Rationed<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.set(self.1.get().checked_sub(count as u64).ok_or(io::Error::other("it has a name of over 1 MiB"))?);
        Ok(count)
    }
}

/// Gives `visit` each entry and its path, unless that leads outside.
fn walk(mut file: &File, mut visit: impl FnMut(&mut Entry<'_, &mut dyn Read>, &Path) -> Result<()>) -> Result<()> {
    const DAMAGED: &str = "it is not a whole .tar.bz2 file";
    file.rewind()?;
    let allowance = Cell::new(MAX_HEADER_SIZE);
    let mut input = Rationed(MultiBzDecoder::new(BufReader::new(file)), &allowance);
    for entry in Archive::new(&mut input as &mut dyn Read).entries()? {
        let mut entry = entry.context(DAMAGED)?;
        allowance.set(entry.size().saturating_add(MAX_HEADER_SIZE));
        let path = inside(&entry.path()?)?;
        visit(&mut entry, &path)?;
        io::copy(&mut entry, &mut io::sink()).context(DAMAGED)?;
        allowance.set(MAX_HEADER_SIZE);
    }
    // The checksum comes last.
    io::copy(&mut input.0.take(MAX_HEADER_SIZE), &mut io::sink()).map(drop).context(DAMAGED)
}

fn inside(path: &Path) -> Result<PathBuf> {
    let parts = || path.components().filter(|part| *part != Component::CurDir);
    ensure!(
        parts().all(|part| matches!(part, Component::Normal(_))),
        "its path {} leads outside its folder",
        path.display()
    );
    Ok(parts().collect())
}

/// What a sound archive has.
#[derive(Default)]
struct Contents {
    links: usize,
    /// What is at its top, but for the inner archive.
    names: Vec<PathBuf>,
    inner: Option<File>,
}

impl Contents {
    fn of(file: &File) -> Result<Self> {
        let mut contents = Self::default();
        walk(file, |entry, path| {
            let target = entry.link_name()?.unwrap_or_default().into_owned();
            match entry.header().entry_type() {
                EntryType::Regular if path == Path::new(INNER) => {
                    io::copy(entry, contents.inner.insert(tempfile::tempfile()?))?;
                    return Ok(());
                }
                EntryType::Regular | EntryType::Directory => {}
                EntryType::Link => _ = inside(&target)?,
                EntryType::Symlink => {
                    let is_sound =
                        path.starts_with(LINKS) && path.iter().count() == 3 && linked_folder(&target).is_some();
                    ensure!(
                        is_sound,
                        "its link {} to {} is not one to a build in the cache",
                        path.display(),
                        target.display()
                    );
                    contents.links += 1;
                }
                _ => bail!("{} in it is no file, folder or link", path.display()),
            }
            // perf keeps the folders that a recording was named with, which may well exist here.
            let is_new =
                !path.as_os_str().is_empty() && contents.names.last().is_none_or(|last| !path.starts_with(last));
            contents.names.extend((is_new && contents.links == 0).then(|| path.to_owned()));
            Ok(())
        })?;
        Ok(contents)
    }
}

fn confirm_replacing(names: &[PathBuf]) -> Result<()> {
    let there: Vec<_> =
        names.iter().filter(|name| name.symlink_metadata().is_ok()).map(|it| it.to_string_lossy()).collect();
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

fn extract(file: &File, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    walk(file, |entry, path| {
        // This replaces a file rather than writes into it, and refuses a folder that a link has led outside.
        let is_wanted = path != Path::new(INNER) && !entry.header().entry_type().is_dir();
        Ok(if is_wanted { entry.unpack_in(folder).map(drop) } else { Ok(()) }?)
    })
}
