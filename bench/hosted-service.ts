import { randomUUID } from "node:crypto";
import { Miniflare } from "miniflare";
import { miniflareOptions } from "../src/cli/local/miniflare.ts";
import { Service } from "../test/support/service.ts";

/** A service on a miniflare of the benchmark's own, so that it can be looked into. */
export class HostedService extends Service {
  miniflare!: Miniflare;
  #options: any;

  async host(bundle: string, adapt = (options: any) => options) {
    this.token = randomUUID();
    this.#options = adapt(miniflareOptions({ port: 0, data: this.home, adminToken: this.token }, bundle));
    this.miniflare = new Miniflare(this.#options);
    this.url = (await this.miniflare.ready).origin;
    this.process = { stop: () => this.miniflare.dispose() } as any;
    this.api = this.clientFor(this.token);
    return this;
  }

  /** New isolates, on the same port and with the same data. */
  async restart() {
    await this.miniflare.dispose();
    this.miniflare = new Miniflare({ ...this.#options, port: Number(new URL(this.url).port) });
    await this.miniflare.ready;
  }
}
