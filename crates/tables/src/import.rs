//! Copying a vendor's tree into the user's folder.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use tachy_cpus::CpuId;
use tachy_files::Folder;

use crate::convert::{Dialect, Object, Unusable};
use crate::index::{self, Index, Listed};
use crate::layout::{self, Source};
use crate::lists::read_objects;
use crate::{Error, TableMetric};

const WHAT_TO_GIVE: &str = "give a copy of Linux's tools/perf/pmu-events or of Intel's perfmon, or a folder of either";
/// Linux 6.12 has each of these twice in a table, which is not for the user to mend. The first is used.
const REPEATED_BY_VENDORS: [&str; 3] = ["umc_cas_cmd_rate", "umc_cas_cmd_read_ratio", "imx95_ddr_read.jpeg_dec"];

/// Gives the cause and the fix if a metric cannot be used.
pub type MetricCheck<'a> = &'a dyn Fn(&TableMetric) -> Result<(), String>;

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
    /// The names of the earlier tables that are gone.
    pub replaced: Vec<String>,
    /// What was left out or not read because of a mistake: each with its file, its entry, the cause and the fix.
    pub faults: Vec<String>,
}

/// Imports the tables in or below `source` into `store`. Each takes the place of an earlier one with its name and
/// its CPUs, and lies over any others.
///
/// If it fails, what was imported before stays as it was.
pub fn import(source: &Path, store: &Path, cpu: Option<&CpuId>, check: MetricCheck<'_>) -> Result<Imported, Error> {
    let folder = fs::read_dir(source).and_then(|_| source.canonicalize());
    let folder = folder.map_err(|cause| Error::new(source, cause, WHAT_TO_GIVE))?;
    let mut imported = Imported::default();
    let mut rows = layout::mapped_tables(&folder, &mut imported.faults)?;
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
            texts.insert(table, convert(table, check, &mut imported)?);
        }
    }
    if imported.events + imported.metrics == 0 {
        return Err(match imported.faults.first() {
            Some(fault) => Error::new(source, format!("nothing in it can be imported: {fault}"), "then import again"),
            None => Error::new(source, "it has no lists of events for x86 or 64-bit Arm", WHAT_TO_GIVE),
        });
    }
    imported.tables = texts.len();
    let listed = |(cpus, table): &(Option<String>, Source)| Listed {
        cpus: cpus.clone(),
        name: table.name.clone(),
        file: file_name(&texts[table]),
        import: 0,
        is_loose: imported.is_for_given_cpu,
    };
    imported.replaced = save(store, rows.iter().map(listed).collect(), texts.values())?;
    Ok(imported)
}

/// Named by its content, a new table never overwrites one that the old index still lists.
fn file_name(text: &str) -> String {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    format!("{:016x}.jsonl", hasher.finish())
}

/// Gives the names of the tables that were replaced.
fn save<'a>(store: &Path, mut new: Vec<Listed>, texts: impl Iterator<Item = &'a String>) -> Result<Vec<String>, Error> {
    let not_written = |cause| Error::new(store, cause, "set XDG_DATA_HOME to a folder that you can write to");
    let earlier = Index::read(store)?.tables;
    let number = earlier.iter().map(|table| table.import.saturating_add(1)).max().unwrap_or(0);
    new.iter_mut().for_each(|table| table.import = number);
    let is_replaced = |old: &Listed| new.iter().any(|new| new.cpus == old.cpus && new.name == old.name);
    let (replaced, kept): (Vec<_>, Vec<_>) = earlier.into_iter().partition(is_replaced);
    let index = Index { version: index::VERSION, tables: [new, kept].concat() };
    let folder = Folder::make(store, 0o777).map_err(not_written)?;
    let write = |name: &str, bytes: &[u8]| folder.place(name, None)?.replace(0o644, bytes);
    let write_all = || {
        texts.into_iter().try_for_each(|text| write(&file_name(text), text.as_bytes()))?;
        write(index::FILE, &serde_json::to_vec_pretty(&index)?)
    };
    write_all().map_err(not_written)?;
    for old in replaced.iter().filter(|old| !old.file.contains('/')) {
        if index.tables.iter().all(|table| table.file != old.file) {
            // Several patterns may share a file, so it may be gone already.
            _ = folder.place(&old.file, None).and_then(|place| place.remove());
        }
    }
    Ok(Vec::from_iter(BTreeSet::from_iter(replaced.into_iter().map(|table| table.name))))
}

/// A table as it is stored: a line of JSON for each event and metric.
fn convert(source: &Source, check: MetricCheck<'_>, imported: &mut Imported) -> Result<String, Error> {
    let standard = standard_objects(&source.standard)?;
    let (mut lines, mut names, mut terms) = (Vec::new(), HashSet::new(), HashMap::new());
    for (path, dialect) in &source.files {
        let topic = path.file_stem().unwrap_or_default().to_string_lossy();
        let (objects, has_header) = read_objects(path, &mut imported.faults)?;
        let dialect = Dialect { is_perfmon: dialect.is_perfmon || has_header, ..*dialect };
        for (index, mut object) in objects.into_iter().enumerate() {
            if let Some(name) = object.text("ArchStdEvent") {
                let missing = || Error::new(path, format!("its standard event {name} is nowhere"), WHAT_TO_GIVE);
                let mut fields = standard.get(&name.to_lowercase()).ok_or_else(missing)?.0.clone();
                fields.append(&mut object.0);
                object = Object(fields);
            }
            match object.check_scale().and_then(|()| metric_of(&object, &dialect, check, &mut names)) {
                Ok(None) => {}
                Ok(Some(metric)) => {
                    lines.push(serde_json::to_string(&metric));
                    imported.metrics += 1;
                }
                Err(cause) => {
                    imported.faults.push(format!("{} is left out: {cause}", object.place(path, index)));
                    continue;
                }
            }
            let Some(name) = object.text("EventName") else { continue };
            match object.event(&name, &topic, &dialect) {
                Ok(event) => {
                    let key = (event.name.clone(), event.pmu.clone(), event.identifier.clone());
                    if *terms.entry(key).or_insert_with(|| event.terms.clone()) != event.terms {
                        let place = object.place(path, index);
                        imported.faults.push(format!("{place} is left out: an earlier event has its name; rename one"));
                        continue;
                    }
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

/// A metric's name in lower case, its kind of core and its PMU's identifier.
type MetricKey = (String, Option<String>, Option<String>);

/// The metric that an object is; `None` if it is an event or describes a PMU. `names` has the table's earlier ones.
fn metric_of(
    object: &Object,
    dialect: &Dialect,
    check: MetricCheck<'_>,
    names: &mut HashSet<MetricKey>,
) -> Result<Option<TableMetric>, String> {
    let Some(name) = object.text("MetricName") else {
        let is_other = object.text("EventName").is_some() || object.0.contains_key("CountersNumGeneric");
        return if is_other { Ok(None) } else { Err("it has no name; add EventName or MetricName".into()) };
    };
    let metric = object.metric(name, dialect).ok_or("it has no formula; add MetricExpr")?;
    check(&metric)?;
    let is_first = names.insert((metric.name.to_lowercase(), metric.pmu.clone(), metric.identifier.clone()));
    if is_first || REPEATED_BY_VENDORS.contains(&&*metric.name) {
        Ok(Some(metric))
    } else {
        Err("an earlier metric has its name; rename one".into())
    }
}

fn standard_objects(files: &[PathBuf]) -> Result<HashMap<String, Object>, Error> {
    let mut named = HashMap::new();
    for file in files {
        let with_name =
            |object: Object| Some((object.text("EventName").or(object.text("MetricName"))?.to_lowercase(), object));
        named.extend(read_objects(file, &mut Vec::new())?.0.into_iter().filter_map(with_name));
    }
    Ok(named)
}
