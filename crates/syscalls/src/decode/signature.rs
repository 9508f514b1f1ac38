//! What each call takes and returns, from `signatures.txt`.

use std::sync::LazyLock;

use hashbrown::HashMap;

use super::Abi;
use super::constants::Constants;

static BY_NAME: LazyLock<HashMap<&str, Signature>> = LazyLock::new(|| {
    let lines = include_str!("signatures.txt").lines().filter(|line| !line.starts_with('#'));
    let parse = |line| Signature::parse(line).unwrap_or_else(|| panic!("signatures.txt has the bad line {line:?}"));
    lines.map(parse).map(|signature| (signature.name, signature)).collect()
});

/// In the order of [`Abi::ALL`].
static BY_NUMBER: LazyLock<[Vec<Option<Signature>>; 4]> =
    LazyLock::new(|| Abi::ALL.map(|abi| (0..Abi::NUMBERS).map(|number| Signature::fitted(abi, number)).collect()));

/// What an argument is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Int,
    Unsigned,
    Long,
    Size,
    /// 64 bits, which a 32-bit process passes in two registers.
    Wide,
    Hex,
    /// An `int` of flags that have no names here.
    Bits,
    Mode,
    /// A process or thread.
    Task,
    /// A user or group, of which zero is one.
    Owner,
    Descriptor,
    /// A descriptor that a path starts from.
    Folder,
    Path,
    Text,
    /// A socket's address, whose length is the next argument.
    Address,
    Timespec,
    Named(&'static Constants),
}

impl Kind {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "int" => Self::Int,
            "uint" => Self::Unsigned,
            "long" => Self::Long,
            "size" => Self::Size,
            "wide" => Self::Wide,
            "hex" => Self::Hex,
            "bits" => Self::Bits,
            "mode" => Self::Mode,
            "pid" => Self::Task,
            "id" => Self::Owner,
            "fd" => Self::Descriptor,
            "at" => Self::Folder,
            "path" => Self::Path,
            "text" => Self::Text,
            "sockaddr" => Self::Address,
            "timespec" => Self::Timespec,
            _ => Self::Named(Constants::named(name)?),
        })
    }

    pub fn is_string(&self) -> bool {
        matches!(self, Self::Path | Self::Text)
    }

    pub fn points_to_input(&self) -> bool {
        matches!(self, Self::Path | Self::Text | Self::Address | Self::Timespec)
    }
}

/// What a call returns when it succeeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Returns {
    Number,
    Hex,
    Mode,
    Descriptor,
    Task,
    OpenFlags,
    /// How many descriptors are ready, which is none at a timeout.
    Ready,
    Never,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub name: &'static str,
    pub parameters: Vec<Parameter>,
    pub returns: Returns,
}

impl Signature {
    pub fn of(abi: Abi, number: i64) -> Option<&'static Self> {
        BY_NUMBER.get(abi as usize)?.get(usize::try_from(number).ok()?)?.as_ref()
    }

    /// That of a call, or of the one that a 32-bit call with the same arguments stands for.
    pub fn named(name: &str) -> Option<&'static Self> {
        let usual = match name {
            "_newselect" => "select",
            "ugetrlimit" => "getrlimit",
            "fstatat64" => "newfstatat",
            "stat64" | "lstat64" | "fstat64" | "fcntl64" | "sendfile64" => name.trim_end_matches("64"),
            _ if name.ends_with("_time64") => name.trim_end_matches("_time64"),
            _ if name.ends_with("time64") => name.trim_end_matches("64"),
            _ => name.trim_end_matches("32"),
        };
        BY_NAME.get(usual)
    }

    /// `None` where the arguments are not those of the 64-bit call of that name.
    fn fitted(abi: Abi, number: i64) -> Option<Self> {
        let name = abi.name(number)?;
        let mut signature = Self::named(name)?.clone();
        let parameters = &mut signature.parameters;
        if abi.is_narrow() {
            if matches!(name, "mmap" | "select") || parameters.iter().any(|it| matches!(it.kind, Kind::Wide)) {
                return None;
            }
            parameters.iter_mut().filter(|it| matches!(it.kind, Kind::Timespec)).for_each(|it| it.kind = Kind::Hex);
        }
        if name == "clone" && abi != Abi::X86_64 {
            parameters.swap(3, 4);
        }
        for parameter in parameters {
            if let Kind::Named(set) = &mut parameter.kind {
                *set = set.on(abi);
            }
        }
        Some(signature)
    }

    fn parse(line: &'static str) -> Option<Self> {
        let (call, result) = line.split_once(" = ").unwrap_or((line, ""));
        let mut words = call.split(' ');
        let name = words.next()?;
        let parameter = |word: &'static str| {
            word.split_once(':').and_then(|(name, kind)| Some(Parameter { name, kind: Kind::named(kind)? }))
        };
        let returns = match result {
            "" => Returns::Number,
            "hex" => Returns::Hex,
            "mode" => Returns::Mode,
            "fd" => Returns::Descriptor,
            "pid" => Returns::Task,
            "ready" => Returns::Ready,
            "never" => Returns::Never,
            _ => return None,
        };
        Some(Self { name, parameters: words.map(parameter).collect::<Option<_>>()?, returns })
    }
}
