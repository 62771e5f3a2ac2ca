import { DurableObject } from "cloudflare:workers";
import type { Env } from "../service/env.ts";
import { app } from "./app.ts";

/**
 * Serves one request that would take more than the 10 ms of processor time that the free plan gives a Worker. An object
 * has 30 s. It runs the same routes as the Worker does, and stores nothing.
 */
export class HeavyRequest extends DurableObject<Env> {
  override fetch(request: Request): Response | Promise<Response> {
    return app.fetch(request, { ...this.env, isHeavy: true });
  }
}
