// A run's outputs as they are when its clock stops, and signs that they were not complete.
import { sameBytes, stopwatch } from "#host";

import { bytesOf, findFault, zeros } from "./tensors.mjs";

/** @import { Hooks } from "./library.mjs" */
/** @import { Tensor } from "./tensors.mjs" */

const GLIMPSED_ELEMENTS = 64;
const NOTICEABLE_WAIT_NS = 1e6;

/**
 * A few elements from all over, taken faster than a kernel could finish them.
 * @param {Tensor} tensor
 */
function glimpse({ data }) {
  const step = Math.floor(data.length / GLIMPSED_ELEMENTS) + 1;
  const elements = [];
  for (let i = data.length - 1; i >= 0; i -= step) elements.push(data[i]);
  return elements;
}

/**
 * @param {Map<string, Tensor>} actual
 * @param {Map<string, Tensor>} expected
 */
export function hasSameBits(actual, expected) {
  return [...expected].every(([name, tensor]) => {
    const other = actual.get(name);
    if (other?.dtype !== tensor.dtype || String(other.shape) !== String(tensor.shape)) return false;
    return sameBytes(bytesOf(other), bytesOf(tensor));
  });
}

export class Outputs {
  #hooks;
  #results;
  #conversionNs = 0;
  /** @type {Map<string, unknown[]>} */
  #glimpses = new Map();
  /** @type {Map<string, Tensor>} */
  tensors = new Map();
  /** @type {{fault: string, message: string}[]} */
  faults = [];

  /**
   * @param {string[]} names
   * @param {any[]} results
   * @param {Hooks} hooks
   */
  constructor(names, results, hooks) {
    this.#hooks = hooks;
    this.#results = new Map(results.map((result, i) => [names[i], result]));
  }

  /**
   * It awaits only what it must before it has the outputs, since any await lets pending work run.
   * @param {boolean} copies
   */
  async take(copies) {
    for (const [name, result] of this.#results) {
      const elapsed = stopwatch();
      const converted = this.#convert(result);
      const tensor = "then" in Object(converted) ? await converted : converted;
      this.#conversionNs += elapsed();
      const fault = findFault(tensor, name);
      if (fault) {
        this.faults.push(fault);
        continue;
      }
      this.#glimpses.set(name, glimpse(tensor));
      this.tensors.set(name, tensor);
    }
    for (const [name, tensor] of copies ? this.tensors : []) {
      const copy = zeros(tensor);
      bytesOf(copy).set(bytesOf(tensor));
      this.tensors.set(name, copy);
    }
  }

  /**
   * Compares the library's tensors with the copies after a while.
   * @param {number} milliseconds
   */
  async watch(milliseconds) {
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
    for (const [name, copy] of this.tensors) {
      const now = await this.#convert(this.#results.get(name));
      const first = this.#glimpses.get(name) ?? [];
      const looksAlike = glimpse(now).every((element, i) => Object.is(element, first[i]));
      if (looksAlike && sameBytes(bytesOf(now), bytesOf(copy))) continue;
      const message = `${name} was still being written after the call returned`;
      this.faults.push({ fault: "timing", message });
    }
  }

  /**
   * Whether it took far longer than the run, a slow copy, and a second conversion.
   * @param {number} runNs
   */
  async conversionWaited(runNs) {
    let excessNs = this.#conversionNs - NOTICEABLE_WAIT_NS - runNs;
    for (const { data } of this.tensors.values()) excessNs -= data.byteLength;
    if (excessNs <= 0) return false;
    const elapsed = stopwatch();
    for (const result of this.#results.values()) await this.#convert(result);
    return excessNs > 10 * elapsed();
  }

  /**
   * @param {any} result
   * @returns {any} A tensor, or a promise of one.
   */
  #convert(result) {
    return this.#hooks.fromNative ? this.#hooks.fromNative(result) : result;
  }
}
