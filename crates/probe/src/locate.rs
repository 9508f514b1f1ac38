//! Finding the file that a program's or a library's name stands for.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use crate::Error;

const FOLDERS: [&str; 5] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib"];
/// As many links as the kernel follows.
const MAX_LINKS: usize = 40;

fn folders_in(variable: &str) -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os(variable).unwrap_or_default()).collect()
}

/// Where shared libraries usually are, after the folders of `LD_LIBRARY_PATH`.
pub fn library_folders() -> Vec<PathBuf> {
    let multiarch = format!("{}-linux-gnu", std::env::consts::ARCH);
    let usual = FOLDERS.into_iter().flat_map(|folder| [Path::new(folder).join(&multiarch), folder.into()]);
    folders_in("LD_LIBRARY_PATH").into_iter().chain(usual).collect()
}

/// The file that a shell would run for this word.
pub fn program_on_path(program: &OsStr) -> Option<PathBuf> {
    match program.as_bytes().contains(&b'/') {
        true => Some(program.into()),
        false => folders_in("PATH").into_iter().map(|folder| folder.join(program)).find(|path| path.is_file()),
    }
}

/// Where a path is for a process whose root folder is `root`.
pub(crate) fn beneath(root: Option<&Path>, path: &Path) -> PathBuf {
    root.map_or_else(|| path.into(), |root| root.join(path.strip_prefix("/").unwrap_or(path)))
}

/// The path, without links and as seen from `root`, of a file, a program on the `PATH` or a library such as `libc`.
pub(crate) fn find(name: &Path, root: Option<&Path>) -> Result<PathBuf, Error> {
    let resolve = |path: &Path| root.map_or_else(|| path.canonicalize(), |root| resolve_beneath(root, path));
    let as_path = resolve(name);
    let is_file = |path: &PathBuf| beneath(root, path).is_file();
    if name.as_os_str().as_bytes().contains(&b'/') || as_path.as_ref().is_ok_and(is_file) {
        return as_path.map_err(|error| Error::refused(format!("{}: {error}", name.display()), "correct the path"));
    }
    let programs = folders_in("PATH").into_iter().map(|folder| folder.join(name));
    let libraries = library_folders().into_iter().flat_map(|folder| libraries_in(&folder, name, root));
    // `libc.so` is a script for the linker.
    let is_elf = |path: &PathBuf| tachy_symbols::build_id_of(&beneath(root, path)).is_ok();
    programs.chain(libraries).filter_map(|path| resolve(&path).ok()).find(is_elf).ok_or_else(|| {
        Error::refused(format!("no file, program or library is called `{}`", name.display()), "give its path")
    })
}

/// For `c`, `libc` or `libc.so`, those such as `libc.so.6`, highest version first.
fn libraries_in(folder: &Path, name: &Path, root: Option<&Path>) -> Vec<PathBuf> {
    let name = name.to_string_lossy();
    let is_it = |file: &str| {
        let mut rests =
            [Some(file), file.strip_prefix("lib")].into_iter().flatten().filter_map(|it| it.strip_prefix(&*name));
        rests.any(|rest| rest.is_empty() || rest.starts_with(".so") || name.contains(".so") && rest.starts_with('.'))
    };
    let listed = root.map_or(Ok(folder.into()), |root| resolve_beneath(root, folder));
    let entries = listed.and_then(|folder| beneath(root, &folder).read_dir()).into_iter().flatten().flatten();
    let mut files =
        Vec::from_iter(entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|it| is_it(it)));
    files.sort_by_key(|file| Vec::from_iter(file.split('.').filter_map(|part| part.parse::<u32>().ok())));
    files.into_iter().rev().map(|file| folder.join(file)).collect()
}

/// The kernel would follow a container's absolute links out of the container.
fn resolve_beneath(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let (mut done, mut rest, mut links) = (PathBuf::from("/"), path.to_owned(), 0);
    loop {
        let mut components = rest.components();
        let Some(first) = components.next() else { return Ok(done) };
        let mut after = components.as_path().to_owned();
        match first {
            Component::ParentDir => _ = done.pop(),
            Component::Normal(name) if beneath(Some(root), &done).join(name).symlink_metadata()?.is_symlink() => {
                links += 1;
                if links > MAX_LINKS {
                    return Err(io::Error::from_raw_os_error(libc::ELOOP));
                }
                after = beneath(Some(root), &done).join(name).read_link()?.join(after);
            }
            Component::CurDir => {}
            other => done.push(other),
        }
        rest = after;
    }
}
