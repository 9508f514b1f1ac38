//! A made-up program with named functions, for recordings made by hand.

// Each test program uses its own part of this.
#![allow(dead_code)]

use super::recording::{Builder, KERNEL_START, Saved};

pub const FUNCTIONS: [&str; 6] = ["main", "parse", "eval", "alloc", "copy", "lock"];

/// An address in the function. They are kernel functions, since a kallsyms file can name those without an ELF file.
pub fn at(function: &str) -> u64 {
    KERNEL_START + 0x1010 + 0x100 * FUNCTIONS.iter().position(|known| *known == function).unwrap() as u64
}

/// The stack, leaf first, of a path such as `main;parse`.
pub fn stack(path: &str) -> Vec<u64> {
    path.rsplit(';').map(at).collect()
}

/// Maps the functions, and names process 10 `app`.
pub fn start(mut builder: Builder) -> Builder {
    builder
        .mapping(-1, "[kernel.kallsyms]_text", KERNEL_START..KERNEL_START + 0x10000, KERNEL_START)
        .thread(10, 10, "app");
    builder
}

/// Saves the recording with a file `kallsyms` beside it.
pub fn save(builder: &Builder) -> Saved {
    let saved = builder.file();
    let symbols = FUNCTIONS.iter().map(|name| format!("{:x} T {name}\n", at(name) - 0x10));
    let text =
        format!("{KERNEL_START:x} T _text\n{}{:x} T _etext\n", symbols.collect::<String>(), KERNEL_START + 0x8000);
    std::fs::write(saved.folder.path().join("kallsyms"), text).unwrap();
    saved
}

/// Gives the made-up functions these names, in their order.
pub fn rename(saved: &Saved, names: [&str; 6]) {
    let path = saved.folder.path().join("kallsyms");
    let rename = |text: String, (old, new)| text.replace(&format!(" {old}\n"), &format!(" {new}\n"));
    let text = FUNCTIONS.into_iter().zip(names).fold(std::fs::read_to_string(&path).unwrap(), rename);
    std::fs::write(&path, text).unwrap();
}

/// The lines that `report` prints besides headings, with runs of spaces made single.
#[track_caller]
pub fn rows(saved: &Saved, args: &str) -> Vec<String> {
    let text = saved.tachy(&format!("report --kallsyms kallsyms {args}")).success();
    let lines = text.lines().filter(|line| !line.starts_with('#') && !line.is_empty());
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}
