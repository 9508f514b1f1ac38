//! SystemTap's statically defined markers.

use object::Endianness;
use object::elf::FileHeader32;
use object::read::elf::NoteIterator;

use crate::Binary;
use crate::elf::Elf;

/// The type of a note in the current layout.
const NT_STAPSDT: u32 = 3;

/// One place where a program offers a marker. Several may have the same name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    /// The first part of its name.
    pub provider: String,
    /// The second part.
    pub name: String,
    /// The address of its instruction.
    pub address: u64,
    /// The address of the count of its users, by which the program skips it while there are none.
    pub semaphore: Option<u64>,
    /// Assembler operands with their sizes, such as `-4@%edi 8@16(%rsp)`.
    pub arguments: String,
}

impl Binary {
    /// Its markers, up to any damage.
    pub fn markers(&self) -> Vec<Marker> {
        self.files.image.as_ref().and_then(read).unwrap_or_default()
    }
}

fn read(image: &Elf) -> Option<Vec<Marker>> {
    let data = image.data(image.section(".note.stapsdt")?).ok()?;
    let base = image.section(".stapsdt.base").map(|section| section.address);
    // Notes have the same layout in both ELF classes.
    let notes = NoteIterator::<FileHeader32<Endianness>>::new(image.endian, 4, &data).ok()?.map_while(Result::ok);
    let markers = notes.filter(|note| note.name() == b"stapsdt" && note.n_type(image.endian).0 == NT_STAPSDT);
    Some(markers.filter_map(|note| parse(image, note.desc(), base)).collect())
}

fn parse(image: &Elf, note: &[u8], base: Option<u64>) -> Option<Marker> {
    let size = image.word_size() as usize;
    let (words, texts) = note.split_at_checked(3 * size)?;
    let [address, noted_base, semaphore] = [0, 1, 2].map(|index| image.number(&words[index * size..][..size]));
    // Prelinking moves sections, and leaves notes as they are.
    let moved = |address: u64| address.wrapping_add(base.map_or(0, |base| base.wrapping_sub(noted_base)));
    let mut texts = texts.split(|byte| *byte == 0).map(|text| String::from_utf8_lossy(text).into_owned());
    Some(Marker {
        provider: texts.next()?,
        name: texts.next()?,
        address: moved(Some(address).filter(|address| *address != 0)?),
        semaphore: (semaphore != 0).then(|| moved(semaphore)),
        arguments: texts.next().unwrap_or_default(),
    })
}
