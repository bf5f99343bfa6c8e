
// A case that does nothing but return a constant. Its time is the driver's own.
final class benchlab_Empty extends benchlab_Case {
    override setUp(): void throws {
        this.warmup = $floor_time;
        this.duration = $floor_time;
    }
    constant(): int {
        return 1;
    }
    override loop(count: long): void throws {
        for (let i: long = 0; i < count; i++) { $consume_constant; }
    }
}

// The first argument is the number of a case.
function benchlab_main(args: string[]): void throws {
    let bench: benchlab_Case | null = null;
    if (args[0] == "empty") { bench = new benchlab_Empty(); }
$choices
    benchlab_Driver.run(bench!, args);
}
