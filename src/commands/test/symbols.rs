//! Checks that every symbol of a file is found from its first and its last byte.

use std::io::{BufWriter, Read, Write};

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use tachy_files::open_regular;
use tachy_symbols::{Loader, RecordedKernel, Request, Settings};

use super::{Finding, Options};

/// The symbol table, as a general ELF reader lists it, is set against tachy's search by file offset.
pub(super) fn check(options: &Options) -> Result<Finding> {
    let path = options.binary.clone().map_or_else(std::env::current_exe, Ok)?;
    let in_file = || path.display().to_string();
    let loader = Loader::new(Settings::default(), RecordedKernel::default());
    let binary = loader.load(Request::File { path: &path, build_id: None }).with_context(in_file)?;
    let mut bytes = Vec::new();
    open_regular(&path).and_then(|mut file| file.read_to_end(&mut bytes)).with_context(in_file)?;
    let file = object::File::parse(&*bytes).with_context(in_file)?;

    let mut listing = BufWriter::new(std::io::stderr());
    let mut checked = 0;
    let symbols = if file.symbol_table().is_some() { file.symbols() } else { file.dynamic_symbols() };
    for symbol in symbols.filter(|symbol| matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Data)) {
        let Some(section) = symbol.section_index().and_then(|index| file.section_by_index(index).ok()) else {
            continue;
        };
        let within = section.file_range().zip(symbol.address().checked_sub(section.address()));
        let Some(((offset, _), within)) = within.filter(|_| symbol.size() > 0 && section.address() > 0) else {
            continue;
        };
        let (first, name) = (offset.saturating_add(within), symbol.name().unwrap_or_default());
        let end = first.saturating_add(symbol.size());
        // Symbols may nest, so the last byte may be an inner one's.
        let is_found = binary.symbol_at(first).is_some_and(|found| found.start == first)
            && binary.symbol_at(end - 1).is_some_and(|found| (first..end).contains(&found.start));
        ensure!(is_found, "{name} is not found at {first:#x}..{end:#x} of {}", path.display());
        if options.verbosity > 1 {
            writeln!(
                listing,
                " {first:x}-{end:x} {} {}",
                if symbol.is_global() { 'g' } else { 'l' },
                name.as_bytes().escape_ascii()
            )?;
        }
        checked += 1;
    }
    listing.flush()?;
    Ok(match checked {
        0 => Finding::Skipped(format!("{} is stripped", path.display())),
        _ => Finding::Right(format!("{checked} symbols")),
    })
}
