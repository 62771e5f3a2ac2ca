import * as z from "zod";

/** Every way that the service refuses, with its HTTP status. The codes are stable. */
export const errorStatus = {
  malformed_json: 400,
  invalid_request: 400,
  unknown_option: 400,
  invalid_answer: 400,
  invalid_config: 400,
  invalid_workdir: 400,
  unauthenticated: 401,
  invalid_code: 401,
  invalid_signature: 401,
  missing_scope: 403,
  forbidden: 403,
  not_found: 404,
  already_exists: 409,
  already_resolved: 409,
  idempotency_conflict: 409,
  run_closed: 409,
  queue_full: 409,
  budget_spent: 409,
  mode_locked: 409,
  no_computer: 409,
  computer_in_use: 409,
  computer_offline: 409,
  computer_failed: 409,
  in_use: 409,
  changed_meanwhile: 409,
  merge_conflict: 409,
  land_failed: 409,
  changes_moved: 409,
  hooks_changed: 409,
  git_failed: 409,
  git_missing: 409,
  git_too_old: 409,
  trash_full: 409,
  no_checkpoint: 409,
  other_token: 412,
  too_late: 412,
  too_large: 413,
  upgrade_required: 426,
  rate_limited: 429,
  internal: 500,
  upstream_failed: 502,
  unreachable: 503,
} as const;

export type ErrorCode = keyof typeof errorStatus;

export const ErrorCode = z.enum(Object.keys(errorStatus) as [ErrorCode, ...ErrorCode[]]);

const WORKDIR_FAILURES = new Set(["workdir_missing", "workdir_forbidden", "outside_roots"]);

/** The code with which the service passes on what a computer has failed with. */
export function codeOfFailure(code: string): ErrorCode {
  return WORKDIR_FAILURES.has(code) ? "invalid_workdir" : ErrorCode.catch("computer_failed").parse(code);
}

/** An error as data, which can cross a socket or a call between objects. */
export interface Refusal {
  code: ErrorCode;
  /** Names the cause and the fix. */
  message: string;
}

export class RunholdError extends Error implements Refusal {
  override readonly name = "RunholdError";
  /** With `merge_conflict` or `hooks_changed`: the files that are the cause. */
  readonly files?: string[];

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions & { files?: string[] },
  ) {
    super(message, options);
    if (options?.files) this.files = options.files;
  }
}

export type Result<T> = { ok: true; value: T } | { ok: false; refusal: Refusal };

export function accept<T>(value: T): Result<T> {
  return { ok: true, value };
}

export function refuse(code: ErrorCode, message: string): Result<never> {
  return { ok: false, refusal: { code, message } };
}

export function unwrap<T>(result: Result<T>): T {
  if (!result.ok) throw new RunholdError(result.refusal.code, result.refusal.message);
  return result.value;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** RFC 9457. */
export const Problem = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: ErrorCode,
    detail: z.string(),
    files: z
      .array(z.string())
      .optional()
      .describe("With `merge_conflict` or `hooks_changed`: the files that are the cause."),
  })
  .meta({ id: "Problem" });
export type Problem = z.infer<typeof Problem>;

/** Said by the service when its storage is refused, and by a client when Cloudflare answers in the service's place. */
export const ALLOWANCE_SPENT =
  "The service has used up a daily allowance of Cloudflare's free plan, and cannot work until 00:00 UTC or until the account moves to a paid plan. Agents that are at work go on, and their output is kept.";
