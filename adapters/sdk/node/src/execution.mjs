// One request, from its inputs to its reply.
import { cpus as hostCpus, crash, stopwatch } from "#host";

import { AdapterError, Rejected, Unsupported } from "./errors.mjs";
import { Graph } from "./graph.mjs";
import { Inputs } from "./inputs.mjs";
import { hasSameBits, Outputs } from "./outputs.mjs";

/** @import { Request, Tensors } from "./channel.mjs" */
/** @import { Compiled, Library } from "./library.mjs" */

/** @typedef {{header: Record<string, any>, tensors: Tensors}} Reply */

const MESSAGE_LIMIT = 2000;
// A busy machine can stall one conversion, but not each of so many.
const WAITS_TO_BE_SURE = 12;

/**
 * @param {Request} request
 * @param {Library} library
 * @returns {Promise<Reply>}
 */
export async function execute(request, library) {
  try {
    return await new Execution(request, library).reply();
  } catch (thrown) {
    const error = translate(thrown, library);
    const type = error instanceof Unsupported ? "unsupported" : "error";
    if (type === "error") console.error(thrown);
    return { header: { type, message: messageOf(error) }, tensors: {} };
  }
}

/** What the library threw, as against a hook that only converts. */
class Refusal extends Error {}

class Execution {
  #header;
  #library;
  #hooks;
  #graph;
  #inputs;
  /** @type {any[]} */
  #arguments = [];
  /** @type {Compiled} */
  #function = (inputs) => this.#graph.run(inputs);
  /** @type {Tensors} */
  #tensors = {};
  /** @type {{fault: string, message: string}[]} */
  #faults = [];

  /**
   * @param {Request} request
   * @param {Library} library
   */
  constructor(request, library) {
    this.#header = request.header;
    this.#library = library;
    this.#hooks = library.hooks;
    this.#graph = new Graph(request.header, library);
    this.#inputs = new Inputs(request, library.hooks);
  }

  /** @returns {Promise<Reply>} */
  async reply() {
    try {
      const cpus = this.#hooks.synchronize ? undefined : hostCpus;
      const header = await this.#runAll().then(
        (times) => ({ type: "result", times_ns: times, cpus }),
        async (thrown) => {
          // What was queued before the exception must not go out with the next case's work.
          await Promise.allSettled([(async () => this.#hooks.synchronize?.([]))()]);
          return this.#refusal(thrown);
        },
      );
      for (const message of await this.#inputs.modifications()) {
        this.#faults.push({ fault: "input_modified", message });
      }
      return { header: { ...header, faults: this.#faults }, tensors: this.#tensors };
    } finally {
      this.#disposeOfResults();
      this.#inputs.dispose();
    }
  }

  async #runAll() {
    const { warmup = 0, runs = 1, also_return: also, watch_ms: watchMs } = this.#header;
    await this.#load(0);
    await this.#compile().catch(refuse);
    if (this.#header.check_leak && !this.#hooks.liveCount) {
      throw new Unsupported("the adapter has no liveCount hook");
    }
    const times = [];
    for (let run = -warmup; run < runs; run++) {
      if (run > -warmup) await this.#load(warmup + run);
      const isLast = run === runs - 1;
      const { outputs, nanoseconds } = await this.#call(isLast || run === also);
      if (run >= 0) times.push(nanoseconds);
      if (!outputs) continue;
      if (watchMs) await outputs.watch(watchMs);
      this.#tensors[isLast ? "outputs" : "also_outputs"] = outputs.tensors;
      this.#faults.push(...outputs.faults);
      if (isLast && watchMs) await this.#checkConversion(outputs, nanoseconds);
    }
    await this.#runLaterCalls();
    return times;
  }

  /** @param {number} run */
  async #load(run) {
    this.#disposeOfResults();
    this.#arguments = this.#inputs.load(run);
    try {
      await this.#hooks.synchronize?.(this.#inputs.natives());
    } catch (thrown) {
      refuse(thrown);
    }
  }

  async #compile() {
    const { compile, compileFunction } = this.#hooks;
    if (compileFunction) {
      this.#function = await compileFunction(this.#graph, this.#arguments);
    } else if (compile) {
      const run = await compile(this.#graph, this.#arguments);
      if (run) this.#function = () => run();
    }
  }

  /** @param {boolean} keepsOutputs */
  async #call(keepsOutputs) {
    this.#disposeOfResults();
    let results;
    const elapsed = stopwatch();
    try {
      const returned = this.#function(this.#arguments);
      results = returned instanceof Promise ? await returned : returned;
      if (this.#hooks.synchronize) await this.#hooks.synchronize(results);
    } catch (thrown) {
      refuse(thrown);
    }
    const nanoseconds = elapsed();
    for (const result of results) this.#graph.made.add(result);
    const outputs = keepsOutputs ? new Outputs(this.#graph.outputs, results, this.#hooks) : null;
    // The data may be the library's own memory, or an input's, which changes before it is sent.
    const { watch_ms: watchMs, runs = 1 } = this.#header;
    const isReused = runs > 1 || this.#countCalls() > 1;
    await outputs?.take(Boolean(this.#hooks.dispose || watchMs || isReused));
    return { outputs, nanoseconds };
  }

  #disposeOfResults() {
    const { made } = this.#graph;
    for (const input of this.#inputs.natives()) made.delete(input);
    for (const tensor of made) this.#hooks.dispose?.(tensor);
    made.clear();
  }

  /**
   * @param {Outputs | null} outputs
   * @param {number} nanoseconds
   */
  async #checkConversion(outputs, nanoseconds) {
    if (this.#hooks.synchronize) return;
    for (let waits = 0; waits < WAITS_TO_BE_SURE; waits++) {
      if (!(await outputs?.conversionWaited(nanoseconds))) return;
      ({ outputs, nanoseconds } = await this.#call(true));
    }
    const message = "the work ends in fromNative, after the clock; wait for it in synchronize";
    this.#faults.push({ fault: "timing", message });
  }

  /** Of the last run: it and the later calls on the same inputs. */
  #countCalls() {
    const { calls = 1, check_leak: checksLeak } = this.#header;
    const isCompiled = this.#hooks.compileFunction || this.#hooks.compile;
    return Math.max(isCompiled ? calls : 1, checksLeak ? 2 : 1);
  }

  /** Repeats a compiled graph, and counts leaks. Outputs that differ go in the reply too. */
  async #runLaterCalls() {
    for (let call = 2; call <= this.#countCalls(); call++) {
      // Another call could undo the change.
      if ((await this.#inputs.modifications()).length > 0) return;
      const checksLeak = call === 2 && this.#header.check_leak;
      const before = checksLeak ? await this.#countLive() : 0;
      const outputs = /** @type {Outputs} */ ((await this.#call(true)).outputs);
      const after = checksLeak ? await this.#countLive() : 0;
      if (after > before) {
        const message = `one call raised the live count from ${before} to ${after}`;
        this.#faults.push({ fault: "leak", message });
      }
      if (hasSameBits(outputs.tensors, this.#tensors.outputs)) continue;
      this.#tensors[`call_${call}_outputs`] = outputs.tensors;
      this.#faults.push(...outputs.faults);
      return;
    }
  }

  /** The outputs are disposed of before counting, so any growth is a leak, in any unit. */
  async #countLive() {
    this.#disposeOfResults();
    return (await this.#hooks.liveCount?.()) ?? 0;
  }

  /** @param {unknown} thrown */
  #refusal(thrown) {
    if (!(thrown instanceof Refusal)) throw thrown;
    if (thrown.cause instanceof AdapterError) throw thrown.cause;
    const error = translate(thrown.cause, this.#library);
    if (error instanceof Unsupported) throw error;
    console.error(thrown.cause);
    this.#tensors = {};
    const cause = error instanceof Rejected ? { kind: error.kind, argument: error.argument } : {};
    return { type: "rejected", message: messageOf(error), step: this.#graph.currentStep, ...cause };
  }
}

/**
 * @param {unknown} thrown
 * @returns {never}
 */
function refuse(thrown) {
  throw new Refusal("", { cause: thrown });
}

/**
 * A WebAssembly trap ends the process: it is a crash, and leaves the module's memory in no state to
 * go on.
 * @param {unknown} thrown
 * @param {Library} library
 */
function translate(thrown, library) {
  if (thrown instanceof WebAssembly.RuntimeError) crash(thrown);
  const error = thrown instanceof Error ? thrown : new Error(String(thrown));
  return isOurs(error) ? error : (library.hooks.translateError?.(error) ?? error);
}

/** @param {Error} error */
function isOurs(error) {
  return [Unsupported, Rejected, AdapterError].some((type) => error instanceof type);
}

/** @param {Error} error */
function messageOf(error) {
  return (isOurs(error) ? error.message : String(error)).slice(0, MESSAGE_LIMIT);
}
