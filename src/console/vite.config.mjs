import { join } from "node:path";
import { defineConfig } from "vite";

const here = (path) => join(import.meta.dirname, path);

export default defineConfig({
  root: here("."),
  logLevel: "warn",
  build: {
    outDir: here("../../dist/public"),
    // The build also puts the daemon's package in this folder, and it must not be deleted.
    emptyOutDir: false,
    // The Content-Security-Policy allows no font from a data: URL.
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    license: { fileName: "THIRD-PARTY-NOTICES.txt" },
    rolldownOptions: {
      input: { console: here("index.html"), "service-worker": here("service-worker/main.ts") },
      output: {
        // A service worker is known by its address, and controls only what lies below it.
        entryFileNames: ({ name }) => (name === "service-worker" ? "[name].js" : "assets/[name]-[hash].js"),
      },
      checks: { pluginTimings: false, moduleLevelDirective: false },
    },
  },
});
