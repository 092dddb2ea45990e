export default { test: { setupFiles: ["lockyard/vitest"], include: ["styles/test/*.test.ts"] } };
