//! Where the code of source lines starts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use gimli::DwForm;

use super::instances::Bodies;
use super::{DebugInfo, Instance, SourceLine};
use crate::types::entries::text;
use crate::types::units::Unit;

/// The most inlined copies in one function that are searched for a stray line.
const MAX_NEARBY: usize = 256;

/// A place that is reached when a line starts to run.
#[derive(Clone, Debug)]
pub struct Statement {
    /// The line.
    pub source: SourceLine,
    /// The place.
    pub address: u64,
    /// The copy of the function that has the line, if the DWARF describes it.
    pub function: Option<Arc<Instance>>,
}

/// A place that the tables give for a line.
struct Candidate {
    address: u64,
    /// `None` for an entry into a function, which stands in for a row that is missing.
    column: Option<u32>,
    /// No other line of its file starts between it and the candidate before.
    continues: bool,
}

/// By line, and by the body that has it.
type Candidates = BTreeMap<(SourceLine, Option<usize>), Vec<Candidate>>;

impl DebugInfo<'_> {
    /// The starts of some lines of the files that `is_wanted` accepts: one in each copy of a line.
    pub fn statements(&mut self, is_wanted: &dyn Fn(&str) -> bool, lines: RangeInclusive<u32>) -> Vec<Statement> {
        let mut found = Vec::new();
        for unit in 0..self.graph().units.count() {
            if !self.files(unit).iter().any(|file| is_wanted(file)) {
                continue;
            }
            let (bodies, mut candidates) = (self.bodies(unit), Candidates::new());
            self.add_rows(&bodies, is_wanted, &lines, &mut candidates);
            self.add_entries(&bodies, &|it| lines.contains(&it.line) && is_wanted(&it.file), &mut candidates);
            let marks_copies = self.graph().units.open(unit).is_some_and(|unit| marks_copies(&unit));
            for ((source, body), mut places) in candidates {
                let function = body.and_then(|index| self.instance(&bodies, index));
                let mut addresses = match &function {
                    Some(function) if function.declared.as_ref() == Some(&source) => vec![function.entry],
                    // Without a function there is no telling copies apart, so each run of the line counts.
                    None => places.iter().filter(|place| !place.continues).map(|place| place.address).collect(),
                    Some(function) => {
                        // The line's first statement is its leftmost. Cold code may lie below the entry.
                        places.sort_by_key(|place| {
                            let column = marks_copies.then(|| place.column.unwrap_or(u32::MAX));
                            (column, place.address.wrapping_sub(function.entry))
                        });
                        let is_copy =
                            |place: &&Candidate| marks_copies && !place.continues && place.column == places[0].column;
                        places[..1].iter().chain(places[1..].iter().filter(is_copy)).map(|it| it.address).collect()
                    }
                };
                addresses.dedup();
                let statement = |address| Statement { source: source.clone(), address, function: function.clone() };
                found.extend(addresses.into_iter().map(statement));
            }
        }
        found.sort_by(|a, b| (&a.source, a.address).cmp(&(&b.source, b.address)));
        found.dedup_by(|a, b| (&a.source, a.address) == (&b.source, b.address));
        found
    }

    fn add_rows(
        &mut self,
        bodies: &Bodies,
        is_wanted: &dyn Fn(&str) -> bool,
        lines: &RangeInclusive<u32>,
        candidates: &mut Candidates,
    ) {
        let (files, rows) = (self.files(bodies.unit), self.rows(bodies.unit));
        let wanted = Vec::from_iter(files.iter().map(|file| is_wanted(file)));
        let mut previous = HashMap::new();
        for row in rows.iter().filter(|row| row.is_statement && row.line > 0 && wanted.get(row.file) == Some(&true)) {
            let source = SourceLine { file: files[row.file].clone(), line: row.line };
            let body = self.body_with(bodies, row.address, &source);
            let continues = previous.insert(body, row.line) == Some(row.line);
            if lines.contains(&row.line) {
                let candidate = Candidate { address: row.address, column: Some(row.column), continues };
                candidates.entry((source, body)).or_default().push(candidate);
            }
        }
    }

    /// A function's first line may have no row, and neither may a line that only calls an inlined function.
    fn add_entries(&mut self, bodies: &Bodies, is_wanted: &dyn Fn(&SourceLine) -> bool, candidates: &mut Candidates) {
        for (index, body) in bodies.all.iter().enumerate() {
            let Some(instance) = self.instance(bodies, index).filter(|it| !it.is_continuation) else { continue };
            for (source, owner) in [(&instance.declared, Some(index)), (&instance.called_at, body.parent)] {
                if let Some(source) = source.as_ref().filter(|source| is_wanted(source)) {
                    let candidate = Candidate { address: body.entry, column: None, continues: false };
                    candidates.entry((source.clone(), owner)).or_default().push(candidate);
                }
            }
        }
    }

    /// A caller's line may start at an inlined function's first instruction, so the innermost is not always the one.
    fn body_with(&mut self, bodies: &Bodies, address: u64, source: &SourceLine) -> Option<usize> {
        let around = bodies.around(address);
        let mut best = |among: &mut dyn Iterator<Item = usize>| {
            let starts = among.filter_map(|index| {
                let instance = self.instance(bodies, index)?;
                let declared =
                    instance.declared.as_ref().filter(|it| it.file == source.file && it.line <= source.line)?;
                Some((declared.line, Reverse(instance.entry.abs_diff(address)), index))
            });
            starts.max().map(|(.., index)| index)
        };
        // A statement that left no code of its own may be marked outside its inlined function.
        let mut nearby =
            around.first().into_iter().flat_map(|&outermost| outermost..bodies.all[outermost].end).take(MAX_NEARBY);
        best(&mut around.iter().copied()).or_else(|| best(&mut nearby)).or(around.last().copied())
    }
}

/// When GCC optimises, it marks the start of every copy of a statement, and nothing else. Otherwise, and with LLVM,
/// several marks on a line may all be reached each time that it runs.
fn marks_copies(unit: &Unit) -> bool {
    let dwarf = unit.get();
    let producer =
        dwarf.entry(dwarf.header.root_offset()).ok().and_then(|root| text(unit, &root, gimli::DW_AT_producer));
    let is_list = |form: DwForm| matches!(form, gimli::DW_FORM_sec_offset | gimli::DW_FORM_loclistx);
    let mut attributes = (1..).map_while(|code| dwarf.abbreviations.get(code)).flat_map(|it| it.attributes());
    producer.is_some_and(|producer| producer.starts_with("GNU "))
        && attributes.any(|it| it.name() == gimli::DW_AT_location && is_list(it.form()))
}
