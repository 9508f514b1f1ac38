//! Says what each instruction of a program accesses, and how many could be named.
//!
//! `accesses FILE [PART-OF-A-FUNCTION'S-NAME]`

use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::time::Instant;

use tachy_symbols::instructions::{Base, Flow};
use tachy_symbols::{Loader, RecordedKernel, Request, Settings};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = PathBuf::from(arguments.next().ok_or("give a file")?);
    let wanted = arguments.next().unwrap_or_default();
    let loader = Loader::new(Settings::from_environment(), RecordedKernel::default());
    let binary = loader.load(Request::File { path: &path, build_id: None }).map_err(|error| error.to_string())?;

    let (mut output, start) = (BufWriter::new(io::stdout().lock()), Instant::now());
    let (mut location, end, mut named, mut total) = (0, path.metadata()?.len(), 0u64, 0u64);
    while location < end {
        let Some(symbol) = binary.symbol_at(location) else {
            location = (location + 1).next_multiple_of(if binary.address_of(location).is_some() { 1 } else { 4096 });
            continue;
        };
        let name = binary.name(symbol.id);
        if let Some(function) = name.contains(&wanted).then(|| binary.function_at(location)).flatten() {
            writeln!(output, "{name}")?;
            for instruction in function.instructions().iter().filter(|it| it.flow == Flow::Next) {
                let Some(access) = instruction.memory else { continue };
                let accessed = binary.accessed_by(symbol.start + instruction.address - function.addresses().start);
                // Most accesses by the stack pointer save and restore registers, which no variable describes.
                if access.address.is_some_and(|it| it.base == Base::Register(function.arch().sp())) {
                    continue;
                }
                (named, total) = (named + u64::from(accessed.is_some()), total + 1);
                let text =
                    accessed.map(|it| format!("{}\t{}\t{}", it.type_name, it.field, it.variable.unwrap_or_default()));
                writeln!(output, "  {:x}\t{}", instruction.address, text.as_deref().unwrap_or("?"))?;
            }
        }
        location = (location + 1).max(symbol.start + symbol.size);
    }
    output.flush()?;
    eprintln!("named {named} of {total} accesses that are not by the stack pointer, in {:.1?}", start.elapsed());
    Ok(())
}
