//! Parses `/proc/kallsyms` and copies of it.

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use crate::Unavailable;
use crate::bytes::{Bytes, open_error, string_at};
use crate::table::{Binding, Entry, Table, TableBuilder};

/// Kernels with thousands of modules have about 30 MiB. Offsets must fit in 32 bits.
const MAX_SIZE: u64 = 128 << 20;
const USUAL_SIZE: usize = 16 << 20;
const USUAL_LINE: usize = 36;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const PAGE: u64 = 4096;
/// Stands in for the reference symbol when the recording has none.
const START_OF_CODE: &str = "_stext";

pub(crate) struct Kallsyms {
    text: Bytes,
    /// Consecutive lines with the same owner: the kernel itself, a module, or generated code such as `bpf`.
    runs: Vec<Run>,
    /// How far the recorded kernel lay above the one listed here, modulo 2^64.
    pub shift: u64,
    /// A symbol and its address at the time of the recording. If none was recorded, the kernel is taken not to have moved.
    pub reference: Option<(String, u64)>,
}

struct Run {
    /// Empty for the kernel itself.
    owner: Range<usize>,
    entries: Vec<Entry>,
    lowest_code: Option<u64>,
}

struct Line {
    address: u64,
    kind: u8,
    name: Range<usize>,
    owner: Range<usize>,
}

impl Kallsyms {
    pub fn read(path: &Path, reference: Option<(&str, u64)>) -> Result<Self, Unavailable> {
        Self::of_text(path, read_text(path)?, reference)
    }

    /// The text of a file that is a list of symbols with real addresses.
    pub fn copy_of(path: &Path) -> Result<Vec<u8>, Unavailable> {
        let text = read_text(path)?;
        Self::of_text(path, text.clone(), None).map(|_| text)
    }

    fn of_text(path: &Path, mut text: Vec<u8>, reference: Option<(&str, u64)>) -> Result<Self, Unavailable> {
        text.push(b'\n');
        let (runs, listed) = parse(&mut text, reference.map_or(START_OF_CODE, |reference| reference.0));
        if runs.is_empty() {
            return Err(Unavailable::unreadable(path, "not a kallsyms file"));
        }
        if runs.iter().flat_map(|run| &run.entries).all(|entry| entry.start == 0) {
            return Err(Unavailable::Restricted { path: path.into() });
        }
        let shift = match (reference, listed) {
            (Some((_, recorded)), Some(listed)) => recorded.wrapping_sub(listed),
            (Some((name, _)), None) => return Err(lacks_reference(path, name)),
            (None, _) => 0,
        };
        let reference = reference.or(listed.map(|address| (START_OF_CODE, address)));
        Ok(Self { text: text.into(), runs, shift, reference: reference.map(|(name, address)| (name.into(), address)) })
    }

    /// The kernel's symbols. Modules and generated code move on their own, so they count only if the kernel has not.
    pub fn kernel(&self) -> Table {
        self.table(self.runs.iter().filter(|run| run.owner.is_empty() || self.shift == 0))
    }

    /// A module's symbols, and the address of the page on which its code starts.
    pub fn module(&self, name: &str) -> Option<(Table, u64)> {
        let runs = self.runs.iter().filter(|run| &self.text[run.owner.clone()] == name.as_bytes());
        let lowest = runs.clone().filter_map(|run| run.lowest_code).min()?;
        Some((self.table(runs), lowest - lowest % PAGE))
    }

    fn named(&self, name: &[u8]) -> Vec<KernelSymbol> {
        let all =
            || self.runs.iter().flat_map(|run| run.entries.iter().map(move |it| (&self.text[run.owner.clone()], it)));
        let symbol = |(owner, entry): (&[u8], &Entry)| {
            let later = all().filter(|(other, next)| *other == owner && next.start > entry.start);
            let page_end = entry.start.saturating_add(1).checked_next_multiple_of(PAGE).unwrap_or(u64::MAX);
            KernelSymbol {
                addresses: entry.start..later.map(|(_, next)| next.start).min().unwrap_or(page_end),
                owner: (!owner.is_empty()).then(|| String::from_utf8_lossy(owner).into()),
            }
        };
        all().filter(|(_, entry)| string_at(&self.text, entry.name) == name).map(symbol).collect()
    }

    fn table<'a>(&self, runs: impl Iterator<Item = &'a Run>) -> Table {
        let runs: Vec<_> = runs.collect();
        let mut table = TableBuilder::default();
        table.reserve(runs.iter().map(|run| run.entries.len()).sum());
        table.add(self.text.clone(), runs.iter().flat_map(|run| run.entries.iter().copied()));
        // The gap after an owner's last symbol is not that symbol's.
        let mut lasts: Vec<u64> = runs.iter().filter_map(|run| run.entries.iter().map(|e| e.start).max()).collect();
        lasts.sort_unstable();
        table.finish(|start| {
            lasts.binary_search(&start).ok()?;
            start.checked_next_multiple_of(PAGE)?.checked_add(PAGE)
        })
    }
}

fn read_text(path: &Path) -> Result<Vec<u8>, Unavailable> {
    let too_large = || Unavailable::unreadable(path, "it is over the limit of 128 MiB for a kallsyms file");
    let file = tachy_files::open_regular(path).map_err(|error| open_error(path, error))?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_SIZE) {
        return Err(too_large());
    }
    // Those in /proc have no size.
    let mut text = Vec::with_capacity(USUAL_SIZE);
    if file.take(MAX_SIZE + 1).read_to_end(&mut text).map_err(|error| open_error(path, error))? as u64 > MAX_SIZE {
        return Err(too_large());
    }
    Ok(text)
}

/// A symbol of the running kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelSymbol {
    /// From its address to that of the next symbol.
    pub addresses: Range<u64>,
    /// The module, or the kind of generated code such as `bpf`, that it is in.
    pub owner: Option<String>,
}

/// The symbols that have each of these names. Static functions may share one.
pub fn running_kernel_symbols(names: &[&[u8]]) -> Result<Vec<Vec<KernelSymbol>>, Unavailable> {
    let kallsyms = Kallsyms::read(Path::new("/proc/kallsyms"), None)?;
    Ok(names.iter().map(|name| kallsyms.named(name)).collect())
}

pub(crate) fn lacks_reference(path: &Path, name: &str) -> Unavailable {
    let cause = format!("it lacks the symbol {}, by which the recording places the kernel", name.escape_debug());
    Unavailable::unreadable(path, cause)
}

/// Ends each name with a NUL in place. Also returns the address of the kernel's symbol called `reference`.
fn parse(text: &mut [u8], reference: &str) -> (Vec<Run>, Option<u64>) {
    let mut runs: Vec<Run> = Vec::new();
    let mut listed = None;
    let mut start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    while let Some(length) = memchr::memchr2(b'\n', b'\r', &text[start..]) {
        let line = parse_line(&text[..start + length], start);
        start += length + 1;
        let Some(Line { address, kind, name, owner }) = line else { continue };
        if listed.is_none() && owner.is_empty() && &text[name.clone()] == reference.as_bytes() {
            listed = Some(address);
        }
        if !matches!(kind.to_ascii_lowercase(), b't' | b'w' | b'd' | b'b') || text[name.start] == b'$' {
            continue;
        }
        text[name.end] = 0;
        if runs.last().is_none_or(|run| text[run.owner.clone()] != text[owner.clone()]) {
            // Most lines are the kernel's own, and come first.
            let entries = Vec::with_capacity(if runs.is_empty() { text.len() / USUAL_LINE } else { 0 });
            runs.push(Run { owner, entries, lowest_code: None });
        }
        let Some(run) = runs.last_mut() else { continue };
        // The last symbol at an address wins, so the binding plays no part.
        run.entries.push(Entry::open(address, u64::MAX, name.start as u32, Binding::Global));
        if kind.eq_ignore_ascii_case(&b't') {
            run.lowest_code = Some(run.lowest_code.map_or(address, |lowest| lowest.min(address)));
        }
    }
    (runs, listed)
}

/// Parses `ADDRESS KIND NAME [OWNER]`, which runs from `at` to the end of `text`.
fn parse_line(text: &[u8], mut at: usize) -> Option<Line> {
    let mut word = || {
        let start = at + text[at..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        at = memchr::memchr2(b' ', b'\t', &text[start..]).map_or(text.len(), |length| start + length);
        start..at
    };
    let (digits, kind, name, owner) = (&text[word()], word(), word(), word());
    if digits.len() > 16 || kind.len() != 1 || name.is_empty() {
        return None;
    }
    let address = hexadecimal(digits)?;
    let owner = if let [b'[', .., b']'] = text[owner.clone()] { owner.start + 1..owner.end - 1 } else { 0..0 };
    Some(Line { address, kind: text[kind.start], name, owner })
}

/// Whether a digit is a letter cannot be predicted, so each is looked up without a branch.
fn hexadecimal(digits: &[u8]) -> Option<u64> {
    static VALUES: LazyLock<[u8; 256]> = LazyLock::new(|| {
        std::array::from_fn(|byte| char::from(byte as u8).to_digit(16).map_or(u8::MAX, |it| it as u8))
    });
    let table = &*VALUES;
    let values = digits.iter().map(|&digit| table[usize::from(digit)]);
    let (number, all) = values.fold((0, 0), |(number, all), value| (number << 4 | u64::from(value), all | value));
    (all < 16).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_that_an_editor_saved_loses_no_symbol() {
        for end in ["\n", "\r\n", "\r"] {
            let text = format!("\u{feff}1000 T first{end}1040 t second{end}9010 t third\t[ext4]");
            let kallsyms = Kallsyms::of_text(Path::new(""), text.into(), None).unwrap();
            let start = |name: &str| Some(kallsyms.named(name.as_bytes()).first()?.addresses.start);
            assert_eq!(["first", "second", "third"].map(start), [0x1000, 0x1040, 0x9010].map(Some), "{end:?}");
        }
    }

    #[test]
    fn a_name_finds_aliases_twins_and_modules() {
        let text = "1000 T _stext\n1000 T alias\n1040 t twin\n1080 t twin\n1100 T _etext\n9010 t twin\t[ext4]\n";
        let kallsyms = Kallsyms::of_text(Path::new(""), text.into(), None).unwrap();
        let found =
            |name: &str| Vec::from_iter(kallsyms.named(name.as_bytes()).into_iter().map(|it| (it.addresses, it.owner)));
        assert_eq!(found("_stext"), [(0x1000..0x1040, None)]);
        assert_eq!(
            found("twin"),
            [(0x1040..0x1080, None), (0x1080..0x1100, None), (0x9010..0xa000, Some("ext4".into()))]
        );
        assert_eq!(found("twi"), []);
    }
}
