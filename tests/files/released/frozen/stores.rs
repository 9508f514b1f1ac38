//! Imported event tables, the build-id cache, and archives of it.

pub const TABLES: &str = ".local/share/tachy/events";
pub const INDEX: &str = r#"{"version":1,"tables":[{"cpus":"GenuineIntel-6-4F","name":"mine","file":"a44a8bcb83a961cd.jsonl","import":0,"is_loose":true}]}"#;
pub const TABLE_FILE: &str = "a44a8bcb83a961cd.jsonl";
pub const TABLE: &str = r#"{"event":"l2_rqsts.old","terms":"event=0x24,umask=0x3f,period=0x30d43","summary":"Short","description":"Long","topic":"cache","counters":"0,1,2,3","precise_counters":"0,1","errata":"BDM1","is_speculative":true,"is_deprecated":true}
{"event":"unc_m.reads","pmu":"uncore_imc","identifier":"x1","terms":"event=0x4","summary":"Reads","topic":"cache","scale_unit":"64Bytes","per_package":true}
{"metric":"faults_per_switch","pmu":null,"identifier":null,"formula":"d_ratio(page\\-faults, cs)","threshold":"faults_per_switch > 100","groups":["Mine","Yours"],"constraint":"NO_GROUP_EVENTS","scale_unit":"2faults","summary":"Brief","description":"Whole"}
"#;

const KALLSYMS: &str = "ffffffff81000000 T _text\nffffffff81000100 T schedule\nffffffff81000200 T _etext\n";
const PROBES: &str = "#probe_app:entered=kept\np:probe_app/entered /gone/app:0x1234\n";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File(Vec<u8>),
    Link(String),
}

/// A build of a program whose id is twenty times `a1`, by paths from the cache's root.
pub fn cached_program(path: &str, program: &[u8]) -> Vec<(String, Entry)> {
    cached("a1", path.trim_start_matches('/'), "elf", program)
}

fn cached(byte: &str, origin: &str, name: &str, contents: &[u8]) -> Vec<(String, Entry)> {
    let folder = format!("{origin}/{}", byte.repeat(20));
    vec![
        (format!(".build-id/{byte}/{}", byte.repeat(19)), Entry::Link(format!("../../{folder}"))),
        (format!("{folder}/{name}"), Entry::File(contents.into())),
    ]
}

/// All that the recording without names needs.
pub fn builds(program: &[u8]) -> Vec<(String, Entry)> {
    [cached_program("/gone/app", program), cached("b2", "[kernel.kallsyms]", "kallsyms", KALLSYMS.as_bytes())].concat()
}

pub fn probes() -> (String, Entry) {
    (format!("gone/app/{}/probes", "a1".repeat(20)), Entry::File(PROBES.into()))
}

pub fn archive(entries: &[(String, Entry)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast()));
    for (path, entry) in entries {
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o644);
        header.set_size(0);
        match entry {
            Entry::File(contents) => {
                header.set_size(contents.len() as u64);
                archive.append_data(&mut header, path, &contents[..]).unwrap();
            }
            Entry::Link(target) => {
                header.set_entry_type(tar::EntryType::Symlink);
                archive.append_link(&mut header, path, target).unwrap();
            }
        }
    }
    archive.into_inner().unwrap().finish().unwrap()
}

/// What `archive --all` makes.
pub fn archive_with(recording: &[u8], builds: &[(String, Entry)]) -> Vec<u8> {
    let files = [("perf.data", recording.into()), ("perf.symbols.tar.bz2", archive(builds))];
    archive(&files.map(|(name, contents)| (name.into(), Entry::File(contents))))
}
