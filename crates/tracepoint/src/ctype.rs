//! C's integer types, and the names that kernels give them.

/// An integer type. Its values are held in a `u64`, extended by sign or by zeros as the type says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Int {
    /// 1, 2, 4 or 8 bytes.
    pub size: u8,
    pub signed: bool,
}

impl Int {
    pub const BYTE: Int = Int::unsigned(1);
    pub const INT: Int = Int::signed(4);

    pub const fn signed(size: u8) -> Int {
        Int { size, signed: true }
    }

    pub const fn unsigned(size: u8) -> Int {
        Int { size, signed: false }
    }

    /// The type of this size, if there is one.
    pub fn of_size(size: usize, signed: bool) -> Option<Int> {
        matches!(size, 1 | 2 | 4 | 8).then_some(Int { size: size as u8, signed })
    }

    /// Converts a value to this type, as a cast does.
    pub fn wrap(self, value: u64) -> u64 {
        let spare = 64 - 8 * u32::from(self.size);
        if self.signed { ((value << spare) as i64 >> spare) as u64 } else { value << spare >> spare }
    }

    /// The type after C's integer promotion.
    pub fn promoted(self) -> Int {
        if self.size < 4 { Int::INT } else { self }
    }

    /// The type in which C works on one value of each type.
    pub fn common(self, other: Int) -> Int {
        let (a, b) = (self.promoted(), other.promoted());
        match a.size.cmp(&b.size) {
            std::cmp::Ordering::Less => b,
            std::cmp::Ordering::Greater => a,
            std::cmp::Ordering::Equal => Int { size: a.size, signed: a.signed && b.signed },
        }
    }

    /// The type that these words name, such as `unsigned long` or `const __le16`.
    pub fn named(words: &[&str], long_size: u8) -> Option<Int> {
        let words: Vec<&str> = words.iter().copied().filter(|word| !matches!(*word, "const" | "volatile")).collect();
        let count = |wanted: &str| words.iter().filter(|word| **word == wanted).count();
        let is_keyword = |word: &&str| matches!(*word, "signed" | "unsigned" | "char" | "short" | "int" | "long");
        match words[..] {
            [] => None,
            ["enum", _] => Some(Int::INT),
            _ if words.iter().all(is_keyword) => {
                let size = match (count("char"), count("short"), count("long")) {
                    (1.., _, _) => 1,
                    (_, 1.., _) => 2,
                    (_, _, 0) => 4,
                    (_, _, 1) => long_size,
                    _ => 8,
                };
                Some(Int { size, signed: count("unsigned") == 0 })
            }
            [name] => Int::typedef(name.trim_start_matches("__kernel").trim_start_matches('_'), long_size),
            _ => None,
        }
    }

    fn typedef(name: &str, long_size: u8) -> Option<Int> {
        match name {
            "bool" | "Bool" => return Some(Int::BYTE),
            "pid_t" => return Some(Int::INT),
            "uint" | "gfp_t" | "dev_t" | "uid_t" | "gid_t" | "fmode_t" => return Some(Int::unsigned(4)),
            "ulong" | "size_t" | "uintptr_t" | "pgoff_t" => return Some(Int::unsigned(long_size)),
            "ssize_t" | "ptrdiff_t" | "off_t" => return Some(Int::signed(long_size)),
            "loff_t" | "ktime_t" | "time64_t" => return Some(Int::signed(8)),
            _ => {}
        }
        let (prefix, bits) = name.trim_end_matches("_t").split_at(name.find(|c: char| c.is_ascii_digit())?);
        let signed = match prefix {
            "s" | "int" => true,
            "u" | "uint" | "u_int" | "le" | "be" => false,
            _ => return None,
        };
        Int::of_size(bits.parse::<usize>().ok().filter(|bits| bits % 8 == 0)? / 8, signed)
    }
}
