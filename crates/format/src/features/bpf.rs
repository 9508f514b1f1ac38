//! The functions of the BPF programs that a recording describes.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::BpfProgram;
use crate::bytes::{ByteOrder, Cursor, Malformed, Parsed, text, until_nul};
use crate::header::Header;

// Offsets in the kernel's `bpf_prog_info`.
const ID: u64 = 4;
const NAME: u64 = 64;
const FUNCTION_COUNT: u64 = 104;
const ADDRESSES: u64 = 112;
const SIZES: u64 = 120;
const BTF_ID: u64 = 128;
const FUNCTION_INFO_SIZE: u64 = 132;
const FUNCTION_INFO: u64 = 136;
const TAGS: u64 = 184;

const NAME_SIZE: u64 = 16;
/// The kernel's limits on a symbol's name and on a program's functions.
const MAX_NAME: usize = 512;
const MAX_FUNCTIONS: u32 = 256;

/// One compiled function of a BPF program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BpfFunction {
    /// Its name as a kernel symbol: `bpf_prog_TAG_name`.
    pub name: String,
    /// Its first address.
    pub address: u64,
    /// Its length in bytes.
    pub size: u32,
}

impl Header {
    /// The functions of each BPF program, by its id. A program that the kernel did not compile or describe is left out.
    pub fn bpf_functions(&self) -> BTreeMap<u32, Vec<BpfFunction>> {
        let order = self.byte_order;
        let names = self.features.bpf_btf.iter().filter_map(|(id, btf)| Some((*id, type_names(btf, order).ok()?)));
        let names = names.collect();
        self.features.bpf_programs.iter().filter_map(|program| functions(program, &names, order).ok()).collect()
    }
}

fn at(bytes: &[u8], offset: u64, order: ByteOrder) -> Parsed<Cursor<'_>> {
    let mut input = Cursor::new(bytes, order);
    input.take(offset)?;
    Ok(input)
}

fn functions(
    program: &BpfProgram,
    type_names: &HashMap<u32, Vec<&[u8]>>,
    order: ByteOrder,
) -> Parsed<(u32, Vec<BpfFunction>)> {
    let field = |offset| at(&program.info, offset, order);
    let array = |offset| at(&program.data, field(offset)?.u64()?, order);
    let (mut addresses, mut sizes, mut tags) = (array(ADDRESSES)?, array(SIZES)?, array(TAGS)?);
    let (count, types) = (field(FUNCTION_COUNT)?.u32()?, type_names.get(&field(BTF_ID)?.u32()?));
    if count > MAX_FUNCTIONS {
        return Err(Malformed);
    }
    let name_of = |index: u32| match types {
        Some(types) => {
            let mut info = array(FUNCTION_INFO)?;
            info.take(u64::from(index) * u64::from(field(FUNCTION_INFO_SIZE)?.u32()?))?;
            let (_instruction, type_id) = (info.u32()?, info.u32()?);
            types.get(type_id as usize).copied().ok_or(Malformed)
        }
        None if count == 1 => Ok(until_nul(field(NAME)?.take(NAME_SIZE)?)),
        None => Ok(&b"F"[..]),
    };
    let function = |index| {
        let (tag, name) = (Cursor::new(tags.take(8)?, ByteOrder::Big).u64()?, text(name_of(index)?));
        let name = format!("bpf_prog_{tag:016x}{}{name}", if name.is_empty() { "" } else { "_" });
        Ok(BpfFunction { name, address: addresses.u64()?, size: sizes.u32()? })
    };
    Ok((field(ID)?.u32()?, (0..count).map(function).collect::<Parsed<_>>()?))
}

/// The name of each type, by its id. The layout is in the kernel's `linux/btf.h`.
fn type_names(btf: &[u8], order: ByteOrder) -> Parsed<Vec<&[u8]>> {
    let mut header = at(btf, 4, order)?;
    let header_size = u64::from(header.u32()?);
    let mut section = || at(btf, header_size + u64::from(header.u32()?), order)?.section(header.u32()?.into());
    let (mut types, strings) = (section()?, section()?.rest());
    let mut names = types.until_end(|input| {
        let (name, info, _size) = (input.u32()?, input.u32()?, input.u32()?);
        let members = u64::from(info & 0xffff);
        input.take(match info >> 24 & 0x1f {
            // INT, VAR and DECL_TAG; ARRAY; STRUCT, UNION, DATASEC and ENUM64; ENUM and FUNC_PROTO.
            1 | 14 | 17 => 4,
            3 => 12,
            4 | 5 | 15 | 19 => 12 * members,
            6 | 13 => 8 * members,
            _ => 0,
        })?;
        let name = strings.get(name as usize..).ok_or(Malformed)?;
        Ok(until_nul(&name[..name.len().min(MAX_NAME)]))
    })?;
    // Id 0 is `void`.
    names.insert(0, b"");
    Ok(names)
}
