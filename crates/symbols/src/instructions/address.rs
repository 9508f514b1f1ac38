//! Sums of registers and numbers, as instructions form their addresses.

/// `base + index * scale + displacement`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Address {
    /// What it counts from.
    pub base: Base,
    /// A second register.
    pub index: Option<Index>,
    /// In bytes.
    pub displacement: i64,
    /// Whether only the low 32 bits of the sum are kept.
    pub is_32_bit: bool,
    /// Whether the start of the thread's own storage is added, which is in no general register (`fs:` or `gs:`).
    pub is_thread_local: bool,
}

/// What an address counts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Base {
    /// Zero. In a program that is not position-independent, the displacement may be a variable's address.
    #[default]
    None,
    /// A general register.
    Register(u8),
    /// Where the file is loaded. The instruction counts from itself; the displacement is the file's own address.
    Image,
}

/// The second register of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Index {
    /// A general register.
    pub register: u8,
    /// What it is multiplied by.
    pub scale: i64,
    /// How much of it is used.
    pub extension: Extension,
}

/// How much of a register is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    /// All 64 bits.
    Whole,
    /// The low 32 bits.
    Unsigned32,
    /// The low 32 bits, with their sign.
    Signed32,
}

impl Address {
    /// Its value, given the registers and how far above its own addresses the file is loaded.
    pub fn evaluate(&self, load_bias: u64, mut register: impl FnMut(u8) -> Option<u64>) -> Option<u64> {
        if self.is_thread_local {
            return None;
        }
        let base = match self.base {
            Base::None => 0,
            Base::Register(base) => register(base)?,
            Base::Image => load_bias,
        };
        let index = match self.index {
            Some(index) => index.extension.apply(register(index.register)?).wrapping_mul(index.scale as u64),
            None => 0,
        };
        let sum = base.wrapping_add(index).wrapping_add_signed(self.displacement);
        Some(if self.is_32_bit { Extension::Unsigned32.apply(sum) } else { sum })
    }

    pub(super) fn offset(register: u8, displacement: i64) -> Self {
        Self { base: Base::Register(register), displacement, ..Self::default() }
    }

    pub(super) fn scaled(register: u8, scale: i64, extension: Extension) -> Self {
        Self { index: Some(Index { register, scale, extension }), ..Self::default() }
    }
}

impl Extension {
    fn apply(self, value: u64) -> u64 {
        match self {
            Self::Whole => value,
            Self::Unsigned32 => (value as u32).into(),
            Self::Signed32 => value as i32 as u64,
        }
    }
}
