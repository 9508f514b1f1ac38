//! The keys of perf's config file that shape reports and annotations.

use super::program::Program;
use super::{squeezed, two_threads};
use crate::support::recording::{Outcome, Saved, tachy};

fn configured(saved: &Saved, config: &str, args: &str) -> Outcome {
    let path = saved.folder.path().join("config");
    std::fs::write(&path, config).unwrap();
    Outcome::of(tachy().env("PERF_CONFIG", path).current_dir(saved.folder.path()).args(args.split_whitespace()))
}

#[test]
fn a_key_does_what_its_flag_does_and_the_flag_wins() {
    let saved = two_threads();
    let report =
        |config, flags| configured(&saved, config, &format!("report --kallsyms kallsyms -c app {flags}")).success();
    for (config, same, opposite) in [
        ("[report]\nchildren = false", "--no-children", "--children"),
        ("[report]\npercent-limit = 35", "--percent-limit 35", "--percent-limit 0.5"),
        ("[report]\nsort_order = sym,cpu", "-s sym,cpu", "-s comm,dso,sym"),
        ("[call-graph]\nprint-type = folded", "-g folded", "-g graph"),
        ("[call-graph]\nprint-type = none", "-g none", "-g"),
        ("[call-graph]\norder = callee", "-g callee", "-G"),
        ("[call-graph]\nsort-key = address", "-g address", "-g function"),
        ("[call-graph]\nthreshold = 35", "-g 35", "-g 0.5"),
        ("[call-graph]\nprint-limit = 1", "-g 0.5,1", "-g 0.5,0"),
        ("[hist]\npercentage = relative", "--percentage relative", "--percentage absolute"),
    ] {
        let (with_key, usual) = (report(config, ""), report("", ""));
        assert!(with_key != usual && with_key == report("", same), "{config}:\n{with_key}");
        assert_eq!(report(config, opposite), usual, "{config}");
    }
}

#[test]
fn a_key_never_makes_a_command_line_wrong_unless_its_value_is() {
    let saved = two_threads();
    let config = "[report]\nchildren = no\npercent-limit = 1\nsort_order = sym\n[call-graph]\nprint-type = flat";
    for args in ["report --json", "report --html page.html", "report --stats"] {
        configured(&saved, config, args).success();
    }
    let outcome = configured(&saved, "[call-graph]\norder = sideways", "report");
    assert!(outcome.code == Some(1) && outcome.stderr.contains("caller, callee"), "{outcome:?}");
    let outcome = configured(&saved, "[report]\nsort_order = nosuch", "report");
    assert!(outcome.stderr.contains(":2: report.sort_order: `nosuch` is not a key"), "{outcome:?}");
}

#[test]
fn annotations_follow_their_keys() {
    let program = Program::build();
    let saved = program.with_branches();
    let annotate = |config, flags| squeezed(&configured(&saved, config, &format!("annotate spin {flags}")).success());
    let config = "[annotate]\nhide_src_code = true\njump_arrows = false\nshow_nr_samples = true";
    assert_eq!(annotate(config, ""), annotate("", "--no-source --no-arrows -n"));
    assert_eq!(annotate(config, "--source --arrows --no-show-nr-samples"), annotate("", ""));
    assert_ne!(annotate(config, ""), annotate("", ""));
}
