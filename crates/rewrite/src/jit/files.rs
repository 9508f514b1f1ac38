//! Making an ELF file of each function in a jitdump file.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashMap;
use tachy_files::{Folder, open_regular};
use tachy_symbols::jit::{Dump, Entry};

use super::image::{self, Function};
use super::lines;
use crate::identify::in_root_of;
use crate::{Error, Problem};

/// A function's ELF file.
pub(super) struct Image {
    pub path: PathBuf,
    pub build_id: [u8; 16],
    pub name: Vec<u8>,
    /// The size of the code.
    pub size: u64,
    /// How much of the file is mapped, from the code on.
    pub length: u64,
}

/// From this time on the dump's clock, a function is at this address.
pub(super) struct Placement {
    pub time: u64,
    pub address: u64,
    pub image: Arc<Image>,
}

pub(super) struct Converted {
    pub images: Vec<Arc<Image>>,
    pub placements: Vec<Placement>,
    pub has_cycle_times: bool,
}

/// The dump, the folder for its functions' files with its path, and their permissions.
fn open(path: &Path, pid: i32) -> io::Result<(Dump, (Folder, PathBuf), u32)> {
    // The recording chooses the folder, so the very one that is written to must be seen to hold the dump.
    let beside = || {
        let above = std::path::absolute(path.with_file_name(""))?;
        let folder = Folder::open(&above)?;
        io::Result::Ok((folder.place(path.file_name().unwrap_or_default(), None)?.open_regular()?, (folder, above)))
    };
    let (file, folder) = match beside() {
        Ok(found) => found,
        // Readers do not look inside a container, and it may soon be gone.
        Err(error) => (
            open_regular(path).or_else(|_| open_regular(&in_root_of(pid, path))).map_err(|_| error)?,
            (Folder::open(Path::new("."))?, std::env::current_dir()?),
        ),
    };
    Ok((Dump::new(&file)?, folder, file.metadata()?.permissions().mode() & 0o644))
}

/// Writes the files. `None` if the dump cannot be read at all.
pub(super) fn convert(path: &Path, pid: i32, problems: &mut Vec<Problem>) -> Result<Option<Converted>, Error> {
    let Ok((dump, (folder, above), mode)) =
        open(path, pid).map_err(|cause| problems.push(Problem::UnreadableDump(path.into(), cause)))
    else {
        return Ok(None);
    };
    let (mut images, mut placements, mut by_index) = (Vec::new(), Vec::new(), HashMap::<u64, Arc<Image>>::new());
    let (mut waiting_lines, mut unwinding, mut problem) = (HashMap::new(), None, None);
    let line_bias = lines::bias(&dump);
    for entry in dump.entries() {
        match entry {
            Ok((_, Entry::Lines { address, lines })) => _ = waiting_lines.insert(address, lines),
            Ok((_, Entry::Unwinding { table, mapped_size })) => unwinding = Some((table, mapped_size)),
            Ok((time, Entry::Load { address, size, index, name, code })) => {
                let (lines, (table, mapped_size)) =
                    (waiting_lines.remove(&address), unwinding.take().unwrap_or_default());
                if code.len() as u64 != size {
                    problem = Some("it has functions without their code");
                    continue;
                } else if size == 0 {
                    continue;
                }
                let rows = lines::rows(lines.unwrap_or_default(), name, address.wrapping_add(line_bias), size);
                // Some run times give every function the same index.
                let suffix = if by_index.contains_key(&index) { format!("-{}", images.len()) } else { String::new() };
                let file_name = format!("jitted-{pid}-{index}{suffix}.so");
                let path = above.join(&file_name);
                let made = image::build(&Function { name, code, rows, table }, &dump.header);
                let made = made.and_then(|made| save(&folder, &file_name, &made.bytes, mode).map(|()| made));
                let made = made.map_err(|cause| Error::Image(path.clone(), cause))?;
                // perf's unwinder reads the table through the mapping, so run times leave room for it after the code.
                let length = if mapped_size == 0 || table.is_empty() { size } else { made.loaded_size };
                let image = Arc::new(Image { path, build_id: made.build_id, name: name.to_vec(), size, length });
                by_index.insert(index, image.clone());
                images.push(image.clone());
                placements.push(Placement { time, address, image });
            }
            Ok((time, Entry::Move { address, index, .. })) => {
                placements.extend(by_index.get(&index).map(|image| Placement { time, address, image: image.clone() }));
            }
            Ok((_, Entry::Other)) => {}
            Err(cause) => problem = Some(cause),
        }
    }
    problems.extend(problem.map(|cause| Problem::DamagedDump(path.into(), cause)));
    Ok(Some(Converted { images, placements, has_cycle_times: dump.header.has_cycle_times }))
}

/// The folder is often `/tmp`, so whatever has the name is replaced and never written through.
fn save(folder: &Folder, name: &str, bytes: &[u8], mode: u32) -> io::Result<()> {
    let place = folder.place(name, None)?;
    place.recreate(mode)?.write_all(bytes).inspect_err(|_| _ = place.remove())
}
