//! What an annotation lacks, or has reason to doubt.

use std::path::PathBuf;

use tachy_symbols::Unavailable;

/// Displays as one line, with the cause and the fix. It may hold any character.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Warning {
    /// The program or library is missing, damaged, or another build.
    #[error("no instructions: {0}")]
    File(Unavailable),
    /// Only the symbols of this file were found.
    #[error("no instructions: only the symbols of {0} were found; give a folder that holds the file with --symfs")]
    OnlySymbols(String),
    /// The recording has names for this file, but nothing to know the file itself by.
    #[error(
        "no instructions: the recording has no build id for {0}, so no file is known to be the same; record with `tachy record`"
    )]
    NoBuildId(String),
    /// Kernel code, without the kernel's image.
    #[error("no instructions: the kernel's image was not found; install its debug package, or give it with --vmlinux")]
    NoKernelImage,
    /// Code that a JIT compiler made.
    #[error(
        "no instructions: a JIT compiler made this code, and the recording does not keep it; look these offsets up in the runtime's own listing, or annotate the output of `perf inject --jit`"
    )]
    Generated,
    /// Code that the kernel made, such as a BPF program.
    #[error(
        "no instructions: the kernel made this code at run time; for a BPF program, `bpftool prog dump jited` shows it"
    )]
    KernelGenerated,
    /// The code is in something that is no file.
    #[error("no instructions: {0} is not a file, so there is nothing to read them from")]
    NoFile(String),
    /// The addresses are in no mapping.
    #[error("no instructions: these addresses are in no mapping that the recording has")]
    Unmapped,
    /// Where the function starts is not known.
    #[error(
        "no instructions: no symbol or unwind table of {0} says where this code starts; install its debug file, or do not strip it"
    )]
    NoExtent(String),
    /// This file is for another architecture.
    #[error("no instructions: {0} is for neither x86-64 nor aarch64; look these addresses up with its own objdump")]
    Architecture(String),
    /// The function is too large to decode.
    #[error("no instructions: the function is over the limit of 1 MiB; look these addresses up with objdump")]
    TooLarge,
    /// So many instructions are not known to the decoder.
    #[error("{0} of the instructions cannot be decoded, and are shown as numbers; they may be data, or Arm's SVE")]
    Undecoded(usize),
    /// So many sampled addresses are not the start of an instruction.
    #[error(
        "{0} of the sampled addresses start no instruction, so the file may not be the code that ran; record again"
    )]
    Misaligned(usize),
    /// This file has no line table for the function.
    #[error("no source: {0} has no debug information for this code; build with -g, or install its debug file")]
    NoLines(String),
    /// Source files do not exist.
    #[error(
        "no source: {first}{} not found; say where a copy is with --prefix and --prefix-strip",
        if *.more > 0 { format!(" and {} more", .more) } else { String::new() }
    )]
    NoSource {
        /// One of them, as the compiler saw it.
        first: String,
        /// How many others there are.
        more: usize,
    },
    /// A source file cannot be read, for this reason.
    #[error("no source: {0}: {1}; say where a good copy is with --prefix and --prefix-strip")]
    UnreadableSource(PathBuf, String),
    /// A source file was written after the binary.
    #[error("{0} is newer than the binary, so the lines shown may be the wrong ones; rebuild and record again")]
    NewerSource(PathBuf),
    /// A source file's checksum is not the one in the debug information.
    #[error(
        "{0} has changed since it was compiled, so the lines shown may be the wrong ones; rebuild and record again"
    )]
    ChangedSource(PathBuf),
    /// A source file ends before this line.
    #[error("{0} has no line {1}, so it is not the file that was compiled; rebuild and record again")]
    ShortSource(PathBuf, u32),
    /// A hot instruction follows a slow one, and its samples are not exact.
    #[error(
        "skid: the samples at {sampled:x} probably belong to the `{mnemonic}` at {culprit:x}, which {why}; a precise event such as cycles:pp would tell"
    )]
    Skid {
        /// The address that has the samples.
        sampled: u64,
        /// That of the slow instruction.
        culprit: u64,
        /// The slow instruction's.
        mnemonic: String,
        /// What is slow about it.
        why: &'static str,
    },
    /// The samples were moved by the recorder.
    #[error("these are estimates: the recorder moved each sample of a timer back to the access before it")]
    Estimate,
    /// The profile's shape gives callers the samples of what they called.
    #[error("collapsed and grouped functions' samples are shown just after the call that led to them")]
    Collapsed,
}

impl Warning {
    /// Whether the source that is shown may not be what was compiled.
    pub fn is_stale_source(&self) -> bool {
        matches!(self, Self::NewerSource(_) | Self::ChangedSource(_) | Self::ShortSource(..))
    }
}
