//! Code that cannot be shown: the cause, the fix, and the sampled offsets.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tachy_format::Record;
use tachy_format::record::{FileIdentity, Mmap, MmapDetails};

use super::fixture::{BASE, Program, SUM, figures, functions, lines, warnings};
use crate::support::program::{at, save, start};
use crate::support::recording::{Builder, Outcome, mmap};

/// Each instruction's offset and samples, if none has any text.
fn bare_offsets(function: &Value) -> Vec<(&str, u64)> {
    let all = lines(function, "instruction");
    assert!(all.iter().all(|line| line["mnemonic"].is_null()), "{function}");
    all.iter().map(|line| (line["offset"].as_str().unwrap(), line["samples"][0].as_u64().unwrap())).collect()
}

#[test]
fn a_missing_binary_leaves_its_offsets_and_is_found_with_symfs() {
    let program = Program::sum();
    let (saved, offset) = (program.recording(&[("sum", 1, 2)]), program.instructions("sum")[1] - BASE);
    fs::rename(&program.path, saved.folder.path().join("prog")).unwrap();
    let function = &functions(&saved, "")[0];
    assert!(warnings(function).contains("prog: not found; give a folder that holds a copy with --symfs"));
    assert_eq!(bare_offsets(function), [(&format!("{offset:#x}")[..], 2)]);
    let skipped = saved.tachy("annotate --skip-missing");
    assert!(figures(&skipped.stdout).is_empty() && skipped.stderr.contains("leave out --skip-missing"));
    assert!(saved.tachy("annotate --symfs . sum").success().contains("visits++;"));
}

#[test]
fn another_build_is_not_disassembled() {
    let program = Program::sum();
    let details = MmapDetails { file: FileIdentity::BuildId(&[7; 20]), protection: 5, flags: 2 };
    let mapping = mmap(10, program.path.to_str().unwrap(), BASE..BASE + 0x10000, 0);
    let mut builder = Builder::new();
    builder.record((10, 10), Record::Mmap(Mmap { details: Some(details), ..mapping }));
    let saved = builder.sample(10, 10, &[program.instructions("sum")[0]]).file();
    let function = &functions(&saved, "")[0];
    assert!(warnings(function).contains("not used, because its build id is"));
    assert_eq!(bare_offsets(function).len(), 1);
}

#[test]
fn a_sample_inside_an_instruction_is_kept_and_doubted() {
    let program = Program::sum();
    let long = program.instructions("sum").windows(2).find(|pair| pair[1] - pair[0] > 1).unwrap()[0];
    let saved = program.start(Builder::new()).sample(10, 10, &[long]).sample(10, 10, &[long + 1]).file();
    let text = saved.tachy("annotate").success();
    assert_eq!(figures(&text), ["50.00", "50.00"]);
    assert!(text.contains("1 of the sampled addresses start no instruction"), "{text}");
}

#[test]
fn without_debug_information_or_symbols_there_are_still_instructions() {
    let program = Program::build("sum.c", SUM, "-O1");
    let (saved, sum) = (program.recording(&[("sum", 1, 1), ("sum", 3, 1)]), program.instructions("sum"));
    let function = &functions(&saved, "sum")[0];
    assert!(warnings(function).contains("prog has no debug information for this code; build with -g"));
    assert_eq!(lines(function, "instruction").len(), sum.len());

    Outcome::of(Command::new("strip").arg(&program.path)).success();
    let unnamed = functions(&saved, &format!("prog+{:#x}", sum[0] - BASE));
    assert_eq!((unnamed.len(), lines(&unnamed[0], "instruction").len()), (1, sum.len()));
    assert_eq!(unnamed[0]["events"][0]["samples"], 2);
    // As tables name its samples.
    assert_eq!(functions(&saved, &format!("prog+{:#x}", sum[3] - BASE)), unnamed);
}

#[test]
fn the_kernel_needs_its_image() {
    let mut builder = start(Builder::new());
    builder.sample(10, 10, &[at("parse")]).sample(10, 10, &[at("parse") + 4]).sample(10, 10, &[at("parse") + 4]);
    let function = &functions(&save(&builder), "--kallsyms kallsyms parse")[0];
    assert!(warnings(function).contains("give it with --vmlinux"));
    assert_eq!(bare_offsets(function), [("0x10", 1), ("0x14", 2)]);
}

#[test]
fn a_moved_kernel_is_disassembled_from_its_image() {
    let source = format!("{SUM}void _text(void) {{}}\n");
    let image = Program::build("kernel.c", source, "-O1 -g -nostdlib -static -Wl,-e,main");
    let moved = |function: &str, index: usize| 0xffff_9000_0000_0000 + image.instructions(function)[index];
    let mut builder = Builder::new();
    builder.mapping(-1, "[kernel.kallsyms]_text", 0xffff_9000_0000_0000..0xffff_a000_0000_0000, moved("_text", 0));
    let saved = builder.sample(10, 10, &[moved("main", 1)]).file();
    let names = ["sum", "main", "_text"].map(|name| format!("{:x} T {name}\n", moved(name, 0)));
    fs::write(saved.folder.path().join("kallsyms"), names.concat()).unwrap();
    for kallsyms in ["", "--kallsyms kallsyms"] {
        let function = &functions(&saved, &format!("{kallsyms} -k {}", image.path.display()))[0];
        let all = lines(function, "instruction");
        assert_eq!((&all[1]["samples"][0], &all[1]["line"]), (&1.into(), &12.into()), "{function}");
        assert!(all.iter().any(|line| line["reference"]["symbol"] == "sum"), "{function}");
    }
}

#[test]
fn generated_and_unmapped_code_say_what_they_are() {
    let mut builder = Builder::new();
    builder.mapping(10, "//anon", 0x7000..0x8000, 0).sample(10, 10, &[0x7010]).sample(10, 10, &[0x7010]);
    let all = functions(&builder.sample(10, 10, &[0x9000]).file(), "");
    assert!(warnings(&all[0]).contains("a JIT compiler made this code") && warnings(&all[1]).contains("no mapping"));
    assert_eq!([bare_offsets(&all[0]), bare_offsets(&all[1])], [[("0x7010", 2)], [("0x9000", 1)]]);
}
