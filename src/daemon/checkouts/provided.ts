import { rm } from "node:fs/promises";
import * as z from "zod";
import { writeSecretFile } from "../../client/write-secret-file.ts";
import type { RawPath } from "../git/raw-path.ts";
import { readRecord } from "../shared/read-record.ts";
import type { Disk } from "./disk.ts";

/** `copied` came from the user's checkout. `made` came from the set-up command, a hook or a submodule's checkout. */
const ProvidedFile = z.object({ how: z.enum(["copied", "made"]), stamp: z.string() });
type ProvidedFile = z.infer<typeof ProvidedFile>;
const Manifest = z.array(z.tuple([z.string(), ProvidedFile]));

/** The files that Runhold put in a worktree. They are not the run's work, and until they change nothing is lost with them. */
export class Provided {
  #loaded?: Map<RawPath, ProvidedFile>;

  constructor(private readonly file: string) {}

  get #files(): Map<RawPath, ProvidedFile> {
    this.#loaded ??= new Map(readRecord(this.file, Manifest));
    return this.#loaded;
  }

  get copies(): RawPath[] {
    return [...this.#files.keys()].filter((path) => this.wasCopied(path));
  }

  wasCopied(path: RawPath): boolean {
    return this.#files.get(path)?.how === "copied";
  }

  isUntouched(disk: Disk, path: RawPath): boolean {
    const noted = this.#files.get(path);
    return noted !== undefined && noted.stamp === disk.stamp(path);
  }

  /** Notes these files as they are now. One that was copied stays so, whatever set-up does to it. */
  async note(disk: Disk, paths: RawPath[], how: ProvidedFile["how"]): Promise<void> {
    for (const path of paths) {
      const stamp = disk.stamp(path);
      if (stamp) this.#files.set(path, { how: this.wasCopied(path) ? "copied" : how, stamp });
    }
    if (paths.length > 0) await writeSecretFile(this.file, [...this.#files]);
  }

  async forget(): Promise<void> {
    this.#loaded = undefined;
    await rm(this.file, { force: true });
  }
}
