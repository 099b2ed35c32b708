// Bundles the explorer into the Python package. With --check, fails if that bundle is stale.

import { existsSync, readFileSync } from "node:fs";
import { relative } from "node:path";
import { build } from "esbuild";

const MAX_BYTES = 200_000;
const BANNER = "/* Generated from js/ by `npm run build`. Do not edit. */";
const checking = process.argv.includes("--check");

const { outputFiles = [], metafile } = await build({
  entryPoints: [
    { in: "js/index.tsx", out: "explorer" },
    { in: "js/styles/index.css", out: "explorer" },
  ],
  outdir: "syflow_widgets/widgets/static",
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome111", "firefox113", "safari16.4"],
  banner: { js: BANNER, css: BANNER },
  metafile: true,
  write: !checking,
});

function fail(message) {
  console.error(message);
  process.exitCode = 1;
}

for (const [path, { bytes }] of Object.entries(metafile.outputs)) {
  if (bytes > MAX_BYTES) fail(`${path} has ${bytes} bytes, over the limit of ${MAX_BYTES}.`);
}
for (const { path, text } of outputFiles) {
  if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
    fail(`${relative(".", path)} is stale. Run \`npm run build\` and commit the result.`);
  }
}
