//! The flags that make stacks readable.

use crate::support::program::{rename, rows, save, stack, start};
use crate::support::recording::{Builder, Saved};

/// A sample for each of these stacks.
fn recording(paths: &[&str]) -> Saved {
    let mut builder = start(Builder::new());
    paths.iter().for_each(|path| _ = builder.sample(10, 10, &stack(path)));
    save(&builder)
}

/// Each function with its samples, and then the stacks of those.
fn folded(saved: &Saved, args: &str) -> Vec<String> {
    rows(saved, &format!("--no-children -F sample,sym -g folded,0,caller,count {args}"))
}

#[test]
fn recursion_is_folded_and_no_function_loses_time() {
    let saved = recording(&["main;eval;eval;eval;alloc", "main;eval;alloc", "main;parse;eval;parse;eval;parse;eval"]);
    assert_eq!(
        folded(&saved, "--fold-recursion"),
        ["2 [k] alloc", "2 main;eval;alloc", "1 [k] eval", "1 main;parse;eval"]
    );
    assert_eq!(rows(&saved, "-g none --fold-recursion"), rows(&saved, "-g none"));
}

#[test]
fn what_is_collapsed_gives_its_time_to_its_way_in_and_its_callbacks_stay() {
    let saved = recording(&["main;alloc;copy;lock", "main;alloc", "main;alloc;lock;eval"]);
    rename(&saved, ["main", "parse", "eval", "lib::alloc", "lib::copy", "lib::lock"]);
    assert_eq!(
        folded(&saved, "--collapse lib::*"),
        ["2 [k] lib::alloc", "2 main;lib::alloc", "1 [k] eval", "1 main;lib::alloc;eval"]
    );
    assert_eq!(folded(&saved, "--collapse [kernel.kallsyms]"), ["3 [k] main", "3 main"]);
}

#[test]
fn a_focus_keeps_what_its_function_called_as_shares_of_all() {
    let saved = recording(&["main;eval;alloc", "main;parse;eval;eval", "main;parse;alloc", "main"]);
    assert_eq!(folded(&saved, "--focus eval"), ["1 [k] alloc", "1 eval;alloc", "1 [k] eval", "1 eval;eval"]);
    assert_eq!(rows(&saved, "-g none -s sym --focus eval"), ["50.00% 25.00% [k] eval", "25.00% 25.00% [k] alloc"]);
    assert_eq!(rows(&saved, "-g none -s comm --no-children --focus eval"), ["50.00% app"]);
    let missing = saved.tachy("report --kallsyms kallsyms --focus nothing");
    assert!(missing.stderr.contains("no sample passes"), "{}", missing.stderr);
}

#[test]
fn instances_and_groups_of_functions_become_one() {
    let saved = recording(&["main;parse;alloc", "main;eval;copy", "main;eval;lock"]);
    rename(&saved, ["app::main", "app::io::read<A>", "app::io::read<B>", "std::new<A>", "std::new<B>", "lock"]);
    assert_eq!(folded(&saved, "--short-names")[..2], ["2 [k] std::new", "2 app::main;app::io::read;std::new"]);
    assert_eq!(
        folded(&saved, "--group-by crate"),
        ["2 [k] std", "2 app;std", "1 [k] [kernel.kallsyms]", "1 app;[kernel.kallsyms]"]
    );
    assert_eq!(folded(&saved, "--group-by namespace")[1], "2 app;app::io;std");
    rename(&saved, ["main", "parse", "eval", "alloc", "copy", "std::new"]);
    assert_eq!(folded(&saved, "--short-names")[0], "3 [k] std::new");
}

#[test]
fn a_function_is_named_without_its_version() {
    let saved = recording(&["main;parse", "main;eval", "main;alloc", "main;copy"]);
    rename(&saved, ["main", "sleep@GLIBC_2.2.5", "sleep@@GLIBC_2.17", "sleep@plt", "copy", "lock"]);
    for flag in ["-S", "--focus"] {
        let found = rows(&saved, &format!("--no-children -g none -F sym {flag} sleep"));
        assert_eq!(found, ["[k] sleep@@GLIBC_2.17", "[k] sleep@GLIBC_2.2.5"], "{flag}");
    }
}

#[test]
fn an_overload_is_chosen_in_a_view_that_shortens_names() {
    let saved = recording(&["main;parse", "main;eval", "main;eval"]);
    rename(&saved, ["main", "_Z2ovi", "_Z2ovl", "alloc", "copy", "lock"]);
    for flag in ["-S", "--focus"] {
        let args =
            format!("export --kallsyms kallsyms --demangle-kernel --format folded --weight samples {flag} ov(int)");
        let text = saved.tachy(&args).success();
        assert!(text.lines().count() == 1 && text.contains("ov(int)") && text.ends_with(" 1\n"), "{flag}: {text}");
    }
}
