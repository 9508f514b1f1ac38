//! Each fuzz target, on its seeds and on the same mutations of them every time.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::panic::catch_unwind;
use std::path::Path;

use crate::mutate::mutant;
use crate::targets::{TARGETS, Target};

/// No seed is over 64 KiB, so a size in the input has decided whatever is larger than this.
const LARGEST_ALLOCATION: usize = 32 << 20;

thread_local! {
    static LARGEST: Cell<usize> = const { Cell::new(0) };
}

struct Measuring;

#[global_allocator]
static ALLOCATOR: Measuring = Measuring;

// SAFETY: every request is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Measuring {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn run(target: &Target, input: &[u8]) -> bool {
    LARGEST.set(0);
    let is_sound = catch_unwind(|| (target.run)(input)).ok().filter(|_| LARGEST.get() <= LARGEST_ALLOCATION);
    is_sound.unwrap_or_else(|| {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fault-{}", target.name));
        std::fs::write(&path, input).unwrap();
        panic!("{} panicked, or allocated too much ({} bytes), on {}", target.name, LARGEST.get(), path.display())
    })
}

fn survives(name: &str, rounds: usize) {
    let (target, rng) = (Target::named(name), &mut fastrand::Rng::with_seed(1));
    let seeds = (target.seeds)();
    for (index, seed) in seeds.iter().enumerate() {
        assert!(run(target, seed), "seed {index} has a mistake: {:.300}", seed.escape_ascii().to_string());
    }
    let sound = (0..rounds).filter(|_| run(target, &mutant(rng, &seeds))).count();
    assert!((1..rounds).contains(&sound), "{sound} of {rounds} mutations passed for sound, so they test too little");
}

macro_rules! targets {
    ($($name:ident $rounds:literal),*) => {
        $(#[test]
        fn $name() {
            survives(stringify!($name), $rounds);
        })*

        #[test]
        fn every_target_is_run_here_and_by_cargo_fuzz() {
            assert!(TARGETS.iter().map(|target| target.name).eq([$(stringify!($name)),*]));
            let manifest = include_str!("../../fuzz/Cargo.toml");
            $(assert!(manifest.contains(concat!("\"targets/", stringify!($name), ".rs\"")));)*
        }
    };
}

targets!(
    perf_data 400, analysis 400, counts 400, spe 1000, tracing_data 500, tracepoint 1500, elf 200, go_table 200,
    unwind 500, jitdump 500, map_file 500, kallsyms 300, events 500, metrics 3000, event_tables 50, probes 2000,
    config 2000, ranges 1000
);
