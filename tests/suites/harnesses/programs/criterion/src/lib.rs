//! A library makes plain `cargo bench` start libtest too, which refuses criterion's flags.
