//! The files that give code its names and its unwind rules.

mod elf;
mod jit;
mod unwind;

pub use elf::{ELF, GO_TABLE};
pub use jit::{JITDUMP, MAP_FILE};
use tachy_symbols::{Binary, Loader, RecordedKernel, Request, Settings};
pub use unwind::UNWIND;

use super::{Scratch, Target, isolated};

pub const KERNEL_START: u64 = 0xffff_ffff_8100_0000;
pub const KERNEL_SYMBOLS: &str = "ffffffff81000000 T _text\nffffffff81000000 T _stext\nffffffff81000100 t schedule\r\n\
    ffffffff81000200 W _RNvCs1_4core3fmt\nffffffff81000300 D jiffies\nffffffff81000400 T _etext\n\
    ffffffffc0000010 t ext4_read\t[ext4]\nffffffffc0001000 t bpf_prog_1\t[bpf]\n";

/// A copy of `/proc/kallsyms`.
pub const KALLSYMS: Target = Target {
    name: "kallsyms",
    run: |bytes| {
        let (file, reference) = (Scratch::with(bytes), Some(("_text".into(), KERNEL_START)));
        let settings = Settings { kallsyms: Some(file.path()), ..isolated() };
        let loader = Loader::new(settings, RecordedKernel { reference, ..RecordedKernel::default() });
        let text = String::from_utf8_lossy(bytes);
        let listed = || text.split_whitespace().filter_map(|word| u64::from_str_radix(word, 16).ok()).take(64);
        let requests = [Request::Kernel, Request::Module { path: "[ext4]".as_ref(), build_id: None }];
        let binaries = requests.map(|request| loader.load(request));
        for binary in binaries.iter().flatten() {
            listed().chain([0, 0x10, u64::MAX]).for_each(|location| check_name(binary, location));
        }
        binaries.iter().all(Result::is_ok)
    },
    seeds: || vec![KERNEL_SYMBOLS.into()],
};

/// A symbol covers the location that it was found for, and the whole span that is said to be alike.
fn check_name(binary: &Binary, location: u64) {
    let symbol = binary.symbol_at(location);
    if let Some(symbol) = symbol {
        assert!(symbol.start <= location && location - symbol.start < symbol.size);
        binary.name(symbol.id);
    }
    if let Some(span) = binary.span_at(location, 0..u64::MAX) {
        let id_at = |location| binary.symbol_at(location).map(|symbol| symbol.id);
        assert_eq!([span.start, span.end - 1].map(id_at), [symbol.map(|symbol| symbol.id); 2]);
    }
}
