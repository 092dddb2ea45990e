// node write-manifests.mjs STAGE: writes the package.json of STAGE/main and of STAGE/platform.

import { readFileSync, writeFileSync } from "node:fs";

/** The platforms that have a package. npm installs only the one that fits. */
const PLATFORMS = ["linux-x64"];

const [stage] = process.argv.slice(2);
const manifest = JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8"));
const { version, license } = manifest;
const { platform, arch } = process;

function write(folder, content) {
  writeFileSync(`${stage}/${folder}/package.json`, `${JSON.stringify(content, null, 2)}\n`);
}

write("main", {
  ...manifest,
  devDependencies: undefined,
  // Without this, a strict package manager hides the project's Vitest from us.
  peerDependencies: { vitest: "*" },
  peerDependenciesMeta: { vitest: { optional: true } },
  optionalDependencies: Object.fromEntries(PLATFORMS.map((name) => [`lockyard-${name}`, version])),
});
write("platform", {
  name: `lockyard-${platform}-${arch}`,
  version,
  description: `The lockyard binary for ${platform} on ${arch}`,
  license,
  os: [platform],
  cpu: [arch],
  preferUnplugged: true,
});
