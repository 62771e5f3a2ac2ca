import { cloudflareTest, readD1Migrations } from "@cloudflare/vitest-pool-workers";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const patient = { testTimeout: 60_000, hookTimeout: 60_000, expect: { poll: { timeout: 30_000, interval: 50 } } };

/** Only for suites that drive npm or a real agent, whose races are not ours to mend. A retry would hide one of ours. */
const retried = { retry: 1 };

const LONGEST = /(package\/\w+|network\/[\w-]+|workers\/(access|bad-day)|simulation\/simulation)\.test\.ts$/;

/** Starts the longest files first, so that none is left to run alone at the end. */
class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (LONGEST.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

const ACCESS = "test/workers/access.test.ts";

const inWorkerd = (name: string, files: { include: string[]; exclude?: string[] }) => ({
  plugins: [
    cloudflareTest(async () => ({
      wrangler: { configPath: "./wrangler.toml" },
      miniflare: {
        bindings: { RUNHOLD_ADMIN_TOKEN: "test-admin-token", MIGRATIONS: await readD1Migrations("migrations") },
      },
    })),
  ],
  test: {
    ...patient,
    name,
    ...files,
    setupFiles: ["test/workers/setup.ts"],
    // Each file loads the Worker anew, one module at a time, and these have hundreds.
    deps: {
      optimizer: {
        ssr: {
          enabled: true,
          include: [
            "zod",
            "drizzle-orm",
            "drizzle-orm/d1",
            "drizzle-orm/sqlite-core",
            "hono",
            "hono/cookie",
            "hono/streaming",
            "@hono/zod-openapi",
          ],
        },
      },
    },
  },
});

export default defineConfig({
  test: {
    // Most tests wait on other processes.
    maxWorkers: 3,
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        test: {
          ...patient,
          name: "unit",
          isolate: false,
          include: ["test/{domain,simulation,daemon,drivers,cli}/**/*.test.ts"],
        },
      },
      inWorkerd("workers", { include: ["test/workers/*.test.ts"], exclude: [ACCESS] }),
      inWorkerd("access", { include: [ACCESS] }),
      { test: { ...patient, name: "e2e", include: ["test/{e2e,stored}/*.test.ts"] } },
      { test: { ...patient, name: "model", include: ["test/model/histories.test.ts"] } },
      { test: { ...patient, name: "mutants", include: ["test/model/mutants.test.ts"] } },
      { test: { ...patient, name: "commands", include: ["test/{commands,workspaces}/*.test.ts"] } },
      {
        test: {
          ...patient,
          ...retried,
          name: "package",
          include: ["test/package/*.test.ts"],
          testTimeout: 480_000,
          hookTimeout: 480_000,
        },
      },
      {
        test: {
          ...patient,
          name: "network",
          include: ["test/network/*.test.ts"],
          testTimeout: 120_000,
          maxConcurrency: 20,
        },
      },
      { test: { ...patient, name: "chaos", include: ["test/chaos/*.test.ts"], testTimeout: 600_000 } },
      { test: { ...patient, ...retried, name: "agents", include: ["test/agents/*.test.ts"] } },
      { test: { ...patient, ...retried, name: "stories", include: ["test/stories/*.test.ts"] } },
      { test: { ...patient, name: "editors", include: ["test/editors/*.test.ts"], testTimeout: 180_000 } },
      { test: { ...patient, name: "browser", include: ["test/browser/*.test.ts"] } },
    ],
  },
});
