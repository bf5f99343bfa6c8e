use std::{env, ptr};

#[inline(never)]
fn major(sink: &mut u64) {
    for step in 0..40_000_000u64 {
        unsafe { ptr::write_volatile(sink, ptr::read_volatile(sink).wrapping_mul(31) ^ step) }
    }
}

#[inline(never)]
fn table(kept: &mut Vec<Vec<u8>>) {
    for _ in 0..2000 {
        kept.push(vec![1; 10000]);
    }
}

#[inline(never)]
fn minor(sink: &mut u64, kept: &mut Vec<Vec<u8>>, work: u64, heap: u64) {
    for step in 0..1_300_000 * work {
        unsafe { ptr::write_volatile(sink, ptr::read_volatile(sink).wrapping_mul(33) ^ step) }
    }
    for _ in 0..100 * heap {
        kept.push(vec![1; 10000]);
    }
}

fn main() {
    let number = |name| env::var(name).unwrap().parse().unwrap();
    let (mut sink, mut kept) = (0, Vec::new());
    major(&mut sink);
    table(&mut kept);
    minor(&mut sink, &mut kept, number("WORK"), number("HEAP"));
}
