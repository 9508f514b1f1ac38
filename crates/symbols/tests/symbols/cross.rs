//! Files of other architectures, word sizes and byte orders.

use crate::fixture::{Folder, frames, name};

/// Assembles `body` as the function `work`, on line 4 of its file, and links it as the library `p`.
fn build(triple: &str, body: &str, link_flags: &str) -> Folder {
    let folder = Folder::new();
    folder.write("p.s", format!(".globl work\n.type work, %function\nwork:\n{body}\n.size work, . - work\n"));
    folder.run(&format!("llvm-mc -g -triple={triple} -filetype=obj p.s -o p.o; ld.lld -shared p.o -o p {link_flags}"));
    folder
}

fn stubs(folder: &Folder) -> Vec<String> {
    folder.names_in("p", ".plt").into_iter().filter(|name| name != ".plt").collect()
}

#[test]
#[ignore = "needs llvm-mc and lld"]
fn names_and_lines_in_either_byte_order_and_class() {
    for triple in ["i386", "armv7", "aarch64", "aarch64_be", "powerpc", "powerpc64le", "mips"] {
        let folder = build(&format!("{triple}-linux-gnu"), "nop\nnop", "");
        let (binary, work) = (folder.load("p"), folder.offset("p", "work"));
        assert_eq!(frames(&binary, work), ["work p.s:4"], "{triple}");
        assert_eq!(binary.address_of(work), Some(folder.address("p", "work")));
    }
}

#[test]
#[ignore = "needs llvm-mc and lld"]
fn arm_stubs_and_mapping_symbols() {
    let cases = [("aarch64", ""), ("aarch64_be", ""), ("aarch64", "-z force-bti -z pac-plt"), ("armv7", "")];
    for (triple, flags) in cases {
        let folder = build(&format!("{triple}-linux-gnu"), "bl first\n.word 0\nbl second", flags);
        assert_eq!(stubs(&folder), ["first@plt", "second@plt"], "{triple} {flags}");
        assert_eq!(folder.names_in("p", ".text"), ["work"]);
    }
}

#[test]
#[ignore = "needs llvm-mc and lld"]
fn a_thumb_function_starts_at_an_even_address() {
    let folder = build("thumbv7-linux-gnueabihf", "nop\nnop", "");
    let (binary, text) = (folder.load("p"), folder.section("p", ".text").unwrap());
    assert_eq!(name(&binary, text.start), "work");
    assert_eq!(binary.symbol_at(text.start + 2).unwrap().start, text.start);
}

#[test]
#[ignore = "needs llvm-mc and lld"]
fn i386_stubs_with_absolute_slots() {
    let folder = build("i386-linux-gnu", "nop", "");
    folder.write("m.s", ".globl _start\n_start: call work\n");
    folder.run("mv p library; llvm-mc -triple=i386-linux-gnu -filetype=obj m.s -o m.o; ld.lld m.o library -o p");
    assert_eq!(stubs(&folder), ["work@plt"]);
}
