//! A function's instructions as text, with names for the addresses that they refer to.

mod aarch64;
mod slots;
mod x86_64;

use std::borrow::Cow;
use std::ops::Range;

use object::elf;
pub(crate) use slots::{Slots, Target};

use crate::Binary;
use crate::elf::Elf;
use crate::instructions::{Flow, Function, Instruction, MAX_SIZE, extent};
use crate::unwind::Arch;

/// How x86 instructions are spelled. Arm's have one spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    /// That of the GNU tools.
    #[default]
    Att,
    /// That of Intel's manuals.
    Intel,
}

/// A function's instructions, and the text of each.
#[derive(Clone, Debug)]
pub struct Disassembly {
    /// What they do.
    pub function: Function,
    /// One for each of them.
    pub texts: Vec<Text>,
}

/// One instruction as people read it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    /// Its encoding.
    pub bytes: Vec<u8>,
    /// With its prefixes. [`Text::UNDECODED`] if it is not known.
    pub mnemonic: String,
    /// Without the target of a direct jump or call, which would come last.
    pub operands: String,
    /// The code or data that it refers to.
    pub reference: Option<Reference>,
}

/// Code or data that an instruction refers to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The file's own address; `None` for what a module leaves to the kernel.
    pub address: Option<u64>,
    /// The symbol that it is in, and how far into that. A slot of the global offset table is `name@got`.
    pub symbol: Option<(String, u64)>,
    /// It is where a direct jump or call goes.
    pub is_target: bool,
    /// The location of the function that a jump or call enters, if that is in this file.
    pub callee: Option<u64>,
}

/// Why there are no instructions to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoCode {
    /// Only its symbols or debug information were found.
    Missing,
    /// It is for neither x86-64 nor 64-bit Arm.
    Architecture,
    /// The function has more than 1 MiB.
    TooLarge,
    /// The file has no code there.
    Outside,
}

impl Text {
    /// The mnemonic of bytes that are no known instruction.
    pub const UNDECODED: &str = "(undecoded)";
}

impl Disassembly {
    /// Decodes `bytes`, which start at `address`. References have no names, and immediates are not taken for any.
    pub fn of_bytes(arch: Arch, address: u64, bytes: &[u8], syntax: Syntax) -> Self {
        Self::decode(arch, address, bytes, syntax, |_| false)
    }

    /// `is_address` says whether a constant in an x86 instruction may be an address.
    fn decode(arch: Arch, address: u64, bytes: &[u8], syntax: Syntax, is_address: impl Fn(u64) -> bool) -> Self {
        let function = Function::decode(arch, address, bytes);
        let mut texts = Vec::with_capacity(function.instructions().len());
        let (mut x86, mut arm) = (None, aarch64::Speller::default());
        for (index, instruction) in function.instructions().iter().enumerate() {
            let bytes = &bytes[instruction.address.wrapping_sub(address) as usize..];
            let (mnemonic, operands, data) = match arch {
                Arch::X86_64 => {
                    x86.get_or_insert_with(|| x86_64::Speller::new(syntax)).spell(instruction, bytes, &is_address)
                }
                Arch::Aarch64 => arm.spell(&function, index, bytes),
            };
            let target = target_of(instruction);
            let reference = target.or(data).map(|address| Reference {
                address: Some(address),
                symbol: None,
                is_target: target.is_some(),
                callee: None,
            });
            texts.push(Text { bytes: bytes[..instruction.length.into()].to_vec(), mnemonic, operands, reference });
        }
        Self { function, texts }
    }
}

fn target_of(instruction: &Instruction) -> Option<u64> {
    match instruction.flow {
        Flow::Jump(target) | Flow::Branch(target) | Flow::Call(Some(target)) => Some(target),
        _ => None,
    }
}

impl Binary {
    /// The locations of the function that holds one, by its symbol or else by its unwind table.
    pub fn extent_at(&self, location: u64) -> Option<Range<u64>> {
        if let Some(symbol) = self.symbol_at(location) {
            return Some(symbol.start..symbol.start.checked_add(symbol.size)?);
        }
        let (image, address) = (self.files.image.as_ref()?, self.address_of(location)?);
        let addresses = extent::arch_of(image).and_then(|_| extent::by_unwind_table(image, address))?;
        let start = location.checked_sub(address.checked_sub(addresses.start)?)?;
        Some(start..location.checked_add(addresses.end.checked_sub(address)?)?)
    }

    /// The instructions at these locations, of which the first must start one.
    pub fn disassemble(&self, locations: Range<u64>, syntax: Syntax) -> Result<Disassembly, NoCode> {
        let image = self.files.image.as_ref().filter(|image| !image.lacks_code()).ok_or(NoCode::Missing)?;
        let arch = extent::arch_of(image).ok_or(NoCode::Architecture)?;
        let size = locations.end.checked_sub(locations.start).filter(|size| *size <= MAX_SIZE);
        let size = size.ok_or(NoCode::TooLarge)?;
        let address = self.layout_in(image).ok_or(NoCode::Missing)?.address_of(locations.start);
        let (address, listed) = address.zip(self.address_of(locations.start)).ok_or(NoCode::Outside)?;
        let (bytes, section) = code(image, address, size).ok_or(NoCode::Outside)?;
        let namer = Namer {
            binary: self,
            image,
            to_listed: listed.wrapping_sub(address),
            to_location: locations.start.wrapping_sub(address),
        };
        let is_address = |value| image.has_fixed_addresses() && namer.symbol(value).is_some();
        let mut listing = Disassembly::decode(arch, address, &bytes, syntax, is_address);
        if let Some(section) = section {
            slots::relocate(image, section, &mut listing);
        }
        for (instruction, text) in listing.function.instructions().iter().zip(&mut listing.texts) {
            let enters = matches!(instruction.flow, Flow::Call(_) | Flow::Indirect);
            text.reference.iter_mut().for_each(|reference| namer.name(reference, enters));
        }
        Ok(listing)
    }
}

/// Up to `size` bytes of code, and in a module the number of their section.
fn code(image: &Elf, address: u64, size: u64) -> Option<(Cow<'_, [u8]>, Option<usize>)> {
    let size = size.min(u64::MAX - address);
    let (first, bytes, section) = if image.is_relocatable {
        let holds_it =
            |it: &crate::elf::Section| it.has(elf::SHF_EXECINSTR) && (it.address..it.end()).contains(&address);
        let (index, section) = image.sections.iter().enumerate().find(|(_, section)| holds_it(section))?;
        let bytes = image.bytes.get(usize::try_from(section.offset).ok()?..)?.get(..section.size.try_into().ok()?)?;
        (section.address, Cow::from(bytes), Some(index))
    } else {
        let (first, bytes) = image.code_around(address, size);
        (first, bytes, None)
    };
    let start = usize::try_from(address.checked_sub(first)?).ok().filter(|start| *start < bytes.len())?;
    let wanted = start..bytes.len().min(start + size as usize);
    Some(match bytes {
        Cow::Borrowed(bytes) => (bytes[wanted].into(), section),
        Cow::Owned(bytes) => (bytes[wanted].to_vec().into(), section),
    })
}

/// Names the addresses of an image.
struct Namer<'a> {
    binary: &'a Binary,
    image: &'a Elf,
    /// What to add for an address of the symbol table, which may be kallsyms.
    to_listed: u64,
    /// What to add for a location, in the segment of the code.
    to_location: u64,
}

impl Namer<'_> {
    fn symbol(&self, address: u64) -> Option<(String, u64)> {
        let listed = address.wrapping_add(self.to_listed);
        let symbol = self.binary.symbol_by_address(listed)?;
        Some((self.binary.name(symbol.id), listed - symbol.start))
    }

    fn function(&self, address: u64) -> Option<u64> {
        let location = address.wrapping_add(self.to_location);
        let is_in_segment = self.binary.address_of(location) == Some(address.wrapping_add(self.to_listed));
        Some(self.binary.extent_at(location).filter(|_| is_in_segment)?.start)
    }

    /// `enters` says that the instruction goes to the address that it reads.
    fn name(&self, reference: &mut Reference, enters: bool) {
        let Some(address) = reference.address else {
            let spell = |(name, _): &mut (String, u64)| *name = self.binary.spelling().apply(name.as_bytes());
            return reference.symbol.iter_mut().for_each(spell);
        };
        let slot = (!reference.is_target).then(|| self.binary.slots.get_or_init(|| Slots::of(self.image)).get(address));
        let through_slot = |name: String| (name + "@got", 0);
        (reference.symbol, reference.callee) = match slot.flatten() {
            Some(Target::Import(name)) => (Some(through_slot(self.binary.spelling().apply(name))), None),
            Some(&Target::Address(target)) => (
                self.symbol(target).filter(|(_, inside)| *inside == 0).map(|(name, _)| through_slot(name)),
                self.function(target).filter(|_| enters),
            ),
            None => (self.symbol(address), reference.is_target.then(|| self.function(address)).flatten()),
        };
    }
}
