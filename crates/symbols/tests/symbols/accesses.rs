//! The types, fields and variables that instructions access, in the programs whose lines say what to expect.

use std::collections::{BTreeMap, BTreeSet};

use tachy_symbols::Binary;

use crate::fixture::Folder;

const C: &str = include_str!("programs/accesses.c");
const CPP: &str = include_str!("programs/accesses.cpp");
const RUST: &str = include_str!("programs/accesses.rs");

/// The locations of the instructions that access memory, in the functions whose names are wanted.
fn locations(folder: &Folder, binary: &Binary, is_wanted: impl Fn(&str) -> bool) -> Vec<u64> {
    let (mut locations, mut text) = (Vec::new(), folder.section("p", ".text").unwrap());
    while let Some(start) = text.next() {
        let Some(symbol) = binary.symbol_at(start) else { continue };
        text.start = text.start.max(symbol.start + symbol.size);
        if let Some(function) = is_wanted(&binary.name(symbol.id)).then(|| binary.function_at(start)).flatten() {
            let accesses = function.instructions().iter().filter(|it| it.memory.is_some());
            locations.extend(accesses.map(|it| symbol.start + it.address - function.addresses().start));
        }
    }
    locations
}

/// What is accessed on each line of a file, and in all that is inlined there, as `type; field; variable`.
fn answers(folder: &Folder, binary: &Binary, file: &str) -> BTreeMap<usize, BTreeSet<String>> {
    let mut answers = BTreeMap::<_, BTreeSet<_>>::new();
    // Rust's library is large, and only starts the threads.
    let is_wanted = |name: &str| file != "p.rs" || name.starts_with("p::") || name.contains("begin_short_backtrace");
    for location in locations(folder, binary, is_wanted) {
        let Some(found) = binary.accessed_by(location) else { continue };
        let answer = format!("{}; {}; {}", found.type_name, found.field, found.variable.unwrap_or_default());
        for frame in binary.source_frames(location) {
            if let Some(line) = frame.line.filter(|_| frame.file.is_some_and(|path| path.ends_with(file))) {
                answers.entry(line as usize).or_default().insert(answer.clone());
            }
        }
    }
    answers
}

/// Goes by paragraphs, since optimised code's lines are not exact.
fn failures(source: &str, file: &str, commands: &str) -> Vec<String> {
    let folder = Folder::new();
    folder.write(file, source);
    folder.run(commands);
    let answers = answers(&folder, &folder.load("p"), file);
    let (mut failures, mut line) = (Vec::new(), 1);
    for paragraph in source.split("\n\n") {
        let lines = line..line + paragraph.lines().count();
        line = lines.end + 1;
        let found: BTreeSet<_> = answers.range(lines.clone()).flat_map(|(_, answers)| answers).collect();
        for expected in paragraph.lines().filter_map(|line| Some(line.split_once("// => ")?.1)) {
            if !is_right(expected, &found, paragraph) {
                failures.push(format!("`{commands}`, lines {lines:?}: wanted `{expected}`, found {found:?}"));
            }
        }
    }
    failures
}

fn is_right(expected: &str, found: &BTreeSet<&String>, paragraph: &str) -> bool {
    let found: Vec<Vec<_>> = found.iter().map(|answer| answer.split("; ").collect()).collect();
    let expected: Vec<_> = expected.split("; ").collect();
    if expected == ["nothing"] {
        return found.iter().all(|answer| answer[0].ends_with('*') || ["offset", "how"].contains(&answer[2]));
    }
    let matches = |answer: &Vec<&str>| expected.iter().zip(answer).all(|(wanted, part)| ["*", part].contains(wanted));
    let is_mentioned = |field: &str| field.split(|it: char| !it.is_alphabetic()).all(|word| paragraph.contains(word));
    let mut of_that_object = found.iter().filter(|answer| answer[0] == expected[0] && answer[2] == expected[2]);
    found.iter().any(matches) && of_that_object.all(|answer| is_mentioned(answer[1]))
}

fn assert_answered(source: &str, file: &str, builds: &[&str]) {
    let failures: Vec<_> = builds.iter().flat_map(|commands| failures(source, file, commands)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn optimised_c() {
    assert_answered(C, "p.c", &["cc -g -O2 p.c -o p", "cc -gdwarf-4 -O3 -fno-pic -no-pie p.c -o p"]);
}

#[test]
#[ignore = "needs gcc, dwz and aarch64-linux-gnu-gcc"]
fn c_built_in_other_ways() {
    let builds = [
        "gcc -g -O0 p.c -o p",
        "gcc -g -O2 -fPIC -shared -fno-omit-frame-pointer p.c -o p",
        "gcc -g -O2 -gsplit-dwarf -c p.c; gcc p.o -o p",
        "gcc -g -O2 p.c -o p; cp p twin; dwz -m common -r p twin",
        "aarch64-linux-gnu-gcc -g -O2 -march=armv8.1-a p.c -o p",
    ];
    assert_answered(C, "p.c", &builds);
}

#[test]
#[ignore = "needs g++"]
fn optimised_cpp() {
    assert_answered(CPP, "p.cpp", &["g++ -g -O2 p.cpp -o p -pthread"]);
}

#[test]
fn optimised_rust() {
    assert_answered(RUST, "p.rs", &["rustc --edition 2021 -g -O p.rs"]);
}

#[test]
#[ignore = "needs gcc"]
fn a_type_that_another_unit_defines_has_one_id() {
    let folder = Folder::new();
    folder.write("pair.h", "struct pair { long first, second; };\n");
    folder.write("pair.c", "#include \"pair.h\"\nlong own(struct pair *pair) { return pair->first; }\n");
    folder.write("p.c", "#include \"pair.h\"\nlong other(struct pair *pair) { return pair->second; }\nint main() {}\n");
    folder.run("gcc -g -O2 -femit-struct-debug-baseonly p.c pair.c -o p");
    let binary = folder.load("p");
    let [other, own] = ["other", "own"].map(|name| {
        locations(&folder, &binary, |it| it == name).into_iter().find_map(|at| binary.accessed_by(at)).unwrap()
    });
    assert_eq!((&*own.field, &*other.field, other.offset, other.type_id), ("first", "second", 8, own.type_id));
}

#[test]
fn damage_neither_panics_nor_hangs() {
    let folder = Folder::new();
    folder.write("p.c", C);
    folder.run("cc -g -O2 p.c -o p");
    let (whole, locations) = (folder.read("p"), locations(&folder, &folder.load("p"), |_| true));
    let sections = [".debug_info", ".debug_info", ".debug_abbrev", ".debug_loclists", ".debug_rnglists", ".text"];
    let mut seed = 1u64;
    let mut random = || {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        seed >> 33
    };
    let mut answers = 0;
    for section in sections.iter().cycle().take(12).filter_map(|name| folder.section("p", name)) {
        let mut bytes = whole.clone();
        for _ in 0..8 {
            bytes[(section.start + random() % (section.end - section.start)) as usize] = random() as u8;
        }
        folder.write("damaged", bytes);
        let binary = folder.load("damaged");
        let global = binary.global_at(folder.address("p", "particles") + 100).and_then(|global| global.accessed);
        let found = locations.iter().filter_map(|&location| binary.accessed_by(location)).chain(global);
        answers += found.filter_map(|found| binary.type_layout(found.type_id)).count();
    }
    assert!(answers > 0);
}

#[test]
fn a_structure_that_holds_itself_is_cut_short() {
    let folder = Folder::new();
    folder.write("p.c", "int main() {}");
    folder.write("loop.s", include_str!("programs/holds_itself.s"));
    folder.run("cc p.c loop.s -o p");
    let binary = folder.load("p");
    let found = binary.global_at(folder.address("p", "looped")).unwrap().accessed.unwrap();
    assert_eq!((&*found.field, binary.type_layout(found.type_id).unwrap().members.len()), ("again", 1));
}
