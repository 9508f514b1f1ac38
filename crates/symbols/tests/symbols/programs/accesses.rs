// Marked as accesses.c is.
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Default)]
#[repr(C)]
struct Counter { hits: AtomicU64, misses: AtomicU64 }
#[derive(Clone, Default)]
struct Particle { position: [f64; 3], mass: f32, name: [u8; 30] }
#[derive(Default)]
struct Shared { lock: Mutex<u64>, slots: [AtomicU64; 4], particles: Vec<Particle> }
struct Node { key: u64, next: Option<Box<Node>> }

static COUNTERS: [Counter; 4] = [const { Counter { hits: AtomicU64::new(0), misses: AtomicU64::new(0) } }; 4];

#[inline(never)]
fn in_threads(rounds: u64, id: usize) {
    let counters: Arc<Vec<Counter>> = Arc::new((0..4).map(|_| Counter::default()).collect());
    thread::spawn(move || {
        for _ in 0..rounds {
            counters[id].misses.fetch_add(1, Relaxed); // => p::Counter; misses; counters
        }
    });
    let cells: Arc<[AtomicU64]> = (0..4).map(|_| AtomicU64::new(0)).collect();
    thread::spawn(move || {
        for _ in 0..rounds {
            cells[id].fetch_add(1, Relaxed); // => *; ; cells
        }
    });
    let shared = Arc::new(Shared::default());
    thread::spawn(move || {
        for _ in 0..rounds {
            shared.slots[id].fetch_add(1, Relaxed); // => p::Shared; slots[]; shared
            *shared.lock.lock().unwrap() += 1; // => p::Shared; lock; shared
        }
    });
    let slots: Vec<AtomicU64> = (0..4).map(|_| AtomicU64::new(0)).collect();
    let mut plain = vec![0u64; 4];
    thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..rounds {
                slots[id].fetch_add(1, Relaxed); // => *; ; slots
            }
        });
        for slot in plain.iter_mut() {
            scope.spawn(move || {
                for round in 0..rounds {
                    unsafe { std::ptr::write_volatile(slot, round) }; // => u64; ; slot
                }
            });
        }
    });
}

#[inline(never)]
fn in_a_static(id: usize) {
    COUNTERS[id].misses.fetch_add(1, Relaxed); // => p::Counter; misses; p::COUNTERS
}

#[inline(never)]
fn over_a_slice(particles: &[Particle]) -> f32 {
    particles.iter().map(|particle| particle.mass).sum() // => p::Particle; mass; particles
}

#[inline(never)]
fn over_a_field(shared: &mut Shared) {
    for particle in &mut shared.particles {
        particle.position[1] += 1.0; // => p::Particle; position[1]; shared.particles
    }
}

#[inline(never)]
fn own_vector(count: usize) -> f32 {
    let particles = black_box(vec![Particle::default(); count]);
    let (mut sum, mut at) = (0.0, 1);
    for _ in 0..1000 {
        at = (at * 7 + 1) % count;
        sum += particles[at].mass; // => p::Particle; mass; particles
    }
    sum
}

#[inline(never)]
fn chase(mut node: &Node) -> u64 {
    let mut sum = 0;
    while let Some(next) = &node.next {
        sum += next.key; // => p::Node; key; *
        node = next;
    }
    sum
}

#[inline(never)]
fn by_value(counter: Arc<Counter>, rounds: u64) {
    for _ in 0..rounds {
        counter.misses.fetch_add(1, Relaxed); // => p::Counter; misses; counter
    }
}

fn main() {
    black_box(by_value as fn(_, _));
    black_box((in_threads as fn(_, _), in_a_static as fn(_), own_vector as fn(_) -> _, &COUNTERS));
    black_box((over_a_slice as fn(_) -> _, over_a_field as fn(_), chase as fn(_) -> _));
}
