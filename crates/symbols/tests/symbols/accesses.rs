//! The types, fields and variables that instructions access, in the programs whose lines say what to expect.

use std::collections::{BTreeMap, BTreeSet};

use tachy_symbols::Binary;

use crate::fixture::Folder;

const C: &str = include_str!("programs/accesses.c");
const CPP: &str = include_str!("programs/accesses.cpp");
const RUST: &str = include_str!("programs/accesses.rs");

/// What is accessed on each line of a file, and in all that is inlined there, as `type; field; variable`.
fn answers(folder: &Folder, binary: &Binary, file: &str) -> BTreeMap<usize, BTreeSet<String>> {
    let mut answers = BTreeMap::<_, BTreeSet<_>>::new();
    let lines = |location| {
        let frames = binary.source_frames(location).into_iter();
        frames.filter(|frame| frame.file.as_ref().is_some_and(|it| it.ends_with(file))).filter_map(|frame| frame.line)
    };
    let text = folder.section("p", ".text").unwrap();
    let mut next = text.start;
    while next < text.end {
        let (start, function) = (next, binary.function_at(next));
        next += 1;
        let Some(function) = function.filter(|it| Some(it.addresses().start) == binary.address_of(start)) else {
            continue;
        };
        next = start + function.addresses().count() as u64;
        for instruction in function.instructions().iter().filter(|it| it.memory.is_some()) {
            let location = start + instruction.address - function.addresses().start;
            for line in lines(location) {
                let answer = binary.accessed_by(location);
                let answer =
                    answer.map(|it| format!("{}; {}; {}", it.type_name, it.field, it.variable.unwrap_or_default()));
                answers.entry(line as usize).or_default().extend(answer);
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
        return found.iter().all(|answer| answer[0].ends_with('*') || answer[2] == "offset");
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
