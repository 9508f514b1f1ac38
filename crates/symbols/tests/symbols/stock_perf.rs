//! Names against those that perf 6.12 prints.

use std::collections::HashMap;

use tachy_symbols::{Binary, Settings};

use crate::fixture::{Folder, load, name};

const WORKLOAD: &str = "
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <time.h>
    static int order(const void *a, const void *b) { return strcmp(a, b); }
    int main(void) {
        static char words[2000][32];
        while (clock() < CLOCKS_PER_SEC / 2) {
            for (int i = 0; i < 2000; i++) {
                snprintf(words[i], 32, \"%g\", drand48());
                free(strdup(words[i]));
            }
            qsort(words, 2000, 32, order);
        }
    }";

#[test]
#[ignore = "needs perf 6.12, a static libc and lld"]
fn every_sampled_address_gets_perfs_name() {
    assert!(std::env::var_os("TACHY_PERF_6_12").is_some(), "set TACHY_PERF_6_12 to the path of perf 6.12");
    for flags in ["", "-static", "-fuse-ld=lld"] {
        let folder = Folder::new();
        folder.write("w.c", WORKLOAD);
        let script = folder.run(&format!(
            r#"cc -O1 w.c -o w {flags}; export HOME="$PWD"
               "$TACHY_PERF_6_12" record -q -N -o w.data -e cpu-clock:u -F 5000 ./w
               "$TACHY_PERF_6_12" script -i w.data -F ip,sym,dso,dsoff"#
        ));
        let mut binaries: HashMap<&str, Binary> = HashMap::new();
        let mut compared = 0;
        for line in script.lines() {
            let [_, expected, place] = line.split_whitespace().collect::<Vec<_>>()[..] else { continue };
            let Some((file, offset)) = place.trim_matches(['(', ')']).split_once("+0x") else { continue };
            // docs/symbols.md says why stubs, and addresses that perf cannot name, may differ.
            if file.starts_with('/') && expected != "[unknown]" {
                let binary = binaries.entry(file).or_insert_with(|| load(Settings::default(), file, None).unwrap());
                let found = name(binary, u64::from_str_radix(offset, 16).unwrap());
                assert!(found == expected || found.ends_with("@plt"), "{flags}: {found} for {line}");
                compared += 1;
            }
        }
        assert!(compared > 100, "only {compared} samples");
    }
}
