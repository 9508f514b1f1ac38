//! `report`'s call trees, as text and against a slow model.

mod support {
    pub mod program;
    pub mod recording;
}

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use support::program::{FUNCTIONS, at, rows, save, stack, start};
use support::recording::{Builder, Saved, event};
use tachy_format::{Sample, SampleType};

fn example() -> Saved {
    let mut builder = start(Builder::new());
    for (path, count) in [("main;parse;alloc", 2), ("main;eval;alloc", 5), ("main;eval;copy;lock", 2), ("main;eval", 1)]
    {
        (0..count).for_each(|_| _ = builder.sample(10, 10, &stack(path)));
    }
    save(&builder)
}

/// What follows the row of one function.
fn tree(args: &str) -> String {
    let text = example().tachy(&format!("report --kallsyms kallsyms -q {args}")).success();
    text.lines().skip(1).map(|line| format!("{}\n", line.trim_end())).collect::<String>().trim_end().into()
}

#[test]
fn a_graph_shows_callees_as_shares_of_all() {
    let expected = "            |
            ---main
               |
               |--80.00%--eval
               |          |
               |          |--50.00%--alloc
               |          |
               |           --20.00%--copy
               |                     lock
               |
                --20.00%--parse
                          alloc";
    assert_eq!(tree("-S main"), expected);
}

#[test]
fn without_children_a_graph_shows_callers() {
    let expected = "            |
            ---alloc
               |
               |--5--eval
               |          main
               |
                --2--parse
                          main";
    assert_eq!(tree("-S alloc --no-children -g count"), expected);
}

#[test]
fn a_fractal_shows_shares_of_the_branch_above_and_what_is_left() {
    let expected = "            |
            ---main
               |
               |--80.00%--eval
               |          |
               |          |--71.43%--alloc
               |          |
               |           --28.57%--copy
               |                     lock
                --20.00%--[...]";
    assert_eq!(tree("-S main -g fractal,25"), expected);
}

#[test]
fn folded_and_flat_list_whole_stacks() {
    assert_eq!(
        tree("-S main -g folded,15,period"),
        "5000 main;eval;alloc\n2000 main;parse;alloc\n2000 main;eval;copy;lock"
    );
    assert_eq!(
        tree("-S alloc -g flat,0,1,callee"),
        "           50.00%\n                alloc\n                eval\n                main"
    );
    assert_eq!(
        tree("-S alloc -g folded,callee,count --max-stack 2"),
        "5 alloc;eval;[truncated]\n2 alloc;parse;[truncated]"
    );
}

#[test]
fn the_deepest_stack_that_fits_in_a_record_is_shown() {
    let mut builder = start(Builder::new());
    (1..=40).for_each(|depth| _ = builder.sample(10, 10, &vec![at("eval"); depth * 200]));
    let text = save(&builder).tachy("report --kallsyms kallsyms -g folded,count").success();
    assert!(text.contains(&format!("1 {}eval\n", "eval;".repeat(7999))));
}

/// A sample: its thread, its period, its own function, and its stack from the outermost frame in.
type Taken = (i32, u64, usize, Vec<usize>);

/// For each thread and function: own period, total period, and the period through each path of its tree.
type Answer = BTreeMap<(i64, String), (u64, u64, BTreeMap<Vec<String>, u64>)>;

fn model(samples: &[Taken], down: bool) -> Answer {
    let mut answer = Answer::new();
    for (tid, period, own, frames) in samples {
        let frames: Vec<usize> = if down { frames.clone() } else { frames.iter().rev().copied().collect() };
        for function in (0..FUNCTIONS.len()).filter(|function| function == own || frames.contains(function)) {
            let row = answer.entry((i64::from(*tid), FUNCTIONS[function].into())).or_default();
            row.0 += if function == *own { *period } else { 0 };
            row.1 += period;
            let from = if function == *own { 0 } else { frames.iter().position(|frame| *frame == function).unwrap() };
            for end in from..frames.len() {
                *row.2.entry(frames[from..=end].iter().map(|frame| FUNCTIONS[*frame].into()).collect()).or_default() +=
                    period;
            }
        }
    }
    answer
}

fn reported(json: &str) -> Answer {
    let json: Value = serde_json::from_str(json).unwrap();
    let row = |row: &Value| {
        let (mut path, mut paths) = (Vec::new(), BTreeMap::new());
        for node in row["tree"].as_array().unwrap() {
            path.truncate(node["depth"].as_u64().unwrap() as usize);
            path.push(node["symbol"].as_str().unwrap().to_string());
            assert_eq!(paths.insert(path.clone(), node["period"].as_u64().unwrap()), None);
        }
        let key = (row["tid"].as_i64().unwrap(), row["symbol"].as_str().unwrap().into());
        (key, (row["period"].as_u64().unwrap(), row["children_period"].as_u64().unwrap(), paths))
    };
    json["events"][0]["rows"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_sample_has_nothing_of_the_one_before_it() {
    let mut bare = event("task-clock", 1);
    bare.attr.sample_type -= SampleType::CALLCHAIN | SampleType::CPU;
    let mut builder = start(Builder::with_events([event("cpu-clock", 0), bare]));
    builder.cpu = 3;
    for (event, path) in [(0, "main;parse"), (1, "eval"), (0, "main;parse")] {
        builder.event = event;
        builder.sample(10, 10, &stack(path));
    }
    assert_eq!(
        rows(&save(&builder), "-g none -F overhead_children,cpu,sym"),
        ["100.00% 003 [k] main", "100.00% 003 [k] parse", "100.00% -001 [k] eval"]
    );
}

#[test]
fn one_programs_many_rows_are_the_same_however_they_are_shared_out() {
    let (mut builder, callers) = (start(Builder::new()), 1..=40_000u64);
    builder.thread(10, 11, "before").thread(10, 12, "0").sample(10, 11, &[0x8]).sample(10, 12, &[0x8]);
    callers.clone().for_each(|caller| _ = builder.sample(10, 10, &[at("main"), caller << 4]));
    let other = |name: &str| format!("0.00% 1 {name} [.] 0x0000000000000008");
    let mut expected = vec![other("0"), "100.00% 40000 app [k] main".into()];
    expected.extend(callers.map(|caller| format!("0.00% 0 app [.] {:#018x}", caller << 4)).chain([other("before")]));
    let saved = save(&builder);
    for jobs in [1, 5] {
        let found = rows(&saved, &format!("-g none -s comm,sym -F overhead_children,sample,comm,sym --jobs {jobs}"));
        assert!(found == expected, "{jobs}: {:?}", &found[..3]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, max_shrink_iters: 200, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn totals_and_trees_agree_with_a_model_for_any_number_of_threads(
        samples in prop::collection::vec((10..12, 1..100u64, 0..6usize, prop::collection::vec(0..4usize, 1..6)), 1..4000),
    ) {
        let mut builder = start(Builder::new());
        for (tid, period, own, frames) in &samples {
            let (start, chain): (_, Vec<u64>) = (builder.records.len(), frames.iter().rev().map(|frame| at(FUNCTIONS[*frame])).collect());
            builder.sample_with(&chain, Sample { pid: 10, tid: *tid, period: *period, ..Sample::default() });
            // With precise sampling, the sample's own address need not be the top of its chain.
            builder.records[start + 16..start + 24].copy_from_slice(&at(FUNCTIONS[*own]).to_ne_bytes());
        }
        let saved = save(&builder);
        for (order, down) in [("caller", true), ("callee", false)] {
            let run = |jobs| saved.tachy(&format!("report --kallsyms kallsyms --json -s tid,sym -g graph,0,{order} --jobs {jobs}")).success();
            prop_assert_eq!(reported(&run(3)), model(&samples, down));
            prop_assert_eq!(run(1), run(3));
        }
    }
}
