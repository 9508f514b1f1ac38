//! The languages that people type.

#[allow(dead_code)]
#[path = "../../src/config/syntax.rs"]
mod config;

use std::fs;
use std::sync::LazyLock;

use tachy_analysis::time_ranges;
use tachy_cpus::CpuId;
use tachy_events::{Catalogue, Error, format_cpu_list, parse_cpu_list};
use tachy_metrics::{Constant, Formula, Inputs};
use tachy_probe::{Definition, Filter, LineRange, Spec};

use super::{Target, lines};

/// The text of `-e`, on a hybrid CPU.
pub const EVENTS: Target = Target {
    name: "events",
    run: |bytes| {
        static HYBRID: LazyLock<Catalogue> =
            LazyLock::new(|| Catalogue::of_cpu(Some(&CpuId::parse("GenuineIntel-6-97").unwrap()), None));
        let text = String::from_utf8_lossy(bytes);
        match HYBRID.resolve(&text) {
            Ok(groups) => {
                assert!(!groups.is_empty() && groups.iter().all(|group| !group.events.is_empty()));
                assert!(groups.iter().flat_map(|group| &group.events).all(|event| !event.name().is_empty()));
                return true;
            }
            Err(Error::Syntax { place, .. } | Error::Unknown { place, .. }) => {
                assert_eq!(format!("{}{}", place.before, place.after), text)
            }
            Err(error) => assert!(!error.to_string().is_empty()),
        }
        false
    },
    seeds: || {
        lines(
            "cycles:upp, instructions:k,L1-dcache-load-misses,duration_time
            pair{cpu-clock:D,faults/period=1000,name='a b'/}:uW,{cs,task-clock}:S
            cpu_core/event=0x3c,umask=1,inv,cmask=2,config1=7/u,cpu_atom/r1a8/,r0x1a8:GH
            mem:0x1000/8:rw,mem:0x2000:x/period=1/
            cpu-clock/freq=99,call-graph=dwarf,stack-size=4096,max-stack=9,time=0/
            cpu_*/cycles/,cpu_[a-c]???/instructions/P,mem-loads/ldlat=30/pp,1:2",
        )
    },
};

/// Gives each name a value from its spelling, unless it is not among those that are allowed.
struct Spelled<'a>(Option<Vec<&'a str>>);

impl Inputs for Spelled<'_> {
    fn value(&self, name: &str) -> Option<f64> {
        let is_allowed = self.0.as_ref().is_none_or(|allowed| allowed.contains(&name));
        is_allowed.then(|| f64::from(name.bytes().fold(0, u8::wrapping_add) % 5) - 1.0)
    }

    fn source_count(&self, name: &str) -> Option<f64> {
        self.value(name)
    }

    fn constant(&self, constant: &Constant) -> Option<f64> {
        Some((constant.to_string().len() % 2) as f64)
    }
}

/// A formula has a finite value or none, and the names that it says it needs are enough for that.
pub const METRICS: Target = Target {
    name: "metrics",
    run: |bytes| {
        let text = String::from_utf8_lossy(bytes);
        let placed = |error: &tachy_metrics::SyntaxError| assert!(error.column <= text.chars().count() + 1);
        let Ok(formula) = Formula::parse(&text).inspect_err(placed) else { return false };
        let value = formula.evaluate(&Spelled(None));
        assert!(value.is_none_or(f64::is_finite));
        assert_eq!(formula.evaluate(&Spelled(Some(formula.needs(&Spelled(Some(Vec::new()))).names))), value);
        true
    },
    seeds: || {
        lines(
            r"100 * branch\-misses / (branches + 1e-3) % 7
            min(a, max(-b, .5)) if #smt_on & has_event(c) else d_ratio(cpu@event\=0x3c\,any@, source_count(d))
            (a < b | c > 4K_ALIAS) ^ strcmp_cpuid_str(0x410fd493) - hv@chip\=?@ if NaN else 1e300 * 1e9",
        )
    },
};

/// A vendor's list: whatever is imported can be read back.
pub const EVENT_TABLES: Target = Target {
    name: "event_tables",
    run: |bytes| {
        let (folder, cpu) = (tempfile::tempdir().unwrap(), CpuId::parse("GenuineIntel-6-4F").unwrap());
        let (source, store) = (folder.path().join("source"), folder.path().join("store"));
        fs::create_dir(&source).and_then(|()| fs::write(source.join("cache.json"), bytes)).unwrap();
        let Ok(imported) = tachy_tables::import(&source, &store, Some(&cpu), &|_| Ok(())) else { return false };
        let catalogue = Catalogue::of_cpu(Some(&cpu), Some(store));
        let tables = catalogue.tables().unwrap();
        assert!(tables.metrics().unwrap().len() <= imported.metrics);
        tables.events().unwrap().iter().for_each(|event| _ = catalogue.resolve(&event.name));
        imported.faults.is_empty()
    },
    seeds: || {
        lines(
            r#"[{"EventName": "L1D.MISS", "EventCode": "0xb7,0xbb", "UMask": "0x1", "MSRIndex": "0x1a6", "MSRValue": "0x10", "CounterMask": "2", "Invert": "1", "Counter": "0,1", "PEBS": "2", "SampleAfterValue": "2003", "BriefDescription": "a"}]
            [{"EventName": "UNC_M.READS", "Unit": "iMC", "EventCode": 4, "PerPkg": "1", "ScaleUnit": "6.1e-5MiB"}, {"MetricName": "m", "MetricExpr": "a / b", "MetricGroup": "x;y", "MetricThreshold": "m > 1", "ScaleUnit": "100%"}]
            {"Header": {}, "Events": [{"EventName": "A.B", "EventCode": "0x00", "UMask": "0x03", "Counter": "Fixed counter 2", "EdgeDetect": "1", "Deprecated": "0"}]}"#,
        )
    },
};

/// Probes as users write them and as tracefs lists them, ranges of lines, and filters.
pub const PROBES: Target = Target {
    name: "probes",
    run: |bytes| {
        let text = &*String::from_utf8_lossy(bytes);
        let spec = Spec::parse(text).map(|spec| (spec.point.to_string(), spec.arguments()));
        let filter = Filter::any_of([text]).map(|filter| filter.accepts(&["probe:malloc", "a::b<c>", text]));
        let definition = Definition::parse(bytes).map(|it| (it.line().is_ok(), it.argument_names().count()));
        [spec.is_ok(), filter.is_ok(), definition.is_some(), LineRange::parse(text).is_ok()].contains(&true)
    },
    seeds: || {
        lines(
            r#"g:e=a::B<u8, fn() -> u8>::operator+=(char const*) const%return $retval:x64
            f@"c++/a b.c":3 n=p->next.name[2]:string %di:s32 $vars
            a.c;x=(*
            %sdt_libc:memory_*@/lib/libc.so.6
            main@a.c:10+5
            !(probe:* | [a-m]?lloc) & \*x
            r4:g/e /bin/true:0x1040(0x20) a=+8(%di):u32 b=$retval
            p:probe/open _text+123 name=+0(%si):string"#,
        )
    },
};

/// A config file means the same with a byte order mark and with CRLF.
pub const CONFIG: Target = Target {
    name: "config",
    run: |bytes| {
        let read = |bytes: &[u8]| {
            let entries = config::parse(bytes).ok()?.entries;
            assert!(entries.iter().all(|entry| bytes.get(entry.span.clone()).is_some()));
            Some(Vec::from_iter(entries.into_iter().map(|entry| (entry.key, entry.value, entry.line))))
        };
        let entries = read(bytes);
        if bytes.is_ascii() && !bytes.contains(&b'\r') {
            let saved = format!("\u{feff}{}", String::from_utf8_lossy(bytes).replace('\n', "\r\n"));
            assert_eq!(read(saved.as_bytes()), entries);
        }
        entries.is_some()
    },
    seeds: || {
        let text = "a.b = 1\n# c\n[report]\n\tchildren ; on\n sort = \"a \\\"b\\t\" \\\n c  d\n[x \"Y\\\\\"] z=\n";
        vec![text.into(), "\u{feff}[ui]\r\n\u{a0}show-headers = é\r".into()]
    },
};

/// Ranges of times and of CPUs, and the names of CPUs.
pub const RANGES: Target = Target {
    name: "ranges",
    run: |bytes| {
        let text = &*String::from_utf8_lossy(bytes);
        let times = [(1, 1), (5, 1_000_000), (0, u64::MAX)].map(|times| time_ranges(text, Some(times)).ok());
        assert!(times.iter().flatten().flatten().all(|range| !range.is_empty()));
        let cpus = parse_cpu_list(text);
        if let Some(cpus) = &cpus {
            assert!(cpus.is_sorted_by(|low, high| low < high));
            assert_eq!(parse_cpu_list(&format_cpu_list(cpus)).as_ref(), Some(cpus));
        }
        let model = CpuId::parse(text).map(|id| id.to_string());
        times[1].is_some() || cpus.is_some() || model.is_ok()
    },
    seeds: || lines("1700000000.000000001,1700000001.5 ,2 9,\n10%/1,0%-10%,99.5%\n0-3,8,2-5\nAuthenticAMD-25-11-1"),
};
