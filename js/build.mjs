// Bundles the explorer into the Python package. With --check, fails if that bundle is stale.

import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { build } from "esbuild";

const MAX_BYTES = 200_000;
const BANNER = "/* Generated from js/ by `npm run build`. Do not edit. Licences: NOTICES.txt */";
const OUTDIR = "syflow_widgets/widgets/static";
const checking = process.argv.includes("--check");

const { outputFiles = [], metafile } = await build({
  entryPoints: [
    { in: "js/index.tsx", out: "explorer" },
    { in: "js/styles/index.css", out: "explorer" },
  ],
  outdir: OUTDIR,
  bundle: true,
  minify: true,
  // Our scales map only numbers. This leaves out D3's interpolators of colours, dates and text.
  alias: { "d3-interpolate": "./js/parts/interpolate.ts" },
  format: "esm",
  target: ["chrome111", "firefox113", "safari16.4"],
  banner: { js: BANNER, css: BANNER },
  metafile: true,
  write: !checking,
});

/** The licence of each package that is in the bundle. */
function notices() {
  const used = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
  const names = new Set(used.map((path) => path.match(/node_modules\/([^/]+)/)?.[1]));
  const parts = [...names]
    .filter(Boolean)
    .sort()
    .map((name) => {
      const file = readdirSync(`node_modules/${name}`).find((each) => /^licen[cs]e/i.test(each));
      return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, "utf8").trim()}\n`;
    });
  return ["explorer.js bundles these packages.\n", ...parts].join(`\n${"-".repeat(80)}\n`);
}

const noticeFile = { path: `${OUTDIR}/NOTICES.txt`, text: notices() };
if (!checking) writeFileSync(noticeFile.path, noticeFile.text);

function fail(message) {
  console.error(message);
  process.exitCode = 1;
}

for (const [path, { bytes }] of Object.entries(metafile.outputs)) {
  if (bytes > MAX_BYTES) fail(`${path} has ${bytes} bytes, over the limit of ${MAX_BYTES}.`);
}
for (const { path, text } of [...outputFiles, noticeFile]) {
  if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
    fail(`${relative(".", path)} is stale. Run \`npm run build\` and commit the result.`);
  }
}
