//! The text of `mapfile.csv`.

use std::path::Path;

use csv::StringRecord;

use crate::Error;

pub(crate) const MEND_ROW: &str = "correct or remove that line";
const FORM: &str = "CPUS,VERSION,PLACE,KIND";

/// Which lists some CPUs have.
pub(crate) struct MapRow {
    pub line: u64,
    pub cpus: String,
    pub place: String,
    pub kind: String,
    /// The kind of core, in Intel's own map file.
    pub role: String,
}

pub(crate) fn read(path: &Path) -> Result<Vec<MapRow>, Error> {
    let bytes = crate::lists::read_limited(path)?;
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).comment(Some(b'#')).trim(csv::Trim::All);
    let records = reader.from_reader(&bytes[..]).into_records().collect::<Result<Vec<_>, _>>();
    let records = records.map_err(|cause| Error::in_source(path, cause))?;
    let is_header = |record: &StringRecord| record.get(0).is_some_and(is_first_heading);
    let header = records.iter().position(is_header).unwrap_or(0);
    let mut rows = Vec::new();
    for (index, record) in records.iter().enumerate() {
        // A spreadsheet pads blank lines and titles with commas.
        let is_blank_or_title = record.iter().skip(usize::from(index < header)).all(str::is_empty);
        if !is_blank_or_title && !is_header(record) {
            let line = record.position().map_or(0, |position| line_of(position, &bytes));
            rows.push(row(record, line).map_err(|(cause, fix)| Error::new(path, format!("line {line} {cause}"), fix))?);
        }
    }
    Ok(rows)
}

/// A record's position is before the line ends and comments that lead up to it.
fn line_of(position: &csv::Position, bytes: &[u8]) -> u64 {
    let lines = bytes[position.byte() as usize..].split(|byte| *byte == b'\n');
    position.line() + lines.take_while(|line| matches!(line, [] | [b'\r'] | [b'#', ..])).count() as u64
}

fn is_first_heading(text: &str) -> bool {
    text.replace(['-', '_', ' '], "").eq_ignore_ascii_case("FamilyModel")
}

/// The error is a cause and its fix.
fn row(record: &StringRecord, line: u64) -> Result<MapRow, (String, &'static str)> {
    let fields: Vec<_> = record.iter().collect();
    match fields[..] {
        _ if fields.iter().any(|field| is_first_heading(field)) => {
            Err((format!("has the columns in another order than {FORM}"), "put them in that order"))
        }
        ["", _, _, _, ..] => Err(("names no CPUs in its first column".into(), MEND_ROW)),
        [_, _, "", _, ..] => Err(("names no folder or file in its third column".into(), MEND_ROW)),
        [cpus, _, place, kind, ..] => {
            let fault = |cause| (format!("has the CPUs {cpus:?}, which is no regular expression: {cause}"), MEND_ROW);
            regex_lite::Regex::new(cpus).map_err(fault)?;
            let role = record.get(6).unwrap_or_default().into();
            Ok(MapRow { line, cpus: cpus.into(), place: place.into(), kind: kind.into(), role })
        }
        [only] if only.contains([';', '\t']) => {
            Err(("has semicolons or tabs between its columns".into(), "save the file with commas"))
        }
        _ => Err((format!("has {} of the 4 columns {FORM}", fields.len()), MEND_ROW)),
    }
}
