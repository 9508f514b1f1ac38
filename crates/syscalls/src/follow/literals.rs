//! Strings that are constants of a program or library, read from its file.

use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use hashbrown::HashMap;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, elf};
use tachy_files::open_regular;
use tachy_symbols::build_id_in;
use tachy_tasks::{Dso, DsoId, Thread};

/// Program headers follow the file's own, and are few.
const HEADERS_SIZE: usize = 4096;
const LONGEST_READ: u64 = libc::PATH_MAX as u64;
const MOST_OPEN_FILES: usize = 256;

/// The very build that was mapped.
struct Image {
    file: File,
    /// The parts that no loader writes to, by offset.
    constant: Vec<Range<u64>>,
}

#[derive(Default)]
pub(crate) struct Literals(HashMap<DsoId, Option<Image>>);

impl Literals {
    /// The bytes from an address on, if it is in a read-only segment of a file that is still the one that was mapped.
    pub fn read(&mut self, thread: &Thread, address: u64) -> Option<Vec<u8>> {
        let mapping = thread.mappings.find(address).filter(|mapping| !mapping.is_shared)?;
        if self.0.len() >= MOST_OPEN_FILES {
            self.0.clear();
        }
        let image = self.0.entry(mapping.dso.id).or_insert_with(|| Image::open(&mapping.dso)).as_ref()?;
        let offset = mapping.offset.checked_add(address - mapping.start)?;
        let end = image.constant.iter().find(|part| part.contains(&offset))?.end;
        let mut bytes = vec![0; (end - offset).min(mapping.end - address).min(LONGEST_READ) as usize];
        image.file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    }
}

impl Image {
    fn open(dso: &Dso) -> Option<Self> {
        let recorded = dso.build_id.as_deref()?;
        let file = open_regular(Path::new(OsStr::from_bytes(&dso.path))).ok()?;
        build_id_in(&file).ok()?.filter(|found| found == recorded)?;
        let mut headers = [0; HEADERS_SIZE];
        let size = file.read_at(&mut headers, 0).ok()?;
        let constant = constant_parts::<elf::FileHeader64<Endianness>>(&headers[..size])
            .or_else(|| constant_parts::<elf::FileHeader32<Endianness>>(&headers[..size]))?;
        Some(Self { file, constant })
    }
}

fn constant_parts<H: FileHeader<Endian = Endianness>>(bytes: &[u8]) -> Option<Vec<Range<u64>>> {
    let header = H::parse(bytes).ok()?;
    let endian = header.endian().ok()?;
    let segments = header.program_headers(endian, bytes).ok()?.iter();
    let constant = segments.filter(|it| it.p_type(endian) == elf::PT_LOAD && it.p_flags(endian).0 & elf::PF_W.0 == 0);
    Some(constant.map(|it| it.file_range(endian)).map(|(start, size)| start..start.saturating_add(size)).collect())
}
