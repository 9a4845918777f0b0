// What an adapter's author supplies. `any` stands for the library's own tensors.

/** @import { Graph } from "./graph.mjs" */
/** @import { DType, Tensor } from "./tensors.mjs" */

/**
 * Takes the inputs and then one object of every attribute. Returns a tensor, an array of them if
 * the op has several outputs, or a promise of either.
 * @typedef {(...inputsThenAttributes: any[]) => any} OpFunction
 */

/** @typedef {() => any[] | Promise<any[]>} Run */
/** @typedef {(inputs: any[]) => any[] | Promise<any[]>} Compiled */

/**
 * @typedef {object} Hooks
 * @property {(tensor: Tensor) => any} [toNative] Makes the library's tensor, untimed.
 * @property {(native: any) => Tensor | Promise<Tensor>} [fromNative] The way back, untimed.
 * @property {(native: any) => void} [dispose] Frees a tensor that is no longer needed.
 * @property {(graph: Graph, inputs: any[]) => Compiled | Promise<Compiled>} [compileFunction]
 *   Untimed; its result is equivalent to `graph.run`, and gets other inputs of the same types, in
 *   which only the constants are the same.
 * @property {(graph: Graph, inputs: any[]) => Run | Promise<Run>} [compile] Untimed; its result
 *   gives what `graph.run(inputs)` does. A benchmark calls it before each timed run.
 * @property {(forward: (...primals: any[]) => any[], primals: any[], upstream: any) =>
 *   {results: any[], gradients: any[]}} [gradient] `results` is `forward(...primals)`, and
 *   `gradients` holds, for each primal, the gradient of `results[0]` weighted by `upstream`.
 * @property {(value: any, dtype: DType | null) => any} [plain] Gives an op its nested list, or
 *   (dtype null) what is no tensor.
 * @property {(error: Error) => Error | undefined} [translateError] Returns `Unsupported`,
 *   `Rejected`, or nothing for a rejection of no kind.
 * @property {() => number} [liveCount] Counts the library's live tensors or bytes.
 * @property {(tensors: any[]) => unknown} [synchronize] Waits for the whole device. It is timed.
 */

/**
 * @typedef {object} Library
 * @property {Hooks} hooks
 * @property {Map<string, OpFunction>} ops By name, or by "name:method" or "name:ranked".
 */

export {};
