//! Runs the reader named by `FUZZ_TARGET` under libFuzzer. `scripts/fuzz` builds and starts this.

#![no_main]
#![allow(clippy::unwrap_used)]

use std::sync::LazyLock;
use std::{env, fs, panic};

use skill_audit::fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap();
    TARGETS.iter().find(|target| target.name == name).unwrap()
});

fn prepare() {
    for (number, seed) in (TARGET.seeds)().into_iter().enumerate() {
        fs::write(format!("corpus/seed-{number}"), seed).unwrap();
    }
    // The shell parser's own panics are caught, and make a text unreadable.
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|at| at.file().contains("brush-parser")) {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: prepare(), |input: &[u8]| TARGET.run(input));
