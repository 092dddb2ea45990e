/** The path of the `lockyard` binary: `$LOCKYARD`, or the one in this platform's npm package. */
export function findBinary(): string {
  if (process.env.LOCKYARD) return process.env.LOCKYARD;
  const platformPackage = `lockyard-${process.platform}-${process.arch}`;
  const name = process.platform === "win32" ? "lockyard.exe" : "lockyard";
  try {
    return require.resolve(`${platformPackage}/${name}`);
  } catch (cause) {
    throw new Error(
      `lockyard: the package ${platformPackage}, which holds the binary, is not installed. ` +
        "If this platform has none, run `cargo build --release` in a clone of lockyard, " +
        `and set $LOCKYARD to the path of target/release/${name}.`,
      { cause },
    );
  }
}
