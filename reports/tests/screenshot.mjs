// Takes a picture of an HTML report, for the README or to look at a change to the page.
import { parseArgs } from "node:util";
import { pathToFileURL } from "node:url";
import { launchBrowser } from "./browser.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    state: { type: "string", default: "" },
    width: { type: "string", default: "1360" },
    height: { type: "string", default: "860" },
  },
});
if (positionals.length !== 2) {
  console.error(
    "usage: screenshot.mjs REPORT.html OUT.png [--state 'view=results&theme=dark'] [--width N] [--height N]",
  );
  process.exit(2);
}

const browser = await launchBrowser();
const page = await browser.newPage({
  viewport: { width: Number(values.width), height: Number(values.height) },
});
await page.goto(`${pathToFileURL(positionals[0])}#${values.state}`);
await page.screenshot({ path: positionals[1] });
await browser.close();
