//! 64-bit Arm, from bytes.

use tachy_symbols::disassembly::{Disassembly, Syntax, Text};
use tachy_symbols::unwind::Arch;

fn decode(words: &[u32]) -> Vec<Text> {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    Disassembly::of_bytes(Arch::Aarch64, 0x1_0100, &bytes, Syntax::Att).texts
}

#[test]
fn instructions_have_their_text_targets_and_globals() {
    let code = [
        (0xb000_0001, "adrp x1, 0x11000", None),
        (0xf940_0822, "ldr x2, [x1, #0x10]", Some(0x1_1010)),
        (0x9100_8023, "add x3, x1, #0x20", Some(0x1_1020)),
        // The loop moves x3, so it is no longer known.
        (0xf840_8464, "ldr x4, [x3], #0x8", None),
        (0xb5ff_ffe4, "cbnz x4, ", Some(0x1_010c)),
        (0xf900_0c22, "str x2, [x1, #0x18]", Some(0x1_1018)),
        (0x9400_0010, "bl ", Some(0x1_0158)),
        // So does a call with x1.
        (0xf940_0822, "ldr x2, [x1, #0x10]", None),
        (0x54ff_ff01, "b.ne ", Some(0x1_0100)),
        (0x2598_e3e0, "(undecoded) 0x2598e3e0", None),
        (0xd65f_03c0, "ret ", None),
    ];
    for (text, (_, expected, address)) in decode(&code.map(|(word, ..)| word)).iter().zip(code) {
        assert_eq!(format!("{} {}", text.mnemonic, text.operands), expected);
        assert_eq!(text.reference.as_ref().and_then(|reference| reference.address), address, "{expected}");
    }
}

#[test]
fn any_bytes_have_a_text() {
    let mut random = fastrand::Rng::with_seed(7);
    let words: Vec<u32> = std::iter::repeat_with(|| random.u32(..)).take(20_000).collect();
    assert!(decode(&words).iter().all(|text| !text.mnemonic.is_empty() && !text.operands.contains('$')));
    let bytes: Vec<u8> = words[..5000].iter().flat_map(|word| word.to_le_bytes()).collect();
    let texts = Disassembly::of_bytes(Arch::X86_64, u64::MAX - 100, &bytes, Syntax::Intel).texts;
    assert!(texts.iter().map(|text| text.bytes.len()).sum::<usize>() > bytes.len() - 15);
}
