import { version } from "../../package.json";

export const VERSION: string = version;

/** A Worker's `fetch` sends no user agent, and by default a site behind Cloudflare challenges a request without one. */
export const USER_AGENT = `runhold/${VERSION}`;
