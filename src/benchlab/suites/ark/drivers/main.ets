
// The arguments are the number of a case, and the mode.
function benchlab_main(args: string[]): void throws {
    let bench: benchlab_Case | null = null;
$choices
    benchlab_Driver.run(bench!, args[1] == "jit");
}
