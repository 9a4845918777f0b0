export { Adapter, threadCount, unavailable } from "./src/adapter.mjs";
export { Rejected, Unsupported } from "./src/errors.mjs";

/** @typedef {import("./src/tensors.mjs").DType} DType */
/** @typedef {import("./src/tensors.mjs").Tensor} Tensor */
/** @typedef {import("./src/library.mjs").Hooks} Hooks */
/** @typedef {import("./src/library.mjs").OpFunction} OpFunction */
/** @typedef {import("./src/graph.mjs").Graph} Graph */
