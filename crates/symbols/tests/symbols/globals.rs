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
        assert_named(&format!("gcc -gdwarf-{version} -fdebug-types-section -O2 p.c -o p"));
        assert_named(&format!("gcc -gdwarf-{version} -gsplit-dwarf -O2 -c p.c; gcc p.o -o p"));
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
