class Step {
    apply(value: int): int {
        return value;
    }
}

class AddStep extends Step {
    override apply(value: int): int {
        return value + 7;
    }
}

class XorStep extends Step {
    override apply(value: int): int {
        return value ^ 85;
    }
}

class ScaleStep extends Step {
    override apply(value: int): int {
        return value * 3;
    }
}

/**
 * Virtual calls from a call site that meets one class, or three.
 * @State
 */
export class Dispatch {
    /**
     * @Param 1, 3
     */
    classes: int;

    steps: Step[] = [];

    /**
     * @Setup
     */
    public chooseSteps(): void {
        let choices: Step[] = [new AddStep(), new XorStep(), new ScaleStep()];
        this.steps = new Step[120];
        for (let i = 0; i < this.steps.length; i++) {
            this.steps[i] = choices[i % this.classes];
        }
    }

    /**
     * @Benchmark
     */
    public applyAll(): int {
        let value = 1;
        for (let i = 0; i < this.steps.length; i++) {
            value = this.steps[i].apply(value);
        }
        return value;
    }
}
