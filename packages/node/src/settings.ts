import { existsSync, readFileSync } from "node:fs";

/** `"lockyard": { ... }` in the project's package.json. */
export interface Settings {
  /** The server's flags. */
  options: string[];
  /** Addresses that the application names, and that are to lead to the yard's nodes. */
  redirect: string[];
}

export function readSettings(): Settings {
  const settings: Settings = { options: [], redirect: ["localhost:6379"] };
  if (!existsSync("package.json")) return settings;
  // npm accepts a byte order mark, and TextDecoder drops it.
  const manifest = JSON.parse(new TextDecoder().decode(readFileSync("package.json"))) as { lockyard?: object };
  for (const [name, value] of Object.entries(manifest.lockyard ?? {})) {
    if ((name !== "options" && name !== "redirect") || !Array.isArray(value)) {
      const example = '"lockyard": { "options": ["--nodes", "5"], "redirect": ["redis:6379"] }';
      throw new Error(`lockyard: cannot use "${name}" in package.json. Write the settings as ${example}`);
    }
    settings[name] = value.map(String);
  }
  const mistaken = settings.redirect.find((address) => !/^[^/]+:\d+$/.test(address));
  if (mistaken !== undefined) throw new Error(`lockyard: "redirect" in package.json has "${mistaken}", which is not host:port`);
  return settings;
}
