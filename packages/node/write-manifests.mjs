// node write-manifests.mjs STAGE PLATFORM...: writes the package.json of STAGE/main and of each STAGE/PLATFORM.

import { readFileSync, writeFileSync } from "node:fs";

const [stage, ...platforms] = process.argv.slice(2);
const manifest = JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8"));
const { version, license } = manifest;

function write(folder, content) {
  writeFileSync(`${stage}/${folder}/package.json`, `${JSON.stringify(content, null, 2)}\n`);
}

write("main", {
  ...manifest,
  devDependencies: undefined,
  // Without this, a strict package manager hides the project's Vitest from us.
  peerDependencies: { vitest: "*" },
  peerDependenciesMeta: { vitest: { optional: true } },
  // npm installs only the one that fits.
  optionalDependencies: Object.fromEntries(platforms.map((platform) => [`lockyard-${platform}`, version])),
});
for (const platform of platforms) {
  const [system, processor] = platform.split("-");
  write(platform, {
    name: `lockyard-${platform}`,
    version,
    description: `The lockyard binary for ${system} on ${processor}`,
    license,
    os: [system],
    cpu: [processor],
    preferUnplugged: true,
  });
}
