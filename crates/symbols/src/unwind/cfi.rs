//! Rules from `.eh_frame` and `.debug_frame`.

use std::ops::Range;
use std::sync::OnceLock;

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, EhFrameHdr, EndianSlice, FrameDescriptionEntry,
    LittleEndian, RegisterRule, UnwindContext, UnwindExpression, UnwindSection, Vendor,
};

use super::rule::{Recovery, Rule};
use super::{Arch, Rules};
use crate::bytes::Bytes;
use crate::elf::Elf;

type Slice<'a> = EndianSlice<'a, LittleEndian>;

/// Vector registers and the like have higher numbers, and play no part in finding a caller.
const LAST_COLUMN: u16 = 32;

/// One section of call frame information.
pub(super) struct Cfi {
    arch: Arch,
    bytes: Bytes,
    is_debug_frame: bool,
    bases: BaseAddresses,
    /// `.eh_frame_hdr`, which has the functions in order.
    search_table: Option<Bytes>,
    /// In its place: each function's address, and the offset of its entry.
    index: OnceLock<Vec<(u64, usize)>>,
}

/// What a function's entry says of one address.
pub(super) struct Found {
    pub function: Range<u64>,
    pub rules: Rules,
    /// Addresses of the function that have the same rules, as far as is known.
    pub row: Range<u64>,
}

impl Cfi {
    fn new(arch: Arch, bytes: Bytes, is_debug_frame: bool, bases: BaseAddresses, search_table: Option<Bytes>) -> Self {
        Self { arch, bytes, is_debug_frame, bases, search_table, index: OnceLock::new() }
    }

    /// The table that exceptions use. It is found by its segment too, for a file that has lost its section headers.
    pub fn eh_frame(arch: Arch, image: &Elf) -> Option<Self> {
        let header = image.unwind_header.and_then(|at| Some((at.address, image.bytes.slice(at.offset, at.file_size)?)));
        let bases = BaseAddresses::default().set_eh_frame_hdr(header.as_ref().map_or(0, |(address, _)| *address));
        let parsed = header.as_ref().and_then(|(_, bytes)| EhFrameHdr::new(bytes, LittleEndian).parse(&bases, 8).ok());
        let (address, bytes) = match image.section(".eh_frame") {
            Some(section) => (section.address, image.data(section).ok()?),
            None => parsed.as_ref()?.eh_frame_ptr().direct().ok().and_then(|at| Some((at, image.loaded_from(at)?)))?,
        };
        let has_table = parsed.is_some_and(|parsed| parsed.table().is_some());
        let search_table = header.filter(|_| has_table).map(|(_, bytes)| bytes);
        Some(Self::new(arch, bytes, false, bases.set_eh_frame(address), search_table))
    }

    pub fn debug_frame(arch: Arch, file: &Elf) -> Option<Self> {
        let bytes = file.debug_section(".debug_frame").ok().filter(|bytes| !bytes.is_empty())?;
        Some(Self::new(arch, bytes, true, BaseAddresses::default(), None))
    }

    /// The rules at `offset` in the one function that a JIT compiler's table describes. Compilers disagree on what its
    /// addresses are relative to, so they are not used.
    pub fn of_lone_function(arch: Arch, table: &[u8], offset: u64) -> Option<Rules> {
        let cfi = Self::new(arch, table.to_vec().into(), false, BaseAddresses::default().set_eh_frame(1 << 32), None);
        let section = cfi.as_eh_frame();
        cfi.find_in(&section, cfi.list(&section).first()?.0.checked_add(offset)?).map(|found| found.rules)
    }

    pub fn find(&self, address: u64) -> Option<Found> {
        if self.is_debug_frame {
            let mut section = DebugFrame::new(&self.bytes, LittleEndian);
            section.set_address_size(8);
            section.set_vendor(self.vendor());
            return self.find_in(&section, address);
        }
        let section = self.as_eh_frame();
        let Some(table) = &self.search_table else { return self.find_in(&section, address) };
        let header = EhFrameHdr::new(table, LittleEndian).parse(&self.bases, 8).ok()?;
        let entry = header.table()?.fde_for_address(&section, &self.bases, address, EhFrame::cie_from_offset).ok()?;
        Some(self.evaluate(&section, &entry, address))
    }

    fn as_eh_frame(&self) -> EhFrame<Slice<'_>> {
        let mut section = EhFrame::new(&self.bytes, LittleEndian);
        section.set_address_size(8);
        section.set_vendor(self.vendor());
        section
    }

    fn vendor(&self) -> Vendor {
        if self.arch == Arch::Aarch64 { Vendor::AArch64 } else { Vendor::Default }
    }

    fn list<'a, S: UnwindSection<Slice<'a>>>(&self, section: &S) -> &[(u64, usize)] {
        self.index.get_or_init(|| {
            let (mut entries, mut index) = (section.entries(&self.bases), Vec::new());
            while let Ok(Some(entry)) = entries.next() {
                if let CieOrFde::Fde(partial) = entry
                    && let Ok(entry) = partial.parse(S::cie_from_offset)
                    // Linkers leave the entries of discarded functions at address 0.
                    && entry.len() > 0 && entry.initial_address() != 0
                {
                    index.push((entry.initial_address(), entry.offset()));
                }
            }
            index.sort_unstable();
            index
        })
    }

    fn find_in<'a, S: UnwindSection<Slice<'a>>>(&self, section: &S, address: u64) -> Option<Found> {
        let index = self.list(section);
        let (_, offset) = index[index.partition_point(|(start, _)| *start <= address).checked_sub(1)?];
        let entry = section.fde_from_offset(&self.bases, offset.into(), S::cie_from_offset).ok()?;
        entry.contains(address).then(|| self.evaluate(section, &entry, address))
    }

    fn evaluate<'a, S>(&self, section: &S, entry: &FrameDescriptionEntry<Slice<'a>>, address: u64) -> Found
    where
        S: UnwindSection<Slice<'a>>,
    {
        let mut addresses = 0..0;
        let mut rules = || {
            let mut context = UnwindContext::new();
            let row = entry.unwind_info_for_address(section, &self.bases, &mut context, address).ok()?;
            addresses = row.start_address()..row.end_address();
            let code = |expression: &UnwindExpression<usize>| Some(expression.get(section).ok()?.0.slice().into());
            let return_column = entry.cie().return_address_register();
            if row.register(return_column) == Some(RegisterRule::Undefined) {
                return Some(Rules::Outermost);
            }
            let mut rule = Rule::new(self.arch, 0, 0);
            (rule.return_column, rule.is_signal_frame) =
                (return_column.0.try_into().ok()?, entry.is_signal_trampoline());
            rule.cfa = match row.cfa() {
                CfaRule::RegisterAndOffset { register, offset } => Recovery::From(register.0.try_into().ok()?, *offset),
                CfaRule::Expression(expression) => Recovery::IsExpression(code(expression)?),
            };
            for (register, how) in row.registers().filter(|(register, _)| register.0 <= LAST_COLUMN) {
                let how = match how {
                    RegisterRule::SameValue => continue,
                    RegisterRule::Offset(offset) => Recovery::SavedAt(*offset),
                    RegisterRule::ValOffset(offset) => Recovery::Is(*offset),
                    RegisterRule::Register(other) => Recovery::From(other.0.try_into().ok()?, 0),
                    RegisterRule::Expression(expression) => Recovery::SavedAtExpression(code(expression)?),
                    RegisterRule::ValExpression(expression) => Recovery::IsExpression(code(expression)?),
                    _ => Recovery::Lost,
                };
                rule.registers.push((register.0 as u8, how));
            }
            // A step looks the return address up first.
            rule.registers.sort_by_key(|(register, _)| *register != rule.return_column);
            Some(Rules::Certain(rule))
        };
        let rules = rules().unwrap_or(Rules::Unknown);
        Found { function: entry.initial_address()..entry.end_address(), rules, row: addresses }
    }
}
