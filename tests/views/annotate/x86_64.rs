//! The text of known x86-64 code, its arrows, and skid.

use tachy_format::record::misc;
use tachy_format::{Attr, Event};

use super::fixture::{Program, functions, lines, warnings};
use crate::support::recording::{Builder, event};

const WALK: &str = "
    .text
    .globl main
    .type main, @function
main:
    test %edi,%edi
    je 3f
1:  mov 8(%rsi),%rax
    add %rax,%rdx
    js 2f
    idiv %rcx
2:  dec %edi
    cmp %edi,limit(%rip)
    jne 1b
    call puts@PLT
    call *abort@GOTPCREL(%rip)
3:  jmp leaf
    .size main, . - main
    .type leaf, @function
leaf:
    ret
    .size leaf, . - leaf
    .data
    .type limit, @object
limit:
    .long 0
    .size limit, 4
    .section .note.GNU-stack, \"\", @progbits
";

fn walk() -> Program {
    Program::build("walk.s", WALK, "")
}

/// The lines after the heading, with `N` for each number of three digits or more, which the linker chooses.
fn listing(text: &str) -> String {
    let number =
        regex_lite::Regex::new(r"\b[0-9a-f]*[0-9][0-9a-f]{2,}\b|0x[0-9a-f]{3,}|\b[0-9][0-9a-f]{2,}\b").unwrap();
    let code = text.lines().skip_while(|line| !line.trim_matches([' ', ':']).is_empty()).skip(1);
    code.map(|line| format!("{}\n", number.replace_all(line, "N"))).collect::<String>().trim_end().into()
}

#[test]
fn jumps_have_arrows_and_targets_have_names() {
    let program = walk();
    let saved = program.recording(&[("main", 1, 1), ("main", 4, 3)]);
    let expected = "    0.00 :  N:        test   %edi,%edi
   25.00 :  N: ┌───   je     N <+0x25>
    0.00 :  N: │┌─>   mov    0x8(%rsi),%rax
    0.00 :  N: ││     add    %rax,%rdx
   75.00 :  N: ││┌─   js     N <+0x10>
    0.00 :  N: │││    idiv   %rcx
    0.00 :  N: ││└>   dec    %edi
    0.00 :  N: ││     cmp    %edi,N(%rip)  # N <limit>
    0.00 :  N: │└──   jne    N <+0x4>
    0.00 :  N: │      call   N <puts@plt>
    0.00 :  N: │      callq  *N(%rip)  # N <abort@got>
    0.00 :  N: └──>   jmp    N <leaf>";
    assert_eq!(listing(&saved.tachy("annotate --stdio").success()), expected);
    let expected = "                  test   edi,edi
   25.00        ↓ je     25
            4:    mov    rax,qword ptr [rsi+0x8]
                  add    rdx,rax
   75.00        ↓ js     10
                  idiv   rcx
           10:    dec    edi
                  cmp    dword ptr [rip+N],edi  # N <limit>
                ↑ jne    4
                → call   N <puts@plt>
                → call   qword ptr [rip+N]  # N <abort@got>
           25:  → jmp    N <leaf>";
    assert_eq!(listing(&saved.tachy("annotate --stdio2 --no-arrows -M intel").success()), expected);
    assert!(saved.tachy("annotate --asm-raw").success().contains("48 8b 46 08 "));
    let function = &functions(&saved, "")[0];
    let jumps: Vec<_> = lines(function, "instruction").iter().filter_map(|line| line["jump"].as_u64()).collect();
    assert_eq!(jumps, [11, 6, 2]);
}

#[test]
fn absolute_addresses_and_a_modules_relocations_are_named() {
    let source = "long table[64]; void outside(long *);
        long get(long index) { outside(table); return table[index]; }
        #ifndef MODULE
        __attribute__((noipa)) void outside(long *unused) {} int main() {}
        #endif\n";
    let program = Program::build("get.c", source, "-O1 -fno-pie -no-pie");
    assert_eq!(program.recording(&[("get", 0, 1)]).tachy("annotate").success().matches("<table>").count(), 2);

    let module = Program::build("get.c", source, "-O1 -c -DMODULE -fno-pie -mcmodel=kernel");
    let (mut builder, start) = (Builder::new(), 0xffff_ffff_c000_0000);
    let saved = builder.mapping(-1, "/lib/modules/get.ko", start..start + 0x1000, 0).sample(10, 10, &[start]).file();
    std::fs::copy(&module.path, saved.folder.path().join("get.ko")).unwrap();
    let text = saved.tachy("annotate --symfs . get").success();
    assert!(text.contains("call   <outside>") && text.matches("<table>").count() == 2, "{text}");
}

#[test]
fn skid_is_blamed_on_the_slow_instruction_before() {
    let program = walk();
    // After the load, after the division or a jump, and at the head of the loop that a fused comparison closes.
    for (hot, culprit, why) in [(3, 2, "`mov`"), (6, 5, "`idiv`"), (2, 7, "`cmp`")] {
        let function = &functions(&program.recording(&[("main", hot, 20), ("main", 4, 20)]), "")[0];
        let all = lines(function, "instruction");
        let blamed: Vec<_> =
            all.iter().enumerate().filter_map(|(at, it)| Some((at, it["skid_from"].as_u64()?))).collect();
        assert_eq!(blamed, [(hot, culprit)]);
        assert!(warnings(function).contains(&format!("probably belong to the {why}")), "{function}");
    }
    // After a call, too few, and too small a part.
    for samples in [&[("main", 10, 20)][..], &[("main", 3, 4)], &[("main", 3, 6), ("main", 0, 60)]] {
        assert!(!warnings(&functions(&program.recording(samples), "")[0]).contains("skid"));
    }
}

#[test]
fn exact_samples_have_no_skid() {
    let program = walk();
    let is_blamed = |event: Event, flags: u16| {
        let mut builder = program.start(Builder::with_events([event]));
        for address in [program.instructions("main")[3]; 10] {
            let header = builder.records.len();
            builder.sample(10, 10, &[address]).records[header + 5] |= (flags >> 8) as u8;
        }
        builder.file().tachy("annotate").success().contains("(probably skid from")
    };
    let mut cycles = event("cycles", 0);
    cycles.attr.kind = Attr::HARDWARE;
    assert!(is_blamed(cycles.clone(), 0));
    assert!(!is_blamed(cycles, misc::EXACT_IP));
    assert!(!is_blamed(event("page-faults", 2), 0));
    assert!(!is_blamed(event(tachy_format::event_name::MEMORY_ESTIMATE, 0), 0));
}
