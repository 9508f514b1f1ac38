//! From a variable and a path into it to the kernel's notation for reading that.

use std::ops::Range;

use tachy_symbols::DefinedKind;
use tachy_symbols::types::{DataType, Origin, Part, Storage, Value, Variable};

use super::sites::some_of;
use super::{Finder, registers};
use crate::spec::Step;
use crate::{Error, Remark};

const WORD: u64 = 8;
/// The longest array that the kernel fetches.
const MAX_ELEMENTS: u64 = 64;

/// How a probe at `address` is to read something.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub address: u64,
    /// What the user called it.
    pub text: &'a str,
    pub cast: Option<&'a str>,
    pub is_user: bool,
}

/// An object, as some bytes of a variable or of what a pointer leads to.
struct Object {
    ty: DataType,
    parts: Vec<Part>,
    offset: u64,
    bits: Option<Range<u8>>,
}

impl Object {
    fn in_memory(ty: DataType, address: Value) -> Self {
        Self { ty, parts: vec![Part { bytes: 0..u64::MAX, storage: Storage::At(address) }], offset: 0, bits: None }
    }

    /// Where its first bytes are. For a number, also how many bytes of that come before them.
    fn storage(&self, size: u64) -> Option<(Storage, u64)> {
        let end = self.offset.checked_add(size)?;
        let part = self.parts.iter().find(|part| part.bytes.start <= self.offset && end <= part.bytes.end)?;
        match (part.storage.clone(), self.offset - part.bytes.start) {
            (Storage::At(address), within) => Some((Storage::At(plus(address, within as i64)), 0)),
            (number, within) => (within.checked_add(size)? <= WORD).then_some((number, within)),
        }
    }

    /// Its value, if it is a pointer.
    fn pointee(&self) -> Option<Value> {
        match self.storage(WORD)?.0 {
            Storage::Is(value) => Some(value),
            Storage::At(Value { origin, loads, plus }) => {
                Some(Value { origin, loads: [loads, vec![plus]].concat(), plus: 0 })
            }
        }
    }
}

fn plus(value: Value, more: i64) -> Value {
    Value { plus: value.plus.wrapping_add(more), ..value }
}

/// Such as `s32`. perf shows what has no sign in hexadecimal.
fn integer(ty: &DataType, letter: Option<&str>) -> Option<String> {
    let letter = letter.unwrap_or(if ty.is_signed() { "s" } else { "x" });
    (ty.element().is_none() && [1, 2, 4, 8].contains(&ty.size())).then(|| format!("{letter}{}", ty.size() * 8))
}

impl Finder<'_> {
    /// Such as `+8(%di):s32`.
    pub(super) fn fetch(
        &mut self,
        variable: &Variable,
        steps: &[Step],
        request: Request<'_>,
        remark: Remark<'_>,
    ) -> Result<String, Error> {
        let (text, lost) = (request.text, self.lost(variable, request));
        let mut object = Object { ty: variable.ty.clone(), parts: variable.parts.clone(), offset: 0, bits: None };
        for step in steps {
            let Some(next) = self.step(object, step, text)? else { return Err(lost) };
            object = next;
        }
        let letter = request.cast.filter(|cast| cast.len() == 1);
        let is_string = matches!(request.cast, Some("string" | "ustring"));
        if is_string && matches!(steps.last(), Some(Step::Member(name)) if name == "data_ptr") {
            remark(format!("`{text}` is read up to a zero byte, and a Rust string has none; cut it at its length"));
        }
        // As in the source, a reference to a number stands for the number. Any other is shown as its address.
        let is_wanted =
            |ty: &DataType| ty.members().is_empty() && integer(ty, None).is_some() && !(is_string && ty.size() == 1);
        if let Some(target) = self.referent(&object.ty, text)?.filter(is_wanted) {
            let Some(address) = object.pointee() else { return Err(lost) };
            object = Object::in_memory(target, address);
        }
        if is_string {
            let Some(characters) = self.characters(object, text)? else { return Err(lost) };
            object = characters;
        }
        let size = object.bits.as_ref().map_or(object.ty.size().clamp(1, WORD), |bits| bits.end.div_ceil(8).into());
        let Some((storage, within)) = object.storage(size) else { return Err(lost) };
        let is_in_memory = matches!(storage, Storage::At(_));
        if is_string && !is_in_memory {
            return Err(Error::refused(format!("`{text}` is in a register, not in memory"), "leave out :string"));
        }
        let bits = object.bits.clone().or((within > 0).then_some(0..size as u8 * 8));
        let ty = match (request.cast.filter(|_| letter.is_none()), bits) {
            (_, Some(bits)) => {
                if object.ty.is_signed() {
                    remark(format!("`{text}` is read as a field of bits, so the kernel shows it without its sign"));
                }
                let first = within * 8 + u64::from(bits.start);
                format!("b{}@{first}/{}", bits.len(), (within + size).next_power_of_two().min(WORD) * 8)
            }
            (Some(cast), None) => cast.into(),
            (None, None) => natural_type(&object.ty, letter, is_in_memory, text)?,
        };
        match self.notation(&storage, request) {
            Some(value) => Ok(format!("{value}:{ty}")),
            None => Err(self.unreadable(&storage, request).unwrap_or(lost)),
        }
    }

    /// What a C++ or Rust reference refers to. Unlike a pointer, it cannot be indexed past that.
    fn referent(&mut self, ty: &DataType, text: &str) -> Result<Option<DataType>, Error> {
        let is_reference = ty.is_pointer() && (ty.name().starts_with('&') || ty.name().ends_with('&'));
        Ok(if is_reference { self.debug(text)?.target(ty) } else { None })
    }

    /// `None` if a pointer on the way is not to be had.
    fn step(&mut self, mut object: Object, step: &Step, text: &str) -> Result<Option<Object>, Error> {
        let wrong = |ty: &DataType, problem: &str, fix: String| {
            Error::refused(format!("in `{text}`, {} {problem}", ty.name()), fix)
        };
        if let Some(target) = self.referent(&object.ty, text)? {
            let Some(address) = object.pointee() else { return Ok(None) };
            object = Object::in_memory(target, address);
        }
        if object.ty.is_pointer() {
            let fix = || "read it by its offset, as in +8(%di):u64".into();
            let target = self.debug(text)?.target(&object.ty);
            let target = target.ok_or_else(|| wrong(&object.ty, "points to a type that is not described", fix()))?;
            let Some(address) = object.pointee() else { return Ok(None) };
            if let Step::Index(index) = step {
                let distance = index.wrapping_mul(target.size() as i64);
                return Ok(Some(Object::in_memory(target, plus(address, distance))));
            }
            object = Object::in_memory(target, address);
        }
        let (ty, offset, bits) = match (step, object.ty.element()) {
            (Step::Index(index), Some((element, length))) => {
                let is_open = length <= 1;
                let Some(index) = u64::try_from(*index).ok().filter(|index| *index < length || is_open) else {
                    return Err(wrong(&object.ty, &format!("has no element {index}"), "count from 0".into()));
                };
                let offset = index.wrapping_mul(element.size());
                (element, offset, None)
            }
            (Step::Index(_), None) => {
                return Err(wrong(&object.ty, "is no array or pointer", "leave out the index".into()));
            }
            // An array's name is also a pointer to its first element.
            (Step::Member(name), element) => {
                let members = element.map_or_else(|| object.ty.members(), |(element, _)| element.members());
                let Some(member) = members.iter().find(|member| member.name == *name).cloned() else {
                    let fix = if members.is_empty() {
                        "it has none".into()
                    } else {
                        format!("it has {}", some_of(members.into_iter().map(|it| it.name)))
                    };
                    return Err(wrong(&object.ty, &format!("has no member {name}"), fix));
                };
                (member.ty, member.offset, member.bits)
            }
        };
        Ok(Some(Object { ty, offset: object.offset.wrapping_add(offset), bits, ..object }))
    }

    /// The first character of an array of them, or the one that a pointer points to.
    fn characters(&mut self, object: Object, text: &str) -> Result<Option<Object>, Error> {
        let (target, element) = (self.debug(text)?.target(&object.ty), object.ty.element());
        match (target, element) {
            (Some(ty), _) if ty.size() == 1 => Ok(object.pointee().map(|address| Object::in_memory(ty, address))),
            (_, Some((ty, _))) if ty.size() == 1 => Ok(Some(Object { ty, ..object })),
            _ => {
                let cause =
                    format!("`{text}` is {}, which is no array of characters or pointer to them", object.ty.name());
                Err(Error::refused(cause, "leave out :string, or name a member that is one"))
            }
        }
    }

    /// `None` for what the kernel cannot work out: it reads registers and memory, and adds only to addresses.
    pub(super) fn notation(&self, storage: &Storage, request: Request<'_>) -> Option<String> {
        let (origin, mut loads) = match storage {
            Storage::At(value) => (value.origin, [&value.loads[..], &[value.plus]].concat()),
            Storage::Is(value) => (Some(value.origin).filter(|_| value.plus == 0)?, value.loads.clone()),
        };
        let mut text = match origin {
            Origin::Register(number) => registers::name(self.target.arch()?, number)?,
            Origin::Constant(number) => format!("\\{number}"),
            Origin::Address(_) if loads.is_empty() => return None,
            Origin::Address(address) => {
                self.memory_at(address.wrapping_add_signed(loads.remove(0)), request.address)?
            }
        };
        for (count, offset) in (1..).zip(&loads) {
            let space = if request.is_user && count == loads.len() { "u" } else { "" };
            text = format!("{}{space}{}({text})", if *offset < 0 { '-' } else { '+' }, offset.unsigned_abs());
        }
        Some(text)
    }

    /// A uprobe finds a program's data by its distance from the probe, and counts as though the file were mapped whole.
    fn memory_at(&self, address: u64, probe: u64) -> Option<String> {
        if self.target.path().is_some() {
            let probe_offset = self.target.binary.as_ref()?.location_of(probe)?;
            let offset = probe_offset.wrapping_add(address.wrapping_sub(probe)) as i64;
            return Some(if offset < 0 { format!("@+{offset}") } else { format!("@+{offset:#x}") });
        }
        let symbol = self.target.symbol_at(address).filter(|symbol| symbol.kind == DefinedKind::Data)?;
        let is_unique =
            self.target.symbols.iter().all(|other| other.name != symbol.name || other.address == symbol.address);
        is_unique.then(|| format!("@{}+{}", symbol.name, address - symbol.address))
    }

    fn unreadable(&self, storage: &Storage, Request { text, address, .. }: Request<'_>) -> Option<Error> {
        let Some(arch) = self.target.arch() else {
            return Some(Error::refused("variables are read only on x86-64 and 64-bit Arm", "name a register instead"));
        };
        let (Storage::Is(value) | Storage::At(value)) = storage;
        matches!(value.origin, Origin::Register(number) if registers::name(arch, number).is_none()).then(|| {
            let cause = format!(
                "`{text}` is in a floating-point register at {}, which no probe can read",
                self.target.spell(address)
            );
            Error::refused(cause, "build with -O0, which keeps it in memory")
        })
    }

    /// Why a variable cannot be had, and where it may be.
    fn lost(&self, variable: &Variable, Request { text, address, .. }: Request<'_>) -> Error {
        let cause = format!("`{text}` is optimised out at {}", self.target.spell(address));
        let cause = if variable.is_described { cause + ", where no register or memory holds it" } else { cause };
        let elsewhere = variable.ranges.iter().find(|range| !variable.is_described && !range.contains(&address));
        let other = elsewhere.map_or("another line".into(), |range| self.target.spell(range.start));
        Error::refused(cause, format!("probe {other}, or build with less optimisation; -V lists what is there"))
    }
}

fn natural_type(ty: &DataType, letter: Option<&str>, is_in_memory: bool, text: &str) -> Result<String, Error> {
    let array = ty.element().filter(|(_, length)| is_in_memory && (1..=MAX_ELEMENTS).contains(length));
    let array = || array.and_then(|(element, length)| Some(format!("{}[{length}]", integer(&element, letter)?)));
    integer(ty, letter).or_else(array).ok_or_else(|| {
        let fix = match ty.members().first() {
            Some(member) => format!("name a member, as in {text}.{}", member.name),
            None if ty.element().is_some() => format!("name an element, as in {text}[0]"),
            None => format!("read a part of it, as in {text}:x64"),
        };
        Error::refused(format!("`{text}` is {}, which is not a number that the kernel can fetch", ty.name()), fix)
    })
}
