//! Probes on statically defined markers, whose arguments are assembler operands.

use tachy_events::Tracepoint;
use tachy_symbols::types::{Origin, Storage, Value};
use tachy_symbols::unwind::Arch;
use tachy_symbols::{Binary, Marker};

use super::fetch::Request;
use super::sites::some_of;
use super::{Finder, registers};
use crate::naming::{MAX_NAME, identifier};
use crate::pattern::Glob;
use crate::spec::number;
use crate::{Definition, Error, Place, Point, Remark, Spec, Target, cache, spec::Within};

impl Target {
    /// The markers that a provider, with or without `sdt_`, and a name stand for. Both may be globs.
    fn markers_named(&self, group: Option<&str>, name: &str) -> Vec<Marker> {
        let is = |pattern: &str, text: &str| Glob::new(pattern).is_some_and(|glob| glob.matches(text));
        let is_of = |group, provider: &str| is(group, provider) || is(group, &format!("sdt_{provider}"));
        let mut markers = self.binary.as_ref().map(Binary::markers).unwrap_or_default();
        markers.retain(|marker| is(name, &marker.name) && group.is_none_or(|group| is_of(group, &marker.provider)));
        markers
    }

    /// Whether it has the marker or the cached probe that a point names.
    pub fn offers(&self, point: &Point) -> bool {
        let Within::Marker { group, name } = &point.within else { return false };
        !self.markers_named(group.as_deref(), name).is_empty()
            || !cache::recall(self, group.as_deref(), name).is_empty()
    }
}

impl Finder<'_> {
    /// Each definition, after its marker's name.
    pub(super) fn markers(
        &self,
        spec: &Spec,
        group: Option<&str>,
        name: &str,
        remark: Remark<'_>,
    ) -> Result<Vec<(String, Definition)>, Error> {
        if !spec.arguments.is_empty() {
            return Err(Error::refused("a marker brings its own arguments", "leave out those after its name"));
        }
        let markers = self.target.markers_named(group, name);
        let mut definitions = markers.iter().map(|it| self.on_marker(it, remark)).collect::<Result<Vec<_>, _>>()?;
        if definitions.is_empty() {
            definitions = cache::recall(self.target, group, name);
        }
        if definitions.is_empty() {
            let all = self.target.markers_named(None, "*").into_iter().map(|it| format!("{}:{}", it.provider, it.name));
            let fix = Some(some_of(all))
                .filter(|all| !all.is_empty())
                .map_or("it has none at all".into(), |all| format!("it has {all}"));
            return Err(Error::refused(format!("{} has no marker called {name}", self.target.title()), fix));
        } else if definitions.len() > self.limits.max_probes {
            let (count, most) = (definitions.len(), self.limits.max_probes);
            let fix = format!("narrow it, or use `probe` with --max-probes={count}");
            return Err(Error::refused(format!("`%{name}` is in {count} places, and the limit is {most}"), fix));
        }
        Ok(definitions.into_iter().map(|definition| (definition.name.to_string(), definition)).collect())
    }

    fn on_marker(&self, marker: &Marker, remark: Remark<'_>) -> Result<Definition, Error> {
        let system = identifier(&format!("sdt_{}", marker.provider), "", MAX_NAME);
        let name = Tracepoint { system, name: identifier(&marker.name, "", MAX_NAME) };
        let mut place = self.target.place(marker.address, false)?;
        if let (Place::File { semaphore, .. }, Some(address)) = (&mut place, marker.semaphore) {
            let cause = || format!("the semaphore of {name} is not in the file, so the kernel cannot raise it");
            let offset = self.target.binary.as_ref().and_then(|binary| binary.location_of(address));
            *semaphore = Some(offset.ok_or_else(|| Error::refused(cause(), "put it in the section .probes"))?);
        }
        let mut arguments = Vec::new();
        for (index, operand) in (1..).zip(operands(&marker.arguments)) {
            match self.operand(operand, marker.address) {
                Some(fetch) => arguments.push(format!("arg{index}={fetch}")),
                None => {
                    remark(format!("arg{index} of {name} is `{operand}`, which no probe can read, so it is left out"))
                }
            }
        }
        Ok(Definition { name, is_return: false, place, arguments })
    }

    /// `[-]SIZE[f]@OPERAND`, where a minus means a signed number.
    fn operand(&self, text: &str, address: u64) -> Option<String> {
        let (size, operand) = text.split_once('@').unwrap_or(("8", text));
        let letter = if size.ends_with('f') {
            'x'
        } else if size.starts_with('-') {
            's'
        } else {
            'u'
        };
        let bytes = number(size.trim_matches(['-', 'f'])).filter(|bytes| [1, 2, 4, 8].contains(bytes))?;
        let symbol = |name: &str| {
            let mut named = self.target.symbols.iter().filter(|it| it.name == name).map(|it| it.address);
            named.next().filter(|first| named.all(|other| other == *first))
        };
        let storage = storage(self.target.arch()?, operand, &symbol)?;
        let request = Request { address, text, cast: None, is_user: false };
        Some(format!("{}:{letter}{}", self.notation(&storage, request)?, bytes * 8))
    }
}

/// Blanks part them, except within Arm's `[sp, 8]`.
fn operands(all: &str) -> impl Iterator<Item = &str> {
    let mut is_within = false;
    let parts = all.split(move |character| {
        is_within = character == '[' || is_within && character != ']';
        character == ' ' && !is_within
    });
    parts.filter(|part| !part.is_empty())
}

fn signed(text: &str) -> Option<i64> {
    let text = text.trim().trim_start_matches(['#', '$']);
    text.strip_prefix('-').map_or(number(text), |digits| number(digits).map(u64::wrapping_neg)).map(|it| it as i64)
}

fn storage(arch: Arch, operand: &str, symbol: &dyn Fn(&str) -> Option<u64>) -> Option<Storage> {
    let register = |name: &str| registers::number(arch, name.trim().trim_start_matches('%')).map(Origin::Register);
    let at = |origin, plus| Some(Storage::At(Value { plus, ..Value::of(origin) }));
    if let Some(origin) = register(operand).filter(|_| arch == Arch::Aarch64 || operand.starts_with('%')) {
        return Some(Storage::Is(Value::of(origin)));
    } else if let Some(inner) = operand.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        let (base, offset) = inner.split_once(',').unwrap_or((inner, "0"));
        return at(register(base)?, signed(offset)?);
    } else if arch == Arch::Aarch64 || operand.starts_with('$') {
        let constant = if matches!(operand, "xzr" | "wzr") { 0 } else { signed(operand)? };
        return Some(Storage::Is(Value::of(Origin::Constant(constant))));
    }
    let (displacement, base) = operand.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((operand, "%rip"));
    let terms = displacement.replace('-', "+-");
    let (numbers, names): (Vec<_>, Vec<_>) =
        terms.split('+').filter(|it| !it.is_empty()).partition(|it| signed(it).is_some());
    let offset = numbers.into_iter().filter_map(signed).fold(0, i64::wrapping_add);
    match (&names[..], base) {
        ([name], "%rip") => at(Origin::Address(symbol(name)?), offset),
        ([], base) if base != "%rip" => at(register(base)?, offset),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operands_of_both_architectures_are_read() {
        let is = |origin| Some(Storage::Is(Value::of(origin)));
        let at = |origin, plus| Some(Storage::At(Value { plus, ..Value::of(origin) }));
        for (arch, operand, expected) in [
            (Arch::X86_64, "%r10d", is(Origin::Register(10))),
            (Arch::X86_64, "%sil", is(Origin::Register(4))),
            (Arch::X86_64, "%al", is(Origin::Register(0))),
            (Arch::X86_64, "$-7", is(Origin::Constant(-7))),
            (Arch::X86_64, "-20(%rbp)", at(Origin::Register(6), -20)),
            (Arch::X86_64, "(%rax)", at(Origin::Register(0), 0)),
            (Arch::X86_64, "8+total(%rip)", at(Origin::Address(64), 8)),
            (Arch::X86_64, "%ah", None),
            (Arch::X86_64, "%xmm0", None),
            (Arch::X86_64, "(%rax,%rbx,8)", None),
            (Arch::X86_64, "total(%rax)", None),
            (Arch::Aarch64, "w3", is(Origin::Register(3))),
            (Arch::Aarch64, "[sp, 12]", at(Origin::Register(31), 12)),
            (Arch::Aarch64, "-7", is(Origin::Constant(-7))),
            (Arch::Aarch64, "[x0, x1]", None),
        ] {
            assert_eq!(storage(arch, operand, &|name| (name == "total").then_some(64)), expected, "{operand}");
        }
        assert!(operands("-4@[sp, 12] 8@x1").eq(["-4@[sp, 12]", "8@x1"]));
    }
}
