//! `--kcore`: a copy of the running kernel's code, as patched, with its lists of symbols and modules.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use object::elf::{FileHeader64, PT_LOAD, ProgramHeader64};
use object::{NativeEndian as Native, bytes_of, bytes_of_slice};
use tachy_files::{PRIVATE, Place};
use tachy_kernel::page_size;

use crate::Error;
use crate::store::KERNEL_FOLDER;

const CORE: &str = "/proc/kcore";

/// Opens the kernel's memory, so that a refusal comes before anything is recorded.
pub(crate) fn open() -> Result<File, Error> {
    File::open(CORE).map_err(Error::Kcore)
}

/// Writes the copies into a recording's folder.
pub(crate) fn copy(core: &File, recording: &Path) -> io::Result<()> {
    let kallsyms = fs::read("/proc/kallsyms")?;
    let folder = Place::of(&recording.join(KERNEL_FOLDER))?.create_folder(0o700)?;
    let create = |name| folder.place(name, None)?.create(PRIVATE);
    create("kallsyms")?.write_all(&kallsyms)?;
    // A kernel without modules has no list of them.
    create("modules")?.write_all(&fs::read("/proc/modules").unwrap_or_default())?;
    let code = code_ranges(&String::from_utf8_lossy(&kallsyms), page_size() as u64);
    extract(core, &code, &mut create("kcore")?)
}

/// The pages that hold the kernel's code and each module's, in order. Data stays out, as it may be secret.
fn code_ranges(kallsyms: &str, page: u64) -> Vec<Range<u64>> {
    let mut extents = BTreeMap::<Option<&str>, Range<u64>>::new();
    for mut words in kallsyms.lines().map(str::split_ascii_whitespace) {
        let address = words.next().and_then(|text| u64::from_str_radix(text, 16).ok()).unwrap_or(0);
        let (kind, name, module) = (words.next(), words.next(), words.next());
        let is_code = match module {
            None => matches!(name, Some("_stext" | "_etext")),
            // Generated code is scattered among the modules.
            Some(module) => matches!(kind, Some("t" | "T")) && module != "[bpf]" && !module.starts_with("[__builtin"),
        };
        if is_code && address != 0 {
            // The size of a module's last function is not known, so a page or more is taken.
            let end = address.saturating_add(if module.is_some() { 2 * page } else { page } - 1) & !(page - 1);
            let extent = extents.entry(module).or_insert(address & !(page - 1)..end);
            *extent = extent.start.min(address & !(page - 1))..extent.end.max(end);
        }
    }
    let mut ranges = Vec::from_iter(extents.into_values());
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| (next.start <= last.end).then(|| last.end = last.end.max(next.end)).is_some());
    ranges
}

/// Writes a core file that has only these addresses of another.
fn extract(mut core: impl Read + Seek, ranges: &[Range<u64>], out: &mut impl Write) -> io::Result<()> {
    type Header = FileHeader64<Native>;
    type Segment = ProgramHeader64<Native>;
    let malformed = |()| io::Error::other("it is not a core file of this machine");
    let mut bytes = vec![0; size_of::<Header>()];
    core.read_exact(&mut bytes)?;
    let mut header: Header = *object::from_bytes(&bytes).map_err(malformed)?.0;
    bytes.resize(usize::from(header.e_phnum.get(Native)) * size_of::<Segment>(), 0);
    core.seek(SeekFrom::Start(header.e_phoff.get(Native)))?;
    core.read_exact(&mut bytes)?;
    let all: &[Segment] = object::slice_from_all_bytes(&bytes).map_err(malformed)?;

    let part = |range: &Range<u64>| {
        let addresses =
            |it: &Segment| it.p_vaddr.get(Native)..it.p_vaddr.get(Native).saturating_add(it.p_filesz.get(Native));
        let whole = all.iter().find(|it| it.p_type.get(Native) == PT_LOAD && addresses(it).contains(&range.start))?;
        let (mut part, size) = (*whole, range.end.min(addresses(whole).end) - range.start);
        part.p_vaddr.set(Native, range.start);
        part.p_paddr.set(Native, 0);
        part.p_filesz.set(Native, size);
        part.p_memsz.set(Native, size);
        Some((part, whole.p_offset.get(Native) + (range.start - addresses(whole).start)))
    };
    let (mut parts, sources): (Vec<Segment>, Vec<u64>) = ranges.iter().filter_map(part).unzip();
    if parts.is_empty() {
        return Err(io::Error::other("kernel.kptr_restrict hides where the code is"));
    }
    let headers_size = size_of::<Header>() + size_of_val(&parts[..]);
    let (start, mut size) = (headers_size.next_multiple_of(page_size()), 0);
    for part in &mut parts {
        part.p_offset.set(Native, start as u64 + size);
        size += part.p_filesz.get(Native);
    }
    header.e_phoff.set(Native, size_of::<Header>() as u64);
    header.e_phnum.set(Native, parts.len() as u16);
    out.write_all(&[bytes_of(&header), bytes_of_slice(&parts), &vec![0; start - headers_size]].concat())?;
    for (part, source) in parts.iter().zip(sources) {
        let mut code = vec![0; part.p_filesz.get(Native) as usize];
        core.seek(SeekFrom::Start(source))?;
        core.read_exact(&mut code)?;
        out.write_all(&code)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pages_of_code_are_copied() {
        let kallsyms = "10010 T _stext\n13008 T _etext\n19000 D secret\n20100 t a\t[one]\n21f00 T b\t[one]\n\
                        23000 t c\t[two]\n40000 d data\t[two]\n50000 t program\t[bpf]\n";
        assert_eq!(code_ranges(kallsyms, 0x1000), [0x10000..0x14000, 0x20000..0x24000]);
        assert_eq!(code_ranges("0 T _stext\n0 T _etext\n", 0x1000), []);
    }
}
