// The ways in which a request ends without a result.

/** @typedef {"not_a_tensor" | "invalid_dtype" | "invalid_shape" | "invalid_attribute"} ErrorKind */

/** The library does not offer this call. The message says why. */
export class Unsupported extends Error {}

/** A rejection that names its cause, which must then match the case's. */
export class Rejected extends Error {
  /**
   * @param {string} message
   * @param {{kind?: ErrorKind, argument?: string}} [cause]
   */
  constructor(message, { kind, argument } = {}) {
    super(message);
    this.kind = kind;
    this.argument = argument;
  }
}

/** The adapter itself went wrong, which never counts as a clean rejection. */
export class AdapterError extends Error {}
