//! Packing the files that a recording's samples use, as they would lie in the build-id cache.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, bail};
use bzip2::Compression;
use bzip2::write::BzEncoder;
use tachy_files::{Folder, PRIVATE, is_trusted, open_regular};
use tachy_rewrite::{UsedFile, used_files};
use tachy_symbols::cache::Build;
use tar::{Builder, EntryType, Header};

use super::{INNER, KERNEL_FOLDER, Options, SUFFIX, is_side_part};
use crate::commands::buildid_cache::loader_for;
use crate::destination::Destination;
use crate::exit::Exit;
use crate::flags::UsageError;
use crate::input::{Input, SymbolOptions};
use crate::notice::{notice, shell_word, warning};

type Archive<'a> = Builder<BzEncoder<BufWriter<&'a File>>>;

pub(super) fn run(path: PathBuf, &Options { with_recording, is_forced, .. }: &Options) -> Result<Exit> {
    if path == Path::new("-") || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()) {
        bail!(UsageError("an archive is named for its recording, so save the pipe to a file first".into()));
    }
    let (mut input, symbols) = (Input::at(path.components().collect()).forced(is_forced), SymbolOptions::default());
    let session = input.session(&symbols)?;
    let loader = loader_for(session.header(), symbols.settings()?);
    let (files, summary) = used_files(session).map_err(|error| input.failure(error))?;

    let (mut builds, mut ids, mut is_whole) = (Vec::new(), BTreeSet::new(), true);
    for UsedFile { path, build_id } in &files {
        let path = Path::new(OsStr::from_bytes(path));
        match build_id.as_ref().filter(|id| ids.insert(*id)).map(|id| loader.find_build(path, id)) {
            Some(Ok(build)) => builds.push(build),
            Some(Err(cause)) => {
                is_whole = false;
                warning(format_args!("left out {cause}"));
            }
            None => {}
        }
    }
    let unknown: Vec<_> = files.iter().filter(|file| file.build_id.is_none()).collect();
    if let Some(first) = unknown.first() {
        let more = if unknown.len() > 1 { format!(" and {} more", unknown.len() - 1) } else { String::new() };
        let first = String::from_utf8_lossy(&first.path);
        warning(format_args!(
            "left out {first}{more}: the recording has no build id for that; `tachy inject -b` adds any that exist"
        ));
    }
    if builds.is_empty() {
        bail!("no file that the samples of {} use was found by build id, so there is nothing to pack", input.name());
    }

    let name = if with_recording { name_of_all() } else { input.path().with_added_extension(&SUFFIX[1..]) };
    let destination = Destination::open(&name, "move the recording to a folder of your own", input.paths())?;
    let written = match with_recording {
        true => write_all(&destination.file, &builds, input.path()),
        false => write_builds(&destination.file, &builds),
    };
    written.map_err(|error| anyhow::anyhow!("cannot write {}: {error}", name.display()))?;
    // It holds a recording or the kernel's addresses, so it is as private as the recording is.
    // Another user must not choose who may read what this one has packed.
    let recording = Some(input.path().metadata()?).filter(|it| is_trusted(it.uid()));
    destination.finish_as(Some(recording.map_or(PRIVATE, |it| it.mode() & 0o666)))?;
    let (count, plural) = (builds.len(), if builds.len() == 1 { "" } else { "s" });
    notice(format_args!(
        "packed {count} file{plural} in {}; on the other machine, run `tachy archive --unpack {}`",
        name.display(),
        shell_word(name.display())
    ));
    let exit = input.conclude_damage(&summary.damage);
    Ok(if is_whole { exit } else { Exit::INCOMPLETE })
}

fn name_of_all() -> PathBuf {
    let host = rustix::system::uname().nodename().to_string_lossy().replace('/', "_");
    format!("perf.all-{host}-{}{SUFFIX}", jiff::Zoned::now().strftime("%Y%m%d-%H%M%S")).into()
}

fn write_archive(file: &File, fill: impl FnOnce(&mut Archive<'_>) -> io::Result<()>) -> io::Result<()> {
    let mut archive = Builder::new(BzEncoder::new(BufWriter::new(file), Compression::best()));
    fill(&mut archive)?;
    archive.into_inner()?.finish()?.flush()
}

fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs()));
    header
}

fn write_builds(file: &File, builds: &[Build]) -> io::Result<()> {
    write_archive(file, |archive| {
        for build in builds {
            let (folder, (link, target)) = (build.folder(), build.link());
            archive.append_link(&mut header(EntryType::Symlink, 0o777, 0), link, target)?;
            archive.append_data(&mut header(EntryType::Directory, 0o755, 0), &folder, io::empty())?;
            for part in &build.parts {
                let header = &mut header(EntryType::Regular, part.mode, part.bytes().len() as u64);
                archive.append_data(header, folder.join(part.name), part.bytes())?;
            }
        }
        Ok(())
    })
}

fn write_all(file: &File, builds: &[Build], recording: &Path) -> io::Result<()> {
    let mut inner = tempfile::tempfile_in(".")?;
    write_builds(&inner, builds)?;
    inner.rewind()?;
    let name = recording.file_name().unwrap_or("perf.data".as_ref());
    write_archive(file, |archive| {
        match recording.is_dir() {
            true => append_folder(archive, name.as_ref(), &Folder::open(recording)?),
            false => append_file(archive, name.as_ref(), open_regular(recording)?),
        }?;
        archive.append_data(&mut header(EntryType::Regular, 0o600, inner.metadata()?.len()), INNER, &inner)
    })
}

/// Only the parts of a recording are taken, since its folder may also hold links to anything.
fn append_folder(archive: &mut Archive<'_>, path: &Path, folder: &Folder) -> io::Result<()> {
    archive.append_data(&mut header(EntryType::Directory, 0o700, 0), path, io::empty())?;
    for place in folder.places()? {
        let (inner, name) = (path.join(place.name()), place.name());
        let failure = |error| io::Error::other(format!("{}: {error}", place.path().display()));
        if name == KERNEL_FOLDER && !path.ends_with(KERNEL_FOLDER) {
            append_folder(archive, &inner, &place.enter()?)?;
        } else if name == "data" || is_side_part(&inner) {
            append_file(archive, &inner, place.open_regular().map_err(failure)?)?;
        }
    }
    Ok(())
}

fn append_file(archive: &mut Archive<'_>, path: &Path, file: File) -> io::Result<()> {
    let found = file.metadata()?;
    let mut header = header(EntryType::Regular, found.mode() & 0o666, found.len());
    header.set_mtime(found.mtime().try_into().unwrap_or(0));
    // `tar` writes whatever it can read, even if that is not the size in the header.
    let mut contents = file.take(found.len());
    archive.append_data(&mut header, path, &mut contents)?;
    if contents.limit() > 0 {
        return Err(io::Error::other(format!("{} has shrunk meanwhile", path.display())));
    }
    Ok(())
}
