class Branch {
    left: Branch | null = null;
    right: Branch | null = null;
}

function grow(depth: int): Branch {
    let branch = new Branch();
    if (depth > 0) {
        branch.left = grow(depth - 1);
        branch.right = grow(depth - 1);
    }
    return branch;
}

/**
 * Allocation and collection: each tree replaces the one before.
 * @State
 */
export class Trees {
    /**
     * @Param 8
     */
    depth: int;

    /**
     * @Benchmark
     */
    public build(): Branch {
        return grow(this.depth);
    }
}
