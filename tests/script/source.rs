//! Names, lines and inlined functions from a real program.

use std::process::Command;

use tempfile::TempDir;

use crate::script;
use crate::support::recording::{Builder, Outcome};

/// Prints a return address inside an inlined function, the address of `nest`, and its own mappings.
const SOURCE: &str = r#"#include <stdio.h>
__attribute__((noinline)) void where(void) { printf("%lx\n", (long)__builtin_return_address(0)); }
static inline __attribute__((always_inline)) void inlined(void) {
    where();
}
void nest(void);
int main(void) {
    inlined();
    printf("%lx\n", (long)nest);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = fgetc(maps)) != EOF;) putchar(c);
}
__asm__(".pushsection .text; .globl nest; .type nest, %function; .type inner, %function; .type last, %function\n"
        "nest: .skip 100\n inner: .skip 12\n .size inner, 12\n .skip 288\n .size nest, 400\n"
        ".skip 20\n last: .skip 4\n .size last, 4\n .popsection");
"#;

struct Program {
    folder: TempDir,
    /// Has its code mapped in process 10.
    builder: Builder,
    return_address: u64,
    nest: u64,
}

fn program() -> Program {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("app.c"), SOURCE).unwrap();
    Outcome::of(Command::new("cc").current_dir(&folder).args(["-g", "-O0", "app.c", "-o", "app"])).success();
    let text = Outcome::of(&mut Command::new(folder.path().join("app"))).success();
    let hex = |word: &str| u64::from_str_radix(word, 16).unwrap();
    let lines: Vec<&str> = text.lines().collect();
    let code = lines.iter().find(|line| line.contains(" r-xp ") && line.ends_with("/app")).unwrap();
    let (words, path) = (code.split([' ', '-']).collect::<Vec<_>>(), &code[code.find('/').unwrap()..]);
    let mut builder = Builder::new();
    builder.mapping(10, path, hex(words[0])..hex(words[1]), hex(words[4]));
    Program { folder, builder, return_address: hex(lines[0]), nest: hex(lines[1]) }
}

#[test]
fn a_return_address_has_the_line_and_inlined_function_of_its_call() {
    let Program { folder, mut builder, return_address, .. } = program();
    builder.sample(10, 10, &[1, return_address]);
    let frames = |args| script(&builder, args).split_once("[unknown]\n").unwrap().1.to_string();
    let frame = format!("\t{return_address:16x}");
    assert_eq!(frames("-F ip,sym"), format!("{frame} main\n\n"));
    assert_eq!(frames("-F ip,sym --inline"), format!("{frame} inlined (inlined)\n{frame} main\n\n"));
    assert_eq!(frames("-F ip,sym,srcline"), format!("{frame} main\n  app.c:4\n\n"));
    assert_eq!(
        frames("-F ip,sym,srcline --inline"),
        format!("{frame} inlined\n  app.c:4 (inlined)\n{frame} main\n  app.c:8\n\n")
    );
    let path = folder.path().canonicalize().unwrap().join("app.c");
    assert_eq!(frames("-F ip,sym,srcline --full-source-path"), format!("{frame} main\n  {}:4\n\n", path.display()));
}

#[test]
fn remembered_names_respect_nested_symbols_and_gaps() {
    let Program { folder: _folder, mut builder, nest, .. } = program();
    let mut expected = String::new();
    // Every byte, in an order that jumps about.
    for offset in (0..2 * 424).map(|step| step * 47 % 424) {
        builder.sample(10, 10, &[nest + offset]);
        let name = match offset {
            100..112 => format!("inner+{:#x}", offset - 100),
            0..400 => format!("nest+{offset:#x}"),
            400..420 => "[unknown]".into(),
            _ => format!("last+{:#x}", offset - 420),
        };
        expected += &format!(" {:16x} {name}\n", nest + offset);
    }
    assert_eq!(script(&builder, "-G -F ip,sym,symoff"), expected);
}
