export default { test: { setupFiles: ["lockyard/vitest"], include: ["vitest/*.test.ts"] } };
