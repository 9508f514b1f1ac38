//! The features that Android's simpleperf adds: notes on the recording, event names, and the symbols that were hit.

use std::collections::BTreeMap;

use prost::Message;

use super::{FeatureId, Features};
use crate::bytes::{ByteOrder, Cursor, Malformed, Parsed, text};
use crate::header::Header;

/// The symbols that a recording keeps for one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EmbeddedFile {
    /// The file, as its mappings name it.
    pub path: String,
    /// What the symbols' addresses are relative to.
    pub space: EmbeddedSpace,
    /// The symbols, in no order.
    pub symbols: Vec<EmbeddedSymbol>,
}

/// How to get from a sampled address to the addresses of embedded symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmbeddedSpace {
    /// They are run-time addresses.
    Absolute,
    /// Add this, wrapping, to the file offset.
    FromFileOffset(u64),
    /// Add this, wrapping, to the offset from the start of the mapping.
    FromMappingStart(u64),
}

/// A symbol kept in a recording.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct EmbeddedSymbol {
    /// Its first address.
    #[prost(uint64, tag = "1")]
    pub address: u64,
    /// Its length.
    #[prost(uint32, tag = "2")]
    pub size: u32,
    /// Its name, not demangled.
    #[prost(bytes = "vec", tag = "3")]
    pub name: Vec<u8>,
}

/// One entry of either version of the file feature.
#[derive(Message)]
struct FileEntry {
    #[prost(bytes = "vec", tag = "1")]
    path: Vec<u8>,
    #[prost(uint32, tag = "2")]
    kind: u32,
    #[prost(uint64, tag = "3")]
    lowest_address: u64,
    #[prost(message, repeated, tag = "4")]
    symbols: Vec<EmbeddedSymbol>,
    #[prost(message, optional, tag = "6")]
    elf: Option<OffsetOfLowestAddress>,
    #[prost(message, optional, tag = "7")]
    module: Option<OffsetOfLowestAddress>,
}

#[derive(Clone, Copy, Message)]
struct OffsetOfLowestAddress {
    #[prost(uint64, tag = "1")]
    offset: u64,
}

const KERNEL_MODULE: u32 = 1;
const ELF_FILE: u32 = 2;
const DEX_FILE: u32 = 3;
/// The size of a kernel symbol that no other follows.
const LAST_SYMBOL_SIZE: u32 = 4096;
/// Every event may get a copy of one name.
const MAX_EVENT_NAME: usize = 1024;

impl FileEntry {
    fn parse_first_version(mut input: Cursor<'_>) -> Parsed<Self> {
        let (path, kind, lowest_address) = (input.c_string().to_vec(), input.u32()?, input.u64()?);
        let symbols = input.list(|input| {
            Ok(EmbeddedSymbol { address: input.u64()?, size: input.u32()?, name: input.c_string().to_vec() })
        })?;
        let offset = input.u64().ok().map(|offset| OffsetOfLowestAddress { offset });
        Ok(Self { path, kind, lowest_address, symbols, elf: offset, module: offset })
    }

    fn into_file(self) -> EmbeddedFile {
        let bias = |known: Option<OffsetOfLowestAddress>| {
            known.filter(|known| known.offset != u64::MAX).map(|known| self.lowest_address.wrapping_sub(known.offset))
        };
        let space = match (self.kind, bias(self.elf), bias(self.module)) {
            (ELF_FILE, Some(bias), _) => EmbeddedSpace::FromFileOffset(bias),
            (KERNEL_MODULE, _, Some(bias)) => EmbeddedSpace::FromMappingStart(bias),
            (ELF_FILE | KERNEL_MODULE, ..) => EmbeddedSpace::FromMappingStart(self.lowest_address),
            (DEX_FILE, ..) => EmbeddedSpace::FromFileOffset(0),
            _ => EmbeddedSpace::Absolute,
        };
        EmbeddedFile { path: text(&self.path), space, symbols: self.symbols }
    }
}

/// The functions in a copy of kallsyms, for the kernel and for each module. Each reaches to the next symbol.
fn kernel_files(kallsyms: &[u8]) -> Vec<EmbeddedFile> {
    let kallsyms = String::from_utf8_lossy(kallsyms);
    let mut lines: Vec<_> = kallsyms
        .lines()
        .filter_map(|line| {
            let mut columns = line.split_ascii_whitespace();
            let address = u64::from_str_radix(columns.next()?, 16).ok().filter(|&address| address != 0)?;
            Some((address, columns.next()?, columns.next()?, columns.next().unwrap_or("[kernel.kallsyms]")))
        })
        .collect();
    lines.sort_by_key(|line| line.0);
    let ends = lines.iter().skip(1).map(|line| Some(line.0)).chain([None]);
    let mut files: BTreeMap<&str, Vec<EmbeddedSymbol>> = BTreeMap::new();
    for (&(address, kind, name, file), end) in lines.iter().zip(ends) {
        let size = end.and_then(|end| u32::try_from(end - address).ok()).unwrap_or(LAST_SYMBOL_SIZE);
        if matches!(kind, "t" | "T" | "w" | "W") && size > 0 {
            files.entry(file).or_default().push(EmbeddedSymbol { address, size, name: name.into() });
        }
    }
    let file = |(path, symbols): (&str, _)| EmbeddedFile { path: path.into(), space: EmbeddedSpace::Absolute, symbols };
    files.into_iter().map(file).collect()
}

impl Features {
    /// simpleperf's notes on the recording, as keys and values.
    pub fn simpleperf_notes(&self) -> Vec<(String, String)> {
        let mut input = self.simpleperf_section(FeatureId::SIMPLEPERF_META_INFO);
        std::iter::from_fn(|| (!input.rest().is_empty()).then(|| (text(input.c_string()), text(input.c_string()))))
            .collect()
    }

    /// The symbols that the recording keeps, so that it can be read without its binaries. Where a path comes twice,
    /// the later entry is the better.
    pub fn embedded_files(&self) -> Result<Vec<EmbeddedFile>, Malformed> {
        let entries = |id, parse: fn(Cursor<'_>) -> Parsed<FileEntry>| {
            self.simpleperf_section(id).until_end(|input| {
                let size = input.u32()?;
                parse(input.section(size.into())?).map(FileEntry::into_file)
            })
        };
        let mut files = self.kallsyms.as_deref().map(kernel_files).unwrap_or_default();
        files.extend(self.symbol_records.values().cloned());
        files.extend(entries(FeatureId::SIMPLEPERF_FILE, FileEntry::parse_first_version)?);
        files.extend(entries(FeatureId::SIMPLEPERF_FILE2, |input| {
            FileEntry::decode(input.rest()).map_err(|_| Malformed)
        })?);
        Ok(files)
    }

    pub(crate) fn take_file_record(&mut self, mut input: Cursor<'_>) -> Parsed<()> {
        let (kind, number, lowest_address) = (input.u64()? as u32, input.u64()?, input.u64()?);
        let entry = FileEntry { path: input.c_string().to_vec(), kind, lowest_address, ..FileEntry::default() };
        self.symbol_records.insert(number, entry.into_file());
        Ok(())
    }

    pub(crate) fn take_symbol_record(&mut self, mut input: Cursor<'_>) -> Parsed<()> {
        let (address, size, file) = (input.u64()?, input.u64()?.try_into().unwrap_or(u32::MAX), input.u64()?);
        let symbol = EmbeddedSymbol { address, size, name: input.c_string().to_vec() };
        self.symbol_records.get_mut(&file).ok_or(Malformed)?.symbols.push(symbol);
        Ok(())
    }

    /// Android is little-endian everywhere.
    fn simpleperf_section(&self, id: FeatureId) -> Cursor<'_> {
        Cursor::new(self.other.get(&id).map_or(&[], Vec::as_slice), ByteOrder::Little)
    }
}

impl Header {
    /// The note `event_type_info` has a line of `name,type,config` for each event.
    pub(super) fn name_events_from_simpleperf(&mut self) {
        let notes = self.features.simpleperf_notes();
        let lines = notes.iter().filter(|(key, _)| key == "event_type_info").flat_map(|(_, value)| value.lines());
        let names: hashbrown::HashMap<(u32, u64), &str> = lines
            .filter_map(|line| {
                let mut fields = line.rsplitn(3, ',');
                let (config, kind) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
                Some(((kind, config), fields.next().filter(|name| name.len() <= MAX_EVENT_NAME)?))
            })
            .collect();
        for event in &mut self.events {
            // Generic events get perf's names, which show their modifiers too.
            let is_generic =
                matches!(event.attr.kind, crate::Attr::HARDWARE | crate::Attr::SOFTWARE | crate::Attr::HW_CACHE);
            if let Some(name) = names.get(&(event.attr.kind, event.attr.config)).filter(|_| !is_generic) {
                event.name.get_or_insert_with(|| name.to_string());
            }
        }
    }
}
