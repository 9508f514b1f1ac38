//! Instructions against objdump's, and shares against perf's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use tachy_symbols::disassembly::{Syntax, Text};

use super::fixture::{Program, SUM, functions, lines, load, warnings};
use crate::support::recording::{Outcome, Saved, perf};

/// How much of the C library is compared, in bytes.
const COMPARED: u64 = 300_000;

fn c_library(compiler: &str) -> PathBuf {
    Outcome::of(Command::new(compiler).arg("-print-file-name=libc.so.6")).success().trim().into()
}

/// Checks that each function has objdump's boundaries and targets. Returns how often the mnemonics differ, and of how many.
fn differences(objdump: &str, path: &Path, syntax: Syntax) -> (BTreeMap<(String, String), usize>, usize) {
    let (binary, mut texts, mut at) = (load(path), BTreeMap::<u64, Text>::new(), 0x3_0000);
    while at < 0x3_0000 + COMPARED {
        let Some(extent) = binary.extent_at(at) else {
            at += 1;
            continue;
        };
        let code = binary.disassemble(extent.clone(), syntax).unwrap();
        // The unwind table has a signal's return start a byte early, inside the padding.
        let is_signal_return = code.texts.len() < 5 && code.texts.last().is_some_and(|it| it.mnemonic == "syscall");
        let addresses = code.function.instructions().iter().map(|it| it.address);
        texts.extend(addresses.zip(code.texts).filter(|_| !is_signal_return));
        at = extent.end;
    }
    let (first, last) = (*texts.keys().next().unwrap(), *texts.keys().next_back().unwrap());
    let range = [format!("--start-address={first}"), format!("--stop-address={}", last + 16)];
    let style = (syntax == Syntax::Intel).then_some("-Mintel");
    let listing =
        Outcome::of(Command::new(objdump).args(["-dz", "--no-show-raw-insn"]).args(style).args(range).arg(path));
    let listing = listing.success();
    let theirs = listing.lines().filter_map(|line| line.split_once(":\t"));
    let theirs: BTreeMap<u64, &str> =
        theirs.map(|(address, text)| (u64::from_str_radix(address.trim(), 16).unwrap(), text)).collect();
    let mut different = BTreeMap::new();
    for (address, text) in &texts {
        let expected = theirs.get(address).unwrap_or_else(|| panic!("objdump has no instruction at {address:x}"));
        assert_eq!(theirs.range(address + 1..address + text.bytes.len() as u64).next(), None);
        if let Some(target) = text.reference.as_ref().filter(|it| it.is_target).and_then(|it| it.address) {
            assert!(expected.contains(&format!("{target:x} <")), "{expected} goes to {target:x}");
        }
        // Padding is spelled in many ways.
        let words: Vec<&str> = expected.split_whitespace().take(text.mnemonic.split(' ').count()).collect();
        if words.join(" ") != text.mnemonic && !text.mnemonic.contains("nop") {
            *different.entry((words.join(" "), text.mnemonic.clone())).or_default() += 1;
        }
    }
    (different, texts.len())
}

#[test]
#[ignore = "needs objdump, and gcc and binutils for aarch64"]
fn instructions_are_objdumps() {
    let x86 = cfg!(target_arch = "x86_64").then_some([("", Syntax::Att), ("", Syntax::Intel)]);
    for (prefix, syntax) in x86.into_iter().flatten().chain([("aarch64-linux-gnu-", Syntax::Att)]) {
        let (different, all) = differences(&format!("{prefix}objdump"), &c_library(&format!("{prefix}gcc")), syntax);
        let count: usize = different.values().sum();
        println!("{prefix} {syntax:?}: {count} of {all} mnemonics differ: {different:?}");
        assert!(all > 50_000 && count * 100 < all, "{count} of {all}: {different:?}");
    }
}

#[test]
#[ignore = "needs gcc for aarch64"]
fn an_arm_program_is_annotated() {
    let source = format!("{SUM}int puts(const char *);\nint greet(void) {{ return puts(\"hello\") + 1; }}\n");
    let program = Program::build_with("aarch64-linux-gnu-gcc", "sum.c", source, "-O1 -g");
    let first = &functions(&program.recording(&[("sum", 0, 1)]), "sum")[0];
    let load = lines(first, "instruction").iter().position(|line| line["mnemonic"] == "ldr").unwrap();
    let saved = program.recording(&[("sum", load + 1, 10), ("greet", 0, 1)]);
    assert!(warnings(&functions(&saved, "sum")[0]).contains("probably belong to the `ldr`"));
    let text = saved.tachy("annotate").success();
    for expected in ["[weigh, inlined at sum.c:8]", "<visits>", "<puts@plt>", "┌>", "b.ne"] {
        assert!(text.contains(expected), "{expected} in {text}");
    }
}

#[test]
#[ignore = "needs perf 6.12 and objdump"]
fn shares_are_perfs() {
    let main = "int main(void) { long item = 1, *items[999], total = 0; for (int i = 0; i < 999; i++) items[i] = &item;
        for (int i = 0; i < 200000; i++) total += sum(items, 999); return !total; }";
    let program = Program::build("sum.c", format!("{}{main}", SUM.split("int main").next().unwrap()), "-O1 -g");
    let saved = Saved::new();
    let perf = |args: &[&str]| {
        let mut command = perf("6_12");
        Outcome::of(command.current_dir(saved.folder.path()).env("HOME", saved.folder.path()).args(args)).success()
    };
    perf(&["record", "-o", "perf.data", "-e", "cpu-clock:u", program.path.to_str().unwrap()]);
    let instruction = regex_lite::Regex::new(r"(?m)^ *([0-9.]+) +: +([0-9a-f]+):").unwrap();
    let shares = |text: &str| instruction.captures_iter(text).map(|it| format!("{} {}", &it[1], &it[2])).collect();
    for flags in ["--stdio", "--stdio -n", "--stdio --show-total-period", "--stdio --percent-type local-hits"] {
        let args = format!("annotate {flags} sum");
        let (ours, theirs): (Vec<_>, Vec<_>) =
            (shares(&saved.tachy(&args).success()), shares(&perf(&args.split(' ').collect::<Vec<_>>())));
        assert!(ours.len() > 10 && ours == theirs, "{flags}: {ours:?} and {theirs:?}");
    }
}
