//! The forms that DWARF comes in.

use tachy_symbols::Unavailable;

use crate::fixture::{Folder, assert_marker, frames, load};

fn assert_built(commands: &str) -> Folder {
    let folder = Folder::new();
    folder.run(commands);
    assert_marker(&folder.load("p"), folder.offset("p", "marker"));
    folder
}

/// The line is still known, and the missing file is named.
fn assert_only_lines(folder: &Folder, missing: &str) {
    let binary = folder.load("p");
    let frames = frames(&binary, folder.offset("p", "marker"));
    assert!(frames[0].ends_with(" p.c:3") && frames.last().unwrap().starts_with("private_work "), "{frames:?}");
    let problems = binary.problems();
    assert!(
        !problems.is_empty() && problems.iter().all(|problem| problem.to_string().contains(missing)),
        "{problems:?}"
    );
}

#[test]
fn every_version() {
    for version in 2..=5 {
        assert_built(&format!("cc -gdwarf-{version} -O1 p.c -o p"));
    }
}

#[test]
fn a_unit_whose_code_is_in_several_sections() {
    let folder = Folder::new();
    folder.write("a.c", "int first(int x) { return x + 1; }\n__attribute__((cold)) int main() { return 0; }");
    for version in [2, 3, 5] {
        folder.run(&format!("cc -gdwarf-{version} -gstrict-dwarf -O2 a.c -o a"));
        assert_eq!(frames(&folder.load("a"), folder.offset("a", "main")), ["main a.c:2"], "{version}");
    }
}

#[test]
fn a_unit_among_others_whether_or_not_it_is_listed_by_address() {
    let compile = "echo 'int first(int x) { return x + 1; }' > a.c; cc -g -O1 -c a.c p.c";
    for unlisted in ["", "p.o", "a.o", "a.o p.o"] {
        let unlist = format!("for file in {unlisted}; do objcopy -R .debug_aranges $file; done");
        let folder = assert_built(&format!("{compile}; {unlist}; cc a.o p.o -o p"));
        let binary = folder.load("p");
        assert_eq!(frames(&binary, folder.offset("p", "first")), ["first a.c:1"], "{unlisted}");
        assert_eq!(frames(&binary, folder.offset("p", "_start")), [""; 0], "{unlisted}");
    }
}

#[test]
#[ignore = "needs gcc, and an objcopy with zstd"]
fn compressed_sections() {
    for kind in ["zlib", "zlib-gnu", "zstd"] {
        let folder = assert_built(&format!("cc -g -O1 p.c -o whole; objcopy --compress-debug-sections={kind} whole p"));
        assert!(folder.read("p").len() < folder.read("whole").len());
    }
}

#[test]
#[ignore = "needs gcc"]
fn link_time_optimisation_and_64_bit_dwarf() {
    assert_built("gcc -g -gdwarf64 -O1 p.c -o p");
    assert_built("gcc -g -flto -O1 p.c -o p");
}

#[test]
#[ignore = "needs gcc with -gsplit-dwarf"]
fn split_units() {
    for version in [4, 5] {
        let folder = assert_built(&format!("gcc -gdwarf-{version} -gsplit-dwarf -O1 -c p.c; gcc p.o -o p"));
        folder.run("mkdir moved; cp p moved; mv p.dwo moved");
        assert_marker(&folder.load("moved/p"), folder.offset("p", "marker"));
        assert_only_lines(&folder, "p.dwo");

        folder.run(&format!("echo 'int more;' >> p.c; gcc -gdwarf-{version} -gsplit-dwarf -O1 -c p.c"));
        let binary = folder.load("p");
        assert_eq!(frames(&binary, folder.offset("p", "marker")).len(), 1);
        assert_eq!(binary.problems(), [Unavailable::StaleDebugFile { path: folder.path("p.dwo") }]);
    }
}

#[test]
#[ignore = "needs gcc with -gsplit-dwarf"]
fn split_units_behind_type_units() {
    let types = "echo 'struct a { int x; } a; struct b { long y; } b;' >> p.c";
    assert_built(&format!("{types}; gcc -gdwarf-5 -gsplit-dwarf -fdebug-types-section -O1 -c p.c; gcc p.o -o p"));
}

#[test]
#[ignore = "needs gcc and dwp"]
fn packaged_units() {
    // GNU dwp knows only version 4. The Rust test covers version 5.
    assert_built("gcc -gdwarf-4 -gsplit-dwarf -O1 -c p.c; gcc p.o -o p; dwp p.dwo -o p.dwp; rm p.dwo");
}

#[test]
#[ignore = "needs dwz"]
fn dwz_supplements() {
    for flags in ["-r", "-M \"$PWD/common\"", "-r --dwarf-5"] {
        let folder = assert_built(&format!("cc -g -O1 p.c -o p; cp p twin; dwz -m common {flags} p twin"));
        folder.run("cp p common");
        assert_only_lines(&folder, "common");
    }
}

#[test]
#[ignore = "needs dwz"]
fn an_absolute_dwz_link_is_followed_beneath_symfs() {
    let folder = Folder::new();
    folder.run("cc -g -O1 p.c -o p; cp p twin; dwz -m common -M /usr/lib/debug/.dwz/common p twin");
    folder.rename("common", "usr/lib/debug/.dwz/common");
    assert_marker(&load(folder.symfs(""), "/p", None).unwrap(), folder.offset("p", "marker"));
}

/// A program whose `main` has this many inlined functions, each within the last.
fn nested(depth: usize) -> Folder {
    let source = format!(
        r#"
        .text
        .globl main
        .type main, %function
        .file 1 "n.c"
main:   .loc 1 7
        nop
        ret
.Lend:  .size main, .Lend - main
        .section .note.GNU-stack, "", %progbits
        .section .debug_line
.Llines:
        .section .debug_abbrev
.Labbreviations:
        /* A unit with a line table, a function and an inlined function. Each has children, a start and a size. */
        .byte 1, 0x11, 1, 0x11, 1, 0x12, 0xb, 0x10, 0x17, 0, 0
        .byte 2, 0x2e, 1, 0x11, 1, 0x12, 0xb, 0, 0
        .byte 3, 0x1d, 1, 0x11, 1, 0x12, 0xb, 0, 0, 0
        .macro entry code
        .byte \code
        .8byte main
        .byte .Lend - main
        .endm
        .section .debug_info
        .4byte 2f - 1f
1:      .2byte 4
        .4byte .Labbreviations
        .byte 8
        entry 1
        .4byte .Llines
        entry 2
        .rept {depth}
        entry 3
        .endr
        .fill {depth} + 2
2:
"#
    );
    let folder = Folder::new();
    folder.write("n.s", source);
    folder.run("cc n.s -o n");
    folder
}

#[test]
fn inlining_without_end_leaves_the_line_and_a_warning() {
    let folder = nested(200);
    let binary = folder.load("n");
    assert_eq!((frames(&binary, folder.offset("n", "main")).len(), binary.problems()), (201, vec![]));

    let folder = nested(50_000);
    let (binary, main) = (folder.load("n"), folder.offset("n", "main"));
    assert_eq!(binary.source_checksum(main, "n.c"), None);
    assert_eq!(frames(&binary, main), ["main n.c:7"]);
    assert!(binary.problems()[0].to_string().contains("nests inlined functions deeper than the limit"));
}
