// Has a benchmark with the id of one in codec.rs.
use criterion::{criterion_group, criterion_main, Criterion};
use std::{thread::sleep, time::Duration};

fn parse(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("parse");
    group.warm_up_time(Duration::from_millis(5));
    group.measurement_time(Duration::from_millis(50));
    group.bench_function("text", |b| b.iter(|| sleep(Duration::from_millis(40))));
}

criterion_group!(benches, parse);
criterion_main!(benches);
