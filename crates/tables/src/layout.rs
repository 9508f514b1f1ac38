//! Finding out which files of a vendor's tree are for which CPUs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::convert::Dialect;
use crate::map_file::{self, MEND_ROW, MapRow};

const MAP_FILE: &str = "mapfile.csv";
/// Where perf's tables may be, below the folder that is given.
const WAYS_DOWN: [&str; 5] = ["", "arch", "pmu-events/arch", "perf/pmu-events/arch", "tools/perf/pmu-events/arch"];
const ARCHITECTURES: [&str; 2] = ["x86", "arm64"];
/// A model's folder is this far below its map file at most, as in `arm64/arm/cortex-a53`.
const MAX_DEPTH: usize = 3;

/// Files that make up one table.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Source {
    pub name: String,
    pub files: Vec<(PathBuf, Dialect)>,
    /// Files of standard events, which the others may refer to.
    pub standard: Vec<PathBuf>,
}

/// A pattern of CPUs and their table. Without a pattern, each event says which PMUs have it.
pub(crate) type Row = (Option<String>, Source);

/// A row of a map file that leads to no list.
struct Missing {
    map: PathBuf,
    line: u64,
    cpus: String,
    place: PathBuf,
}

impl Missing {
    fn cause(&self) -> String {
        let Self { line, cpus, place, .. } = self;
        let lack = if place.exists() { "has no JSON files" } else { "does not exist" };
        format!("line {line} gives {cpus} the lists in {}, which {lack}", place.display())
    }
}

/// The tables in or below a folder, in the order of their map files. With no map file there are none.
///
/// A row whose folder is missing is added to `faults`, or is an error if no row has any files.
pub(crate) fn mapped_tables(folder: &Path, faults: &mut Vec<String>) -> Result<Vec<Row>, Error> {
    let has_map = |root: &PathBuf| root.join(MAP_FILE).exists();
    let below = WAYS_DOWN.iter().flat_map(|way| ARCHITECTURES.map(|architecture| folder.join(way).join(architecture)));
    let mut roots: Vec<PathBuf> = below.filter(has_map).collect();
    if roots.is_empty() {
        roots.extend(folder.ancestors().take(MAX_DEPTH + 1).map(Path::to_owned).find(has_map));
    }
    let (mut rows, mut missing) = (Vec::new(), Vec::new());
    for root in roots {
        rows.extend(read_map(&root, &mut missing)?);
    }
    for (_, source) in &mut rows {
        source.files.retain(|(file, _)| file.starts_with(folder));
    }
    rows.retain(|(_, source)| !source.files.is_empty());
    missing.retain(|row| row.place.starts_with(folder));
    if let Some(row) = missing.first().filter(|_| rows.is_empty()) {
        return Err(Error::new(&row.map, row.cause(), MEND_ROW));
    }
    // People often fetch only their own CPU's files from Intel.
    let folders = missing.iter().filter(|row| !is_json(&row.place));
    faults.extend(folders.map(|row| format!("in {}, {}; {MEND_ROW}", row.map.display(), row.cause())));
    Ok(rows)
}

/// The JSON files of a folder that has no map file, as one table.
pub(crate) fn loose_table(folder: &Path) -> Source {
    let files = json_files(folder).into_iter().map(|file| (file, Dialect::default()));
    Source { name: file_name(folder), files: files.collect(), standard: Vec::new() }
}

fn read_map(root: &Path, missing: &mut Vec<Missing>) -> Result<Vec<Row>, Error> {
    let path = root.join(MAP_FILE);
    let mut sources = BTreeMap::<String, (usize, Source)>::new();
    for MapRow { line, cpus, place, kind, role } in map_file::read(&path)? {
        let (place, order) = (root.join(place.trim_start_matches('/')), sources.len());
        if !(is_json(&place) && place.exists()) && json_files(&place).is_empty() {
            missing.push(Missing { map: path.clone(), line, cpus: cpus.clone(), place: place.clone() });
        }
        let (_, source) = sources.entry(cpus).or_insert_with(|| (order, Source::default()));
        if is_json(&place) {
            add_perfmon_file(source, &place, &kind.to_lowercase(), &role);
        } else if source.files.is_empty() {
            *source = Source { standard: json_files(root), ..loose_table(&place) };
        }
    }
    let mut sources: Vec<_> = sources.into_iter().collect();
    sources.sort_by_key(|(_, (order, _))| *order);
    let mapped = sources.into_iter().map(|(cpus, (_, source))| (Some(cpus), source));
    Ok(mapped.chain(system_tables(root)).collect())
}

fn add_perfmon_file(source: &mut Source, file: &Path, kind: &str, role: &str) {
    let Some(model) = file.ancestors().nth(2) else { return };
    let core = match &role.to_lowercase()[..] {
        "core" => Some("cpu_core"),
        "atom" => Some("cpu_atom"),
        "lowpower_atom" => Some("cpu_lowpower"),
        _ => None,
    };
    let is_hybrid = kind == "hybridcore" || source.files.iter().any(|(_, dialect)| dialect.core.is_some());
    let file = match kind {
        "core" | "hybridcore" | "uncore" | "uncore experimental" => file.to_owned(),
        // Intel's own form has another language of formulas. The same metrics are beside it in perf's.
        "metrics" => {
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            file.with_file_name("perf").join(format!("{stem}_perf.json"))
        }
        _ => return,
    };
    // People often fetch only their own CPU's files.
    if file.exists() {
        source.name = if source.files.is_empty() { file_name(model) } else { source.name.clone() };
        source.files.push((file, Dialect { is_perfmon: true, core: core.filter(|_| is_hybrid) }));
    }
}

/// The `VENDOR/CHIP/sys` folders, which describe PMUs outside the cores.
fn system_tables(root: &Path) -> impl Iterator<Item = Row> {
    let chips = entries(root).into_iter().flat_map(|vendor| entries(&vendor));
    chips.filter(|chip| chip.join("sys").is_dir()).map(|chip| {
        (None, Source { name: file_name(&chip), standard: json_files(root), ..loose_table(&chip.join("sys")) })
    })
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn json_files(folder: &Path) -> Vec<PathBuf> {
    entries(folder).into_iter().filter(|path| is_json(path) && !file_name(path).starts_with('.')).collect()
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
