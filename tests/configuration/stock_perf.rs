//! Stock perf shows our tags and keeps them, and we read what its own files have.

use crate::support::{Folder, stderr, succeeded};
use crate::tags::{RECORDERS, assert_has, odd_tags, record_with};
use crate::{PLAIN, env_json};

const VERSIONS: [&str; 3] = ["TACHY_PERF_6_1", "TACHY_PERF_6_12", "TACHY_PERF_LATEST"];

/// Runs a script in which `$PERF` is one version of perf, and returns what it prints. Any warning fails the test.
fn perf(folder: &Folder, version: &str, script: &str) -> String {
    let program = std::env::var_os(version).unwrap_or_else(|| panic!("set {version} to the path of that perf"));
    let output = succeeded(folder.shell(script).env("PERF", program).env("HOME", folder.path("")));
    assert_eq!(stderr(&output), "", "{version}: {script}");
    String::from_utf8_lossy(&output.stdout).into()
}

#[test]
#[ignore = "needs stock perf"]
fn every_version_shows_the_tags() {
    let folder = Folder::new();
    for recorder in RECORDERS {
        record_with(&folder, recorder, &odd_tags());
        for version in VERSIONS {
            for reader in ["\"$PERF\" report --header-only -i file", "cat piped | \"$PERF\" report --header-only -i -"]
            {
                let header = perf(&folder, version, reader);
                for expected in
                    ["tag.commit=1a2b3c", r"tag.lines=one\ntwo", "tag.ключ=値", "kernel.cmdline=", ".definition="]
                {
                    assert!(header.contains(expected), "{recorder}, {version}: {reader}: no {expected}");
                }
            }
        }
    }
    record_with(&folder, "record", &odd_tags());
    for version in VERSIONS {
        for reader in
            ["\"$PERF\" report --header --stdio -i file", "cat piped | \"$PERF\" report --header --stdio -i -"]
        {
            let report = perf(&folder, version, reader);
            assert!(report.contains("tag.commit=1a2b3c") && report.contains("# Samples: "), "{version}: {reader}");
        }
    }
}

#[test]
#[ignore = "needs stock perf"]
fn tags_survive_every_versions_inject() {
    let (folder, tags) = (Folder::new(), odd_tags());
    for recorder in RECORDERS {
        record_with(&folder, recorder, &tags);
        for version in VERSIONS {
            for (script, source) in [
                ("\"$PERF\" inject -i file -o injected", "file"),
                ("\"$PERF\" inject -b -i file -o injected", "file"),
                ("cat piped | \"$PERF\" inject -i - -o injected", "piped"),
                ("cat piped | \"$PERF\" inject -i - -o - | cat >injected", "piped"),
            ] {
                perf(&folder, version, &format!("rm -f injected; {script}"));
                println!("{recorder}, {version}: {script}");
                assert_has(&folder, "injected", &tags);
                assert_eq!(folder.read("injected").header.features.tags, folder.read(source).header.features.tags);
            }
        }
    }
}

#[test]
#[ignore = "needs stock perf"]
fn perfs_own_files_compare_with_ours() {
    let folder = Folder::new();
    succeeded(&mut folder.record(&format!("{PLAIN} -o ours true")));
    for version in VERSIONS {
        perf(&folder, version, &format!("\"$PERF\" record -q {PLAIN} -o theirs true"));
        let found = env_json(&folder, "ours theirs");
        assert!(found["warnings"][0].as_str().unwrap().starts_with("theirs has only perf's own header"));
        for difference in found["differences"].as_array().unwrap() {
            let key = difference["key"].as_str().unwrap();
            assert!(difference["relevance"] != "measurement" || key.starts_with("event."), "{version}: {difference}");
        }
    }
}
