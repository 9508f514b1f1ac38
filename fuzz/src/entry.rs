// The whole of each program in `targets/`, whose name chooses the target.

use tachy_fuzz::Target;

/// Adds the seeds to the folder that `TACHY_FUZZ_CORPUS` names, before libFuzzer reads it.
fn write_seeds() {
    let Some(folder) = std::env::var_os("TACHY_FUZZ_CORPUS").map(std::path::PathBuf::from) else { return };
    for (index, seed) in (Target::named(env!("CARGO_BIN_NAME")).seeds)().into_iter().enumerate() {
        std::fs::write(folder.join(format!("seed-{index}")), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |bytes: &[u8]| {
    (Target::named(env!("CARGO_BIN_NAME")).run)(bytes);
});
