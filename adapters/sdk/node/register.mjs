// `node --import ./register.mjs FILE` lets FILE import "kernelgate" without installing it.
import { registerHooks } from "node:module";

registerHooks({
  resolve(specifier, context, next) {
    // A package may import itself by name.
    const isSdk = specifier === "kernelgate" || specifier.startsWith("kernelgate/");
    return next(specifier, isSdk ? { ...context, parentURL: import.meta.url } : context);
  },
});
