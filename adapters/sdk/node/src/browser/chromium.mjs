// Headless Chromium, driven through the DevTools protocol on two pipes. It opens no port, and exits
// once the pipes close.
import { spawn } from "node:child_process";
import { EventEmitter } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

/** @import { Readable, Writable } from "node:stream" */

const PROGRAMS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const LOG_CHARACTERS = 2000;

const FLAGS = [
  "--headless",
  "--remote-debugging-pipe",
  "--no-first-run",
  "--no-startup-window",
  "--keep-alive-for-test",
  "--disable-extensions",
  "--disable-component-extensions-with-background-pages",
  "--password-store=basic",
  // A window's own parts, which nobody sees, would take a third of the start.
  "--disable-features=InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
  "--disable-gpu-shader-disk-cache",
  // Neither the page nor Chromium's own services can reach another machine.
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--no-proxy-server",
  "--disable-background-networking",
  "--disable-component-update",
  // The harness has its own limit on a case's time, and the page is never in front.
  "--disable-gpu-watchdog",
  "--disable-background-timer-throttling",
  "--disable-renderer-backgrounding",
  "--enable-unsafe-webgpu",
  "--enable-unsafe-swiftshader",
  // Gives the names of WebGPU's devices.
  "--enable-webgpu-developer-features",
];

const RENDERER_FLAGS = {
  gpu: [
    "--enable-gpu",
    "--ignore-gpu-blocklist",
    "--use-angle=vulkan",
    "--enable-features=Vulkan",
    "--disable-vulkan-surface",
  ],
  swiftshader: [
    "--use-angle=swiftshader",
    "--use-webgpu-adapter=swiftshader",
    "--disable-gpu-compositing",
  ],
};

/** Chromium cannot work here. The message says what to do. */
export class NoBrowser extends Error {}

/** @param {string} name */
function onPath(name) {
  const folders = name.includes("/") ? [""] : (process.env.PATH ?? "").split(path.delimiter);
  return folders.map((folder) => path.resolve(folder, name)).find(fs.existsSync);
}

function findProgram() {
  const chosen = process.env.KERNELGATE_CHROMIUM;
  const found = (chosen ? [chosen] : PROGRAMS).map(onPath).find(Boolean);
  if (found) return found;
  throw new NoBrowser(
    chosen
      ? `KERNELGATE_CHROMIUM names ${chosen}, which does not exist`
      : "there is no Chromium on the PATH. Install it (on Debian: apt-get install chromium), " +
          "or set KERNELGATE_CHROMIUM to the path of Chromium or Chrome",
  );
}

/**
 * A folder that is removed once this process has ended. The harness may end it with SIGKILL, and
 * its descendants too, so a daemon does that when its pipe closes.
 */
function temporaryFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "kernelgate-"));
  const script = '(cat <&3; rm -rf "$0"; sleep 2; rm -rf "$0") &';
  const stdio = /** @type {const} */ (["ignore", "ignore", "ignore", "pipe"]);
  spawn("/bin/sh", ["-c", script, folder], { detached: true, stdio: [...stdio] });
  return folder;
}

/** Emits the protocol's events by their names, and "end" with a message once Chromium has gone. */
export class Chromium extends EventEmitter {
  #process;
  #log = "";
  #lastId = 0;
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
  #calls = new Map();
  name = "";
  renderer = "";

  /** On the GPU if there is one that works, unless KERNELGATE_RENDERER says which. */
  static async launch() {
    const chosen = process.env.KERNELGATE_RENDERER;
    if (chosen && !Object.hasOwn(RENDERER_FLAGS, chosen)) {
      throw new NoBrowser(`KERNELGATE_RENDERER is "${chosen}", and must be gpu or swiftshader`);
    }
    const program = findProgram();
    // Direct rendering, NVIDIA's driver, and WSL's.
    const hasDevice = ["/dev/dri", "/dev/nvidiactl", "/dev/dxg"].some(fs.existsSync);
    if (chosen ? chosen === "gpu" : hasDevice) {
      const browser = await new Chromium(program, RENDERER_FLAGS.gpu).#identify();
      if (!/^$|disabled|swiftshader|llvmpipe/i.test(browser.renderer)) return browser;
      browser.kill();
      if (chosen) throw new NoBrowser(`${browser.name} finds no GPU with a Vulkan driver`);
    }
    return new Chromium(program, RENDERER_FLAGS.swiftshader).#identify();
  }

  /**
   * @param {string} program
   * @param {string[]} rendererFlags
   */
  constructor(program, rendererFlags) {
    super();
    const profile = temporaryFolder();
    const flags = [...FLAGS, ...rendererFlags, `--user-data-dir=${profile}`];
    if (process.getuid?.() === 0) flags.push("--no-sandbox"); // Chromium has none for root.
    flags.push(...(process.env.KERNELGATE_CHROMIUM_FLAGS?.match(/\S+/g) ?? []));
    /** @type {NodeJS.ProcessEnv} */
    const env = { ...process.env, TMPDIR: ".", BREAKPAD_DUMP_LOCATION: profile };
    // Vulkan's loader would put the driver that this names in SwiftShader's place.
    if (rendererFlags === RENDERER_FLAGS.swiftshader) delete env.VK_DRIVER_FILES;
    // It stays in our process group, which the harness ends however it ends itself. Its temporary
    // files and crash dumps go with the profile.
    this.#process = spawn(program, flags, {
      stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"],
      cwd: profile,
      env,
    });
    this.#process.on("error", (error) => this.#end(`cannot run ${program}: ${error.message}`));
    this.#process.on("exit", (status, signal) => {
      // Its last words may still be in the pipe.
      setTimeout(() => this.#end(`${program} ended with ${signal ?? `status ${status}`}`), 100);
    });
    this.#process.stderr?.setEncoding("utf8").on("data", (text) => {
      this.#log = (this.#log + text).slice(-LOG_CHARACTERS);
    });
    // A broken pipe means that Chromium has ended, which is reported above.
    for (const pipe of this.#process.stdio.slice(3)) pipe?.on("error", () => {});
    let unread = "";
    /** @type {Readable} */ (this.#process.stdio[4]).setEncoding("utf8").on("data", (text) => {
      const messages = (unread + text).split("\0");
      unread = messages.pop() ?? "";
      for (const message of messages) this.#receive(JSON.parse(message));
    });
  }

  /**
   * @param {string} method
   * @param {object} [params]
   * @param {string} [sessionId] Of a page.
   * @returns {Promise<any>}
   */
  call(method, params, sessionId) {
    const id = ++this.#lastId;
    const requests = /** @type {Writable} */ (this.#process.stdio[3]);
    requests.write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    return new Promise((resolve, reject) => this.#calls.set(id, { resolve, reject }));
  }

  kill() {
    this.#process.kill("SIGKILL");
    for (const pipe of this.#process.stdio) pipe?.destroy();
  }

  async #identify() {
    const [{ product }, { gpu }] = await Promise.all([
      this.call("Browser.getVersion"),
      this.call("SystemInfo.getInfo"),
    ]);
    this.name = `Chromium ${/\d+/.exec(product)}`;
    this.renderer = gpu.auxAttributes?.glRenderer ?? "";
    return this;
  }

  /** @param {any} message */
  #receive({ id, result, error, method, params }) {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    if (method) this.emit(method, params);
    else if (error) call?.reject(new Error(error.message));
    else call?.resolve(result);
  }

  /** @param {string} cause */
  #end(cause) {
    const advice = /sandbox/i.test(this.#log)
      ? "\nWhere Chromium can have no sandbox, set KERNELGATE_CHROMIUM_FLAGS=--no-sandbox."
      : "";
    const message = `${cause}\n${this.#log}`.trimEnd();
    this.emit("end", message);
    for (const { reject } of this.#calls.values()) reject(new NoBrowser(message + advice));
  }
}
