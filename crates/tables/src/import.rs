//! Copying a vendor's tree into the user's folder.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tachy_cpus::CpuId;

use crate::Error;
use crate::convert::{Dialect, Object, Unusable};
use crate::index::{self, Index, Listed};
use crate::layout::{self, Source};

/// The largest list that a vendor publishes has about 7 MB.
const MAX_FILE_SIZE: u64 = 256 << 20;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const WHAT_TO_GIVE: &str = "give a copy of Linux's tools/perf/pmu-events or of Intel's perfmon, or a folder of either";

/// What an import brought in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Imported {
    /// The number of tables.
    pub tables: usize,
    /// The events in all of them.
    pub events: usize,
    /// The metrics in all of them.
    pub metrics: usize,
    /// Events that were left out because the table does not hold their encoding: Intel's free-running counters.
    pub left_out: usize,
    /// No map file said which CPUs the files are for, so they were taken to be for the given one.
    pub is_for_given_cpu: bool,
}

/// Imports the tables in or below `source` into `store`. They take the place of earlier ones for the same CPUs.
///
/// If it fails, what was imported before stays as it was.
pub fn import(source: &Path, store: &Path, cpu: Option<&CpuId>) -> Result<Imported, Error> {
    let folder = fs::read_dir(source).and_then(|_| source.canonicalize());
    let folder = folder.map_err(|cause| Error::new(source, cause, WHAT_TO_GIVE))?;
    let (mut rows, mut imported) = (layout::mapped_tables(&folder)?, Imported::default());
    if rows.is_empty() {
        let model = cpu.map(|cpu| match cpu.clone() {
            CpuId::X86 { vendor, family, model, .. } => CpuId::X86 { vendor, family, model, stepping: None },
            other => other,
        });
        rows.extend(model.map(|model| (Some(model.to_string()), layout::loose_table(&folder))));
        imported.is_for_given_cpu = true;
    }
    let mut texts = BTreeMap::new();
    for (_, table) in &rows {
        if !texts.contains_key(table) {
            texts.insert(table, convert(table, &mut imported)?);
        }
    }
    if imported.events + imported.metrics == 0 {
        return Err(Error::new(source, "it has no lists of events for x86 or 64-bit Arm", WHAT_TO_GIVE));
    }
    imported.tables = texts.len();
    let listed = |(cpus, table): &(Option<String>, Source)| Listed {
        cpus: cpus.clone(),
        name: table.name.clone(),
        file: file_name(&texts[table]),
    };
    save(store, rows.iter().map(listed).collect(), texts.values())?;
    Ok(imported)
}

/// Named by its content, a new table never overwrites one that the old index still lists.
fn file_name(text: &str) -> String {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    format!("{:016x}.jsonl", hasher.finish())
}

fn save<'a>(store: &Path, new: Vec<Listed>, texts: impl Iterator<Item = &'a String>) -> Result<(), Error> {
    let not_written = |cause| Error::new(store, cause, "set XDG_DATA_HOME to a folder that you can write to");
    let write = |name: &str, bytes: &[u8]| -> io::Result<()> {
        let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o644)).tempfile_in(store)?;
        file.write_all(bytes)?;
        Ok(file.persist(store.join(name)).map(drop)?)
    };
    let is_replaced =
        |old: &Listed| new.iter().any(|new| new.cpus == old.cpus && (old.cpus.is_some() || new.name == old.name));
    let (replaced, kept): (Vec<_>, Vec<_>) = Index::read(store)?.tables.into_iter().partition(is_replaced);
    let index = Index { version: index::VERSION, tables: [new, kept].concat() };
    let write_all = || {
        fs::create_dir_all(store)?;
        texts.into_iter().try_for_each(|text| write(&file_name(text), text.as_bytes()))?;
        write(index::FILE, &serde_json::to_vec_pretty(&index)?)
    };
    write_all().map_err(not_written)?;
    for old in replaced.iter().filter(|old| !old.file.contains('/')) {
        if index.tables.iter().all(|table| table.file != old.file) {
            // Several patterns may share a file, so it may be gone already.
            _ = fs::remove_file(store.join(&old.file));
        }
    }
    Ok(())
}

/// A table as it is stored: a line of JSON for each event and metric.
fn convert(source: &Source, imported: &mut Imported) -> Result<String, Error> {
    let standard = standard_objects(&source.standard)?;
    let mut lines = Vec::new();
    for (path, dialect) in &source.files {
        let topic = path.file_stem().unwrap_or_default().to_string_lossy();
        let (objects, has_header) = read_objects(path)?;
        let dialect = Dialect { is_perfmon: dialect.is_perfmon || has_header, ..*dialect };
        for mut object in objects {
            if let Some(name) = object.text("ArchStdEvent") {
                let missing = || Error::new(path, format!("its standard event {name} is nowhere"), WHAT_TO_GIVE);
                let mut fields = standard.get(&name.to_lowercase()).ok_or_else(missing)?.0.clone();
                fields.append(&mut object.0);
                object = Object(fields);
            }
            if let Some(metric) = object.text("MetricName").and_then(|name| object.metric(name, &dialect)) {
                lines.push(serde_json::to_string(&metric));
                imported.metrics += 1;
            }
            let Some(name) = object.text("EventName") else { continue };
            match object.event(&name, &topic, &dialect) {
                Ok(event) => {
                    lines.push(serde_json::to_string(&event));
                    imported.events += 1;
                }
                Err(Unusable::Incomplete) => imported.left_out += 1,
                Err(Unusable::Bad(cause)) => return Err(Error::in_source(path, format!("in {name}, {cause}"))),
            }
        }
    }
    Ok(lines.into_iter().map(|line| line.expect("text and flags always make JSON") + "\n").collect())
}

fn standard_objects(files: &[PathBuf]) -> Result<HashMap<String, Object>, Error> {
    let mut named = HashMap::new();
    for file in files {
        let with_name =
            |object: Object| Some((object.text("EventName").or(object.text("MetricName"))?.to_lowercase(), object));
        named.extend(read_objects(file)?.0.into_iter().filter_map(with_name));
    }
    Ok(named)
}

/// The objects of a list, and whether it has the header of Intel's own lists.
fn read_objects(path: &Path) -> Result<(Vec<Object>, bool), Error> {
    let bytes = read_limited(path)?;
    let json = serde_json::from_slice(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes));
    let (list, has_header) = match json.map_err(|cause| Error::in_source(path, format!("it is not JSON: {cause}")))? {
        // Other objects, such as the descriptions of metric groups, hold no events.
        Value::Object(mut file) => (file.remove("Events").unwrap_or(Value::Array(Vec::new())), true),
        list => (list, false),
    };
    let objects: Vec<_> =
        serde_json::from_value(list).map_err(|_| Error::in_source(path, "it is no list of objects"))?;
    Ok((objects.into_iter().map(Object).collect(), has_header))
}

pub(crate) fn read_limited(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    match fs::metadata(path) {
        Ok(file) if !file.is_file() => return Err(Error::in_source(path, "it is not an ordinary file")),
        Ok(file) if file.len() > MAX_FILE_SIZE => return Err(Error::in_source(path, "it is over 256 MiB")),
        _ => {}
    }
    let read = fs::File::open(path).and_then(|file| file.take(MAX_FILE_SIZE).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|cause| Error::in_source(path, cause))
}
