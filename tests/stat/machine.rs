//! A file of counts from a machine that has two of everything.

use std::time::Duration;

use tachy_counts::{Aggregation, Counter, Place, Reading, Round, Settings, Setup, StatWriter, Topology};
use tachy_format::features::{Cache, CpuCounts, CpuPlace, CpuTopology, NumaNode};
use tachy_format::{Attr, Features, Writer};

use crate::support::Folder;

const CPUS: u32 = 8;

/// Two sockets, each a node with a last cache and two cores of two threads.
fn features() -> Features {
    let (sockets, cores) = (["0-3", "4-7"].map(String::from), ["0-1", "2-3", "4-5", "6-7"].map(String::from));
    let cache = |level, cpus: &String| Cache {
        level,
        line_size: 64,
        sets: 64,
        ways: 8,
        kind: "Unified".into(),
        size: "32K".into(),
        cpus: cpus.clone(),
    };
    Features {
        arch: Some("x86_64".into()),
        command_line: vec!["made".into()],
        cpu_counts: Some(CpuCounts { available: CPUS, online: CPUS }),
        cpu_topology: Some(CpuTopology {
            sockets: sockets.to_vec(),
            cores: cores.to_vec(),
            dies: sockets.to_vec(),
            cpus: (0..CPUS as i32).map(|cpu| CpuPlace { core: cpu / 2 % 2, socket: cpu / 4, die: 0 }).collect(),
        }),
        caches: cores.iter().map(|cpus| cache(2, cpus)).chain(sockets.iter().map(|cpus| cache(3, cpus))).collect(),
        numa_nodes: (0..).zip(sockets).map(|(id, cpus)| NumaNode { id, total_kb: 1, free_kb: 1, cpus }).collect(),
        ..Features::default()
    }
}

/// Writes `name`. CPU n has 2^n of `whole`, and 1000 of `shared` in a quarter of the time. `lacking` is not supported.
pub fn write(folder: &Folder, name: &str, change: impl FnOnce(&mut Setup, &mut Settings)) {
    let cpus: Vec<_> = (0..CPUS).collect();
    let counter = |name: &str, config| Counter {
        name: name.into(),
        attr: Attr { kind: Attr::RAW, config, ..Attr::default() },
        cpus: cpus.clone(),
        unsupported: (name == "lacking").then(|| "it was made up".into()),
        ..Counter::default()
    };
    let counters = vec![counter("whole", 1), counter("shared", 2), counter("lacking", 3)];
    let mut setup = Setup { counters, cpus: cpus.clone(), threads: Vec::new() };
    let topology = Topology::new(&features(), cpus.iter().map(|cpu| (*cpu, *cpu as i32 / 2)).collect());
    let mut settings =
        Settings { title: Some("'made'".into()), aggregation: Aggregation::Global, topology, ..Settings::default() };
    change(&mut setup, &mut settings);
    let of_cpu = |cpu: u32| {
        let place = |counter| Place { counter, thread: 0, cpu: Some(cpu) };
        [(place(0), Reading::whole(1 << cpu, 400)), (place(1), Reading { value: 1000, enabled: 400, running: 100 })]
    };
    let (readings, time) = (cpus.into_iter().flat_map(of_cpu).collect(), Duration::from_millis(1500));
    let header = StatWriter::header(&setup, features());
    let writer = Writer::file(std::fs::File::create(folder.path(name)).unwrap(), &header, None).unwrap();
    let mut writer = StatWriter::new(writer, &setup, &settings).unwrap();
    writer.write(&Round { readings, time, duration: time, ends_run: true, ..Round::default() }).unwrap();
    writer.into_writer().finish(&header).unwrap();
}
