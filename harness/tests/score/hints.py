"""How often a fault is told that an allowance accepts it, though it is not that approximation."""

import re

MAX_WRONG_FRACTION = 0.02

# For each allowance, the faults that make its approximation, by name. Model-labelled.
SUMS_IN_16_BITS = r"^narrow-accumulator/|float16-(accumulator|partial-sums)$|pytorch#95125$"
APPROXIMATIONS = {
    # A trip through a dtype of less range flushes subnormals too.
    "flush-subnormals": r"^(subnormals-flushed|wrong-dtype|intermediate-overflow)/",
    # So does 1 + x lose the sign of zero.
    "unsigned-zero": r"^(sign-of-zero|cancelling-formula)/",
    "fast-min-max": r"^nan-dropped/",
    "accumulate-float16": SUMS_IN_16_BITS,
    "narrow-partial-sums": SUMS_IN_16_BITS,
    "tf32": r"^narrow-accumulator/(matmul|conv2d)|^too-narrow/|modular-6248/"
    r"|(tf32|/float16)-(operands|products)$|/backward-in-tf32$",
    # WGSL defines mod as a - b·floor(a/b), and lets a/b be a·(1/b).
    "shader-maths": r"^(estimate-as-result|pow-through-exp|cancelling-formula|too-few-bits)/"
    r"|^intermediate-overflow/(div|mod)/",
}


def find_wrong_hints(name, results):
    hints = re.findall(r"--allow (\S+)", " ".join(x.get("diagnosis", "") for x in results))
    return sorted({x for x in hints if not re.search(APPROXIMATIONS.get(x, "^$"), name)})


def assert_few_wrong_hints(test, results_by_fault):
    """A fault counts if any of its failures has such a hint."""
    wrong = {name: find_wrong_hints(name, results) for name, results in results_by_fault.items()}
    wrong = {name: hints for name, hints in wrong.items() if hints}
    print(f"told of another cause's allowance: {len(wrong)} of {len(results_by_fault)} faults")
    for name, hints in sorted(wrong.items()):
        print(f"  {name}: {', '.join(hints)}")
    test.assertLessEqual(len(wrong), MAX_WRONG_FRACTION * len(results_by_fault))
