// Copy this folder, put calls to your library in place of the two maps, and run
//   kernelgate run --adapter adapter.mjs
import { Adapter } from "kernelgate";

/** @import { Tensor } from "kernelgate" */

/**
 * @param {Tensor} x
 * @param {(value: number) => number} f
 * @returns {Tensor}
 */
function map(x, f) {
  return { dtype: x.dtype, shape: x.shape, data: x.data.map(f) };
}

const adapter = new Adapter("mylib", { version: "1.0" });

// The inputs come first, then every attribute. An exception is a rejection.
adapter.op("step", (x, { alpha }) => map(x, (v) => (v > 0 ? 1 : v <= 0 ? alpha : NaN)), {
  dtypes: ["float32", "float64", "int32"], // Of the first input; left out, all.
});
adapter.op("reciprocal", (x) => map(x, (v) => 1 / v), { dtypes: ["float32", "float64"] });

await adapter.serve();
