//! Threads that share cache lines, in Rust. README.md has the answers.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Default)]
struct Slot {
    count: AtomicU64,
}

#[derive(Default)]
#[repr(align(64))]
struct Padded {
    count: AtomicU64,
}

#[derive(Clone, Default)]
struct Tally {
    sum: u64,
}

#[repr(align(64))]
struct Stats {
    reads: AtomicU64,
    writes: AtomicU64,
}

#[repr(align(64))]
struct Flag(AtomicBool);

static STATS: Stats = Stats { reads: AtomicU64::new(0), writes: AtomicU64::new(0) };
static IS_OVER: Flag = Flag(AtomicBool::new(false));

#[inline(never)]
fn repeat<T>(mut data: T, work: impl Fn(&mut T)) -> u64 {
    let mut rounds = 0;
    while !IS_OVER.0.load(Relaxed) {
        (0..1000).for_each(|_| work(&mut data));
        rounds += 1;
    }
    rounds
}

/// Gives each of two threads its data.
fn together<T: Send>(seconds: f64, data: [T; 2], work: impl Fn(&mut T) + Copy + Send) {
    std::thread::scope(|scope| {
        let threads = data.map(|data| scope.spawn(move || repeat(data, work)));
        std::thread::sleep(Duration::from_secs_f64(seconds));
        IS_OVER.0.store(true, Relaxed);
        println!("rounds {}", Vec::from(threads).into_iter().map(|thread| thread.join().unwrap()).sum::<u64>());
    });
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let seconds = arguments.get(2).map_or(0.5, |text| text.parse().unwrap());
    // The modes add different numbers, or the compiler would merge their code and describe only one of them.
    match arguments.get(1).map_or("", String::as_str) {
        "vec" => {
            let slots: Vec<Slot> = (0..2).map(|_| Slot::default()).collect();
            println!("slots[0] {:p}\nslots[1] {:p}", &slots[0], &slots[1]);
            together(seconds, [&slots[0], &slots[1]], |slot| _ = slot.count.fetch_add(1, Relaxed));
        }
        "vec-plain" => {
            let mut tallies = vec![Tally::default(); 2];
            println!("tallies[0] {:p}\ntallies[1] {:p}", &tallies[0], &tallies[1]);
            let [first, second] = &mut tallies[..] else { return };
            // SAFETY: the pointers come from a reference. Plain accesses would be moved out of the loop.
            together(seconds, [first, second], |tally| unsafe {
                (&raw mut tally.sum).write_volatile((&raw const tally.sum).read_volatile() + 1)
            });
        }
        "statics" => {
            println!("STATS.reads {:p}\nSTATS.writes {:p}", &STATS.reads, &STATS.writes);
            together(seconds, [&STATS.reads, &STATS.writes], |count| _ = count.fetch_add(2, Relaxed));
        }
        "padded" => {
            let slots: Vec<Padded> = (0..2).map(|_| Padded::default()).collect();
            println!("slots[0] {:p}\nslots[1] {:p}", &slots[0], &slots[1]);
            together(seconds, [&slots[0], &slots[1]], |slot| _ = slot.count.fetch_add(3, Relaxed));
        }
        "counter" => {
            let slot = Arc::new(Slot::default());
            println!("slot {slot:p}");
            together(seconds, [slot.clone(), slot], |slot| _ = slot.count.fetch_add(1, Relaxed));
        }
        "mutex" => {
            let value = Box::new(Mutex::new(0u64));
            println!("value {value:p}");
            together(seconds, [&*value, &*value], |value| *value.lock().unwrap() += 1);
        }
        other => panic!("no mode is called '{}'", other),
    }
}
