//! What the running kernel says of itself.

use std::path::Path;

use object::Endianness;
use object::elf::FileHeader32;

use crate::elf::{Elf, build_id_in_notes};
use crate::{RecordedKernel, build_id};

/// The running kernel's build id, from `/sys/kernel/notes`.
pub fn running_kernel_build_id() -> Option<Vec<u8>> {
    build_id_in_sysfs("/sys/kernel/notes")
}

/// The build id of this process's vdso, which every native process on the machine shares.
pub fn own_vdso_build_id() -> Option<Vec<u8>> {
    own_vdso()?.build_id
}

/// The build id of a module of the running kernel.
pub fn loaded_module_build_id(name: &str) -> Option<Vec<u8>> {
    // The name may be a recording's.
    let name = Some(name).filter(|name| !name.contains('/'))?;
    build_id_in_sysfs(&format!("/sys/module/{name}/notes/.note.gnu.build-id"))
}

fn build_id_in_sysfs(path: &str) -> Option<Vec<u8>> {
    // Notes have the same layout in both ELF classes.
    build_id_in_notes::<FileHeader32<Endianness>>(Endianness::default(), 4, &std::fs::read(path).ok()?)
}

pub(crate) fn own_vdso() -> Option<Elf> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let line = maps.lines().find(|line| line.split_ascii_whitespace().nth(5) == Some("[vdso]"))?;
    let (start, end) = line.split(' ').next()?.split_once('-')?;
    let (start, end) = (usize::from_str_radix(start, 16).ok()?, usize::from_str_radix(end, 16).ok()?);
    // SAFETY: the kernel maps the vdso readable at this range for the life of the process, and never changes it.
    // `/proc/self/mem` is no alternative, as it is closed to a program that has file capabilities.
    let image = unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<u8>(start), end - start) };
    Elf::parse(Path::new("[vdso]"), image.to_vec().into()).ok()
}

/// Whether the recording was made on the same build of the kernel as is running now.
pub(crate) fn is_running(kernel: &RecordedKernel) -> bool {
    if let Some((recorded, running)) = build_id::unpadded(kernel.build_id.as_deref()).zip(running_kernel_build_id()) {
        return build_id::matches(recorded, &running);
    }
    let host = rustix::system::uname();
    kernel.release.as_ref().is_some_and(|release| release.as_bytes() == host.release().to_bytes())
        && kernel.arch.as_ref().is_none_or(|arch| arch.as_bytes() == host.machine().to_bytes())
}
