// A request's inputs, as the library gets them.
import { Unsupported } from "./errors.mjs";
import { firstDifference, nestedList } from "./tensors.mjs";

/** @import { Request } from "./channel.mjs" */
/** @import { Hooks } from "./library.mjs" */
/** @import { Tensor } from "./tensors.mjs" */

/** @typedef {{entry: any, run: number, tensor: Tensor, native: any}} Place */

export class Inputs {
  #request;
  #hooks;
  /** @type {Map<string, Place>} By turn and name. */
  #places = new Map();

  /**
   * @param {Request} request
   * @param {Hooks} hooks
   */
  constructor(request, hooks) {
    this.#request = request;
    this.#hooks = hooks;
  }

  /**
   * One value for each input, with the data of this run, counted from the first warm-up.
   * @param {number} run
   * @returns {any[]}
   */
  load(run) {
    return this.#request.header.inputs.map((/** @type {any} */ entry) => {
      if (entry.dtype && entry.as !== "plain") return this.#place(entry, run).native;
      const { plain } = this.#hooks;
      if (!plain) throw new Unsupported("the adapter has no plain hook");
      if (!entry.dtype) return plain(entry.value, null);
      return plain(nestedList(this.#request.tensor(entry, run)), entry.dtype);
    });
  }

  natives() {
    return Array.from(this.#places.values(), ({ native }) => native);
  }

  /** Says which inputs the library has changed, and where. */
  async modifications() {
    const { toNative, fromNative } = this.#hooks;
    const messages = [];
    for (const { entry, run, native } of toNative && !fromNative ? [] : this.#places.values()) {
      const current = fromNative ? await fromNative(native) : native;
      const index = firstDifference(this.#request.tensor(entry, run), current);
      if (index >= 0) messages.push(`the input ${entry.name} was modified at flat index ${index}`);
    }
    return messages;
  }

  dispose() {
    for (const native of this.natives()) this.#hooks.dispose?.(native);
  }

  /**
   * @param {any} entry
   * @param {number} run
   */
  #place(entry, run) {
    const { warmup = 0, runs = 1 } = this.#request.header;
    // Two runs in one place and then two in the other, so that the last two share theirs.
    const turn = entry.run_offsets ? Math.floor((warmup + runs - 1 - run) / 2) % 2 : 0;
    const key = `${turn} ${entry.name}`;
    const earlier = this.#places.get(key);
    if (earlier && (!entry.run_offsets || earlier.run === run)) return earlier;
    this.#places.delete(key);
    if (earlier) this.#hooks.dispose?.(earlier.native);
    const tensor = this.#request.tensor(entry, run, earlier?.tensor);
    const { toNative } = this.#hooks;
    const place = { entry, run, tensor, native: toNative ? toNative(tensor) : tensor };
    this.#places.set(key, place);
    return place;
  }
}
