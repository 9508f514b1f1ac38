//! The fields at fixed addresses, and the layouts of their types.

use tachy_symbols::Binary;

use crate::fixture::Folder;

const PROGRAM: &str = r"#include <pthread.h>
struct stats { long hits; int misses; };
typedef struct {
    char tag;
    struct stats stats[2];
    unsigned ready : 1, count : 11;
    union { int whole; short half; } either;
    pthread_mutex_t lock;
} table_t;
table_t tables[3];
const unsigned long grid[4][5] = {{1}};
int main(int count, char **words) {
    static volatile int calls = 1;
    return calls + tables[count].tag + grid[count][1];
}
";

fn built(commands: &str) -> (Folder, Binary) {
    let folder = Folder::new();
    folder.write("p.c", PROGRAM);
    folder.run(commands);
    let binary = folder.load("p");
    (folder, binary)
}

fn assert_named(commands: &str) {
    let (folder, binary) = built(commands);
    assert!(binary.has_types(), "{commands}");
    let tables = folder.address("p", "tables");
    let first = binary.global_at(tables).unwrap();
    let second = tables + first.size / 3;
    let paths = [0, 1, 32, 41, 40, 44, 56].map(|offset| binary.global_at(second + offset).unwrap().path);
    let fields = [".tag", "", ".stats[1].misses", ".count", ".ready|count", ".either", ".lock"];
    assert_eq!(paths, fields.map(|field| format!("tables[1]{field}")), "{commands}");

    let misses = binary.global_at(second + 33).unwrap().accessed.unwrap();
    assert_eq!((&*misses.type_name, misses.offset, misses.field_size), ("table_t", 33, 4));
    assert_eq!((&*misses.field, misses.variable.as_deref()), ("stats[1].misses", Some("tables")));
    let cell = binary.global_at(folder.address("p", "grid") + 8 * 13).unwrap();
    assert_eq!((&*cell.path, &*cell.accessed.unwrap().type_name), ("grid[2][3]", "unsigned long"));
    assert_eq!(binary.global_at(folder.address("p", "main")), None);

    let members = binary.type_layout(misses.type_id).unwrap().members;
    let members = members.iter().map(|it| (&*it.name, &*it.type_name, it.offset, it.depth, it.bits.clone()));
    let expected = [
        ("tag", "char", 0, 0, None),
        ("stats", "struct stats[2]", 8, 0, None),
        ("ready", "unsigned int", 40, 0, Some(0..1)),
        ("count", "unsigned int", 40, 0, Some(1..12)),
        ("either", "union <anonymous>", 44, 0, None),
        ("whole", "int", 44, 1, None),
        ("half", "short", 44, 1, None),
        ("lock", "pthread_mutex_t", 48, 0, None),
    ];
    assert_eq!(members.collect::<Vec<_>>(), expected, "{commands}");
    assert_eq!(binary.problems(), []);
}

#[test]
fn fields_and_layouts_in_old_and_new_dwarf() {
    for version in [2, 4, 5] {
        assert_named(&format!("cc -gdwarf-{version} -O2 p.c -o p"));
    }
}

#[test]
#[ignore = "needs gcc, objcopy, dwp and dwz"]
fn fields_and_layouts_wherever_the_types_are_kept() {
    assert_named("gcc -g -O2 p.c -o p; objcopy --only-keep-debug p p.debug; objcopy --strip-debug p");
    assert_named("gcc -g -O2 p.c -o p; cp p twin; dwz -m common -r p twin");
    assert_named("gcc -g -O2 -flto -fno-whole-program -rdynamic p.c -o p");
    assert_named("gcc -gdwarf-4 -gsplit-dwarf -O2 -c p.c; gcc p.o -o p; dwp p.dwo -o p.dwp; rm p.dwo");
    for version in [4, 5] {
        for flags in ["-fdebug-types-section", "-gsplit-dwarf", "-gsplit-dwarf -fdebug-types-section"] {
            assert_named(&format!("gcc -gdwarf-{version} {flags} -O2 -c p.c; gcc p.o -o p"));
        }
    }
}

/// A variable `v` in a unit of this language. Its type, at `.Ltype`, may use the eight-byte number at `.Lword`.
fn described(language: gimli::DwLang, entries: &str) -> (u64, Binary) {
    let source = format!(
        r#".data; .globl v; .type v, %object; .size v, 96; v: .zero 96
        .section .debug_abbrev
        .byte 1, 0x11, 1, 0x13, 0x05, 0, 0              /* unit: language */
        .byte 2, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x18, 0, 0 /* variable: name, type, location */
        .byte 3, 0x24, 0, 0x03, 0x08, 0x0b, 0x0b, 0, 0  /* base type: name, size */
        .byte 4, 0x01, 1, 0x09, 0x0b, 0x49, 0x13, 0, 0  /* array: ordering, type */
        .byte 5, 0x21, 0, 0x2f, 0x0d, 0, 0              /* range: upper bound */
        .byte 6, 0x21, 0, 0x22, 0x0d, 0x2f, 0x0d, 0, 0  /* range: both bounds */
        .byte 7, 0x1f, 0, 0x49, 0x13, 0, 0              /* pointer to member: type */
        .byte 8, 0x15, 0, 0, 0, 0                       /* function */
        .section .debug_info
        .Lunit: .4byte .Lend - .Lunit - 4; .2byte 4; .4byte 0; .byte 8
        .byte 1; .2byte {}
        .byte 2; .asciz "v"; .4byte .Ltype - .Lunit; .byte 9, 3; .8byte v
        .Lword: .byte 3; .asciz "word"; .byte 8
        .Ltype: {entries}
        .byte 0; .Lend:
        "#,
        language.0
    );
    let folder = Folder::new();
    folder.write("p.s", source);
    folder.run("cc -shared -nostdlib p.s -o p");
    (folder.address("p", "v"), folder.load("p"))
}

#[test]
fn arrays_have_their_languages_bounds_and_order() {
    // `v(3, -1:2)`: four columns of three.
    let array = ".byte 4, 1; .4byte .Lword - .Lunit; .byte 5, 3, 6; .sleb128 -1; .byte 2, 0";
    let (start, binary) = described(gimli::DW_LANG_Fortran08, array);
    let paths = [16, 24, 88].map(|offset| binary.global_at(start + offset).unwrap().path);
    assert_eq!(paths, ["v[0][2]", "v[1][0]", "v[3][2]"]);
}

#[test]
fn a_pointer_to_a_method_is_two_words() {
    for (member, path) in [(".Lfunction", "v[1]"), (".Lword", "v[2]")] {
        let entries = format!(
            ".byte 4, 0; .4byte .Lpointer - .Lunit; .byte 5, 5, 0
            .Lpointer: .byte 7; .4byte {member} - .Lunit; .Lfunction: .byte 8"
        );
        let (start, binary) = described(gimli::DW_LANG_C_plus_plus, &entries);
        assert_eq!(binary.global_at(start + 16).unwrap().path, path);
    }
}

#[test]
fn a_static_of_a_function_has_its_name_in_the_source() {
    let (folder, binary) = built("cc -g -O2 p.c -o p");
    let data = folder.section("p", ".data").unwrap().filter_map(|at| binary.global_at(binary.address_of(at)?));
    let typed: Vec<_> = data.filter_map(|global| Some((global.path, global.accessed?.type_name))).collect();
    assert_eq!(typed, vec![("calls".into(), "int".into()); 4]);
}

#[test]
fn without_types_the_symbol_is_named() {
    for flags in ["", "-g1"] {
        let (folder, binary) = built(&format!("cc {flags} -O2 p.c -o p"));
        let global = binary.global_at(folder.address("p", "tables") + 16).unwrap();
        assert_eq!((&*global.path, global.accessed, binary.has_types()), ("tables+0x10", None, false));
    }
}

#[test]
fn rust_with_lines_only_has_no_types() {
    let folder = Folder::new();
    folder.write("p.rs", "fn main() {}");
    folder.run("rustc -C debuginfo=line-tables-only p.rs");
    assert!(!folder.load("p").has_types());
}
