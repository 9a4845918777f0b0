// A request's steps, as one function of its inputs.
import { AdapterError, Unsupported } from "./errors.mjs";
import { attributeValue } from "./tensors.mjs";

/** @import { Library } from "./library.mjs" */
/** @import { DType } from "./tensors.mjs" */

/**
 * @typedef {object} Step
 * @property {string} op
 * @property {string[]} inputs
 * @property {Record<string, any>} attrs
 * @property {string[]} outputs
 * @property {"method" | "ranked"} [call]
 */

export class Graph {
  #library;
  /** @type {number | undefined} The step that is running, or that threw. */
  currentStep;
  /** What the steps have made and nobody has disposed of. */
  made = new Set();

  /**
   * @param {any} request
   * @param {Library} library
   */
  constructor(request, library) {
    this.#library = library;
    /** @type {{name: string, dtype?: DType, shape?: number[], as?: string}[]} */
    this.inputs = request.inputs;
    /** @type {Step[]} */
    this.steps = request.steps.map((/** @type {Step} */ step) => {
      if (!library.ops.has(step.op)) throw new Unsupported(`the adapter has no ${step.op}`);
      const attrs = Object.entries(step.attrs).map(([key, value]) => [key, attributeValue(value)]);
      return { ...step, attrs: Object.fromEntries(attrs) };
    });
    /** @type {{of: string, upstream: string, wrt: Record<string, string>} | undefined} */
    this.gradient = request.gradient;
    /** @type {string[]} */
    this.outputs = request.outputs;
  }

  /**
   * The values that `outputs` names, given one for each of `inputs`. A promise only if an op's
   * result is one, since a gradient tape or a tracer cannot follow an await.
   * @param {any[]} inputs
   * @returns {any[] | Promise<any[]>}
   */
  run(inputs) {
    const values = new Map(this.inputs.map(({ name }, i) => [name, inputs[i]]));
    const pick = () => this.outputs.map((name) => values.get(name));
    const pending = this.gradient ? this.#differentiate(values) : this.#runSteps(values, this.made);
    return pending ? pending.then(pick) : pick();
  }

  /**
   * @param {Map<string, any>} values
   * @param {Set<any>} made
   * @returns {Promise<void> | void}
   */
  #runSteps(values, made, first = 0) {
    for (let position = first; position < this.steps.length; position++) {
      this.currentStep = position;
      const step = this.steps[position];
      const { ops } = this.#library;
      const op = (step.call && ops.get(`${step.op}:${step.call}`)) || ops.get(step.op);
      const returned = op?.(...step.inputs.map((name) => values.get(name)), step.attrs);
      if (returned instanceof Promise) {
        return returned.then((resolved) => {
          store(step, resolved, values, made);
          return this.#runSteps(values, made, position + 1);
        });
      }
      store(step, returned, values, made);
    }
    this.currentStep = undefined;
  }

  /** @param {Map<string, any>} values */
  #differentiate(values) {
    const hook = this.#library.hooks.gradient;
    if (!hook || !this.gradient) throw new Unsupported("the adapter has no gradient hook");
    const { of, upstream, wrt } = this.gradient;
    const [primalNames, gradientNames] = [Object.keys(wrt), Object.values(wrt)];
    const names = [...new Set([of, ...this.outputs])].filter((n) => !gradientNames.includes(n));
    /** @param {any[]} primals */
    const forward = (...primals) => {
      const traced = new Map(values);
      primalNames.forEach((name, i) => traced.set(name, primals[i]));
      // What is made under the library's tape is the library's to dispose of.
      const pending = this.#runSteps(traced, new Set());
      if (!pending) return names.map((name) => traced.get(name));
      pending.catch(() => {});
      throw new Unsupported("no gradient passes through an asynchronous op");
    };
    const primals = primalNames.map((name) => values.get(name));
    const { results, gradients } = hook(forward, primals, values.get(upstream));
    if (results?.length !== names.length || gradients?.length !== primals.length) {
      throw new AdapterError("the gradient hook must return all results and all gradients");
    }
    const tensors = [...results, ...gradients];
    [...names, ...gradientNames].forEach((name, i) => values.set(name, tensors[i]));
    for (const tensor of tensors) this.made.add(tensor);
  }
}

/**
 * @param {Step} step
 * @param {any} returned
 * @param {Map<string, any>} values
 * @param {Set<any>} made
 */
function store(step, returned, values, made) {
  const results = step.outputs.length === 1 ? [returned] : returned;
  if (results?.length !== step.outputs.length || results.includes(undefined)) {
    throw new AdapterError(`${step.op} must return ${step.outputs.length} tensor(s)`);
  }
  step.outputs.forEach((name, i) => {
    values.set(name, results[i]);
    made.add(results[i]);
  });
}
