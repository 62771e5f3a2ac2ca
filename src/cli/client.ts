import { setFlagsFromString } from "node:v8";
import { type Client, createClient } from "../client/api.ts";
import { type LoginFlags, requireConnection } from "./login.ts";
import { quickFetch } from "./quick-fetch.ts";
import { note } from "./terminal/output.ts";

/** The flags of every command that talks to a service. */
export interface ClientFlags extends LoginFlags {
  json?: boolean;
}

const onWarning = (warning: string): void => note(warning, "yellow");

/** This is not in login.ts, because the bridge imports that file and would then load the schemas of the whole API. */
export async function requireClient(flags: LoginFlags): Promise<Client> {
  // Node's fetch has its parser in WebAssembly. Optimizing that takes a quarter of a command's time, and delays its exit.
  setFlagsFromString("--liftoff-only");
  return createClient({ ...(await requireConnection(flags)), retries: 2, onWarning });
}

/** For a command whose start a person waits on, and which uses only JSON operations. */
export async function requireQuickClient(flags: LoginFlags): Promise<Client> {
  const connection = await requireConnection(flags);
  return createClient({ ...connection, fetch: connection.fetch === fetch ? quickFetch : connection.fetch, retries: 2 });
}
