/** Said by the service when its storage is refused, and by a client when Cloudflare answers in the service's place. */
export const ALLOWANCE_SPENT =
  "The service has used up a daily allowance of Cloudflare's free plan, and cannot work until 00:00 UTC or until the account moves to a paid plan. Agents that are at work go on, and their output is kept.";
