//! Names locations in a file or in the running kernel, and says how long that took.
//!
//! `lookup FILE|kernel|vdso [--lines] [--parameters] < hexadecimal-locations`

use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use tachy_symbols::{Loader, RecordedKernel, Request, Settings, running_kernel_build_id};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    let request = match arguments.first().ok_or("give a file, `kernel` or `vdso`")?.as_str() {
        "kernel" => Request::Kernel,
        "vdso" => Request::Vdso { build_id: None },
        path => Request::File { path: Path::new(path), build_id: None },
    };
    let settings = Settings { parameters: has("--parameters"), ..Settings::from_environment() };
    let kernel = RecordedKernel { build_id: running_kernel_build_id(), ..RecordedKernel::default() };

    let start = Instant::now();
    let binary = Loader::new(settings, kernel).load(request).map_err(|error| error.to_string())?;
    let loading = start.elapsed();
    let mut output = BufWriter::new(io::stdout().lock());
    for line in io::stdin().lines() {
        let location = u64::from_str_radix(line?.trim(), 16)?;
        write!(output, "{}", binary.symbol_at(location).map_or("[unknown]".into(), |symbol| binary.name(symbol.id)))?;
        for frame in if has("--lines") { binary.source_frames(location) } else { Vec::new() } {
            let (function, file) = (frame.function.unwrap_or_default(), frame.file.unwrap_or_default());
            write!(output, "\t{function} at {file}:{}", frame.line.unwrap_or(0))?;
        }
        writeln!(output)?;
    }
    output.flush()?;
    binary.problems().iter().for_each(|problem| eprintln!("{problem}"));
    eprintln!("loading {loading:.1?}, looking up {:.1?}", start.elapsed() - loading);
    Ok(())
}
