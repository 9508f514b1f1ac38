//! What is read from a program's own code: the way between its branches, its source and its types.

use tachy_format::SampleType;

use super::program::{CYCLES, Program, SAMPLES, TURNS};
use super::{assert_refused, squeezed, two_threads};

#[test]
fn blocks_have_the_cycles_of_their_branches() {
    let program = Program::build();
    let rows = squeezed(&program.with_branches().tachy("report --total-cycles -q --percent-limit 15").success());
    let sum = |branch: usize| CYCLES[branch] * SAMPLES * TURNS;
    let expected = [
        format!("70.00% {} 70.00% 7 [workload.c:10 -> workload.c:11] workload", sum(1)),
        format!("20.00% {} 20.00% 2 [workload.c:15 -> workload.c:15] workload", sum(0)),
    ];
    assert_eq!(rows, expected);
    assert_refused(&two_threads(), "report --total-cycles", 1, "record with -b");
}

#[test]
fn a_branch_history_has_a_loop_once() {
    let program = Program::build();
    let text = program.with_branches().tachy("report --branch-history -q -s sym -g folded,function").success();
    assert_eq!(squeezed(&text), ["100.00% [.] spin", "100.00% spin;spin;spin;step;step;spin"]);
}

#[test]
fn the_instructions_between_branches_are_walked() {
    let program = Program::build();
    let (saved, [call, _, back]) = (program.with_branches(), program.turn());
    let text = saved.tachy("script -F brstackinsnlen --max-blocks 3").success();
    let lines = squeezed(text.split("\n\n").next().unwrap());
    let addresses = lines.iter().filter_map(|line| u64::from_str_radix(line.get(..16)?, 16).ok());

    let ((_, spin), (_, step)) = (program.function("spin"), program.function("step"));
    let within = |first, last| spin.iter().map(|it| it.address).filter(move |it| (first..=last).contains(it));
    let turn = within(back.1, call.0).chain(step.iter().map(|it| it.address)).chain(within(call.0 + 1, back.0));
    assert!(addresses.eq([back.0].into_iter().chain(turn).chain(within(back.1, call.0))), "{text}");
    let returned = format!("# PRED 7 cycles [10] {:.2} IPC", step.len() as f64 / 7.0);
    assert!(lines.contains(&"step:".into()) && lines.iter().any(|line| line.ends_with(&returned)), "{text}");
    assert_refused(&two_threads(), "script -F +brstackinsn", 1, "record with -b");
    assert_refused(&saved, "script -F brstackinsn,brcntr", 1, "-j any,counter");
}

#[test]
fn a_sample_has_its_instruction_and_each_new_line_of_source() {
    let program = Program::build();
    let lines = squeezed(&program.with_branches().tachy("script -F insnlen,insn,disasm,srccode").success());
    let (length, call) = if cfg!(target_arch = "x86_64") { (5, "call") } else { (4, "bl") };
    assert!(lines[0].starts_with(&format!("ilen: {length} insn: ")), "{lines:?}");
    assert!(lines[0].ends_with(&format!(" {call} step+0x0")), "{lines:?}");
    assert_eq!((&lines[1][..], lines.len() as u64), ("|15 step(account, turns);", SAMPLES + 1));
}

#[test]
fn a_structure_is_annotated_from_the_instructions_that_touch_it() {
    let program = Program::build();
    let mut builder = program.start(SampleType::empty());
    let (_, step) = program.function("step");
    let access = step.iter().find(|it| it.memory.is_some()).unwrap().address;
    builder.sample(10, 10, &[access]).sample(10, 10, &[access]).sample(10, 10, &[program.turn()[2].0]);
    let saved = builder.file();
    let lines = squeezed(&saved.tachy("annotate --data-type=account --type-stat -n").success());
    assert_eq!(
        lines[1..3],
        ["total 3, ok 2 (66.7%), bad 1 (33.3%)", "Annotate type: 'struct account' for cycles:u (2 samples):"]
    );
    assert_eq!(lines[5..7], ["2 0 0x18 struct account {", "0 0 0x8 long id;"]);
    assert_eq!(lines[9..], ["0 0xc 0x4 int high;", "};", "2 0x10 0x8 long balance;", "};"]);
    assert_refused(&saved, "annotate --data-type=other", 1, "a structure named `other`");
}
