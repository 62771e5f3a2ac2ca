/** How long runs are kept, and how much room they take. */
import * as z from "zod";
import { Run } from "./runs.ts";

const days = z.number().positive("must be more than 0").max(36_500);

export const Retention = z
  .strictObject({
    closedDays: days.nullable().describe("Days after its last activity that a closed run is deleted. Null is never."),
    idleDays: days.nullable().describe("The same for an idle run."),
  })
  .meta({ id: "Retention" });
export type Retention = z.infer<typeof Retention>;

export const RetentionQuery = z.object({
  closedDays: z.coerce.number().pipe(days).optional(),
  idleDays: z.coerce.number().pipe(days).optional(),
});

export const RetentionPreview = z.object({
  runs: z.int(),
  bytes: z.int(),
  items: z.array(Run).describe("The 20 of them that were active last."),
});
export type RetentionPreview = z.infer<typeof RetentionPreview>;

export const Storage = z.object({
  runs: z.int(),
  runBytes: z.int().describe("Each run as it was at its last change of status."),
  searchBytes: z.int(),
  databaseBytes: z.int(),
});
export type Storage = z.infer<typeof Storage>;

/** What Cloudflare's free plan stores: in all Durable Objects together, and in one D1 database. */
export const FREE_PLAN_BYTES = { objects: 5e9, database: 5e8 } as const;
