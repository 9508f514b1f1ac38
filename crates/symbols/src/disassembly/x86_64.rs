//! The text of x86-64 instructions, spelled as objdump does where iced can.

use iced_x86::{
    Decoder, DecoderOptions, Formatter, GasFormatter, Instruction as Decoded, IntelFormatter, MemorySizeOptions,
    OpKind, Register,
};

use super::{Syntax, Text, target_of};
use crate::instructions::Instruction;

pub(super) struct Speller(Box<dyn Formatter>);

impl Speller {
    pub fn new(syntax: Syntax) -> Self {
        let mut formatter: Box<dyn Formatter> = match syntax {
            Syntax::Att => Box::new(GasFormatter::new()),
            Syntax::Intel => Box::new(IntelFormatter::new()),
        };
        let options = formatter.options_mut();
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_uppercase_hex(false);
        options.set_small_hex_numbers_in_decimal(false);
        options.set_rip_relative_addresses(true);
        options.set_show_branch_size(false);
        if syntax == Syntax::Intel {
            options.set_memory_size_options(MemorySizeOptions::Always);
        }
        Self(formatter)
    }

    /// The mnemonic and operands of the instruction that `bytes` starts with, and the address of its data.
    pub fn spell(
        &mut self,
        instruction: &Instruction,
        bytes: &[u8],
        is_address: impl Fn(u64) -> bool,
    ) -> (String, String, Option<u64>) {
        let decoded = Decoder::with_ip(64, bytes, instruction.address, DecoderOptions::NONE).decode();
        if decoded.is_invalid() {
            return (Text::UNDECODED.into(), format!("{:#04x}", bytes[0]), None);
        }
        let (mut mnemonic, mut operands) = (String::new(), String::new());
        self.0.format_mnemonic(&decoded, &mut mnemonic);
        if target_of(instruction).is_none() {
            self.0.format_all_operands(&decoded, &mut operands);
        }
        let relative = decoded.is_ip_rel_memory_operand().then(|| decoded.ip_rel_memory_address());
        (mnemonic, operands, relative.or_else(|| constants(&decoded).find(|value| is_address(*value))))
    }
}

/// The constants that are wide enough to be addresses.
fn constants(decoded: &Decoded) -> impl Iterator<Item = u64> {
    (0..decoded.op_count()).filter_map(|operand| match decoded.op_kind(operand) {
        OpKind::Memory if matches!(decoded.memory_segment(), Register::FS | Register::GS) => None,
        OpKind::Memory => (decoded.memory_displ_size() >= 4).then(|| decoded.memory_displacement64()),
        OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64 => Some(decoded.immediate(operand)),
        _ => None,
    })
}
